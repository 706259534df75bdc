"""How much each item of a history counts. It needs the history and a few numbers, no more."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from recsys.data.ratings import Histories, Ratings
from recsys.kernels.compiler import compiled, inner
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.tables.scale import DISLIKE, bottom, usual_range

_MANY_RATINGS = 200

_Scale = tuple[bool, float, float, float, float]


@dataclass(frozen=True)
class Weighting:
    of_ratings: bool  # or else of events
    neutral: float  # the value that counts for nothing
    full: float  # the value that counts for 1
    strongest_dislike: float
    strongest_event: float
    half_lives: Sequence[float]  # of the channels after the long-term one
    faintest: float
    # With these values, the strength of an item's events is the sum of their weights.
    count_power: float = 1.0
    size_power: float = 1.0
    type_weights: Sequence[float] = ()

    @classmethod
    def of(cls, ratings: Ratings, p: Hyperparameters) -> Weighting:
        everyone, scale = ratings.built_with_guests, ratings.scale
        values = everyone.ratings.values
        if scale is None:
            neutral, full = 0.0, typical(values)
        elif scale.low == scale.high:
            neutral, full = scale.high - max(abs(scale.high) / 2, 0.5), scale.high
        else:
            # A stray rating at either end must not move the middle for everyone.
            low, high = usual_range(values) if len(values) >= _MANY_RATINGS else (0, 0)
            low, high = (low, high) if low < high else (scale.low, scale.high)
            neutral = min((bottom(low) + high) / 2, scale.mean)
            full = min(scale.mean + spread(values) / 2, scale.high)
        half_lives = () if everyone.times is None else p.half_lives
        limits = p.strongest_dislike, p.strongest_event
        return cls(bool(scale), neutral, full, *limits, half_lives, p.faintest)

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Weighting:
        if "half_lives" in saved:
            return cls(**saved)
        # Before format 3, in a model or a Solr collection, under either format's names.
        of_ratings, channels = (
            saved.get("of_ratings", saved.get("stars")),
            saved.get("channels", saved.get("ways")),
        )
        return cls(
            of_ratings, saved["neutral"], saved["full"], -0.25, 3, [10] * (channels - 1), 1e-6
        )

    @property
    def channels(self) -> int:
        return 1 + len(self.half_lives)

    def centred(self, histories: Histories) -> Weighting:
        """So that the median strength counts for 1, types aside."""
        return replace(
            self, full=typical(replace(self, type_weights=()).strengths(histories).values)
        )

    def strengths(self, histories: Histories) -> CSR:
        """Ratings as they are. Of events, count and mean size each to its power, times the type."""
        rows, by_type = histories.ratings, histories.counts
        if by_type is None or (self.count_power == self.size_power == 1 and not self.type_weights):
            return rows
        counts = event_counts(histories)
        values = counts**self.count_power * (rows.values / counts) ** self.size_power
        if self.type_weights:
            values *= 1 + by_type[:, 1:] @ np.subtract(self.type_weights, 1) / counts
        return rows.with_values(np.where(rows.values == DISLIKE, DISLIKE, values))

    def interaction_weights(self, histories: Histories) -> CSR:
        """How much each entry says that its item was liked; below 0 for a dislike."""
        rows = self.strengths(histories)
        return rows.with_values(_interaction_weights(rows.values, self._scale))

    def history_weights(self, histories: Histories) -> CSR:
        """The left side of the ranking product. Entry and column are `… * channels + channel`."""
        rows = self.strengths(histories)
        weights = _history_weights(rows, self._scale, self._fadings, self.faintest)
        return CSR(*weights, rows.width * self.channels)

    @cached_property
    def _scale(self) -> _Scale:
        limits = self.neutral, self.full, self.strongest_dislike, self.strongest_event
        return self.of_ratings, *map(float, limits)  # type: ignore[return-value]

    @cached_property
    def _fadings(self) -> Array:
        return 0.5 ** (1 / np.array([np.inf, *self.half_lives]))


def event_counts(histories: Histories) -> Array:
    if histories.counts is None:
        return np.ones(len(histories.ratings.indices))
    return np.maximum(
        histories.counts @ np.ones(histories.counts.shape[1], np.float32), 1, dtype=np.float64
    )


def typical(weights: Array) -> float:
    weights = weights[weights > DISLIKE]
    return float(np.median(weights)) if len(weights) else 1.0


def spread(ratings: Array) -> float:
    """The standard deviation, or 1 where there is none."""
    return float(ratings.std() if len(ratings) else 0) or 1.0


@inner
def _interaction_weight(value: float, scale: _Scale) -> float:
    of_ratings, neutral, full, strongest_dislike, strongest_event = scale
    if np.isnan(value):
        return 1.0
    share = (value - neutral) / (full - neutral)
    if of_ratings:
        return min(max(share, strongest_dislike), 1.0)
    return (
        strongest_dislike if value == DISLIKE else min(float(np.log2(1 + share)), strongest_event)
    )


@compiled
def _interaction_weights(values: Array, scale: _Scale) -> Array:
    result = np.empty(len(values))
    for at in range(len(values)):
        result[at] = _interaction_weight(values[at], scale)
    return result


@compiled
def _history_weights(
    rows: CSR, scale: _Scale, fadings: Array, faintest: float
) -> tuple[Array, Array, Array]:
    indptr, channels = np.zeros(len(rows.indptr), np.int64), len(fadings)
    columns = np.empty(len(rows.indices) * channels, np.int32)
    weights, liked = np.empty(len(columns)), _interaction_weights(rows.values, scale)
    for row in range(len(indptr) - 1):
        start, end = rows.indptr[row], rows.indptr[row + 1]
        indptr[row + 1] = end * channels
        for channel in range(channels):
            kept, total = 1.0, 1.0
            for entry in range(end - 1, start - 1, -1):
                columns[entry * channels + channel] = rows.indices[entry] * channels + channel
                weights[entry * channels + channel] = kept * liked[entry]
                total += abs(kept * liked[entry])
                kept = kept * fadings[channel] if kept > faintest else 0.0
            for entry in range(start, end):
                weights[entry * channels + channel] /= np.sqrt(total)
    return indptr, columns, weights
