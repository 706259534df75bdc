"""Callers' ids, and their positions in the model's arrays.

`7`, `7.0` and `"7"` are one id; `"007"` is another. Ids are integers when all of them are, and
stay integers when a text id joins them later.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence, Sized
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recsys import limits
from recsys.errors import InputError
from recsys.tables.frames import TEXT

Id = int | str
Positions = NDArray[np.int32]
UNKNOWN = -1

_INTEGER = re.compile(r"0|-?[1-9][0-9]*")
_EXACT_FLOATS = 2**53
_LAST = limits.ID_LENGTH + 1


def id_text(value: object) -> str:
    """The one spelling of an id."""
    if type(value) is int and abs(value) < _EXACT_FLOATS:  # the usual case, on every request
        return str(value)
    if isinstance(value, float | np.floating) and float(value).is_integer():
        if abs(float(value)) >= _EXACT_FLOATS:
            raise InputError(
                f"the id {value} lost digits as a float; pass it as text or an integer"
            )
        return str(int(value))
    if value is None or value is pd.NA or value != value:
        raise InputError("an id is missing")
    text = str(value).strip(" \t")
    if len(text) > limits.ID_LENGTH:
        raise InputError(f"the id {text[:20]!r}… is longer than {limits.ID_LENGTH:,} characters")
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise InputError(f"the id {text!a} is not valid text")
    return text


def as_integer(id: Id) -> Id:
    """An id as an integer, if it spells one."""
    return int(id) if isinstance(id, str) and _INTEGER.fullmatch(id) else id


def mixed_ids(ids: Iterable[Id]) -> NDArray[Any]:
    """Ids for a DataFrame, of which each is an integer if it can be."""
    values = np.array([*map(as_integer, ids)], object)
    with suppress(OverflowError):
        if not any(isinstance(value, str) for value in values):
            return values.astype(np.int64)
    return values


def id_array(values: Iterable[Any]) -> pa.Array:
    """Any ids as one Arrow array: of integers when all of them are, else of text."""
    if isinstance(values, pd.Series | pd.Index | np.ndarray) and values.dtype.kind in "iu":
        values = pa.array(values)
    elif isinstance(values, pd.Series | pd.Index) and isinstance(values.dtype, pd.StringDtype):
        values = pc.utf8_trim(pa.array(values), " \t")
    elif not isinstance(values, pa.Array | pa.ChunkedArray):
        values = pa.array([id_text(value) for value in values], pa.large_string())
    array: pa.Array = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    if array.null_count:
        raise InputError("an id is missing")
    if pa.types.is_integer(array.type) or _all_integers(array):
        for integers in (pa.int64(), pa.uint64()):
            try:
                return array.cast(integers)
            except pa.ArrowInvalid:
                continue
    return array.cast(pa.large_string())


def _are_integers(texts: pa.Array) -> pa.Array:
    return pc.match_substring_regex(texts, f"^({_INTEGER.pattern})$")


def _all_integers(texts: pa.Array) -> bool:
    return bool(pc.all(_are_integers(texts), min_count=0).as_py())


def _order(text: str) -> tuple[int, str]:
    """Whole numbers first, by value; then text."""
    return (len(text) if _INTEGER.fullmatch(text) and text[0] != "-" else _LAST), text


def _ascending(ids: pa.Array) -> pa.Array:
    if pa.types.is_integer(ids.type):
        return pc.sort_indices(ids)
    whole = pc.and_not(_are_integers(ids), pc.starts_with(ids, "-"))
    keys = pa.table({"width": pc.if_else(whole, pc.utf8_length(ids), _LAST), "text": ids})
    return pc.sort_indices(keys, [("width", "ascending"), ("text", "ascending")])


def _joined(arrays: Sequence[pa.Array]) -> pa.ChunkedArray:
    if len({array.type for array in arrays}) > 1:
        arrays = [array.cast(pa.large_string()) for array in arrays]
    return pa.chunked_array(arrays)


class Ids:
    """Distinct ids by position: the built ones in ascending order, then those added since.

    With `integers`, whole numbers come back as such even where `built` is text.
    """

    def __init__(
        self,
        built: pa.Array,
        integers: bool = False,
        added: dict[str, int] | None = None,
        places: Sequence[int] = (),
    ) -> None:
        self.built = built
        self._added = added or {}
        self._places = places  # for each added id, how many built ones are before it
        self._numbers = built.to_numpy() if pa.types.is_integer(built.type) else None
        self.integers = integers or self._numbers is not None

    @classmethod
    def of(cls, *columns: Iterable[Any]) -> Ids:
        """The ids that stand in any of `columns`."""
        distinct = [id_array(_distinct(column)) for column in columns or [[]]]
        ids = id_array(pc.unique(_joined(distinct)))
        return cls(ids.take(_ascending(ids)))

    def extended(self, ids: Iterable[str]) -> Ids:
        """These ids and more, with every position kept."""
        searched = (
            (text, *self._search(text)) for text in dict.fromkeys(ids) if text not in self._added
        )
        new = {text: at for text, at, found in searched if not found}
        if not new:
            return self
        added = {text: len(self) + at for at, text in enumerate(new)}
        return Ids(self.built, self.integers, self._added | added, [*self._places, *new.values()])

    def __len__(self) -> int:
        return len(self.built) + len(self._added)

    def __getitem__(self, position: int) -> Id:
        value: Id = self.values[position].as_py()
        return as_integer(value) if self.integers else value

    @cached_property
    def mixed(self) -> bool:
        """Do some ids come back as integers, and others as text?"""
        return self.integers and not pa.types.is_integer(self.values.type)

    @cached_property
    def values(self) -> pa.Array:
        if not self._added:
            return self.built
        joined = _joined([self.built, self._added_values])
        is_text = self._numbers is None and len(self.built)
        return joined.combine_chunks() if is_text else id_array(joined)

    @cached_property
    def _added_values(self) -> pa.Array:
        return id_array(pa.array(self._added, pa.large_string()))

    @cached_property
    def ranks(self) -> Positions:
        """Each position's place in ascending order of ids, which breaks ties."""
        ranks, built = np.arange(len(self), dtype=np.int32), len(self.built)
        if self._added:
            added = self._added_values if self._numbers is not None else self.values[built:]
            order, places = _ascending(added).to_numpy(), np.array(self._places)
            order = order[places[order].argsort(kind="stable")]
            ahead = np.arange(len(order) + 1, dtype=np.int32)
            ranks[:built] += ahead.repeat(np.diff(places[order], prepend=0, append=built))
            ranks[built:][order] = places[order] + ahead[:-1]
        return ranks

    def position(self, value: object) -> int:
        """Where an id stands, or `UNKNOWN`."""
        at, found = self._search(text := id_text(value))
        return at if found else self._added.get(text, UNKNOWN)

    def _search(self, text: str) -> tuple[int, bool]:
        """How many built ids are before this one, and whether it is the next."""
        if (numbers := self._numbers) is None:
            at = bisect_left(self.built, _order(text), key=lambda id: _order(id.as_py()))
            return at, at < len(self.built) and self.built[at].as_py() == text
        if not _INTEGER.fullmatch(text):
            return len(numbers), False
        try:
            at = int(numbers.searchsorted(numbers.dtype.type(int(text))))
        except OverflowError:
            return (0 if text[0] == "-" else len(numbers)), False
        return at, at < len(numbers) and numbers.item(at) == int(text)

    def positions(self, values: Iterable[Any]) -> Positions:
        """Where each id stands, with `UNKNOWN` for the others."""
        # Hashing every id pays only when many are asked for.
        few = isinstance(values, Sized) and len(values) < 50 + len(self) // 500
        if few and not isinstance(values, pa.Array | pa.ChunkedArray):
            return np.array([self.position(value) for value in values], np.int32)
        if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
            column = pd.Categorical(values)
            return np.append(self.positions(column.categories), np.int32(UNKNOWN))[column.codes]
        asked, known = id_array(values), self.values
        if asked.type != known.type:
            asked, known = asked.cast(pa.large_string()), known.cast(pa.large_string())
        places = np.arange(len(known), dtype=np.int32)
        if len(asked) < len(known) // 4:  # a small hash table is far quicker to make
            places = places[pc.is_in(known, asked).to_numpy(zero_copy_only=False)]
            known = known.take(places)
        found = pc.index_in(asked, known).fill_null(len(known)).to_numpy()
        return np.append(places, np.int32(UNKNOWN))[found]

    def take(self, positions: NDArray[np.integer]) -> Any:
        """The ids at `positions`, as the values of a DataFrame column."""
        if self.mixed:
            return mixed_ids(self.values.take(positions).to_pylist())
        return self._column.take(positions)

    @cached_property
    def _column(self) -> Any:
        if pa.types.is_integer(self.values.type):
            return self.values.to_numpy()
        return pd.array(self.values, dtype=TEXT)


def _distinct(column: Iterable[Any]) -> Iterable[Any]:
    if not isinstance(column, pd.Series):
        return column
    distinct = pd.Index(column.unique())
    if isinstance(distinct, pd.CategoricalIndex):
        return distinct.astype(distinct.categories.dtype)
    return distinct
