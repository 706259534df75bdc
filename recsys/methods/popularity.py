"""What most people like: ever, lately, or within some days. A guest's order counts as a person."""

import time
from collections.abc import Callable

import numpy as np

from recsys import kernels
from recsys.data.dataset import Saved
from recsys.data.periods import DAY, Period, are_dates
from recsys.data.ratings import Histories, Ratings
from recsys.errors import MissingDataError
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods.protocol import Reasons
from recsys.tables.ids import Ids

CROWD = 3
"""The fewest users who must like an item before a caller without a token may see their trace."""

_HALF_LIFE = 0.5  # in periods
_ZONES = 26 * 3600  # how far apart two clocks can be

Worth = Callable[[Array], Array]
"""What a like counts for, by its time."""


def train(ratings: Ratings) -> Saved:
    everyone = ratings.built_with_guests
    clock = {"period": Period.latest(everyone.times), "half_life": _HALF_LIFE}
    counts, recent = (_likes(ratings, everyone, worth) for worth in (None, _fading(clock)))
    return {"counts": counts, "recent": recent, **clock}


class Popularity:
    """As of the build. It is also the fallback for someone of whom nothing is known."""

    def __init__(self, saved: Saved, items: Ids, least: int = 0) -> None:
        self._saved, self._least, added = saved, least, (0, len(items) - len(saved["counts"]))
        self.counts: Array = np.pad(saved["counts"], added)
        self.counts[self.counts < least] = 0
        self.recent: Array = np.pad(saved["recent"], added) * (self.counts > 0)

    def recommend(self, histories: Histories, top_k: TopK) -> CSR:
        """For empty histories, which all get one list."""
        top_k = top_k._replace(banned=CSR.empty(1, len(self.recent)))
        best = kernels.top(CSR.from_dense(self.recent[None]), top_k)
        return best.take(np.zeros(len(histories.users), int))

    def explain(self, history: Histories, item: int) -> Reasons:
        return Reasons(np.empty(0, np.int32), np.empty(0), {"popularity": float(self.recent[item])})

    def live(self, ratings: Ratings) -> Array:
        """`recent`, after the changes since the build."""
        changes = _Changes(ratings)
        recent = changes.applied(self._saved["recent"], _fading(self._saved))
        return recent * (changes.applied(self._saved["counts"]) >= max(self._least, 1))

    def within(self, days: float, ratings: Ratings) -> Array:
        """How many liked each item in so many days, up to the latest event."""
        changes = _Changes(ratings)
        built = [rows for rows in (ratings.as_built, ratings.guests) if rows]
        times = [rows.times for rows in (*built, changes.now) if rows.times is not None]
        latest = _latest(np.concatenate([np.empty(0), *times]))

        def inside(times: Array) -> Array:
            return times > latest - days * DAY

        counts = sum(_likes(ratings, rows, inside) for rows in built)
        counts = changes.applied(np.asarray(counts), inside)
        return counts * (counts >= self._least)


class _Changes:
    def __init__(self, ratings: Ratings) -> None:
        self._ratings, users = ratings, ratings.changed_users
        self._before, self.now = ratings.as_built.take(users), ratings.histories(users)

    def applied(self, built: Array, worth: Worth | None = None) -> Array:
        before, now = (_likes(self._ratings, rows, worth) for rows in (self._before, self.now))
        return np.pad(built, (0, len(now) - len(built))) + (now - before)


def _likes(ratings: Ratings, histories: Histories, worth: Worth | None = None) -> Array:
    rows = histories.ratings
    likes = ratings.liked(rows.values)
    if worth is not None and histories.times is not None:
        likes = likes * worth(histories.times)
    return np.bincount(rows.indices, likes, ratings.built.width).astype(float)


def _fading(saved: Saved) -> Worth | None:
    if saved["period"] is None:
        return None
    return lambda times: Period(*saved["period"]).faded(times, saved["half_life"])


def _latest(times: Array) -> float:
    """But for a few times that lie in the future."""
    if not are_dates(times):
        raise MissingDataError("days needs ratings or events with dates: build with --time-column")
    past = times <= time.time() + _ZONES
    return float(times.max(where=past | (past.mean() < 0.5), initial=0))
