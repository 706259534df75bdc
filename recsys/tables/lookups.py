"""Ids that another table translates: tags' numbers into names, and SKUs into the items' own ids."""

import pyarrow as pa
import pyarrow.compute as pc

from recsys.errors import InputError
from recsys.tables.cells import distinct, matches, texts
from recsys.tables.columns import CODES
from recsys.tables.schema import plain
from recsys.tables.sheet import Sheet, as_mask, is_blank, shown


def name_tags(tags: Sheet, names: Sheet | None) -> None:
    if names is not None:
        found = _looked_up(tags["tag"], names["tag"], names["title"])
        problem = f"the tag {{}} has no name in {names.grid.source}"
        tags.refuse(as_mask(found.is_null()) & ~is_blank(tags["tag"]), problem, tags["tag"], "tag")
        tags["tag"] = found
    elif plain(tags.name("tag")) == "tagid" and matches(texts(tags["tag"]), r"^\d*$").all():
        tags.warn(f"{tags.grid.source}: its tags are numbers; --tag-names reads a file of names")


def use_own_ids(sheet: Sheet, items: Sheet) -> None:
    """Where a table names its items by another column of the catalogue than the id."""
    name, codes = plain(sheet.name("item")), CODES.split()
    for other, keys in items.others():
        if plain(other) != name and not (name in codes and plain(other) in codes):
            continue
        found = _looked_up(sheet["item"], keys, items["item"])
        as_they_are = _looked_up(sheet["item"], items["item"], items["item"])
        if found.null_count > min(as_they_are.null_count, len(found) - 1):
            continue
        pairs = pa.table({"key": texts(keys), "id": texts(items["item"])}).filter(~is_blank(keys))
        if len(pairs.group_by(["key", "id"]).aggregate([])) > len(pairs["key"].unique()):
            raise InputError(
                f"{sheet.grid.source} names its items by {shown(other)}, which several items "
                f"of {items.grid.source} share; choose the ids with --item-column"
            )
        # An item that has left the catalogue keeps its code, unless that could pass for an id.
        strange = as_mask(found.is_null())
        is_numbered = matches(texts(items["item"]), r"^\d*$").all()
        clashes = (
            strange & (is_numbered | as_mask(as_they_are.is_valid())) & ~is_blank(sheet["item"])
        )
        sheet.skip(clashes, f"no item has the {other} {{}}", sheet["item"])
        sheet["item"] = pc.if_else(strange, texts(sheet["item"]).cast(found.type), found)
        sheet.warn(f"{sheet.grid.source}: found its items by their {shown(other)}")
        return


def _looked_up(
    cells: pa.ChunkedArray, keys: pa.ChunkedArray, values: pa.ChunkedArray
) -> pa.ChunkedArray:
    """Null where a cell is no key."""
    spelled, rows = distinct(cells)
    known = pc.if_else(is_blank(keys), None, texts(keys).cast(spelled.type)).combine_chunks()
    return texts(values).take(pc.index_in(spelled, known).take(rows))
