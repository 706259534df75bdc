"""Live ratings and events."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from recsys.data.changes import Change
from recsys.data.ratings import Edit, Scale
from recsys.errors import InputError
from recsys.kernels.csr import Array
from recsys.store.ledger import is_known
from recsys.store.updates.draft import Draft, key_of
from recsys.store.version import EVENT_KEYS
from recsys.tables.cells import texts
from recsys.tables.columns import RATINGS
from recsys.tables.id_lists import as_table
from recsys.tables.ratings import event_weights, interactions
from recsys.tables.scale import plausible_range
from recsys.tables.schema import plain
from recsys.tables.sheet import Sheet, shown

_EVENT_IDS = ("eventid", "id")


def ratings(draft: Draft, source: Any) -> Iterator[Change]:
    """A model that has neither ratings nor events takes whichever comes first."""
    held = draft.data.ratings
    value = "rating" if held.scale else "count"
    if isinstance(source, Mapping) and all(isinstance(row, Mapping) for row in source.values()):
        source = [(user, *rated) for user, row in source.items() for rated in row.items()]
    # In an export, a column `type` may be anything. In a row that was typed out, it is the event's.
    typed_out = isinstance(source, list | tuple)
    layout = replace(RATINGS, also=RATINGS.also | {"event": "type"}) if typed_out else RATINGS
    sheet = draft.sheet(as_table(source, ["user", "item", value, "timestamp"]), layout)
    table, _ = interactions(sheet)
    if "rating" in table:
        if held.scale is None:
            raise InputError("this model takes events, and these rows have ratings")
        return _ratings(draft, table, held.scale)
    if held.scale and not held.empty:
        raise InputError("this model takes ratings, and these rows have none")
    return _events(draft, table, sheet)


def held_times(draft: Draft, table: pd.DataFrame) -> tuple[Array, Array]:
    """For each pair: the time of its row in the model, and the latest that this can really be."""
    data = draft.data
    users, items = data.users.positions(table["user"]), data.items.positions(table["item"])
    built = data.ratings.built_time(users, items)
    none = Edit(np.nan, np.nan)
    live = np.array(
        [
            data.ratings.edits.get(user, {}).get(item, none).time
            for user, item in zip(users.tolist(), items.tolist(), strict=True)
        ]
    )
    # An export in a zone ahead of UTC has times that lie in the future.
    return np.fmax(built, live), np.fmax(
        np.minimum(built, draft.snapshot.version.record.built_at), live
    )


def _ratings(draft: Draft, table: pd.DataFrame, scale: Scale) -> Iterator[Change]:
    least, most = plausible_range(scale.low, scale.high, len(draft.data.ratings.built.values))
    values = table["rating"].to_numpy()
    if len(wild := values[(values < least) | (values > most)]):
        raise InputError(
            f"the rating {wild[0]:g} is far outside this model's scale of "
            f"{scale.low:g} to {scale.high:g}"
        )
    written, latest = held_times(draft, table)
    rows, times = np.arange(len(table)), np.full(len(table), draft.now)
    if "timestamp" in table:  # a rating that is older than the one in the model has been replaced
        times = table["timestamp"].to_numpy()
        rows = np.argsort(times, kind="stable")
        rows = rows[~(times < latest)[rows]]
    times = np.fmax(times, written)
    pairs = _pairs(table)
    for pair, row in {pairs[row]: row for row in rows.tolist()}.items():  # the last of each pair
        yield Change("rating", *pair, float(values[row]), float(times[row]), draft.now)


def _events(draft: Draft, table: pd.DataFrame, sheet: Sheet) -> Iterator[Change]:
    weights, held = draft.options.event_weights, draft.data.ratings
    types = [name or None for name in table["type"]] if "type" in table else [None] * len(table)
    if not weights and not held.empty and held.event_types is not None:
        for name in set(types) - {None, *held.event_types}:
            advice = (
                f"it has {', '.join(map(shown, held.event_types[:8]))}; --event-weights adds more"
                if held.event_types
                else "its export has no types, so send the events that it holds with no type"
            )
            raise InputError(f"the model has never seen an event of the type {name!r}: {advice}")
    times = table["timestamp"].tolist() if "timestamp" in table else [None] * len(table)
    identities = zip(_pairs(table), types, table["count"], times, strict=True)
    changes = [
        Change(
            "event", user, item, weight, draft.now if at is None else at, draft.now, type, count,
            _key(user, item, type, count, at, others),
        )
        for ((user, item), type, count, at), weight, others in zip(
            identities, event_weights(table, weights).tolist(), _other_fields(sheet), strict=True
        )
        if weight
    ]  # fmt: skip
    again = is_known(
        [change.key or 0 for change in changes], draft.snapshot.model.trained.get(EVENT_KEYS)
    )
    return (change for change, known in zip(changes, again, strict=True) if not known)


def _pairs(table: pd.DataFrame) -> list[tuple[str, str]]:
    users, items = table["user"].tolist(), table["item"].tolist()
    return [(str(user), str(item)) for user, item in zip(users, items, strict=True)]


def _other_fields(sheet: Sheet) -> list[dict[str, str]]:
    """For each row, its filled cells that a change does not hold."""
    kept, others = ~sheet.left_out, sheet.others()
    if "order" in sheet:
        others.append((sheet.name("order"), sheet["order"]))
    columns = {plain(name): texts(cells).filter(kept).to_pylist() for name, cells in others}
    return [
        {name: cells[row] for name, cells in columns.items() if cells[row]}
        for row in range(np.count_nonzero(kept))
    ]


def _key(
    user: str, item: str, type: str | None, count: float, at: float | None, others: dict[str, str]
) -> int | None:
    """Events with one id, or else with the same fields and stated time, are one."""
    for name in _EVENT_IDS:
        if name in others:
            return key_of(user, item, type, others[name])
    return None if at is None else key_of(user, item, type, count, at, sorted(others.items()))
