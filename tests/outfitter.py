"""A made-up catalogue in which one brand has half of the items, and some cells are blank."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from recsys import Recommender

COUNT = 400
_random, _at = np.random.default_rng(5), np.arange(COUNT)
_sports = _at // 50

ITEMS = pd.DataFrame(
    {
        "item": _at,
        "title": [
            f"Gear {word}" for word in _random.choice(["red", "warm", "light", "pro"], COUNT)
        ],
        "brand": pd.Series(
            np.where(_at < 200, "Burly", np.char.add("Make ", (_at // 40).astype(str)))
        )
        .mask(_at % 7 == 3, lambda names: names.str.upper())
        .mask(_at % 50 == 9),
        "size": _random.integers(1, 4, COUNT),
        "price": _random.uniform(1, 99, COUNT).round(2),
        "on_sale": _random.random(COUNT) < 0.15,
        "added": pd.Series(pd.date_range("2024-01-01", periods=COUNT, unit="us")).mask(
            _at % 30 == 0
        ),
        "stock": pd.Series(_at % 5, dtype="Int64").mask(_at % 11 == 0),
    }
)
TAGS = [[f"sport{sport}", f"use{_random.integers(12)}"] for sport in _sports]
FILTERS = {
    "on_sale:true": ITEMS["on_sale"],
    "price:<3": ITEMS["price"] < 3,
    "sport7": _sports == 7,
    "brand:burly": ITEMS["brand"].str.lower() == "burly",
}
RATINGS = pd.DataFrame(
    [
        (user, item, _random.integers(-2, 3))
        for user in range(240)
        for item in {
            *(user % 8 * 50 + _random.integers(50, size=12)),
            *_random.integers(COUNT, size=3),
        }
    ],
    columns=["user", "item", "rating"],
)
RULES = st.fixed_dictionaries(
    {},
    optional={
        "limit_per": st.dictionaries(st.sampled_from(["brand", "size", "tag"]), st.integers(1, 3)),
        "diversity": st.sampled_from([0.1, 0.3, 1]),
        "boost": st.dictionaries(
            st.sampled_from([*FILTERS]), st.sampled_from([0.01, 0.5, 2, 1000]), max_size=3
        ),
        "pin": st.lists(st.integers(0, COUNT - 1), max_size=4, unique=True),
        "where": st.just("-size:2"),
    },
)


def build(folder):
    tags = pd.DataFrame({"item": _at, "tag": TAGS}).explode("tag")
    return Recommender.build(folder, ratings=RATINGS, items=ITEMS, tags=tags)
