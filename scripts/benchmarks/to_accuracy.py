#!/usr/bin/env python3
"""How long recsys, SANSA or RecTools' SASRec takes to reach its accuracy, as a Markdown table.

The split is a folder of `train.parquet` and `test.parquet`, with `user`, `item` and maybe
`timestamp`. A `valid.parquet` joins the histories untrained, and `tags.parquet` and `items.parquet`
go to recsys. RecTools needs NumPy 1, so run the peers in an environment of their own:

    pip install 'rectools[torch]==0.19.0' sansa==1.1.0 'pyarrow<20'    # SANSA needs SuiteSparse
"""

import argparse
import logging
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from timing import duration, print_table

PAIR = ["user", "item"]
_SCORED_USERS = 6000
_SANSA_SETTINGS = [(1e-4, 5), (5e-4, 1), (5e-4, 5), (5e-4, 20), (2e-3, 5)]  # density and ridge

Lists = Callable[[pd.DataFrame, int], pd.DataFrame]
"""For the users of some histories, so many items each, best first."""
Fits = Iterator[tuple[str, float, Lists]]
"""Settings, the seconds of training so far, and the model."""


def recsys(folder: Path, train: pd.DataFrame) -> Fits:
    from recsys import Recommender

    def lists(histories: pd.DataFrame, n: int) -> pd.DataFrame:
        known = rec.snapshot().data.find_items(histories["item"]) >= 0
        later = histories[known & (histories.index >= len(train))]
        baskets = later.groupby("user")["item"].agg(list)
        return pd.concat(
            rec.recommend(user, n, history=baskets.get(user)).assign(user=user)
            for user in histories["user"].unique().tolist()
        )

    content = {name: folder / f"{name}.parquet" for name in ("tags", "items")}
    with tempfile.TemporaryDirectory() as scratch:
        start, given = (
            time.perf_counter(),
            {k: file for k, file in content.items() if file.exists()},
        )
        rec = Recommender.build(Path(scratch, "model"), ratings=train, **given)
        yield "defaults", time.perf_counter() - start, lists


def sansa(folder: Path, train: pd.DataFrame) -> Fits:
    import sansa

    def matrix(rows: pd.DataFrame) -> sparse.csr_matrix:
        rows, shape = rows[rows["item"] <= train["item"].max()], tuple(train[PAIR].max() + 1)
        return sparse.csr_matrix((np.ones(len(rows), "f"), (rows["user"], rows["item"])), shape)

    def lists(histories: pd.DataFrame, n: int) -> pd.DataFrame:
        had, users, best = matrix(histories), histories["user"].unique(), []
        for some in np.array_split(users, len(users) // 500 + 1):
            costs = -model.forward(had[some]).toarray()
            costs[had[some].nonzero()] = np.inf
            places = costs.argpartition(n)[:, :n]
            best.append(
                np.take_along_axis(places, np.take_along_axis(costs, places, 1).argsort(), 1)
            )
        return pd.DataFrame({"user": users.repeat(n), "item": np.concatenate(best).ravel()})

    steps = sansa.ICFGramianFactorizerConfig(), sansa.UMRUnitLowerTriangleInverterConfig()
    for density, ridge in _SANSA_SETTINGS:
        start, model = time.perf_counter(), sansa.SANSA(sansa.SANSAConfig(ridge, density, *steps))
        model.fit(matrix(train))
        yield f"density {density:g}, ridge {ridge}", time.perf_counter() - start, lists


def sasrec(folder: Path, train: pd.DataFrame) -> Fits:
    """Smaller than RecTools' defaults, of which a CPU would not finish an epoch in the time."""
    from pytorch_lightning import Trainer, seed_everything
    from rectools.dataset import Dataset
    from rectools.models import SASRecModel

    def dataset(rows: pd.DataFrame) -> Dataset:
        drawn = np.random.default_rng(0).permutation(len(rows))
        times = pd.to_datetime(rows.get("timestamp", drawn), unit="s")
        rows = rows[PAIR].set_axis(["user_id", "item_id"], axis=1)
        return Dataset.construct(rows.assign(weight=1.0, datetime=times))

    def lists(histories: pd.DataFrame, n: int) -> pd.DataFrame:
        users = histories["user"].unique()
        found = model.recommend(users, dataset(histories), n, True, on_unsupported_targets="ignore")
        return found.rename(columns={"user_id": "user", "item_id": "item"})

    seed_everything(0)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    model = SASRecModel(
        n_factors=64,
        n_heads=2,
        session_max_len=int(train.groupby("user").size().quantile(0.8)),
        loss="sampled_softmax",
        n_negatives=64,
        lr=0.003,
        get_trainer_func=lambda: Trainer(enable_model_summary=False, **quiet),
    )
    seconds, epochs, data = 0.0, 0, dataset(train)
    while True:
        start, more = time.perf_counter(), max(epochs // 2, 1)
        model.fit_partial(data, more, more)
        seconds, epochs = seconds + time.perf_counter() - start, epochs + more
        yield f"{epochs} epochs", seconds, lists


def ndcg(lists: pd.DataFrame, truth: pd.DataFrame, n: int) -> float:
    discounts, wanted = 1 / np.log2(np.arange(n) + 2), truth.groupby("user").size()
    hits = lists[PAIR].assign(gain=discounts[lists.groupby("user").cumcount()]).merge(truth[PAIR])
    gains = hits.groupby("user")["gain"].sum().reindex(wanted.index, fill_value=0)
    return float((gains / discounts.cumsum()[np.minimum(wanted, n) - 1]).mean())


def rows(folder: Path, contender: Callable[..., Fits], n: int, most: float) -> Iterator[list[str]]:
    tables = {file.stem: pd.read_parquet(file) for file in folder.glob("*.parquet")}
    train, test = tables["train"], tables["test"]
    users = test["user"].drop_duplicates().sample(frac=1, random_state=0)[:_SCORED_USERS]
    histories = pd.concat([train, tables.get("valid")], ignore_index=True)
    histories, truth = (each[each["user"].isin(users)] for each in (histories, test))
    for settings, seconds, lists in contender(folder, train):
        yield [settings, duration(seconds), f"{ndcg(lists(histories, n), truth, n):.4f}"]
        if seconds > most:
            return


def main() -> None:
    contenders = {each.__name__: each for each in (recsys, sansa, sasrec)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("split", type=Path)
    parser.add_argument("contender", choices=contenders)
    parser.add_argument("-n", type=int, default=10, help="the length of a list")
    parser.add_argument("--seconds", type=float, default=150, help="no further fit after so long")
    asked = parser.parse_args()
    logging.disable(logging.INFO)
    found = rows(asked.split, contenders[asked.contender], asked.n, asked.seconds)
    print_table([asked.contender, "Training", f"nDCG@{asked.n}"], found)


if __name__ == "__main__":
    main()
