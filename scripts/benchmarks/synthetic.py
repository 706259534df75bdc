"""Seeded catalogues with Zipf tags and clustered tastes: 10 tags and 25 ratings for each item."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

_CLUSTER = 200  # items
_TASTES = 3  # clusters that a user likes
_HEAVY_USER = 50_000  # ratings
_VOCABULARY = 60_000


def _zipf(rng: np.random.Generator, kinds: int, count: int) -> np.ndarray:
    """Ranks below `kinds`, with a chance that falls as 1 / rank."""
    shares = np.cumsum(1 / np.arange(1, kinds + 1))
    return shares.searchsorted(rng.random(count) * shares[-1])


def write_catalogue(
    folder: Path, items: int, seed: int, skewed: bool = False, text: bool = False
) -> Path:
    """With `skewed`, every item also has one same tag, and one user rated 50,000 items."""
    rng, clusters = np.random.default_rng(seed), items // _CLUSTER
    ids = rng.permutation(items)  # so that an id says nothing of cluster or popularity
    folder.mkdir(parents=True, exist_ok=True)

    tagged, vocabulary = rng.integers(0, items, 10 * items), items // 5
    topical = (tagged % clusters * 37 + _zipf(rng, 100, len(tagged)) + 100) % vocabulary
    tags = np.where(rng.random(len(tagged)) < 0.5, _zipf(rng, vocabulary, len(tagged)), topical)
    if skewed:
        tagged, tags = (
            np.append(tagged, np.arange(items)),
            np.append(tags, np.full(items, vocabulary)),
        )
    names = pa.array([f"tag {number}" for number in range(vocabulary + 1)])
    csv.write_csv(pa.table({"item": ids[tagged], "tag": names.take(tags)}), folder / "tags.csv")

    count, users = 25 * items, items // 4
    activity = rng.lognormal(0, 1, users)
    draws = int(1.7 * count)  # some are repeats
    raters = np.repeat(np.arange(users), rng.multinomial(draws, activity / activity.sum()))
    tastes = rng.integers(0, clusters, (users, _TASTES))[raters, rng.integers(0, _TASTES, draws)]
    to_taste = rng.random(draws) < 0.7
    rated = np.where(
        to_taste, tastes + clusters * _zipf(rng, _CLUSTER, draws), _zipf(rng, items, draws)
    )
    rows = rng.permutation(np.unique(raters * items + rated, return_index=True)[1])[:count]
    raters, rated, to_taste = raters[rows], rated[rows], to_taste[rows]
    if skewed:
        many = rng.permutation(items)[:_HEAVY_USER]
        raters, rated = np.append(raters, np.full(len(many), users)), np.append(rated, many)
        to_taste = np.append(to_taste, np.zeros(len(many), bool))
    liking = 3 + to_taste + rng.normal(0, 0.4, items)[rated] + rng.normal(0, 0.7, len(rated))
    ratings = {
        "user": raters,
        "item": ids[rated],
        "rating": np.clip(np.round(2 * liking) / 2, 0.5, 5),
        "timestamp": rng.integers(1_500_000_000, 1_700_000_000, len(rated)),
    }
    csv.write_csv(pa.table(ratings), folder / "ratings.csv")

    titles = [f"Film {item}" for item in range(items)]
    catalogue = {"item": np.arange(items), "title": titles, "year": rng.integers(1950, 2025, items)}
    if text:
        catalogue |= _text(rng, np.argsort(ids) % clusters)
    csv.write_csv(pa.table(catalogue), folder / "items.csv")
    return folder


def write_events(folder: Path, count: int, seed: int) -> Path:
    """A year of a shop's views, carts and purchases as CSV: 200 an item, and 40 a user."""
    items, users, year = count // 200, count // 40, 365 * 86_400
    write_catalogue(folder, items, seed).joinpath("ratings.csv").unlink()
    rng, clusters = np.random.default_rng(seed), items // _CLUSTER
    ids, tastes = rng.permutation(items), rng.integers(0, clusters, (users, _TASTES))
    activity, types = rng.lognormal(0, 1, users), pa.array(["view", "cart", "purchase"])

    def tenth(at: int, size: int = count // 10) -> pa.Table:
        people = rng.choice(users, size, p=activity / activity.sum())
        liked = tastes[people, rng.integers(0, _TASTES, size)] + clusters * _zipf(
            rng, _CLUSTER, size
        )
        return pa.table(
            {
                "user": people,
                "item": ids[np.where(rng.random(size) < 0.7, liked, _zipf(rng, items, size))],
                "event": types.take(rng.choice(3, size, p=(0.85, 0.1, 0.05))),
                "timestamp": 1_700_000_000
                + (at * year + np.sort(rng.integers(0, year, size))) // 10,
            }
        )

    csv.write_csv(pa.concat_tables(map(tenth, range(10))), folder / "events.csv")
    return folder


def _text(rng: np.random.Generator, clusters: np.ndarray) -> dict[str, list[str]]:
    """Made-up words by Zipf's law, of which a third belong to the item's cluster."""
    syllables = [first + second for first in "bcdfghklmnprstvw" for second in "aeiou"]
    words = np.array(
        ["".join(rng.choice(syllables, size)) for size in rng.integers(2, 5, _VOCABULARY)]
    )

    def texts(shortest: int, longest: int) -> list[str]:
        lengths = rng.integers(shortest, longest + 1, len(clusters))
        count = lengths.sum()
        topical = (clusters.repeat(lengths) * 97 + _zipf(rng, 300, count) + 500) % _VOCABULARY
        drawn = np.where(rng.random(count) < 1 / 3, topical, _zipf(rng, _VOCABULARY, count))
        return [" ".join(row) for row in np.split(words[drawn], lengths.cumsum()[:-1])]

    return {
        "title": texts(2, 6),
        "description": texts(20, 60),
        "brand": [f"Brand {number}" for number in _zipf(rng, 2000, len(clusters))],
        "category": [f"Category {cluster // 5}" for cluster in clusters],
    }
