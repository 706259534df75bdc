"""The built image, under buildah. scripts/test_image builds it and runs these."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.web.running import bearer, eventually, running


def buildah(*arguments):
    return subprocess.check_output(["buildah", *map(str, arguments)], text=True).strip()


@pytest.fixture(scope="module")
def config():
    described = buildah("inspect", "--type", "image", os.environ["RECSYS_TEST_IMAGE"])
    return json.loads(described)["Docker"]["config"]


@pytest.fixture(scope="module")
def container():
    name = buildah("from", "--pull-never", os.environ["RECSYS_TEST_IMAGE"])
    # buildah may lay the image's own empty volume over a folder that is mounted there.
    buildah("config", "--volume", "/var/lib/recsys-", name)
    yield name
    buildah("rm", name)


@pytest.fixture
def volume(tmp_path):
    (tmp_path / "volume").mkdir()
    (tmp_path / "volume").chmod(0o777)
    return tmp_path / "volume"


@pytest.fixture
def run(container, volume):
    """The start of a command in the container, which shares this machine's network."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables = ["RECSYS_HOST=127.0.0.1", f"RECSYS_PORT={port}"]
    variables += ["NUMBA_DEBUG_CACHE=1", "PYTHONUNBUFFERED=1"]
    options = [f"--volume={volume}:/var/lib/recsys", *(f"--env={one}" for one in variables)]
    return lambda *more: ["run", *options, *more, container, "--"]


@pytest.fixture
def start(run, config, tmp_path):
    @contextmanager
    def started(*options):
        with running(["buildah", *run(*options), *config["Entrypoint"]], tmp_path) as service:
            # buildah would kill it outright, so the signal goes where Docker would send it.
            (first,) = [
                p for p in service.descendants() if p.cmdline()[1:] == config["Entrypoint"][1:]
            ]
            try:
                assert first.uids().effective != 0
                yield service
            finally:
                first.terminate()
                assert service.process.wait(5) == 0
            assert "data loaded" in service.log
            assert "data saved" not in service.log, "a kernel was compiled"

    return started


@pytest.mark.parametrize("user", ["1000", "4242"], ids=["its own user", "cannot write the cache"])
def test_it_serves_the_sample(start, run, config, user):
    health_check = ["buildah", *run(), *config["Healthcheck"]["Test"][1:]]
    assert config["User"] == "1000"
    assert subprocess.run(health_check, capture_output=True).returncode == 1
    with start(f"--user={user}") as service:
        assert subprocess.run(health_check).returncode == 0
        assert "<title>recsys" in service.http.get("/").text
        assert service.http.get("/page/page.js").is_success
        assert service.http.get("/info").json()["bridge"] == "pylucene"
        assert service.http.get("/items/1/term-vector").json()["space"] == 5
        assert (
            len(service.http.post("/recommendations", json={"history": [1]}).json()["results"])
            == 10
        )


def test_mounted_files_give_the_published_figures(start, shared, volume, tmp_path):
    data = shutil.copytree(shared / "data" / "course-2013", tmp_path / "data")
    mount = f"--volume={data}:/data:ro"
    with start(mount) as service:
        http, token = service.http, (volume / "tokens" / "write-token").read_text().strip()
        http.headers.update(bearer(token))
        similar = http.get("/items/77/similar?measure=mlt").json()["results"]
        assert [row["item"] for row in similar] == [141, 38, 629, 807, 550, 745, 63, 680, 393, 274]
        assert similar[0]["score"] == pytest.approx(0.3967, abs=5e-5)
        predicted = http.get("/users/2048/predictions/393?method=mlt").json()["prediction"]
        assert predicted == pytest.approx(3.691436, abs=1e-6)
        best = http.get("/users/15/recommendations?method=mlt&include_rated=true&n=14").json()
        assert [row["item"] for row in best["results"]][-4:] == [2502, 146, 11, 1637]

        change = {"ratings": [[-1, 77, 5]]}
        assert http.post("/update", json=change, headers=bearer(token)).is_success
        with (data / "movie-tags.csv").open("a") as tags:
            tags.write("77,added later\n")
        eventually(lambda: "added_later" in http.get("/items/77/term-vector").json())

    with start() as service:
        service.http.headers.update(bearer(token))
        assert service.http.get("/users/-1/predictions/77?method=mlt").json()["prediction"] == 5
        assert service.http.post("/update", json={}, headers=bearer(token)).is_success


def test_other_arguments_go_to_recsys(run, config):
    assert "Films like Memento" in buildah(*run(), *config["Entrypoint"], "demo")
    failed = subprocess.run(["buildah", *run(), *config["Entrypoint"], "info", "nothing"])
    assert failed.returncode == 1


def test_no_compiler_or_jdk_is_left(run):
    assert buildah(*run(), "sh", "-c", "command -v g++ javac java || echo none") == "none"
