#!/usr/bin/env python3
"""Generate the samples' made-up behaviour: data/films/ratings.csv and data/shop/orders.csv.

Each person has one or two tastes, and picks and likes the items whose tags fit them.
A customer buys refills again, other things seldom, and more of a hobby in its season.
The seed is fixed, so a second run writes the same files.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(__file__).resolve().parent.parent / "data"
START = pd.Timestamp("2023-01-01")
DAY = 86_400

FILM_TASTES = [
    ["Sci-Fi", "space", "time travel", "artificial intelligence", "dystopia", "aliens"],
    ["Action", "superhero", "spies", "chase", "explosions", "revenge"],
    ["Fantasy", "Adventure", "wizards", "quest", "epic", "treasure hunt", "space opera"],
    ["Animation", "Children", "Pixar", "Disney", "Studio Ghibli", "heartwarming"],
    ["Crime", "mafia", "heist", "gangsters", "neo-noir", "Quentin Tarantino"],
    ["Mystery", "Thriller", "twist ending", "psychological", "detective", "mind-bending"],
    ["Horror", "monster", "supernatural", "slasher", "zombies", "haunted house"],
    ["parody", "funny", "absurd", "high school", "satire", "quirky"],
    ["Romance", "romantic comedy", "true love", "feel-good", "Musical"],
    ["Drama", "War", "true story", "inspiring", "classic", "mentor"],
]
SEASONS = {  # a shop's hobbies, and the months in which they sell best
    "coffee": (),
    "tea": (1, 2, 11, 12),
    "baking": (10, 11, 12),
    "camping": (6, 7, 8),
    "garden": (3, 4, 5),
    "cycling": (5, 6, 9),
}


def fits(tags: pd.DataFrame, items: pd.Series, tastes: list[list[str]]) -> np.ndarray:
    """How well each item fits each taste, from 0 to 1."""
    counts = pd.crosstab(tags["item"], tags["tag"]).reindex(items)
    fit = np.array([np.sqrt(counts[taste]).sum(axis=1) for taste in tastes])
    return np.minimum(fit / np.quantile(fit, 0.95, axis=1, keepdims=True), 1)


def liking(fit: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """One person's liking for each item: a main taste, and a weaker second one."""
    main, second = random.choice(len(fit), 2, replace=False)
    return np.maximum(fit[main], random.uniform(0.2, 0.9) * fit[second])


def film_ratings(users: int = 600) -> pd.DataFrame:
    random = np.random.RandomState(2013)
    films = pd.read_csv(DATA / "films" / "movies.csv")
    genres = films.assign(tag=films["genres"].str.split("|")).explode("tag")
    tags = pd.concat([pd.read_csv(DATA / "films" / "tags.csv"), genres], ignore_index=True)
    fit = fits(tags, films["item"], FILM_TASTES)
    quality = random.normal(0, 0.25, len(films))
    fame = random.normal(0, 0.35, len(films)) + quality
    people = []
    for user in range(1, users + 1):
        likes = liking(fit, random)
        odds = np.exp(3.2 * likes + fame)
        count = int(np.clip(random.lognormal(3.0, 0.45), 6, 70))
        seen = random.choice(len(films), count, replace=False, p=odds / odds.sum())
        stars = random.normal(2.6, 0.3) + 1.9 * likes[seen] + quality[seen]
        stars = np.clip(np.round(2 * random.normal(stars, 0.45)) / 2, 0.5, 5)
        days = random.uniform(0, 365) + random.uniform(0, 365, count)
        times = (START.timestamp() + days * DAY).astype(int)
        rows = {"user": user, "item": films["item"].to_numpy()[seen], "rating": stars}
        people.append(pd.DataFrame(rows | {"timestamp": times}).sort_values("timestamp"))
    return pd.concat(people)


def shop_orders(customers: int = 300) -> pd.DataFrame:
    random = np.random.RandomState(2024)
    products = pd.read_csv(DATA / "shop" / "products.csv", dtype={"SKU": str})
    tags = products.assign(item=products["SKU"], tag=products["Tags"].str.split(", "))
    fit = fits(tags.explode("tag", ignore_index=True), products["SKU"], [[one] for one in SEASONS])
    runs_out = products["Tags"].str.contains("refill").to_numpy()
    are_gifts = products["Tags"].str.contains("gift").to_numpy()
    lines = []
    for customer in range(1, customers + 1):
        tastes = liking(fit, random)
        odds = np.exp(3.5 * tastes) / products["Price"].to_numpy() ** 0.3
        for second in np.sort(random.randint(0, 365 * DAY, random.randint(2, 8))):
            time = START + pd.Timedelta(seconds=second)
            seasons = [1 + 2 * (time.month in months) for months in SEASONS.values()]
            now = (
                odds * (seasons @ fit) / fit.sum(axis=0) * (1 + 2 * are_gifts * (time.month == 12))
            )
            basket = random.choice(len(now), random.randint(1, 4), False, now / now.sum())
            odds[basket] *= np.where(runs_out[basket], 2, 0.05)
            for _, product in products.iloc[basket].iterrows():
                quantity = random.randint(1, 4) if product["Price"] < 15 else 1
                lines.append((time, f"C{customer:04}", product["SKU"], quantity))
    orders = pd.DataFrame(lines, columns=["Order Date", "Customer ID", "SKU", "Quantity"])
    orders.insert(0, "Order ID", 1001 + orders.groupby(["Order Date", "Customer ID"]).ngroup())
    return orders.sort_values(["Order ID", "SKU"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=DATA, help="where films/ and shop/ go")
    output = parser.parse_args().output
    for name, table in {
        "films/ratings.csv": film_ratings(),
        "shop/orders.csv": shop_orders(),
    }.items():
        (output / name).parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(output / name, index=False, lineterminator="\n")
