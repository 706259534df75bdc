"""The columns of a list, and an item's record."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from recsys.data.dataset import Dataset
from recsys.kernels.csr import CSR, Array
from recsys.query.columns import TAGS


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
