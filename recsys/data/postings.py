"""Postings after live changes, at a cost that follows the changes and not the catalogue."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import compress
from operator import is_not
from typing import NamedTuple

import numpy as np

from recsys.kernels.csr import CSR, Array, runs

RowsOf = Callable[[Array], CSR]
"""Gives a row for each of some items."""


class ChangedPostings(NamedTuple):
    """The entries of changed items, by ascending term. The next change starts from them."""

    edits: Mapping[int, object] = {}  # for each item; a change puts another object in its place
    terms: Array = np.empty(0, np.int32)
    items: Array = np.empty(0, np.int32)
    values: Array = np.empty(0)

    def after(self, edits: Mapping[int, object], rows_of: RowsOf) -> ChangedPostings:
        """`rows_of` is asked only about the items whose edits are new."""
        before, entries = self.edits, [self.terms, self.items, self.values]
        fresh = _differing(edits, before)
        if len(edits) - len(fresh) < len(before):
            stays = ~np.isin(self.items, _differing(before, edits))
            entries = [each[stays] for each in entries]
        if fresh:
            rows = rows_of(items := np.array(sorted(fresh), np.int32))
            order, added = (
                rows.indices.argsort(kind="stable"),
                (rows.indices, items[rows.entry_rows], rows.values),
            )
            places = entries[0].searchsorted(rows.indices[order].astype(np.int32), "right")
            entries = [
                np.insert(old, places, new[order]) for old, new in zip(entries, added, strict=True)
            ]
        return ChangedPostings(edits, *entries)

    def take(self, terms: Array, width: int) -> CSR:
        terms = terms.astype(np.int32, copy=False)  # or NumPy would convert all of ours
        indptr, at = runs(self.terms.searchsorted(terms), self.terms.searchsorted(terms, "right"))
        return CSR(indptr, self.items[at], self.values[at], width)


def _differing(edits: Mapping[int, object], others: Mapping[int, object]) -> list[int]:
    return list(compress(edits, map(is_not, edits.values(), map(others.get, edits))))


class LivePostings(NamedTuple):
    """Terms x items: the built ones, except for the items that have changed."""

    built: CSR
    changed: ChangedPostings
    is_changed: Array  # for each item

    def take(self, terms: Array) -> CSR:
        rows = self.built.take(terms)
        if not self.changed.edits:
            return rows
        now = self.changed.take(terms, rows.width)
        now = now.with_values(now.values.astype(rows.values.dtype))
        return rows.keep(~self.is_changed[rows.indices]).beside(now)

    def under(self, queries: CSR) -> tuple[CSR, CSR]:
        """Both sides of `queries @ postings`."""
        return queries.times(self.take) if self.changed.edits else (queries, self.built)

    def whole(self) -> CSR:
        return self.take(np.arange(self.built.height)) if self.changed.edits else self.built
