"""An item's terms as a TF-IDF vector, in which each field has its learned share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.text import TAG_FIELDS, field_numbers
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid.matrices import largest, scaled
from recsys.methods.hybrid.parameters import Hyperparameters


class TermSpace(NamedTuple):
    """By the statistics of the build."""

    idf: Array  # for each term
    fields: Array  # for each term
    slacks: Array  # for each field: an item with few terms gets a short vector, as little is known
    shares: Array  # for each field: its part in a cosine
    most_terms: int  # of an item, besides its tags

    @classmethod
    def of(cls, data: Dataset, p: Hyperparameters) -> TermSpace:
        """With equal shares."""
        content, count = data.content, len(data.text.fields) if data.text else 1
        idf = np.log((content.item_count + 1) / (content.document_frequency + 0.5))
        idf[content.document_frequency == 1] *= p.unshared_idf
        space = cls(idf, _fields(data, 0), np.zeros(count), np.ones(count), p.most_terms)
        squares = space.by_field(scaled(content.counts, columns=idf**2)).T
        slacks = [np.median(each[each > 0]) / 2 if each.any() else 1.0 for each in squares]
        return space._replace(slacks=np.array(slacks))

    def extended(self, data: Dataset) -> TermSpace:
        """With the terms that have come since the build, which count as the rarest."""
        fields = _fields(data, len(self.idf))
        idf = np.full(len(fields), np.log(data.content.built.height / 2.5 + 1))
        return self._replace(idf=np.append(self.idf, idf), fields=np.append(self.fields, fields))

    def by_field(self, matrix: CSR) -> Array:
        """Rows x fields: the sum of the entries."""
        count = len(self.slacks)
        cells = matrix.entry_rows * np.int64(count) + self.fields[matrix.indices]
        return np.bincount(cells, matrix.values, matrix.height * count).reshape(-1, count)

    def field_vectors(self, counts: CSR) -> CSR:
        """Each field's part of a row has a length near 1."""
        known = counts.keep(counts.indices < len(self.idf))._replace(width=len(self.idf))
        raw = scaled(known.with_values(known.values**0.5), columns=self.idf)
        lengths = np.sqrt(self.by_field(raw.with_values(raw.values**2)) + self.slacks)
        return raw.with_values(raw.values / lengths[raw.entry_rows, self.fields[raw.indices]])

    def vectors(self, counts: CSR) -> CSR:
        """Of a length near 1, or shorter for an item that lacks some usual fields."""
        parts = self.field_vectors(counts)
        if len(self.shares) == 1:
            return parts
        present = (self.by_field(parts) > 0) @ self.shares
        fields = self.fields[parts.indices]
        parts = parts.with_values(parts.values * self.shares[fields] ** 0.5)
        parts, are_tags = scaled(parts, np.maximum(present, 1) ** -0.5), fields < len(TAG_FIELDS)
        return parts.keep(are_tags).beside(largest(parts.keep(~are_tags), self.most_terms))


def _fields(data: Dataset, first: int) -> Array:
    terms = data.content.terms
    if data.text and first < len(terms):
        return field_numbers(terms.values[first:])
    return np.zeros(len(terms) - first, np.int32)
