"""An export and the live changes that it does not cover, as the data of a new build."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from recsys.data.changes import Change, overlay
from recsys.data.dataset import Dataset
from recsys.data.tags import Tags
from recsys.kernels.csr import CSR, Array
from recsys.tables.frames import stacked
from recsys.tables.ids import Ids
from recsys.tables.model import Tables
from recsys.tables.options import ReadOptions
from recsys.tables.ratings import after_dislikes, merge_repeats, weighted


def dataset_of(
    tables: Tables,
    options: ReadOptions,
    live: pd.DataFrame | None = None,
    item_changes: Sequence[Change] = (),
) -> Dataset:
    """`live` holds ratings, events and their removals, with the fields of a `Change`."""
    live = pd.DataFrame(columns=Change._fields) if live is None else live
    kinds = live["kind"]
    if tables.ratings is not None:
        of_events = "weight" in tables.ratings
    else:
        of_events = options.events or kinds[kinds != "remove_rating"][:1].tolist() == ["event"]
    live = live[kinds != ("rating" if of_events else "event")]
    live = live.rename(columns={"value": "weight" if of_events else "rating", "time": "timestamp"})

    ratings = tables.ratings
    if not live.empty:
        ratings = merge_repeats(
            after_dislikes(_followed_by(ratings, live, "weight" if of_events else "rating"))
        )
        ratings = ratings[ratings["weight"] > 0] if of_events else ratings
    data = Dataset.of(ratings, tables.tags, tables.items, of_events, tables.guests)
    if tables.catalogue is None:
        listed = np.ones(len(data.items), bool)
        data = replace(data, catalogue=replace(data.catalogue, listed=listed, closed=False))
    if "tags" in tables.summary.files and tables.summary.listed_tags:
        data = data.with_column_tags(tables.tags_by_source()[1])
    data = _with_items(data, item_changes)
    if not of_events:
        return data
    events, guests = (
        None if rows is None else weighted(rows, options.event_weights)
        for rows in (tables.event_rows(), tables.guests)
    )
    if events is None or not live.empty:
        events = after_dislikes(_followed_by(events, live, "weight"))
    return data.with_events(events, guests)


def _followed_by(exported: pd.DataFrame | None, live: pd.DataFrame, value: str) -> pd.DataFrame:
    """Exported rows without those that live ones replace or remove, and then the live ones."""
    tables = [live] if exported is None else [live, exported]
    users, items = (Ids.of(*(table[name] for table in tables)) for name in ("user", "item"))

    def coded(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(
            user=users.positions(table["user"]).astype(np.int64),
            item=items.positions(table["item"]).astype(np.int64),
        )

    def pairs(table: pd.DataFrame) -> pd.Series:
        return table["user"] * len(items) + table["item"]

    live = coded(live)
    rows = live[live["kind"] != "remove_rating"]
    if exported is None:
        rows = rows[["user", "item", value, "timestamp"]]
    else:
        exported = coded(exported)
        standing = exported[~pairs(exported).isin(pairs(live[live["kind"] != "event"]))]
        rows = stacked([standing, rows.reindex(columns=exported.columns)])
    return rows.assign(user=_column(users, rows["user"]), item=_column(items, rows["item"]))


def _with_items(data: Dataset, changes: Sequence[Change]) -> Dataset:
    """`data` after changes to its items, as if it had been read so."""
    if not changes:
        return data
    data = overlay(data, changes)
    everyone, tags, catalogue = data.ratings.everyone, data.tags, data.catalogue
    ratings = {
        "user": _column(data.users, everyone.ratings.entry_rows),
        "item": _column(data.items, everyone.ratings.indices),
        "rating" if data.ratings.scale else "weight": everyone.ratings.values,
    }
    if everyone.times is not None:
        ratings["timestamp"] = everyone.times
    items = pd.DataFrame({"item": _column(data.items, np.arange(len(data.items)))})
    flat = Dataset.of(
        pd.DataFrame(ratings),
        _tag_rows(data.items, tags, tags.counts),
        items,
        not data.ratings.scale,
    )
    relisted = np.array([*tags.column_edits], np.int32)
    of_column = tags.built_column.resized(len(data.items), len(tags.terms)).replaced(
        relisted, tags.rows(tags.column_edits.values())
    )
    flat = flat.with_column_tags(_tag_rows(data.items, tags, of_column))

    order = np.argsort(data.items.ranks)
    columns = pa.table({name: catalogue.column(name).take(order) for name in catalogue.names})
    listed, removed = catalogue.listed[order], catalogue.removed[order]
    catalogue = replace(catalogue, built=columns, listed=listed, removed=removed, edits={})
    return replace(flat, catalogue=catalogue)


def _tag_rows(items: Ids, tags: Tags, counts: CSR) -> pd.DataFrame:
    repeats = counts.values.astype(int)
    names = _column(tags.terms, counts.indices.repeat(repeats)).rename_categories(str)
    return pd.DataFrame({"item": _column(items, counts.entry_rows.repeat(repeats)), "tag": names})


def _column(ids: Ids, positions: Array | pd.Series) -> pd.Categorical:
    return pd.Categorical.from_codes(positions, ids.values.to_pandas())
