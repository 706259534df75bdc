"""Lists and predictions for rows of histories, with the fallbacks that every method shares."""

import numpy as np

from recsys import kernels
from recsys.data.dataset import Dataset
from recsys.data.ratings import Histories
from recsys.errors import MissingDataError
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods import Model
from recsys.methods.protocol import Method
from recsys.requests import Personal


def recommendations(
    request: Personal, model: Model, method: Method, histories: Histories, top_k: TopK
) -> tuple[CSR, Array]:
    """A list for each history, and which of them are popular items, for an empty history."""
    ratings = histories.ratings
    empty = ratings.indptr[1:] == ratings.indptr[:-1]
    if request.only_rated:
        return method.recommend_again(histories, top_k), np.zeros_like(empty)
    banned = CSR.empty(ratings.height, ratings.width) if request.include_rated else ratings
    top_k = TopK(top_k.n, top_k.allowed, top_k.ranks, banned)
    if not np.count_nonzero(empty):
        return method.recommend(histories, top_k), empty
    lists = model.popularity.recommend(histories, top_k)
    if (known := np.flatnonzero(~empty)).size:
        rest = method.recommend(histories.take(known), top_k._replace(banned=banned.take(known)))
        lists = lists.replaced(known, rest)
    return lists, empty


def require_ratings(data: Dataset) -> None:
    if data.ratings.scale is None:
        raise MissingDataError("this model has events and no ratings, so it has none to predict")


def predictions(method: Method, histories: Histories, wanted: CSR) -> Array:
    return kernels.rounded(np.asarray(method.predict(histories, wanted), np.float64))
