"""Who rated what: the built rows, and the edits made to them since."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from recsys.errors import MissingDataError
from recsys.kernels.csr import CSR, Array, offsets
from recsys.tables.scale import DISLIKE, bottom

VISITOR = -1


class Histories(NamedTuple):
    """What some people rated: a row each, oldest first, then by item."""

    ratings: CSR  # ratings or event weights; NaN is "liked", from a plain list
    times: Array | None  # for each entry, epoch seconds; None when the model has none
    users: Array  # for each row, the stored user, or VISITOR
    counts: Array | None = None
    """Entries x types: how many events stand behind each. Type 0 is any other type, or none.

    In a log of single events they are booleans, which take a quarter of the room."""

    @classmethod
    def stack(cls, parts: Sequence[Histories]) -> Histories:
        """The rows of all parts, one under another."""

        def joined(name: str) -> Any:
            arrays = [getattr(part, name) for part in parts]
            return None if arrays[0] is None else np.concatenate(arrays)

        return cls(CSR.stack(part.ratings for part in parts), *map(joined, cls._fields[1:]))

    def block(self, rows: slice) -> Histories:
        span = slice(self.ratings.indptr[rows.start], self.ratings.indptr[rows.stop])
        return self._of_entries(self.ratings.block(rows), span, self.users[rows])

    def take(self, rows: Array) -> Histories:
        if len(rows) == 1:
            return self.block(slice(int(rows[0]), int(rows[0]) + 1))
        return self.regrouped(*self.ratings.entries_of(rows), self.users[rows])

    def keep(self, wanted: Array) -> Histories:
        if wanted.all():
            return self
        return self._of_entries(self.ratings.keep(wanted), wanted, self.users)

    def regrouped(self, indptr: Array, entries: Array, users: Array) -> Histories:
        """Some of the entries, in other rows."""
        _, items, values, width = self.ratings
        return self._of_entries(CSR(indptr, items[entries], values[entries], width), entries, users)

    def merged(self) -> Histories:
        """The events of each item as one entry, where the latest stood."""
        rows = self.ratings
        latest = rows.locate(rows)
        stays = latest == np.arange(len(latest))
        merged = self.keep(stays)
        counts = None if merged.counts is None else merged.counts.astype(np.float32, copy=False)
        if merged is self:
            return self._replace(counts=counts)
        merged.ratings.values[:] = np.bincount(latest, rows.values, len(latest))[stays]
        if counts is not None and self.counts is not None:
            for sums, each in zip(counts.T, self.counts.T, strict=True):
                sums[:] = np.bincount(latest, each, len(latest))[stays]
        return merged._replace(counts=counts)

    def _of_entries(self, ratings: CSR, entries: Array | slice, users: Array) -> Histories:
        times = None if self.times is None else self.times[entries]
        return Histories(
            ratings, times, users, None if self.counts is None else self.counts[entries]
        )


class Edit(NamedTuple):
    value: float  # NaN removes the rating
    time: float
    adds: bool = False  # an event, on top of the built weight
    counts: Mapping[int, int] = {}  # of its events, by type


class Scale(NamedTuple):
    low: float
    mean: float
    high: float


FIVE_STARS = Scale(1.0, 3.0, 5.0)
"""What a model with no ratings of its own takes a visitor's to mean."""


