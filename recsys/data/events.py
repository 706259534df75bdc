"""Events one by one, with their orders. A build learns from them, and keeps their counts."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from recsys.data.ratings import VISITOR, Histories, Ratings, in_order
from recsys.kernels.csr import CSR, Array
from recsys.tables.ids import UNKNOWN, Ids

_MOST_TYPES = 7
NO_ORDER = -1


class EventLog(NamedTuple):
    rows: Histories  # of users, then of guests' orders; an item stands in a row as often as it came
    orders: Array | None = None  # for each entry, a number or NO_ORDER

    def keep(self, wanted: Array) -> EventLog:
        orders = None if self.orders is None else self.orders[wanted]
        return EventLog(self.rows.keep(wanted), orders)


def logged(
    ratings: Ratings, users: Ids, items: Ids, events: pd.DataFrame, guests: pd.DataFrame | None
) -> tuple[Ratings, EventLog]:
    """`ratings` with their counts and their guests, and the log. The tables have a `weight`."""
    log, types = _log(users, items, events, guests)
    totals = log.rows.merged()
    totals = totals.keep(totals.ratings.values > 0)
    assert totals.counts is not None
    assert log.rows.counts is not None
    log = log.keep(log.rows.counts.any(axis=1) & (totals.ratings.locate(log.rows.ratings) >= 0))
    of_users, height = slice(0, len(users)), len(totals.users)
    return replace(
        ratings,
        built_times=ratings.built_times if len(users) or totals.times is None else np.empty(0),
        built_counts=totals.counts[totals.ratings.block(of_users).locate(ratings.built)],
        counted_types=types,
        guests=totals.take(np.arange(len(users), height)) if height > len(users) else None,
    ), log


def _log(
    users: Ids, items: Ids, events: pd.DataFrame, guests: pd.DataFrame | None
) -> tuple[EventLog, list[str]]:
    """With returns and repeated lines, which count for no type; and the types that are counted."""
    owners, height = users.positions(events["user"]), len(users)
    columns = items.positions(events["item"])
    if guests is not None:
        numbers, orders = guests["order"].factorize()
        owners, height = np.append(owners, height + numbers), height + len(orders)
        columns = np.append(columns, items.positions(guests["item"]))
        events = pd.concat([each.drop(columns="item") for each in (events, guests)])
    if not (known := (owners != UNKNOWN) & (columns != UNKNOWN)).all():
        events, owners, columns = events[known], owners[known], columns[known]

    types = events["type"].value_counts() if "type" in events else pd.Series()
    names = sorted(types[types > 0].index[:_MOST_TYPES]) if np.count_nonzero(types) > 1 else []
    kinds = np.zeros(len(events), np.int8)
    if names:
        kinds += pd.Index(names).get_indexer(events["type"]) + 1
    counted = events["weight"].to_numpy() > 0  # a return takes weight away, but is no event
    orders = events["order"].fillna(NO_ORDER).to_numpy(np.int32) if "order" in events else None
    if orders is not None:  # two lines of one order are one purchase
        lines = pd.DataFrame(dict(enumerate((owners, columns, orders, kinds, counted))), copy=False)
        counted &= ~lines.duplicated().to_numpy() | (orders == NO_ORDER)

    times = events["timestamp"].to_numpy(np.float64) if "timestamp" in events else None
    indptr, order = in_order(owners, columns, times, height)
    people = np.arange(height, dtype=np.int32)
    people[len(users) :] = VISITOR
    rows = Histories(
        CSR(indptr, columns[order], events["weight"].to_numpy(np.float64)[order], len(items)),
        None if times is None else times[order],
        people,
        (kinds[order, None] == np.arange(len(names) + 1)) & counted[order, None],
    )
    return EventLog(rows, None if orders is None else orders[order]), names
