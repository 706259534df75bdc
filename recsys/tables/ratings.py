"""A sheet of ratings or events as one row per user and item."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recsys import limits
from recsys.errors import InputError
from recsys.tables import doubts
from recsys.tables.cells import Floats, distinct, matches, numbers, texts
from recsys.tables.chunks import converted, in_threads, shares
from recsys.tables.id_columns import IdCells, id_column, ids
from recsys.tables.model import FileSummary, Tables
from recsys.tables.scale import DISLIKE, is_pile_below_scale, plausible_range, usual_range
from recsys.tables.sheet import Mask, Sheet, as_mask, is_blank, shown
from recsys.tables.times import seconds

_CATEGORIES_FROM_ROWS = 1_000_000
_YES, _NO = r"(?i)^ *(true|yes|t|y) *$", r"(?i)^ *(false|no|f|n) *$"


def ratings_table(sheet: Sheet) -> tuple[Tables, FileSummary]:
    """The `ratings`, `events` and `guests` of an export."""
    rows, guests = interactions(sheet, of_export=True)
    summary = sheet.summary()
    sheet.grid.columns = []  # merging needs the memory
    pa.default_memory_pool().release_unused()
    if "rating" in rows:
        ratings = merge_repeats(rows)
        summary.repeats = len(rows) - len(ratings)
        summary.scale = [float(rows["rating"].min()), float(rows["rating"].max())]
        return Tables(ratings), summary
    counted = weighted(rows, sheet.options.event_weights)
    merged = added_up(counted)
    summary.repeats = len(counted) - len(merged)
    summary.guests = 0 if guests is None else len(guests)
    if (undone := merged["weight"] <= 0).any():
        sheet.warn(f"left out {undone.sum():,} pairs of user and item that add up to 0 or less")
        merged = _only(merged, ~undone.to_numpy())
    if "type" in rows:
        present = (each["type"].unique() for each in (rows, guests) if each is not None)
        summary.event_types = sorted(set().union(*present))
    doubts.refuse_dislikes_as_interest(sheet, summary.event_types)
    if len(summary.event_types) > 1 and not sheet.options.event_weights:
        listed = ", ".join(map(shown, summary.event_types[:8]))
        sheet.warn(f"the events {listed} all count as interest; --event-weights can leave some out")
    tell_more = "type" in rows or "order" in rows or len(merged) < len(rows)
    return Tables(merged, events=rows if tell_more else None, guests=guests), summary


def interactions(sheet: Sheet, of_export: bool = False) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The rows that are not left out, and apart from them an export's rows by guests.

    They have `user`, `item`, `rating` or `count`, and maybe `type`, `timestamp` and `order`.
    """
    choose_kind(sheet)
    if "rating" in sheet:
        _leave_out_unrated(sheet)
    else:
        doubts.refuse_telling_columns(sheet, of_export)
    takes_guests = of_export and "order" in sheet
    users, items = ids(sheet, "user", blank_ok=takes_guests), ids(sheet, "item")
    values: dict[str, Any] = {"rating": _ratings(sheet)} if "rating" in sheet else _events(sheet)
    if "time" in sheet:
        values["timestamp"] = seconds(sheet, sheet.name("time"), sheet["time"])
        problem = f"the {sheet.name('time')} {{}} is not a date or time"
        sheet.refuse(~np.isfinite(values["timestamp"]), problem, sheet["time"], "time")
    if of_export and "rating" in sheet:
        _skip_wild(sheet, values["rating"])
    by_guest = np.zeros(len(sheet.left_out), bool)
    if takes_guests:
        values["order"] = _orders(sheet)
        by_guest = by_guest if isinstance(users, np.ndarray) else as_mask(users.is_null())
        problem = f"the user is blank, and so is the {sheet.name('order')}"
        sheet.refuse(by_guest & (values["order"] < 0), problem)

    def table(kept: Mask, **named: IdCells) -> pd.DataFrame:
        large = len(kept) >= _CATEGORIES_FROM_ROWS
        columns = {role: id_column(cells, kept, large) for role, cells in named.items()}
        rest = values if kept.all() else {name: column[kept] for name, column in values.items()}
        return pd.DataFrame(columns | rest, copy=False)

    by_guest = by_guest & ~sheet.left_out
    rows = table(~sheet.left_out & ~by_guest, user=users, item=items)
    return rows, table(by_guest, item=items) if by_guest.any() else None


