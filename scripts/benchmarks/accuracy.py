#!/usr/bin/env python3
"""Measure recsys and its peers on the same splits of three data sets, as Markdown tables.

recsys runs with default settings. A peer's figure is for its best settings, with that for its
defaults in brackets. Each run is reported on stderr as it ends.
"""

import argparse
import os
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("RECSYS_THREADS", "1")
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

import numpy as np
import pandas as pd
import peers

from recsys.evaluation import Answers, Split, evaluate, score, split_data

WARM, COLD, RMSE = "Warm nDCG@10", "Cold-item nDCG@10", "Warm RMSE"
PEERS: dict[str, list[type[peers.Peer]]] = {
    WARM: [peers.BM25, peers.Cosine, peers.ALS, peers.EASE, peers.LightFM],
    COLD: [peers.TagProfile, peers.LightFMOnTags],
    RMSE: [peers.KNNBaseline, peers.SVD],
}
Cell = tuple[str, str, str]  # table, row, text


def warm_split(folder: Path) -> str:
    """By user, as the peers' settings were tuned on."""
    return "time" if folder.name == "ml-latest-small" else "random"


def our_cells(folder: Path, methods: list[str]) -> Iterator[Cell]:
    for table, kind in ((WARM, warm_split(folder)), (COLD, "cold")):
        result = evaluate(folder, split=kind, method=methods)
        for row in result.table[result.table["method"].isin([*methods, "popularity"])].itertuples():
            name = "Popularity" if row.method == "popularity" else f"recsys `{row.method}`"
            if table == WARM or row.method != "popularity":
                yield table, name, f"{row.ndcg:.3f} ±{row.ndcg_margin:.3f}"
            if table == WARM and "rating" in result.split.test:
                name = name.replace("Popularity", "The item's mean")
                yield RMSE, name, rmse_on_all_rows(result.split, result.answers[row.method])


def rmse_on_all_rows(split: Split, answers: Answers) -> str:
    """The peers predict every row, so the user's mean stands in where a method does not."""
    means = split.test["user"].map(split.history.groupby("user")["rating"].mean())
    filled = np.where(np.isnan(answers.predictions), means, answers.predictions)
    row = score(split, {"": Answers(predictions=filled)}).iloc[0]
    return f"{row.rmse:.3f} ±{row.rmse_margin:.3f}"


def peer_cells(folder: Path, chosen: list[str], tune: bool) -> Iterator[Cell]:
    for table, kinds in PEERS.items():
        kinds = [kind for kind in kinds if {"peers", kind.__name__} & {*chosen}]
        if not kinds:
            continue
        split = split_data(folder, split="cold" if table == COLD else warm_split(folder))
        if table == RMSE and "rating" not in split.test:
            continue
        training = peers.Training.of(
            split.history, split.train.tags, split.relevant_from, split.items.values
        )
        for kind in kinds:
            trials = [{}, kind.BEST.get(folder.name, {}), *(kind.GRID if tune else ())]
            distinct = {str(sorted(settings.items())): settings for settings in trials}.values()
            figures = [measure(kind(**each), training, split, table) for each in distinct]
            best = min(figures) if table == RMSE else max(figures)
            yield table, kind.NAME, f"{best:.3f} ({figures[0]:.3f})"


def measure(peer: peers.Peer, training: peers.Training, split: Split, table: str) -> float:
    start = time.perf_counter()
    peer.fit(training)
    if table == RMSE:
        users, items = split.test["user"], split.test["item"]
        stars = peer.predict(training.users.positions(users), training.items.positions(items))
        figure = score(split, {peer.NAME: Answers(predictions=stars)})["rmse"][0]
    else:
        users = training.users.positions(split.users.values)
        among = training.items.positions(split.items.values) if table == COLD else None
        items = peer.recommend(users, 10, among)
        rows, places = np.nonzero(items != peers.NO_ITEM)
        lists = {"user": split.users.take(rows), "item": training.items.take(items[rows, places])}
        figure = score(split, {peer.NAME: Answers(pd.DataFrame(lists))})["ndcg"][0]
    seconds = time.perf_counter() - start
    print(f"  {peer.NAME} {peer.settings}: {figure:.4f} in {seconds:.0f} s", file=sys.stderr)
    return figure


def markdown(title: str, rows: dict[str, dict[str, str]], columns: list[str]) -> str:
    lines = [[title, *columns], ["---"] * (1 + len(columns))]
    lines += [[name, *(row.get(column, "") for column in columns)] for name, row in rows.items()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main() -> None:
    kinds = [kind for kinds in PEERS.values() for kind in kinds]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds {', '.join(peers.DATA_SETS)}")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=["ours", "peers", *(kind.__name__ for kind in kinds)],
        default=["ours", "peers"],
    )
    parser.add_argument("--data", nargs="+", choices=peers.DATA_SETS, default=peers.DATA_SETS)
    parser.add_argument("--method", nargs="+", default=["hybrid", "mlt"], help="ours to run")
    parser.add_argument("--tune", action="store_true", help="also try each peer's grid")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="implicit|lightfm")

    tables: dict[str, dict[str, dict[str, str]]] = {table: defaultdict(dict) for table in PEERS}
    for name in arguments.data:
        print(name, file=sys.stderr)
        folder = arguments.folder / name
        ours = our_cells(folder, arguments.method) if "ours" in arguments.only else ()
        for table, row, text in (*ours, *peer_cells(folder, arguments.only, arguments.tune)):
            tables[table][row][name] = text
    for title, rows in tables.items():
        if rows:
            print(markdown(title, rows, list(arguments.data)))
    ran = {kind.PACKAGE for kind in kinds if any(kind.NAME in rows for rows in tables.values())}
    print(", ".join(f"{package} {version(package)}" for package in sorted(ran)))


if __name__ == "__main__":
    main()
