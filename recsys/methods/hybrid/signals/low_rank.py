"""The cosine of two items in a truncated SVD of who likes what, as in GF-CF (Shen et al., 2021).

It links items whose audiences are alike even where they share nobody.
"""

import numpy as np

from recsys import kernels
from recsys.kernels.csr import CSR, Array, offsets
from recsys.methods.hybrid.evidence import Evidence
from recsys.methods.hybrid.matrices import column_counts, compact, scaled

_GROUP = 128  # items that share their candidates
_CANDIDATES = 4096
_ROUNDING = 1e-4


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
    strengths, vectors = _spectrum(compact(sample), rank, p.power_steps)
    vectors *= strengths
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    near = _nearest(vectors, min(evidence.neighbours, len(items) // 2))
    # Each item shares out the same total, so that a crowded neighbourhood does not outweigh others.
    shares = scaled(near, 1 / (near.sum_rows() + _ROUNDING)).to_scipy()
    near = compact(CSR.from_scipy((shares + shares.T).tocsr()))
    nothing = compact(CSR.empty(positives.width, positives.width))
    return nothing.replaced(items, near._replace(indices=items[near.indices]))


def _spectrum(matrix: CSR, rank: int, steps: int) -> tuple[Array, Array]:
    """The largest singular values and their right vectors, by subspace iteration."""
    transposed, random = matrix.transposed(), np.random.default_rng(0)
    basis = random.standard_normal((matrix.width, rank), np.float32)
    for _ in range(steps):
        basis = _times(transposed, _times(matrix, basis))
        squares, axes = np.linalg.eigh((basis.T @ basis).astype(np.float64))
        # The floor leaves out the directions that a matrix of lower rank does not have.
        basis = basis @ (axes / np.sqrt(np.maximum(squares, 1e-5 * squares[-1]))).astype(np.float32)
    images = _times(matrix, basis)
    squares, axes = np.linalg.eigh(images.T @ images)
    return np.sqrt(np.maximum(squares, 0)), basis @ axes


def _times(sparse: CSR, dense: Array) -> Array:
    parts = kernels.in_blocks(
        lambda rows: sparse.block(rows).to_scipy() @ dense, sparse.height, 2048
    )
    return np.concatenate(list(parts))


def _nearest(vectors: Array, n: int) -> CSR:
    """Each row's `n` highest cosines, less the next one, so that a row fades out where it is cut.

    Alike items form a group, and look only at the items that are nearest to its centre.
    """
    count = len(vectors)
    leaders = vectors[np.random.default_rng(0).permutation(count)[: count // _GROUP + 1]]
    _, group = np.unique((vectors @ leaders.T).argmax(axis=1), return_inverse=True)
    groups = compact(CSR.diagonal(group, group.max() + 1)).transposed()
    closeness, skipped = _times(groups, vectors) @ vectors.T, max(count - _CANDIDATES, 0)
    candidates = np.argpartition(closeness, skipped)[:, skipped:].astype(np.int32)

    def block(rows: slice) -> CSR:
        members, others = groups.block(rows).indices, candidates[rows.start]
        cosines = vectors[members] @ vectors[others].T
        cosines[members[:, None] == others] = -1
        cosines -= np.partition(cosines, -n - 1)[:, [-n - 1]]
        near = cosines > _ROUNDING
        return CSR(offsets(near.sum(axis=1)), others[near.nonzero()[1]], cosines[near], count)

    found = CSR.stack(kernels.in_blocks(block, groups.height, 1))
    return found.take(np.argsort(groups.indices))
