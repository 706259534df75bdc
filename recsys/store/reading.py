"""A recipe's sources as one export: the tables, and when each was taken."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from recsys.errors import InputError
from recsys.progress import Progress
from recsys.store.files import FileStamp, file_stamp
from recsys.store.recipe import Recipe, is_path
from recsys.store.version import TABLES, Version
from recsys.tables.model import Tables
from recsys.tables.parts import files_of
from recsys.tables.read import read_tables
from recsys.tables.schema import ColumnKind
from recsys.tables.sources import unused_files


class Export(NamedTuple):
    tables: Tables
    taken_at: dict[str, float]  # by table

    @classmethod
    def of(cls, version: Version) -> "Export":
        """The one that a version was built from."""
        record = version.record
        return cls(version.tables(), record.exported_at or dict.fromkeys(TABLES, record.data_at))


def read_export(
    recipe: Recipe,
    progress: Progress,
    old: Version | None = None,
    kinds: Mapping[str, ColumnKind] | None = None,
) -> Export:
    """A source that was a DataFrame, and is not given again, comes from the `old` version."""
    sources = recipe.all_sources()
    given = {name: source for name, source in sources.items() if source is not None}
    keep = sources.keys() - given.keys() - {"tag_names"}
    if "tags" in given and sources.get("tag_names", "") is None:
        raise InputError("the tags' names came from a DataFrame, so give tag_names again too")
    if "tags" not in given and "tags" in sources:
        given.pop("tag_names", None)
    earlier = Export.of(old) if old is not None and (keep or not given) else None
    if earlier and not given:
        return earlier
    began, stamps = time.time(), {name: _stamps(source) for name, source in given.items()}
    try:
        tables = read_tables(
            **given,
            options=recipe.read_options,
            progress=progress,
            earlier=earlier.tables if earlier else None,
            keep=keep,
            kinds=kinds,
        )
    finally:  # this is also the cause of any error in reading
        for name, source in given.items():
            if _stamps(source) != stamps[name]:
                raise InputError(
                    f"{source} changed while it was read; write an export under another name, "
                    "and then rename it"
                )
    if recipe.folder:
        used = {
            path
            for source in given.values()
            if is_path(source)
            for path in (Path(source), *files_of(source))
        }
        tables.summary.unused_files = unused_files(recipe.folder, used)
    taken_at = {
        name: min(began, max((stamp.modified / 1e9 for stamp in files), default=began))
        for name, files in stamps.items()
    }
    return Export(tables, {name: earlier.taken_at[name] for name in keep if earlier} | taken_at)


def _stamps(source: Any) -> list[FileStamp]:
    """Of its files. A DataFrame, a database or a pipe has none."""
    paths = files_of(source) if is_path(source) else []
    return [stamp for path in paths if path.is_file() and (stamp := file_stamp(str(path)))]
