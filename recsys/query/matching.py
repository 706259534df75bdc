"""A query run on a model's own arrays, live changes included."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys import limits
from recsys.data.dataset import Dataset
from recsys.kernels.csr import Array
from recsys.query.tree import And, Between, Equals, Node, Not, Or, Tag, Title, Word
from recsys.tables.schema import folded


def matches(query: Node, data: Dataset) -> Array:
    """For each item: does it match?"""
    found = np.zeros(len(data.items), bool)
    match query:
        case Tag():
            found[data.tags.postings.take(_terms(query, data)).indices] = True
        case Title(words, prefix):
            if words or prefix:
                pattern = f" {words}" if prefix else f" {words} "
                found = _mask(pc.match_substring(data.catalogue.title_words, pattern))
        case Equals(column, text, prefix):
            values = folded(data.catalogue.column(column))
            found = _mask(pc.starts_with(values, text) if prefix else pc.equal(values, text))
        case Between(column, low, high):
            numbers = data.catalogue.numbers(column)
            found = (low <= numbers) & (numbers <= high)
        case Word(_, exactly):
            found = matches(exactly, data)
        case Not(part):
            found = ~matches(part, data)
        case And(parts):
            found = ~found
            for part in parts:
                found &= matches(part, data)
        case Or(parts):
            for part in parts:
                found |= matches(part, data)
    return found


def _terms(tag: Tag, data: Dataset) -> Array:
    terms = data.tags.terms
    if tag.prefix:
        return np.flatnonzero(_mask(pc.starts_with(terms.values.cast(pa.large_string()), tag.term)))
    found = terms.positions([tag.term] if len(tag.term) <= limits.TAG_LENGTH else [])
    return found[found >= 0]


def _mask(flags: pa.Array) -> Array:
    mask: Array = flags.fill_null(False).to_numpy(zero_copy_only=False)
    return mask
