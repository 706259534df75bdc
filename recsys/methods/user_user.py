"""The second article's predictor: the similarity-weighted mean of other users' ratings."""

import numpy as np

from recsys import kernels
from recsys.data.dataset import Dataset
from recsys.data.ratings import VISITOR
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods.protocol import Reasons
from recsys.methods.rating_measures import RatingSimilarity, TagProfiles
from recsys.methods.rating_predictor import RatingPredictor, weighted_parts

_FEW = 100  # laying out the ratings of the wanted items pays if they are one in so many


class UserUser(RatingPredictor):
    def __init__(
        self,
        data: Dataset,
        similarity: RatingSimilarity | TagProfiles,
        neighbours: int | None,
        top_rating: float,
    ) -> None:
        width = max(len(data.users), len(data.items))
        super().__init__(top_rating, min(256, similarity.nearest_rows(width)))
        self._data, self._similarity, self._size = data, similarity, neighbours

    def _neighbours(self, ratings: CSR, users: Array) -> CSR:
        scores = self._similarity.scores_for_ratings(ratings)
        if self._size is None:
            return scores.keep(scores.indices != users.repeat(scores.lengths))
        oneself = CSR.diagonal(users, scores.width).keep(users != VISITOR)
        everyone = np.ones(scores.width, bool)
        nearest = kernels.top(scores, TopK(self._size, everyone, self._data.users.ranks, oneself))
        return scores.keep(nearest.locate(scores) >= 0)

    def _predictions(self, ratings: CSR, users: Array, wanted: Array | None) -> CSR:
        neighbours, theirs = self._neighbours(ratings, users), self._data.ratings.by_user
        if wanted is not None and len(items := np.unique(wanted)) * _FEW < theirs.width:
            theirs = self._data.ratings.by_item.take(items).transposed()
            theirs = theirs._replace(indices=items[theirs.indices], width=ratings.width)
        totals, weights = kernels.product(neighbours, theirs, "left")
        return totals.with_values(totals.values / weights)

    def _reasons(self, ratings: CSR, users: Array, item: int) -> Reasons:
        """A neighbour's part goes in equal shares to the items that both rated, to name no user."""
        raters = self._data.ratings.by_item.take(np.array([item]))
        weights = self._neighbours(ratings, users).dense_row()[raters.indices]
        neighbours, parts, _ = weighted_parts(raters.indices, raters.values, weights)
        theirs = self._data.ratings.by_user.take(neighbours)
        shared = theirs.keep(np.isin(theirs.indices, ratings.indices))
        shares = (parts / np.maximum(shared.lengths, 1)).repeat(shared.lengths)
        items, which = np.unique(shared.indices, return_inverse=True)
        strangers = parts[shared.lengths == 0]
        others = {"users with similar tags": float(strangers.sum())} if len(strangers) else {}
        return Reasons(items, np.bincount(which, shares), others)
