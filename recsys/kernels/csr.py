"""The two values that kernels pass around: a sparse matrix, and how to cut a list."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def offsets(lengths: ArrayLike) -> Array:
    """Where each of some consecutive runs starts, and where the last ends."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def runs(starts: Array, ends: Array) -> tuple[Array, Array]:
    """The offsets of some runs laid end to end, and all the places in them."""
    lengths = ends - starts
    indptr = offsets(lengths)
    places = np.repeat(starts - indptr[:-1], lengths)
    places += np.arange(indptr[-1])
    return indptr, places


class CSR(NamedTuple):
    """Compressed rows. A zero is a value, and a row keeps its order, so it can be a ranked list."""

    indptr: Array  # int64
    indices: Array  # int32
    values: Array  # float64; float32 in large tables
    width: int

    @classmethod
    def empty(cls, height: int, width: int) -> CSR:
        return cls(np.zeros(height + 1, np.int64), np.empty(0, np.int32), np.empty(0), width)

    @classmethod
    def single(cls, indices: ArrayLike, values: ArrayLike, width: int) -> CSR:
        """A matrix of one row."""
        columns = np.array(indices, np.int32)
        return cls(np.array([0, len(columns)]), columns, np.array(values, np.float64), width)

    @classmethod
    def diagonal(cls, positions: Array, width: int) -> CSR:
        """One row for each position, with a 1 there."""
        count = len(positions)
        return cls(np.arange(count + 1), positions.astype(np.int32), np.ones(count), width)

    @classmethod
    def of(cls, rows: Array, columns: Array, values: Array, shape: tuple[int, int]) -> CSR:
        """A matrix from its entries, with repeats added up and each row by ascending column."""
        from scipy.sparse import coo_array

        return cls.from_scipy(coo_array((values, (rows, columns)), shape).tocsr())

    @classmethod
    def from_dense(cls, dense: Array) -> CSR:
        """Every cell as an entry."""
        height, width = dense.shape
        columns = np.tile(np.arange(width, dtype=np.int32), height)
        return cls(np.arange(height + 1) * width, columns, dense.ravel(), width)

    @classmethod
    def from_scipy(cls, matrix: Any) -> CSR:
        indptr, indices = matrix.indptr.astype(np.int64), np.asarray(matrix.indices, np.int32)
        return cls(indptr, indices, matrix.data, int(matrix.shape[1]))

    @classmethod
    def stack(cls, parts: Iterable[CSR]) -> CSR:
        """The rows of all parts, one under another. Each part is let go once it is copied."""
        blocks = list(parts)
        if len(blocks) == 1:
            return blocks[0]
        indptr = offsets(np.concatenate([block.lengths for block in blocks]))
        end, dtype = indptr[-1], np.result_type(*{block.values.dtype for block in blocks})
        width = max(block.width for block in blocks)
        whole = cls(indptr, np.empty(end, np.int32), np.empty(end, dtype), width)
        while blocks:
            _, indices, values, _ = blocks.pop()
            span = slice(end - len(indices), end)
            whole.indices[span], whole.values[span], end = indices, values, span.start
        return whole

    @classmethod
    def filled(cls, parts: Iterable[CSR], room: int, dtype: type = np.float32) -> CSR:
        """As `stack`, for at most `room` entries in all. It holds one part at a time."""
        values: Array = np.empty(room, dtype)
        indices, lengths, end = np.empty(room, np.int32), [], 0
        for part in parts:
            span = slice(end, end + len(part.indices))
            indices[span], values[span], end = part.indices, part.values, span.stop
            lengths.append(part.lengths)
        return cls(offsets(np.concatenate(lengths)), indices[:end], values[:end], part.width)

    @property
    def height(self) -> int:
        return len(self.indptr) - 1

    @property
    def lengths(self) -> Array:
        return self.indptr[1:] - self.indptr[:-1]

    @property
    def entry_rows(self) -> Array:
        """The row of each entry."""
        return np.repeat(np.arange(self.height, dtype=np.int32), self.lengths)

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_array

        # SciPy would otherwise copy the indices to the wider type of the offsets.
        indptr = self.indptr.astype(np.int32) if self.indptr[-1] < 2**31 else self.indptr
        return csr_array((self.values, self.indices, indptr), (self.height, self.width))

    def dense_row(self, row: int = 0) -> Array:
        dense, span = np.zeros(self.width), slice(self.indptr[row], self.indptr[row + 1])
        dense[self.indices[span]] = self.values[span]
        return dense

    def add_to(self, dense: Array) -> None:
        from recsys.kernels.entries import add_to

        add_to(self, dense)

    def with_values(self, values: Array) -> CSR:
        return CSR(self.indptr, self.indices, values, self.width)

    def sum_rows(self) -> Array:
        sums, filled = np.zeros(self.height), self.lengths > 0
        sums[filled] = np.add.reduceat(self.values, self.indptr[:-1][filled], dtype=np.float64)
        return sums

    def sum_squares(self) -> Array:
        """Each row's squared length."""
        return self.with_values(self.values**2).sum_rows()

    def transposed(self) -> CSR:
        return CSR.from_scipy(self.to_scipy().T.tocsr())

    def resized(self, height: int, width: int) -> CSR:
        """The same entries in a larger matrix."""
        indptr = self.indptr
        if height > self.height:
            indptr = np.append(indptr, np.full(height - self.height, indptr[-1]))
        return CSR(indptr, self.indices, self.values, width)

    def keep(self, wanted: Array) -> CSR:
        """Only the entries where `wanted` holds."""
        kept = np.flatnonzero(wanted)
        return CSR(
            kept.searchsorted(self.indptr), self.indices[kept], self.values[kept], self.width
        )

    def block(self, rows: slice) -> CSR:
        """Consecutive rows, without a copy of their entries."""
        indptr = self.indptr[rows.start : rows.stop + 1]
        span = slice(indptr[0], indptr[-1])
        return CSR(indptr - span.start, self.indices[span], self.values[span], self.width)

    def take(self, rows: Array) -> CSR:
        """A row past the last is empty."""
        if len(rows) == 1 and rows[0] < self.height:
            return self.block(slice(int(rows[0]), int(rows[0]) + 1))
        indptr, entries = self.entries_of(rows)
        return CSR(indptr, self.indices[entries], self.values[entries], self.width)

    def entries_of(self, rows: Array) -> tuple[Array, Array]:
        """The offsets of a matrix of these rows, and where its entries are in this one."""
        return runs(self.indptr.take(rows, mode="clip"), self.indptr.take(rows + 1, mode="clip"))

    def columns(self, kept: Array) -> CSR:
        """Only some columns, numbered anew in their order."""
        places = np.full(self.width, -1, np.int32)
        places[kept] = np.arange(len(kept))
        rest = self.keep(places[self.indices] >= 0)
        return CSR(rest.indptr, places[rest.indices], rest.values, len(kept))

    def times(self, rows_of: Callable[[Array], CSR]) -> tuple[CSR, CSR]:
        """Both sides of a product with a matrix of which only the rows in use are laid out."""
        used, places = self.indices, np.arange(len(self.indices))
        if self.height > 1:
            used, places = np.unique(used, return_inverse=True)
        return CSR(self.indptr, places.astype(np.int32), self.values, len(used)), rows_of(used)

    def first(self, n: int) -> CSR:
        """The first `n` entries of each row."""
        if self.height == 1:
            return CSR(np.minimum(self.indptr, n), self.indices[:n], self.values[:n], self.width)
        return self.keep(np.arange(len(self.indices)) < (self.indptr[:-1] + n).repeat(self.lengths))

    def beside(self, other: CSR) -> CSR:
        """Each row's entries, then those of the same row of `other`."""
        lengths = np.column_stack((self.lengths, other.lengths)).ravel()
        theirs = (np.arange(len(lengths)) % 2 == 1).repeat(lengths)

        def joined(first: Array, second: Array) -> Array:
            both = np.empty(len(theirs), np.result_type(first, second))
            both[~theirs], both[theirs] = first, second
            return both

        indices, values = joined(self.indices, other.indices), joined(self.values, other.values)
        return CSR(self.indptr + other.indptr, indices, values, max(self.width, other.width))

    def side_by_side(self, right: CSR) -> CSR:
        """These columns, then those of `right`."""
        width = self.width + right.width
        return self.beside(right._replace(indices=right.indices + self.width, width=width))

    def replaced(self, rows: Array, replacements: CSR) -> CSR:
        """This matrix with other contents in some distinct rows."""
        if not len(rows):
            return self
        from recsys.kernels.entries import splice

        source = np.full(self.height, -1)
        source[rows] = np.arange(len(rows))
        lengths = self.lengths
        lengths[rows] = replacements.lengths
        indptr = offsets(lengths)
        indices, values = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], self.values.dtype)
        result = CSR(indptr, indices, values, self.width)
        splice(self, replacements, source, result)
        return result

    def spread_rows(self, rows: Array, height: int) -> CSR:
        """These rows at the ascending places `rows` of a taller matrix."""
        lengths = np.zeros(height, np.int64)
        lengths[rows] = self.lengths
        return self._replace(indptr=offsets(lengths))

    def locate(self, wanted: CSR) -> Array:
        """For each entry of `wanted`, which entry here has its row and column, or -1."""
        from recsys.kernels.entries import locate

        return locate(self, wanted)

    def at(self, wanted: CSR, absent: float = np.nan) -> Array:
        """The values here at the entries of `wanted`."""
        return np.append(self.values, absent)[self.locate(wanted)]


class TopK(NamedTuple):
    """What a ranked list may hold, and how long it is."""

    n: int
    allowed: Array  # bool, for each column
    ranks: Array  # int32, for each column: the lower rank wins a tie
    banned: CSR  # for each row, the columns that its own list leaves out

    def block(self, rows: slice) -> TopK:
        return TopK(self.n, self.allowed, self.ranks, self.banned.block(rows))
