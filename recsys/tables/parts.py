"""A folder or glob of files with one layout, as one table."""

import re
from collections.abc import Callable, Sequence
from glob import glob
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from recsys.errors import InputError
from recsys.tables.cells import texts
from recsys.tables.columns import Layout
from recsys.tables.options import ReadOptions
from recsys.tables.schema import plain
from recsys.tables.sheet import Grid, shown

FORMATS = r"\.(csv|tsv|txt|dat|parquet|pq|jsonl|ndjson|json|xlsx|xls|ods|inter|item|data)(\.gz)?"
_VERSIONED = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_ENDINGS = (None, "line break", "full row", "short row")


def is_data(path: Path) -> bool:
    is_note = re.match(r"readme|licen[cs]e", path.name, re.IGNORECASE)
    return bool(re.search(f"{FORMATS}$", path.name, re.IGNORECASE)) and not is_note


def files_of(source: str | Path) -> list[Path]:
    """The one file, or in order all of a folder's or a glob's; none if there is no such thing."""
    path = Path(source).expanduser()
    if path.is_dir():  # writers give their own files names that start with _ . or ~
        inside = (file.relative_to(path) for file in path.rglob("*") if file.is_file())
        return sorted(path / file for file in inside if not any(p[0] in "_.~" for p in file.parts))
    if path.exists():
        return [path]
    return sorted(filter(Path.is_file, map(Path, glob(str(path), recursive=True))))  # noqa: PTH207


def refuse_versioned(path: Path) -> None:
    for folder in [path, *(each for each in path.parents if not path.exists())]:
        for marker, kind in _VERSIONED.items():
            if folder.is_dir() and any(folder.glob(marker)):
                raise InputError(
                    f"{folder} is a {kind} table, whose files also hold deleted rows; "
                    f"read it with a {kind} library, and pass the frame"
                )


def with_partitions(grid: Grid, folders: Sequence[str]) -> Grid:
    """A folder such as `item=007` is a column of text."""
    length = len(grid.columns[0]) if grid.columns else 0
    for name, equals, value in (unquote(folder).partition("=") for folder in folders):
        if equals and name not in grid.names:
            cell = pa.scalar(None if value == _NO_VALUE else value, pa.string())
            grid.names = [*grid.names, name]
            grid.columns = [*grid.columns, pa.chunked_array([pa.repeat(cell, length)])]
    return grid


def joined(grids: Sequence[Grid], source: str, layout: Layout, options: ReadOptions) -> Grid:
    """Columns go by their names. One that only some files have is blank in the others."""
    grids = [grid for grid in grids if grid.columns and len(grid.columns[0])] or grids[:1]
    by_name = [dict(zip(map(plain, grid.names), grid.columns, strict=True)) for grid in grids]
    names = {plain(name): name for grid in grids for name in grid.names}
    roles = layout.match([*names.values()], options)
    for grid, own in zip(grids, by_name, strict=True):
        if len([*filter(None, own)]) < len([*filter(None, map(plain, grid.names))]):
            raise InputError(f"{grid.source} has two columns of one name")
        for role in set(roles) - {"title", "tag", "order"} | set(layout.required) & set(roles):
            if (name := [*names][roles[role]]) not in own:
                raise InputError(
                    f"{grid.source} has no column {shown(names[name])}, as other files of {source} "
                    "do; the files of one table need one layout"
                )
    lengths = [len(grid.columns[0]) if grid.columns else 0 for grid in grids]
    starts = np.cumsum([0, *lengths])

    def place(row: int) -> str:
        at = int(starts.searchsorted(row, "right")) - 1
        return f"{grids[at].source}, {grids[at].place(row - starts[at])}"

    return Grid(
        source,
        [*names.values()],
        [_stacked([own.get(name) for own in by_name], lengths) for name in names],
        place,
        untyped=any(grid.untyped for grid in grids),
        decimal_commas=any(grid.decimal_commas for grid in grids),
        overfull=[
            start + row for grid, start in zip(grids, starts, strict=False) for row in grid.overfull
        ],
        warnings=[warning for grid in grids for warning in grid.warnings],
        ending=max((grid.ending for grid in grids), key=_ENDINGS.index),
    )


def _stacked(parts: list[pa.ChunkedArray | None], lengths: list[int]) -> pa.ChunkedArray:
    """In a type that holds them all, or else as text."""

    def stack(convert: Callable[[pa.ChunkedArray], pa.ChunkedArray]) -> pa.ChunkedArray:
        tables = [
            pa.table({"": pa.nulls(n) if part is None or part.null_count == n else convert(part)})
            for part, n in zip(parts, lengths, strict=True)
        ]
        cells = pa.concat_tables(tables, promote_options="permissive")[""]
        return cells.cast(pa.string()) if pa.types.is_null(cells.type) else cells

    try:
        return stack(lambda part: part)
    except pa.ArrowException:
        return stack(texts)
