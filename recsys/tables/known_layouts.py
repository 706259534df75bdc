"""What the exports of well-known programs mean, beyond what their columns' names say."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from recsys.tables.cells import distinct, texts
from recsys.tables.columns import Layout
from recsys.tables.options import ReadOptions
from recsys.tables.schema import plain, untyped_name
from recsys.tables.sheet import Grid, filled_in, is_blank


@dataclass(frozen=True)
class Known:
    table: str
    signs: str
    """The columns that tell it."""
    roles: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    """They hold unless the user gives others."""
    continued: bool = False
    """Do further rows with the same first sign leave blank what they share with the first?"""


_COMMAS = {"tag_separator": ","}
_KNOWN = [
    # Shopify's products, in the older and the newer spelling; its orders; WooCommerce's products.
    Known("items", "handle title", {"item": "handle"}, _COMMAS, continued=True),
    Known("items", "urlhandle title", {"item": "urlhandle"}, _COMMAS, continued=True),
    Known("ratings", "name lineitemquantity", {"order": "name"}, continued=True),
    Known("items", "id sku name regularprice", {"item": "{others} id"}, _COMMAS),
]
_MOVIELENS_100K = (
    "item title release_date video_release_date imdb_url unknown Action Adventure Animation "
    "Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical Mystery Romance "
    "Sci-Fi Thriller War Western"
)
_BY_FILE_NAME = {"u.item": {"encoding": "latin-1"}}
_RECBOLE_TAGS = re.compile(r"(class|genres?|tags?):token_seq")


def options_for(path: Path, options: ReadOptions) -> ReadOptions:
    return _unless_given(_BY_FILE_NAME.get(path.name, {}), options)


def recognised(grid: Grid, layout: Layout, options: ReadOptions) -> tuple[Layout, ReadOptions]:
    """How to read a grid, which is put into the usual form."""
    if grid.names[-1:] == [f"column{len(_MOVIELENS_100K.split())}"] and layout.table == "items":
        grid.names = _MOVIELENS_100K.split()
    usual = [*map(_usual_column, grid.names, grid.columns)]
    grid.names, grid.columns = [name for name, _ in usual], [cells for _, cells in usual]
    plains = [*map(plain, grid.names)]
    for known in _KNOWN:
        if known.table == layout.table and set(signs := known.signs.split()) <= set(plains):
            others = layout.best.get("item", "")
            roles = {role: name.format(others=others) for role, name in known.roles.items()}
            if known.continued:
                _fill_in(grid, plains.index(signs[0]))
            return replace(layout, best=layout.best | roles), _unless_given(known.options, options)
    return layout, options


def _usual_column(name: str, cells: pa.ChunkedArray) -> tuple[str, pa.ChunkedArray]:
    if _RECBOLE_TAGS.fullmatch(name):
        return untyped_name(name).replace("class", "genres"), pc.utf8_split_whitespace(texts(cells))
    if name.endswith("?") and set(distinct(cells)[0].to_pylist()) <= {"0", "1", ""}:  # `In stock?`
        return name, pc.if_else(is_blank(cells), None, pc.equal(texts(cells), "1"))
    return untyped_name(name), cells


def _fill_in(grid: Grid, by: int) -> None:
    """A line's or a variant's own cells stay blank."""
    groups, grid.first_row_wins = distinct(grid.columns[by])[1], True
    grid.columns = [
        cells if re.match("lineitem|.*sku", plain(name)) else filled_in(cells, groups, first=True)
        for name, cells in zip(grid.names, grid.columns, strict=True)
    ]


def _unless_given(usual: dict[str, Any], options: ReadOptions) -> ReadOptions:
    given = options.model_dump(include=set(usual), exclude_defaults=True)
    return options.model_copy(update=usual | given)
