"""One small ridge regression for each item, over its candidate neighbours.

Neighbours that say the same thing share one weight between them, which is what makes EASE
(Steck, 2019) accurate. EASE inverts an items x items matrix; this never forms one.
"""

import numpy as np

from recsys import kernels
from recsys.blocks import table_runner
from recsys.kernels.compiler import compiled, inner, scratch
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid.matrices import column_counts, compact, largest_cap, scaled, table_of
from recsys.methods.hybrid.parameters import Hyperparameters

Solver = tuple[float, int, float]  # the ridge, the most steps, and the tolerance

_BLOCK = 512


def regress(targets: CSR, sources: CSR, candidates: CSR, ridge: float, p: Hyperparameters) -> CSR:
    """The weights with which each target's candidate sources add up to it best."""

    def block(rows: slice) -> Array:
        chosen = candidates.block(rows)
        chosen = chosen.with_values(lengths[chosen.indices])
        room = chosen.sum_rows().max(initial=0)
        places = scratch("places", max(targets.width, sources.width), np.int64)
        return _regress(targets.block(rows), sources, chosen, solver, int(room), places)

    solver = ridge, p.solver_steps, p.solver_tolerance
    targets, sources, lengths = compact(targets), compact(sources), sources.lengths
    size = min(_BLOCK, candidates.height // 8 + 16)  # a few items can have many users each
    result = candidates.with_values(np.empty(len(candidates.indices), np.float32))
    for at, weights in enumerate(kernels.in_blocks(block, result.height, size, table_runner.get())):
        result.block(slice(at * size, (at + 1) * size)).values[:] = weights
    return result


def thinned(rows: CSR, candidates: CSR, p: Hyperparameters) -> CSR:
    """A sample of each row that is too long for the budget, with the row's length kept.

    Rows prefer the same columns, so two samples still overlap where their rows do.
    """
    lengths = rows.lengths
    limits = p.regression_budget, int(lengths.max(initial=1)), p.fewest_neighbours
    cap = largest_cap(lengths, column_counts(candidates), *limits)
    if cap >= lengths.max(initial=0):
        return rows
    shares = np.minimum(cap / np.maximum(lengths, 1), 1)
    luck = np.random.default_rng(0).random(rows.width)

    def sample(some: slice) -> CSR:
        block = scaled(rows.block(some), shares[some] ** -0.5)
        return block.keep(luck[block.indices] < shares[some].repeat(block.lengths))

    return table_of(sample, rows.height, len(rows.indices))


@compiled
def _regress(
    targets: CSR, sources: CSR, candidates: CSR, solver: Solver, room: int, places: Array
) -> Array:
    weights = np.zeros(len(candidates.indices), np.float32)
    features, spread = np.empty(room + 1, np.int32), np.empty(room + 1, np.float32)
    columns, values = np.empty(room, np.uint32), np.empty(room, np.float32)
    for row in range(len(candidates.indptr) - 1):
        first, count = candidates.indptr[row], candidates.indptr[row + 1] - candidates.indptr[row]

        # Copy the candidates' rows with their features renumbered from 1, to fit the cache.
        indptr, size, width = np.zeros(count + 1, np.uint64), 0, 0
        for at in range(count):
            source = candidates.indices[first + at]
            for entry in range(sources.indptr[source], sources.indptr[source + 1]):
                feature = np.uint32(sources.indices[entry])
                place = places[feature]
                features[width] = feature
                width += place == 0
                places[feature] = columns[size] = place if place else width
                values[size] = sources.values[entry]
                size += 1
            indptr[at + 1] = size
        spread[: width + 1] = 0
        for entry in range(targets.indptr[row], targets.indptr[row + 1]):
            spread[places[targets.indices[entry]]] = targets.values[entry]
        for at in range(width):
            places[features[at]] = 0

        local, work = CSR(indptr, columns, values, width), np.zeros((3, count), np.float32)
        _solve(local, spread[: width + 1], solver, work, weights[first : first + count])
    return weights


@inner
def _solve(rows: CSR, spread: Array, solver: Solver, work: Array, weights: Array) -> None:
    """Conjugate gradients on (rows @ rows.T + ridge) weights = rows @ spread."""
    ridge, steps, tolerance = solver
    residual, direction, image = work[0], work[1], work[2]
    error = 0.0
    for at in range(len(weights)):
        residual[at] = direction[at] = _dot(rows, at, spread)
        error += residual[at] ** 2
    enough = error * tolerance
    for _ in range(steps):
        if error <= enough:
            break
        spread[:] = 0
        for at in range(len(weights)):
            for entry in range(rows.indptr[at], rows.indptr[at + 1]):
                spread[rows.indices[entry]] += rows.values[entry] * direction[at]
        curvature = 0.0
        for at in range(len(weights)):
            image[at] = _dot(rows, at, spread) + ridge * direction[at]
            curvature += image[at] * direction[at]
        before, error = error, 0.0
        for at in range(len(weights)):
            weights[at] += before / curvature * direction[at]
            residual[at] -= before / curvature * image[at]
            error += residual[at] ** 2
        for at in range(len(weights)):
            direction[at] = residual[at] + error / before * direction[at]


@inner
def _dot(rows: CSR, row: int, dense: Array) -> np.float32:
    total = np.float32(0)
    for entry in range(rows.indptr[row], rows.indptr[row + 1]):
        total += rows.values[entry] * dense[rows.indices[entry]]
    return total
