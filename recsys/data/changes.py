"""Live changes, and the one overlay that lays them over a dataset."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from math import isnan, nan
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from recsys.data.catalogue import Catalogue
from recsys.data.dataset import Dataset
from recsys.data.ratings import Edit, Ratings
from recsys.data.tags import Tags, row_counts
from recsys.data.text import Text
from recsys.tables.ids import UNKNOWN, Ids
from recsys.tables.scale import DISLIKE
from recsys.tables.schema import find_column, kind_of

Kind = Literal[
    "rating",
    "event",
    "remove_rating",
    "item",
    "tags",
    "column_tags",  # replaces the tags of the items' column, and leaves those of the tags file
    "add_tags",
    "remove_item",
    "remove_user",
]
OF_RATINGS = ("rating", "event", "remove_rating")
OF_TAGS = ("tags", "column_tags", "add_tags")


class Change(NamedTuple):
    kind: Kind
    user: str | None
    item: str | None
    value: Any  # a rating, an event's weight, {column: value} or a list of terms
    time: float  # when it happened, if the caller said so
    received: float
    type: str | None = None  # an event's
    quantity: float | None = None  # an event's count, which its type turns into a weight
    key: int | None = None  # the same for a change that is sent again
    restated: bool = False  # it changes nothing now, but must outlast an export from before it
    stems: str | None = None  # as JSON, for those of an item's words that were new to the model


def overlay(data: Dataset, changes: Sequence[Change]) -> Dataset:
    """`data` after some changes. It shares what they leave alone, and is itself left as it was."""
    if not changes:
        return data
    first = next((change.kind for change in changes if change.kind in ("rating", "event")), None)
    if data.ratings.empty and first == "event":
        data = replace(data, ratings=replace(data.ratings, scale=None))
    misfit = "event" if data.ratings.scale else "rating"
    changes = [change for change in changes if change.kind != misfit]
    adding = [change for change in changes if not change.kind.startswith("remove")]
    users = data.users.extended(change.user for change in adding if change.user is not None)
    items = data.items.extended(change.item for change in adding if change.item is not None)
    user_at = _positions(users, (change.user for change in changes))
    item_at = _positions(items, (change.item for change in changes))
    of_users, of_items = [], []
    for change in changes:
        user, item = user_at[change.user], item_at[change.item]
        if UNKNOWN not in (user, item):
            if change.user is None:
                of_items.append((item, change))
            else:
                of_users.append((user, item, change))

    catalogue = _catalogue(data.catalogue, len(items), of_items)
    ratings, removed_users = _ratings(data, len(users), catalogue, of_users)
    tags = _tags(data.tags, items, of_items)
    text = data.text and _text(data.text, tags, catalogue, of_items)
    return Dataset(users, items, ratings, tags, catalogue, removed_users, text=text)


def _positions(ids: Ids, texts: Iterable[str | None]) -> dict[str | None, int]:
    distinct = [text for text in dict.fromkeys(texts) if text is not None]
    return {None: 0} | dict(zip(distinct, ids.positions(distinct).tolist(), strict=True))


def _ratings(
    data: Dataset, user_count: int, catalogue: Catalogue, changes: list[tuple[int, int, Change]]
) -> tuple[Ratings, frozenset[int]]:
    old = data.ratings
    rows: dict[int, dict[int, Edit]] = {}
    type_at: dict[str | None, int] = {name: at for at, name in enumerate(old.counted_types, 1)}
    erased, removed = set(old.erased), set(data.removed_users)
    for user, item, change in changes:
        if change.kind == "remove_user":
            rows[user] = {}
            erased.add(user)
            removed.add(user)
            continue
        if user not in rows:
            rows[user] = dict(old.edits.get(user, {}))
        if change.kind == "remove_rating":
            rows[user][item] = Edit(nan, change.time)
            continue
        removed.discard(user)
        if change.kind == "rating":
            rows[user][item] = Edit(change.value, change.time)
        else:
            before = rows[user].get(item, Edit(0, change.time, adds=True))
            if change.value == DISLIKE:  # it cancels what came before
                before = Edit(0, before.time)
            so_far = 0 if isnan(before.value) else before.value
            at = type_at.get(change.type, 0)
            counts = {**before.counts, at: before.counts.get(at, 0) + (change.value > 0)}
            rows[user][item] = Edit(
                so_far + change.value, max(before.time, change.time), before.adds, counts
            )
    types = {change.type for _, _, change in changes if change.type is not None}
    ratings = replace(
        old,
        event_types=None if old.event_types is None else sorted(types.union(old.event_types)),
        built=old.built.resized(user_count, len(catalogue.removed)),
        edits={**old.edits, **rows} if rows else old.edits,
        erased=frozenset(erased),
        hidden=catalogue.removed if catalogue.removed.any() else None,
    )
    return ratings, frozenset(removed)


def _tags(old: Tags, items: Ids, changes: list[tuple[int, Change]]) -> Tags:
    changes = [(item, change) for item, change in changes if change.kind != "item"]
    if not changes and len(items) == old.item_count:
        return old
    named = [name for _, change in changes if change.kind in OF_TAGS for name in change.value]
    terms = old.terms.extended(named)
    term_at = _positions(terms, named)
    edits = {**old.edits, **{item: {} for item in range(old.item_count, len(items))}}
    column_edits = dict(old.column_edits)
    new = replace(old, terms=terms, ranks=items.ranks, edits=edits, column_edits=column_edits)
    for item, change in changes:
        given = Counter(term_at[name] for name in change.value or ())
        counts, of_column = Counter(new.counts_of(item)), Counter(new.column_counts_of(item))
        if change.kind == "add_tags":
            edits[item] = counts + given
        elif change.kind == "column_tags":
            edits[item], column_edits[item] = counts - of_column + given, given
        else:
            edits[item], column_edits[item] = given, of_column & given
        # An item that has its built tags again has its built neighbours too.
        if item < old.built.height and edits[item] == row_counts(old.built, item):
            del edits[item]
    return new


def _text(old: Text, tags: Tags, catalogue: Catalogue, changes: list[tuple[int, Change]]) -> Text:
    stems: dict[str, str] = {}
    describes = cache(lambda written: find_column(written, catalogue.names) in old.columns)
    changed = set(range(old.content.item_count, tags.item_count))
    for item, change in changes:
        stems |= json.loads(change.stems) if change.stems else {}
        is_back = old.content.edits.get(item) == {}
        if change.kind != "item" or is_back or any(map(describes, change.value)):
            changed.add(item)
    if not changed:
        return old
    new = replace(old, lexicon=old.lexicon.knowing(stems))
    return new.after(tags, catalogue, np.array(sorted(changed)))


def _catalogue(old: Catalogue, item_count: int, changes: list[tuple[int, Change]]) -> Catalogue:
    added = item_count - len(old.listed)
    if not changes and not added:
        return old
    listed = np.append(old.listed, np.full(added, not old.closed))
    removed = np.append(old.removed, np.zeros(added, bool))
    kinds = {name: old.kind(name) for name in old.names}
    columns: dict[str, dict[int, Any]] = {}

    @cache
    def own_name(written: str) -> str:
        name = find_column(written, kinds) or written
        kinds.setdefault(name, None)
        columns.setdefault(name, dict(old.edits.get(name, {})))
        return name

    for item, change in changes:
        removed[item] = change.kind == "remove_item"
        listed[item] = not removed[item]
        for written, value in change.value.items() if change.kind == "item" else ():
            name, kind = own_name(written), kind_of(pa.infer_type([value]))
            kinds[name] = kinds[name] or kind
            if kind == kinds[name]:  # or else an export has since made it another kind of column
                columns[name][item] = value
    return Catalogue(old.built, listed, removed, old.closed, {**old.edits, **columns})
