"""The weights under which hidden positives are likeliest among each case's candidates.

    loss = -2 log Σ gain · √p    over a case's hidden positives, where p is a softmax

The root lets a positive that is hard to foresee count less than it would in log p. One that is not
even a candidate plays no part, so the weights serve the top of a list. Scores are bent before the
softmax, so that a few very high ones cannot hold all weights down. The bend keeps their order, so
it plays no part in ranking.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from recsys import kernels
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid import dense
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


class Contests(NamedTuple):
    """Some cases' candidates, of which at least one in each case is a hidden positive."""

    gains: CSR
    features: Array  # a row for each entry

    @classmethod
    def of(cls, gains: CSR, features: Array, entered: Array | bool = True) -> "Contests":
        """Among the `entered` candidates, without the cases that have nothing to find."""
        hits = gains.with_values(gains.values * entered).sum_rows() > 0
        kept = hits.repeat(gains.lengths) & entered
        return cls(gains.keep(kept).take(np.flatnonzero(hits)), features[kept])


def fit(blocks: Sequence[Contests], belief: Belief, knee: float, p: Hyperparameters) -> Array:
    """By Newton's method."""
    if not (blocks := [block for block in blocks if block.gains.height]):
        return belief.defaults
    sizes = np.concatenate([_sizes(block.gains) for block in blocks])

    def cost(weights: Array) -> _Cost:
        parts = kernels.in_blocks(
            lambda at: _cost(blocks[at.start], weights, knee, p.loss_power), len(blocks), 1
        )
        loss, gradient, curvature = (sum(each) / sizes.mean() for each in zip(*parts, strict=True))
        pull = belief.precision @ (change := weights - belief.defaults)
        return _Cost(loss + change @ pull / 2, gradient + pull, curvature + belief.precision)

    weights = belief.defaults
    best = cost(weights)
    for _ in range(p.newton_steps):
        free, step = (weights > belief.floors) | (best.gradient < 0), np.zeros(len(weights))
        step[free] = np.linalg.solve(best.curvature[np.ix_(free, free)], -best.gradient[free])
        while True:
            tried = cost(moved := np.maximum(weights + step, belief.floors))
            if tried.loss <= best.loss or np.abs(step).max() < 1e-3:
                break
            step /= 2
        weights, gained, best = moved, best.loss - tried.loss, tried
        if gained < 1e-4 * len(sizes):
            break
    return weights


class _Cost(NamedTuple):
    loss: float
    gradient: Array
    curvature: Array


def _sizes(gains: CSR) -> Array:
    """A case with many positives counts more than one with few, but not in proportion."""
    return np.sqrt(gains.sum_rows())


def _cost(block: Contests, weights: Array, knee: float, power: float) -> _Cost:
    (gains, features), sizes = block, _sizes(block.gains)
    positive, positives = np.flatnonzero(gains.values), gains.keep(gains.values > 0)
    scores = (features @ weights.astype(np.float32)).astype(np.float64)
    over = np.maximum(scores, 0) / knee
    logits, slopes = scores + knee * (np.log1p(over) - over), 1 / (1 + over)
    chances, everything = _softmax(logits, gains)
    shares, hits = _softmax(logits[positive] * power + np.log(positives.values), positives)

    entries = np.arange(len(scores), dtype=np.int32)
    by_case = CSR(gains.indptr, entries, chances * slopes, len(entries))
    expected = dense.times(by_case, features).astype(np.float64)
    seen = (shares * sizes.repeat(positives.lengths) * slopes[positive]) @ features[positive]
    spread = np.sqrt(chances * sizes.repeat(gains.lengths)) * slopes
    spread = features * spread.astype(np.float32)[:, None]
    return _Cost(
        float(sizes @ (everything - hits / power)),
        sizes @ expected - seen,
        spread.T @ spread - (expected.T * sizes) @ expected,
    )


def _softmax(logits: Array, rows: CSR) -> tuple[Array, Array]:
    """Each entry's share of its row, and the log of each row's total."""
    peaks = np.maximum.reduceat(logits, rows.indptr[:-1]).astype(np.float64)
    # A floor, as numbers too small for float32's normal range are slow to multiply.
    terms = np.exp(np.maximum(logits - peaks.repeat(rows.lengths), -30))
    totals = np.add.reduceat(terms, rows.indptr[:-1])
    return terms / totals.repeat(rows.lengths), peaks + np.log(totals)
