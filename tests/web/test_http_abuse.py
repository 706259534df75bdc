"""Clients that are slow, greedy or gone. The server is a real one, on loopback."""

import json
import socket
import threading
import time

import httpx
import pytest
import uvicorn

from recsys.engine import answers
from recsys.web import caps, create_app
from recsys.web.connections import Connection
from tests.web.running import eventually

HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n"


@pytest.fixture(scope="module")
def address(films):
    app = create_app(films.path)
    server = uvicorn.Server(uvicorn.Config(app, http=Connection, lifespan="off", log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        eventually(lambda: server.started)
        yield listener.getsockname()
        server.should_exit = True
        thread.join()


def posted(path, body):
    content = json.dumps(body)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n\r\n"
    return (head + content).encode()


@pytest.mark.parametrize(
    "sent", [b"", HEALTH, posted("/search", {"query": "a"})[:-3], HEALTH + b"\r\n" + HEALTH]
)
def test_a_client_that_falls_silent_is_dropped(address, monkeypatch, sent):
    monkeypatch.setattr(caps, "SILENT_SECONDS", 0.2)
    with socket.create_connection(address, timeout=3) as client:
        client.sendall(sent)
        while client.recv(4096):
            pass


def test_a_connection_may_rest_between_requests(address, monkeypatch):
    monkeypatch.setattr(caps, "SILENT_SECONDS", 0.2)
    with socket.create_connection(address, timeout=3) as client:
        for _ in range(2):
            client.sendall(HEALTH + b"\r\n")
            time.sleep(0.4)
            assert client.recv(4096).startswith(b"HTTP/1.1 200")


def test_headers_have_a_cap_that_a_body_does_not_count_towards(address):
    with httpx.Client(base_url="http://{}:{}".format(*address), trust_env=False) as http:
        assert http.get("/health", headers={"X-A": "a" * caps.HEAD_BYTES}).status_code == 431
        body = {"item": 1, "exclude": ["a" * 40] * 10_000}
        for _ in range(3):
            assert http.post("/similar", json=body, headers={"X-A": "a" * 30_000}).is_success


def test_costly_queries_hold_up_no_filter_and_are_dropped_when_abandoned(address, monkeypatch):
    begun, release, search = [], threading.Event(), answers.searcher

    def slow(*question):
        begun.append(question)
        release.wait(30)
        return search(*question)

    monkeypatch.setattr(answers, "searcher", slow)
    costly = {"query": " ".join(["a*"] * 200)}
    with httpx.Client(base_url="http://{}:{}".format(*address), trust_env=False) as http:
        for _ in range(10):
            with socket.create_connection(address) as client:
                client.sendall(posted("/search", costly))
                eventually(lambda: begun)
        assert http.get("/items/1/similar?where=comedy").is_success
        release.set()
        assert http.post("/search", json=costly).is_success
    assert len(begun) == 2
