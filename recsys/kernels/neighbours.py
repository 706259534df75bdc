"""Each row's nearest columns: the product with top-k behind every neighbour table.

A column's sum is one integer, which halves the memory that a row touches and makes the order of
the terms immaterial. Its low bits hold the total in fixed point, and its high bits the matches.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from recsys.blocks import in_blocks, rows_per_block, table_runner, thread_count
from recsys.kernels.compiler import compiled, index, inner, scratch
from recsys.kernels.csr import CSR, Array, TopK
from recsys.kernels.likely import offer_likely_first
from recsys.kernels.max_score import (
    CommonTerms,
    add_term,
    max_score,
    offer_completed,
    room_for_query,
)
from recsys.kernels.selection import Shortlist, close_row, lists, open_row, shortlist
from recsys.progress import Progress, silent

_REPAYS_SORTING = 1000  # rows
_FEWEST_ROWS, _MOST_ROWS = 512, 2048  # in a block
_TOTAL_BITS = 53


def nearest(
    queries: CSR,
    postings: CSR,
    top_k: TopK,
    coord: bool = False,
    progress: Progress = silent,
    dtype: type = np.float64,
) -> CSR:
    """The best columns of each row of `queries @ postings`, whose values are all above 0.

    With `coord`, a score is multiplied by the number of terms that met in it, which is below 1,024.
    """
    many = queries.height >= _REPAYS_SORTING
    common = max_score(postings, top_k.ranks) if many else None
    reached = postings if many else postings.take(np.unique(queries.indices))
    work = partial(
        _block, queries, postings, float(reached.values.max(initial=1)), common, top_k, coord
    )
    size = rows_per_block(top_k.n, _block_rows(queries.height))

    def blocks() -> Iterator[CSR]:
        for at, block in enumerate(in_blocks(work, queries.height, size, table_runner.get()), 1):
            yield block
            progress("Finding neighbours", min(at * size / max(queries.height, 1), 1))

    return CSR.filled(blocks(), queries.height * min(top_k.n, postings.width), dtype)


def _block_rows(rows: int) -> int:
    """As many blocks for each thread, and few: each hand-over costs."""
    threads = thread_count()
    rounds = -(-rows // (threads * _MOST_ROWS))
    return max(_FEWEST_ROWS, -(-rows // max(threads * rounds, 1)))


def _block(
    queries: CSR,
    postings: CSR,
    peak: float,
    common: CommonTerms | None,
    top_k: TopK,
    coord: bool,
    rows: slice,
) -> CSR:
    best, sums = shortlist(top_k.block(rows)), scratch("packed", postings.width, np.int64)
    queries, query = queries.block(rows), common and room_for_query(common)
    queries = queries.with_values(queries.values.astype(np.float64, copy=False))
    _nearest(queries, postings, peak, common, query, coord, sums, best)
    return lists(best)


@inner
def _add(postings: CSR, term: int, weight: float, match: int, sums: Array) -> None:
    for entry in range(index(postings.indptr[term]), index(postings.indptr[term + 1])):
        sums[np.uint32(postings.indices[entry])] += (
            np.int64(weight * postings.values[entry]) + match
        )


@inner
def _add_noting(
    postings: CSR, term: int, weight: float, match: int, sums: Array, seen: Array, count: int
) -> int:
    """Notes each column as often as it comes: telling a repeat would cost more than it saves."""
    at = index(count)
    for entry in range(index(postings.indptr[term]), index(postings.indptr[term + 1])):
        column = seen[at] = postings.indices[entry]
        sums[np.uint32(column)] += np.int64(weight * postings.values[entry]) + match
        at += index(1)
    return np.int64(at)  # type: ignore[return-value]


@compiled
def _nearest(
    queries: CSR,
    postings: CSR,
    peak: float,
    common: CommonTerms | None,  # Numba compiles no pruning for None, which halves its time
    query: Any,
    coord: bool,
    sums: Array,
    best: Shortlist,
) -> None:
    width, match, total_bits = postings.width, coord << _TOTAL_BITS, (1 << _TOTAL_BITS) - 1
    seen, packed = np.empty(width, np.int32), np.empty(width, np.int64)
    scores, matches = np.empty(width), np.empty(width)
    peaks = np.empty(min(max(64, 3 * best.top_k.n), width))
    for row in range(len(queries.indptr) - 1):
        most, steps, reached, deferred = 0.0, 0, 0, 0
        for entry in range(queries.indptr[row], queries.indptr[row + 1]):
            term = queries.indices[entry]
            most += queries.values[entry] * peak
            if common is None or common.numbers[term] < 0:
                steps += postings.indptr[term + 1] - postings.indptr[term]
        unit, everywhere = most / (1 << _TOTAL_BITS - 1), steps > width

        for entry in range(queries.indptr[row], queries.indptr[row + 1]):
            term, weight = queries.indices[entry], queries.values[entry]
            if common is not None and common.numbers[term] >= 0:
                deferred = add_term(query, deferred, common.numbers[term], weight)
            elif everywhere:
                _add(postings, term, weight / unit, match, sums)
            else:
                reached = _add_noting(postings, term, weight / unit, match, sums, seen, reached)
        if everywhere:
            reached = width
            for column in range(width):
                seen[column], packed[column], sums[column] = column, sums[column], 0
        else:
            for at in range(reached):
                packed[at], sums[np.uint32(seen[at])] = sums[np.uint32(seen[at])], 0

        open_row(best, row)
        if common is not None and deferred:
            for at in range(reached):
                scores[at], matches[at] = (
                    (packed[at] & total_bits) * unit,
                    packed[at] >> _TOTAL_BITS,
                )
            offer_completed(common, query, deferred, coord, seen[:reached], scores, matches, best)
        else:
            for at in range(reached):
                scores[at] = (packed[at] & total_bits) * unit * max(packed[at] >> _TOTAL_BITS, 1)
            offer_likely_first(best, scores[:reached], seen, peaks)
        close_row(best, row)
