"""Items as dense vectors, so that two can be alike with no term in common.

A *topic* vector follows from an item's terms: two terms are near where the same people like items
that have them, as in latent semantic analysis with a user as the document. An *embedding* comes
with the item. Either way, an item's profile also holds what its audience likes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from recsys.data.embeddings import unit
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid import dense
from recsys.methods.hybrid.matrices import (
    column_counts,
    largest,
    most_of,
    sampled,
    scaled,
    shrunk,
    strongest,
    sum_columns,
)
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.popularity import CROWD


class Topics(NamedTuple):
    terms: Array
    directions: Array  # for each of those terms

    @classmethod
    def of(cls, positives: CSR, vectors: CSR, p: Hyperparameters) -> Topics | None:
        """A term that only rare items have is left out, as it would show one person's taste."""
        common = column_counts(positives) >= CROWD
        vectors = vectors.keep(common.repeat(vectors.lengths))
        users = sampled(largest(positives, p.topic_items), p.topic_entries)
        tastes = shrunk(strongest(users, vectors, p.topic_terms), 1e-12)
        terms = most_of(sum_columns(tastes), p.factored_terms)
        if not (rank := min(p.topics, min(len(terms), common.sum()) // p.items_per_factor)):
            return None
        rarity = ((sum_columns(tastes)[terms] + 0.3) ** -p.rarity_power).astype(np.float32)
        tastes = scaled(tastes.columns(terms), columns=rarity)
        strengths, directions = dense.spectrum(tastes, rank, p.topic_steps)
        return cls(terms, directions * rarity[:, None] * strengths**0.5)

    def vectors(self, vectors: CSR) -> Array:
        return unit(dense.times(vectors.columns(self.terms), self.directions))


class LatentProfiles(NamedTuple):
    centre: Array  # of all items' vectors
    items: Array
    profiles: Array  # for each of those items

    @classmethod
    def of(cls, vectors: Array, positives: CSR, most: int, p: Hyperparameters) -> LatentProfiles:
        """Of the `most` popular items."""
        known, raters = vectors.any(axis=1), column_counts(positives)
        centre = vectors.sum(axis=0, dtype=np.float32) / np.float32(known.sum() + 1)
        items = most_of((raters + 1) * known, most)
        own, users = centred(vectors[items], centre), sampled(positives, p.factored_entries)
        users = users.columns(items)
        tastes = unit(dense.times(users, own))
        audiences = scaled(users, (users.sum_rows() + 1) ** -0.5).transposed()
        # The audience of a rare item is one person's taste, which must not show.
        borrowed = unit(dense.times(audiences, tastes)) * (raters[items, None] >= CROWD)
        return cls(centre, items, unit(borrowed + own * np.float32(p.own_profile_share)))

    def sources(
        self, vectors: Array, items: Array, count: int, p: Hyperparameters, exact: bool = False
    ) -> CSR:
        """For each of `items`, with these vectors, those among `count` items that lead to it."""
        own = np.where(np.isin(items, self.items), self.items.searchsorted(items), -1)
        near = dense.nearest(
            centred(vectors, self.centre), self.profiles, own, p.neighbours(count), p, exact
        )
        near = scaled(near, (near.sum_rows() + dense.ROUNDING) ** -0.5)
        return near._replace(indices=self.items[near.indices], width=count)


def centred(vectors: Array, centre: Array) -> Array:
    return unit((vectors - centre) * vectors.any(axis=1, keepdims=True))
