"""Dates: whether times are dates at all, and which stretch of them counts as "lately"."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from recsys.kernels.csr import Array

DAY = 86_400.0
_FIRST_DATE = 1e8  # in 1973; smaller times are positions in a history
_USUAL_LENGTH = 28 * DAY
_ENOUGH_EVENTS = 5_000
_MOST_SHARE = 0.2


def are_dates(times: Array) -> bool:
    return bool(2 * np.count_nonzero(times >= _FIRST_DATE) > len(times))


class Period(NamedTuple):
    """The last four weeks: more where they hold few events, and at most a fifth of all events."""

    start: float  # the last moment before it
    end: float

    @classmethod
    def latest(cls, times: Array | None) -> Period | None:
        """None unless the times are dates, and differ."""
        if times is None or not are_dates(times):
            return None
        shares = 1 - _MOST_SHARE, max(1 - _ENOUGH_EVENTS / len(times), 0), 0.99
        earliest, enough, nearly_last = np.quantile(times, shares, method="lower")
        # A few stray dates must not make everything else look old.
        end = float(times.max(where=times <= nearly_last + _USUAL_LENGTH, initial=0))
        before_end = times.max(where=times < end, initial=0)
        if before_end < _FIRST_DATE:
            return None
        return cls(float(min(max(earliest, min(end - _USUAL_LENGTH, enough)), before_end)), end)

    @property
    def length(self) -> float:
        return self.end - self.start

    def faded(self, times: Array, half_life: float) -> Array:
        """What is left of an event at each time, with a `half_life` in periods."""
        return np.exp2(np.minimum(times - self.end, 0) / (half_life * self.length))
