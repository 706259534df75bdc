"""Fetching rows ahead of their use. A product over a large table would mostly wait for memory."""

from typing import Any

import numba
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils
from numba.extending import intrinsic

from recsys.kernels.compiler import inner
from recsys.kernels.csr import CSR

_AHEAD = 2  # rows
_CACHE_LINE = 16  # entries
_MOST_ENTRIES = 512  # the processor follows a longer row by itself


@inner
def fetch_ahead(left: CSR, entry: int, right: CSR) -> None:
    """While an entry of `left` is multiplied, the row of `right` that a later one needs."""
    if entry + _AHEAD < len(left.indices) and left.values[entry + _AHEAD] != 0:
        fetch(right, left.indices[entry + _AHEAD])


@inner
def fetch(matrix: CSR, row: int) -> None:
    if row < len(matrix.indptr) - 1:
        start = matrix.indptr[row]
        for at in range(start, min(matrix.indptr[row + 1], start + _MOST_ENTRIES), _CACHE_LINE):
            _prefetch(matrix.indices, at)
            _prefetch(matrix.values, at)


def _typed(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        given = [address, *map(cgutils.int32_t, (0, 3, 1))]  # to read, to keep, and of data
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), given)

    return numba.void(array, at), emit


_prefetch: Any = intrinsic(_typed)
