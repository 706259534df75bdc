"""Similarities from ratings. Each serves users and items alike."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from recsys import kernels
from recsys.data.dataset import Dataset
from recsys.kernels.csr import CSR, Array
from recsys.methods.protocol import Measure, Similarity, checked, positive
from recsys.tables.ids import Ids

if TYPE_CHECKING:
    from recsys.methods.model import Model

MEASURES = ("pearson", "euclidean", "manhattan", "chebyshev", "jaccard")


def between_items(model: Model, measure: Measure, reverse: bool = False) -> RatingSimilarity:
    """With `reverse`, a user's function gets the row's item second."""
    data, least = model.data, model.settings.min_overlap
    rows, columns = data.ratings.by_item, data.ratings.by_user
    return RatingSimilarity(rows, columns, data.users, measure, least, reverse)


def between_users(model: Model, measure: Measure) -> RatingSimilarity | TagProfiles:
    data, least = model.data, model.settings.min_overlap
    if measure == "tags":
        data.tags.require("the measure tags")
        return TagProfiles(data)
    return RatingSimilarity(data.ratings.by_user, data.ratings.by_item, data.items, measure, least)


class RatingSimilarity(Similarity):
    """Compares the rows of a matrix of ratings, whose columns have the ids `shared`."""

    def __init__(
        self,
        rows: CSR,
        columns: CSR,
        shared: Ids,
        measure: Measure,
        min_overlap: int,
        reverse: bool = False,
    ) -> None:
        self._rows, self._columns, self._shared = rows, columns, shared
        self._measure, self._min_overlap, self._reverse = measure, min_overlap, reverse
        self._sizes = rows.lengths

    def scores(self, rows: Array) -> CSR:
        return self.scores_for_ratings(self._rows.take(rows))

    def scores_for_ratings(self, ours: CSR) -> CSR:
        if isinstance(self._measure, str):
            return positive(self.compare(ours, self._measure))
        pairs, scores = self.compare(ours, "overlap"), []
        for row in range(ours.height):
            own = self._by_id(ours, row)
            for other in pairs.block(slice(row, row + 1)).indices.tolist():
                pair = own, self._by_id(self._rows, other)
                scores.append(checked(self._measure, *(pair[::-1] if self._reverse else pair)))
        return positive(pairs.with_values(np.array(scores, np.float64)))

    def compare(self, ours: CSR, measure: str) -> CSR:
        return kernels.compare(ours, self._columns, self._sizes, measure, self._min_overlap)

    def _by_id(self, matrix: CSR, row: int) -> dict[Any, float]:
        ratings = matrix.block(slice(row, row + 1))
        ids = self._shared.take(ratings.indices).tolist()
        return dict(zip(ids, ratings.values.tolist(), strict=True))

    def explain_pair(self, row: int, other: int) -> Mapping[str, float]:
        ours = self._rows.take(np.array([row]))
        overlap = self.compare(ours, "overlap").dense_row()[other]
        score = self.scores_for_ratings(ours).dense_row()[other]
        return {f"(rated by the same {overlap:,.0f} users)": score} if score else {}


class TagProfiles(Similarity):
    """Between users: the cosine of the summed, idf-weighted tags of what each liked."""

    def __init__(self, data: Dataset) -> None:
        self._ratings, self._tags = data.ratings, data.tags

    def _likes(self, ratings: CSR) -> CSR:
        liked = ratings.keep(self._ratings.liked(ratings.values))
        return liked.with_values(np.ones(len(liked.values)))

    def _profiles(self, ratings: CSR) -> tuple[CSR, Array]:
        counts = kernels.product(self._likes(ratings), self._tags.counts)[0]
        profiles = counts.with_values(counts.values * self._tags.idf[counts.indices])
        return profiles, np.sqrt(profiles.sum_squares())

    @cached_property
    def _everyone(self) -> tuple[CSR, Array]:
        """Who liked each item, and each user's length. The profiles are too large to keep."""
        ratings = self._ratings.by_user
        lengths = kernels.in_blocks(
            lambda rows: self._profiles(ratings.block(rows))[1],
            ratings.height,
            kernels.rows_per_block(len(self._tags.terms)),
        )
        return self._likes(self._ratings.by_item), np.concatenate(list(lengths))

    def scores(self, rows: Array) -> CSR:
        return self.scores_for_ratings(self._ratings.by_user.take(rows))

    def scores_for_ratings(self, ours: CSR) -> CSR:
        (profiles, our_lengths), (audiences, lengths) = self._profiles(ours), self._everyone
        weighted = profiles.with_values(profiles.values * self._tags.idf[profiles.indices])
        dots = kernels.product(kernels.product(*self._tags.postings.under(weighted))[0], audiences)[
            0
        ]
        return dots.with_values(
            dots.values / (our_lengths.repeat(dots.lengths) * lengths[dots.indices])
        )

    def nearest_rows(self, width: int) -> int:
        return kernels.rows_per_block(max(width, self._tags.item_count, len(self._tags.terms)))

    def explain_pair(self, row: int, other: int) -> Mapping[str, float]:
        return {"(tags of liked items)": self.scores(np.array([row])).dense_row()[other]}
