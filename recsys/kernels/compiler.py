"""How kernels are compiled: free of the GIL, and cached on disk."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

from recsys.kernels.csr import Array

Function = TypeVar("Function", bound=Callable[..., Any])

index: Any = np.uint64
"""Numba tests a signed index for being negative at every use; an unsigned one is not tested."""

SOURCES = ("kernels/*.py", "methods/hybrid/**/*.py", "tables/scale.py")
"""Where in the package the kernels are, and the constants that they use."""

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_per_thread = threading.local()


def compiled(function: Function) -> Function:
    """Compile a kernel. Threads of our own run it, as Numba's do not survive a fork."""
    kernel = numba.njit(function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # neither the package nor the user's cache folder can be written
        kernel.enable_caching()
        kernel._cache._cache_file._source_stamp = _sources_digest()
    return cast(Function, kernel)


@cache
def _sources_digest() -> str:
    """Numba looks only at a kernel's own file, and would keep old code that it took from others."""
    files = sorted(file for pattern in SOURCES for file in Path(__file__).parents[1].glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def inner(function: Function, **options: Any) -> Function:
    """Compile a step of a kernel. It allocates nothing, so it need not count references."""
    options |= {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(function, **options, **_OPTIONS))


def vectorised(function: Function) -> Function:
    """A step that may add up in any order, so that its last digit depends on the processor."""
    return inner(function, fastmath={"reassoc", "contract"})


def scratch(name: str, size: int, dtype: type = np.float64) -> Array:
    """This thread's zeroed array of at least `size`. A kernel leaves it zeroed."""
    array: Array | None = getattr(_per_thread, name, None)
    if array is None or len(array) < size:
        array = np.zeros(size, dtype)
        setattr(_per_thread, name, array)
    return array
