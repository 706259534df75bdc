"""Answers as a table, CSV or JSON, in which users' text stays text."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Literal, TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys.errors import InputError
from recsys.tables.formulas import guarded
from recsys.tables.frames import TEXT

Format = Literal["table", "csv", "json"]

_BATCH_ROWS = 65_536
# What a terminal obeys: control characters, line separators and overrides of writing direction.
_OBEYED = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"


def printable(text: str) -> str:
    """`text` on one line, with everything that a terminal would obey spelled out."""
    return re.sub(f"{_OBEYED}|[\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)


def write_frames(frames: Iterable[pd.DataFrame], format: Format, out: TextIO) -> None:
    """Write frames that share their columns as one table, holding one frame at a time."""
    writers = {"table": _write_table, "csv": _write_csv, "json": _write_json}
    if format not in writers:
        raise InputError(f"unknown format {format!r}; use table, csv or json")
    writers[format](_batches(frames), out)


def _batches(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    for frame in frames:
        for start in range(0, max(len(frame), 1), _BATCH_ROWS):
            yield frame.iloc[start : start + _BATCH_ROWS]


def _write_csv(batches: Iterable[pd.DataFrame], out: TextIO) -> None:
    on_screen = out.isatty()

    def cells(values: pa.Array) -> pa.Array:
        texts = _texts(values)
        if not _is_literal(values):
            texts = guarded(_printable(texts) if on_screen else texts)
            # Semicolons and tabs are quoted too: some spreadsheets split on them.
            special = pc.match_substring_regex(texts, '[",;\t\r\n]')
            texts = pc.if_else(
                special, _concat('"', pc.replace_substring(texts, '"', '""'), '"'), texts
            )
        return texts.fill_null("")

    for number, batch in enumerate(batches):
        if number == 0:
            names = pa.array(map(str, batch.columns), pa.string())
            out.write(",".join(cells(names).to_pylist()) + "\n")
        if len(batch):
            columns = [cells(_arrow(column)) for _, column in batch.items()]
            out.write(_joined(pc.binary_join_element_wise(*columns, ","), "\n") + "\n")


def _write_json(batches: Iterable[pd.DataFrame], out: TextIO) -> None:
    opening = "[\n"
    for batch in filter(len, batches):
        members = [
            _concat(f"{json.dumps(str(name))}: ", _json_values(column))
            for name, column in batch.items()
        ]
        objects = _concat("{", pc.binary_join_element_wise(*members, ", "), "}")
        out.write(opening + _joined(objects, ",\n"))
        opening = ",\n"
    out.write("[]\n" if opening == "[\n" else "\n]\n")


def _json_values(column: pd.Series) -> pa.Array:
    if column.dtype == object and pd.api.types.infer_dtype(column) == "mixed-integer":  # ids
        return pa.array(["null" if pd.isna(id) else json.dumps(id) for id in column])
    values = _arrow(column, lists=True)
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_finite(values), values, None)
    if _is_literal(values):
        return _texts(values).fill_null("null")
    if pa.types.is_nested(values.type):
        return pa.array([json.dumps(value, default=str) for value in values.to_pylist()])
    distinct = _texts(values).dictionary_encode()
    quoted = pa.array(map(json.dumps, distinct.dictionary.to_pylist()), pa.string())
    return quoted.take(distinct.indices).fill_null("null")


def _write_table(batches: Iterable[pd.DataFrame], out: TextIO) -> None:
    widths: list[int] = []
    for batch in batches:
        columns = [_arrow(column) for _, column in batch.items()]
        texts = [_for_reading(values) for values in columns]
        if not widths:
            widths = [0] * len(columns)
            texts = [[printable(str(n)), *cells] for n, cells in zip(batch, texts, strict=True)]
        for at, cells in enumerate(texts):
            taken = [_width(cell) for cell in cells]
            widths[at] = max([widths[at], *taken])
            pad = str.rjust if _is_literal(columns[at]) else str.ljust
            texts[at] = [
                pad(cell, len(cell) + widths[at] - width)
                for cell, width in zip(cells, taken, strict=True)
            ]
        out.writelines("  ".join(row).rstrip(" ") + "\n" for row in zip(*texts, strict=True))


def _for_reading(values: pa.Array) -> list[str]:
    if pa.types.is_floating(values.type):
        return ["" if value is None else f"{value:.4f}" for value in values.to_pylist()]
    cells: list[str] = _printable(_texts(values)).fill_null("").to_pylist()
    return cells


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(unicodedata.combining(character) > 0 for character in text)


def _arrow(column: pd.Series, lists: bool = False) -> pa.Array:
    try:
        values = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        values = pa.array(column.astype(TEXT))
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if pa.types.is_dictionary(values.type):
        return values.dictionary_decode()
    if pa.types.is_list(values.type) and not lists:
        return pc.binary_join(values.cast(pa.list_(pa.string())), ", ")
    return values


def _is_literal(values: pa.Array) -> bool:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean
    return any(is_kind(values.type) for is_kind in kinds)


def _texts(values: pa.Array) -> pa.Array:
    texts = values.cast(pa.string())
    if pa.types.is_floating(values.type):
        # 5.0 must not become 5, or readers would guess another type from one file to the next.
        return pc.if_else(
            pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-")), _concat(texts, ".0"), texts
        )
    if pa.types.is_timestamp(values.type):
        return pc.replace_substring_regex(texts, r" ([\d:]+)(?:\.0+\b)?", r"T\1")
    return texts


def _printable(texts: pa.Array) -> pa.Array:
    if not pc.any(pc.match_substring_regex(texts, _OBEYED)).as_py():
        return texts
    return pa.array([text and printable(text) for text in texts.to_pylist()], pa.string())


def _concat(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _joined(texts: pa.Array, separator: str) -> str:
    whole = pa.ListArray.from_arrays([0, len(texts)], texts)
    return str(pc.binary_join(whole, separator)[0].as_py())
