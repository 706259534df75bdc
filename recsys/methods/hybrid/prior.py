"""What speaks for an item whatever the history, and its popularity bucket."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from recsys.data.periods import Period
from recsys.data.ratings import Histories
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid import tag_effects
from recsys.methods.hybrid.matrices import ages, column_counts
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.weighting import Weighting, event_counts

BUCKETS = ("rare", "popular", "unrated")
UNRATED = BUCKETS.index("unrated")

OF_RATED = {
    "positives": 0.4,
    "positives squared": 0.0,
    "mean weight": 0.0,
    "repeats": 0.0,
    "late": 0.0,
    "last": 0.0,
    "position": 0.0,
}
OF_TREND = {"days": 0.1, "weeks": 0.2, "months": 0.2}
OF_CALENDAR = OF_TREND | {"age": 0.0}
OF_UNRATED = {"unrated": 0.0, "positives by tags": 0.4, "tag count": 0.05}
DEFAULTS = OF_RATED | OF_CALENDAR | OF_UNRATED
"""The features of the prior, with the weights that they have until data says otherwise."""
IS_TREND, IS_CALENDAR = (np.isin(list(DEFAULTS), list(part)) for part in (OF_TREND, OF_CALENDAR))


def buckets(raters: Array) -> Array:
    """Items x `BUCKETS`. A rated item is part rare and part popular."""
    popular = np.log1p(raters) / np.log1p(raters.max(initial=1))
    return np.column_stack(((1 - popular) * (raters > 0), popular, raters == 0)).astype(np.float32)


def unrated_discounts(log: Histories, p: Hyperparameters) -> tuple[float, float]:
    """What any unrated item promises less than those that learning hid; and one of the build.

    A catalogue may hold a backlist that nobody wants, and goods that are not on sale yet. With
    dates, the latest period shows what became of the items that were unrated at its start.
    """
    rows, raters = log.ratings, column_counts(log.ratings)
    share = (np.count_nonzero(raters) + 1) / (len(raters) + 1) if raters.any() else 1
    launched = 1.0
    if log.times is not None and (period := Period.latest(log.times)):
        lately = column_counts(rows.keep(log.times > period.start))
        were_rated, are_wanted = raters > lately, lately > 0
        usual = (are_wanted[were_rated].sum() + 1) / (were_rated.sum() + 1)
        got, had = are_wanted[~were_rated].sum() / usual, (~were_rated).sum()
        launched = (got + p.launch_shrinkage) / (had + p.launch_shrinkage)
    return float(np.log(share)), float(np.log(min(launched**p.launch_power / share, 1)))


class ColdStartPrior(NamedTuple):
    """How popular an unrated item may become, judging by the rated items with such tags."""

    effects: Array  # for each term, on the number of positives over its mean
    usual_count: float  # the mean and spread of log(1 + tags)
    count_spread: float

    @classmethod
    def of(
        cls, counts: CSR, vectors: CSR, positives: Array, rated: Array, p: Hyperparameters
    ) -> ColdStartPrior:
        if not positives.any():
            return cls(np.zeros(vectors.width), 0.0, 0.0)
        excess = positives / positives[rated].mean() - 1
        effects = tag_effects.fit(vectors, excess, rated.astype(float), p.tag_effect_damping)
        sizes = np.log1p(counts.sum_rows()[rated])
        return cls(effects, float(sizes.mean()), float(sizes.std()))

    def features(self, counts: CSR, vectors: CSR, p: Hyperparameters) -> Array:
        """Items x `OF_UNRATED`."""
        audience = np.maximum(1 + tag_effects.total(vectors, self.effects), p.least_cold_audience)
        spread, limit = self.count_spread, p.tag_count_limit
        size = (np.log1p(counts.sum_rows()) - self.usual_count) * spread / (spread**2 + 0.01)
        return np.column_stack((np.ones(len(size)), np.log(audience), size.clip(-limit, limit)))


def features(
    everyone: Histories, weighting: Weighting, counts: CSR, vectors: CSR, p: Hyperparameters
) -> tuple[Array, ColdStartPrior]:
    """Items x `DEFAULTS`."""
    rows, times = weighting.interaction_weights(everyone), everyone.times
    raters, liked = column_counts(rows), np.maximum(rows.values, 0)
    positives, rated = np.bincount(rows.indices, liked, rows.width), raters > 0

    def lean(values: Array) -> Array:
        """How far an item's entries lie from the mean, in spreads, with few entries shrunk."""
        if not len(values) or values.min() == values.max():
            return np.zeros(rows.width)
        scores = (values - values.mean()) / values.std()
        return np.bincount(rows.indices, scores, rows.width) / (raters + 5)

    def lift(worth: Array) -> Array:
        """The log of how much more of this an item has than its number of positives suggests."""
        got = np.bincount(rows.indices, liked * worth, rows.width)
        expected = positives * got.sum() / (positives.sum() or 1)
        return np.log((got + p.trend_shrinkage) / (expected + p.trend_shrinkage))

    level = np.log(positives + 0.5)
    level -= level[rated].sum() / max(rated.sum(), 1)
    columns = {
        "positives": level,
        "positives squared": level**2 / 4,
        "mean weight": lean(rows.values),
        "repeats": lift(event_counts(everyone)),
    }
    if times is not None and len(times):
        columns["late"] = -lean((ages(rows) + 0.5) / rows.lengths.repeat(rows.lengths))
        columns["last"] = lift(0.5 ** (ages(rows) / p.half_lives[0]))
        if period := Period.latest(times):
            for name, half_life in zip(OF_TREND, p.trend_half_lives, strict=True):
                columns[name] = lift(period.faded(times, half_life))
            first = np.full(rows.width, period.end)
            np.minimum.at(first, rows.indices, times)
            age = np.log((period.end - first) / period.length + p.trend_half_lives[0])
            columns["age"] = age - np.average(age, weights=raters)
        else:
            columns["position"] = lean(
                np.quantile(times, np.linspace(0, 1, 65)).searchsorted(times)
            )
    cold_start = ColdStartPrior.of(counts, vectors, positives, rated, p)
    of_rated = [columns.get(name, 0) * rated for name in OF_RATED | OF_CALENDAR]
    of_unrated = cold_start.features(counts, vectors, p) * ~rated[:, None]
    return np.column_stack((*of_rated, of_unrated)), cold_start