def weighted(events: pd.DataFrame, by_type: Mapping[str, float]) -> pd.DataFrame:
    """Events with a `weight` in place of their `count`, and without those that weigh nothing."""
    weights = event_weights(events, by_type)
    rows = events.assign(count=weights).rename(columns={"count": "weight"})
    return after_dislikes(rows if weights.all() else _only(rows, weights != 0))


def after_dislikes(rows: pd.DataFrame) -> pd.DataFrame:
    """Weighted events without those that came before a dislike of their user and item."""
    if "weight" not in rows or not (dislikes := rows["weight"].to_numpy() == DISLIKE).any():
        return rows
    pairs = _pairs(rows["user" if "user" in rows else "order"], rows["item"])
    # At one time, a dislike counts as the later.
    order = (
        np.lexsort((dislikes, rows["timestamp"])) if "timestamp" in rows else np.arange(len(rows))
    )
    places = np.argsort(order)
    last = pd.Series(np.where(dislikes, places, -1)).groupby(pairs).transform("max")
    return _only(rows, places >= last.to_numpy())


def added_up(events: pd.DataFrame) -> pd.DataFrame:
    """Weighted events as one row per user and item."""
    return merge_repeats(events.drop(columns=["type", "order"], errors="ignore"))


def event_type(written: str) -> str:
    return normalize("NFKC", written).strip().casefold()


def event_weights(events: pd.DataFrame, by_type: Mapping[str, float]) -> Floats:
    """Each event's count times the weight of its type, which is 1 unless `by_type` names it."""
    counts: Floats = events["count"].to_numpy()
    if "type" not in events or not by_type:
        return counts
    given = {event_type(name): weight for name, weight in by_type.items()}
    types = pd.Categorical(events["type"])
    weights = np.array([*(given.get(name, 1) for name in types.categories), 1])[types.codes]
    return np.where(weights < 0, DISLIKE * (counts > 0), counts * weights)


def choose_kind(sheet: Sheet) -> None:
    """Keep the roles of either ratings or events."""
    options = sheet.options
    weighed = options.event_weights or options.count_column or options.event_column
    if options.rating_column and (weighed or options.events):
        raise InputError("--rating-column reads ratings, so it cannot go with options for events")
    if options.events or (weighed and ("count" in sheet or "event" in sheet)):
        sheet.roles.pop("rating", None)
    elif "rating" in sheet:
        for role in ("count", "event", "order"):
            sheet.roles.pop(role, None)


def _finite(sheet: Sheet, role: str) -> Floats:
    values = numbers(sheet, sheet[role])
    sheet.refuse(~np.isfinite(values), f"the {role} {{}} is not a number", sheet[role], role)
    return values


def _leave_out_unrated(sheet: Sheet) -> None:
    if (marker := sheet.options.unrated) in (None, "none"):
        return
    unrated = is_blank(sheet["rating"]) | as_mask(pc.equal(texts(sheet["rating"]), marker))
    with suppress(ValueError):
        unrated = unrated | (float(str(marker)) == numbers(sheet, sheet["rating"]))
    if count := np.count_nonzero(unrated & ~sheet.left_out):
        sheet.warn(f"{sheet.grid.source}: left out {count:,} rows with no rating")
        sheet.left_out = sheet.left_out | unrated


def _ratings(sheet: Sheet) -> Floats:
    first = texts(sheet["rating"][:1000])
    if 2 * matches(first, f"{_YES}|{_NO}").sum() > matches(first, ".").sum():
        answers = texts(sheet["rating"])
        yes, no = matches(answers, _YES), matches(answers, _NO)
        sheet["rating"] = pa.chunked_array([pa.array(yes, mask=~yes & ~no)])
    ratings = _finite(sheet, "rating")
    huge = (ratings > limits.RATING_SIZE) | (ratings < -limits.RATING_SIZE)
    if (count := np.count_nonzero(huge & ~sheet.left_out)) > sheet.rows / 2:
        raise InputError(
            f"{sheet.grid.source}: the rating column holds epoch times, such as "
            f"{ratings[huge][0]:.0f}; name the columns with --time-column or --rating-column"
        )
    if count:
        sheet.refuse(huge, f"the rating {{}} is beyond {limits.RATING_SIZE:,}", sheet["rating"])
    return ratings


