"""Live changes to items: the export wins wherever it is newer and has something to say."""

from collections.abc import Collection, Sequence

import pandas as pd
import pyarrow as pa

from recsys.data.changes import OF_TAGS, Change
from recsys.store.takeover.exports import Exports
from recsys.tables.ids import UNKNOWN, Ids
from recsys.tables.schema import find_column, plain


def retired(earlier: list[str], exports: Exports) -> list[str]:
    """The items that an export once had, and the new one has not."""
    last, new = exports.last.catalogue, exports.new.catalogue
    if new is None:
        return []
    ever = Ids.of(earlier, [] if last is None else last["item"]).values
    missing = Ids.of(new["item"]).positions(ever) == UNKNOWN
    return ever.filter(missing).cast(pa.large_string()).to_pylist()


def standing(changes: Sequence[Change], retired: Collection[str], exports: Exports) -> list[Change]:
    if not changes:
        return []
    new, files = exports.new, exports.new.summary.files
    items_until, tags_until = exports.covers_until("items"), exports.covers_until("tags")
    named = [str(change.item) for change in changes]
    exported = _among(named, new.catalogue)
    in_tags_file = _among(named, new.tags_by_source()[0], exports.last.tags_by_source()[0])
    columns = [] if new.items is None else list(new.items)
    has_tag_column = "items" in files and "tag" in files["items"].columns

    def is_in_tags_file(change: Change) -> bool:
        """Is it the tags file, and not the items' column, that a change of tags waits for?"""
        if change.kind == "add_tags":
            return "tags" in files
        return change.kind == "tags" and change.item in in_tags_file

    def rest_of(change: Change) -> Change | None:
        covered = change.received <= items_until
        if covered and change.item in retired:
            return None
        if is_in_tags_file(change):
            return None if change.received <= tags_until and change.item in in_tags_file else change
        if not covered or change.item not in exported:
            return change
        if change.kind in OF_TAGS:
            return None if has_tag_column else change
        if change.kind == "remove_item":
            return None
        cells = {
            name: cell for name, cell in change.value.items() if not find_column(name, columns)
        }
        return change._replace(value=cells) if cells else None

    rests = [rest_of(change) for change in _without_overwritten(changes)]
    return [change for change in rests if change is not None]


def _without_overwritten(changes: Sequence[Change]) -> list[Change]:
    """A cell, and an item's tags, need only their last replacement."""
    later: set[tuple[str | None, str, str]] = set()
    kept = []
    for change in reversed(changes):
        item, kind = change.item, change.kind
        if kind == "item":
            cells = {
                n: cell
                for n, cell in change.value.items()
                if (item, kind, plain(n) or n) not in later
            }
            needed = bool(cells) or (item, kind, "") not in later
            later |= {(item, kind, plain(name) or name) for name in ("", *cells)}
            change = change._replace(value=cells)
        else:
            replacing = ("tags", "remove_item") if kind in OF_TAGS else ()
            needed = later.isdisjoint((item, other, "") for other in (kind, *replacing))
            if kind != "add_tags":
                later.add((item, kind, ""))
        if needed:
            kept.append(change)
    return kept[::-1]


def _among(items: list[str], *tables: pd.DataFrame | None) -> set[str]:
    known = Ids.of(*(table["item"] for table in tables if table is not None))
    return {item for item, at in zip(items, known.positions(items), strict=True) if at != UNKNOWN}
