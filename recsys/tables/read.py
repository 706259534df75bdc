"""Files and DataFrames into checked tables."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import pandas as pd
import pyarrow as pa

from recsys.errors import InputError
from recsys.progress import Progress, silent
from recsys.tables.columns import ITEMS, RATINGS, TAGS, id_layout, named
from recsys.tables.files import Source, open_sheet
from recsys.tables.id_columns import id_column, ids
from recsys.tables.ids import UNKNOWN, Ids, id_array
from recsys.tables.items import items_table
from recsys.tables.model import Summary, Tables
from recsys.tables.options import DEFAULTS, ReadOptions
from recsys.tables.ratings import ratings_table
from recsys.tables.schema import ColumnKind, find_column, plain
from recsys.tables.sheet import Sheet, shown
from recsys.tables.tags import tags_table

_BARELY = 0.2


def read_tables(
    ratings: Source | None = None,
    tags: Source | None = None,
    items: Source | None = None,
    options: ReadOptions = DEFAULTS,
    progress: Progress = silent,
    earlier: Tables | None = None,
    keep: Collection[str] = (),
    kinds: Mapping[str, ColumnKind] | None = None,
) -> Tables:
    """Read a model's sources, and check that they belong together.

    The tables named in `keep` have no source to read again, and come from `earlier`. `kinds` are
    those that the items' columns had so far.
    """
    given = [(RATINGS, ratings), (TAGS, tags), (ITEMS, items)]
    sources = [(layout, source) for layout, source in given if source is not None]
    if not sources:
        raise InputError("there is nothing to read; give ratings, tags or items")
    sheets: dict[str, Sheet] = {}
    for done, (layout, source) in enumerate(sources):
        progress("Reading", done / len(sources) / 2)
        if layout is ITEMS and sheets:
            layout = replace(layout, item_name=plain(next(iter(sheets.values())).name("item")))
        sheets[layout.table] = open_sheet(source, layout, options)
    if not keep:  # an option may be meant for a table that is kept
        _check_options(list(sheets.values()), options)
    progress("Reading", 0.5)

    summary, listed_tags, activity = Summary(), None, Tables()
    tables: dict[str, Any] = {}
    if sheet := sheets.get("ratings"):
        activity, read = ratings_table(sheet)
        tables["ratings"] = activity.ratings
        summary.files["ratings" if "rating" in sheet else "events"] = read
    if sheet := sheets.get("tags"):
        tables["tags"] = tags_table(sheet)
        summary.files["tags"] = sheet.summary()
    if sheet := sheets.get("items"):
        tables["items"], listed_tags, summary.files["items"] = items_table(sheet, kinds or {})
    for name, sheet in sheets.items():
        if sheet.grid.ending == "short row":
            sheet.warn(f"{sheet.grid.source} ends in the middle of a row; was it cut short?")
        summary.warnings += sheet.grid.warnings
        by_guests = name == "ratings" and activity.guests is not None
        if tables[name].empty and not by_guests and (name != "tags" or len(sheets) == 1):
            raise InputError(f"{sheet.grid.source} has no rows that can be used")
    if earlier is not None:
        own_tags, earlier_listed = earlier.tags_by_source()
        for name in keep:
            tables[name] = own_tags if name == "tags" else getattr(earlier, name)
        listed_tags = earlier_listed if "items" in keep else listed_tags
        activity = earlier if "ratings" in keep else activity
        summary.files |= {
            name: file
            for name, file in earlier.summary.files.items()
            if name.replace("events", "ratings") in keep
        }
    _check_overlap(tables, summary)
    summary.listed_tags = 0 if listed_tags is None else len(listed_tags)
    progress("Reading", 1)
    all_tags = _joined_tags(tables.get("tags"), listed_tags)
    return replace(activity, tags=all_tags, items=tables.get("items"), summary=summary)


def read_interactions(source: Source, options: ReadOptions = DEFAULTS) -> Tables:
    """Ratings or events alone."""
    return ratings_table(open_sheet(source, RATINGS, options))[0]


def read_ids(source: Source, roles: Sequence[str], options: ReadOptions = DEFAULTS) -> pd.DataFrame:
    """The `user` or `item` columns of a table, with every row in its order."""
    sheet = open_sheet(source, id_layout(tuple(roles)), options)
    return pd.DataFrame({role: id_column(ids(sheet, role), ~sheet.left_out) for role in roles})


def _check_options(sheets: Sequence[Sheet], options: ReadOptions) -> None:
    """A named column may be missing from one file, but not from all."""
    for role in (*RATINGS.required, *RATINGS.optional, *ITEMS.optional):
        name = named(role, options)
        used = [plain(sheet.name(role)) for sheet in sheets if role in sheet]
        if name and plain(name) not in used and not (name.isdecimal() and role in used):
            columns = dict.fromkeys(column for sheet in sheets for column in sheet.grid.names)
            raise InputError(
                f"--{role}-column names {shown(name)}, but the columns are "
                + ", ".join(map(shown, list(columns)[:30]))
            )
    of_items = [name for sheet in sheets if sheet.table == "items" for name in sheet.grid.names]
    for name in (options.tag_column or [])[1:]:
        if not find_column(name, of_items):
            raise InputError(
                f"a further --tag-column must be of the items, and {shown(name)} is not"
            )
    ratings = next((sheet for sheet in sheets if sheet.table == "ratings"), None)
    if options.event_weights and ratings is not None and "event" not in ratings:
        raise InputError("--event-weights needs a column of events; name it with --event-column")


def _check_overlap(tables: dict[str, pd.DataFrame], summary: Summary) -> None:
    read = {name.replace("events", "ratings"): file for name, file in summary.files.items()}
    if len(tables) < 2:
        return
    known = {
        name: Ids.of(table["item"])
        for name in read
        if (table := tables[name]) is not None and len(table)
    }
    shared = {
        (one, other): (known[one].positions(known[other].values) != UNKNOWN).sum()
        for one, other in combinations(known, 2)
    }
    # Of three files, one may link the others: tags do, for ratings and a list of new items.
    linked = sum(count > 0 for count in shared.values()) >= len(known) - 1
    for pair, count in shared.items():
        files = " and ".join(
            f"{read[name].source} ({read[name].columns['item']}, such as {shown(known[name][0])})"
            for name in pair
        )
        if not count and not linked:
            raise InputError(f"{files} have no item in common; check --item-column")
        if count < _BARELY * min(len(known[name]) for name in pair):
            summary.warnings.append(f"{files} share {count:,} of their items")
    if "items" in known:
        everything = Ids.of(*(each.values for each in known.values()))
        summary.items_outside = len(everything) - len(known["items"])


def _joined_tags(*parts: pd.DataFrame | None) -> pd.DataFrame | None:
    tables = [part for part in parts if part is not None and len(part)]
    if len(tables) < 2:
        return tables[0] if tables else None
    items = [id_array(table["item"]).cast(pa.large_string()) for table in tables]
    joined = pd.concat([table.drop(columns="item") for table in tables], ignore_index=True)
    if "user" in joined and pd.api.types.is_numeric_dtype(joined["user"]):
        joined["user"] = tables[0]["user"].convert_dtypes()  # Floats would lose digits.
    joined.insert(0, "item", id_column(pa.chunked_array(items)))
    return joined
