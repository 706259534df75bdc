"""What an item's tags say about it, at the build or after it.

An item gets weights from the items whose profiles add up to its tags. A profile is an item's own
tags, or those of the items that its audience also likes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid.matrices import affordable, compact, evened, strongest
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.regression import regress


class Profiles(NamedTuple):
    terms: CSR  # items x terms
    postings: CSR  # terms x items, cut to the strongest
    ridge: float

    @classmethod
    def of(cls, signal: str, terms: CSR, vectors: CSR, p: Hyperparameters) -> Profiles:
        terms = compact(terms)
        return cls(terms, affordable(terms.transposed(), vectors, p), p.profile_ridges[signal])

    def candidates(self, vectors: CSR, items: Array, p: Hyperparameters) -> CSR:
        count = self.terms.height
        own = CSR.diagonal(items, count).keep(items < count)
        return strongest(vectors, self.postings, p.neighbours(count), own)

    def regressed(self, vectors: CSR, candidates: CSR, p: Hyperparameters) -> CSR:
        return evened(regress(vectors, self.terms, candidates, self.ridge, p))

    def sources(self, vectors: CSR, items: Array, p: Hyperparameters) -> CSR:
        """For each of `items`, with the terms in `vectors`, the items that lead to it."""
        return self.regressed(vectors, self.candidates(vectors, items, p), p)


class Content(NamedTuple):
    """What follows from the items alone, and so is the same whichever interactions are hidden."""

    vectors: CSR  # items x terms
    embeddings: Array | None
    profiles: Profiles
    sources: CSR
    nearest: CSR  # by cosine, best first
    mlt: CSR

    @classmethod
    def of(cls, vectors: CSR, embeddings: Array | None, mlt: CSR, p: Hyperparameters) -> Content:
        profiles = Profiles.of("tags", vectors, vectors, p)
        candidates = profiles.candidates(vectors, np.arange(vectors.height), p)
        sources = compact(profiles.regressed(vectors, candidates, p))
        nearest = compact(candidates.first(p.cosine_neighbours))
        return cls(
            vectors, embeddings, profiles, sources, nearest, compact(mlt.first(p.mlt_neighbours))
        )

    @property
    def described(self) -> Array:
        has_terms = self.vectors.lengths > 0
        return has_terms if self.embeddings is None else has_terms | self.embeddings.any(axis=1)


def by_source(sources: CSR, unrated: Array) -> CSR:
    """Turn rows of sources into rows of targets. An unrated item leads back to its own sources."""
    rows = np.flatnonzero(unrated)
    sources = compact(sources)
    return sources.transposed().replaced(rows, sources.take(rows))
