from contextlib import ExitStack

import pytest
from starlette.testclient import TestClient

from recsys.web import create_app
from tests.web.browsing import browser, visit  # noqa: F401  (fixtures)
from tests.web.running import bearer

TOKENS = {"read_token": "reader", "write_token": "writer"}


@pytest.fixture(scope="session")
def connect():
    """Makes a client of the application in this process, which sends `token` unless it is None."""

    def client(rec, token="reader", allowed_hosts=(), **options):
        app = create_app(rec.path, allowed_hosts=allowed_hosts, **TOKENS, **options)
        headers = bearer(token) if token else {}
        return clients.enter_context(
            TestClient(app, "http://localhost", headers=headers, client=("127.0.0.1", 1))
        )

    with ExitStack() as clients:
        yield client


@pytest.fixture(scope="session")
def http(connect, films):
    return connect(films)
