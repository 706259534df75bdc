"""The cosine of two items in a truncated SVD of who likes what, as in GF-CF (Shen et al., 2021).

It links items whose audiences are alike even where they share nobody.
"""

from typing import Any

import numpy as np

from recsys import kernels
from recsys.blocks import table_runner
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid.evidence import Evidence
from recsys.methods.hybrid.matrices import column_counts, compact, scaled
from recsys.methods.protocol import others_than

_GROUP = 128  # items that share their candidates
_CANDIDATES = 4096


def table(evidence: Evidence) -> CSR | None:
    positives, p = evidence.positives, evidence.parameters
    luck = np.random.default_rng(0).random(positives.height)
    sample = positives.take(np.flatnonzero(luck * len(positives.indices) < p.factored_entries))
    counts = column_counts(sample)
    items = np.sort(np.argsort(-counts, kind="stable")[: p.factored_items])
    items = items[counts[items] > 0].astype(np.int32)
    if not (rank := min(p.factors, len(items) // p.items_per_factor)):
        return None
    by_user, by_item = sample.sum_rows() + 1, counts[items]
    sample = scaled(sample.columns(items), by_user**-p.factor_damping, by_item**-p.factor_damping)
    strengths, vectors = _spectrum(compact(sample).to_scipy(), rank, p.power_steps)
    vectors *= strengths
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    near = _nearest(vectors, min(evidence.neighbours, len(items) // 2))
    # Measured from the last that is kept, so that a row fades out where it is cut.
    near = near.with_values(near.values - near.values[near.indptr[1:] - 1].repeat(near.lengths))
    # Each item shares out the same total, so that a crowded neighbourhood does not outweigh others.
    shares = scaled(near, 1 / (near.sum_rows() + 1e-6)).to_scipy()
    near = compact(CSR.from_scipy((shares + shares.T).tocsr()))
    nothing = compact(CSR.empty(positives.width, positives.width))
    return nothing.replaced(items, near._replace(indices=items[near.indices]))


def _spectrum(matrix: Any, rank: int, steps: int) -> tuple[Array, Array]:
    """The largest singular values and their right vectors, by subspace iteration."""
    transposed, random = matrix.T.tocsr(), np.random.default_rng(0)
    basis = random.standard_normal((matrix.shape[1], rank), np.float32)
    for _ in range(steps):
        basis = transposed @ (matrix @ basis)
        squares, axes = np.linalg.eigh((basis.T @ basis).astype(np.float64))
        # The floor leaves out the directions that a matrix of lower rank does not have.
        basis = basis @ (axes / np.sqrt(np.maximum(squares, 1e-5 * squares[-1]))).astype(np.float32)
    images = matrix @ basis
    squares, axes = np.linalg.eigh(images.T @ images)
    return np.sqrt(np.maximum(squares, 0)), basis @ axes


def _nearest(vectors: Array, n: int) -> CSR:
    """Alike items form a group, and look only at the items that are nearest to its centre."""
    count, ranks = len(vectors), np.arange(len(vectors), dtype=np.int32)
    leaders = vectors[np.random.default_rng(0).permutation(count)[: count // _GROUP + 1]]
    _, group = np.unique((vectors @ leaders.T).argmax(axis=1), return_inverse=True)
    groups = CSR.diagonal(group, group.max() + 1).transposed()

    def block(rows: slice) -> CSR:
        members = groups.block(rows).indices
        closeness, skipped = vectors @ vectors[members].sum(axis=0), max(count - _CANDIDATES, 0)
        others = np.argpartition(closeness, skipped)[skipped:].astype(np.int32)
        scores = CSR.from_dense((vectors[members] @ vectors[others].T).astype(np.float64))
        scores = CSR(scores.indptr, others[scores.indices], scores.values, count)
        return compact(kernels.top(scores, others_than(members, n, ranks)))

    found = CSR.stack(kernels.in_blocks(block, groups.height, 1, table_runner.get()))
    return found.take(np.argsort(groups.indices))
