"""The measure `related`: two items are alike where behaviour and content agree.

    score(i, j) = (behaviour(i, j) + content(i, j) · support(j)) · (0.3 + agreement(i, j))

An item keeps its best candidates by that score. All else that shares a term with it follows far
below, by content alone, so that a narrow filter still gets a full list.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from recsys import kernels
from recsys.data.dataset import Dataset
from recsys.data.text import Descriptions
from recsys.kernels.compiler import compiled, scratch
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods.hybrid import dense
from recsys.methods.hybrid.latent import centred
from recsys.methods.hybrid.matrices import (
    compact,
    largest,
    scaled,
    strongest,
    summed,
)
from recsys.methods.hybrid.space import TermSpace
from recsys.methods.hybrid.trained import Trained
from recsys.methods.protocol import Similarity

TAIL = 1e-3
_BLOCK = 512


class Related(Similarity):
    reads_text = True

    def __init__(self, data: Dataset, trained: Trained) -> None:
        self._data, self._trained, self._p = data, trained, trained.parameters
        self._count, self._changed = len(data.items), data.content.retagged
        added = self._count + 1 - len(trained["prior"])  # the last is for one that is not ours
        self._support = np.append(
            trained["related.support"], [trained["related.new_support"]] * added
        )
        self._is_common = np.pad(trained["related.is_common"], (0, added))

    def kept(self, rows: Array) -> CSR:
        """The best candidates of some items, best first."""
        if not len(self._changed):
            return self._trained["related.neighbours"].take(rows)
        return self.best(self._data.describe(rows), rows)

    def nearest(self, rows: Array, top_k: TopK) -> CSR:
        kept = self.kept(rows)
        passing = kept.keep(top_k.allowed[kept.indices]).first(top_k.n)
        lists = passing.with_values(passing.values.astype(np.float64))
        short = np.flatnonzero(passing.lengths < top_k.n)

        def filled(block: slice) -> CSR:
            some = short[block]
            scores = self._with_tail(kept.take(some), self.queries(rows[some]))
            return kernels.top(scores, top_k._replace(banned=top_k.banned.take(some)))

        if len(short):
            blocks = kernels.in_blocks(filled, len(short), kernels.rows_per_block(self._count))
            lists = lists.replaced(short, CSR.stack(blocks))
        return lists

    def nearest_rows(self, width: int) -> int:
        return 4096

    def scores(self, rows: Array) -> CSR:
        return self._with_tail(self.kept(rows), self.queries(rows))

    def scores_for(self, items: Descriptions) -> CSR:
        best = self.best(items, np.full(items.terms.height, self._count))
        return self._with_tail(best, self._space.vectors(items.terms))

    def explain_pair(self, row: int, other: int) -> Mapping[str, float]:
        rows, pair = np.array([row]), CSR.single([other], [1], self._count)
        if not (score := self.scores(rows).at(pair, 0.0).item()):
            return {}
        parts, names = {}, self._data.spellings(other)
        ours, theirs = (self._parts.take(each) for each in (rows, pair.indices))
        by_term = (
            ours.values
            * theirs.at(ours, 0.0)
            * self._space.shares[self._space.fields[ours.indices]]
        )
        of_terms = 1.0
        if self.kept(rows).locate(pair) >= 0:
            behaviour, of_terms, of_meaning, _ = (
                each.item() for each in self._factors(self._data.describe(rows), rows, pair)
            )
            parts = {"(liked by the same people)": behaviour, "(alike in meaning)": of_meaning}
        for term, part in zip(ours.indices.tolist(), by_term / (by_term.sum() or 1), strict=True):
            name = names.get(term, "(other columns)")
            parts[name] = parts.get(name, 0.0) + part * of_terms
        return {name: score * part / sum(parts.values()) for name, part in parts.items() if part}

    def queries(self, rows: Array) -> CSR:
        return self._space.vectors(self._data.content.counts.take(rows))

    @cached_property
    def postings(self) -> CSR:
        """Terms x items, times their support."""
        built = self._trained["postings.related"].resized(len(self._space.idf), self._count)
        if not len(changed := self._changed):
            return built
        now = scaled(self.queries(changed), self._support[changed])
        now = compact(now.spread_rows(changed, self._count).transposed())
        return built.keep(~np.isin(built.indices, changed)).beside(now)

    def best(self, described: Descriptions, items: Array) -> CSR:
        """Of the candidates of `items`, where a position past the last is none of the model's."""
        count, most = self._count, min(self._p.related_neighbours, self._p.neighbours(self._count))
        own = CSR.diagonal(items, count).keep(items < count)
        by_terms = strongest(self._space.vectors(described.terms), self.postings, most, own)
        top_k = TopK(most, np.ones(count, bool), self._data.items.ranks, own)

        def block(rows: slice) -> CSR:
            some = described.block(rows)
            found = [self._behaviour.take(items[rows]), by_terms.block(rows)]
            pairs = summed(found + self._by_meaning(some, items[rows]))
            *parts, agreement = self._factors(some, items[rows], pairs)
            scores = compact(pairs.with_values(sum(parts) * agreement))
            return compact(kernels.top(scores.keep(scores.values > TAIL), top_k.block(rows)))

        return CSR.stack(kernels.in_blocks(block, len(items), _BLOCK))

    def _factors(self, described: Descriptions, items: Array, pairs: CSR) -> list[Array]:
        """For each pair: behaviour, what terms add, what embeddings add, and the multiplier."""
        space, p, sources = self._space, self._p, pairs.entry_rows
        ours = space.field_vectors(described.terms)
        cosines, theirs = np.zeros((2, len(sources), len(space.shares)))
        spread = scratch("sums", ours.width)
        _add_cosines(ours, self._parts, pairs, space.fields, spread, cosines, theirs)
        has, usual = space.by_field(ours) > 0, np.array(self._trained["field_agreement"])
        of_terms = cosines @ space.shares / np.maximum(has @ space.shares, 1)[sources]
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
            self._behaviour.take(items).at(pairs, 0.0),
            of_terms * support,
            of_meaning * support,
            p.least_agreement + agreement,
        ]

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

    def _with_tail(self, kept: CSR, queries: CSR) -> CSR:
        tail = kernels.product(queries, self.postings)[0]
        return kept.beside(tail.with_values(tail.values * TAIL).keep(kept.locate(tail) < 0))

    def _centred(self, described: Descriptions) -> Array:
        assert described.embeddings is not None
        return centred(described.embeddings, self._trained.latent["embedding"].centre)

    @cached_property
    def _changed_meanings(self) -> Array:
        return self._centred(self._data.describe(self._changed))

    @cached_property
    def _behaviour(self) -> CSR:
        """With an empty last row."""
        return self._trained["related.behaviour"].resized(self._count + 1, self._count)

    @cached_property
    def _space(self) -> TermSpace:
        return self._trained.space.extended(self._data)

    @cached_property
    def _parts(self) -> CSR:
        built = self._trained["related.parts"].resized(self._count, len(self._space.idf))
        now = self._space.field_vectors(self._data.content.counts.take(self._changed))
        return built.replaced(self._changed, now)


@compiled
def _add_cosines(
    ours: CSR, theirs: CSR, pairs: CSR, fields: Array, spread: Array, sums: Array, has: Array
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
