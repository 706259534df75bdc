"""Any source, from a gzipped CSV file to a nested dict, as a sheet of cells."""

import codecs
import gzip
import io
import os
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from recsys.errors import InputError
from recsys.tables import parts
from recsys.tables.columns import Layout
from recsys.tables.databases import is_database, read_query
from recsys.tables.delimited import read_delimited
from recsys.tables.flag_columns import with_flagged_tags
from recsys.tables.known_layouts import options_for, recognised
from recsys.tables.options import ReadOptions
from recsys.tables.schema import is_frame, plain
from recsys.tables.sheet import Grid, Sheet
from recsys.tables.sizes import check_size
from recsys.tables.typed import read_arrow, read_frame, read_json, read_nested, read_parquet

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Mapping[Any, Any] | object
"""A file, folder, glob or database's URL; a frame with Arrow's interface; or ratings as a dict."""

_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"|\s*\[\s*\]\s*$')
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_GZIP = b"\x1f\x8b"


def open_sheet(source: Source, layout: Layout, options: ReadOptions) -> Sheet:
    grid = _read(source, layout, options)
    layout, options = recognised(grid, layout, options)
    ignored = {*map(plain, (options.ignore_columns or "").split(","))} - {""}
    kept = [at for at, name in enumerate(grid.names) if plain(name) not in ignored]
    grid.names, grid.columns = [grid.names[at] for at in kept], [grid.columns[at] for at in kept]
    if layout.table in ("items", "tags"):
        options = with_flagged_tags(grid, layout, options)
    return Sheet(grid, layout, options)


def _read(source: Source, layout: Layout, options: ReadOptions) -> Grid:
    if isinstance(source, pd.DataFrame):
        return read_frame(source, layout, options)
    if is_frame(source):
        return read_arrow(source, f"the {layout.table} frame")
    if is_database(source):
        return read_query(
            str(source), getattr(options, f"{layout.table}_query", None), layout.table
        )
    if isinstance(source, str | os.PathLike):
        return _read_files(Path(source).expanduser(), layout, options)
    if isinstance(source, Mapping) and layout.table == "ratings":
        return read_nested(source)
    advice = "; call its collect() first" * hasattr(source, "collect")
    raise InputError(
        f"{layout.table} must be a path, a database's URL or a DataFrame, "
        f"not a {type(source).__name__}{advice}"
    )


def _read_files(path: Path, layout: Layout, options: ReadOptions) -> Grid:
    files = parts.files_of(path)
    if files == [path] or not (files or path.is_dir() or "*" in str(path)):
        return _read_file(path, layout, options)
    parts.refuse_versioned(path)
    read = list(filter(parts.is_data, files)) if path.is_dir() else files
    if not (read := [file for file in read if file.stat().st_size]):
        raise InputError(f"{path} holds no data files")
    root = next(folder for folder in (path, *path.parents) if folder.is_dir())
    grids = [
        parts.with_partitions(_read_file(file, layout, options), file.relative_to(root).parts[:-1])
        for file in read
    ]
    grid = parts.joined(grids, str(path), layout, options)
    if unread := sorted(file.name for file in set(files) - set(read)):
        grid.warnings.append(f"{path}: not read, as empty or no data: {', '.join(unread[:20])}")
    return grid


def _read_file(path: Path, layout: Layout, options: ReadOptions) -> Grid:
    source, suffix, options = str(path), path.suffix.lower(), options_for(path, options)
    try:
        data = _unpacked(path)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {source}: {reason}") from None
    if data[:4] == b"PAR1" and (data[-4:] == b"PAR1" or suffix == ".parquet"):
        return read_parquet(data, source)
    if data[:4] in _WORKBOOKS:
        from recsys.tables.workbooks import read_workbook

        return read_workbook(data, source, layout, options)
    data = _as_utf8(data, source, options.encoding)
    if suffix in _JSON_SUFFIXES or _JSON.match(data):
        return read_json(data, source, layout)
    return read_delimited(data, source, layout, options)


def _unpacked(path: Path) -> bytes:
    """Read, not mapped: a mapped file that is overwritten would kill the process."""
    size = path.stat().st_size
    check_size(size, size, path)
    with path.open("rb") as file:
        packed = file.peek(2).startswith(_GZIP)
        if size and not packed:
            return file.read(size)
        # A pipe has no size to check beforehand, and neither has what gzip holds.
        stream, data = gzip.GzipFile(fileobj=file) if packed else file, io.BytesIO()
        while data.write(stream.read(2**24)):
            check_size(data.tell(), size or data.tell(), path)
        return data.getvalue()


def _as_utf8(data: bytes, source: str, encoding: str) -> bytes:
    if encoding == "utf-8" and np.frombuffer(data, np.uint8).max(initial=0) < 128:
        return data
    try:
        return str(data, encoding).encode().removeprefix(codecs.BOM_UTF8)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].count(b"\n") + 1
        raise InputError(
            f"{source}, line {line}: not {encoding} text; name the file's encoding with "
            "--encoding, such as cp1252, latin-1 or utf-16"
        ) from None
