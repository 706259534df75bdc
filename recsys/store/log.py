"""The log of live changes: an SQLite file that any number of processes share."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from recsys.atomic import replacing
from recsys.data.changes import Change
from recsys.errors import ModelError
from recsys.sqlite import sqlite_uri
from recsys.store.files import FileStamp, file_stamp

LOG = "changes.sqlite"
_PATIENCE = 60.0  # seconds
_STILL = 3 * 10**9  # nanoseconds; more than any file system rounds its times by

_FORMAT_1 = """
CREATE TABLE changes (
    number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL,
    user TEXT, item TEXT, value, time REAL NOT NULL
)"""
_TO_FORMAT_2 = (
    "ALTER TABLE changes ADD COLUMN received REAL",
    "ALTER TABLE changes ADD COLUMN type TEXT",
    "ALTER TABLE changes ADD COLUMN quantity REAL",
    "ALTER TABLE changes ADD COLUMN key INTEGER",
    "ALTER TABLE changes ADD COLUMN restated INTEGER NOT NULL DEFAULT 0",
    "UPDATE changes SET received = time",
    "CREATE UNIQUE INDEX by_key ON changes (key) WHERE key IS NOT NULL",
    "PRAGMA user_version = 2",
)
_TO_FORMAT_3 = ("ALTER TABLE changes ADD COLUMN stems TEXT", "PRAGMA user_version = 3")
_INSERT = f"INTO changes VALUES (NULL{', ?' * len(Change._fields)})"


class Log:
    """Changes are numbered in the order of their commits, and no number is used twice.

    The journal is SQLite's plain one, not a write-ahead log: readers then need not write.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / LOG
        self._name, self._stamp = str(self.path), 0
        self._still: FileStamp | None = None
        self._watcher: sqlite3.Connection | None = None

    def create(self, after: int = 0) -> None:
        """Start an empty log, in place of any other, whose numbers follow `after`."""
        with replacing(self.path) as draft:
            with self._errors(), closing(sqlite3.connect(draft)) as database, database:
                database.execute("PRAGMA journal_mode = MEMORY")
                database.execute(_FORMAT_1)
                database.execute("INSERT INTO sqlite_sequence VALUES ('changes', ?)", (after,))
                _upgrade(database)
            Path(f"{self.path}-journal").unlink(missing_ok=True)

    def stamp(self) -> int:
        """A value that changes with every commit. Callers take turns."""
        # Asking SQLite takes locks. A file that has long stood still shows any write in its time.
        file = file_stamp(self._name)
        if file is not None and file == self._still:
            return self._stamp
        still = file is not None and time.time_ns() - file.modified > _STILL
        try:
            self._watcher = self._watcher or self._connect()
            self._stamp = self._watcher.execute("PRAGMA data_version").fetchone()[0]
        except sqlite3.Error as error:
            raise self._explained(error) from error
        self._still = file if still else None
        return self._stamp

    def close(self) -> None:
        if self._watcher is not None:
            self._watcher.close()
            self._watcher = self._still = None

    def read(self, after: int, restated: bool = False) -> dict[int, Change]:
        """The changes that follow one, by number. Only a rebuild needs the `restated` ones."""
        with self._transaction() as database:
            database.execute("BEGIN")
            query = "SELECT * FROM changes WHERE number > ?"
            if _format(database) == 1:
                query = "SELECT *, time FROM changes WHERE number > ?"
            elif not restated:
                query += " AND NOT restated"
            rows = database.execute(f"{query} ORDER BY number", (after,)).fetchall()
        return {
            number: Change(kind, user, item, decoded(value), *rest)
            for number, kind, user, item, value, *rest in rows
        }

    def append(self, changes: Sequence[Change], after: int) -> int:
        """All of them or none, on the disk when this returns. How many were news?"""
        rows = [change._replace(value=encoded(change.value)) for change in changes]
        with self._transaction() as database:
            # A log that came from a backup is behind the version, whose readers skip its numbers.
            database.execute("UPDATE sqlite_sequence SET seq = max(seq, ?)", (after,))
            _upgrade(database)
            # An event that comes again is dropped, and a restatement replaces the one before.
            added = 0
            for restated, group in groupby(rows, lambda row: row.restated):
                if restated:
                    database.executemany(f"INSERT OR REPLACE {_INSERT}", group)
                else:
                    added += database.executemany(f"INSERT OR IGNORE {_INSERT}", group).rowcount
            return added

    def erase(self, through: int, users: Mapping[str, int]) -> None:
        """Delete, bytes and all, the changes up to a number, and each user's up to their own."""
        with self._transaction() as database:
            database.execute("CREATE TEMP TABLE leaving (user TEXT PRIMARY KEY, through INTEGER)")
            database.executemany("INSERT INTO leaving VALUES (?, ?)", users.items())
            erased = database.execute(
                "DELETE FROM changes WHERE number <= ? "
                "OR number <= (SELECT through FROM leaving WHERE user = changes.user)",
                (through,),
            ).rowcount
            database.commit()
            if erased:  # pages may hold stale copies of rows that have moved
                database.execute("VACUUM")

    def check(self) -> None:
        with self._transaction() as database:
            verdict = database.execute("PRAGMA integrity_check(1)").fetchone()[0]
            if verdict != "ok":
                raise sqlite3.DatabaseError(" ".join(verdict.split()))

    def copy_to(self, folder: Path) -> None:
        with self._transaction() as database, closing(sqlite3.connect(folder / LOG)) as copy:
            database.backup(copy)

    def _connect(self) -> sqlite3.Connection:
        address = sqlite_uri(self.path.absolute(), "rw")  # read-only where it has to be
        return sqlite3.connect(address, timeout=_PATIENCE, uri=True, check_same_thread=False)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._errors(), closing(self._connect()) as database, database:
            database.isolation_level = "IMMEDIATE"
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("PRAGMA secure_delete = ON")
            yield database

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def _explained(self, error: sqlite3.Error) -> ModelError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_FULL", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_BUSY")) or (
            name.startswith("SQLITE_CANTOPEN") and self.path.exists()
        ):
            return ModelError(f"cannot use {self.path}: {error}; nothing was changed")
        return DamagedLogError(
            f"{self.path} is missing or damaged ({error}): restore it from a backup, or give up "
            "the live changes with `recsys rebuild --discard-changes`"
        )


class DamagedLogError(ModelError):
    pass


def _format(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0] or 1


def _upgrade(database: sqlite3.Connection) -> None:
    """Within the transaction of a write, so that a read-only model stays as it is."""
    for statements in (_TO_FORMAT_2, _TO_FORMAT_3)[_format(database) - 1 :]:
        for statement in statements:
            database.execute(statement)


def encoded(value: Any) -> Any:
    if isinstance(value, dict | list):
        return json.dumps(value, default=lambda date: {"date": date.isoformat()})
    return value


def decoded(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    content = json.loads(value)
    if isinstance(content, list):
        return content
    return {
        name: datetime.fromisoformat(cell["date"]) if isinstance(cell, dict) else cell
        for name, cell in content.items()
    }
