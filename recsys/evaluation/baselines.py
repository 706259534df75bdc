"""The lists that a shop could make without a recommender."""

import numpy as np
import pandas as pd

from recsys import kernels
from recsys.data.dataset import Dataset
from recsys.evaluation.metrics import Answers
from recsys.evaluation.splits import Split
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods import popularity
from recsys.tables.ids import UNKNOWN

LABELS = FAVOURITES, RECENT, POPULARITY = "own favourites", "recent best sellers", "popularity"


def answers(data: Dataset, split: Split, n: int) -> dict[str, Answers]:
    """By label. As a prediction, popularity gives an item's mean rating."""
    liked, found = popularity.train(data.ratings), {}
    if not split.repeats.empty:
        found[FAVOURITES] = _lists(data, split, n, liked["recent"], favourites=True)
    if liked["period"] is not None:
        found[RECENT] = _lists(data, split, n, liked["recent"])
    means = _mean_ratings(data, split.test["item"]) if split.has_ratings else None
    return found | {POPULARITY: _lists(data, split, n, liked["counts"])._replace(predictions=means)}


def _lists(data: Dataset, split: Split, n: int, liked: Array, favourites: bool = False) -> Answers:
    """With `favourites`, a user's own items come first: the most often had, then the latest."""
    users, offered = split.all_users, data.find_items(split.items.values)
    histories = data.ratings.histories(data.find_users(users.values))
    # The items on offer are the columns, since the model need not know all of them.
    columns = split.items.positions(data.items.values)[histories.ratings.indices]
    scores, ranks = np.append(liked, 0)[offered], np.arange(len(offered), dtype=np.int32)
    of_own = scores[columns]
    if favourites and histories.counts is not None:
        of_own = scores.max() + histories.counts.sum(axis=1) + np.linspace(0, 0.5, len(columns))
    own = CSR(histories.ratings.indptr, columns, of_own, len(offered)).keep(columns != UNKNOWN)

    nothing = CSR.empty(own.height, 0)
    top_k = TopK(n, np.ones(len(offered), bool), ranks, nothing)
    by_score = np.argsort(-scores, kind="stable").astype(np.int32)
    new = kernels.top_sums(
        nothing, CSR.empty(0, own.width), scores, by_score, top_k._replace(banned=own)
    )

    def table(best: CSR) -> pd.DataFrame:
        return pd.DataFrame(
            {"user": users.take(best.entry_rows), "item": split.items.take(best.indices)}
        )

    if split.repeats.empty:
        return Answers(table(new))
    repeats, mixed = (table(kernels.top(each, top_k)) for each in (own, new.beside(own)))
    return Answers(table(new), None, repeats, mixed)


def _mean_ratings(data: Dataset, items: pd.Series) -> Array:
    rows = data.ratings.by_user
    means = pd.Series(rows.values).groupby(rows.indices).mean()
    return means.reindex(data.find_items(items), fill_value=rows.values.mean()).to_numpy()
