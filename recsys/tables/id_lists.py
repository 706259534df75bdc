"""The one reader of users, items and pairs that a caller names, in whatever form they come."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from recsys.errors import InputError
from recsys.tables.schema import is_frame

if TYPE_CHECKING:
    from recsys.tables.options import ReadOptions

Role = Literal["user", "item"]


class IdReader:
    """Finds a table's users or items by the usual names, or by those of a model's own files.

    Text is always an id, and only a `Path` names a file: ids may come from anyone.
    """

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        self._options = options or {}

    def with_encoding(self, encoding: str) -> "IdReader":
        return IdReader({**self._options, "encoding": encoding})

    def ids(self, source: Any, role: Role) -> Any:
        """One id, several, or a table's column of them, as a list or an array."""
        if isinstance(source, (str, bytes, int)):
            return [source]
        if isinstance(source, os.PathLike) or is_frame(source):
            return self._columns(source, role)[role]
        if isinstance(source, pd.Series):
            if self._plays(source.index.name, role) and not self._plays(source.name, role):
                return source.index
            other: Role = "item" if role == "user" else "user"
            if source.name == other:
                raise InputError(f"these ids are {other}s, where {role}s are needed")
        if not isinstance(source, Iterable):
            return [source]
        if hasattr(source, "to_pylist"):  # Arrow's own elements are not Python's
            return source.to_pylist()
        return source if getattr(source, "ndim", 0) == 1 else list(source)

    def pairs(self, source: Any) -> pd.DataFrame:
        """`user` and `item`, from a file, a DataFrame or rows."""
        return self._columns(as_table(source, ["user", "item"]), "user", "item")

    def history(self, source: Any) -> Any:
        """A Series as the `{item: rating}` or the list of items that it stands for."""
        if is_frame(source):
            raise InputError("a history is {item: rating} or a list of items, not a table")
        if not isinstance(source, pd.Series):
            return source
        if self._plays(source.name, "item"):
            return source.tolist()
        if self._plays(source.index.name, "item") or self._plays(source.name, "rating", "count"):
            return source.to_dict()
        numbered = source.index.equals(pd.RangeIndex(len(source)))
        if numbered or not pd.api.types.is_numeric_dtype(source):
            return source.tolist()
        if source.name is None:
            return source.to_dict()
        raise InputError(
            f"the Series {source.name!r} may hold items or ratings: pass .tolist() or .to_dict()"
        )

    def _plays(self, name: object, *roles: str) -> bool:
        from recsys.tables.columns import RATINGS

        return name is not None and any(
            role in roles for role in RATINGS.match([str(name)], self._read_options())
        )

    def _columns(self, source: Any, *roles: Role) -> pd.DataFrame:
        from recsys.tables.read import read_ids

        return read_ids(source, roles, self._read_options())

    def _read_options(self) -> "ReadOptions":
        from recsys.tables.options import ReadOptions

        # A column's number holds for the export alone.
        wanted = ("user_column", "item_column", "encoding")
        options = {**self._options, **self._options.get("ratings_options", {})}
        given = {name: str(options[name]) for name in wanted if options.get(name)}
        return ReadOptions.model_validate(
            {name: value for name, value in given.items() if not value.isdecimal()}
        )


def as_table(source: Any, columns: list[str]) -> Any:
    """Rows given as dicts or tuples become a DataFrame; other sources stay as they are."""
    if not isinstance(source, list | tuple):
        return source
    if not source:
        return pd.DataFrame(columns=columns)
    if all(isinstance(row, Mapping) for row in source):
        return pd.DataFrame(list(source), dtype=object)
    if not all(isinstance(row, list | tuple) and 2 <= len(row) <= len(columns) for row in source):
        raise InputError(f"each row must be a dict, or a tuple of {', '.join(columns)}")
    return pd.DataFrame(list(source), columns=columns[: max(map(len, source))], dtype=object)
