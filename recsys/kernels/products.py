"""Sparse rows times a sparse matrix, summed in float64."""

from typing import Literal

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from recsys.kernels.compiler import compiled, index, inner, scratch
from recsys.kernels.csr import CSR, Array, TopK
from recsys.kernels.prefetch import fetch_ahead
from recsys.kernels.selection import (
    Shortlist,
    close_row,
    lists,
    offer,
    open_row,
    shortlist,
    would_enter,
)

Tally = Literal["count", "left", "right"]

_SCAN_GAIN = 4  # how many columns are scanned in the time that one entry is visited again


@inner
def _accumulate(
    right: CSR,
    row: int,
    weight: float,
    tally: tuple[float, float],
    sums: Array,
    seen: Array,
    count: int,
) -> int:
    """Add one weighted row. Column c has its total in `sums[2c]` and its tally beside it.

    Each entry adds `tally[0] + tally[1] * value`, which must be above 0, to its column's tally.
    Columns met for the first time go to `seen[count:]`; the new count is returned.
    """
    for entry in range(index(right.indptr[row]), index(right.indptr[row + 1])):
        column, value = right.indices[entry], right.values[entry]
        total = index(2 * column)
        tallied = total + index(1)
        seen[index(count)] = column
        count += sums[tallied] == 0
        sums[total] += weight * value
        sums[tallied] += tally[0] + tally[1] * value
    return count


def room_for(left: CSR, right: CSR) -> int:
    """At least as many entries as the product has."""
    steps = right.indptr[left.indices + 1] - right.indptr[left.indices]
    return int(min(steps.sum(), left.height * right.width))


def product(left: CSR, right: CSR, tally: Tally = "count") -> tuple[CSR, Array]:
    """`left @ right`, and for each entry a tally of the pairs that met in it.

    The tally counts them, or sums their left or right values, which must then be above 0.
    """
    room = room_for(left, right)
    indptr = np.zeros(left.height + 1, np.int64)
    result = CSR(indptr, np.empty(room + 1, np.int32), np.empty(room), right.width)
    tallies = np.empty(room)
    parts = float(tally == "count"), float(tally == "left"), float(tally == "right")
    _product(left, right, parts, scratch("sums", 2 * right.width), result, tallies)
    return result.block(slice(0, left.height)), tallies[: indptr[-1]]


@compiled
def _product(
    left: CSR,
    right: CSR,
    parts: tuple[float, float, float],
    sums: Array,
    result: CSR,
    tallies: Array,
) -> None:
    count = 0
    for row in range(len(left.indptr) - 1):
        for entry in range(left.indptr[row], left.indptr[row + 1]):
            weight = np.float64(left.values[entry])
            tally = parts[0] + parts[1] * weight, parts[2]
            count = _accumulate(
                right, left.indices[entry], weight, tally, sums, result.indices, count
            )
        for entry in range(result.indptr[row], count):
            total = 2 * result.indices[entry]
            result.values[entry], tallies[entry] = sums[total], sums[total + 1]
            sums[total] = sums[total + 1] = 0
        result.indptr[row + 1] = count


def product_at(left: CSR, right: CSR, wanted: CSR) -> Array:
    """`left @ right` at the entries of `wanted`, which are distinct in each row."""
    return _product_at(left, right, wanted, scratch("places", wanted.width, np.int64))


@compiled
def _product_at(left: CSR, right: CSR, wanted: CSR, places: Array) -> Array:
    sums = np.zeros(len(wanted.indices) + 1)  # the first takes all that is not wanted
    for row in range(len(left.indptr) - 1):
        for entry in range(wanted.indptr[row], wanted.indptr[row + 1]):
            places[wanted.indices[entry]] = entry + 1
        for entry in range(left.indptr[row], left.indptr[row + 1]):
            source, weight = left.indices[entry], left.values[entry]
            fetch_ahead(left, entry, right)
            if weight != 0:
                for at in range(index(right.indptr[source]), index(right.indptr[source + 1])):
                    sums[index(places[np.uint32(right.indices[at])])] += weight * right.values[at]
        for entry in range(wanted.indptr[row], wanted.indptr[row + 1]):
            places[wanted.indices[entry]] = 0
    return sums[1:]


