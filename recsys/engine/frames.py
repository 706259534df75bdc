"""Answers as DataFrames."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.internals import create_dataframe_from_blocks  # pyproject.toml caps pandas for it

from recsys.data.dataset import Dataset
from recsys.kernels.csr import CSR, Array
from recsys.query.columns import TAGS


def frame(columns: dict[str, Any]) -> pd.DataFrame:
    """Of arrays that nobody else holds. The usual constructor would take longer than the answer."""
    blocks = [
        (values[None] if isinstance(values, np.ndarray) else values, np.array([at]))
        for at, values in enumerate(columns.values())
    ]
    rows = pd.RangeIndex.from_range(range(blocks[0][0].shape[-1]))
    return create_dataframe_from_blocks(blocks, index=rows, columns=_names(*columns).view())


@lru_cache(256)
def _names(*names: str) -> pd.Index:
    return pd.Index(names)


def item_columns(
    data: Dataset, lists: CSR, fields: Mapping[str, str], name: str = "item"
) -> dict[str, Any]:
    """`fields` are further columns of the catalogue, by the names to give them."""
    columns = {
        name: data.items.take(lists.indices),
        "score": lists.values.astype(np.float64),
        "title": data.catalogue.take("title", lists.indices),
    }
    for asked, column in fields.items():
        columns[asked] = _column(data, column, lists.indices)
    return columns


def _column(data: Dataset, column: str, items: Array) -> Any:
    if column != TAGS:
        return data.catalogue.take(column, items)
    return np.fromiter(map(data.tags.names_of, items.tolist()), object, len(items))


def item_records(data: Dataset, items: Array, columns: Iterable[str]) -> list[dict[str, Any]]:
    table = pa.table({name: data.catalogue.column(name) for name in ("title", *columns)})
    return [
        {"item": data.items[item], **row, "tags": data.tags.names_of(item)}
        for item, row in zip(items.tolist(), table.take(items).to_pylist(), strict=True)
    ]
