"""Blocks of work on a Dask cluster, with results in order."""

import hashlib
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from recsys.blocks import table_runner
from recsys.errors import EngineError, InputError, RecsysError
from recsys.extras import from_extra

with from_extra("dask"):
    import cloudpickle  # type: ignore[import-untyped]
    from distributed import Client, Future, KilledWorker

Result = TypeVar("Result")

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 120
_BLOCKS_PER_TASK = 16  # at most; a block alone can take less time than scheduling it
_TASKS_PER_THREAD = 4


@contextmanager
def connected(scheduler: Any) -> Iterator[Client]:
    """The caller's own client, which stays open, or a new one for an address."""
    if isinstance(scheduler, Client):
        if scheduler.status != "running":
            raise EngineError(f"the Dask client is {scheduler.status}")
        yield scheduler
        return
    address = getattr(scheduler, "scheduler_address", scheduler)
    if not isinstance(address, str) or not address.strip():
        raise InputError(f"a scheduler is a Dask Client or an address, not {scheduler!r}")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise EngineError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    try:
        yield client
    finally:
        # Dask can fail to close a client that is still looking for a lost scheduler.
        with suppress(RuntimeError, OSError):
            client.close()


@contextmanager
def tables_on(scheduler: Any) -> Iterator[None]:
    """Within this, neighbour tables are computed by the cluster."""
    with connected(scheduler) as client:
        token = table_runner.set(partial(on_workers, client))
        try:
            yield
        finally:
            table_runner.reset(token)


def on_workers(
    client: Client, work: Callable[[slice], Result], blocks: Iterable[slice]
) -> Iterator[Result]:
    """Results in order. Workers run only a little ahead of the reader, so memory stays flat."""
    spans = list(blocks)
    running: deque[Future] = deque()
    try:
        with _reported():
            shared = _shared(client, work)
            ahead = _TASKS_PER_THREAD * max(2, sum(client.nthreads().values()))
            size = max(1, min(_BLOCKS_PER_TASK, len(spans) // ahead))
            for start in range(0, len(spans), size):
                task = spans[start : start + size]
                running.append(client.submit(run_blocks, shared, task, _code(), pure=False))
                if len(running) > ahead:
                    yield from _result(client, running.popleft())
            while running:
                yield from _result(client, running.popleft())
    finally:
        for future in running:
            future.release()


def _shared(client: Client, work: Callable[[slice], Any]) -> Future:
    """Sent once, as a task: unlike scattered data, that outlives the workers which hold it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(pickle.loads, cloudpickle.dumps(work), pure=False)


def run_blocks(work: Callable[[slice], Result], blocks: list[slice], code: str) -> list[Result]:
    if code != _code():
        raise EngineError("a Dask worker has another version of recsys; install the same on all")
    return [work(block) for block in blocks]


@cache
def _code() -> str:
    """A digest of this package, as other code could give other answers without failing."""
    files = sorted(Path(__file__).parents[2].rglob("*.py"), key=Path.as_posix)
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _result(client: Client, future: Future) -> Any:
    """Dask itself would wait for ever for a worker."""
    staffed_at = time.monotonic()
    while True:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            if future.done():
                return future.result()
            if client.nthreads():
                staffed_at = time.monotonic()
            elif time.monotonic() - staffed_at > WORKER_WAIT_SECONDS:
                raise EngineError(
                    f"the Dask cluster has had no worker for {WORKER_WAIT_SECONDS} seconds"
                ) from None


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except RecsysError:
        raise
    except KilledWorker as error:
        raise EngineError("Dask's workers keep dying on one task; give them more memory") from error
    except (CancelledError, OSError) as error:
        raise EngineError("the Dask scheduler was lost, or it cancelled the work") from error
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise EngineError(f"Dask failed with {type(error).__name__}: {cause}") from error
