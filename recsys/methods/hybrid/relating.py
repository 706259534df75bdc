"""The scores of the measure `related`: two items are alike where behaviour and content agree.

score(i, j) = (behaviour(i, j) + content(i, j) · support(j)) · (0.3 + agreement(i, j))
"""

from functools import cached_property

import numpy as np

from recsys import kernels
from recsys.data.dataset import Dataset
from recsys.data.postings import LivePostings
from recsys.data.text import Descriptions
from recsys.kernels.compiler import compiled, scratch
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods.hybrid import dense
from recsys.methods.hybrid.latent import centred
from recsys.methods.hybrid.matrices import compact, largest, scaled, strongest, summed
from recsys.methods.hybrid.related import TAIL
from recsys.methods.hybrid.space import TermSpace
from recsys.methods.hybrid.trained import Trained

_BLOCK = 512


class Relating:
    def __init__(self, data: Dataset, trained: Trained) -> None:
        self._data, self._trained, self._p = data, trained, trained.parameters
        self._count, self._changed = len(data.items), data.content.retagged
        added = self._count + 1 - len(trained["prior"])  # the last is for one that is not ours
        self._support = np.append(
            trained["related.support"], [trained["related.new_support"]] * added
        )
        self._is_common = np.pad(trained["related.is_common"], (0, added))

    @cached_property
    def space(self) -> TermSpace:
        return self._trained.space.extended(self._data)

    @cached_property
    def postings(self) -> LivePostings:
        """Terms x items, times their support."""
        content = self._data.content
        return content.live_postings(
            "related",
            self._trained["postings.related"],
            lambda items: scaled(self.space.vectors(content.take(items)), self._support[items]),
        )

    def best(self, described: Descriptions, items: Array) -> CSR:
        """Of the candidates of `items`, where a position past the last is none of the model's."""
        count, most = self._count, min(self._p.related_neighbours, self._p.neighbours(self._count))
        own = CSR.diagonal(items, count).keep(items < count)
        by_terms = strongest(*self.postings.under(self.space.vectors(described.terms)), most, own)
        top_k = TopK(most, np.ones(count, bool), self._data.items.ranks, own)

        def block(rows: slice) -> CSR:
            some = described.block(rows)
            found = [self._behaviour(items[rows]), by_terms.block(rows)]
            pairs = summed(found + self._by_meaning(some, items[rows]))
            *parts, agreement = self.factors(some, items[rows], pairs)
            scores = compact(pairs.with_values(sum(parts) * agreement))
            return kernels.top(scores.keep(scores.values > TAIL), top_k.block(rows))

        return CSR.filled(
            kernels.in_blocks(block, len(items), _BLOCK), len(items) * most, np.float64
        )

    def factors(self, described: Descriptions, items: Array, pairs: CSR) -> list[Array]:
        """For each pair: behaviour, what terms add, what embeddings add, and the multiplier."""
        space, p, sources = self.space, self._p, pairs.entry_rows
        ours = space.field_vectors(described.terms)
        cosines, theirs = np.zeros((2, len(sources), len(space.shares)))
        spread = scratch("sums", ours.width)
        asked, parts = pairs, self._trained["related.parts"]
        if len(self._changed):
            asked, parts = pairs.times(self._parts)
        _add_cosines(ours, asked, parts, space.fields, spread, cosines, theirs)
        has, usual = space.by_field(ours) > 0, np.array(self._trained["field_agreement"])
        lengths = np.maximum(has @ space.shares, 1)[sources] * np.sqrt(
            (theirs @ space.shares).clip(p.least_evidence, 1)
        )
        of_terms = cosines @ space.shares / lengths
        # A field that one of the two lacks neither agrees nor disagrees.
        agreement = cosines @ usual / np.maximum((theirs * has[sources]) @ usual, p.least_evidence)
        of_meaning = np.zeros(len(sources))
        if described.embeddings is not None:
            others, places = np.unique(pairs.indices, return_inverse=True)
            left, right = map(self._centred, (described, self._data.describe(others)))
            of_meaning = dense.products_at(left, right, pairs._replace(indices=places)).clip(0) ** 2
        # Beside an item that few know, others that few know are less out of place.
        support = self._support[pairs.indices] ** np.where(self._is_common[items], 1, 0.5)[sources]
        return [
            self._behaviour(items).at(pairs, 0.0),
            of_terms * support,
            of_meaning * support,
            p.least_agreement + agreement,
        ]

    def term_shares(self, item: int, other: int) -> dict[int, float]:
        """Each shared term's share of what terms add."""
        ours, theirs = (self._parts(np.array([each])) for each in (item, other))
        parts = (
            ours.values * theirs.at(ours, 0.0) * self.space.shares[self.space.fields[ours.indices]]
        )
        return dict(zip(ours.indices.tolist(), (parts / (parts.sum() or 1)).tolist(), strict=True))

    def _by_meaning(self, described: Descriptions, items: Array) -> list[CSR]:
        """The candidates from embeddings that the build could not know."""
        if described.embeddings is None:
            return []
        count, p, changed, found = self._count, self._p, self._changed, []
        new = np.flatnonzero(np.isin(items, changed) | (items == count))
        if len(new):
            profiles = self._trained.latent["embedding"]
            near = profiles.sources(described.embeddings[new], items[new], count, p, exact=True)
            found.append(near.spread_rows(new, len(items)))
        if len(changed):
            cosines = self._centred(described) @ self._changed_meanings.T
            near = largest(CSR.from_dense(cosines), p.related_neighbours)
            found.append(near._replace(indices=changed[near.indices], width=count))
        return found

    def _centred(self, described: Descriptions) -> Array:
        assert described.embeddings is not None
        return centred(described.embeddings, self._trained.latent["embedding"].centre)

    @cached_property
    def _changed_meanings(self) -> Array:
        return self._centred(self._data.describe(self._changed))

    def _behaviour(self, items: Array) -> CSR:
        built: CSR = self._trained["related.behaviour"]
        return built.take(items)._replace(width=self._count)

    def _parts(self, items: Array) -> CSR:
        content, built = self._data.content, self._trained["related.parts"]
        return content.patched(
            built, items, lambda some: self.space.field_vectors(content.take(some))
        )


@compiled
def _add_cosines(
    ours: CSR, pairs: CSR, theirs: CSR, fields: Array, spread: Array, sums: Array, has: Array
) -> None:
    """For each pair and field, the product of the two rows, and whether theirs has the field."""
    for row in range(len(pairs.indptr) - 1):
        for entry in range(ours.indptr[row], ours.indptr[row + 1]):
            spread[ours.indices[entry]] = ours.values[entry]
        for pair in range(pairs.indptr[row], pairs.indptr[row + 1]):
            other = pairs.indices[pair]
            for entry in range(theirs.indptr[other], theirs.indptr[other + 1]):
                term = np.uint32(theirs.indices[entry])
                has[pair, fields[term]] = 1
                sums[pair, fields[term]] += spread[term] * theirs.values[entry]
        for entry in range(ours.indptr[row], ours.indptr[row + 1]):
            spread[ours.indices[entry]] = 0
