"""A catalogue: one row per item, with typed columns that queries can filter on."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys.errors import InputError
from recsys.tables.cells import texts
from recsys.tables.column_kinds import text_column, typed_column, with_gaps
from recsys.tables.frames import TEXT
from recsys.tables.id_columns import id_column, ids
from recsys.tables.model import FileSummary
from recsys.tables.schema import ColumnKind, find_column, plain
from recsys.tables.sheet import Mask, Sheet, filled_in, shown
from recsys.tables.tags import GENRES, tag_rows

_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__")
_YEAR = r"\((?P<year>\d{4})\)$"


def items_table(
    sheet: Sheet, kinds: Mapping[str, ColumnKind]
) -> tuple[pd.DataFrame, pd.DataFrame | None, FileSummary]:
    """The items, and the tags in their columns of tags if they have any.

    `kinds` are those of the columns that the model already has.
    """
    items = ids(sheet, "item")
    repeated = _merge_repeats(sheet, id_column(items, ~sheet.left_out))
    sheet.used.update(sheet.grid.names)
    others = [(name, cells) for name, cells in sheet.others() if not _UNNAMED.fullmatch(name)]
    genres = [(name, cells) for name, cells in others if plain(name) in GENRES]
    others = [(name, cells) for name, cells in others if plain(name) not in GENRES]
    tag_columns = [(sheet.name("tag"), sheet["tag"])] if "tag" in sheet else []
    if len(named := sheet.options.tag_column or []) > 1:
        # Each also stays a column, so that the hybrid can weigh it apart from the others.
        others = tag_columns + others
        tag_columns = [column for column in others if find_column(column[0], named)] or tag_columns
    tagged = [tag_rows(sheet, name, cells) for name, cells in tag_columns + genres]
    kept = ~sheet.left_out & ~repeated

    columns = {"item": id_column(items, kept)}
    if "title" in sheet:
        columns["title"] = text_column(texts(sheet["title"]).filter(kept))
    as_text = (sheet.options.text_columns or "").split(",")
    for name, cells in others:
        if name in columns:
            raise InputError(f"{sheet.grid.source} would have two columns named {shown(name)}")
        known = "text" if find_column(name, as_text) else kinds.get(find_column(name, kinds) or "")
        columns[name] = typed_column(sheet, name, cells, kept, known)
    if "title" in sheet and not find_column("year", columns):
        years = pc.extract_regex(texts(sheet["title"]).filter(kept), _YEAR)
        if years.null_count * 2 < len(years):
            columns["year"] = with_gaps(pc.struct_field(years, "year").cast(pa.int64()))

    parts = [
        (pd.Series(pd.array(tags, dtype=TEXT))[kept[rows]], rows[kept[rows]])
        for tags, rows in tagged
    ]
    tags = None
    if parts:
        names, rows = zip(*parts, strict=True)
        tags = pd.DataFrame({"item": id_column(items, np.concatenate(rows))})
        tags["tag"] = pd.concat(names).array
    return pd.DataFrame(columns), tags, sheet.summary(repeats=int(repeated.sum()))


def _merge_repeats(sheet: Sheet, items: Any) -> Mask:
    """Fill each item's blank cells from its other rows. Returns the rows that are then spare."""
    grid, groups = sheet.grid, np.zeros(len(sheet.left_out), np.int64)
    groups[~sheet.left_out] = pd.factorize(items)[0] + 1
    spare = pd.Series(groups).duplicated("first" if grid.first_row_wins else "last").to_numpy()
    if (spare := spare & ~sheet.left_out).any():
        grid.columns = [filled_in(cells, groups, grid.first_row_wins) for cells in grid.columns]
    return spare
