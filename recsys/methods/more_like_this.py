"""MoreLikeThis neighbours with the scores of 2013, from the kernel.

    score(s, d) = coord · queryNorm · norm(d) · Σ √tf(t, d) · idf(t)²   over s's query terms in d

This is what `recsys.index.MoreLikeThisProvider` asks Lucene for, as a sparse product.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from recsys import kernels
from recsys.data.dataset import Dataset, Saved
from recsys.data.postings import LivePostings
from recsys.data.tags import Tags
from recsys.index import LuceneIndex, MoreLikeThisProvider, classic
from recsys.index.on_demand import IndexOnDemand
from recsys.index.term_choice import chosen_terms
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods.protocol import Similarity, others_than
from recsys.methods.settings import Settings
from recsys.progress import Progress


def lucene_provider(index: LuceneIndex, settings: Settings) -> MoreLikeThisProvider:
    thresholds = settings.min_term_freq, settings.min_doc_freq
    return MoreLikeThisProvider(index, settings.neighbours, settings.query_terms, *thresholds)


def train(data: Dataset, settings: Settings, index: IndexOnDemand, progress: Progress) -> Saved:
    """Every item's query and nearest neighbours."""
    tags = data.tags
    terms = tags.counts.keep(_is_usable(tags.counts, tags, settings))
    # Where there is a choice of terms, Lucene makes it, and breaks ties in its own way.
    crowded = np.flatnonzero(terms.lengths > settings.query_terms)

    def chosen(rows: slice) -> list[list[str]]:
        return [
            lucene_provider(index.opened, settings).query_terms(data.items[item])
            for item in crowded[rows].tolist()
        ]

    blocks = kernels.in_blocks(chosen, len(crowded), 128)
    names = [row for block in blocks for row in block]
    positions = iter(tags.terms.positions([name for row in names for name in row]).tolist())
    terms = terms.replaced(crowded, tags.rows({next(positions): 1 for _ in row} for row in names))

    queries = _weighted(terms, tags)
    top_k = others_than(np.arange(tags.item_count), settings.neighbours, tags.ranks)
    return {
        "queries": queries,
        "neighbours": kernels.nearest(queries, _built_documents(tags), top_k, True, progress),
    }


def _is_usable(counts: CSR, tags: Tags, settings: Settings) -> Array:
    frequent = tags.document_frequency[counts.indices] >= settings.min_doc_freq
    return frequent & (counts.values >= settings.min_term_freq)


def _weighted(terms: CSR, tags: Tags) -> CSR:
    """Each query term's idf² · queryNorm, over the number of terms, which is coord's divisor."""
    squares = terms.with_values(tags.idf[terms.indices] ** 2)
    divisors = np.sqrt(squares.sum_rows()) * terms.lengths
    return terms.with_values(squares.values / divisors.repeat(terms.lengths))


def _documents(counts: CSR) -> CSR:
    """√tf · norm."""
    norms = classic.norm(counts.sum_rows())
    return counts.with_values(np.sqrt(counts.values) * norms.repeat(counts.lengths))


def _built_documents(tags: Tags) -> CSR:
    """Terms x items."""
    return _documents(tags.built).transposed()


class MoreLikeThis(Similarity):
    has_table = True

    def __init__(self, tags: Tags, settings: Settings, saved: Saved) -> None:
        self._tags, self._settings, self._saved = tags, settings, saved

    def queries_for(self, counts: CSR) -> CSR:
        """Queries for term counts that are not in Lucene's index."""
        tags, most = self._tags, self._settings.query_terms
        chosen = _is_usable(counts, tags, self._settings)
        for row in np.flatnonzero(counts.keep(chosen).lengths > most):
            span = slice(counts.indptr[row], counts.indptr[row + 1])
            terms = counts.indices[span]
            names = [str(name) for name in tags.terms.values.take(terms).to_pylist()]
            frequencies = tags.document_frequency[terms]
            places = chosen_terms(
                names, counts.values[span], frequencies, chosen[span], tags.tagged_items, most
            )
            chosen[span] = np.isin(np.arange(len(terms)), places)
        return _weighted(counts.keep(chosen), tags)

    @cached_property
    def queries(self) -> CSR:
        """Items x terms."""
        return self._queries(np.arange(self._tags.item_count))

    def _queries(self, items: Array) -> CSR:
        tags = self._tags
        return tags.patched(
            self._saved["queries"], items, lambda some: self.queries_for(tags.take(some))
        )

    @cached_property
    def documents(self) -> LivePostings:
        """Terms x items."""
        tags = self._tags
        if "built documents" not in tags.memory:
            tags.memory["built documents"] = _built_documents(tags)
        return tags.live_postings(
            "documents", tags.memory["built documents"], lambda some: _documents(tags.take(some))
        )

    @cached_property
    def neighbours(self) -> CSR:
        """Each item's nearest, best first."""
        tags, size = self._tags, self._settings.neighbours
        table: CSR = self._saved["neighbours"].resized(tags.item_count, tags.item_count)
        if not tags.edits:
            return table
        stale = self._stale_rows(table)
        return table.replaced(stale, self._search(stale, others_than(stale, size, tags.ranks)))

    def _stale_rows(self, table: CSR) -> Array:
        """The retagged items, the rows that list one, and the rows that now should."""
        newcomers = self.documents.changed.take(np.arange(len(self._tags.terms)), table.height)
        top_k = others_than(np.arange(table.height), 1, self._tags.ranks)
        best = kernels.nearest(self.queries, newcomers, top_k, True)
        full = table.lengths == self._settings.neighbours
        bar = np.zeros(table.height)
        bar[full] = table.values[table.indptr[1:][full] - 1]
        entered = best.entry_rows[best.values >= bar[best.entry_rows]]
        left = table.entry_rows[self._tags.is_retagged[table.indices]]
        return np.unique(np.concatenate((self._tags.retagged, entered, left)))

    def nearest(self, rows: Array, top_k: TopK) -> CSR:
        if not self._tags.edits and top_k.n <= self._settings.neighbours:
            stored = self.neighbours.take(rows).first(top_k.n)
            if top_k.allowed[stored.indices].all():
                return stored
        return self._search(rows, top_k)

    def table(self, n: int, ranks: Array) -> CSR:
        return self.neighbours

    def _search(self, rows: Array, top_k: TopK) -> CSR:
        return kernels.nearest(*self.documents.under(self._queries(rows)), top_k, True)

    def nearest_rows(self, width: int) -> int:
        return 2**16

    def scores(self, rows: Array) -> CSR:
        return self._scores(self._queries(rows))

    def scores_for_tags(self, counts: CSR) -> CSR:
        return self._scores(self.queries_for(counts))

    def _scores(self, queries: CSR) -> CSR:
        totals, matches = kernels.product(*self.documents.under(queries))
        return totals.with_values(totals.values * matches)

    def explain_pair(self, row: int, other: int) -> Mapping[str, float]:
        query, counts = self._queries(np.array([row])), self._tags.counts_of(other)
        norm = float(classic.norm(sum(counts.values())))
        parts = {
            self._tags.name(term): weight * counts[term] ** 0.5 * norm
            for term, weight in zip(query.indices.tolist(), query.values.tolist(), strict=True)
            if term in counts
        }
        return {term: part * len(parts) for term, part in parts.items()}
