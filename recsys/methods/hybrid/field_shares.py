"""How much each field says of whether two items have the same audience.

The cosine of two items' audiences is regressed on their cosines in each field, over all pairs of
items. That is kernel alignment (Cortes and others, 2012), and it needs no pair to be formed.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from recsys.data.dataset import Dataset
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid import evidence
from recsys.methods.hybrid.matrices import sum_columns
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.space import TermSpace
from recsys.methods.hybrid.weighting import Weighting
from recsys.methods.popularity import CROWD


class Shares(NamedTuple):
    of_cosine: Array  # the fields of a typical item add up to 1
    of_agreement: Array  # how usual it is for alike items to agree in each; adds up to 1


def learn(data: Dataset, space: TermSpace, p: Hyperparameters) -> Shares:
    """Roots of the regression's weights, since neighbours gain from weak fields too."""
    if data.text is None:
        return Shares(np.ones(1), np.ones(1))
    counts, is_prose = data.content.counts, [kind == "words" for _, kind in data.text.fields]
    liked = Weighting.of(data.ratings, p).interaction_weights(data.ratings.built_with_guests)
    audiences = evidence.audiences(liked.keep(liked.values > 0), p)[0]
    rated = audiences.lengths >= CROWD
    trust = rated.sum() / (rated.sum() + p.share_shrinkage)
    described = _sample(counts.lengths > 0, counts.lengths**2, p)
    parts = space.field_vectors(counts.take(described))
    present = space.by_field(parts) > 0
    fields = _by_field(space, parts)
    moments = _covariances(fields, fields)
    spread = np.sqrt(moments.diagonal().clip(0)) + 1e-9
    # With no audiences, a field counts by how far the others agree with it.
    agreed = ((moments / spread).sum(axis=1) - spread) / spread
    shares = np.sqrt((agreed.clip(0) + 1e-3) / spread) * present.any(axis=0)
    shares = _summing_to_1(shares * np.where(is_prose, p.prose_share, 1))
    agreement = _summing_to_1(shares * spread)
    if trust:
        items = _sample(rated, counts.lengths * (counts.lengths + audiences.lengths), p)
        fields = _by_field(space, space.field_vectors(counts.take(items)))
        among = _covariances(fields, fields)
        target = _covariances([audiences.take(items)], fields)[0]
        sizes, axes = np.linalg.eigh(among)
        roots = np.sqrt(sizes.clip(1e-12))
        found = nnls((axes * roots).T, target @ axes / roots)[0]
        if found.any():
            shares += trust * (_summing_to_1(np.sqrt(found)) - shares)
            agreement += trust * (_summing_to_1(target.clip(0)) - agreement)
    shares = np.maximum(shares, p.least_share * shares.max(initial=1e-9))
    return Shares(shares / np.median(present @ shares) if present.any() else shares, agreement)


def _sample(wanted: Array, costs: Array, p: Hyperparameters) -> Array:
    items = np.random.default_rng(0).permutation(np.flatnonzero(wanted))
    return items[costs[items].cumsum() - costs[items] < p.share_budget]


def _by_field(space: TermSpace, parts: CSR) -> list[CSR]:
    return [parts.keep(space.fields[parts.indices] == at) for at in range(len(space.slacks))]


def _covariances(some: list[CSR], others: list[CSR]) -> Array:
    """Over all pairs of different rows: of their product in one kind of vector, and in another."""
    pairs = max(some[0].height * (some[0].height - 1), 1)

    def mean(kind: CSR) -> float:
        return float((sum_columns(kind) ** 2).sum() - (kind.values**2).sum()) / pairs

    def covariance(one: CSR, other: CSR) -> float:
        total = ((one.to_scipy().T @ other.to_scipy()).data ** 2).sum()
        return (total - one.sum_squares() @ other.sum_squares()) / pairs - mean(one) * mean(other)

    return np.array([[covariance(one, other) for other in others] for one in some])


def _summing_to_1(parts: Array) -> Array:
    return parts / (parts.sum() or 1)
