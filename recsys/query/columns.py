"""The columns that a caller names, in a query, a rule or a list's fields."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from recsys.errors import AccessError, InputError
from recsys.tables.schema import find_column, plain

TAGS = ""
"""Stands for the tags, where a column's name would."""

_OF_TAGS = ("tag", "tags", "genre", "genres")
_OF_A_LIST = ("user", "item", "neighbour", "score", "fallback")


class Schema(NamedTuple):
    names: Collection[str]
    private: Collection[str]

    @property
    def public(self) -> list[str]:
        return [name for name in self.names if name not in self.private]

    def column(self, name: object, place: str) -> str:
        """The column that `name` means, or `TAGS`. `place` says where the name stood."""
        if not isinstance(name, str):
            raise InputError(f"{place} takes the names of columns, not {name!r}")
        if column := find_column(name, self.names):
            if column in self.private:
                raise AccessError(f"the column {name!r} is not public")
            return column
        if plain(name) in _OF_TAGS:
            return TAGS
        there = ", ".join(["tag", *map(typeable, self.public)])
        raise InputError(f"unknown column {name[:80]!r} in {place}; there are {there}")

    def columns(self, names: str | Iterable[str], place: str) -> dict[str, str]:
        """By the name as it was given."""
        listed = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
        return {name: self.column(name, place) for name in listed}

    def fields(self, names: str | Iterable[str] | None) -> dict[str, str]:
        """The columns to add to a list, which has a title already."""
        if names is None:
            return {}
        known = self if "title" in self.names else Schema([*self.names, "title"], self.private)
        found = known.columns(names, "fields")
        found = {name: at for name, at in found.items() if name != "title"}
        for name in found.keys() & _OF_A_LIST:
            raise InputError(f"a list has its own column {name}; ask for {name.title()} instead")
        return found


def typeable(column: str) -> str:
    """A column's name as a query can spell it with no quotes."""
    return re.sub(r"\W+", "_", column.lower()).strip("_") or column
