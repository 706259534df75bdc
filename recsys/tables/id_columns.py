"""Columns of cells as ids, which keep leading zeros and all their digits."""

from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recsys import limits
from recsys.errors import InputError
from recsys.tables.cells import distinct, matches, plain_decimals
from recsys.tables.chunks import converted
from recsys.tables.frames import TEXT
from recsys.tables.ids import id_array
from recsys.tables.sheet import Mask, Sheet, as_mask, is_text, shown

IdCells: TypeAlias = NDArray[np.integer] | pa.ChunkedArray

_WHOLE = r"^(0|-?[1-9]\d*)([.,](00?|0{4,}))?$"  # 1.000 may be a thousand.
_ROUNDED = r"^-?\d([.,]\d+)?[eE]\+\d\d$"
_GROUPED = r"^[1-9]\d{0,2}([,. \x{a0}\x{202f}]\d{3})+$"
_PLACEHOLDER = r"(?i)^(nan|na|<na>|n/a|null|none|undefined|inf|-|\\N|#[a-z/0]+[!?]|#n/a)$"
_ENOUGH_TO_TELL = 5


def ids(sheet: Sheet, role: str, blank_ok: bool = False) -> IdCells:
    """A column of ids, as integers or coded text. Rows without a usable one are refused."""
    cells = sheet[role]
    if pa.types.is_floating(cells.type):
        cells = _from_floats(sheet, role)
    if pa.types.is_decimal(cells.type) and cells.type.scale:
        cells = plain_decimals(cells)
    if not cells.null_count and (is_text(cells) or pa.types.is_integer(cells.type)):
        with suppress(pa.ArrowInvalid):
            return converted(cells, _plain_integers, np.int64)
    if pa.types.is_nested(cells.type):
        raise InputError(f"{sheet.grid.source}: each {role} id must be one number or text")
    values, rows = distinct(cells)
    usable = _used(rows[~sheet.left_out] if sheet.left_out.any() else rows, len(values))

    def refuse(bad: Mask, problem: str) -> None:
        if (bad := bad & usable).any():
            sheet.refuse(bad[rows], f"the {role} {problem}", cells, role)
            usable[bad] = False

    blank = as_mask(pc.equal(values, ""))
    if not blank_ok:
        refuse(blank, "is blank")
    usable[blank] = False
    too_long = as_mask(pc.greater(pc.utf8_length(values), limits.ID_LENGTH))
    refuse(too_long, f"{{}} is longer than {limits.ID_LENGTH:,} characters")
    refuse(matches(values, _ROUNDED), "{} lost digits as a float; export ids as text")
    if sheet.grid.untyped:
        whole = matches(values, _WHOLE)
        if blank_ok and whole.sum() >= _ENOUGH_TO_TELL:  # as databases write a blank
            missing = matches(values, _PLACEHOLDER)
            usable[missing & (whole | missing)[usable].all()] = False
        for bad, problem in _damaged_numbers(values, whole & usable, ~whole & usable):
            refuse(bad, problem)
        if whole[usable].all():
            # pandas writes whole numbers as 7.0 once their column has held a blank.
            values = pc.replace_substring_regex(values, r"[.,]0+$", "")
        else:
            _warn_of_strays(sheet, role, values.filter(usable))
    # Cells that differed only in their padding are now the same.
    merged = pc.if_else(usable, values, None).dictionary_encode()
    if len(merged.dictionary) == len(values):  # then the rows' places hold as they are
        return pa.chunked_array([pa.DictionaryArray.from_arrays(rows, values, safe=False)])
    return pa.chunked_array([merged.take(rows)])


def _used(places: NDArray[np.integer], count: int) -> Mask:
    used = np.zeros(count, bool)
    used[places] = True
    return used


def _damaged_numbers(values: pa.Array, whole: Mask, others: Mask) -> list[tuple[Mask, str]]:
    """What exports leave in a column of whole numbers, if nothing else there is text."""
    placeholders, grouped = matches(values, _PLACEHOLDER), matches(values, _GROUPED)
    if whole.sum() < _ENOUGH_TO_TELL or not (placeholders | grouped)[others].all():
        return []
    return [
        (placeholders, "is {}, where all others are numbers"),
        (grouped, "{} has a thousands separator; export ids as plain digits"),
    ]


def _warn_of_strays(sheet: Sheet, role: str, values: pa.Array) -> None:
    strays = matches(values, _PLACEHOLDER)
    if not strays.any():
        strays = ~matches(values, r"^-?\d+$")
    if strays.any() and strays.sum() <= min(3, len(values) / _ENOUGH_TO_TELL):
        stray = shown(values.filter(strays)[0].as_py())
        sheet.warn(
            f"{sheet.grid.source}: took {stray} for a {role} id, though it is unlike the rest"
        )


def _plain_integers(cells: pa.Array) -> pa.Array:
    """The cells as numbers, if that loses nothing: Arrow alone would read 007 and 0x7 as 7."""
    cells[:1].cast(pa.int64())  # A cast goes on to the end even after it has failed.
    if is_text(cells) and pc.any(pc.not_equal(cells.filter(pc.less(cells, "1")), "0")).as_py():
        raise pa.ArrowInvalid
    return cells.cast(pa.int64())


def _from_floats(sheet: Sheet, role: str) -> pa.ChunkedArray:
    values = sheet[role].to_numpy()
    inexact = np.abs(values) >= 2.0 ** (np.finfo(values.dtype).nmant + 1)
    sheet.refuse(inexact, f"the {role} {{}} lost digits as a float; keep ids as text", sheet[role])
    missing = inexact | np.isnan(values)
    values = np.where(missing, 0, values)
    if (values % 1 == 0).all():
        return pa.chunked_array([pa.array(values.astype(np.int64), mask=missing)])
    spelled = [str(value).removesuffix(".0") for value in values]
    return pa.chunked_array([pa.array(spelled, mask=missing)])


def id_column(
    values: IdCells, rows: Mask | NDArray[np.intp] | None = None, coded: bool = False
) -> Any:
    """The ids in some rows, or in all, for a DataFrame. `coded` makes text a Categorical."""
    if rows is not None and rows.dtype == bool:
        rows = None if rows.all() else np.flatnonzero(rows)
    values = values if rows is None else values.take(rows)
    if isinstance(values, np.ndarray):
        return values
    if values.null_count:
        present = as_mask(values.is_valid())
        places = np.where(present, present.cumsum() - 1, -1)
        return pd.array(id_column(values, present)).take(places, allow_fill=True)
    if not pa.types.is_dictionary(values.type):
        known = id_array(values)
        return pd.array(known, dtype=TEXT) if is_text(known) else np.array(known)
    # Only the rows that are kept decide whether all ids are integers.
    encoded = values.chunk(0)
    used = _used(codes := encoded.indices.to_numpy(), len(encoded.dictionary))
    if not used.all():
        codes = (used.cumsum() - 1)[codes]
    names = id_column(pa.chunked_array([encoded.dictionary.filter(used)]))
    if coded and not isinstance(names, np.ndarray):
        return pd.Categorical.from_codes(codes, names, validate=False)
    return names.take(codes)
