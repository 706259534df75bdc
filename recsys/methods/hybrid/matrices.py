"""Sparse arithmetic that the signals share, and the budgets that keep it linear in the data."""

from collections.abc import Callable, Sequence

import numpy as np

from recsys import kernels
from recsys.data.ratings import Histories
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods.hybrid.parameters import Hyperparameters

_BLOCK = 2048


def table_of(rows: Callable[[slice], CSR], height: int, most: int) -> CSR:
    """Of at `most` so many entries, in float32, made in blocks so that each step is small."""
    return CSR.filled(kernels.in_blocks(rows, height, _BLOCK), most)


def revalued(matrix: CSR, change: Callable[[CSR, slice], CSR]) -> CSR:
    """Likewise, where `change` keeps the entries of a block, and is told which rows it holds."""
    result = matrix.with_values(np.empty(len(matrix.values), np.float32))

    def fill(rows: slice) -> None:
        result.block(rows).values[:] = change(matrix.block(rows), rows).values

    list(kernels.in_blocks(fill, matrix.height, _BLOCK))
    return result


def scaled(matrix: CSR, rows: Array | None = None, columns: Array | None = None) -> CSR:
    values = matrix.values
    if rows is not None:
        values = values * rows.repeat(matrix.lengths)
    if columns is not None:
        values = values * columns[matrix.indices]
    return matrix.with_values(values)


def shrunk(matrix: CSR, slack: float) -> CSR:
    """Rows of length near 1; those whose squared length is below `slack` stay shorter."""
    return scaled(matrix, (matrix.sum_squares() + slack) ** -0.5)


def evened(matrix: CSR) -> CSR:
    """Rows whose length is the root of what it was."""
    return scaled(matrix, (matrix.sum_squares() + 1e-4) ** -0.25)


def rooted(matrix: CSR, power: float = 0.5) -> CSR:
    """So that several weak entries from a history outweigh one strong one."""
    roots = np.abs(matrix.values)
    roots **= power
    return matrix.with_values(np.copysign(roots, matrix.values, out=roots))


def sum_columns(matrix: CSR) -> Array:
    return np.bincount(matrix.indices, matrix.values, matrix.width).astype(np.float64)


def peaks(matrix: CSR) -> Array:
    """Each row's largest value, or 0."""
    found, filled = np.zeros(matrix.height), matrix.lengths > 0
    found[filled] = np.maximum.reduceat(matrix.values, matrix.indptr[:-1][filled]).clip(0)
    return found


def column_counts(matrix: CSR) -> Array:
    return np.bincount(matrix.indices, minlength=matrix.width)


def compact(matrix: CSR) -> CSR:
    return matrix.with_values(matrix.values.astype(np.float32, copy=False))


def summed(matrices: Sequence[CSR]) -> CSR:
    """An entry of any of them stays one, even if it is 0."""
    every, height = CSR.stack(matrices), matrices[0].height
    rows = np.arange(every.height, dtype=np.int32).reshape(len(matrices), height).T.ravel()
    adder = CSR(np.arange(height + 1) * len(matrices), rows, np.ones(len(rows)), every.height)
    return kernels.product(adder, every)[0]


def sampled(rows: CSR, entries: float) -> CSR:
    """Random rows, with about so many entries at most."""
    luck = np.random.default_rng(0).random(rows.height)
    return rows.take(np.flatnonzero(luck * len(rows.indices) < entries))


def most_of(counts: Array, n: int) -> Array:
    """The places of the `n` largest counts above 0, in ascending order."""
    places = np.sort(np.argsort(-counts, kind="stable")[:n])
    return places[counts[places] > 0].astype(np.int32)


def faded_out(ranked: CSR, n: int) -> CSR:
    """The values of full rows less half their last, which is as good as no likeness."""
    last = np.append(ranked.values, 0)[np.where(ranked.lengths >= n, ranked.indptr[1:] - 1, -1)]
    return ranked.with_values(ranked.values - last.repeat(ranked.lengths) / 2)


def ages(rows: CSR) -> Array:
    """For each entry, how many come after it in its row."""
    return (rows.indptr[1:] - 1).repeat(rows.lengths) - np.arange(len(rows.indices))


def steps(histories: Histories) -> Array:
    """For each entry, the number of its step: of the entries of one row that have one time."""
    rows, times = histories.ratings, histories.times
    starts = np.zeros(len(rows.indices), bool) if times is None else np.diff(times, prepend=0) != 0
    starts[rows.indptr[:-1][rows.lengths > 0]] = True
    return starts.cumsum() - 1


def largest_cap(lengths: Array, uses: Array, budget: float, most: int, least: int) -> int:
    """How long rows may be, if reading each `uses` times is to stay within the budget."""
    cap = most
    while cap > least and (np.minimum(lengths, cap) * uses.astype(float)).sum() > budget:
        cap = cap * 3 // 4
    return cap


def latest(histories: CSR, p: Hyperparameters) -> CSR:
    return histories.keep(is_latest(histories, p))


def is_latest(histories: CSR, p: Hyperparameters) -> Array:
    """The end of each history: as much as a product over pairs of its items can afford."""
    lengths, most = histories.lengths, p.longest_postings
    cap = largest_cap(
        lengths, np.minimum(lengths, most), p.product_budget, most, p.fewest_neighbours
    )
    runs = np.column_stack((lengths - lengths.clip(max=cap), lengths.clip(max=cap)))
    return np.tile([False, True], len(runs)).repeat(runs.ravel())


def affordable(postings: CSR, queries: CSR, p: Hyperparameters) -> CSR:
    """The strongest entries of each row: as many as `queries @ postings` can afford."""
    limits = p.product_budget, p.longest_postings, p.fewest_neighbours
    cap = largest_cap(postings.lengths, column_counts(queries), *limits)
    return largest(postings, cap)


def largest(matrix: CSR, n: int) -> CSR:
    """The `n` largest entries of each row."""
    if not len(long := np.flatnonzero(matrix.lengths > n)):
        return matrix
    top_k = _top_k(n, CSR.empty(len(long), matrix.width))
    return matrix.replaced(long, kernels.top(matrix.take(long), top_k))


def strongest(queries: CSR, postings: CSR, n: int, banned: CSR | None = None) -> CSR:
    """The `n` largest entries in each row of a product of positive matrices."""
    banned = CSR.empty(queries.height, postings.width) if banned is None else banned
    return kernels.nearest(queries, postings, _top_k(n, banned))


def strongest_others(
    queries: CSR, postings: CSR, n: int, p: Hyperparameters, only: Array | None = None
) -> CSR:
    """As `strongest`, in float32, for a square product: within the budget, without the diagonal."""
    own, postings = np.arange(queries.height), affordable(postings, queries, p)
    if only is not None:
        queries = queries.keep(np.isin(own, only).repeat(queries.lengths))
    top_k = _top_k(n, CSR.diagonal(own, len(own)))
    return kernels.nearest(queries, postings, top_k, dtype=np.float32)


def _top_k(n: int, banned: CSR) -> TopK:
    return TopK(n, np.ones(banned.width, bool), np.arange(banned.width, dtype=np.int32), banned)
