"""Columns of 0 and 1 that each stand for a tag, as MovieLens 100K has its genres."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from recsys.tables.cells import distinct
from recsys.tables.columns import Layout
from recsys.tables.options import ReadOptions
from recsys.tables.schema import find_column
from recsys.tables.sheet import Grid

_NAME = "flag columns"
_FEWEST_FLAGS = 3
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "": False}
_A_STATE = re.compile(
    r"(?i)\b(is|has)([\W_]|(?-i:[A-Z]))|\?|stock|sale|featur|activ|publish|availab|tax|ship|visib|new\b"
)


def with_flagged_tags(grid: Grid, layout: Layout, options: ReadOptions) -> ReadOptions:
    """Those that are named as tags or, where there are no tags, that stand side by side."""
    roles, named = layout.match(grid.names, options), options.tag_column or []
    chosen = [grid.names.index(own) for name in named if (own := find_column(name, grid.names))]
    if "tag" in roles and not chosen:
        return options
    run: dict[str, Any] = {}
    for at in chosen or range(len(grid.names)):
        is_free = chosen or (at not in roles.values() and not _A_STATE.search(grid.names[at]))
        if is_free and (flags := _flags(grid.columns[at])) is not None:
            run[grid.names[at]] = flags
        elif chosen:
            return options
        elif len(run) >= _FEWEST_FLAGS:
            break
        else:
            run = {}
    if len(run) >= (1 if chosen else _FEWEST_FLAGS) and np.any(
        table := np.array([*run.values()]).T
    ):
        names = pa.array([*run]).take(table.nonzero()[1])
        lists = pa.ListArray.from_arrays(np.append(0, table.sum(axis=1).cumsum()), names)
        grid.names, grid.columns = [*grid.names, _NAME], [*grid.columns, pa.chunked_array([lists])]
        grid.warnings.append(f"{grid.source}: took these columns for tags: {', '.join(run)}")
        return options.model_copy(update={"tag_column": [_NAME]})
    return options


def _flags(cells: pa.ChunkedArray) -> np.ndarray | None:
    if pa.types.is_nested(cells.type) or not len(cells):
        return None
    for part in (cells[:100], cells):
        values, rows = distinct(part)
        spelled = [text.lower().removesuffix(".0") for text in values.to_pylist()]
        if not set(spelled) <= _FLAGS.keys() or spelled == [""]:
            return None
    return np.array([_FLAGS[text] for text in spelled])[rows]
