"""A query's result as cells. A password goes to the database, and nowhere else."""

import os
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, unquote

from recsys.errors import EngineError, InputError
from recsys.extras import from_extra
from recsys.sqlite import sqlite_uri
from recsys.tables.cells import plain_decimals
from recsys.tables.sheet import Grid
from recsys.tables.typed import column, read_arrow

# One slash is enough, as a `Path` leaves no more.
_URL = re.compile(r"(?:jdbc:)?([a-z][a-z\d]+)(?:\+\w+)?:(/.*)", re.IGNORECASE | re.DOTALL)
# Up to the last @ that a host follows, as people do not escape their passwords.
_LOGIN = re.compile(r"(:/+[^:/]*):(.*)@(?=[^@/?]*(?:[/?]|$))", re.DOTALL)
_PARAMETER = re.compile(r"(?i)\b\w*(?:password|pwd)\s*=\s*('[^']*'|[^&\s]*)&?")
_SECONDS_TO_CONNECT = 20

_with_passwords: dict[str, str] = {}  # so that this process can rebuild what it has built


def is_database(source: object) -> bool:
    text = str(source) if isinstance(source, str | os.PathLike) else ""
    return bool(_URL.match(text) or _PARAMETER.search(text))


def without_password(url: str) -> str:
    return _LOGIN.sub(r"\1@", _PARAMETER.sub("", url).rstrip("?& "), 1)


def absolute(url: str, folder: Path) -> str:
    """With the whole path of a database that is a file."""
    kind, _, path = url.partition(":///")
    return (
        f"{kind}:///{(folder / path).absolute()}" if kind in ("sqlite", "duckdb") and path else url
    )


def read_query(url: str, query: str | None, table: str) -> Grid:
    shown, parts = without_password(url), _URL.fullmatch(url)
    if not parts or (kind := parts[1].lower()) not in _DRIVERS:
        raise InputError(
            f"cannot read {shown}: a URL starts with postgresql://, sqlite:/// or duckdb:///; "
            "from elsewhere, pass a frame or a file"
        )
    if not query:
        raise InputError(
            f"{shown} is a database: give the SQL for the {table} with --{table}-query"
        )
    if url != shown:
        _with_passwords[shown] = url
    url, source = _with_passwords.get(shown, url), f"the {table} query on {shown}"
    try:
        return _DRIVERS[kind](url.partition(":/")[2].removeprefix("/"), query, source)
    except (InputError, EngineError):
        raise
    except Exception as error:  # each driver has errors of its own
        reason = " ".join(str(error).split())
    for secret in [*(found[2] for found in _LOGIN.finditer(url)), *_PARAMETER.findall(url)]:
        for spelling in filter(None, {secret, unquote(secret), quote(unquote(secret), safe="")}):
            reason = re.sub(rf"(?<!\w){re.escape(spelling)}(?!\w)", "***", reason)
    if "no password supplied" in reason:
        reason += "; a model keeps no password, so put it in PGPASSWORD or ~/.pgpass"
    raise InputError(f"cannot run {source}: {reason}")


def _postgresql(address: str, query: str, source: str) -> Grid:
    with from_extra("databases"):
        from adbc_driver_postgresql import dbapi

    def escaped(login: re.Match[str]) -> str:
        return f"{login[1]}:{quote(unquote(login[2]), safe='')}@"

    url = _LOGIN.sub(escaped, f"postgresql://{address}", 1)
    if "connect_timeout" not in url:
        url += f"{'&' if '?' in url else '?'}connect_timeout={_SECONDS_TO_CONNECT}"
    with dbapi.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION READ ONLY")
        cursor.execute(query)
        table = cursor.fetch_arrow_table()
    grid = read_arrow(table, source)
    grid.columns = [
        plain_decimals(cells) if b"numeric" in (field.metadata or {}).values() else cells
        for field, cells in zip(table.schema, grid.columns, strict=True)
    ]
    return grid


def _sqlite(address: str, query: str, source: str) -> Grid:
    """Its columns have no one type, which Arrow's drivers would ask of them."""
    uri = sqlite_uri(Path(address.removeprefix("/")).absolute(), "ro")
    with closing(sqlite3.connect(uri, uri=True)) as connection:
        cursor = connection.execute(query)
        names, rows = [each[0] for each in cursor.description], cursor.fetchall()
    return Grid(
        source, names, [column([row[at] for row in rows], source) for at in range(len(names))]
    )


def _duckdb(address: str, query: str, source: str) -> Grid:
    with from_extra("databases"):
        import duckdb

    with duckdb.connect(address.removeprefix("/"), read_only=True) as connection:
        return read_arrow(connection.sql(query), source)


_DRIVERS: dict[str, Callable[[str, str, str], Grid]] = {
    "postgresql": _postgresql,
    "postgres": _postgresql,
    "sqlite": _sqlite,
    "duckdb": _duckdb,
}
