"""What a word means in a column of each kind."""

import re
from datetime import UTC, datetime
from math import inf, isnan, nextafter

import pandas as pd
import pyarrow as pa

from recsys.data.catalogue import words
from recsys.errors import InputError
from recsys.index.terms import term
from recsys.query.tree import Between, Equals, Node, Tag, Title
from recsys.tables.schema import ColumnKind, folded

_BOOLEANS = {"true": 1.0, "yes": 1.0, "1": 1.0, "false": 0.0, "no": 0.0, "0": 0.0}
_PERIOD = re.compile(r"\d{4}(-\d\d){0,2}")
_EXPECTED = {"number": "a number", "boolean": "true or false", "date": "a date such as 2024-01-31"}


def tag(text: str, prefix: bool) -> Tag:
    return Tag(term(text.strip(" \t")), prefix)


def title(text: str, prefix: bool) -> Title:
    return Title(words(pa.array([text]))[0].as_py().strip(), prefix)


def whole(column: str, text: str, prefix: bool = False) -> Equals:
    return Equals(column, folded(pa.array([text]))[0].as_py(), prefix)


def equal(column: str, kind: ColumnKind, text: str, prefix: bool) -> Node:
    if column == "title":
        return title(text, prefix)
    if kind == "text":
        return whole(column, text, prefix)
    if prefix and text:
        raise InputError(f"{column} holds no text, so * cannot end a value; use [low TO high]")
    return between(column, kind, *["*" if prefix else text] * 2)


def between(column: str, kind: ColumnKind, low: str, high: str, ends: str = "[]") -> Between:
    """`ends` are the brackets: a curly one leaves its end out. `*` is no limit."""
    if kind == "text":
        raise InputError(f"{column} holds text, so it takes no range")
    least, most = -inf, inf
    if low != "*":
        first, last = _span(column, kind, low)
        least = first if ends[0] == "[" else nextafter(last, inf)
    if high != "*":
        first, last = _span(column, kind, high)
        most = last if ends[1] == "]" else nextafter(first, -inf)
    return Between(column, least, most)


def _span(column: str, kind: ColumnKind, text: str) -> tuple[float, float]:
    """The first and last number that a value stands for: a day stands for all its moments."""
    try:
        if kind == "date" and _PERIOD.fullmatch(text):
            period = pd.Period(text)
            return period.start_time.timestamp(), nextafter(
                (period + 1).start_time.timestamp(), -inf
            )
        if kind == "date":
            moment = datetime.fromisoformat(text)
            value = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        else:
            value = _BOOLEANS[text.lower()] if kind == "boolean" else float(text)
        if not isnan(value):
            return value, value
    except (KeyError, ValueError):
        pass
    raise InputError(f"{column} takes {_EXPECTED[kind]}, not {text!r}")
