"""DataFrames that are alike in pandas 3, and in the 2.2 of notebooks and data platforms."""

import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

_IS_OLD = pd.__version__.startswith("2.")
if not _IS_OLD:
    from pandas.api.internals import (
        create_dataframe_from_blocks,
    )  # pyproject.toml caps pandas for it

TEXT = (
    pd.StringDtype("pyarrow_numpy")
    if pd.__version__.startswith("2.2")
    else pd.StringDtype("pyarrow", na_value=np.nan)
)
"""pandas 3's `str`: text in Arrow's memory, with NaN for none."""
_TEXT_ARRAY = TEXT.construct_array_type()
_TEXT_OPTIONS = {} if _IS_OLD else {"dtype": TEXT}


def text_array(texts: pa.ChunkedArray) -> Any:
    """Of large strings. `pd.array` would take several times as long."""
    return _TEXT_ARRAY(texts, **_TEXT_OPTIONS)


def frame(columns: dict[str, Any]) -> pd.DataFrame:
    """Of arrays that nobody else holds. The usual constructor would take longer than the answer."""
    if _IS_OLD:
        return pd.DataFrame(columns, copy=False)
    blocks = [
        (values[None] if isinstance(values, np.ndarray) else values, np.array([at]))
        for at, values in enumerate(columns.values())
    ]
    rows = pd.RangeIndex.from_range(range(blocks[0][0].shape[-1]))
    return create_dataframe_from_blocks(blocks, index=rows, columns=_names(*columns).view())


@lru_cache(256)
def _names(*names: str) -> pd.Index:
    return pd.Index(names)


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """pandas 2 warns that it passes over empty columns in choosing a type, which does no harm."""
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return pd.concat(tables, ignore_index=True)
