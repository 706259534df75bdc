"""The weights under which hidden positives are likeliest among each case's candidates.

    loss = -2 log Σ gain · √p    over a case's hidden positives, where p is a softmax

The root lets a positive that is hard to foresee count less than it would in log p. One that is not
even a candidate plays no part, so the weights serve the top of a list. Scores are bent before the
softmax, so that a few very high ones cannot hold all weights down. The bend keeps their order, so
it plays no part in ranking.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid.parameters import Hyperparameters


class Belief(NamedTuple):
    """What holds for the weights until data says otherwise."""

    defaults: Array
    precision: Array  # weights x weights
    floors: Array

    def beside(self, other: "Belief") -> "Belief":
        return Belief(
            np.append(self.defaults, other.defaults),
            block_diag(self.precision, other.precision),
            np.append(self.floors, other.floors),
        )


def fit(gains: CSR, features: Array, belief: Belief, knee: float, p: Hyperparameters) -> Array:
    """By Newton's method. `gains` has no empty row, and `features` a row for each entry."""
    if not gains.height:
        return belief.defaults
    # A case with many positives counts more than one with few, but not in proportion.
    totals = np.sqrt(gains.sum_rows())
    totals /= totals.mean()
    positive, positives = np.flatnonzero(gains.values), gains.keep(gains.values > 0)
    entries, log_gains = np.arange(len(gains.values), dtype=np.int32), np.log(positives.values)

    def cost(weights: Array) -> tuple[float, Array, Array, Array]:
        """And each entry's chance, each positive's share of its case, and the bend's slopes."""
        scores = (features @ weights.astype(np.float32)).astype(np.float64)
        over = np.maximum(scores, 0) / knee
        logits = scores + knee * (np.log1p(over) - over)
        (chances, everything), change = _softmax(logits, gains), weights - belief.defaults
        shares, hits = _softmax(logits[positive] * p.loss_power + log_gains, positives)
        loss = totals @ (everything - hits / p.loss_power) + change @ belief.precision @ change / 2
        return float(loss), chances, shares, 1 / (1 + over)

    weights = belief.defaults
    best, chances, shares, slopes = cost(weights)
    for _ in range(p.newton_steps):
        by_case = CSR(gains.indptr, entries, (chances * slopes).astype(np.float32), len(entries))
        expected = (by_case.to_scipy() @ features).astype(np.float64)
        seen = (shares * totals.repeat(positives.lengths) * slopes[positive]) @ features[positive]
        spread = np.sqrt(chances * totals.repeat(gains.lengths)) * slopes
        spread = features * spread.astype(np.float32)[:, None]
        gradient = totals @ expected - seen + belief.precision @ (weights - belief.defaults)
        curvature = spread.T @ spread - (expected.T * totals) @ expected + belief.precision
        free, step = (weights > belief.floors) | (gradient < 0), np.zeros(len(weights))
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], -gradient[free])
        while True:
            moved = np.maximum(weights + step, belief.floors)
            tried, chances, shares, slopes = cost(moved)
            if tried <= best or np.abs(step).max() < 1e-3:
                break
            step /= 2
        weights, gained, best = moved, best - tried, tried
        if gained < 1e-4 * gains.height:
            break
    return weights


def _softmax(logits: Array, rows: CSR) -> tuple[Array, Array]:
    """Each entry's share of its row, and the log of each row's total."""
    peaks = np.maximum.reduceat(logits, rows.indptr[:-1]).astype(np.float64)
    # A floor, as numbers too small for float32's normal range are slow to multiply.
    terms = np.exp(np.maximum(logits - peaks.repeat(rows.lengths), -30))
    totals = np.add.reduceat(terms, rows.indptr[:-1])
    return terms / totals.repeat(rows.lengths), peaks + np.log(totals)
