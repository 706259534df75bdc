"""`recsys serve`: the application in the workers of uvicorn, which replaces one that dies."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from recsys.errors import InputError, RecsysError
from recsys.recommender import Recommender
from recsys.web.app import create_app
from recsys.web.connections import Connection


def bind(host: str, port: int) -> socket.socket:
    """The socket does not listen yet: a worker opens it once it is warm."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM
        )[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot listen on {host}, port {port}: {reason}") from None
    return listener


def run(
    source: str,
    from_solr: bool,
    options: dict[str, Any],
    listener: socket.socket,
    workers: int,
    ready: Callable[[], None],
) -> bool:
    """Return on SIGTERM or Ctrl-C; or, with False, when a worker cannot start."""
    config = uvicorn.Config(
        partial(_warm_app, source, from_solr, options),
        factory=True,
        workers=workers,
        # Windows' default loop cannot take over a socket from another process.
        loop="asyncio:SelectorEventLoop" if os.name == "nt" else "auto",
        http=Connection,
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,  # paths name users
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than load balancers keep an idle connection
        timeout_graceful_shutdown=3,
        timeout_worker_healthcheck=120,  # starting Java holds up every thread
    )
    with TemporaryDirectory(prefix="recsys-metrics-") as metrics:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
        supervisor = _Supervisor(config, [listener])
        supervisor.on_ready = ready
        supervisor.run()
    return all(worker.exitcode != STARTUP_FAILURE for worker in supervisor.processes)


class _Supervisor(Multiprocess):
    on_ready: Callable[[], None] | None

    def keep_subprocess_alive(self) -> None:
        super().keep_subprocess_alive()
        if self.on_ready and all(worker.is_ready(120) for worker in self.processes):
            self.on_ready()
            self.on_ready = None


def _warm_app(source: str, from_solr: bool, options: dict[str, Any]) -> ASGIApp:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # uvicorn would stop only after the warm-up, which may take a minute.
    handler = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        app = create_app(Recommender.connect(source) if from_solr else source, **options)
    except (RecsysError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(STARTUP_FAILURE)
    signal.signal(signal.SIGTERM, handler)
    gc.freeze()  # a full collection would hold up requests for a tenth of a second
    return app


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
