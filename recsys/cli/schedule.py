"""Rebuilds beside a running service, each in a process of its own."""

import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from recsys.cli.output import say
from recsys.errors import InputError
from recsys.store.folder import Folder

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_SECONDS_BETWEEN_LOOKS = 1


def seconds(interval: str) -> float:
    parts = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", interval.strip().lower())
    if not parts or not float(parts[1]):
        raise InputError(f"--rebuild-every takes a time such as 30m, 6h or 1d, not {interval!r}")
    return float(parts[1]) * _UNITS[parts[2]]


@contextmanager
def rebuilding(folder: Folder, every: float) -> Iterator[None]:
    """The time counts from the last rebuild, whoever made it, so no restart puts one off."""
    stopped = threading.Event()

    def keep_rebuilding() -> None:
        tried = 0.0
        while not stopped.wait(_SECONDS_BETWEEN_LOOKS):
            if time.time() >= max(tried, (folder.last_build() or {}).get("at", 0)) + every:
                _rebuild(folder, stopped)
                tried = time.time()

    thread = threading.Thread(target=keep_rebuilding, name="recsys-schedule")
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def _rebuild(folder: Folder, stopped: threading.Event) -> None:
    with subprocess.Popen([sys.executable, "-m", "recsys", "rebuild", folder.path]) as process:
        while process.poll() is None and not stopped.wait(_SECONDS_BETWEEN_LOOKS / 10):
            pass
        if process.returncode:
            say("The rebuild failed, so the model stays as it was until the next.")
        process.terminate()
