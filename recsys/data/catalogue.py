"""The items' titles and other columns, and which items may be recommended."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys.kernels.csr import Array
from recsys.tables.frames import text_array
from recsys.tables.schema import ColumnKind, kind_of

_TAKE = pc.get_function("take")
_WITH_GAPS = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def unwrapped(column: pd.Series) -> Any:
    """A NumPy array, or one of pandas' own."""
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def words(titles: pa.Array) -> pa.Array:
    """Titles as they are searched: bare lower-case words, with a space before and after each."""
    plain = pc.utf8_lower(pc.utf8_normalize(titles.cast(pa.large_string()), "NFKD"))
    plain = pc.replace_substring_regex(plain, r"[\x{300}-\x{36f}'\x{2019}]", "")
    space, nothing = (pa.scalar(text, plain.type) for text in (" ", ""))
    padded = pc.binary_join_element_wise(space, plain, space, nothing)
    return pc.replace_substring_regex(padded, r"[^\pL\pN\pM]+", " ")


@dataclass(frozen=True, eq=False)
class Catalogue:
    built: pa.Table  # a row for each built item
    listed: Array  # for each item: may it be recommended?
    removed: Array  # for each item: is it to be treated as unknown?
    closed: bool  # was there an items file? Then an item is listed only by a row of its own
    edits: Mapping[str, Mapping[int, Any]] = field(default_factory=dict)  # by column, then item
    _columns: dict[str, pa.Array] = field(default_factory=dict, init=False)
    _for_frames: dict[str, Any] = field(default_factory=dict, init=False)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.built.column_names, *self.edits]))

    def column(self, name: str) -> pa.Array:
        """A value for each item, or null."""
        if name not in self._columns:
            self._columns[name] = self._edited(name)
        return self._columns[name]

    def texts(self, name: str, items: Array | None = None) -> list[str | None]:
        """Of some items, or of all."""
        column = self.column(name) if items is None else self.column(name).take(items)
        return column.cast(pa.large_string()).to_pylist()

    def kind(self, name: str) -> ColumnKind | None:
        if name in self.built.column_names and (kind := kind_of(self.built[name].type)):
            return kind
        return kind_of(pa.infer_type([*islice(self.edits.get(name, {}).values(), 1), None]))

    @cached_property
    def kinds(self) -> dict[str, ColumnKind]:
        return {name: self.kind(name) or "text" for name in self.names}

    def numbers(self, name: str) -> Array:
        """A column of numbers, booleans or dates (as epoch seconds), with NaN for null."""
        column, unit = self.column(name), 1.0
        if self.kind(name) == "date":
            column, unit = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64()), 1e6
        numbers: Array = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return numbers / unit

    @cached_property
    def title_words(self) -> pa.Array:
        return words(self.column("title"))

    def take(self, name: str, items: Array) -> Any:
        """The values of a DataFrame column."""
        if name not in self._for_frames:
            self._for_frames[name] = self._for_frame(name)
        values = self._for_frames[name]
        if isinstance(values, pa.ChunkedArray):  # pandas' own `take` would cost twice as much
            return text_array(_TAKE.call([values, pa.array(items)]))
        return values[items]

    def _for_frame(self, name: str) -> Any:
        column = self.column(name)
        if name == "title" or self.kinds[name] == "text":
            return pa.chunked_array([column.cast(pa.large_string())])
        return unwrapped(
            column.to_pandas(types_mapper=_WITH_GAPS.get if column.null_count else None)
        )

    def _edited(self, name: str) -> pa.Array:
        built = pa.nulls(0)
        if name in self.built.column_names:
            built = self.built[name].chunk(0)
        edits, size = self.edits.get(name, {}), len(self.listed)
        if not edits and len(built) == size:
            return built
        first = min([len(built), *edits])
        same, rest = built[:first], built[first:]
        # Built values, then new ones, then a null for the items that have neither.
        parts = [pa.table({"": rest}), pa.table({"": [*edits.values(), None]})]
        values = pa.concat_tables(parts, promote_options="permissive")[""].combine_chunks()
        sources = np.arange(size - first)
        sources[len(rest) :] = len(values) - 1
        sources[np.array([*edits], int) - first] = len(rest) + np.arange(len(edits))
        return pa.concat_arrays([same.cast(values.type), values.take(sources)])