def top_sums(
    left: CSR,
    right: CSR,
    prior: Array,
    by_prior: Array,
    top_k: TopK,
    extra: CSR | None = None,
    others_by_prior: Array | None = None,
) -> CSR:
    """The best columns of each row of `prior + left @ right + extra`.

    `by_prior` lists the columns by falling prior, then by rank, so that those which no entry
    reaches need not be scanned; `others_by_prior` lists any that it leaves out. `right` may be
    smaller than `left` and `prior` expect.
    """
    best, others = shortlist(top_k), by_prior[:0] if others_by_prior is None else others_by_prior
    _top_sums(left, right, extra, prior, (by_prior, others), scratch("sums", len(prior)), best)
    return lists(best)


@inner
def _add_row(matrix: CSR, row: int, weight: float, sums: Array) -> None:
    for entry in range(index(matrix.indptr[row]), index(matrix.indptr[row + 1])):
        sums[np.uint32(matrix.indices[entry])] += weight * matrix.values[entry]


@inner
def _offer_row(
    matrix: CSR, source: int, prior: Array, sums: Array, best: Shortlist, floor: float
) -> float:
    """Offer the columns of one row of `matrix`, and clear their sums."""
    for entry in range(index(matrix.indptr[source]), index(matrix.indptr[source + 1])):
        column = np.uint32(matrix.indices[entry])
        total, sums[column] = sums[column], 0
        if total + prior[column] >= floor and total != 0:
            floor = offer(best, total + prior[column], matrix.indices[entry], floor)
    return floor


@inner
def _offer_everything(prior: Array, sums: Array, best: Shortlist, floor: float) -> None:
    """Offer all columns, and clear their sums. Tests 64 at a time into the bits of a word."""
    count = index(len(prior))
    for start in range(index(0), count, index(64)):
        size, bits = min(index(64), count - start), index(0)
        for at in range(size):
            bits |= index(sums[start + at] + prior[start + at] >= floor) << at
        while bits:
            column = start + index(trailing_zeros(bits))
            bits &= bits - index(1)
            if sums[column] + prior[column] >= floor:
                floor = offer(best, sums[column] + prior[column], int(column), floor)
        for at in range(size):
            sums[start + at] = 0


@compiled
def _top_sums(
    left: CSR,
    right: CSR,
    extra: CSR | None,
    prior: Array,
    by_prior: tuple[Array, Array],
    sums: Array,
    best: Shortlist,
) -> None:
    height = len(right.indptr) - 1
    for row in range(len(left.indptr) - 1):
        floor, steps = open_row(best, row), 0
        for entry in range(left.indptr[row], left.indptr[row + 1]):
            source = left.indices[entry]
            fetch_ahead(left, entry, right)
            if source < height and left.values[entry] != 0:
                _add_row(right, source, np.float64(left.values[entry]), sums)
                steps += right.indptr[source + 1] - right.indptr[source]
        if extra is not None:
            _add_row(extra, row, 1.0, sums)
        for run in by_prior:
            for column in run:
                if not would_enter(best, prior[column], column):
                    break
                floor = offer(best, sums[column] + prior[column], column, floor)
        if steps * _SCAN_GAIN > len(prior):
            _offer_everything(prior, sums, best, floor)
        else:
            for entry in range(left.indptr[row], left.indptr[row + 1]):
                if left.indices[entry] < height and left.values[entry] != 0:
                    floor = _offer_row(right, left.indices[entry], prior, sums, best, floor)
            if extra is not None:
                _offer_row(extra, row, prior, sums, best, floor)
        close_row(best, row)
