"""A real Dask cluster on loopback gives the local answers, also when it loses workers."""

import os
import shutil
import signal
import socket
import sys
from threading import Timer

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

from recsys import Recommender
from recsys.cluster.dask import workers
from recsys.errors import EngineError, InputError

pytestmark = pytest.mark.slow

USERS, ITEMS = 40_000, 5_000


def start_cluster(size):
    return LocalCluster(
        n_workers=size,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def cluster():
    with start_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def client(cluster):
    cluster.wait_for_workers(2, timeout=60)
    return cluster


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Enough users and items for several blocks of each."""
    folder, random = tmp_path_factory.mktemp("data"), np.random.default_rng(1)
    users = np.arange(USERS).repeat(5)
    items = (users + random.integers(0, 60, len(users))) % ITEMS
    pd.DataFrame({"user": users, "item": items}).to_csv(folder / "ratings.csv", index=False)
    items = np.arange(ITEMS).repeat(4)
    tags = [f"t{tag}" for tag in items // 50 + random.integers(0, 9, len(items))]
    pd.DataFrame({"item": items, "tag": tags}).to_csv(folder / "tags.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def local(data, tmp_path_factory):
    return Recommender.build(tmp_path_factory.mktemp("local"), data)


@pytest.fixture(scope="module")
def lists(local):
    return local.recommend_batch().to_frame()


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def kill_workers(client, count):
    for pid in list(client.run(os.getpid).values())[:count]:
        os.kill(pid, signal.SIGKILL)


def arrays(rec):
    files = rec.snapshot().version.record.files
    return {name: digest for name, digest in files.items() if name.endswith(".npy")}


def test_a_build_is_the_local_one_though_a_worker_dies(client, data, local, tmp_path):
    killed = []

    def kill_once(step, done):
        if step == "Finding neighbours" and done < 1 and not killed:
            killed.append(tasks_run(client))
            kill_workers(client, 1)

    before = tasks_run(client)
    rec = Recommender.build(tmp_path, data, scheduler=client, progress=kill_once)
    assert killed[0] > before
    assert arrays(rec) == arrays(local) != {}
    assert client.status == "running"


def test_the_command_line(client, data, local, lists, cli, tmp_path):
    address, model, before = client.scheduler.address, tmp_path / "model", tasks_run(client)
    assert cli("build", model, data, "--scheduler", address).status == 0
    built = tasks_run(client)
    assert cli("rebuild", model, "--scheduler", address).status == 0
    assert tasks_run(client) > built > before
    assert arrays(Recommender.open(model)) == arrays(local)

    batch = ("recommend", model, "--all", "--scheduler", address)
    assert cli(*batch, "--output", tmp_path / "lists").status == 0
    assert len(list((tmp_path / "lists").iterdir())) > 1
    assert_frame_equal(pd.read_parquet(tmp_path / "lists"), lists, check_exact=True)
    assert cli(*batch).out == cli(*batch[:3]).out
    assert "--all" in cli("recommend", model, 1, "--scheduler", address).err


@pytest.mark.parametrize("deaths", [1, 2])
def test_a_batch_outlives_its_workers(client, local, lists, deaths):
    batch = local.recommend_batch(scheduler=client)
    batch.block_rows = 500  # so that most blocks are not yet submitted
    frames = iter(batch)
    first = next(frames)
    kill_workers(client, deaths)
    assert_frame_equal(pd.concat([first, *frames], ignore_index=True), lists, check_exact=True)


def test_a_batch_is_of_one_state_and_needs_no_shared_disk(client, local, tmp_path):
    local.backup(tmp_path / "model")
    rec = Recommender.open(tmp_path / "model")
    rec.update(ratings=[("new", 7)], add_tags=[(7, "t90")], remove_items=[8], remove_users=[3])
    expected = rec.recommend_batch(where="-t5").to_frame()
    batch = rec.recommend_batch(where="-t5", scheduler=client)
    rec.update(remove_items=[9, 10])
    shutil.rmtree(tmp_path / "model")
    assert_frame_equal(batch.to_frame(), expected, check_exact=True)
    assert "new" in set(expected["user"])


@pytest.mark.parametrize("method", ["mlt", "term-vectors", "user-user", "item-ratings"])
@pytest.mark.parametrize("users", [[5, "nobody", 2], []])
def test_other_methods_and_named_users(client, local, method, users):
    options = {"users": users, "method": method, "fallback": True}
    spread = local.recommend_batch(**options, scheduler=client)
    assert_frame_equal(spread.to_frame(), local.recommend_batch(**options).to_frame())
    assert spread.unknown == users.count("nobody")


def test_parquet_replaces_only_an_earlier_batch_and_only_when_whole(client, local, tmp_path):
    folder = tmp_path / "lists"
    local.recommend_batch(scheduler=client).to_parquet(folder)
    local.recommend_batch([1], scheduler=client).to_parquet(folder)
    failing = local.recommend_batch(
        [2], method="term-vectors", measure=lambda a, b: None, scheduler=client
    )
    with pytest.raises(InputError, match="finite number"):
        failing.to_parquet(folder)
    assert set(pd.read_parquet(folder)["user"]) == {1}
    assert list(tmp_path.iterdir()) == [folder]

    (folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not an earlier batch"):
        local.recommend_batch([2], scheduler=client).to_parquet(folder)
    assert (folder / "notes.txt").read_text() == "mine"


def test_workers_with_other_code_are_refused(client, local, monkeypatch):
    monkeypatch.setattr(workers, "_code", lambda: "another release")
    with pytest.raises(EngineError, match="another version"):
        local.recommend_batch([1], scheduler=client).to_frame()


def test_no_workers_and_a_lost_scheduler_are_errors(local, monkeypatch):
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "2s"}),
        start_cluster(0) as empty,
        Client(empty, set_as_default=False) as client,
    ):
        batch = local.recommend_batch([1], scheduler=client)
        with monkeypatch.context() as patch:
            patch.setattr(workers, "WORKER_WAIT_SECONDS", 1)
            with pytest.raises(EngineError, match="no worker"):
                batch.to_frame()
        stopping = Timer(0.5, empty.sync, [empty.scheduler.close])
        stopping.start()
        with pytest.raises(EngineError, match="scheduler was lost"):
            batch.to_frame()
        stopping.join()
    with pytest.raises(EngineError, match="closed"):
        batch.to_frame()


def test_an_unreachable_scheduler_builds_nothing(data, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(EngineError, match="cannot reach"):
            Recommender.build(tmp_path / "m", data, scheduler=f"127.0.0.1:{deaf.getsockname()[1]}")
    assert not (tmp_path / "m").exists()
    with pytest.raises(InputError, match="Client or an address"):
        Recommender.build(tmp_path / "m", data, scheduler="")


def test_a_missing_extra_is_named(local, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("recsys.cluster.dask")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(EngineError, match=r'pip install "dask\[distributed\]'):
        local.recommend_batch(scheduler="127.0.0.1:1")
