#!/usr/bin/env python3
"""Time `read_interactions` against pandas' pyarrow reader on one large generated CSV file.

pandas only parses. recsys also checks every id, rating and time, and merges repeated pairs.
Each run has a fresh process, and the two readers take turns.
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

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from recsys.tables.read import read_interactions

ORDERS = {
    "sorted": "by user and item, as MovieLens is",
    "shuffled": "in random order",
    "repeats": "in random order, 1% of them repeated",
    "text": "in random order, with text ids and ISO times",
}


def write_ratings(path: Path, rows: int, order: str) -> None:
    """Ratings in the shape of MovieLens 25M: 154 to a user, over 60,000 items."""
    random = np.random.default_rng(0)
    users, places = np.divmod(np.arange(rows), 154)
    items = 1 + places * 390 + random.integers(0, 390, rows)
    picked = np.arange(rows) if order == "sorted" else random.permutation(rows)
    if order == "repeats":
        picked[: rows // 100] = picked[rows - rows // 100 :]
    stars = pa.array([f"{half / 2:.1f}" for half in range(1, 11)])
    table = {
        "userId": users[picked] + 1,
        "movieId": items[picked],
        "rating": stars.take(random.integers(0, 10, rows)),
        "timestamp": random.integers(800_000_000, 1_600_000_000, rows),
    }
    if order == "text":
        for name in ("userId", "movieId"):
            digits = pa.array(table[name]).cast(pa.string())
            table[name] = pc.binary_join_element_wise(name[0], digits, "-")
        table["timestamp"] = table["timestamp"].astype("datetime64[s]")
    with path.open("wb") as file:
        file.write(",".join(table).encode() + b"\n")
        plain = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        pyarrow.csv.write_csv(pa.table(table), file, plain)


def measure(reader: str, path: Path) -> tuple[float, float]:
    """Seconds, and the peak of memory in GiB."""
    start = time.perf_counter()
    read_interactions(path) if reader == "recsys" else pd.read_csv(path, engine="pyarrow")
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / 2 ** (30 if sys.platform == "darwin" else 20)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=25_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--orders", nargs="+", choices=ORDERS, default=list(ORDERS))
    arguments = parser.parse_args()
    print(f"| {arguments.rows:,} rows | pandas | recsys | Ratio |\n|---|---|---|---|")
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as folder, fresh:
        path = Path(folder, "ratings.csv")
        for order in arguments.orders:
            fresh.submit(write_ratings, path, arguments.rows, order).result()
            runs: dict[str, list[tuple[float, float]]] = {"pandas": [], "recsys": []}
            for reader in list(runs) * arguments.runs:
                runs[reader].append(fresh.submit(measure, reader, path).result())
            medians = [[*map(statistics.median, zip(*r, strict=True))] for r in runs.values()]
            cells = " | ".join(f"{seconds:.2f} s, {peak:.1f} GiB" for seconds, peak in medians)
            print(
                f"| {ORDERS[order]} | {cells} | {medians[1][0] / medians[0][0]:.2f} |", flush=True
            )


if __name__ == "__main__":
    main()
