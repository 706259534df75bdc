"""What other machines do differently, as far as this one can show it."""

import importlib
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path, PureWindowsPath

import nbformat
import pytest
from nbclient import NotebookClient
from starlette.testclient import TestClient

from recsys.index.adapters import has_pylucene
from recsys.kernels import compiler
from recsys.sqlite import sqlite_uri
from recsys.web import create_app

ROOT = Path(__file__).parent.parent
slow = pytest.mark.slow


@slow
def test_the_notebook_runs_and_shows_progress_and_a_summary(tmp_path):
    notebook = nbformat.read(ROOT / "docs/example.ipynb", 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    [cell] = [cell for cell in notebook.cells if "Recommender.build" in cell.source]
    *progress, summary = cell.outputs
    assert "Saving: 100%" in "".join(each.text for each in progress)
    assert "155 items, 600 users" in summary.data["text/plain"]


@pytest.mark.parametrize(
    ("files", "is_chosen"),
    [
        (["lucene/notes.txt"], False),
        (["lucene.py"], False),
        (["lucene/__init__.py", "lucene/_lucene.so", "lucene/lucene-core-9.12.0.jar"], False),
        (["lucene/lucene-core-10.0.0.jar"], False),
        (["lucene/__init__.py", "lucene/_lucene.so", "lucene/lucene-core-10.0.0.jar"], True),
    ],
)
def test_only_a_pylucene_10_is_chosen(tmp_path, monkeypatch, files, is_chosen):
    for name in files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit")
    monkeypatch.delitem(sys.modules, "lucene", raising=False)
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    importlib.invalidate_caches()
    assert has_pylucene() == is_chosen


def test_the_caches_key_covers_every_kernel():
    package = ROOT / "recsys"
    covered = {file for pattern in compiler.SOURCES for file in package.glob(pattern)}
    assert {file for file in package.rglob("*.py") if "@compiled" in file.read_text()} <= covered


@slow
def test_an_upgrade_of_what_a_kernel_calls_reaches_it(tmp_path):
    shutil.copytree(
        ROOT / "recsys", tmp_path / "recsys", ignore=shutil.ignore_patterns("__py*", "jars")
    )
    code = "from recsys.kernels.reranking import boosted; print(boosted(1 / 3, 2.0, False))"

    def boosted():
        return float(subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path))

    assert boosted() == 0.66666666667
    called = tmp_path / "recsys/kernels/selection.py"
    called.write_text(called.read_text().replace("DIGITS = 12", "DIGITS = 3"))
    assert boosted() == 0.67


def test_sqlite_takes_the_name_of_a_file_on_a_windows_share(tmp_path):
    share = sqlite_uri(PureWindowsPath(r"\\nas\models\my shop\changes.sqlite"), "rw")
    assert share == "file:////nas/models/my%20shop/changes.sqlite?mode=rw"
    assert sqlite_uri(PureWindowsPath(r"C:\m\c.sqlite"), "ro") == "file:///C:/m/c.sqlite?mode=ro"
    # On Linux, //tmp is a path of the same form.
    with closing(
        sqlite3.connect(sqlite_uri(PureWindowsPath(f"/{tmp_path}/a.db"), "rwc"), uri=True)
    ):
        assert (tmp_path / "a.db").exists()


def test_a_version_that_cannot_be_deleted_yet_goes_at_a_later_rebuild(own_films, monkeypatch):
    unlink = os.unlink

    def as_on_windows(path, **options):
        if str(path).endswith(".npy"):
            raise PermissionError(13, "The file is mapped")
        unlink(path, **options)

    def versions():
        own_films.rebuild(from_tables=True, method="mlt")
        return len(list(own_films.path.glob("v0*")))

    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", as_on_windows)
        assert [versions() for _ in range(3)] == [2, 3, 4]
    assert versions() == 2


def test_kubernetes_own_variable_is_no_port(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("RECSYS_PORT", "tcp://10.96.0.7:8000")
    assert "does not exist" in cli("serve", tmp_path / "gone").err
    monkeypatch.setenv("RECSYS_PORT", "eighty")
    assert "no number" in cli("serve", tmp_path / "gone").err


def test_a_probe_may_call_a_pod_by_its_own_address(films):
    pod = TestClient(create_app(films, allowed_hosts=["shop.example"]), "http://10.1.2.3:8000")
    assert pod.get("/health").status_code == 200
    assert pod.get("/health", headers={"Host": "10.1.2.4:8000"}).status_code == 400


@slow
def test_threads_follow_a_containers_cpu_limit():
    if os.geteuid() or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs root, for a view of the cgroups of its own, and two cores")
    script = (
        "mount -t tmpfs none /sys/fs/cgroup && echo 50000 100000 > /sys/fs/cgroup/cpu.max && "
        '"$0" -c "from recsys.blocks import thread_count; print(thread_count())"'
    )
    assert (
        int(subprocess.check_output(["unshare", "--mount", "sh", "-c", script, sys.executable]))
        == 1
    )
