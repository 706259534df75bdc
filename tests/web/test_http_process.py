"""`recsys serve` and the container's entry point, as processes."""

import re
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from recsys import Recommender
from recsys.datasets import sample_folder
from tests.methods.known import MEASURES
from tests.web.running import bearer, eventually, running, serve

slow = pytest.mark.slow
SECONDS_TO_STOP = 5


def test_mistakes_get_one_line(cli, films, tmp_path):
    assert "name one of MODEL or --solr" in cli("serve").err
    assert "does not exist" in cli("serve", tmp_path / "nothing").err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", films.path, "--port", taken.getsockname()[1])
    assert result.status == 1
    assert re.fullmatch(r"error: cannot listen on 127.0.0.1, port \d+: .*\n", result.err)


def test_a_missing_extra_is_named(cli, films, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "recsys.web.server", raising=False)
    monkeypatch.delattr("recsys.web.server", raising=False)
    assert 'pip install "prometheus-client' in cli("serve", films.path).err


@slow
def test_workers_share_tokens_changes_and_counts(own_films, tmp_path):
    anew = {"Connection": "close"}
    with running(serve(own_films.path, workers=2), tmp_path) as service:
        http, token = service.http, Path(service.token_file("write")).read_text().strip()
        assert token not in service.log
        shown = re.search(r"curl .*", service.log)[0] + " --fail --noproxy '*'"
        assert b"results" in subprocess.run(shown, shell=True, capture_output=True).stdout
        for number in range(20):
            change = {"ratings": [[f"user {number}", 1, 5]]}
            assert http.post("/update", json=change, headers=bearer(token) | anew).is_success
            assert http.get(
                f"/users/user {number}/recommendations", headers=bearer(token) | anew
            ).is_success
        assert 'count{method="POST",route="/update",status="200"} 20.0' in http.get("/metrics").text

        with socket.create_connection((http.base_url.host, http.base_url.port)) as bare_nginx:
            bare_nginx.sendall(b"GET /users/1/similar HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
            assert b" 401 " in bare_nginx.recv(100)

        victim = service.workers()[0]
        victim.kill()
        eventually(lambda: len(set(service.workers()) - {victim}) == 2)
        assert http.get("/health", headers=anew).is_success

        workers = service.workers()
        with socket.create_connection((http.base_url.host, http.base_url.port)) as stalled:
            stalled.sendall(
                b"POST /similar HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"
            )
            service.process.terminate()
            assert service.process.wait(SECONDS_TO_STOP) == 0
        assert not any(worker.is_running() for worker in workers)

    with running(serve(own_films.path), tmp_path) as service:
        assert service.http.post("/update", json={}, headers=bearer(token)).is_success
        workers = service.workers()
        service.process.kill()
        eventually(lambda: all(map(has_ended, workers)), SECONDS_TO_STOP)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@slow
def test_it_stops_while_it_compiles(films, tmp_path):
    cold = str(tmp_path / "cache")
    with running(serve(films.path), tmp_path, wait=False, NUMBA_CACHE_DIR=cold) as service:
        eventually(Path(cold).exists)
        service.process.terminate()
        assert service.process.wait(SECONDS_TO_STOP) == 0
        assert "Serving" not in service.log
        assert "Traceback" not in service.log


@slow
def test_no_request_fails_during_rebuilds_and_updates(own_films, tmp_path):
    done = threading.Event()

    def keep_asking(method, path, body=None):
        statuses = set()
        while not done.wait(0.005):
            statuses.add(http.request(method, path, json=body, headers=bearer("w")).status_code)
        return statuses

    with running(serve(own_films.path, workers=2), tmp_path, RECSYS_WRITE_TOKEN="w") as service:
        http = service.http
        with ThreadPoolExecutor(4) as pool:
            clients = [
                pool.submit(keep_asking, "GET", "/users/7/recommendations"),
                pool.submit(keep_asking, "GET", "/items/1/term-vector"),
                pool.submit(keep_asking, "GET", "/health"),
                pool.submit(keep_asking, "POST", "/update", {"ratings": [[7, 1, 5]]}),
            ]
            try:
                for _ in range(3):
                    own_films.rebuild()
                own_films.rollback()
            finally:
                done.set()
        assert [client.result() for client in clients] == [{200}] * 4, service.log
        assert http.get("/health").json()["version"] == "v000003"


@slow
@pytest.mark.parametrize("events", [False, True])
def test_no_request_loads_or_compiles_a_kernel(tmp_path, events):
    rec = Recommender.build(tmp_path / "model", sample_folder(), events=events)
    reporting = {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}
    with running(serve(rec.path), tmp_path, **reporting) as service:
        warm = service.log
        service.http.headers.update(service.reader)
        assert "[cache] data" in warm
        for leaving in (20, 21):
            for method, measures in MEASURES.items():
                for measure in measures or [None]:
                    for path, body in [
                        ("/recommendations", {"user": 7, "where": "space"}),
                        ("/predictions", {"history": [1, 2], "item": 3}),
                        ("/explanations", {"user": 7, "item": 3}),
                        ("/similar", {"item": 1, "n": 50}),
                        ("/batch/recommendations", {"users": [1, 0], "fallback": True}),
                        ("/batch/predictions", {"pairs": [[1, 1], [0, 1], [1, 0]]}),
                        ("/batch/similar", {}),
                    ]:
                        how = {"method": method, "measure": measure}
                        assert service.http.post(path, json=body | how).status_code < 500
            rec.update(
                ratings=[(7, 1, 3)], tags={"new": ["space"], 2: ["x"]}, remove_items=[leaving]
            )
        assert service.log == warm


@slow
def test_schemathesis_finds_no_fault(own_films, tmp_path):
    with running(serve(own_films.path), tmp_path, RECSYS_WRITE_TOKEN="w") as service:
        checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
        run = subprocess.run(
            [
                Path(sys.executable).with_name("schemathesis"),
                *("run", f"{service.url}/openapi.json", "--checks", checks, "--seed", "1"),
                *("--max-examples", "40", "--phases", "coverage,fuzzing"),
                *("--header", "Authorization: Bearer w", "--suppress-health-check", "all"),
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=400,
        )
        assert run.returncode == 0, run.stdout[-6000:] + service.log


@slow
def test_the_container_follows_its_files(tmp_path):
    data = shutil.copytree(sample_folder(), tmp_path / "data")
    command = [sys.executable, "-m", "recsys.cli.container"]
    settings = {"RECSYS_DATA": str(data), "RECSYS_STATE": str(tmp_path / "state")}
    settings |= {"RECSYS_PORT": "0", "RECSYS_WORKERS": "1"}

    def health():
        return service.http.get("/health").raise_for_status().json()

    with running(command, tmp_path, **settings) as service:
        (data / "recsys.toml").write_text('method = "mlt"\n')
        eventually(lambda: health()["version"] == "v000002")
        assert service.http.get("/info").json()["method"] == "mlt"
        (data / "ratings.csv").write_text("user,item,rating\n1,1,5\n")
        eventually(lambda: not health()["last_rebuild"]["ok"])
        assert service.http.get("/users/7/recommendations", headers=service.reader).is_success
        service.process.terminate()
        assert service.process.wait(SECONDS_TO_STOP) == 0

    shutil.copy(sample_folder() / "ratings.csv", data)
    for builds in (1, 0):
        with running(command, tmp_path, **settings) as service:
            assert (service.log.count("Building"), health()["version"]) == (builds, "v000003")
