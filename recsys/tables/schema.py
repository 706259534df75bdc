"""The names and kinds of columns. Files, live changes and filters all fold names this one way."""

import re
from collections.abc import Collection
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

ColumnKind = Literal["text", "number", "boolean", "date"]

_TYPE = r":(?:token|float)(?:_seq)?$"  # RecBole writes `user_id:token`


def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(rf"{_TYPE}|[\W_]", "", name.casefold())


def untyped_name(name: str) -> str:
    return re.sub(_TYPE, "", name)


def folded(texts: pa.Array) -> pa.Array:
    """Values as they are compared, whatever their case and the width of letters and spaces."""
    texts = texts.cast(pa.large_string())
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFKC"))
    return pc.utf8_lower(texts)


def find_column(name: str, columns: Collection[str]) -> str | None:
    """The one of `columns` that `name` means: `in_stock` is `In Stock`."""
    if name in columns:
        return name
    folded = plain(name)
    return next((column for column in columns if folded and plain(column) == folded), None)


def kind_of(values: pa.DataType) -> ColumnKind | None:
    """None when there is no value to tell by."""
    if pa.types.is_integer(values) or pa.types.is_floating(values):
        return "number"
    if pa.types.is_boolean(values):
        return "boolean"
    if pa.types.is_timestamp(values):
        return "date"
    return None if pa.types.is_null(values) else "text"


def is_frame(source: object) -> bool:
    """A table of pandas, Polars, DuckDB or whatever else has Arrow's interface; not one column."""
    kind = type(source)
    return hasattr(kind, "__arrow_c_stream__") and not (
        hasattr(kind, "dtype") or hasattr(kind, "chunks")
    )
