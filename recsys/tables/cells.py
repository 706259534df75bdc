"""Columns of cells as text and numbers."""

import re
from contextlib import suppress
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recsys.errors import InputError
from recsys.tables.chunks import converted, in_threads, shares
from recsys.tables.sheet import PADDING, Mask, Sheet, as_mask, is_text, shown

Floats = NDArray[np.float64]

CURRENCY = r"^[$€£¥] *| *[$€£¥]$"
_GROUPS = "[ '\u2019\u00a0\u202f]"
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(\d+|[1-9]\d{{0,2}}(({_GROUPS}|[{other}])\d{{2,3}})*({_GROUPS}|[{other}])\d{{3}}"
        rf"|(?=[{mark}]\d))([{mark}]\d*)?([eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


def texts(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Any cells as text without padding; blank where there is none."""
    if not is_text(cells):
        try:
            cells = cells.cast(pa.string())
        except pa.ArrowException:
            values = cells.to_pylist()
            cells = pa.chunked_array([[v if v is None else str(v) for v in values]], pa.string())
    return pc.utf8_trim(cells, PADDING).fill_null("")


def plain_decimals(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """As text, with no zeros at the end: a database's 2.000 is the id 2."""
    spelled = pc.replace_substring_regex(cells.cast(pa.string()), r"^0E-\d+$", "0")
    return pc.replace_substring_regex(spelled, r"\.0*$|(\.\d*[1-9])0+$", r"\1")


def distinct(cells: pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.int32]]:
    """The different cells as `texts`, and each row's place among them."""
    cells = cells if is_text(cells) and not cells.null_count else texts(cells)
    parts = in_threads(lambda part: part.dictionary_encode().combine_chunks(), shares(cells))
    encoded = pa.concat_arrays(parts)
    return texts(encoded.dictionary), encoded.indices.to_numpy()


def matches(cells: pa.ChunkedArray, pattern: str) -> Mask:
    return as_mask(pc.match_substring_regex(cells, pattern))


def numbers(sheet: Sheet, cells: pa.ChunkedArray) -> Floats:
    """Cells as numbers, with NaN for those that are none."""
    mark = sheet.options.decimal or ("," if sheet.grid.decimal_commas else ".")
    if mark == "." or not is_text(cells):
        with suppress(pa.ArrowException):
            return converted(cells, lambda chunk: chunk.cast(pa.float64(), safe=False), np.float64)
    values, rows = distinct(cells)
    spelled = [_bare(text) for text in values.to_pylist()]
    point, comma = (np.array([_number(text, mark) for text in spelled]) for mark in ".,")
    if sheet.options.decimal:
        return (point if mark == "." else comma)[rows]
    # 1,234 is clear only if other cells, such as 4,5 or 4.5, show which mark is the decimal one.
    needs_point = (np.isnan(comma) & ~np.isnan(point)).any()
    needs_comma = (np.isnan(point) & ~np.isnan(comma)).any()
    if needs_point == needs_comma:
        unclear = (point > comma) | (point < comma)
        if mark == "." and not needs_comma:
            unclear &= matches(values, ",")
        if unclear.any():
            row = int(unclear[rows].argmax())
            raise InputError(
                f"{sheet.where(row)}: {shown(cells[row].as_py())} can be read in two ways; "
                "name the decimal mark with --decimal . or --decimal ,"
            )
    return np.where(np.isnan(point) | (needs_comma and not needs_point), comma, point)[rows]


def _bare(text: str) -> str:
    return re.sub(CURRENCY, "", normalize("NFKC", text).strip()).replace("\u2212", "-")


def _number(text: str, mark: str) -> float:
    if not _NUMBER[mark].fullmatch(text):
        return np.nan
    return float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
