"""Sources whose values have types of their own: frames, dicts, Parquet and JSON."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, time
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys.errors import InputError
from recsys.tables.chunks import in_threads, shares
from recsys.tables.columns import Layout
from recsys.tables.options import ReadOptions
from recsys.tables.sheet import Grid, is_list, is_text
from recsys.tables.sizes import check_size, check_width

_LISTS = (list, tuple, set, frozenset, np.ndarray)


def read_frame(frame: pd.DataFrame, layout: Layout, options: ReadOptions) -> Grid:
    source = f"the {layout.table} DataFrame"
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    names = [str(name).strip() for name in frame.columns]
    if names and list(frame.columns) == list(range(len(names))):
        names = layout.unnamed(len(names), source, options)
    return Grid(source, names, [column(cells, source) for _, cells in frame.items()])


def read_arrow(frame: object, source: str) -> Grid:
    try:
        table = pa.RecordBatchReader.from_stream(frame).read_all()
    except pa.ArrowException as error:
        raise InputError(f"cannot read {source}: {error}") from None
    names = [name.strip() for name in table.column_names]
    return Grid(source, names, [_simplified(cells) for cells in table.columns])


def read_nested(users: Mapping[Any, Any]) -> Grid:
    source = "the ratings dict"
    if not all(isinstance(ratings, Mapping) for ratings in users.values()):
        raise InputError(f"{source} must have the form {{user: {{item: rating}}}}")
    rows = [(user, *rated) for user, ratings in users.items() for rated in ratings.items()]
    columns = [column([row[at] for row in rows], source) for at in range(3)]
    return Grid(source, ["user", "item", "rating"], columns, lambda row: f"at {rows[row][:2]}")


def read_parquet(data: bytes, source: str) -> Grid:
    import pyarrow.parquet as pq

    def dataset(dictionaries: list[str]) -> pq.ParquetDataset:
        return pq.ParquetDataset(pa.BufferReader(data), read_dictionary=dictionaries)

    size = len(data)
    try:
        described = dataset([])
        groups = [group for part in described.fragments for group in part.row_groups]
        width = len(described.schema)
        check_size(sum(max(g.total_byte_size, g.num_rows * width) for g in groups), size, source)
        # Repeated text is stored once, so its full size shows only after reading.
        table = dataset([field.name for field in described.schema if is_text(field)]).read()
        check_size(sum(map(_spelled_out_bytes, table.columns)), size, source)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"cannot read {source} as Parquet: {str(error).strip()}") from None
    return read_arrow(table, source)


def _spelled_out_bytes(cells: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(cells.type):
        return int(cells.nbytes)
    return sum(
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
        for chunk in cells.chunks
        if is_text(chunk.dictionary)
    )


def read_json(data: bytes, source: str, layout: Layout) -> Grid:
    """JSON Lines, or one array of objects."""
    is_array = data.lstrip().startswith(b"[")
    records: list[Any] = []
    lines = []
    for line, text in enumerate([data] if is_array else data.splitlines(), 1):
        try:
            if text.strip():
                records += json.loads(text) if is_array else [json.loads(text)]
                lines.append(line)
        except (ValueError, RecursionError) as error:
            line += getattr(error, "lineno", 1) - 1
            raise InputError(f"{source}, line {line}: not a whole JSON object") from None

    def place(row: int) -> str:
        return f"object {row + 1}" if is_array else f"line {lines[row]}"

    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise InputError(f"{source}, {place(row)}: not a JSON object")
    names = list({name: None for record in records for name in record} or layout.required)
    check_width(len(names), source)
    check_size(8 * len(names) * len(records), len(data), source)
    columns = [column([record.get(name) for record in records], source) for name in names]
    return Grid(source, names, columns, place)


def column(values: pd.Series | Sequence[Any], source: str) -> pa.ChunkedArray:
    """Values in their own type where they share one, else as text."""
    if not isinstance(values, pd.Series):
        values = pd.Series(values, dtype=object)
    # Arrow would turn integers that stand among floats into floats, and text into lists.
    held = pd.api.types.infer_dtype(values) if values.dtype == object else ""
    if held.startswith("mixed"):
        values = _uniform(values)
    elif held == "date":  # after a first cell at midnight, Arrow would cut all others to days
        values = [datetime.combine(v, time()) if type(v) is date else v for v in values]
    try:
        try:
            cells = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            cells = pa.array([cell_text(value) for value in values], pa.string())
    except UnicodeError:
        raise InputError(f"{source} holds text that is not valid Unicode") from None
    return _simplified(cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells]))


def cell_text(value: object) -> str | None:
    if pd.isna(value) is True:
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value)) if abs(value) < 2**53 else f"{value:.16e}"
    return json.dumps(value, default=str) if isinstance(value, dict) else str(value)


def _uniform(values: Iterable[Any]) -> list[Any]:
    """Values of several types as text, or as lists of text if any is a list."""
    if not any(isinstance(value, _LISTS) for value in values):
        return [cell_text(value) for value in values]
    listed = (value if isinstance(value, _LISTS) else [value] for value in values)
    ordered = (sorted(v, key=str) if isinstance(v, set | frozenset) else v for v in listed)
    return [[cell_text(element) for element in value] for value in ordered]


def _simplified(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(cells.type):
        parts = [
            _simplified(pa.chunked_array([c.dictionary])).take(c.indices) for c in cells.chunks
        ]
        return pa.chunked_array(
            [c for part in parts for c in part.chunks] or [pa.array([], pa.string())]
        )
    if cells.type == pa.uuid() or getattr(cells.type, "type_name", "") == "uuid":
        codes = pa.chunked_array([chunk.storage for chunk in cells.chunks], cells.type.storage_type)
        codes = codes.combine_chunks().dictionary_encode()
        spelled = pa.array(
            [str(UUID(bytes=id)) for id in codes.dictionary.to_pylist()], pa.string()
        )
        return pa.chunked_array([spelled.take(codes.indices)])
    if isinstance(cells.type, pa.BaseExtensionType):
        cells = cells.cast(cells.type.storage_type)
    if is_list(cells) and pa.types.is_string_view(cells.type.value_type):
        return cells.cast(pa.large_list(pa.large_string()))
    if pa.types.is_null(cells.type) or pa.types.is_string_view(cells.type):
        parts = in_threads(lambda part: part.cast(pa.large_string()), shares(cells))
        return pa.chunked_array([c for part in parts for c in part.chunks], pa.large_string())
    return cells
