"""Dask and Solr across hosts, with links that are cut midway."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from pandas.testing import assert_frame_equal

from recsys import Recommender
from recsys.errors import EngineError
from scripts.benchmarks.local_solr import LocalSolr
from tests.cluster.hosts import network

pytestmark = pytest.mark.slow

IMPATIENT = {
    "distributed.comm.timeouts.connect": "5s",
    "distributed.comm.timeouts.tcp": "11s",
    "distributed.scheduler.worker-ttl": "15s",
}


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, each on a host to which `tmp_path` is empty."""
    config = {
        f"DASK_{name.upper().replace('.', '__').replace('-', '_')}": value
        for name, value in IMPATIENT.items()
    }
    with network(3) as (_, hosts), ExitStack() as stack, dask.config.set(IMPATIENT):
        address = f"tcp://{hosts[0].address}:8786"
        worker = ["worker", address, "--nthreads", "1", "--no-nanny"]
        for host, role in zip(hosts, (["scheduler"], worker, worker), strict=True):
            command = [
                sys.executable,
                "-m",
                "dask",
                *role,
                "--host",
                host.address,
                "--no-dashboard",
            ]
            process = subprocess.Popen(
                host.command(*command, hiding=tmp_path), env=os.environ | config
            )
            stack.enter_context(process)
            stack.callback(process.kill)
        client = stack.enter_context(Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        yield client, hosts


def test_dask_needs_no_shared_disk_and_outlasts_a_workers_link(cluster, tmp_path):
    client, (scheduler, worker, _) = cluster
    users, random = np.arange(40_000).repeat(5), np.random.default_rng(1)
    orders = pd.DataFrame(
        {"user": users, "item": (users + random.integers(0, 60, len(users))) % 3000}
    )
    tags = pd.DataFrame({"item": range(3000), "tag": np.arange(3000) // 50})
    rec = Recommender.build(
        tmp_path / "model", ratings=orders, tags=tags, method="mlt", scheduler=client
    )
    assert not any(client.run(os.path.exists, rec.path).values())

    batch = rec.recommend_batch(scheduler=client)
    first = next(frames := iter(batch))
    with worker.cut_off():
        spread = pd.concat([first, *frames], ignore_index=True)
        assert len(client.nthreads()) == 1
    assert_frame_equal(spread, rec.recommend_batch().to_frame(), check_exact=True)

    # Dask cannot reliably close a client while it reconnects, so ours goes before its link does.
    address = client.scheduler.address
    client.close()
    next(frames := iter(rec.recommend_batch(scheduler=address)))
    with scheduler.cut_off(), pytest.raises(EngineError, match="scheduler was lost"):
        list(frames)


def test_solr_gives_whole_answers_or_none_while_a_link_is_cut(solr_prefix, films, monkeypatch):
    expected = films.similar(1)["item"].tolist()
    with network(2) as hosts, LocalSolr(solr_prefix, 2, brief=True, network=hosts) as solr:
        films.publish(solr.url("films"), shards=2, replicas=2)
        rec = Recommender.connect(solr.url("films"), timeout=2)
        assert rec.similar(1)["item"].tolist() == expected
        with hosts[1][1].cut_off():
            deadline, in_a_row = time.monotonic() + 60, 0
            while in_a_row < 20:
                assert time.monotonic() < deadline
                try:
                    assert rec.similar(1)["item"].tolist() == expected
                    in_a_row += 1
                except EngineError:
                    in_a_row = 0
        assert rec.similar(1)["item"].tolist() == expected
