"""The one way in which a list is made: exclude, filter, break ties, and cut to n.

A kernel opens a row, offers it candidates, and closes it. Candidates wait unsorted; when there are
twice as many as the list needs they are sorted and cut, which raises the bar for the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from recsys.kernels.compiler import compiled, index, inner, scratch
from recsys.kernels.csr import CSR, Array, TopK
from recsys.kernels.sorting import ahead, sort

DIGITS = 12
"""Scores are rounded to this many digits, so that the order of a sum cannot break a tie."""

_SLACK = 10.0 ** (2 - DIGITS)
_WAITING, _SORTED = 0, 1
_COLUMN_BITS = 2**32 - 1


class Shortlist(NamedTuple):
    top_k: TopK
    lists: CSR  # room for the results
    closed: Array  # for each column: is it banned from this row, or waiting already?
    counts: Array  # how many candidates wait, and how many of the first are sorted
    scores: Array
    ties: Array  # a candidate's rank in the high half, and its column in the low


def shortlist(top_k: TopK) -> Shortlist:
    rows, width = top_k.banned.height, len(top_k.allowed)
    n = min(top_k.n, width)
    room = CSR(
        np.zeros(rows + 1, np.int64), np.empty(rows * n, np.int32), np.empty(rows * n), width
    )
    closed, counts = scratch("closed", width, np.bool_), np.zeros(2, np.int64)
    return Shortlist(top_k, room, closed, counts, np.empty(4 * n), np.empty(4 * n, np.int64))


def lists(best: Shortlist) -> CSR:
    indptr, columns, scores, width = best.lists
    return CSR(indptr, columns[: indptr[-1]], scores[: indptr[-1]], width)


@inner
def key(score: float) -> float:
    scale = 10.0 ** (DIGITS - 1)
    if abs(score) >= 10:
        scale /= 10.0 ** np.floor(math.log10(abs(score)))
    return np.rint(score * scale) / scale + 0.0


@inner
def _ban(best: Shortlist, row: int, banned: bool) -> None:
    for entry in range(best.top_k.banned.indptr[row], best.top_k.banned.indptr[row + 1]):
        best.closed[best.top_k.banned.indices[entry]] = banned


@inner
def _tie(best: Shortlist, column: int) -> int:
    return np.int64(best.top_k.ranks[np.uint32(column)]) << 32 | np.int64(column)  # type: ignore[return-value]


@inner
def open_row(best: Shortlist, row: int) -> float:
    """Start a row's list. Returns the floor: a score below it need not be offered."""
    best.counts[_WAITING] = best.counts[_SORTED] = 0
    _ban(best, row, True)
    return -np.inf


@inner
def would_enter(best: Shortlist, score: float, column: int) -> bool:
    last = best.top_k.n - 1
    if best.counts[_SORTED] <= last:
        return True
    return ahead(key(score), _tie(best, column), best.scores[last], best.ties[last])


@inner
def offer(best: Shortlist, score: float, column: int, floor: float) -> float:
    """Let a candidate wait, if it may belong on the list. Returns the new floor."""
    at = np.uint32(column)
    if best.closed[at] or not best.top_k.allowed[at] or not would_enter(best, score, column):
        return floor
    place = index(best.counts[_WAITING])
    best.closed[at], best.scores[place], best.ties[place] = True, key(score), _tie(best, column)
    best.counts[_WAITING] += 1
    return floor if best.counts[_WAITING] < 2 * best.top_k.n else settle(best)


@inner
def settle(best: Shortlist) -> float:
    """Sort the candidates and keep the best. Returns the new floor."""
    n, waiting = best.top_k.n, best.counts[_WAITING]
    if waiting > best.counts[_SORTED]:
        sort(best.scores, best.ties, waiting)
        for at in range(n, waiting):
            best.closed[best.ties[at] & _COLUMN_BITS] = False
        best.counts[_WAITING] = best.counts[_SORTED] = min(n, waiting)
    return -np.inf if waiting < n else best.scores[n - 1] - _SLACK * (1 + abs(best.scores[n - 1]))


@inner
def close_row(best: Shortlist, row: int) -> None:
    settle(best)
    start = best.lists.indptr[row]
    for at in range(best.counts[_SORTED]):
        column = best.ties[at] & _COLUMN_BITS
        best.lists.indices[start + at], best.lists.values[start + at] = column, best.scores[at]
        best.closed[column] = False
    best.lists.indptr[row + 1] = start + best.counts[_SORTED]
    _ban(best, row, False)


def top(scores: CSR, top_k: TopK) -> CSR:
    """The best entries of each row, best first. A score of NaN is no score."""
    best = shortlist(top_k)
    _top(scores.with_values(scores.values.astype(np.float64, copy=False)), best)
    return lists(best)


@compiled
def _top(scores: CSR, best: Shortlist) -> None:
    for row in range(len(scores.indptr) - 1):
        floor = open_row(best, row)
        for entry in range(scores.indptr[row], scores.indptr[row + 1]):
            if scores.values[entry] >= floor:
                floor = offer(best, scores.values[entry], scores.indices[entry], floor)
        close_row(best, row)


@compiled
def rounded(scores: Array) -> Array:
    """Scores as they would stand in a list."""
    result = np.empty(len(scores))
    for at in range(len(scores)):
        result[at] = key(scores[at])
    return result
