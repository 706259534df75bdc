"""Tags in any form (one to a row, lists, JSON objects) as one row for each count."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys import limits
from recsys.errors import InputError
from recsys.tables.cells import Floats, distinct, matches, numbers, texts
from recsys.tables.frames import TEXT
from recsys.tables.id_columns import id_column, ids
from recsys.tables.schema import plain
from recsys.tables.sheet import Sheet, as_mask, is_list, is_text, shown

GENRES = ("genre", "genres")
_SEPARATORS = "|;,\n"
_NO_GENRES = "(no genres listed)"
_LIST = r"""(?s)^\[\s*(["'].*["']\s*)?\]$"""
_OBJECTS = r"""(?s)^(\[\s*)?\{\s*["'].*\}\s*\]?$"""
_NAME_KEYS = ("name", "tag", "label", "title", "value", "description")
_WEIGHT_KEYS = ("count", "weight", "relevance", "score", "votes")
_MOST_COUNT, _STEPS_OF_A_FRACTION = 100, 10


def tag_rows(
    sheet: Sheet, name: str, cells: pa.ChunkedArray, weights: Floats | None = None
) -> tuple[pa.ChunkedArray, np.ndarray]:
    """Every tag in a column, as often as it counts, and the row that it stands in."""
    if (of_objects := _objects(sheet, name, cells)) is not None:
        tags, rows, weights = of_objects
    else:
        lists = _lists(sheet, name, cells)
        tags = texts(cells if lists is None else pc.list_flatten(lists))
        rows = np.arange(len(cells)) if lists is None else pc.list_parent_indices(lists).to_numpy()
        weights = None if weights is None else weights[rows]
    too_long = np.zeros(len(cells), bool)
    too_long[rows[as_mask(pc.greater(pc.utf8_length(tags), limits.TAG_LENGTH))]] = True
    sheet.refuse(too_long, f"a tag is longer than {limits.TAG_LENGTH:,} characters")
    kept = np.flatnonzero(
        ~as_mask(pc.is_in(tags, pa.array(["", _NO_GENRES]))) & ~sheet.left_out[rows]
    )
    if weights is not None:
        counts = _counts(weights[kept], distinct(sheet["item"])[1][rows[kept]])
        if faint := np.count_nonzero(counts == 0):
            sheet.warn(f"{sheet.grid.source}: left out {faint:,} tags that weigh next to nothing")
        kept = kept.repeat(counts)
    return tags.take(kept), rows[kept]


def tags_table(sheet: Sheet) -> pd.DataFrame:
    items, weights = ids(sheet, "item"), None
    users = ids(sheet, "user", blank_ok=True) if "user" in sheet else None
    if "count" in sheet:
        weights = numbers(sheet, sheet["count"])
        sheet.refuse(
            ~np.isfinite(weights), "the weight {} is not a number", sheet["count"], "count"
        )
    tags, rows = tag_rows(sheet, sheet.name("tag"), sheet["tag"], weights)
    columns = {"item": id_column(items, rows), "tag": pd.array(tags, dtype=TEXT)}
    if users is not None:
        columns["user"] = id_column(users, rows)
    return pd.DataFrame(columns)


def _counts(weights: Floats, items: np.ndarray) -> np.ndarray:
    """Lucene counts a term in whole numbers. An item's large counts keep their proportions."""
    weights = weights.clip(0)
    if (weights % 1).any():
        return np.rint(weights * _STEPS_OF_A_FRACTION / weights.max()).astype(int)
    most = np.full(items.max(initial=0) + 1, float(_MOST_COUNT))
    np.maximum.at(most, items, weights)
    return np.ceil(weights * _MOST_COUNT / most[items]).astype(int)


def _objects(
    sheet: Sheet, name: str, cells: pa.ChunkedArray
) -> tuple[pa.ChunkedArray, np.ndarray, Floats] | None:
    """The tags, rows and weights of cells like `[{"name": "Drama"}]` or `{"Drama": 12}`."""
    flat = pc.list_flatten(cells) if is_list(cells) else cells
    is_spelled = is_text(flat) and sheet.options.tag_separator != "none"
    if not pa.types.is_nested(flat.type) and not (
        is_spelled and 2 * matches(flat, _OBJECTS).sum() > matches(flat, r"[^\[\]{}\s]").sum()
    ):
        return None
    found, bad = [], np.zeros(len(cells), bool)
    for row, cell in enumerate(cells.to_pylist()):
        try:
            found += [(str(tag).strip(), row, float(weight)) for tag, weight in _weighted(cell)]
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            bad[row] = True
    sheet.refuse(bad, f"{{}} in {shown(name)} is no list of JSON objects with a name", cells)
    tags, rows, weights = zip(*found, strict=True) if found else ((), (), ())
    return (
        pa.chunked_array([tags], pa.string()),
        np.array(rows, int),
        np.nan_to_num(weights, posinf=0),
    )


def _weighted(cell: Any) -> list[tuple[Any, Any]]:
    if isinstance(cell, str) and cell.strip():
        try:
            cell = json.loads(cell)
        except ValueError:
            cell = ast.literal_eval(cell.strip())
    if isinstance(cell, tuple):  # an entry of a map
        return [cell]
    if isinstance(cell, list):
        return [pair for each in cell for pair in _weighted(each)]
    if not isinstance(cell, dict):
        if cell and str(cell).strip():
            raise ValueError(cell)
        return []
    given = {key: value for key, value in cell.items() if value is not None}
    for key in _NAME_KEYS:
        if isinstance(given.get(key), str):
            return [(given[key], next((given[at] for at in _WEIGHT_KEYS if at in given), 1))]
    return [(value, 1) if isinstance(value, str) else (key, value) for key, value in given.items()]


def _lists(sheet: Sheet, name: str, cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The cells as lists of tags, or None where each is one tag."""
    if is_list(cells):
        return cells
    separator = sheet.options.tag_separator
    if separator == "none":
        return None
    cells = texts(cells)
    filled = cells.filter(pc.not_equal(cells, ""))
    if len(filled) and matches(filled, _LIST).all():
        return pa.chunked_array([map(_parse_list, cells.to_pylist())], pa.list_(pa.string()))
    if plain(name) in GENRES and matches(filled, r"\|").any():
        separator = "|"
    if separator:
        return pc.split_pattern(cells, separator)
    # A name in the plural promises several, so there a few such cells are enough.
    enough = len(filled) / 10 if plain(name).endswith("s") else max(len(filled) / 2, 1)
    for mark in _SEPARATORS:
        holding = filled.filter(pc.match_substring(filled, mark))
        if len(holding) > enough:
            raise InputError(
                f"{sheet.grid.source}: the column {shown(name)} has cells like "
                f"{shown(holding[0].as_py())}; split them with --tag-separator {mark!r}, "
                "or keep them whole with --tag-separator none"
            )
    return None


def _parse_list(text: str) -> list[str]:
    """A list as JSON, Python or NumPy prints it."""
    with suppress(ValueError, RecursionError):
        return [str(tag) for tag in json.loads(text or "[]")]
    with suppress(ValueError, SyntaxError):
        quoted = re.findall(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", text)
        return [ast.literal_eval(tag) for tag in quoted]
    return [text]
