"""The hidden cases beside the signals of what is known: candidates, and what speaks for each."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from recsys import kernels
from recsys.data.ratings import Histories
from recsys.kernels.compiler import compiled, index, scratch
from recsys.kernels.csr import CSR, Array, TopK
from recsys.kernels.prefetch import fetch
from recsys.methods.hybrid import prior, signals
from recsys.methods.hybrid.content import Content
from recsys.methods.hybrid.evidence import Evidence
from recsys.methods.hybrid.holdout import Holdout
from recsys.methods.hybrid.likelihood import Contests
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.weighting import Weighting

_BLOCK = 128


class Weights(NamedTuple):
    signals: Array  # signals x channels x buckets
    prior: Array


@dataclass(frozen=True)
class ValidationSet:
    # By case, as in `Holdout`
    histories: Histories
    history_weights: CSR
    hidden: CSR
    hidden_cold: CSR
    forward: Array
    # By signal
    signals: list[str]
    tables: CSR  # one under another
    sizes: Array
    channels: int
    # By item
    buckets: Array
    prior_features: Array
    eligible: Array  # may it be a candidate?

    @classmethod
    def of(
        cls, holdout: Holdout, weighting: Weighting, tags: CSR, content: Content, p: Hyperparameters
    ) -> ValidationSet:
        prior_features = prior.features(holdout.merged, weighting, tags, content.vectors, p)[0]
        evidence = Evidence(holdout.known, holdout.merged, weighting, content, p)
        tables, raters = signals.tables(evidence), evidence.raters
        del evidence
        names, sizes = list(tables), signals.sizes(tables, raters)
        return cls(
            holdout.histories,
            weighting.history_weights(holdout.histories),
            holdout.hidden,
            holdout.hidden_cold,
            holdout.forward,
            names,
            CSR.stack(map(tables.pop, names)),
            sizes,
            weighting.channels,
            prior.buckets(raters),
            prior_features,
            (raters > 0) | holdout.cold,
        )

    @property
    def unrated(self) -> Array:
        return self.buckets[:, prior.UNRATED] > 0

    def take(self, cases: Array) -> ValidationSet:
        by_case = ("histories", "history_weights", "hidden", "hidden_cold", "forward")
        return replace(self, **{name: getattr(self, name).take(cases) for name in by_case})

    def candidates(self, weights: Weights, p: Hyperparameters) -> CSR:
        """For each case, its best new items, rated and unrated, and a few that are drawn."""
        own = self.histories.ratings
        rated = self._best(weights, p.rated_candidates, self.eligible & ~self.unrated)
        lists = rated.beside(
            self._best(weights, p.unrated_candidates, self.eligible & self.unrated)
        )
        # Items that no signal reaches keep the prior sensible for short histories.
        cases, random = np.arange(own.height).repeat(p.sampled_candidates), np.random.default_rng(0)
        items = random.choice(
            np.flatnonzero(self.eligible) if self.eligible.any() else own.width, len(cases)
        )
        drawn = CSR.of(cases, items, np.ones(len(cases)), (own.height, own.width))
        return lists.beside(drawn.keep(own.beside(lists).locate(drawn) < 0))

    def contests(self, lists: CSR) -> list[Contests]:
        """Unrated items also compete among themselves, where all of a person's likes can judge."""
        gains = lists.with_values(self.hidden.at(lists, 0.0))
        cold = lists.with_values(self.hidden_cold.at(lists, 0.0) * self.unrated[lists.indices])
        hits = np.flatnonzero(gains.sum_rows() + cold.sum_rows() > 0)
        judged, gains, cold = self.take(hits), gains.take(hits), cold.take(hits)

        def block(cases: slice) -> list[Contests]:
            wanted = gains.block(cases)
            features = judged._features(cases, wanted)
            unrated = self.buckets[wanted.indices, prior.UNRATED] > 0
            return [
                Contests.of(wanted, features),
                Contests.of(cold.block(cases), features, unrated),
            ]

        return [each for pair in kernels.in_blocks(block, len(hits), _BLOCK) for each in pair]

    def scores(self, lists: CSR, weights: Weights) -> Array:
        """For each entry of `lists`: what the history adds, and the prior."""

        def block(cases: slice) -> Array:
            wanted = lists.block(cases)
            by_bucket = np.tensordot(self._sums(cases, wanted), weights.signals)
            added = (by_bucket * self.buckets[wanted.indices]).sum(axis=1)
            return np.column_stack((added, self._priors(cases, wanted) @ weights.prior))

        return np.concatenate(list(kernels.in_blocks(block, lists.height, _BLOCK)))

    def _best(self, weights: Weights, n: int, allowed: Array) -> CSR:
        """Near enough: all allowed items get the weights of one that is as popular as they are."""
        own, priors = self.histories.ratings, self.prior_features @ weights.prior
        if not allowed.any():
            return CSR.empty(own.height, own.width)
        usual = np.average(self.buckets[allowed], axis=0, weights=np.exp(priors[allowed]))
        by_channel, count = self.history_weights.values.reshape(-1, self.channels), len(self.sizes)
        rows = own.indices[:, None] + own.width * np.arange(count, dtype=np.int32)
        values = by_channel @ (weights.signals @ usual).T / self.sizes
        if usual[prior.UNRATED]:  # no other signal reaches them
            values *= [signals.SIGNALS[name].is_content for name in self.signals]
        left = CSR(own.indptr * count, rows.ravel(), values.ravel(), self.tables.height)
        top_k = TopK(n, allowed, np.arange(own.width, dtype=np.int32), own)
        by_prior = np.argsort(-priors, kind="stable").astype(np.int32)
        by_prior = by_prior[allowed[by_prior]]

        def block(cases: slice) -> CSR:
            return kernels.top_sums(
                left.block(cases), self.tables, priors, by_prior, top_k.block(cases)
            )

        return CSR.stack(kernels.in_blocks(block, own.height, _BLOCK))

    def _features(self, cases: slice, wanted: CSR) -> Array:
        """A row for each entry: what each weight multiplies in its score."""
        sums = self._sums(cases, wanted).reshape(-1, len(self.sizes) * self.channels)
        split, step = sums.shape[1] * len(prior.BUCKETS), len(prior.BUCKETS)
        features = np.empty((len(sums), split + self.prior_features.shape[1]), np.float32)
        for bucket, shares in enumerate(self.buckets[wanted.indices].T):
            features[:, bucket:split:step] = sums * shares[:, None]
        features[:, split:] = self._priors(cases, wanted)
        return features

    def _sums(self, cases: slice, wanted: CSR) -> Array:
        """Entries x signals x channels."""
        sums = np.zeros((len(wanted.indices), len(self.sizes), self.channels), np.float32)
        places = scratch("places", wanted.width, np.int64)
        _add_products(self.history_weights.block(cases), self.tables, wanted, places, sums)
        return sums / self.sizes[:, None].astype(np.float32)

    def _priors(self, cases: slice, wanted: CSR) -> Array:
        """Where what is known includes a case's future, a trend would give it away."""
        counts = self.forward[cases].repeat(wanted.lengths)[:, None] | ~prior.IS_CALENDAR
        return self.prior_features[wanted.indices] * counts


@compiled
def _add_products(histories: CSR, tables: CSR, wanted: CSR, places: Array, sums: Array) -> None:
    _, signals, channels = sums.shape
    for case in range(len(wanted.indptr) - 1):
        for entry in range(wanted.indptr[case], wanted.indptr[case + 1]):
            places[wanted.indices[entry]] = entry + 1
        for first in range(histories.indptr[case], histories.indptr[case + 1], channels):
            for signal in range(signals):
                row = signal * wanted.width + histories.indices[first] // channels
                fetch(tables, row + wanted.width)
                for at in range(index(tables.indptr[row]), index(tables.indptr[row + 1])):
                    place = places[np.uint32(tables.indices[at])]
                    if place:
                        for channel in range(channels):
                            weight = histories.values[first + channel]
                            sums[place - 1, signal, channel] += weight * tables.values[at]
        for entry in range(wanted.indptr[case], wanted.indptr[case + 1]):
            places[wanted.indices[entry]] = 0
