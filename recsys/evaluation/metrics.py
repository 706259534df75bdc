"""Answers against the hidden rows. A margin is half of a 95% interval over users."""

from collections.abc import Mapping, Sequence
from math import nan, sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd

from recsys.errors import InputError
from recsys.evaluation.splits import Split, same_pairs
from recsys.kernels.csr import Array
from recsys.requests import list_length
from recsys.tables.ids import UNKNOWN, Ids


class Answers(NamedTuple):
    """What one method says about a split."""

    lists: pd.DataFrame | None = None
    """`user` and `item`, each user's best first."""
    predictions: Array | None = None
    """A rating for each row of the split's `test`, or NaN."""
    repeats: pd.DataFrame | None = None
    """As `lists`, of the items that a user has had, where `lists` holds only new ones."""
    mixed: pd.DataFrame | None = None
    """As `lists`, of both kinds."""

    @property
    def has_lists(self) -> bool:
        return any(each is not None and not each.empty for each in (self.lists, self.mixed))


def score(split: Split, answers: Mapping[str, Answers], n: int = 10) -> pd.DataFrame:
    """A row of figures for each label's answers.

    Args:
        split: What `split_data` returned.
        answers: Lists or predictions, by a label for each recommender.
        n: How many items of a list count.
    """
    n = checked_length(n)
    predictions = {
        label: _checked(label, each.predictions, split)
        for label, each in answers.items()
        if each.predictions is not None
    }
    # A method that predicts only the easy rows must not look better for it.
    answered = [known for values in predictions.values() if (known := ~np.isnan(values)).any()]
    shared = np.logical_and.reduce([np.ones(len(split.test), bool), *answered])
    return pd.DataFrame(
        {"method": label}
        | _of_all_lists(label, each, split, n)
        | (_of_ratings(predictions[label], split.test, shared) if label in predictions else {})
        for label, each in answers.items()
    )


def checked_length(n: int) -> int:
    if not list_length(n):
        raise InputError("n must be at least 1: an empty list cannot be scored")
    return int(n)


def mean_of(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The figures of several periods, taken as independent samples. The first orders the rows."""
    figures = pd.concat(tables).set_index("method")
    margins = figures.columns[figures.columns.str.endswith("_margin")]
    figures[margins] **= 2
    by_method = figures.groupby("method", sort=False)
    means = by_method.mean()
    means[margins] = np.sqrt(means[margins] / by_method[margins].count())
    return means.loc[tables[0]["method"]].reset_index()


def _of_all_lists(label: str, answers: Answers, split: Split, n: int) -> dict[str, float]:
    figures = {}
    if answers.lists is not None:
        figures = _of_lists(label, answers.lists, split.relevant, split.items, n)
    for prefix, lists, wanted in (
        ("repeat", answers.repeats, split.repeats),
        ("mixed", answers.mixed, split.wanted),
    ):
        if lists is not None:
            found = _of_lists(label, lists, wanted, split.items, n)
            figures |= {f"{prefix}_{name}": found[name] for name in ("ndcg", "ndcg_margin")}
    return figures


def _of_lists(
    label: str, lists: pd.DataFrame, relevant: pd.DataFrame, offered: Ids, n: int
) -> dict[str, float]:
    """Every user with a relevant row counts, so one with no list scores 0."""
    if relevant.empty:
        return {"ndcg": nan, "ndcg_margin": nan, "recall": nan, "coverage": nan}
    judged = Ids.of(relevant["user"])
    users, items = judged.positions(lists["user"]), offered.positions(lists["item"])
    places = pd.Series(users).groupby(users).cumcount().to_numpy()
    counted = (users != UNKNOWN) & (places < n)
    users, items, places = users[counted], items[counted], places[counted]
    if (items == UNKNOWN).any() or pd.MultiIndex.from_arrays([users, items]).has_duplicates:
        raise InputError(f"a list of {label} repeats an item, or holds one that is not on offer")

    hit, discounts = same_pairs(lists[counted], relevant), 1 / np.log2(np.arange(n) + 2)
    wanted = np.bincount(judged.positions(relevant["user"]))
    gain = np.bincount(users[hit], discounts[places[hit]], len(wanted))
    ndcg = gain / discounts.cumsum()[np.minimum(wanted, n) - 1]
    recall = np.bincount(users[hit], minlength=len(wanted)) / wanted
    return {
        "ndcg": ndcg.mean(),
        "ndcg_margin": _margin(ndcg),
        "recall": recall.mean(),
        "recall_margin": _margin(recall),
        "coverage": len(np.unique(items)) / len(offered),
        "served": len(np.unique(users)) / len(wanted),
    }


def _of_ratings(predictions: Array, test: pd.DataFrame, shared: Array) -> dict[str, float]:
    answered = ~np.isnan(predictions)
    rmse = margin = nan
    if answered.any() and shared.any():
        squares = (predictions - test["rating"].to_numpy())[shared] ** 2
        rmse = sqrt(squares.mean())
        # One user's errors go together, so users are the sample; then the delta method.
        excess = np.bincount(test["user"][shared].factorize()[0], squares - squares.mean())
        margin = _margin(excess) * len(excess) / len(squares) / (2 * rmse) if rmse else 0.0
    return {"rmse": rmse, "rmse_margin": margin, "answered": answered.mean()}


def _margin(sample: Array) -> float:
    from scipy.special import stdtrit

    if len(sample) < 2:
        return nan
    return float(stdtrit(len(sample) - 1, 0.975) * sample.std(ddof=1) / sqrt(len(sample)))


def _checked(label: str, predictions: Array, split: Split) -> Array:
    if "rating" not in split.test or len(predictions) != len(split.test):
        raise InputError(f"the predictions of {label} must be one for each hidden rating")
    return np.asarray(predictions, np.float64)
