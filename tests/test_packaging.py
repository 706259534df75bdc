"""The package as a user gets it: built from this checkout, and installed elsewhere."""

import hashlib
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path

import pytest

from scripts import hatch_build

ROOT = Path(__file__).parent.parent
JARS = {f"{artifact}-{hatch_build.VERSION}.jar": artifact for artifact in hatch_build.ARTIFACTS}
FROM_JAVA = re.compile(r"(?i:warning)|SEVERE|INFO|Exception|JPype|\bJ?VM\b|org\.apache|\bjava\.")
SETTINGS = """<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0"><mirrors>
  <mirror><mirrorOf>*,!central</mirrorOf><url>{url}/other</url></mirror>
  <mirror><mirrorOf>external:*</mirrorOf><url>{url}/maven/</url></mirror>
</mirrors></settings>"""


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """The jars on a local Maven repository, which the user's settings name as their mirror."""
    served = {}
    for name, artifact in JARS.items():
        folder = tmp_path / "site/maven/org/apache/lucene" / artifact / hatch_build.VERSION
        folder.mkdir(parents=True)
        served[name] = Path(shutil.copy(ROOT / hatch_build.JARS / name, folder))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        (tmp_path / ".m2").mkdir()
        url = f"http://127.0.0.1:{server.server_port}"
        (tmp_path / ".m2/settings.xml").write_text(SETTINGS.format(url=url))
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.delenv("M2_REPO", raising=False)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield served
        server.shutdown()


def test_fetching_replaces_stale_and_damaged_jars(mirror, tmp_path):
    folder = tmp_path / "jars"
    folder.mkdir()
    for name in ("lucene-core-9.0.0.jar", next(iter(JARS))):
        (folder / name).write_text("not the pinned jar")
    hatch_build.fetch_jars(folder)
    fetched = {jar.name: jar.read_bytes() for jar in folder.glob("*.jar")}
    assert fetched == {name: jar.read_bytes() for name, jar in mirror.items()}


def test_a_jar_with_another_sum_stops_the_build(mirror, tmp_path):
    name, jar = next(iter(mirror.items()))
    jar.write_bytes(jar.read_bytes() + b"\0")
    with pytest.raises(SystemExit, match=f"{name} does not have the pinned SHA-256"):
        hatch_build.fetch_jars(tmp_path / "jars")
    assert not (tmp_path / "jars" / name).exists()


@pytest.mark.parametrize("kind", ["a folder", "an empty folder", "unreachable"])
def test_a_mirror_may_be_a_folder_and_one_that_fails_is_named(mirror, tmp_path, kind):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        url = {"a folder": (tmp_path / "site").as_uri(), "unreachable": url}.get(
            kind, tmp_path.as_uri()
        )
        (tmp_path / ".m2/settings.xml").write_text(SETTINGS.format(url=url))
        if kind == "a folder":
            hatch_build.fetch_jars(tmp_path / "jars")
            assert {jar.name for jar in (tmp_path / "jars").glob("*.jar")} == mirror.keys()
        else:
            with pytest.raises(
                SystemExit, match=r"cannot get lucene-.* the mirror .*settings\.xml"
            ):
                hatch_build.fetch_jars(tmp_path / "jars")


def call(*command, cwd):
    own = ("PYTHONPATH", "RECSYS_", "JAVA_HOME", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8", timeout=900
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture
def repository(tmp_path):
    """The checkout as it stands, without what git ignores, as a repository of its own."""
    copy = tmp_path / "repository"
    listed = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.stdout.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    assert not list(copy.rglob("*.jar"))
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Copy"]):
        call("git", *command, cwd=copy)
    return copy


def built_wheel(repository):
    call(sys.executable, "-m", "build", cwd=repository)
    (wheel,) = repository.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        for name, pinned in zip(JARS, hatch_build.SHA256[hatch_build.VERSION], strict=True):
            jar = archive.read(f"recsys/index/jars/{name}")
            assert hashlib.sha256(jar).hexdigest() == pinned
        assert b"Apache License" in archive.read("recsys/index/jars/LICENSE.txt")
        assert b"Apache Lucene" in archive.read("recsys/index/jars/NOTICE.txt")
    return str(wheel)


def git_url(repository):
    return f"git+{repository.as_uri()}"


def installs():
    """Two ways or, for each of the Pythons that RECSYS_TEST_PYTHONS names, all four."""
    if pythons := os.environ.get("RECSYS_TEST_PYTHONS", "").split():
        return list(product([built_wheel, git_url], ["lowest", "newest"], pythons))
    return [(built_wheel, "lowest", sys.executable), (git_url, "newest", sys.executable)]


@pytest.mark.slow
@pytest.mark.parametrize(("source", "pins", "python"), installs())
def test_the_demo_runs_once_installed(repository, tmp_path, source, pins, python):
    elsewhere = tmp_path / "films été"
    elsewhere.mkdir()
    call(python, "-m", "venv", "venv", cwd=elsewhere)
    programs = elsewhere / "venv/bin"
    if pins == "lowest":  # pip then leaves these as they are
        call(ROOT / "scripts/install_lowest", programs / "python", cwd=elsewhere)
    pip = [programs / "python", "-m", "pip"]
    call(*pip, "install", "--no-compile", source(repository), cwd=elsewhere)
    shutil.rmtree(repository)

    demo = call(programs / "recsys", "demo", cwd=elsewhere)
    assert "Memento" in demo.stdout
    assert not FROM_JAVA.search(demo.stdout + demo.stderr)
    shutil.rmtree(elsewhere)  # Half a gigabyte, which pytest would keep.


@pytest.mark.slow
@pytest.mark.parametrize(
    "platform",
    [
        "aarch64-manylinux_2_28",
        "aarch64-apple-darwin",
        "x86_64-apple-darwin",
        "x86_64-pc-windows-msvc",
    ],
)
def test_the_newest_versions_that_we_allow_have_wheels(platform, tmp_path, monkeypatch):
    """pip takes the newest, even where it would have to compile that."""
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "14.0")
    resolve = [sys.executable, "-m", "uv", "pip", "compile", "--system-certs"]
    resolve += ["--python-platform", platform, "--python-version", "3.12"]
    extras = [f"--extra={name}" for name in ("serve", "solr", "plot", "dask", "databases")]
    call(*resolve, ROOT / "pyproject.toml", *extras, "-o", "pins.txt", cwd=tmp_path)
    assert "numba==" in call(*resolve, "pins.txt", "--only-binary", ":all:", cwd=tmp_path).stdout
