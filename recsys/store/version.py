"""One build of a model: a folder that never changes once its record is written."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from recsys.atomic import sync
from recsys.data.dataset import Saved
from recsys.errors import ModelError
from recsys.methods.settings import Settings
from recsys.store import files
from recsys.tables.model import FileSummary, Summary, Tables

RECORD = "version.json"
TABLES = ("ratings", "tags", "items")
OF_EVENTS = ("events", "guests")
FORMAT_VERSION = 3
EVENT_KEYS = "event_keys"
"""The part of a version's arrays by which `update` knows an event that is sent again."""


@dataclass(frozen=True)
class Record:
    """What version.json says."""

    built_at: float
    data_at: float  # when the newest source was last changed
    recipe: dict[str, Any]
    settings: dict[str, Any]
    summary: dict[str, Any]
    applied_through: int  # the last change of the log that this version holds
    salt: str
    forgotten: dict[str, float]  # when each removed user was removed, by a digest of their id
    returned: list[str] = field(default_factory=list)  # the digests of those who came back
    exported_at: dict[str, float] = field(default_factory=dict)  # by table
    format: int = 1
    discarded_through: int = 0  # in format 1, whose live changes all stay in the log
    files: dict[str, tuple[int, str]] = field(default_factory=dict)  # size and SHA-256


@dataclass(frozen=True)
class Version:
    path: Path
    record: Record

    @classmethod
    def read(cls, path: Path) -> Version:
        try:
            return cls(path, Record(**json.loads((path / RECORD).read_bytes())))
        except PermissionError as error:
            raise ModelError(f"cannot read {error.filename}: {error.strerror}") from error
        except (OSError, ValueError, TypeError) as error:
            raise ModelError(
                f"{path / RECORD} is missing or damaged: run `recsys rollback {path.parent}`, "
                "restore a backup, or build the model again"
            ) from error

    @classmethod
    def seal(cls, path: Path, record: Record) -> Version:
        """Make what is in `path` durable, and only then write its record."""
        listed = {}
        for entry in sorted(path.rglob("*")):
            sync(entry)
            if entry.is_file() and entry.name != "write.lock":
                listed[entry.relative_to(path).as_posix()] = (
                    entry.stat().st_size,
                    files.digest(entry),
                )
        record = replace(record, files=listed)
        files.replace_json(path / RECORD, asdict(record))
        return cls(path, record)

    @property
    def index(self) -> Path:
        return self.path / "index"

    @property
    def settings(self) -> Settings:
        return Settings.model_construct(**self.record.settings)

    @property
    def summary(self) -> Summary:
        read = {name: FileSummary(**file) for name, file in self.record.summary["files"].items()}
        return replace(Summary(**self.record.summary), files=read)

    def verify(self, under: str = "", contents: bool = False) -> None:
        """Check that the files are there and whole: by their sizes, or by their `contents`."""
        for name, (size, digest) in self.record.files.items():
            path = self.path / name
            if name.startswith(under) and not (
                path.is_file()
                and path.stat().st_size == size
                and (not contents or files.digest(path) == digest)
            ):
                raise self.damage(path)

    def damage(self, path: Path) -> ModelError:
        if path.stem.startswith("live_"):
            return ModelError(
                f"{path} is missing or damaged: restore a backup, or give up the live changes "
                "with `recsys rebuild --discard-changes`"
            )
        flag = "" if path.parent.name == "tables" else " --from-tables"
        return ModelError(
            f"{path} is missing or damaged: run `recsys rebuild {self.path.parent}{flag}`, "
            "or restore a backup"
        )

    def load(self, part: str) -> Saved:
        try:
            return files.load(self.path / "arrays" / part)
        except PermissionError as error:
            raise ModelError(f"cannot read {error.filename}: {error.strerror}") from error
        except (OSError, ValueError, KeyError) as error:
            raise self.damage(self.path / "arrays" / part) from error

    @property
    def parts(self) -> list[str]:
        """The folders under arrays/: the data's, and one for each trained method."""
        return sorted(
            {name.split("/")[1] for name in self.record.files if name.startswith("arrays/")}
        )

    def table(self, name: str) -> pd.DataFrame | None:
        if (file := f"tables/{name}.parquet") not in self.record.files:
            return None
        self.verify(file, contents=True)
        return pd.read_parquet(self.path / file)

    def tables(self) -> Tables:
        """The sources as they were read, without live changes."""
        ratings, tags, items = map(self.table, TABLES)
        return Tables(ratings, tags, items, self.summary, *map(self.table, OF_EVENTS))


def save_tables(path: Path, tables: Mapping[str, pd.DataFrame | None]) -> None:
    (path / "tables").mkdir(exist_ok=True)
    for name, table in tables.items():
        if table is not None:
            table.to_parquet(path / "tables" / f"{name}.parquet", index=False)
