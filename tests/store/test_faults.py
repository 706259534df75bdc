"""Crashes, a full disk, and many users of one model at once."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from pandas.testing import assert_frame_equal

from recsys import Recommender
from recsys.datasets import sample_folder
from recsys.errors import EngineError, ModelError

ROOT = Path(__file__).parents[2]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])}


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root on Linux")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.slow
def test_kill_9_loses_nothing_acknowledged():
    rounds = subprocess.run(
        [sys.executable, ROOT / "scripts/crash_rounds.py", "12"], env=ENVIRONMENT
    )
    assert rounds.returncode == 0


@pytest.mark.slow
def test_a_full_disk(small_disk):
    rec = Recommender.build(small_disk / "model", sample_folder(), method="mlt")
    rec.update(ratings={"early": {1: 5}})
    before = rec.recommend("early")
    size = sum(file.stat().st_size for file in rec.path.rglob("*"))
    filler = small_disk / "filler"
    for share in (0, 0.05, 0.2, 0.3, 0.6, 0.9):
        filler.unlink(missing_ok=True)
        filler.write_bytes(
            bytes(psutil.disk_usage(small_disk).free - int(share * size) // 4096 * 4096)
        )
        with pytest.raises(ModelError, match="space"):
            rec.rebuild()
        with pytest.raises(ModelError, match="nothing was changed"):
            rec.update(ratings={f"late {user}": {1: 5} for user in range(40_000)})
        reopened = Recommender.open(rec.path)
        assert reopened.info(check=True)["pending_changes"] == 1
        assert_frame_equal(reopened.recommend("early"), before)
    filler.unlink()
    rec.rebuild()
    assert_frame_equal(rec.recommend("early"), before)


def test_a_backup_on_a_full_disk_leaves_nothing(films, small_disk):
    (small_disk / "filler").write_bytes(bytes(psutil.disk_usage(small_disk).free - 200_000))
    (small_disk / "empty").mkdir()
    for name in ("new", "empty"):
        with pytest.raises(ModelError, match="space"):
            films.backup(small_disk / name)
    assert {path.name for path in small_disk.rglob("*")} == {"filler", "empty"}


def test_a_rebuild_that_is_killed_shows_as_failed(own_films):
    program = "import os, sys, recsys; recsys.rebuild(sys.argv[1], progress=lambda *_: os._exit(9))"
    own_films.rebuild(method="mlt")
    subprocess.run([sys.executable, "-c", program, own_films.path], env=ENVIRONMENT)
    assert own_films.info()["last_rebuild"]["ok"] is False


def test_a_read_only_model_serves(own_films, small_disk, tmp_path):
    own_films.update(ratings={"new": {1: 5}})
    own_films.backup(small_disk / "model")
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    with Recommender.open(small_disk / "model") as rec:
        assert_frame_equal(rec.recommend("new"), own_films.recommend("new"))
        assert rec.term_vector(1) == own_films.term_vector(1)
        assert rec.info(check=True)["pending_changes"] == 1
        rec.backup(tmp_path / "copy")
        for write in (lambda: rec.update(remove_users=[1]), rec.rebuild, rec.rollback):
            with pytest.raises(ModelError, match=r"(?i)read-?only"):
                write()


def test_two_writers_at_once(own_films):
    program = """
import sys
from recsys import Recommender
rec = Recommender.open(sys.argv[1])
print(flush=True), input()
for item in range(1, 41):
    rec.update(ratings={sys.argv[2]: {item: 5}, "both": {item + 40 * (sys.argv[2] == "a"): 1}})
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": ENVIRONMENT}
    writers = [
        subprocess.Popen([sys.executable, "-c", program, own_films.path, name], **pipes)
        for name in "ab"
    ]
    for writer in writers:
        writer.stdout.readline()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda writer: writer.communicate(b"\n"), writers))
    assert [writer.returncode for writer in writers] == [0, 0]
    items = own_films.info()["items"]
    assert [items - len(own_films.recommend(user, 1000)) for user in ("a", "b", "both")] == [
        40,
        40,
        80,
    ]


def test_an_update_during_a_rebuild(own_films):
    steps = []

    def update_at_each_step(step, done):
        if step not in steps:
            steps.append(step)
            Recommender.open(own_films.path).update(ratings={step: {1: 2.5}})

    own_films.rebuild(progress=update_at_each_step)
    assert 0 < own_films.info()["pending_changes"] < len(steps)
    assert [own_films.predict(step, 1, method="mlt") for step in steps] == [2.5] * len(steps)


def test_readers_during_swaps_see_one_version_or_the_other(own_films):
    def answer(rec):
        return tuple(rec.recommend(1, method="mlt")["score"]), rec.term_vector(1)["space"]

    def read():
        seen = set()
        while not done.is_set():
            seen |= {answer(own_films), answer(Recommender.open(own_films.path))}
        return seen

    done, expected = threading.Event(), {answer(own_films)}
    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read) for _ in range(2)]
        try:
            for neighbours in (3, 9, 3):
                own_films.rebuild(method="mlt", neighbours=neighbours)
                expected.add(answer(own_films))
        finally:
            done.set()
    seen = set().union(*(reader.result() for reader in readers))
    assert len(seen) > 1
    assert seen <= expected


@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_fork_kernels_work_and_java_says_what_to_do(own_films):
    expected = own_films.recommend_batch(method="mlt").to_frame()
    own_films.term_vector(1)

    def child():
        assert_frame_equal(own_films.recommend_batch(method="mlt").to_frame(), expected)
        own_films.update(ratings={"forked": {1: 3}})
        with pytest.raises(EngineError, match="spawn"):
            own_films.term_vector(1)

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(60)
    process.kill()
    assert process.exitcode == 0
    assert own_films.predict("forked", 1, method="mlt") == 3


def test_opening_and_closing_leaks_nothing(films, tmp_path):
    films.backup(tmp_path / "films été")
    process, sizes = psutil.Process(), []
    for _ in range(2):
        for _ in range(50):
            with Recommender.open(tmp_path / "films été") as rec:
                rec.similar(1), rec.term_vector(1)
        mapped = [area for area in process.memory_maps() if "films été" in area.path]
        sizes.append((process.num_fds(), len(mapped)))
    assert sizes[1][0] <= sizes[0][0]
    assert sizes[1][1] == 0
