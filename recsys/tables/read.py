"""Files and DataFrames into checked tables."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import combinations
from typing import Any

import pandas as pd
import pyarrow as pa

from recsys.errors import InputError
from recsys.progress import Progress, silent
from recsys.tables import lookups, wide
from recsys.tables.columns import ITEMS, RATINGS, TAG_NAMES, TAGS, Layout, id_layout, named
from recsys.tables.files import Source, open_sheet
from recsys.tables.id_columns import id_column, ids
from recsys.tables.ids import UNKNOWN, Ids, id_array
from recsys.tables.items import items_table
from recsys.tables.model import Summary, Tables
from recsys.tables.options import DEFAULTS, ReadOptions
from recsys.tables.ratings import choose_kind, ratings_table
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
    tag_names: Source | None = None,
) -> Tables:
    """Read a model's sources, and check that they belong together.

    The tables named in `keep` have no source to read again, and come from `earlier`. `kinds` are
    those that the items' columns had so far.
    """
    given = {"ratings": ratings, "tags": tags, "items": items, "tag_names": tag_names}
    sheets = _sheets(
        {name: each for name, each in given.items() if each is not None}, options, progress
    )
    names = sheets.pop("tag_names", None)
    if "tags" in sheets:
        lookups.name_tags(sheets["tags"], names)
    elif names:
        raise InputError("--tag-names goes with --tags")
    for name in sheets.keys() - {"items"} if "items" in sheets else ():
        lookups.use_own_ids(sheets[name], sheets["items"])
    is_wide = "ratings" in sheets and "items" not in sheets and "items" not in keep
    if is_wide:
        choose_kind(sheets["ratings"])
        if of_rows := wide.items_in(sheets["ratings"]):
            sheets["items"] = of_rows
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
        summary.files["items"].of_rows = is_wide
    for name, sheet in sheets.items():
        if sheet.grid.ending == "short row":
            sheet.warn(f"{sheet.grid.source} ends in the middle of a row; was it cut short?")
        summary.warnings += sheet.grid.warnings
        by_guests = name == "ratings" and activity.guests is not None
        if tables[name].empty and not by_guests and (name != "tags" or len(sheets) == 1):
            raise InputError(f"{sheet.grid.source} has no rows that can be used")
    if earlier is not None:
        if "ratings" in keep and "items" not in sheets and earlier.items is not earlier.catalogue:
            keep = [*keep, "items"]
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
    _check_overlap({**tables, "items": None} if is_wide else tables, summary)
    summary.listed_tags = 0 if listed_tags is None else len(listed_tags)
    progress("Reading", 1)
    all_tags = _joined_tags(tables.get("tags"), listed_tags)
    return replace(activity, tags=all_tags, items=tables.get("items"), summary=summary)


def read_interactions(source: Source, options: ReadOptions = DEFAULTS) -> Tables:
    """Ratings or events alone."""
    return ratings_table(open_sheet(source, RATINGS, options.of("ratings")))[0]


def read_ids(source: Source, roles: Sequence[str], options: ReadOptions = DEFAULTS) -> pd.DataFrame:
    """The `user` or `item` columns of a table, with every row in its order."""
    sheet = open_sheet(source, id_layout(tuple(roles)), options)
    return pd.DataFrame({role: id_column(ids(sheet, role), ~sheet.left_out) for role in roles})


def _sheets(
    sources: Mapping[str, Source], options: ReadOptions, progress: Progress
) -> dict[str, Sheet]:
    """The items' id is best named as in the ratings, and the tags may go by any id of theirs."""
    if not sources:
        raise InputError("there is nothing to read; give ratings, tags or items")
    sheets: dict[str, Sheet] = {}

    def read(layout: Layout) -> None:
        if (name := layout.table) in sources and name not in sheets:
            progress("Reading", len(sheets) / len(sources) / 2)
            own = options.of(name)
            if layout is TAG_NAMES:
                own = ReadOptions(encoding=own.encoding, skip_bad_rows=own.skip_bad_rows)
            sheets[name] = open_sheet(sources[name], layout, own)

    read(RATINGS)
    if "ratings" not in sheets:
        with suppress(InputError) if "items" in sources else nullcontext():
            read(TAGS)
    read(
        replace(
            ITEMS, best={"item": "".join(plain(sheet.name("item")) for sheet in sheets.values())}
        )
    )
    columns = sheets["items"].grid.names if "items" in sheets else []
    read(
        replace(
            TAGS, last_resort=tuple(name for name in map(plain, columns) if name.endswith("id"))
        )
    )
    read(TAG_NAMES)
    return {name: sheets[name] for name in sources}


def _check_options(sheets: Sequence[Sheet], options: ReadOptions) -> None:
    """A named column may be missing from one file, but not from all."""
    for role in (*RATINGS.required, *RATINGS.optional, *ITEMS.optional):
        for name in {named(role, options.of(sheet.table)) or "" for sheet in sheets} - {""}:
            theirs = [sheet for sheet in sheets if named(role, options.of(sheet.table)) == name]
            _check_named(role, name, theirs)
    of_items = [name for sheet in sheets if sheet.table == "items" for name in sheet.grid.names]
    for name in (options.tag_column or [])[1:]:
        if not find_column(name, of_items):
            raise InputError(
                f"a further --tag-column must be of the items, and {shown(name)} is not"
            )
    ratings = next((sheet for sheet in sheets if sheet.table == "ratings"), None)
    if options.event_weights and ratings is not None and "event" not in ratings:
        raise InputError("--event-weights needs a column of events; name it with --event-column")


def _check_named(role: str, name: str, sheets: Sequence[Sheet]) -> None:
    used = [plain(sheet.name(role)) for sheet in sheets if role in sheet]
    columns = dict.fromkeys(column for sheet in sheets for column in sheet.grid.names)
    is_flag = role == "tag" and used and find_column(name, columns)
    if plain(name) in used or is_flag or (name.isdecimal() and role in used):
        return
    for sheet in sheets:
        if find_column(name, sheet.grid.names):
            raise InputError(
                f"--{role}-column names {shown(name)} of {sheet.grid.source}, but these "
                f"{sheet.table} take no {role}, or that column has another role"
            )
    listed = ", ".join(map(shown, list(columns)[:30]))
    raise InputError(f"--{role}-column names {shown(name)}, but the columns are {listed}")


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
