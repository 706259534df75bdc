"""The compiled sparse products that every bulk path shares.

Importing Numba takes longer than a stored answer, so a kernel is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from recsys.blocks import in_blocks, rows_per_block, thread_count
from recsys.kernels.csr import CSR, TopK

if TYPE_CHECKING:
    from recsys.kernels.co_rated import compare
    from recsys.kernels.neighbours import nearest
    from recsys.kernels.products import product, product_at, top_sums
    from recsys.kernels.selection import rounded, top

__all__ = ["CSR", "TopK", "in_blocks", "rows_per_block", "thread_count"]
__all__ += ["compare", "nearest", "product", "product_at", "rounded", "top", "top_sums"]

_MODULES = {
    "compare": "co_rated",
    "nearest": "neighbours",
    "product": "products",
    "product_at": "products",
    "rounded": "selection",
    "top": "selection",
    "top_sums": "products",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return globals()[name]