@dataclass(frozen=True, eq=False)
class Ratings:
    built: CSR  # users x items
    built_times: Array | None
    scale: Scale | None  # of the built ratings; None for events
    event_types: Sequence[str] | None = ()  # that the model has seen; None if it kept no list
    edits: Mapping[int, Mapping[int, Edit]] = field(default_factory=dict)  # by user, then item
    erased: frozenset[int] = frozenset()  # users whose built rows no longer count
    hidden: Array | None = None  # for each item: has it been removed?
    built_counts: Array | None = None  # as in `Histories`
    counted_types: Sequence[str] = ()  # those of `built_counts`, from its second column on
    guests: Histories | None = None  # a row for each order that has no user

    @property
    def empty(self) -> bool:
        return not len(self.built.indices) and not self.edits and self.guests is None

    def require(self, purpose: str) -> Ratings:
        if self.empty:
            raise MissingDataError(f"{purpose} needs a ratings file: build with --ratings")
        return self

    def liked(self, values: Array) -> Array:
        """Any event but a dislike, and a rating from the mean up, or any where all are high."""
        if self.scale is None:
            return values != DISLIKE
        low, mean, high = self.scale
        return ~(values < (low if low > (bottom(low) + high) / 2 else mean) - 1e-9)

    def built_time(self, users: Array, items: Array) -> Array:
        """When each user rated each item, by the built rows; NaN where they do not say."""
        times = np.full(len(users), np.nan)
        known = np.flatnonzero((users >= 0) & (items >= 0))
        if self.built_times is not None and len(known):
            known = known[np.argsort(users[known], kind="stable")]
            distinct, counts = np.unique(users[known], return_counts=True)
            wanted = CSR(offsets(counts), items[known], times[known], self.built.width)
            times[known] = self.built.with_values(self.built_times).take(distinct).at(wanted)
        return times

    @cached_property
    def as_built(self) -> Histories:
        users = np.arange(self.built.height, dtype=np.int32)
        return Histories(self.built, self.built_times, users, self.built_counts)

    @property
    def built_with_guests(self) -> Histories:
        return Histories.stack([self.as_built, self.guests]) if self.guests else self.as_built

    @property
    def changed_users(self) -> Array:
        return np.array([*self.erased.union(self.edits)], np.int32)

    def histories(self, users: Array) -> Histories:
        """The rows of some stored users, as they are now."""
        histories = self.as_built.take(users)
        if self.erased:
            standing = np.array([user not in self.erased for user in users.tolist()], bool)
            histories = histories.keep(standing.repeat(histories.ratings.lengths))
        if self.edits:
            edits = [self.edits.get(user, {}) for user in users.tolist()]
            histories = edited(histories, edits, self.scale is None)
        if self.hidden is not None:
            histories = histories.keep(~self.hidden[histories.ratings.indices])
        return histories

    @cached_property
    def everyone(self) -> Histories:
        """All stored users' rows as they are now, without their counts."""
        users = self.as_built.users
        if not self.edits and not self.erased and self.hidden is None:
            return Histories(self.built, self.built_times, users)
        changed = self.changed_users
        now, times = self.histories(changed), self.built_times
        if times is not None and now.times is not None:
            new_times = now.ratings.with_values(now.times)
            times = self.built.with_values(times).replaced(changed, new_times).values
        everyone = Histories(self.built.replaced(changed, now.ratings), times, users)
        if self.hidden is None:
            return everyone
        return everyone.keep(~self.hidden[everyone.ratings.indices])

    @property
    def by_user(self) -> CSR:
        return self.everyone.ratings

    @cached_property
    def by_item(self) -> CSR:
        return self.by_user.transposed()


def in_order(rows: Array, items: Array, times: Array | None, height: int) -> tuple[Array, Array]:
    """The offsets of rows that run oldest first, then by item; and the entry for each place."""
    from recsys.kernels.entries import row_order

    indptr = offsets(np.bincount(rows, minlength=height))
    keys = np.array([] if times is None else times)
    return indptr, row_order(indptr, rows.astype(np.int32), items.astype(np.int32), keys)


def edited(histories: Histories, edits: list[Mapping[int, Edit]], events: bool) -> Histories:
    """Histories after each row's own edits."""
    if not any(edits):
        return histories
    old, flat = histories.ratings, [edit for row in edits for edit in row.values()]
    values, times, adds = np.array([edit[:3] for edit in flat]).T
    items = np.array([item for row in edits for item in row], np.int32)
    rows = CSR(offsets([len(row) for row in edits]), items, values.copy(), old.width)
    places = old.locate(rows)
    adding = (adds > 0) & (places >= 0)
    added_to = places[adding]
    rows.values[adding] += old.values[added_to]
    if histories.times is not None:
        times[adding] = np.fmax(times[adding], histories.times[added_to])
    counts = None
    if histories.counts is not None:
        types = range(histories.counts.shape[1])
        counts = np.array([[edit.counts.get(at, 0) for at in types] for edit in flat], np.float32)
        counts[adding] += histories.counts[added_to]
    if events:
        rows.values[rows.values <= 0] = np.nan  # all of it was returned

    stays = np.ones(len(old.values) + 1, bool)
    stays[places] = False
    new = Histories(rows, times, histories.users, counts).keep(~np.isnan(rows.values))
    both = Histories.stack([histories.keep(stays[:-1]), new])
    owners = both.ratings.entry_rows % old.height
    order = in_order(owners, both.ratings.indices, both.times, old.height)
    return both.regrouped(*order, histories.users)