def _skip_wild(sheet: Sheet, ratings: Floats) -> None:
    usable = ratings[~sheet.left_out] if sheet.left_out.any() else ratings
    if len(usable) >= 3:
        low, high = usual_range(usable)
        least, most = plausible_range(low, high, len(usable))
        problem = f"the rating {{}} is far outside the others' scale of {low:g} to {high:g}"
        sheet.skip((ratings < least) | (ratings > most), problem, sheet["rating"])
        if low in (0, -1) and not sheet.options.unrated and is_pile_below_scale(usable, low):
            raise InputError(
                f"{sheet.grid.source}: {np.count_nonzero(usable == low):,} ratings are {low:g}, "
                f"which may stand for no rating; --unrated {low:g} leaves those rows out, "
                "--unrated none keeps them as the worst, and --events reads all rows as interest"
            )


def _events(sheet: Sheet) -> dict[str, Any]:
    counts = np.ones(len(sheet.left_out))
    if "count" in sheet:
        counts = _finite(sheet, "count")
        problem = f"the count {{}} is beyond {limits.COUNT_SIZE:,}"
        sheet.refuse(np.abs(counts) > limits.COUNT_SIZE, problem, sheet["count"])
    if "event" not in sheet:
        return {"count": counts}
    written, rows = distinct(sheet["event"])
    types = pd.Categorical([event_type(name) for name in written.to_pylist()]).take(rows)
    if weighed := [*map(event_type, sheet.options.event_weights)]:
        problem = "the event {} has no weight in --event-weights, where 0 leaves it out"
        sheet.refuse(~types.isin(weighed), problem, sheet["event"])
    return {"count": counts, "type": types}


def _orders(sheet: Sheet) -> NDArray[np.int32]:
    """A number for each order or session, and -1 for a blank."""
    written, rows = distinct(sheet["order"])
    return np.where(is_blank(written)[rows], -1, rows).astype(np.int32)


def _pairs(owners: pd.Series, items: pd.Series) -> NDArray[np.int64]:
    """Numbers that are equal where both ids are."""
    pairs = np.left_shift(_codes(owners), 31, dtype=np.int64)
    pairs |= _codes(items)
    return pairs


def _codes(column: pd.Series) -> NDArray[np.integer]:
    """Numbers below 2**31."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.codes
    if column.dtype == np.int64 and column.to_numpy().view(np.uint64).max() < 2**31:
        return column.to_numpy()
    return column.factorize()[0]


def merge_repeats(table: pd.DataFrame) -> pd.DataFrame:
    """Keep each pair's latest row, with the sum of its weights if it has any."""
    if len(table) < 2:
        return table
    pairs = _pairs(table["user"], table["item"])
    if (pairs[1:] > pairs[:-1]).all():
        return table
    ordered = np.sort(pairs)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return table
    del ordered
    parts = pa.chunked_array(shares(pa.array(pairs)))
    rows = np.flatnonzero(converted(parts, lambda part: pc.is_in(part, pa.array(repeated)), bool))
    times = [table["timestamp"].to_numpy()[rows]] if "timestamp" in table else []
    rows = rows[np.lexsort([*times, pairs[rows]])]
    starts = np.flatnonzero(np.diff(pairs[rows], prepend=-1))
    latest = rows[np.append(starts[1:], len(rows)) - 1]
    if "weight" in table:
        weights = table["weight"].to_numpy(copy=True)
        weights[latest] = np.add.reduceat(weights[rows], starts)
        table = table.assign(weight=weights)
    kept = np.ones(len(table), bool)
    kept[rows] = False
    kept[latest] = True
    return _only(table, kept)


def _only(table: pd.DataFrame, kept: Mask) -> pd.DataFrame:
    """Several times as fast as `table[kept]`."""
    columns = in_threads(lambda column: column[kept], [table[name].array for name in table])
    return pd.DataFrame(dict(zip(table, columns, strict=True)), copy=False)
