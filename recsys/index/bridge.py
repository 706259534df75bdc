"""The way into Java, by PyLucene where it is installed and else by JPype.

The JVM is a guest in the caller's process: it starts on first use, leaves signals and the locale
alone, and lets go of each thread that ends.
"""

import atexit
import locale
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from recsys.errors import EngineError, ForeignIndexError, ModelError, RecsysError
from recsys.index.adapters import Adapter, JPype, PyLucene, has_pylucene
from recsys.index.classes import CLASSES

Java = SimpleNamespace
"""Each of `CLASSES` by its simple name, and an `Adapter`'s `cast`, `load` and `longs`."""

_ADAPTERS: dict[str, type[Adapter]] = {"pylucene": PyLucene, "jpype": JPype}
_SECONDS_TO_LEAVE = 5.0


def name() -> str:
    """The bridge that is in use or would be: "pylucene" or "jpype"."""
    if _jvm is not None:
        return _jvm.bridge
    chosen = os.environ.get("RECSYS_BRIDGE") or ("pylucene" if has_pylucene() else "jpype")
    if chosen not in _ADAPTERS:
        raise EngineError(f"RECSYS_BRIDGE is {chosen!r}; it must be pylucene or jpype")
    return chosen


def usable() -> bool:
    """Whether this thread may still call Java."""
    return not _forked() and not _must_end()


def end_thread_at_exit() -> None:
    """End a daemon thread once Python exits. Long work in Java calls this between its steps."""
    if _must_end():
        raise SystemExit


@contextmanager
def java(failure: str) -> Iterator[Java]:
    """Java's classes, for this thread. A Java exception leaves as `failure` and its cause."""
    jvm = _running()
    visit = object()
    try:
        jvm.visits.add(visit)
        end_thread_at_exit()
        if jvm.adapter.attach():
            _this_thread.attachment = _Attachment(jvm)
        yield jvm.classes
    except Exception as error:
        throwable = jvm.adapter.throwable(error)
        if throwable is None:
            raise
        raise _translated(throwable, failure) from None
    finally:
        jvm.visits.discard(visit)


class _Jvm(threading.Thread):
    """Starts the JVM on a thread of its own, so that Ctrl-C cannot leave it half started."""

    adapter: Adapter
    classes: Java

    def __init__(self, bridge: str) -> None:
        super().__init__(name="recsys-jvm", daemon=False)
        self.bridge = bridge
        self.process = os.getpid()
        self.settled = threading.Event()
        self.failure: str | None = None
        self.visits: set[object] = set()
        self.exiting = False

    def run(self) -> None:
        try:
            with _borrowed_locale():
                self.adapter = adapter = _ADAPTERS[self.bridge]()
            adapter.attach()
            classes = {name.rpartition(".")[2]: adapter.load(name) for name in CLASSES}
            self.classes = Java(
                cast=adapter.cast, load=adapter.load, longs=adapter.longs, **classes
            )
            adapter.detach()
        except Exception as error:
            self.failure = f"Lucene did not start on {self.bridge}: {_one_line(error)}"
        finally:
            atexit.register(self._see_threads_out)
            self.settled.set()

    def _see_threads_out(self) -> None:
        """Python kills daemon threads at exit, and one killed inside Java aborts the process."""
        self.exiting = True
        deadline = time.monotonic() + _SECONDS_TO_LEAVE
        while self.visits and not _forked() and time.monotonic() < deadline:
            time.sleep(0.005)
        # After a collection, a thread of JPype's own may still be waiting for its turn in Python.
        time.sleep(0.005)


class _Attachment:
    """Detaches its thread as that ends, since the JVM would keep it for ever."""

    def __init__(self, jvm: _Jvm) -> None:
        self._jvm = jvm
        self._thread = threading.get_ident()

    def __del__(self) -> None:
        jvm = self._jvm
        if not jvm.exiting and not _forked() and threading.get_ident() == self._thread:
            jvm.adapter.detach()


_jvm: _Jvm | None = None
_starting = threading.Lock()
_this_thread = threading.local()


def _forked() -> bool:
    """Whether this process inherited a JVM, whose threads stayed behind in its parent."""
    return _jvm is not None and _jvm.process != os.getpid()


def _must_end() -> bool:
    return _jvm is not None and _jvm.exiting and threading.current_thread().daemon


def _running() -> _Jvm:
    global _jvm
    if _forked():
        raise EngineError(
            "Java cannot run in a process forked after Lucene was used; "
            "start workers with multiprocessing's 'spawn' method, or use threads"
        )
    bridge = name()
    with _starting:
        if _jvm is None:
            _jvm = _Jvm(bridge)
            _jvm.start()
    if not _jvm.settled.is_set():
        _jvm.settled.wait()
    if _jvm.failure:
        raise EngineError(_jvm.failure)
    return _jvm


@contextmanager
def _borrowed_locale() -> Iterator[None]:
    """A starting JVM sets the locale from the environment, and spells file names by it."""
    current, setting = locale.setlocale(locale.LC_ALL), os.environ.get("LC_ALL")
    # In the C locale Python spells them in UTF-8, and Java would know only ASCII.
    differs = sys.getfilesystemencoding() == "utf-8" and locale.getencoding().upper() != "UTF-8"
    if differs:
        os.environ["LC_ALL"] = "C.UTF-8"
    try:
        yield
    finally:
        locale.setlocale(locale.LC_ALL, current)
        if setting is not None:
            os.environ["LC_ALL"] = setting
        elif differs:
            del os.environ["LC_ALL"]


def _translated(throwable: Any, failure: str) -> RecsysError:
    while (cause := throwable.getCause()) is not None:
        throwable = cause
    kind = str(throwable.getClass().getSimpleName())
    is_foreign = kind.startswith("IndexFormatToo") or "SPI class" in str(throwable.getMessage())
    of_model = ForeignIndexError if is_foreign else ModelError
    error = EngineError if kind == "OutOfMemoryError" else of_model
    return error(f"{failure}: {_one_line(throwable.getMessage())} ({kind})")


def _one_line(message: object) -> str:
    return " ".join(str(message).split())
