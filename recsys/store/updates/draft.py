"""An update in the making, which reads rows as the model's own files were read."""

import json
from hashlib import blake2b
from os import PathLike
from typing import Any, NamedTuple

from recsys.data.changes import Change, Kind
from recsys.data.dataset import Dataset
from recsys.errors import InputError
from recsys.store.live import Snapshot
from recsys.store.recipe import Recipe
from recsys.tables.columns import Layout
from recsys.tables.databases import is_database
from recsys.tables.files import open_sheet
from recsys.tables.options import ReadOptions
from recsys.tables.schema import find_column
from recsys.tables.sheet import Sheet


class Draft(NamedTuple):
    snapshot: Snapshot
    data: Dataset
    now: float
    missing_ok: bool

    @property
    def options(self) -> ReadOptions:
        return Recipe(**self.snapshot.version.record.recipe).read_options

    def sheet(self, source: Any, layout: Layout) -> Sheet:
        """A table in memory need not use the names of the export's columns."""
        options, changed = self.options.of(layout.table), {"skip_bad_rows": False}
        names = [str(name) for name in getattr(source, "columns", ())]
        absent = {
            option: None
            for option, name in ([] if isinstance(source, str | PathLike) else options)
            if option.endswith("_column") and name
            if not any(
                find_column(one, names) for one in ([name] if isinstance(name, str) else name)
            )
        }
        if is_database(source):
            raise InputError("a live change takes rows or a file; `rebuild` reads a database")
        return open_sheet(source, layout, options.model_copy(update=changed | absent))

    def change(self, kind: Kind, user: str | None, item: str | None, value: Any = None) -> Change:
        return Change(kind, user, item, value, self.now, self.now)


def key_of(*fields: Any) -> int:
    """A number for `Change.key`."""
    digest = blake2b(json.dumps(fields).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
