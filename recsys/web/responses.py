"""Answers as JSON. The shapes describe the API; no answer is checked against them as it leaves."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple, NotRequired

import numpy as np
import pandas as pd
import pyarrow as pa
from typing_extensions import TypedDict

from recsys.data.catalogue import unwrapped
from recsys.engine import Answer
from recsys.query.public import private_columns
from recsys.requests import Request
from recsys.tables.ids import Id
from recsys.web import caps
from recsys.web.calls import Call

_SAFE_INTEGER = 2**53 - 1
_OF_IDS = frozenset(("user", "item", "neighbour"))
_MARK = 6  # bytes, which are 8 characters of a cursor


class View(NamedTuple):
    """A model as one caller may ask it."""

    answer: Callable[[Request], Answer]
    is_fast: Callable[[Any], bool]
    public_columns: tuple[str, ...] | None  # None with a token


class Scored(TypedDict):
    """With a key for each of the `fields` that were asked for."""

    item: NotRequired[Id]
    user: NotRequired[Id]
    score: float | None
    title: NotRequired[str | None]
    fallback: NotRequired[bool]


class Part(TypedDict):
    contribution: float
    term: NotRequired[str]
    item: NotRequired[Id | None]
    title: NotRequired[str | None]
    rating: NotRequired[float | None]
    reason: NotRequired[str]
    shared_tags: NotRequired[list[str]]


class Noted(TypedDict):
    ignored: NotRequired[list[Id]]


class Page(Noted):
    results: list[Scored]
    next: str | None


class Prediction(Noted):
    prediction: float | None


class Explanation(Noted):
    results: list[Part]


class BatchPart(TypedDict):
    results: list[dict[str, Any]]
    unknown: int
    next_start: int | None


class Problem(TypedDict):
    error: str


def page(call: Call, view: View) -> Page:
    """A cursor holds a digest of each id so far, so a changed model repeats none of them."""
    request, marks = call.request, urlsafe_b64decode(call.cursor)
    n = getattr(request, "n", 0)  # `rank` has one page
    longer = replace(request, n=len(marks) // _MARK + n) if marks else request
    answer = view.answer(longer)
    rows, key = _records(answer.value), next(iter(answer.value))
    if marks:
        shown = {marks[at : at + _MARK] for at in range(0, len(marks), _MARK)}
        rows = [row for row in rows if _mark(row[key]) not in shown][:n]
    marks += b"".join([_mark(row[key]) for row in rows])
    more = 0 < n == len(rows) and len(marks) < caps.PAGING_DEPTH * _MARK
    return _noted(answer, results=rows, next=urlsafe_b64encode(marks).decode() if more else None)


def prediction(call: Call, view: View) -> Prediction:
    answer = view.answer(call.request)
    return _noted(answer, prediction=answer.value)


def explanation(call: Call, view: View) -> Explanation:
    answer = view.answer(call.request)
    return _noted(answer, results=_records(answer.value))


def batch_part(call: Call, view: View) -> BatchPart:
    batch, n = view.answer(call.request).value, getattr(call.request, "n", None)
    most = caps.BATCH_PAIRS if n is None else min(caps.BATCH_LISTS, caps.BATCH_RESULTS // max(n, 1))
    end = min(call.start + (most if view.is_fast(call.request) else caps.SLOW_BATCH), batch.rows)
    starts = range(call.start, end, batch.block_rows)
    blocks = (batch.work(slice(at, min(at + batch.block_rows, end))) for at in starts)
    return {
        "results": [row for block in blocks for row in _records(block)],
        "unknown": batch.unknown,
        "next_start": end if end < batch.rows else None,
    }


def term_vector(call: Call, view: View) -> dict[str, int]:
    return view.answer(call.request).value


def item(call: Call, view: View) -> dict[str, Any]:
    record = view.answer(call.request).value
    return record | {"item": _exact(record["item"])}


def found(call: Call, view: View) -> dict[str, Id]:
    return {"item": _exact(view.answer(call.request).value)}


def saved(call: Call, view: View) -> dict[str, int]:
    return {"changes": view.answer(call.request).value}


def info(call: Call, view: View) -> dict[str, Any]:
    facts = view.answer(call.request).value
    if view.public_columns is not None:
        private = private_columns(facts["columns"], view.public_columns)
        facts["columns"] = {
            name: facts["columns"][name] for name in facts["columns"] if name not in private
        }
    return facts


def health(call: Call, view: View) -> dict[str, Any]:
    facts, wanted = info(call, view), ("version", "age_seconds", "pending_changes", "last_rebuild")
    return {"status": "ok"} | {name: facts.get(name) for name in wanted}


def _noted(answer: Answer, **content: Any) -> Any:
    return content | {"ignored": [*map(_exact, answer.ignored)]} if answer.ignored else content


def _exact(id: Any) -> Any:
    """JavaScript would round a larger number, so it goes as text, which names the same id."""
    return str(id) if type(id) is int and abs(id) > _SAFE_INTEGER else id


def _records(table: pd.DataFrame | dict[str, Any]) -> list[dict[str, Any]]:
    """As `frame.to_dict("records")`, which would take longer than the answer."""
    if isinstance(table, pd.DataFrame):
        table = {str(name): unwrapped(column) for name, column in table.items()}
    columns = {name: _values(column) for name, column in table.items()}
    for name in _OF_IDS.intersection(columns):
        columns[name] = [*map(_exact, columns[name])]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _values(column: Any) -> list[Any]:
    if column.dtype.kind == "M":
        return pa.array(column, from_pandas=True).to_pylist()
    if isinstance(column, np.ndarray) or column.dtype == object:
        return column.tolist()
    return column.__arrow_array__().to_pylist()


@lru_cache(2**16)
def _mark(id: Id) -> bytes:
    return blake2b(str(id).encode(), digest_size=_MARK).digest()
