#!/usr/bin/env python3
"""What an item and a query cost embedded, on Solr and on Dask, as Markdown tables.

    python scripts/benchmarks/cluster.py DATA [--solr PREFIX] [--copies 2]

DATA holds ratings.csv and tags.csv, with integer ids. It is measured as it is, and then copied
side by side (new items and users, the same tags), to show which costs grow with the catalogue.
Solr has one node and one shard on loopback, and is asked one question at a time.
"""

import argparse
import os
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import cloudpickle
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster
from local_solr import LocalSolr

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from recsys import Recommender
from recsys.blocks import on_threads, table_runner

QUESTIONS = 150
PROJECTED_ITEMS = 10**8


def copied(data: Path, copies: int) -> dict[str, pd.DataFrame]:
    tables = {name: pd.read_csv(data / f"{name}.csv") for name in ("ratings", "tags")}
    step = 10**9

    def shifted(table: pd.DataFrame, copy: int) -> pd.DataFrame:
        ids = table.columns.intersection(["user", "item"])
        return table.assign(**{name: table[name] + copy * step for name in ids})

    return {
        name: pd.concat([shifted(table, copy) for copy in range(copies)], ignore_index=True)
        for name, table in tables.items()
    }


def questions(tables: dict[str, pd.DataFrame], seed: int) -> dict[str, list]:
    """Each is a function of a recommender."""
    histories = tables["ratings"].groupby("user")["item"].agg(list)
    long = histories[histories.map(len) >= 100].sample(QUESTIONS, replace=True, random_state=seed)
    histories = histories.sample(QUESTIONS, random_state=seed)
    tagged = tables["tags"].sample(QUESTIONS, random_state=seed)
    common = tables["tags"]["tag"].mode()[0]
    return {
        "recommend, 10 items": [lambda r, h=h: r.recommend(history=h[:10]) for h in histories],
        "recommend, 100 items": [lambda r, h=h: r.recommend(history=h[:100]) for h in long],
        "similar": [lambda r, i=i: r.similar(i) for i in tagged["item"]],
        "similar, narrow filter": [
            lambda r, i=i: r.similar(i, where=f'"{common}"') for i in tagged["item"]
        ],
        "search": [lambda r, t=t: r.search(t) for t in tagged["tag"] if t.isalpha()],
    }


def seconds(action, *arguments, **options) -> float:
    start = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - start


def size(folder: Path, pattern: str) -> int:
    return sum(file.stat().st_size for file in folder.glob(pattern) if file.is_file())


def measure(tables: dict[str, pd.DataFrame], folder: Path, solr: LocalSolr) -> dict[str, str]:
    building = seconds(Recommender.build, folder, **tables)
    rec, url = Recommender.open(folder), solr.url(folder.name)
    items = rec.info()["items"]
    publishing = seconds(rec.publish, url)
    stored, indexed = size(folder, "**/*"), size(solr.folder, f"node0/{folder.name}_*/data/index/*")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    figures = {
        "Items": f"{items:,}",
        "Build, µs an item": f"{building / items * 1e6:,.0f}",
        "Publish, µs an item": f"{publishing / items * 1e6:,.0f}",
        "Peak memory so far, MB": f"{peak / 1e3:,.0f}",
        "Model's folder, bytes an item": f"{stored / items:,.0f}",
        "Solr's index, bytes an item": f"{indexed / items:,.0f}",
    }
    connected, java = Recommender.connect(url), psutil.Process(solr.processes[0].pid)
    for warm_up in questions(tables, seed=0).values():
        for ask in warm_up:
            ask(rec), ask(connected)
    for name, asks in questions(tables, seed=1).items():
        embedded = np.median([seconds(ask, rec) for ask in asks]) * 1000
        before = sum(java.cpu_times()[:2])
        median, tail = np.percentile([seconds(ask, connected) for ask in asks], [50, 95]) * 1000
        cpu = (sum(java.cpu_times()[:2]) - before) / len(asks) * 1000
        figures[f"`{name}`, ms*"] = f"{embedded:.2f} / {median:.1f} / {tail:.1f} / {cpu:.1f}"
    return figures | {
        "Projected: folder, GB": f"{stored / items * PROJECTED_ITEMS / 1e9:.0f}",
        "Projected: Solr's index, GB": f"{indexed / items * PROJECTED_ITEMS / 1e9:.0f}",
        "Projected: build, hours": f"{building / items * PROJECTED_ITEMS / 3600:.0f}",
        "Projected: publish, hours": f"{publishing / items * PROJECTED_ITEMS / 3600:.0f}",
    }


def print_share(build: Callable[[], object]) -> float:
    """Of a local build that Dask could take. Returns the build's seconds."""
    in_tables = []

    def timed_runner(work, blocks):
        start = time.perf_counter()
        yield from on_threads(work, blocks)
        in_tables.append(time.perf_counter() - start)

    table_runner.set(timed_runner)
    local = seconds(build)
    print(f"\nThe tables that Dask can take are {sum(in_tables) / local:.0%} of a local build.")
    return local


def on_dask(tables: dict[str, pd.DataFrame], folder: Path) -> None:
    rec, cores = Recommender.open(folder), len(os.sched_getaffinity(0))
    local_build = print_share(lambda: Recommender.build(folder, **tables))
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=cores, threads_per_worker=1, **loopback) as cluster,
        Client(cluster) as client,
    ):
        info = rec.info()
        print(f"\n| {info['items']:,} items, {info['users']:,} users | {cores} threads | Dask |")
        print("|---|---|---|")
        lists = [rec.recommend_batch(scheduler=on).to_frame for on in (None, client)]
        local, spread = (min(seconds(job) for _ in range(3)) for job in lists)
        print(f"| Lists for all users, s | {local:.2f} | {spread:.2f} |")
        spread = seconds(Recommender.build, folder, **tables, scheduler=client)
        print(f"| Build, s | {local_build:.1f} | {spread:.1f} |")
    sent = len(cloudpickle.dumps(rec.recommend_batch().work))
    print(f"A batch sends each worker {sent / 1e6:.0f} MB, {sent / info['items']:,.0f} B an item.")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("--solr", default=os.environ.get("RECSYS_TEST_SOLR"), metavar="PREFIX")
    options.add_argument("--copies", type=int, default=2)
    options.add_argument("--share", action="store_true", help="only Dask's share of DATA's build")
    arguments = options.parse_args()
    if arguments.share:
        with TemporaryDirectory() as scratch:
            print_share(lambda: Recommender.build(scratch, arguments.data))
        return
    if not arguments.solr:
        options.error("name a Solr installation with --solr")
    small, large = copied(arguments.data, 1), copied(arguments.data, arguments.copies)
    with TemporaryDirectory() as scratch:
        with LocalSolr(arguments.solr, heap="1g") as solr:
            sample = {name: table[table["item"] < 3000] for name, table in small.items()}
            Recommender.build(Path(scratch, "warm"), **sample).publish(solr.url("warm"))
            columns = [
                measure(tables, Path(scratch, name), solr)
                for name, tables in (("small", small), ("large", large))
            ]
        print(f"| | As it is | {arguments.copies} copies |\n|---|---|---|")
        for name in columns[0]:
            print(f"| {name} | {columns[0][name]} | {columns[1][name]} |")
        print("\n* embedded median / Solr's median / its 95th percentile / its mean CPU time")
        print(f"Projections are linear, to {PROJECTED_ITEMS:,} items.")
        on_dask(small, Path(scratch, "small"))


if __name__ == "__main__":
    main()
