"""Predicted ratings, from one history and the items' biases, latent factors and neighbours.

Ratings are counted in standard deviations from their mean. A prediction is a weighted sum of
`PARTS`, each of which explains what the ones before it left of the history's ratings.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from recsys.kernels.compiler import compiled, index, inner, scratch, vectorised
from recsys.kernels.csr import CSR, Array
from recsys.kernels.prefetch import fetch
from recsys.methods.hybrid.parameters import Hyperparameters

PARTS = {"item": 1.0, "user": 1.0, "audience": 0.8, "opinion": 0.3, "neighbours": 1.0, "drift": 0.0}
"""With the weights that they have until data says otherwise."""


class Items(NamedTuple):
    """Each array has a last row for an item of which nothing is known."""

    biases: Array
    audience_factors: Array  # a constant, the bias, popularity, and who rates the item
    opinion_factors: Array  # who likes it more than expected, and who less
    neighbours: CSR


def parts(items: Items, ratings: CSR, wanted: CSR, p: Hyperparameters) -> Array:
    """Entries of `wanted` x `PARTS`. Both matrices have a row for each history."""
    biases, audience, opinion, neighbours = items
    result = np.zeros((len(wanted.indices), len(PARTS)))
    left = residuals(biases, ratings)
    result[:, 0] = biases[wanted.indices]
    users = _fit(audience, left)
    result[:, 1] = (users[:, 0] * audience[0, 0]).repeat(wanted.lengths)
    result[:, 2] = _apply(users, audience, wanted) - result[:, 1]
    left = left.with_values(left.values - _apply(users, audience, left))
    result[:, 3] = _apply(_fit(opinion, left), opinion, wanted)
    damping = 0.5 ** (1 / p.drift_half_life), p.drift_shrinkage, p.neighbour_shrinkage
    _local(neighbours, left, wanted, damping, scratch("sums", 2 * len(biases)), result)
    return result


def residuals(biases: Array, ratings: CSR) -> CSR:
    return ratings.with_values(ratings.values - biases[ratings.indices])


def _fit(factors: Array, rows: CSR) -> Array:
    """For each row, the ridge regression of its values on the factors of its columns."""
    return _fit_rows(factors, rows, np.empty((factors.shape[1], rows.lengths.max(initial=0))))


@compiled
def _fit_rows(factors: Array, rows: CSR, gathered: Array) -> Array:
    size = factors.shape[1]
    result = np.zeros((len(rows.indptr) - 1, size))
    gram, moments = np.empty((size, size)), np.empty(size)
    for row in range(len(result)):
        start, count = rows.indptr[row], rows.indptr[row + 1] - rows.indptr[row]
        for at in range(count):
            for a in range(size):
                gathered[a, at] = factors[np.uint32(rows.indices[start + at]), a]
        for a in range(size):
            moments[a] = _dot(gathered[a], rows.values[start:], count)
            for b in range(a + 1):
                gram[a, b] = gram[b, a] = _dot(gathered[a], gathered[b], count)
        _solve(gram, moments, result[row])
    return result


@vectorised
def _dot(left: Array, right: Array, count: int) -> float:
    total = 0.0
    for at in range(index(count)):
        total += left[at] * right[at]
    return total


@inner
def _solve(gram: Array, moments: Array, result: Array) -> None:
    """(gram + 1) result = moments, by elimination. LAPACK would have to be imported first."""
    size = len(moments)
    for a in range(size):
        gram[a, a] += 1
        for b in range(a + 1, size):
            factor = gram[b, a] / gram[a, a]
            moments[b] -= factor * moments[a]
            for c in range(a, size):
                gram[b, c] -= factor * gram[a, c]
    for a in range(size - 1, -1, -1):
        for b in range(a + 1, size):
            moments[a] -= gram[a, b] * result[b]
        result[a] = moments[a] / gram[a, a]


@compiled
def _apply(weights: Array, factors: Array, wanted: CSR) -> Array:
    result = np.zeros(len(wanted.indices))
    for row in range(len(weights)):
        for entry in range(wanted.indptr[row], wanted.indptr[row + 1]):
            result[entry] = _dot(weights[row], factors[wanted.indices[entry]], factors.shape[1])
    return result


@compiled
def _local(
    neighbours: CSR,
    left: CSR,
    wanted: CSR,
    damping: tuple[float, float, float],
    sums: Array,
    result: Array,
) -> None:
    """The last two parts: what is left of the ratings of similar items, and of the latest ones."""
    fading, drift_shrinkage, neighbour_shrinkage = damping
    for row in range(len(left.indptr) - 1):
        recent = weight = 0.0
        for entry in range(left.indptr[row], left.indptr[row + 1]):
            sums[2 * left.indices[entry]], sums[2 * left.indices[entry] + 1] = left.values[entry], 1
            recent, weight = recent * fading + left.values[entry], weight * fading + 1
        for entry in range(wanted.indptr[row], wanted.indptr[row + 1]):
            fetch(neighbours, wanted.indices[min(entry + 2, len(wanted.indices) - 1)])
            item, total, similarity = wanted.indices[entry], 0.0, 0.0
            for at in range(index(neighbours.indptr[item]), index(neighbours.indptr[item + 1])):
                other = index(2 * neighbours.indices[at])
                total += neighbours.values[at] * sums[other]
                similarity += abs(neighbours.values[at]) * sums[other + index(1)]
            result[entry, 4] = total / (similarity + neighbour_shrinkage)
            result[entry, 5] = recent / (weight + drift_shrinkage)
        for entry in range(left.indptr[row], left.indptr[row + 1]):
            sums[2 * left.indices[entry]] = sums[2 * left.indices[entry] + 1] = 0
