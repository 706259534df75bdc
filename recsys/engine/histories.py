"""Whom a question is about: a stored user, a visitor with a history, or a user with a basket."""

import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from math import isfinite, nan
from typing import Any

import numpy as np

from recsys import limits
from recsys.data.dataset import Dataset
from recsys.data.ratings import VISITOR, Histories
from recsys.errors import InputError, UnknownIdError
from recsys.kernels.csr import CSR, Array
from recsys.requests import History
from recsys.store.live import Snapshot
from recsys.tables.ids import UNKNOWN, Id, as_integer, id_text

Given = tuple[float, float]
"""A rating, with NaN for "liked", or the weight of some events; and how many they are."""


def history_of(
    now: Snapshot, user: object, history: History | None, fallback: bool = False
) -> tuple[Histories, list[Id]]:
    """And the unknown items that were left out. With `fallback`, an unknown user is a visitor."""
    if user is None and history is None:
        raise InputError("name a user, or give a history")
    data, position = now.data, VISITOR
    if user is not None:
        try:
            position = data.user(user)
        except UnknownIdError:
            if not fallback:
                raise
    users = np.array([position], np.int32)
    if position == VISITOR:
        stored = data.ratings.as_built.regrouped(np.zeros(2, np.int64), users[:0], users)
    else:
        stored = data.ratings.histories(users)
    if history is None:
        return stored, []
    given = entries(now.ids.history(history), data.ratings.scale is None, now.model.usual_event)
    items, ignored = known_items(data, list(given), fallback or position != VISITOR)
    values = [value for value, at in zip(given.values(), items, strict=True) if at != UNKNOWN]
    visit = followed_by(stored, items[items != UNKNOWN], values, data.ratings.scale is None)
    return visit, ignored


def known_items(data: Dataset, named: Sequence[str], may_be_none: bool) -> tuple[Array, list[Id]]:
    """The position of each item, or `UNKNOWN`; and the unknown ones, which are to be ignored."""
    positions = data.find_items(named)
    unknown = [item for item, at in zip(named, positions.tolist(), strict=True) if at == UNKNOWN]
    return positions, ignored(unknown, len(named), may_be_none, data.items.integers)


def ignored(unknown: Sequence[str], named: int, may_be_none: bool, integers: bool) -> list[Any]:
    """One unknown item must not fail a basket, but one with no known item is likely a mistake."""
    if unknown and len(unknown) == named and not may_be_none:
        raise UnknownIdError(f"unknown item {unknown[0]!r}")
    return [as_integer(item) if integers else item for item in unknown]


def entries(history: History, events: bool, usual_event: float = 1.0) -> dict[str, Given]:
    """By item, oldest first. Repeated events add up, and one with no value has the usual size."""
    if isinstance(history, str | bytes) or not isinstance(history, Iterable):
        history = [history]
    pairs = history.items() if isinstance(history, Mapping) else ((item, None) for item in history)
    given = list(islice(pairs, limits.HISTORY_SIZE + 1))
    if len(given) > limits.HISTORY_SIZE:
        raise InputError(f"a history holds at most {limits.HISTORY_SIZE:,} items")
    values: dict[str, Given] = {}
    for item, value in given:
        text = id_text(item)
        total, count = values.pop(text, (0.0, 0.0))
        number, size = _number(text, value, events), usual_event if value is None else 1
        values[text] = (total + number * size, count + number) if events else (number, 1)
    return values


def _number(item: str, value: Any, events: bool) -> float:
    if value is None:
        return 1.0 if events else nan
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = nan
    if not isfinite(number) or abs(number) > limits.RATING_SIZE or (events and number <= 0):
        wanted = "a count above 0, as this model holds events" if events else "a rating"
        raise InputError(
            f"the history gives item {item!r} the value {value!r}, which is not {wanted}"
        )
    return number


def followed_by(stored: Histories, items: Array, given: list[Given], events: bool) -> Histories:
    old, times, counts = stored.ratings, stored.times, stored.counts
    values, given_counts = np.array(given, float).reshape(-1, 2).T
    if len(old.indices) and not events:  # liking an item again leaves its rating as it is
        rated = old.at(CSR.single(items, values, old.width))
        values = np.where(np.isnan(values), rated, values)
        stored = stored.keep(~np.isin(old.indices, items))
        old, times = stored.ratings, stored.times
    if times is not None:
        times = np.append(times, np.full(len(items), max(time.time(), times.max(initial=0))))
    if counts is not None:
        counts = np.concatenate((counts, np.zeros((len(items), counts.shape[1]), np.float32)))
        counts[len(old.indices) :, 0] = given_counts
    rows = CSR.single(np.append(old.indices, items), np.append(old.values, values), old.width)
    both = Histories(rows, times, stored.users, counts)
    return both.merged() if events and len(old.indices) else both
