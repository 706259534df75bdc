"""Answers from a trained hybrid.

score(history, i) = prior[i] + Σ weight_c(j) · item_weights[j, c, i]    over items j and channels c
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from recsys import kernels
from recsys.data.dataset import Dataset, Saved
from recsys.data.periods import Period
from recsys.data.ratings import Histories
from recsys.data.text import Descriptions
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods.hybrid import rating_predictor
from recsys.methods.hybrid.matrices import summed
from recsys.methods.hybrid.repeats import Repeats
from recsys.methods.hybrid.trained import PUBLIC, Trained
from recsys.methods.hybrid.weighting import event_counts
from recsys.methods.more_like_this import MoreLikeThis
from recsys.methods.protocol import Method, Reasons, Similarity

if TYPE_CHECKING:
    from recsys.methods.hybrid.retagging import Retagging

NOISE = 1e-9  # what is left of a weight that a retagging took back
_CHANNELS = ("(liked together, or alike in tags)", "(liked next)")


class _Words(NamedTuple):
    verb: str
    rising: str
    falling: str


_WORDS = {  # by whether the events are orders
    True: _Words("bought", "selling well lately", "selling less lately"),
    False: _Words("chosen", "popular lately", "less popular lately"),
}


class Hybrid(Method, Similarity):
    block_rows = 512
    reads_text = scores_are_logs = predicts_unknown_items = True

    def __init__(self, data: Dataset, mlt: MoreLikeThis, saved: Saved, public: bool) -> None:
        instead = {
            name.removeprefix(PUBLIC): saved[name] for name in saved if name.startswith(PUBLIC)
        }
        self._trained = Trained({**saved, **instead} if public else saved)
        self._data, self._tags, self._mlt, self._public = data, data.content, mlt, public
        self._built, self.weighting = len(saved["prior"]), self._trained.weighting
        if self.weighting.of_ratings and not data.ratings.scale:  # its first rows were events
            self.weighting = replace(self.weighting, of_ratings=False, neutral=0.0, full=1.0)
        self._channels, count = self.weighting.channels, data.tags.item_count
        self._changed, self._height = bool(data.content.edits), count * self._channels
        self._stored: CSR = self._trained["item_weights"]._replace(width=count)

    @cached_property
    def prior(self) -> Array:
        return self._retagging.prior if self._changed else self._trained["prior"]

    def item_weights(self, rows: Array) -> CSR:
        """Some rows of the table as it is now. Row `item * channels + channel` is an item's."""
        return self._product(CSR.diagonal(rows, self._height))

    @property
    def repeats(self) -> Repeats | None:
        return self._trained.repeats

    @cached_property
    def repeat_prior(self) -> Array:
        """What each item scores for anyone who has it already, if the model has `repeats`."""
        share = self.repeats.weights[1] if self.repeats else 1
        return share * self.prior + self._of_all_items("repeat_prior")

    def recommend(self, histories: Histories, top_k: TopK) -> CSR:
        if self.repeats and not len(top_k.banned.indices):
            new = self._best(histories, top_k._replace(banned=histories.ratings))
            return kernels.top(new.beside(self._own_scores(histories)), top_k)
        return self._best(histories, top_k)

    def recommend_again(self, histories: Histories, top_k: TopK) -> CSR:
        nothing = CSR.empty(len(histories.users), len(top_k.allowed))
        return kernels.top(self._own_scores(histories), top_k._replace(banned=nothing))

    def explain(self, history: Histories, item: int) -> Reasons:
        weights, own = self.weighting.history_weights(history), history.ratings.indices
        rows = self.item_weights(weights.indices)
        parts = rows.keep(rows.indices == item).sum_rows() * weights.values
        contributions = parts.reshape(-1, self._channels).sum(axis=1)
        prior, trend = self.prior[item], self._of_all_items("trend")[item]
        words, labelled = _WORDS[self._trained["of_orders"]], {}
        if self.repeats and (at := own == item).any():
            of_history, of_prior, *_ = self.repeats.weights
            contributions, trend = contributions * of_history, trend * of_prior
            lately, often = (each[at].item() for each in self.repeats.parts(history))
            count, rate = event_counts(history)[at].item(), self._of_all_items("repeat_rate")[item]
            prior = self.repeat_prior[item] - rate
            labelled = {
                f"{words.verb} {'once' if count < 1.5 else f'{count:,.0f} times'}": often,
                f"how lately it was {words.verb}": lately,
                f"{'often' if rate > 0 else 'seldom'} {words.verb} again": rate,
            }
        labelled[words.rising if trend > 0 else words.falling] = trend
        labelled = {label: float(part) for label, part in labelled.items() if part}
        counts = contributions != 0
        return Reasons(
            own[counts], contributions[counts], {"prior": float(prior - trend), **labelled}
        )

    def audience(self, item: int, ranks: Array) -> Callable[[Histories], Array]:
        """The odds that a user's next item is this one, times how many they are likely to take."""
        incoming, p = self._stored.keep(self._stored.indices == item), self._trained.parameters

        def scores(histories: Histories) -> Array:
            rows, weights = histories.ratings, self.weighting.history_weights(histories)
            wanted = CSR.diagonal(np.full(rows.height, item), rows.width)
            odds = self.prior[item] + sum(
                kernels.product_at(*each, wanted) for each in self._products(weights, incoming)
            )
            had = rows.entry_rows[rows.indices == item]
            own = self._own_scores(histories.take(had))
            odds[had] = own.values[own.indices == item]
            worth = np.ones(len(rows.indices))
            if self._period and histories.times is not None:
                worth = self._period.faded(histories.times, p.audience_half_life)
            return odds + p.audience_activity_power * np.log1p(rows.with_values(worth).sum_rows())

        return scores

    def predict(self, histories: Histories, wanted: CSR) -> Array:
        """A rated item gets its rating."""
        given, shifts = histories.ratings.at(wanted), np.zeros(len(wanted.indices))
        if self._changed:
            shifts += self._retagging.rating_shifts[wanted.indices]
        if "rare" in self._trained:
            shifts += self._trained["rating.shifts"].take(wanted.indices, mode="clip")
        return np.where(np.isnan(given), self._ratings(histories, wanted, shifts), given)

    def scores(self, rows: Array) -> CSR:
        return _positive(self._product(self._all_channels(rows, self._height)))

    def scores_for(self, items: Descriptions) -> CSR:
        table = self._retagging.weights_for(items)
        channels = self._all_channels(np.arange(items.terms.height), table.height)
        return _positive(kernels.product(channels, table)[0])

    def nearest_rows(self, width: int) -> int:
        return 1024

    def explain_pair(self, row: int, other: int) -> Mapping[str, float]:
        rows = self.item_weights(row * self._channels + np.arange(self._channels))
        parts = rows.keep(rows.indices == other).sum_rows()
        long_and_short = [float(each.sum()) for each in (parts[:1], parts[1:]) if len(each)]
        return dict(zip(_CHANNELS, long_and_short, strict=False)) if parts.sum() > NOISE else {}

    def _best(self, histories: Histories, top_k: TopK) -> CSR:
        weights = self.weighting.history_weights(histories)
        by_prior, extra, renewed = self._trained["by_prior"], None, None
        if self._changed:
            by_prior, renewed = self._retagging.by_prior
            extra = kernels.product(*weights.times(self._retagging.item_weights))[0]
        return kernels.top_sums(weights, self._stored, self.prior, by_prior, top_k, extra, renewed)

    def _own_scores(self, histories: Histories) -> CSR:
        own, weights = histories.ratings, self.weighting.history_weights(histories)
        added = sum(
            kernels.product_at(*each, own) for each in self._products(weights, self._stored)
        )
        if not self.repeats:
            return own.with_values(added + self.prior[own.indices])
        lately, often = self.repeats.parts(histories)
        added = self.repeats.weights[0] * added + lately + often
        return own.with_values(added + self.repeat_prior[own.indices])

    def _of_all_items(self, name: str) -> Array:
        return np.pad(self._trained[name], (0, self._tags.item_count - self._built))

    def _all_channels(self, rows: Array, width: int) -> CSR:
        channels = self._channels
        each = CSR.diagonal((rows[:, None] * channels + np.arange(channels)).ravel(), width)
        return each._replace(indptr=each.indptr[::channels].copy())

    def _product(self, weights: CSR) -> CSR:
        sums = [kernels.product(*each)[0] for each in self._products(weights, self._stored)]
        return summed(sums) if self._changed else sums[0]

    def _products(self, weights: CSR, stored: CSR) -> list[tuple[CSR, CSR]]:
        """Both sides of each product that `weights` times the item-item weights is the sum of."""
        if not self._changed:
            return [(weights, stored)]
        of_built = weights.keep(weights.indices < stored.height)
        return [(of_built, stored), weights.times(self._retagging.item_weights)]

    def _ratings(self, histories: Histories, wanted: CSR, shifts: Array) -> Array:
        trained, scale = self._trained, self._trained["rating"]
        rows = histories.ratings._replace(indices=self._as_known(histories.ratings.indices))
        rows = rows.keep(~np.isnan(rows.values) & (rows.indices < self._built))
        rows = rows.with_values((rows.values - scale["mean"]) / scale["spread"])
        wanted = CSR(wanted.indptr, self._as_known(wanted.indices), np.empty(0), self._built + 1)
        items = rating_predictor.Items(
            *(trained[f"rating.{name}"] for name in rating_predictor.Items._fields)
        )
        parts = rating_predictor.parts(items, rows, wanted, trained.parameters)
        parts[:, 0] += shifts
        estimates: Array = scale["mean"] + scale["spread"] * (parts * scale["weights"]).sum(axis=1)
        return estimates.clip(scale["low"], scale["high"])

    def _as_known(self, items: Array) -> Array:
        """Items whose ratings the predictor does not have, or may not show, get its last row."""
        items = np.minimum(items, self._built)
        if "rare" in self._trained:
            items[self._trained["rare"].take(items, mode="clip")] = self._built
        return items

    @cached_property
    def _period(self) -> Period | None:
        return Period.latest(self._data.ratings.built_times)

    @cached_property
    def _retagging(self) -> Retagging:
        from recsys.methods.hybrid.retagging import Retagging

        return Retagging(self._data, self._mlt, self._trained, self._public)


def _positive(scores: CSR) -> CSR:
    return scores.keep(scores.values > NOISE)
