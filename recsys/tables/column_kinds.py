"""A catalogue's column as booleans, dates, numbers or text. One odd cell does not decide which."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys.tables.cells import CURRENCY, Floats, matches, numbers, texts
from recsys.tables.frames import TEXT
from recsys.tables.schema import ColumnKind, kind_of
from recsys.tables.sheet import Mask, Sheet, as_mask, is_list, is_text, shown
from recsys.tables.times import is_date, seconds

_BOOLEANS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_SHORT_BOOLEANS = {"1": 1.0, "y": 1.0, "t": 1.0, "0": 0.0, "n": 0.0, "f": 0.0}
_MISSING = pa.array(["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n"])
_NUMBER_LIKE = r"^[-+\x{2212}]?[\d.,][\d.,' \x{a0}\x{202f}]*([eE][-+]?\d+)?$"
# Leading zeros, a plus sign and more digits than a float holds mark a code, not an amount.
_CODE = r"^(0\d|\+\d{7}|-?\d{16})"
_ODD_SHARE = 0.1
_ODD_SPELLINGS = 2  # such as "on request", which may stand in many cells


def typed_column(
    sheet: Sheet, name: str, cells: pa.ChunkedArray, kept: Mask, known: ColumnKind | None
) -> Any:
    """The `kept` cells for a DataFrame. The kind that a model has `known` it by is tried first."""
    if is_list(cells) and is_text(pc.list_flatten(cells)):
        cells = pc.binary_join(cells.cast(pa.list_(pa.string())), ", ")
    if known == "text":
        return text_column(texts(cells).filter(kept))
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return _as_kind("date", seconds(sheet, name, cells)[kept])
    if pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string()).cast(pa.float64())
    is_typed = cells.type in (pa.bool_(), pa.float64()) or pa.types.is_integer(cells.type)
    if is_typed and known in (None, kind_of(cells.type)):
        return with_gaps(cells.filter(kept))

    spelled = texts(cells).filter(kept)
    filled = ~as_mask(pc.is_in(pc.utf8_lower(spelled), _MISSING))
    if not filled.any():
        return (
            text_column(spelled) if known is None else _as_kind(known, np.full(len(filled), np.nan))
        )
    column = _Column(sheet, name, pc.if_else(filled, spelled, None), np.flatnonzero(kept), known)
    for kind in sorted(_READERS, key=lambda kind: kind != known):
        if (values := _READERS[kind](column)) is not None and column.suits(kind, ~np.isnan(values)):
            column.report(kind, filled & np.isnan(values))
            return _as_kind(kind, values)
    return text_column(spelled)


def text_column(cells: pa.ChunkedArray) -> Any:
    return pd.array(pc.if_else(pc.equal(cells, ""), None, cells), dtype=TEXT)


def with_gaps(cells: pa.ChunkedArray | pa.Array) -> Any:
    """Integers and booleans keep their type when some are missing."""
    if not cells.null_count or pa.types.is_floating(cells.type):
        return np.array(cells)
    return pd.array(cells.to_pylist(), dtype="boolean" if cells.type == pa.bool_() else "Int64")


class _Column:
    """Cells as text, null where blank. A reader gives NaN for an odd cell, and None for many."""

    def __init__(
        self,
        sheet: Sheet,
        name: str,
        cells: pa.ChunkedArray,
        rows: np.ndarray,
        known: ColumnKind | None,
    ) -> None:
        self._sheet, self._name, self._known = sheet, name, known
        self._cells, self._rows = cells, rows

    def suits(self, kind: ColumnKind, fitting: Mask) -> bool:
        odd = self._cells.filter(~fitting).drop_null()
        fits, odds = int(fitting.sum()), len(odd)
        if kind == self._known:
            return fits >= odds or (fits > 0 and len(odd.unique()) <= _ODD_SPELLINGS)
        return fits > odds and (
            odds <= _ODD_SHARE * (fits + odds) or len(odd.unique()) <= _ODD_SPELLINGS
        )

    def report(self, kind: ColumnKind, odd: Mask) -> None:
        if odd.any():
            first, others = int(odd.argmax()), int(odd.sum()) - 1
            self._sheet.blanked[self._name] = odd
            self._sheet.warn(
                f"{self._sheet.where(self._rows[first])}: {shown(self._cells[first].as_py())} is "
                f"not a {kind} like the rest of {shown(self._name)}, and was left blank"
                + f" (and {others:,} more like it)" * (others > 0)
                + "; --text-columns keeps a column as text"
            )

    def booleans(self) -> Floats | None:
        words = _BOOLEANS | (_SHORT_BOOLEANS if self._known == "boolean" else {})
        places = pc.index_in(pc.utf8_lower(self._cells), pa.array(words))
        return pa.array(words.values()).take(places).to_numpy()

    def dates(self) -> Floats | None:
        if not any(map(is_date, self._cells.drop_null()[:20].to_pylist())):
            return None
        dated = np.array([bool(text and is_date(text)) for text in self._cells.to_pylist()])
        if not self.suits("date", dated):
            return None
        return seconds(self._sheet, self._name, self._in_place(self._cells, dated))[self._rows]

    def amounts(self) -> Floats | None:
        amounts = pc.replace_substring_regex(pc.utf8_normalize(self._cells, "NFKC"), CURRENCY, "")
        numeric = matches(amounts, _NUMBER_LIKE)
        are_codes = matches(amounts, _CODE).any() and matches(amounts, r"^[-+]?\d+$")[numeric].all()
        if (are_codes and self._known != "number") or not self.suits("number", numeric):
            return None
        return numbers(self._sheet, self._in_place(amounts, numeric))[self._rows]

    def _in_place(self, cells: pa.ChunkedArray, wanted: Mask) -> pa.ChunkedArray:
        """Some cells in their rows of the sheet, so that an error names the right line."""
        places = np.full(len(self._sheet.left_out), -1)
        places[self._rows[wanted]] = np.flatnonzero(wanted)
        return cells.take(pa.array(places, mask=places < 0))


_READERS: dict[ColumnKind, Callable[[_Column], Floats | None]] = {
    "boolean": _Column.booleans,
    "date": _Column.dates,
    "number": _Column.amounts,
}


def _as_kind(kind: ColumnKind, values: Floats) -> Any:
    blank = np.isnan(values)
    if kind == "date":
        return (values * 1e6).round().astype("datetime64[us]")
    if kind == "boolean":
        return with_gaps(pa.array(values == 1, mask=blank))
    whole = np.where(blank, 0, values)
    if (np.abs(whole) < 2**53).all() and (whole % 1 == 0).all():
        return with_gaps(pa.array(whole.astype(np.int64), mask=blank))
    return values
