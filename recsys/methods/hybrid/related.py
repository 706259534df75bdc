"""The measure `related`, the default of `similar`. Its stored lists load no Numba.

An item keeps its best candidates. All else that shares a term with it follows far below, by content
alone, so that a narrow filter still gets a full list.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from recsys import kernels
from recsys.data.dataset import Dataset, Saved
from recsys.data.text import Descriptions
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods.protocol import Similarity

if TYPE_CHECKING:
    from recsys.methods.hybrid.relating import Relating

TAIL = 1e-3


class Related(Similarity):
    reads_text = True

    def __init__(self, data: Dataset, saved: Saved) -> None:
        self._data, self._saved, self._count = data, saved, len(data.items)

    @cached_property
    def relating(self) -> Relating:
        from recsys.methods.hybrid.relating import Relating
        from recsys.methods.hybrid.trained import Trained

        return Relating(self._data, Trained(self._saved))

    def kept(self, rows: Array) -> CSR:
        """The best candidates of some items, best first."""
        if not self._data.content.edits:
            return self._saved["related.neighbours"].take(rows)
        return self.relating.best(self._data.describe(rows), rows)

    def nearest(self, rows: Array, top_k: TopK) -> CSR:
        kept = self.kept(rows)
        lists = kept.first(top_k.n)
        if not top_k.allowed[lists.indices].all():
            lists = kept.keep(top_k.allowed[kept.indices]).first(top_k.n)
        if len(lists.indices) == top_k.n * len(rows):
            return lists
        short = np.flatnonzero(lists.lengths < top_k.n)

        def filled(block: slice) -> CSR:
            some = short[block]
            scores = self._with_tail(kept.take(some), self._data.content.take(rows[some]))
            return kernels.top(scores, top_k._replace(banned=top_k.banned.take(some)))

        blocks = kernels.in_blocks(filled, len(short), kernels.rows_per_block(self._count))
        return lists.replaced(short, CSR.stack(blocks))

    def head(self, rows: Array) -> tuple[CSR, float]:
        return self.kept(rows), TAIL

    def nearest_rows(self, width: int) -> int:
        return 4096

    def scores(self, rows: Array) -> CSR:
        return self._with_tail(self.kept(rows), self._data.content.take(rows))

    def scores_for(self, items: Descriptions) -> CSR:
        best = self.relating.best(items, np.full(items.terms.height, self._count))
        return self._with_tail(best, items.terms)

    def explain_pair(self, row: int, other: int) -> Mapping[str, float]:
        rows, pair = np.array([row]), CSR.single([other], [1], self._count)
        kept, described = self.kept(rows), self._data.describe(rows)
        if not (score := self._with_tail(kept, described.terms).at(pair, 0.0).item()):
            return {}
        parts, of_terms, names = {}, 1.0, self._data.spellings(other)
        if kept.locate(pair) >= 0:
            factors = self.relating.factors(described, rows, pair)
            behaviour, of_terms, of_meaning, _ = (each.item() for each in factors)
            parts = {"(liked by the same people)": behaviour, "(alike in meaning)": of_meaning}
        for term, share in self.relating.term_shares(row, other).items():
            name = names.get(term, "(other columns)")
            parts[name] = parts.get(name, 0.0) + share * of_terms
        return {name: score * part / sum(parts.values()) for name, part in parts.items() if part}

    def _with_tail(self, kept: CSR, counts: CSR) -> CSR:
        tail = kernels.product(*self.relating.postings.under(self.relating.space.vectors(counts)))[
            0
        ]
        return kept.beside(tail.with_values(tail.values * TAIL).keep(kept.locate(tail) < 0))
