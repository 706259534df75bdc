"""An item's columns and tags, which its document keeps as JSON."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from recsys.cluster.solr.collection import Collection, Document
from recsys.data.catalogue import unwrapped
from recsys.errors import MissingDataError
from recsys.query.columns import TAGS
from recsys.tables.frames import TEXT


def record(collection: Collection, document: Document) -> dict[str, Any]:
    """As the verb `item` gives it."""
    if collection.manifest.dtypes is None:
        raise MissingDataError("to read this collection's columns, publish the model again")
    kinds, private = collection.manifest.columns, collection.private_columns
    return {
        name: pd.Timestamp(value).to_pydatetime() if value and kinds.get(name) == "date" else value
        for name, value in json.loads(document["record"]).items()
        if name not in private
    }


def column_of(collection: Collection, records: Sequence[dict[str, Any]], column: str) -> Any:
    if column == TAGS:
        return np.fromiter((each["tags"] for each in records), object, len(records))
    dtype = (collection.manifest.dtypes or {}).get(column)
    values = [each[column] for each in records]
    return unwrapped(pd.Series(values, dtype=TEXT if str(dtype).startswith("str") else dtype))
