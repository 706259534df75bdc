"""Columns of dates and times as seconds since 1970. Times without a zone count as UTC."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from recsys.errors import InputError
from recsys.tables.cells import Floats, distinct, numbers
from recsys.tables.chunks import converted
from recsys.tables.frames import TEXT
from recsys.tables.sheet import Sheet, is_text, shown

_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b,?(.*)")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WHOLE_DATE = re.compile(
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d{{8}}T\d"
    rf"|([a-z]+,? )?(\d\d?\w*[-. ]+{_MONTH}[-, ]+\d\d|{_MONTH} +\d\d?\w*,? .*\d{{4}})",
    re.IGNORECASE,
)
_ZONE = re.compile(r" ?(?:UTC|GMT) ?([-+])(\d\d?):?(\d\d)?( \(.*\))?$", re.IGNORECASE)
_YEAR_5000 = 1e11
_SPREADSHEET_1970 = 25_569


def is_date(text: str) -> bool:
    return bool(_YEAR_LAST.match(text) or _WHOLE_DATE.match(text))


def seconds(sheet: Sheet, name: str, cells: pa.ChunkedArray) -> Floats:
    """Cells as epoch seconds, with NaN for those that are no time."""
    times = _seconds(sheet, cells)
    # A spreadsheet counts days since 1900; as seconds, all these would fall on 1 January 1970.
    days = len(times) and 20_000 < np.fmax.reduce(times) < 60_000 and np.nanmin(times) > 20_000
    if days and sheet.grid.untyped and ("date" in name.casefold() or (times % 1 > 0).any()):
        return np.round((times - _SPREADSHEET_1970) * 86_400)
    return times


def _seconds(sheet: Sheet, cells: pa.ChunkedArray) -> Floats:
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return _from_stamps(cells)
    if not is_text(cells):
        return _from_numbers(numbers(sheet, cells))
    with suppress(pa.ArrowInvalid):
        cells[:1].cast(pa.int64())  # A cast goes on to the end even after it has failed.
        return _from_numbers(converted(cells, lambda chunk: chunk.cast(pa.int64()), np.float64))
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            return _from_stamps(cells, zone)
    values, rows = distinct(cells)
    spelled = [_ZONE.sub(_offset, " ".join(text.split())) for text in values.to_pylist()]
    dated = _from_dates(_year_first(sheet, spelled, rows))
    if not (undated := np.isnan(dated)[rows]).any():
        return dated[rows]
    return np.where(undated, _from_numbers(numbers(sheet, cells)), dated[rows])


def _offset(zone: re.Match[str]) -> str:
    """dateutil would read `UTC+2` as POSIX does, as two hours behind."""
    return f"{zone[1]}{zone[2]:0>2}:{zone[3] or '00'}"


def _from_stamps(stamps: pa.ChunkedArray, zone: str | None = None) -> Floats:
    """From timestamps, dates or ISO text, which has to name a zone just if `zone` does."""

    def convert(chunk: pa.Array) -> Floats:
        micros = chunk.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())
        return np.asarray(micros) / 1e6

    convert(stamps[:1])
    return converted(stamps, convert, np.float64)


def _from_numbers(times: Floats) -> Floats:
    """Seconds from seconds, milli-, micro- or nanoseconds, or dates written as 20240131."""
    low, high = np.fmin.reduce(times, initial=np.inf), np.fmax.reduce(times, initial=-np.inf)
    if 1900_01_01 <= low <= high <= 2100_01_01 or 1900e10 <= low <= high <= 2100e10:
        form = "%Y%m%d" if high < 1e8 else "%Y%m%d%H%M%S"
        dates = pd.to_datetime(pd.Series(times).map("{:.0f}".format), format=form, errors="coerce")
        if dates.count() == np.count_nonzero(~np.isnan(times)):
            return _from_stamps(pa.chunked_array([pa.array(dates)]))
    if high < _YEAR_5000:
        return times
    units = np.searchsorted(_YEAR_5000 * np.array([1, 1e3, 1e6]), times, side="right")
    scaled: Floats = times / 1000.0**units
    return scaled


def _year_first(sheet: Sheet, spelled: list[str], rows: np.ndarray) -> list[str]:
    """Dates like 31/01/2024 as 2024-01-31, in the one order that the whole column allows."""
    parts = [_YEAR_LAST.fullmatch(text) for text in spelled]
    found = [part for part in parts if part]
    order = sheet.options.date_order
    if order is None:
        day_first = any(int(part[1]) > 12 or part[2] == "." for part in found)
        month_first = any(int(part[3]) > 12 for part in found)
        unclear = np.array([bool(part and int(part[1]) != int(part[3])) for part in parts], bool)
        if day_first == month_first and unclear.any():
            row = int(unclear[rows].argmax())
            raise InputError(
                f"{sheet.where(row)}: cannot tell the day from the month in "
                f"{shown(spelled[rows[row]])}; use --date-order dmy or --date-order mdy"
            )
        order = "dmy" if day_first else "mdy"

    def iso(part: re.Match[str]) -> str:
        day, month = (part[1], part[3]) if order == "dmy" else (part[3], part[1])
        century = "" if len(part[4]) == 4 else "19" if part[4] >= "69" else "20"
        return f"{century}{part[4]}-{month:0>2}-{day:0>2}{part[5]}"

    return [iso(part) if part else text for part, text in zip(parts, spelled, strict=True)]


def _from_dates(spelled: list[str]) -> Floats:
    # pandas would also take "now", "May" or "12:30" and fill in the rest.
    dates = pd.Series([text if _WHOLE_DATE.match(text) else None for text in spelled], dtype=TEXT)
    stamps = pd.to_datetime(dates, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    # It would also swap the parts of 2024-13-01 until they fit.
    rest = stamps.isna() & dates.notna() & ~dates.str.match(r"\d{4}\D(1[3-9]|[2-9]\d)", na=False)
    if rest.any():
        with warnings.catch_warnings(action="ignore"):
            others = pd.to_datetime(dates[rest], format="mixed", utc=True, errors="coerce")
        stamps = stamps.fillna(others.dt.as_unit("us"))
    return _from_stamps(pa.chunked_array([pa.array(stamps)]))
