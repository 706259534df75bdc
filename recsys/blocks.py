"""Work over many rows, cut into blocks of bounded memory and run on threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from recsys.errors import InputError

Result = TypeVar("Result")
Runner = Callable[[Callable[[slice], Any], Iterable[slice]], Iterator[Any]]

BLOCK_CELLS = 2**22
_THREAD_NAME = "recsys-block"


def thread_count() -> int:
    """RECSYS_THREADS, or else the cores that this process may use, within a container's limit."""
    asked = os.environ.get("RECSYS_THREADS")
    if asked is None:
        return _usable_cores()
    if not asked.isdecimal() or int(asked) < 1:
        raise InputError(f"RECSYS_THREADS must be a whole number above 0, not {asked!r}")
    return int(asked)


@cache
def _usable_cores() -> int:
    from loky import cpu_count

    return int(cpu_count())


def rows_per_block(width: int, most: int = 1024) -> int:
    """How many rows of `width` cells a block may hold."""
    return max(1, min(most, BLOCK_CELLS // max(width, 1)))


def on_threads(work: Callable[[slice], Result], blocks: Iterable[slice]) -> Iterator[Result]:
    """Results in order. Threads run only a little ahead of the reader, so memory stays flat."""
    if threading.current_thread().name.startswith(_THREAD_NAME):
        yield from map(work, blocks)
        return
    threads = thread_count()
    running: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads, _THREAD_NAME)
    try:
        for block in blocks:
            running.append(pool.submit(work, block))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


table_runner: ContextVar[Runner] = ContextVar("table_runner", default=on_threads)
"""Runs the blocks of a neighbour table. Their work can be pickled, so a cluster can stand in."""


def in_blocks(
    work: Callable[[slice], Result], rows: int, size: int, runner: Runner = on_threads
) -> Iterator[Result]:
    """`work` on each slice of `size` rows, in order; at least once, even with no rows."""
    if rows <= size:
        return iter([work(slice(0, rows))])
    return runner(work, (slice(start, min(start + size, rows)) for start in range(0, rows, size)))
