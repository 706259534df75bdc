#!/usr/bin/env python3
"""What rules cost in time and accuracy, and how well `audience` finds an item's next buyers.

It reads a forward split: a folder with train.parquet, test.parquet and items.parquet. The gift shop
has only titles, so a title's first word stands in for a brand, and the other columns are random.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from load import serving
from timing import duration, print_table, side_by_side

from recsys import Recommender
from recsys.evaluation import evaluate

RULES = {"limit_per": {"brand": 2}, "diversity": 0.3, "boost": {"on_sale:true": 2}}
CALLS, MAILING = 500, 100


def catalogue(split: Path) -> pd.DataFrame:
    items, random = pd.read_parquet(split / "items.parquet"), np.random.default_rng(0)
    return items.assign(
        brand=items["title"].str.split().str[0],
        price=random.uniform(1, 30, len(items)).round(2),
        on_sale=random.random(len(items)) < 0.15,
        url="https://shop.example/" + items["item"],
    )


def times(rec: Recommender, train: pd.DataFrame) -> Iterator[list[Any]]:
    options = {**RULES, "pin": [train["item"][0]], "fields": ["price", "url"]}
    with serving(rec.path, "--workers", "1") as http:

        def over_http(path: str, **body: Any) -> None:
            http.post(path, json=body).raise_for_status()

        for label, ask, role in (
            ("`recommend`", rec.recommend, "user"),
            ("`similar`", rec.similar, "item"),
            ("`recommend` over HTTP", partial(over_http, "/recommendations"), "user"),
            ("`similar` over HTTP", partial(over_http, "/similar"), "item"),
        ):
            ids = train[role].drop_duplicates().sample(CALLS, random_state=0).tolist()

            def each(ask: Any = ask, role: str = role, ids: list = ids, **given: Any) -> None:
                for id in ids:
                    ask(**{role: id}, **given)

            plain, ruled = side_by_side(each, partial(each, **options))
            yield [label, duration(plain / CALLS), duration(ruled / CALLS), f"{ruled / plain:.1f}"]


def audiences(rec: Recommender, train: pd.DataFrame, test: pd.DataFrame) -> Iterator[list[Any]]:
    """The share of an item's new buyers, among the known customers, that a mailing reaches."""
    had, test = train.groupby("item")["user"].agg(set), test[test["user"].isin(train["user"])]
    lately = train[train["time"] > train["time"].max() - pd.Timedelta(days=90)]
    rivals = {
        "Most distinct items": train.groupby("user")["item"].nunique(),
        "Most orders": train.groupby("user")["order_id"].nunique(),
        "Most lines in 90 days": lately.groupby("user").size(),
    }
    rivals = {name: each.sort_values(ascending=False).index for name, each in rivals.items()}
    rows = []
    for item, buyers in test.groupby("item")["user"].agg(set).items():
        if new := buyers - (old := had.get(item, set())):
            lists = {"`audience`": rec.audience(item, MAILING)["user"]}
            lists |= {name: users[~users.isin(old)][:MAILING] for name, users in rivals.items()}
            found = {name: len(new.intersection(users)) / len(new) for name, users in lists.items()}
            rows.append({"sold before": bool(old), **found})
    for sold, part in pd.DataFrame(rows).groupby("sold before"):
        for name in part.columns[1:]:
            recall = f"{part[name].mean():.3f} ±{1.96 * part[name].sem():.3f}"
            yield [f"{len(part):,} {'sold before' if sold else 'new'}", name, recall]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", type=Path)
    split = parser.parse_args().split
    train, test = (pd.read_parquet(split / f"{name}.parquet") for name in ("train", "test"))
    with TemporaryDirectory() as scratch:
        rec = Recommender.build(Path(scratch, "shop"), ratings=train, items=catalogue(split))
        print_table(["List", "Plain", "With fields and rules", "Ratio"], times(rec, train))
        print_table(["Items", "Mailing", f"Recall@{MAILING}"], audiences(rec, train, test))
        settings = {"none": {}} | {name: {name: rule} for name, rule in RULES.items()}
        print(evaluate(rec.path, settings=settings, periods=1))
