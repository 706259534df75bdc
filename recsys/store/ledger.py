"""The live changes that no export has covered. A version keeps them in tables of its own."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from recsys.data.changes import OF_RATINGS, Change
from recsys.data.dataset import Saved
from recsys.errors import ModelError
from recsys.kernels.csr import Array
from recsys.store import files
from recsys.store.log import decoded, encoded
from recsys.store.version import EVENT_KEYS, Version, save_tables
from recsys.tables.frames import TEXT, stacked

_RECENT_EVENTS = 100_000
_OF_RATINGS = {
    "kind": TEXT,
    "user": TEXT,
    "item": TEXT,
    "value": "float64",
    "time": "float64",
    "received": "float64",
    "type": TEXT,
    "quantity": "float64",
    "key": "Int64",
}


@dataclass(frozen=True)
class Ledger:
    ratings: pd.DataFrame
    """Ratings, events and their removals, oldest first: `Change`'s fields, and two flags.

    A `fresh` row has not met an export yet. An `early` one was counted in an export that was
    taken before it arrived, so the next export settles it.
    """
    items: list[Change]
    retired: list[str]
    """The items that an export once had, and the latest has not."""
    recent_keys: Array
    """Of the latest events, also of those that an export has taken over."""

    @classmethod
    def empty(cls) -> Ledger:
        return cls(_frame([]), [], [], np.empty(0, np.int64))

    @classmethod
    def of(cls, version: Version) -> Ledger:
        ratings, items, retired = map(version.table, ("live_ratings", "live_items", "retired"))
        try:
            keys = np.array(version.load(EVENT_KEYS)["recent"])
        except ModelError:  # a rebuild mends arrays
            keys = np.empty(0, np.int64)
        rows = () if items is None else items.itertuples(index=False)
        return cls(
            _frame([]) if ratings is None else ratings,
            [
                Change(kind, None, item, decoded(value), at, at, restated=restated)
                for kind, item, value, at, restated in rows
            ],
            [] if retired is None else retired["item"].tolist(),
            keys,
        )

    def __len__(self) -> int:
        return len(self.ratings) + sum(not change.restated for change in self.items)

    def followed_by(self, changes: Iterable[Change]) -> Ledger:
        """With later changes. A user's removal takes all their earlier ones with it."""
        changes = list(changes)
        left_at = {c.user: at for at, c in enumerate(changes) if c.kind == "remove_user"}
        new = _frame(
            [
                c
                for at, c in enumerate(changes)
                if c.kind in OF_RATINGS and at > left_at.get(c.user, -1)
            ]
        )
        ratings = stacked([self.ratings[~self.ratings["user"].isin(left_at)], new])
        ratings = ratings[ratings["key"].isna() | ~ratings["key"].duplicated()]
        return replace(
            self,
            ratings=ratings.reset_index(drop=True),
            items=self.items + [change for change in changes if change.user is None],
            recent_keys=np.append(self.recent_keys, _keys(new))[-_RECENT_EVENTS:],
        )

    def save(self, path: Path) -> None:
        items = [
            (c.kind, c.item, encoded([] if c.value is None else c.value), c.time, c.restated)
            for c in self.items
        ]
        tables = {
            "live_ratings": self.ratings.assign(fresh=False),
            "live_items": pd.DataFrame(
                items, columns=["kind", "item", "value", "time", "restated"]
            ),
            "retired": pd.DataFrame({"item": self.retired}),
        }
        save_tables(path, {name: table for name, table in tables.items() if len(table)})
        known = np.union1d(self.recent_keys, _keys(self.ratings))
        files.save(path / "arrays" / EVENT_KEYS, {"recent": self.recent_keys, "sorted": known})


def is_known(keys: Sequence[int], saved: Saved | None) -> Array:
    """For each event: does the version with these `EVENT_KEYS` have it already?"""
    if saved is None or not len(known := saved["sorted"]):
        return np.zeros(len(keys), bool)
    return known[known.searchsorted(keys).clip(max=len(known) - 1)] == keys


def _frame(changes: Sequence[Change]) -> pd.DataFrame:
    columns = {
        name: pd.array([getattr(change, name) for change in changes], dtype=kind)
        for name, kind in _OF_RATINGS.items()
    }
    return pd.DataFrame(columns).assign(fresh=True, early=False)


def _keys(ratings: pd.DataFrame) -> Array:
    return ratings["key"].dropna().to_numpy(np.int64)
