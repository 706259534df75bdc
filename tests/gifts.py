"""A made-up gift shop with titles and no tags. Each customer collects one range."""

import numpy as np
import pandas as pd

RANGES = ["Regency", "Woodland", "Spaceboy", "Paisley", "Polkadot", "Nautical"]
GOODS = ["teacup and saucer", "lunch bag", "teapot", "apron", "cake stand", "notebook", "lantern"]


def items():
    rows = pd.DataFrame(
        [(name, thing) for name in RANGES for thing in GOODS], columns=["range", "thing"]
    )
    return pd.DataFrame(
        {
            "item": rows.index,
            "title": rows["range"] + " " + rows["thing"],
            "description": "<p>A <b>" + rows["thing"] + "</b> that makes a fine present</p>",
            "colour": np.array(["red", "blue", "green", "white", "grey"])[rows.index % 5],
            "supplier": "Mill " + (rows.index // len(GOODS)).astype(str),
            "image": [f"https://example.org/{item}.jpg" for item in rows.index],
            "price": 5 + rows.index % 9,
        }
    )


def range_of(items):
    return np.asarray(items, int) // len(GOODS)


def orders(users=180):
    random = np.random.default_rng(3)
    rows = [
        (user, user % len(RANGES) * len(GOODS) + thing)
        for user in range(users)
        for thing in random.permutation(len(GOODS))[:3]
    ]
    return pd.DataFrame(rows, columns=["user", "item"])
