#!/usr/bin/env python3
"""Time recsys' reading of ratings against each library's own bare read of the same rows.

A library only parses or fetches. recsys also codes the ids, checks every value, and merges repeated
pairs. Each run has a fresh process, and the two take turns.
"""

import argparse
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from adbc_driver_postgresql import dbapi
from local_postgres import local_postgres

from recsys.tables.options import ReadOptions
from recsys.tables.read import read_interactions

QUERY = "select * from ratings"
SOURCES = {
    "csv": "CSV, against pandas on pyarrow",
    "polars": "Polars' `read_csv`, and then its frame",
    "postgresql": "PostgreSQL, against ADBC",
}


def write_ratings(path: Path, rows: int, url: str | None) -> None:
    """154 to a user over 60,000 items, shuffled, with text ids, ISO times and 1% repeats."""
    random = np.random.default_rng(0)
    users, places = np.divmod(np.arange(rows), 154)
    items = 1 + places * 390 + random.integers(0, 390, rows)
    picked = random.permutation(rows)
    picked[: rows // 100] = picked[rows - rows // 100 :]
    columns = {
        name: pc.binary_join_element_wise(name[0], pa.array(ids[picked]).cast(pa.string()), "-")
        for name, ids in (("user_id", users), ("item_id", items))
    }
    times = random.integers(800_000_000, 1_600_000_000, rows).astype("datetime64[s]")
    table = pa.table(columns | {"rating": random.integers(1, 11, rows) / 2, "created_at": times})
    with path.open("wb") as file:
        file.write(",".join(table.column_names).encode() + b"\n")
        plain = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        pyarrow.csv.write_csv(table, file, plain)
    if url:
        with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.adbc_ingest("ratings", table)
            cursor.execute("vacuum ratings")


def bare(source: str, path: Path, url: str) -> Any:
    if source == "csv":
        return pd.read_csv(path, engine="pyarrow")
    if source == "polars":
        return pl.read_csv(path, try_parse_dates=True)
    with dbapi.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute(QUERY)
        return cursor.fetch_arrow_table()


def ours(source: str, path: Path, url: str) -> Any:
    given = bare(source, path, url) if source == "polars" else path if source == "csv" else url
    return read_interactions(given, ReadOptions(ratings_query=QUERY))


def measure(read: Any, *arguments: Any) -> tuple[float, float]:
    """Seconds, and the peak of memory in GiB."""
    start = time.perf_counter()
    read(*arguments)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / 2 ** (30 if sys.platform == "darwin" else 20)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=25_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--sources", nargs="+", choices=SOURCES, default=list(SOURCES))
    arguments = parser.parse_args()
    print(f"| {arguments.rows:,} rows | The library | recsys | Ratio |\n|---|---|---|---|")
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as folder, local_postgres() as url, fresh:
        path, filled = (
            Path(folder, "ratings.csv"),
            url if "postgresql" in arguments.sources else None,
        )
        fresh.submit(write_ratings, path, arguments.rows, filled).result()
        for source in arguments.sources:
            runs: dict[Any, list[tuple[float, float]]] = {bare: [], ours: []}
            for read in list(runs) * arguments.runs:
                runs[read].append(fresh.submit(measure, read, source, path, url).result())
            medians = [[*map(statistics.median, zip(*r, strict=True))] for r in runs.values()]
            cells = " | ".join(f"{seconds:.2f} s, {peak:.1f} GiB" for seconds, peak in medians)
            ratio = medians[1][0] / medians[0][0]
            print(f"| {SOURCES[source]} | {cells} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()
