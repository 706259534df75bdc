"""The image's entry point: keep a model built from the mounted files, and serve it.

Builds and the server are processes of their own, so that a failed build costs no request.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from recsys.cli.output import say
from recsys.datasets import sample_folder
from recsys.errors import RecsysError
from recsys.store.folder import Folder
from recsys.store.recipe import CONFIG, Recipe, is_path
from recsys.tables.parts import files_of

_RECSYS = [sys.executable, "-m", "recsys"]
_SECONDS_BETWEEN_LOOKS = 2


class Builder:
    """A model that follows a folder of data."""

    def __init__(self, model: Path, data: Path) -> None:
        self._model, self._data = model, data
        self._note = model.with_suffix(".built-from")
        self._tried = self._note.read_text() if self._note.exists() and _is_built(model) else None
        self._last_look = _fingerprint(data)

    def follow(self) -> bool:
        """Build if the files have changed. False while they are still being written."""
        before, self._last_look = self._last_look, _fingerprint(self._data)
        if before == self._last_look != self._tried:
            self._tried = before
            self._build(before)
        return before == self._last_look

    def _build(self, fingerprint: str) -> None:
        verb = "rebuild" if _is_built(self._model) else "build"
        say(f"Building from {self._data}")
        if subprocess.run([*_RECSYS, verb, self._model, self._data]).returncode == 0:
            self._note.write_text(fingerprint)
        elif verb == "rebuild":
            say("The model stays as it was, until the files change again.")


def _fingerprint(data: Path) -> str:
    """Text that changes with any file that a build would read."""
    try:
        sources = Recipe(str(data)).configured().all_sources().values()
        paths = [data / CONFIG, *filter(is_path, sources)]
        files = sorted(file for path in paths for file in files_of(path))
        # The time of the last change to an inode shows a file that was put in place, or unlocked.
        return repr([(str(file), file.stat().st_size, file.stat().st_ctime_ns) for file in files])
    except (RecsysError, OSError) as error:
        return repr(error)


def _is_built(model: Path) -> bool:
    try:
        return Folder(model).recovered_manifest().current is not None
    except RecsysError:
        return False


def _serve(data: Path, state: Path) -> int:
    model = state / "model"
    state.mkdir(parents=True, exist_ok=True)
    if data.is_dir() and any(data.iterdir()):
        builder = Builder(model, data)
    elif _is_built(model):
        say(f"Nothing is mounted at {data}, so this serves the model as it was last built.")
        builder = None
    else:
        say(f"Nothing is mounted at {data}, so this serves the film sample.")
        model = state / "sample"
        builder = Builder(model, sample_folder())
    while builder and not builder.follow():
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    if not _is_built(model):
        return 1
    with subprocess.Popen([*_RECSYS, "serve", model]) as server:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    return server.wait(_SECONDS_BETWEEN_LOOKS)
                if builder:
                    builder.follow()
        finally:
            server.terminate()
            server.wait()  # after an interrupt, `with` would not


def _use_compiled_kernels() -> None:
    """Numba reads no cache that it cannot write to, as on a read-only file system."""
    cache = os.environ.get("NUMBA_CACHE_DIR")
    if cache and Path(cache).is_dir() and not os.access(cache, os.W_OK):
        copy = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="recsys-kernels-")
        shutil.copytree(cache, copy, dirs_exist_ok=True)


def main() -> int:
    # A container's first process ignores the signals that it has no handler for.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _use_compiled_kernels()
        if sys.argv[1:]:
            with subprocess.Popen([*_RECSYS, *sys.argv[1:]]) as command:
                for stop in (signal.SIGTERM, signal.SIGINT):
                    signal.signal(stop, lambda number, frame: command.send_signal(number))
            return command.returncode if command.returncode >= 0 else 128 - command.returncode
        data = Path(os.environ.get("RECSYS_DATA", "/data"))
        return _serve(data, Path(os.environ.get("RECSYS_STATE", "/var/lib/recsys")))
    except KeyboardInterrupt:
        return 0
    except OSError as error:
        say(f"error: {error}; the container runs as user {os.getuid()}")
        return 1


if __name__ == "__main__":
    sys.exit(main())
