"""Weighted Slope One (Lemire and Maclachlan, 2005).

predict(u, i) = Σ n(i, j) · (rating(u, j) + mean difference of i over j) / Σ n(i, j)
"""

from functools import partial

import numpy as np

from recsys import kernels
from recsys.data.ratings import Ratings
from recsys.kernels.csr import CSR, Array
from recsys.methods.item_item import AllItems, Block, ItemItem, Sums
from recsys.methods.protocol import Reasons
from recsys.methods.rating_predictor import weighted_parts


class SlopeOne(ItemItem):
    def __init__(self, ratings: Ratings, min_overlap: int, top_rating: float) -> None:
        sizes = ratings.by_item.lengths

        def compare(measure: str, sign: int, items: Array) -> CSR:
            ours = ratings.by_item.take(items)
            found = kernels.compare(ours, ratings.by_user, sizes, measure, min_overlap)
            return found.with_values(sign * found.values)

        overlaps = partial(compare, "overlap", 1)
        theirs_over_ours, ours_over_theirs = (partial(compare, "difference", s) for s in (1, -1))
        self._differences = AllItems(theirs_over_ours, ours_over_theirs, len(sizes))
        super().__init__(AllItems(overlaps, overlaps, len(sizes)), top_rating)

    def _sums(self, ratings: CSR, wanted: Array | None) -> list[Sums]:
        def sums(of_ratings: Sums, of_differences: Block) -> tuple[CSR, Array]:
            # Both tables have the same pairs in the same order, and so have both products.
            (totals, overlaps), differences = of_ratings(), kernels.product(*of_differences())[0]
            return totals.with_values(totals.values + differences.values), overlaps

        rated = ratings.with_values(np.ones(len(ratings.values)))
        blocks = super()._sums(ratings, wanted), self._differences.blocks(rated, wanted)
        return [partial(sums, *pair) for pair in zip(*blocks, strict=True)]

    def _reasons(self, ratings: CSR, users: Array, item: int) -> Reasons:
        overlaps = self._neighbourhood.towards(item, ratings.indices)
        differences = self._differences.towards(item, ratings.indices)
        guesses = ratings.values + differences / np.maximum(overlaps, 1)
        return weighted_parts(ratings.indices, guesses, overlaps)
