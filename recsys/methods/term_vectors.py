"""Similarities of whole term vectors: cosine, Tanimoto, or a user's own function."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from recsys import kernels
from recsys.data.tags import Tags
from recsys.index import TermVectorExtractor
from recsys.index.on_demand import IndexOnDemand
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods.protocol import Function, Measure, Similarity, checked, positive
from recsys.tables.ids import Ids

if TYPE_CHECKING:
    from recsys.methods.model import Model

_REMEMBERED = 2**16


def term_vector(tags: Tags, items: Ids, index: IndexOnDemand, item: int) -> dict[str, int]:
    """From Lucene, unless the item was retagged since the build."""
    if item in tags.edits or not tags.tagged_items:
        return tags.vector(item)
    return TermVectorExtractor(index.opened).term_vector(items[item])


class TermVectors(Similarity):
    """Compares the extractor's vectors of some items with the stored postings of all."""

    def __init__(self, model: Model) -> None:
        self._tags, self._items, self._index = model.data.tags, model.data.items, model.index
        self._extracted: dict[int, CSR] = {}

    def _vectors(self, rows: Array) -> CSR:
        if not self._index.reachable or len(rows) > _REMEMBERED // 16:  # the same counts, in bulk
            return self._tags.counts.take(rows)
        if len(self._extracted) > _REMEMBERED:
            self._extracted = {}
        known, terms = self._extracted, self._tags.terms
        for row in set(rows.tolist()).difference(known):
            vector = term_vector(self._tags, self._items, self._index, row)
            known[row] = self._tags.rows(
                [dict(zip(terms.positions(vector).tolist(), vector.values(), strict=True))]
            )
        return CSR.stack([CSR.empty(0, len(terms)), *(known[row] for row in rows.tolist())])

    @abstractmethod
    def scores_for_tags(self, counts: CSR) -> CSR: ...

    def scores(self, rows: Array) -> CSR:
        return self.scores_for_tags(self._vectors(rows))

    def explain_pair(self, row: int, other: int) -> Mapping[str, float]:
        score = self.scores(np.array([row])).dense_row()[other]
        ours, theirs = self._tags.vector(row), self._tags.vector(other)
        shares = {term: self._share(ours[term], theirs[term]) for term in ours if term in theirs}
        if not shares:
            return {"(the measure)": score} if score else {}
        return {term: score * share / sum(shares.values()) for term, share in shares.items()}

    def _share(self, ours: int, theirs: int) -> float:
        """How much a shared term with these counts weighs among the others."""
        return 1


def unit_rows(matrix: CSR) -> CSR:
    lengths = np.sqrt(matrix.sum_squares())
    return matrix.with_values(matrix.values / lengths.repeat(matrix.lengths))


class Cosine(TermVectors):
    """Of raw term frequencies."""

    @cached_property
    def _postings(self) -> CSR:
        return unit_rows(self._tags.counts).transposed()

    def scores_for_tags(self, counts: CSR) -> CSR:
        return kernels.product(unit_rows(counts), self._postings)[0]

    def nearest(self, rows: Array, top_k: TopK) -> CSR:
        return kernels.nearest(unit_rows(self._vectors(rows)), self._postings, top_k)

    def nearest_rows(self, width: int) -> int:
        return 2**16

    def _share(self, ours: int, theirs: int) -> float:
        return ours * theirs


class Tanimoto(TermVectors):
    """Shared terms over the terms of either."""

    @cached_property
    def _sizes(self) -> Array:
        return self._tags.counts.lengths

    def scores_for_tags(self, counts: CSR) -> CSR:
        pairs, shared = kernels.product(*self._tags.postings.under(counts))
        either = counts.lengths.repeat(pairs.lengths) + self._sizes[pairs.indices] - shared
        return pairs.with_values(shared / either)


class OwnVectorMeasure(TermVectors):
    """A function of two `{term: count}`, called for every pair of tagged items."""

    def __init__(self, model: Model, function: Function, reverse: bool) -> None:
        super().__init__(model)
        self._function, self._reverse = function, reverse

    @cached_property
    def _tagged(self) -> dict[int, dict[str, int]]:
        tagged = np.flatnonzero(self._tags.counts.lengths).tolist()
        return {item: self._tags.vector(item) for item in tagged}

    def scores_for_tags(self, counts: CSR) -> CSR:
        width = self._tags.item_count
        rows = [CSR.empty(0, width)]
        for at in range(counts.height):
            row = counts.block(slice(at, at + 1))
            ours = dict(zip(map(self._tags.name, row.indices), map(int, row.values), strict=True))
            others = self._tagged if ours else {}
            pairs = ((other, ours) if self._reverse else (ours, other) for other in others.values())
            scores = [checked(self._function, *pair) for pair in pairs]
            rows.append(CSR.single(list(others), scores, width))
        return positive(CSR.stack(rows))


MEASURES: dict[str, Callable[[Model], TermVectors]] = {"cosine": Cosine, "tanimoto": Tanimoto}


def similarity(model: Model, measure: Measure, reverse: bool = False) -> TermVectors:
    """With `reverse`, a user's function gets the row's item second."""
    if callable(measure):
        return OwnVectorMeasure(model, measure, reverse)
    return MEASURES[measure](model)
