"""Exact search past terms that very many items share, by pruning in the style of MaxScore.

Walking such a term's items for every query would make a neighbour table quadratic. So a query
first sums its rare terms. It then completes only the items that could still reach its list, and
walks a common term's items, strongest first, only while one of them could.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from recsys.kernels.compiler import inner
from recsys.kernels.csr import CSR, Array
from recsys.kernels.selection import Shortlist, offer, settle, would_enter

COMMON = 2048
"""A term is common when more items than this have it."""

_BITS = 64
_OWN_BITS = 32


class CommonTerms(NamedTuple):
    numbers: Array  # for each term: its number here, the most common first; -1 for a rare term
    items: CSR  # for each common term, its items: strongest first, then by rank
    terms: CSR  # for each item, its common terms
    marks: Array  # for each item, a bit for each of its common terms; the less common share bits
    peaks: Array  # for each item, its largest value among them


class Query(NamedTuple):
    """The common terms of the query in hand. Room for them, that is; a kernel fills it."""

    weights: Array  # for each common term
    terms: Array  # the query's own, most common first
    bit_weights: Array
    bit_counts: Array


def max_score(postings: CSR, ranks: Array, least: int = COMMON) -> CommonTerms | None:
    lengths = postings.lengths
    if not len(common := np.flatnonzero(lengths > least)):
        return None
    common = common[np.argsort(-lengths[common], kind="stable")]
    numbers = np.full(postings.height, -1, np.int32)
    numbers[common] = np.arange(len(common))
    items = postings.take(common)
    items = items._replace(indices=items.indices.copy(), values=items.values.astype(np.float64))
    marks, peaks = np.zeros(postings.width, np.uint64), np.zeros(postings.width)
    for number in range(len(common)):
        span = slice(items.indptr[number], items.indptr[number + 1])
        having, values = items.indices[span], items.values[span]
        marks[having] |= np.uint64(1 << _bit.py_func(number))  # type: ignore[attr-defined]
        peaks[having] = np.maximum(peaks[having], values)
        order = np.lexsort((ranks[having], -values))
        items.indices[span], items.values[span] = having[order], values[order]
    return CommonTerms(numbers, items, items.transposed(), marks, peaks)


def room_for_query(common: CommonTerms) -> Query:
    count = common.items.height
    return Query(np.zeros(count), np.empty(count, np.int32), np.zeros(_BITS), np.zeros(_BITS))


@inner
def _bit(number: int) -> int:
    return number if number < _OWN_BITS else _OWN_BITS + number % (_BITS - _OWN_BITS)


@inner
def add_term(query: Query, count: int, number: int, weight: float) -> int:
    """Note a common term of the query, which had `count` of them. Returns the new count."""
    query.weights[number] = weight
    at = count
    while at and query.terms[at - 1] > number:
        query.terms[at] = query.terms[at - 1]
        at -= 1
    query.terms[at] = number
    return count + 1


@inner
def _mark(query: Query, count: int) -> np.uint64:
    """The bits of the query's first `count` terms, with what each of them can add."""
    mark = np.uint64(0)
    for at in range(count):
        query.bit_weights[_bit(query.terms[at])] = query.bit_counts[_bit(query.terms[at])] = 0
    for at in range(count):
        bit = _bit(query.terms[at])
        mark |= np.uint64(1) << np.uint64(bit)
        query.bit_weights[bit] += query.weights[query.terms[at]]
        query.bit_counts[bit] += 1
    return mark


@inner
def _score(
    common: CommonTerms, query: Query, item: int, total: float, matches: float, coord: bool
) -> float:
    for entry in range(common.terms.indptr[item], common.terms.indptr[item + 1]):
        weight = query.weights[common.terms.indices[entry]]
        total += weight * common.terms.values[entry]
        matches += weight > 0
    return total * matches if coord else total


@inner
def _at_most(
    common: CommonTerms,
    query: Query,
    mark: np.uint64,
    item: int,
    total: float,
    matches: float,
    coord: bool,
) -> float:
    """A bound on `_score` from the item's mark alone, which is far cheaper to fetch."""
    shared, weight = common.marks[np.uint32(item)] & mark, 0.0
    while shared:
        bit = trailing_zeros(shared)
        weight += query.bit_weights[bit]
        matches += query.bit_counts[bit]
        shared &= shared - np.uint64(1)
    total += weight * common.peaks[np.uint32(item)]
    return total * matches if coord else total


@inner
def offer_completed(
    common: CommonTerms,
    query: Query,
    count: int,
    coord: bool,
    seen: Array,
    totals: Array,
    matches: Array,
    best: Shortlist,
) -> None:
    """Finish a row whose rare terms reached the items `seen`, and clear its query."""
    floor, mark = -np.inf, _mark(query, count)
    for at in range(len(seen)):
        item, total, so_far = seen[at], totals[at], matches[at]
        if total and _at_most(common, query, mark, item, total, so_far, coord) >= floor:
            floor = offer(best, _score(common, query, item, total, so_far, coord), item, floor)

    # An item met again scores no more than before, so it cannot enter the list twice.
    items = common.items
    for left in range(count, 0, -1):
        floor = settle(best)
        term, mark, others = query.terms[left - 1], _mark(query, left), 0.0
        for other in query.terms[: left - 1]:
            others += query.weights[other] * items.values[items.indptr[other]]
        for entry in range(items.indptr[term], items.indptr[term + 1]):
            item = items.indices[entry]
            if entry % 16 == 0:
                reach = (query.weights[term] * items.values[entry] + others) * (
                    left if coord else 1
                )
                if not would_enter(best, reach, item):
                    break
            if _at_most(common, query, mark, item, 0.0, 0.0, coord) >= floor:
                floor = offer(best, _score(common, query, item, 0.0, 0.0, coord), item, floor)
    for term in query.terms[:count]:
        query.weights[term] = 0
