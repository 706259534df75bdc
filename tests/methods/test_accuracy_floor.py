"""The default method must not get worse unnoticed.

All ratings here are generated, so the figures say nothing of accuracy on real data. Each bound is
a little short of what was measured when it was set. Tighten it when the hybrid improves.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from recsys.evaluation import evaluate

FILMS = Path(__file__).parents[2] / "data" / "films"


def figures(*source, **options):
    """The hybrid's row, and popularity's."""
    table = evaluate(*source, method="hybrid", **options).table.set_index("method")
    return table.loc["hybrid"], table.loc["popularity"]


@pytest.fixture(scope="module")
def warm():
    return figures(FILMS, split="time")


@pytest.fixture(scope="module")
def cold():
    return figures(FILMS, split="cold")


def episodes(users=400, items=200, length=15):
    """Each user goes forward through a series, skipping some of it, so order tells what is next."""
    random = np.random.RandomState(2013)
    ids = random.permutation(items)
    places = random.randint(items, size=(users, 1)) + random.randint(1, 4, (users, length)).cumsum(
        1
    )
    user, step = np.indices(places.shape).reshape(2, -1)
    times = 1_700_000_000 + 3600 * step
    return pd.DataFrame({"user": user, "item": ids[places.ravel() % items], "timestamp": times})


def test_lists(warm):
    hybrid, popularity = warm
    assert hybrid["ndcg"] > 0.572 > 4 * popularity["ndcg"]  # measured: 0.583 and 0.117


def test_lists_from_ratings_alone():
    """Without tags or times, no other signal can stand in for the shared fans."""
    ratings = pd.read_csv(FILMS / "ratings.csv").drop(columns="timestamp")
    hybrid, popularity = figures(ratings=ratings, split="random")
    assert hybrid["ndcg"] > 0.57 > 4 * popularity["ndcg"]  # measured: 0.571 and 0.125


def test_lists_of_new_items(cold):
    hybrid, popularity = cold
    assert hybrid["ndcg"] > 0.73 > 3 * popularity["ndcg"]  # measured: 0.742 and 0.186


def test_lists_follow_the_order_of_events():
    hybrid, popularity = figures(ratings=episodes(), split="time")
    assert hybrid["ndcg"] > 0.7 > 4 * popularity["ndcg"]  # measured: 0.716 and 0.029


def test_predictions(warm):
    hybrid, item_means = warm
    assert hybrid["answered"] == 1
    assert hybrid["rmse"] < 0.67 < 0.8 * item_means["rmse"]  # measured: 0.657 and 0.879


def test_predictions_for_new_items_beat_the_mean_rating(cold):
    hybrid, mean_rating = cold
    assert hybrid["rmse"] < mean_rating["rmse"]
