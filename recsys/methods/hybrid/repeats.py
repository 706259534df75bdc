"""The score of an item that is in the history already, on the scale of those that are new to it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recsys.data.ratings import Histories
from recsys.kernels.csr import Array
from recsys.methods.hybrid.matrices import ages
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.prior import OF_RATED
from recsys.methods.hybrid.weighting import event_counts, typical

ITEM_DEFAULTS = np.zeros(1 + len(OF_RATED))
_RECENCY = 3  # so many of the first features tell of it


class Repeats(NamedTuple):
    weights: Sequence[float]  # of what the history adds, of the prior, and of `features`
    usual_size: float  # of an event
    half_life: float  # in items

    @classmethod
    def of(cls, everyone: Histories, p: Hyperparameters) -> Repeats:
        """Before learning, an item scores as if it were new, plus the log of its count."""
        size = typical(everyone.ratings.values / event_counts(everyone))
        start = cls((), size, p.repeat_half_life)
        weights = np.zeros(start.features(everyone.block(slice(0, 0))).shape[1])
        weights[_RECENCY] = 1
        return start._replace(weights=[1.0, 1.0, *weights.tolist()])

    def features(self, histories: Histories) -> Array:
        """A row for each entry."""
        rows, counts = histories.ratings, event_counts(histories)
        owners, lengths, often = rows.entry_rows, rows.lengths.repeat(rows.lengths), np.log(counts)
        events, most = np.bincount(owners, counts, rows.height)[owners], np.ones(rows.height)
        np.maximum.at(most, owners, counts)
        age, timed = ages(rows), histories.times is not None
        lateness = (1 - (age + 0.5) / lengths) * timed
        return np.column_stack(
            (
                lateness,
                lateness * often,
                0.5 ** (age / self.half_life) * timed,
                often,
                counts / most[owners],
                np.log(rows.values / counts / self.usual_size),
                np.ones(len(counts)),
                np.log((events - lengths + 1) / (events + 5)),
                np.log1p(lengths),
                np.log(most[owners]),
                *(() if histories.counts is None else np.log1p(histories.counts[:, 1:]).T),
            )
        )

    def parts(self, histories: Histories) -> tuple[Array, Array]:
        """For each entry, what it adds that it came lately; and that it came at all, and often."""
        terms = self.features(histories) * self.weights[2:]
        return terms[:, :_RECENCY].sum(axis=1), terms[:, _RECENCY:].sum(axis=1)


def item_features(everyone: Histories, prior_features: Array, p: Hyperparameters) -> Array:
    """The log of how much more an item is repeated than its users' other items; and its prior's."""
    rows, again = everyone.ratings, event_counts(everyone) - 1
    habits = rows.with_values(again).sum_rows() / np.maximum(rows.lengths, 1)
    got, expected = (
        np.bincount(rows.indices, each, rows.width) + p.repeat_shrinkage
        for each in (again, habits.repeat(rows.lengths))
    )
    return np.column_stack((np.log(got / expected), prior_features[:, : len(OF_RATED)]))
