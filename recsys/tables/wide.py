"""A catalogue from the order lines themselves, where they carry titles, prices and the like."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys.tables.cells import distinct, numbers
from recsys.tables.columns import ITEMS
from recsys.tables.options import DEFAULTS
from recsys.tables.schema import find_column, plain
from recsys.tables.sheet import Grid, Sheet, is_blank, is_text
from recsys.tables.times import seconds

_PRICE = re.compile(r"(unit|item|lineitem|product)?price")
_TITLE = re.compile(r"lineitemname|(item|product)?description")
_OF_AN_ITEM = re.compile(
    rf"{_TITLE.pattern}|(?!review).*title|.*(item|product)name|genres?|category|brand"
)
_SAMPLE = 100_000
_LATEST = 5  # so many of an item's rows vote on each value, as some hold a note or a special price
_LONGEST_TITLE = 80
_ENOUGH_TO_TELL = 20
_MOST_DISSENT = 0.25  # as a share of what chance would give


def items_in(sheet: Sheet) -> Sheet | None:
    """A sheet with a row for each item, of the columns that go with the item and not the row."""
    if not (others := [each for each in sheet.others() if not pa.types.is_nested(each[1].type)]):
        return None
    usable = ~sheet.left_out & ~is_blank(sheet["item"])
    if "count" in sheet:  # returns and write-offs have notes where the title should be
        usable &= numbers(sheet, sheet["count"]) > 0
    items, rows = distinct(sheet["item"])[1], np.flatnonzero(usable)
    named = [*(sheet.options.tag_column or ()), sheet.options.title_column or ""]
    some = rows[:: len(rows) // _SAMPLE + 1]
    users = distinct(sheet["user"].take(some))[1]
    some = some[~pd.DataFrame({"item": items[some], "user": users}).duplicated()]
    found = {
        name: cells
        for name, cells in others
        if find_column(name, named) or _is_of_items(name, cells.take(some), items[some])
    }
    if not found:
        return None
    if "time" in sheet:
        rows = rows[
            np.argsort(seconds(sheet, sheet.name("time"), sheet["time"])[rows], kind="stable")
        ]
    sheet.used.update(found)
    latest = pd.Series(items[rows]).drop_duplicates(keep="last")
    columns = {"item": sheet["item"].take(rows[latest.index])}
    for name, cells in found.items():
        chosen = _usual_rows(cells, rows, items).reindex(latest)
        columns[name] = cells.take(pa.array(chosen, pa.int64(), from_pandas=True))
    names = _usual_names(columns)
    grid = Grid(
        sheet.grid.source,
        names,
        [*columns.values()],
        lambda row: f"item {columns['item'][row]}",
        sheet.grid.untyped,
        sheet.grid.decimal_commas,
    )
    return Sheet(grid, ITEMS, sheet.options.model_copy(update={"item_column": "item"}))


def _is_of_items(name: str, cells: pa.ChunkedArray, items: np.ndarray) -> bool:
    """Do different users' rows of one item agree far more often than any two rows do?"""
    filled = ~is_blank(cells)
    if not plain(name) or not filled.any() or _PRICE.fullmatch(plain(name)):
        return bool(plain(name) and filled.any())
    items, values = items[filled], distinct(cells.filter(filled))[1]
    order = np.argsort(items, kind="stable")
    of_one_item = np.diff(items[order]) == 0
    dissent = (np.diff(values[order]) != 0)[of_one_item]
    by_chance = 1 - ((np.bincount(values) / len(values)) ** 2).sum()
    is_usual = bool(_OF_AN_ITEM.fullmatch(plain(name)))
    if len(dissent) < (1 if is_usual else _ENOUGH_TO_TELL) or not by_chance:
        return is_usual
    return bool(dissent.mean() < _MOST_DISSENT * by_chance)


def _usual_rows(cells: pa.ChunkedArray, rows: np.ndarray, items: np.ndarray) -> pd.Series:
    """By item: a row with its most common recent value. `rows` run oldest first."""
    rows = rows[~is_blank(cells)[rows]]
    recent = pd.DataFrame({"row": rows, "item": items[rows]}).groupby("item").tail(_LATEST)
    recent["value"] = distinct(cells.take(recent["row"].to_numpy()))[1]
    recent["votes"] = recent.groupby(["item", "value"]).transform("size")
    best = recent.sort_values("votes", kind="stable").drop_duplicates("item", keep="last")
    return best.set_index("item")["row"]


def _usual_names(columns: dict[str, pa.ChunkedArray]) -> list[str]:
    """`UnitPrice` is the price, and a short `Description` the title if there is no other."""
    names = [*columns]
    has_title = "title" in ITEMS.match(names, DEFAULTS)
    for at, (name, cells) in enumerate(columns.items()):
        if _PRICE.fullmatch(plain(name)) and "price" not in map(plain, names):
            names[at] = "price"
        elif _TITLE.fullmatch(plain(name)) and is_text(cells) and not has_title:
            has_title = pc.mean(pc.utf8_length(cells)).as_py() <= _LONGEST_TITLE
            names[at] = "title" if has_title else name
    return names
