"""Each item's terms: the built counts, and the items retagged since."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from recsys import limits
from recsys.data.postings import ChangedPostings, LivePostings, RowsOf
from recsys.errors import InputError, MissingDataError
from recsys.index import classic
from recsys.index.terms import term
from recsys.kernels.csr import CSR, Array, offsets
from recsys.tables.ids import UNKNOWN, Ids, id_text


def tag_terms(tags: str | Iterable[str]) -> list[str]:
    """Tags that a caller names, as terms."""
    several = isinstance(tags, Iterable) and not isinstance(tags, str)
    names = [str(tag).strip(" \t") for tag in (tags if several else [tags])]
    if any(len(name) > limits.TAG_LENGTH for name in names):
        raise InputError(f"a tag is longer than {limits.TAG_LENGTH:,} characters")
    return [id_text(term(name)) for name in names if name]


def row_counts(counts: CSR, item: int) -> dict[int, int]:
    if item >= counts.height:
        return {}
    span = slice(counts.indptr[item], counts.indptr[item + 1])
    return dict(
        zip(counts.indices[span].tolist(), map(int, counts.values[span].tolist()), strict=True)
    )


def term_counts(table: pd.DataFrame, items: Ids, terms: Ids | None = None) -> tuple[CSR, Ids]:
    """Items x terms from rows of `item` and `tag`: over the given `terms`, or else all of them."""
    codes, written = pd.factorize(table["tag"])
    tokens = pa.array([term(tag) for tag in written.tolist()], pa.large_string())
    terms = Ids.of(tokens) if terms is None else terms
    rows, columns = items.positions(table["item"]), terms.positions(tokens)[codes]
    known = (rows != UNKNOWN) & (columns != UNKNOWN)
    shape = len(items), len(terms)
    return CSR.of(rows[known], columns[known], np.ones(known.sum()), shape), terms


@dataclass(frozen=True, eq=False)
class Tags:
    """Term statistics are those of the build, so that a live change moves no other score."""

    terms: Ids
    built: CSR  # items x terms, by ascending term: how often the item has the tag
    built_postings: CSR  # terms x items
    tagged_items: int
    ranks: Array  # for each item, its place in a tie
    edits: Mapping[int, Mapping[int, int]] = field(default_factory=dict)  # all of an item's counts
    # In a model with a tags file, the part of the counts that the items' column of tags gave.
    built_column: CSR = field(default_factory=lambda: CSR.empty(0, 0))
    column_edits: Mapping[int, Mapping[int, int]] = field(default_factory=dict)
    memory: dict[Hashable, Any] = field(default_factory=dict)  # shared with later states

    @classmethod
    def of(cls, counts: CSR, terms: Ids, ranks: Array) -> Tags:
        return cls(terms, counts, counts.transposed(), int(np.count_nonzero(counts.lengths)), ranks)

    def require(self, purpose: str) -> Tags:
        if not len(self.built.indices) and not self.edits:
            raise MissingDataError(f"{purpose} needs a tags file: build with --tags")
        return self

    @property
    def item_count(self) -> int:
        return len(self.ranks)

    @cached_property
    def retagged(self) -> Array:
        """The items that were added, retagged or removed since the build."""
        return np.array(sorted(self.edits), np.int32)

    @cached_property
    def is_retagged(self) -> Array:
        found = np.zeros(self.item_count, bool)
        found[self.retagged] = True
        return found

    @cached_property
    def counts(self) -> CSR:
        """Items x terms. For some items, `take` is quicker after a change."""
        built = self.built.resized(self.item_count, len(self.terms))
        return built.replaced(self.retagged, self.take(self.retagged))

    def take(self, items: Array) -> CSR:
        return self.patched(
            self.built, items, lambda some: self.rows(map(self.counts_of, some.tolist()))
        )

    def patched(self, built: CSR, items: Array, rows_of: RowsOf) -> CSR:
        """Some rows of a table of items x terms, with those of retagged items made anew."""
        rows = built.take(items)._replace(width=len(self.terms))
        changed = np.flatnonzero(self.is_retagged[items])
        return rows.replaced(changed, rows_of(items[changed])) if len(changed) else rows

    def changed_postings(self, name: Hashable, rows_of: RowsOf) -> ChangedPostings:
        """Of the retagged items' rows. An item's row may depend on no other item's changes."""
        self.memory[name] = now = self.memory.get(name, ChangedPostings()).after(
            self.edits, rows_of
        )
        return cast(ChangedPostings, now)

    def live_postings(self, name: Hashable, built: CSR, rows_of: RowsOf) -> LivePostings:
        built = built.resized(len(self.terms), self.item_count)
        return LivePostings(built, self.changed_postings(name, rows_of), self.is_retagged)

    def are_of_column(self, terms: Array) -> Array:
        """For each term: did the items' column give it to any item of the build?"""
        return np.bincount(self.built_column.indices, minlength=len(self.terms))[terms] > 0

    @cached_property
    def postings(self) -> LivePostings:
        return self.live_postings("counts", self.built_postings, self.take)

    @cached_property
    def document_frequency(self) -> Array:
        return self.built_postings.resized(len(self.terms), 0).lengths

    @cached_property
    def idf(self) -> Array:
        return classic.idf(self.document_frequency, max(self.tagged_items, 1))

    def rows(self, vectors: Iterable[Mapping[int, int]]) -> CSR:
        """Counts by term as rows of a matrix."""
        rows = [sorted(vector.items()) for vector in vectors]
        terms, counts = np.array([pair for row in rows for pair in row], np.int32).reshape(-1, 2).T
        indptr = offsets([len(row) for row in rows])
        return CSR(indptr, terms.copy(), counts.astype(np.float64), len(self.terms))

    def counts_of(self, item: int) -> Mapping[int, int]:
        return self.edits[item] if item in self.edits else row_counts(self.built, item)

    def column_counts_of(self, item: int) -> Mapping[int, int]:
        edits = self.column_edits
        return edits[item] if item in edits else row_counts(self.built_column, item)

    def name(self, term: int) -> str:
        return str(self.terms[term])

    def vector(self, item: int) -> dict[str, int]:
        return {self.name(term): count for term, count in self.counts_of(item).items()}

    def names_of(self, item: int) -> list[str]:
        """The most frequent first."""
        counts = self.vector(item)
        return sorted(counts, key=lambda name: (-counts[name], name))

    def shared(self, item: int, other: int) -> list[int]:
        """The terms that two items share, the most telling first."""
        ours, theirs = self.counts_of(item), self.counts_of(other)
        weights = {
            term: (ours[term] * theirs[term]) ** 0.25 * self.idf[term]
            for term in sorted(ours.keys() & theirs.keys())
        }
        return sorted(weights, key=lambda term: -weights[term])
