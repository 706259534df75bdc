"""Lists and predictions for rows of histories, with the fallbacks that every method shares."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from recsys import kernels
from recsys.data.dataset import Dataset
from recsys.data.ratings import Histories
from recsys.engine.rules import Rules, Scores, ruled
from recsys.errors import MissingDataError
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods import Model
from recsys.methods.protocol import Method
from recsys.requests import Explain, Recommend, RecommendBatch
from recsys.store.live import Snapshot
from recsys.tables.scale import DISLIKE


class Recommending(NamedTuple):
    """One way to make lists for histories."""

    model: Model
    method: Method
    rules: Rules | None
    include_rated: bool
    only_rated: bool

    @classmethod
    def of(cls, request: Recommend | RecommendBatch | Explain, now: Snapshot) -> Recommending:
        method, rules = now.model.method(request.method, request.measure), Rules.of(request, now)
        return cls(now.model, method, rules, request.include_rated, request.only_rated)

    def lists(self, histories: Histories, top_k: TopK) -> tuple[CSR, Array]:
        """A list for each history, and which of them are popular items, for an empty history."""
        ratings = histories.ratings
        empty = ratings.indptr[1:] == ratings.indptr[:-1]
        banned = (
            CSR.empty(ratings.height, ratings.width)
            if self.include_rated and not self.only_rated
            else ratings
        )
        top_k = TopK(top_k.n, top_k.allowed, top_k.ranks, banned)

        def source(rows: slice, top_k: TopK) -> CSR:
            some = histories if rows.stop - rows.start == len(empty) else histories.block(rows)
            if self.only_rated:
                return _not_disliked(partial(self.method.recommend_again, some), some, top_k)
            if self.include_rated:
                return _not_disliked(partial(self._new_or_popular, some, empty[rows]), some, top_k)
            return self._new_or_popular(some, empty[rows], top_k)

        about = Scores(~empty if self.method.scores_are_logs else None, self.only_rated)
        lists = ruled(self.rules, source, top_k, about)
        return lists, np.zeros_like(empty) if self.only_rated else empty

    def _new_or_popular(self, histories: Histories, empty: Array, top_k: TopK) -> CSR:
        if not np.count_nonzero(empty):
            return self.method.recommend(histories, top_k)
        lists = self.model.popularity.recommend(histories, top_k)
        if (known := np.flatnonzero(~empty)).size:
            top_k = top_k._replace(banned=top_k.banned.take(known))
            lists = lists.replaced(known, self.method.recommend(histories.take(known), top_k))
        return lists


def _not_disliked(lists: Callable[[TopK], CSR], histories: Histories, top_k: TopK) -> CSR:
    if not (are_dislikes := histories.ratings.values == DISLIKE).any():
        return lists(top_k)
    disliked = histories.ratings.keep(are_dislikes)
    longer = lists(top_k._replace(n=top_k.n + int(disliked.lengths.max())))
    return longer.keep(disliked.locate(longer) < 0).first(top_k.n)


def require_ratings(data: Dataset) -> None:
    if data.ratings.scale is None:
        raise MissingDataError("this model has events and no ratings, so it has none to predict")


def predictions(method: Method, histories: Histories, wanted: CSR) -> Array:
    return kernels.rounded(np.asarray(method.predict(histories, wanted), np.float64))
