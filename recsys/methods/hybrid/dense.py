"""Dense vectors: a truncated SVD, and nearest neighbours by their product."""

from itertools import pairwise

import numpy as np

from recsys import kernels
from recsys.blocks import table_runner
from recsys.extras import from_extra
from recsys.kernels.compiler import compiled, index
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid.matrices import compact, table_of
from recsys.methods.hybrid.parameters import Hyperparameters

ROUNDING = 1e-4
_GROUP = 128  # rows that share their candidates
_CANDIDATES = 4096


def spectrum(matrix: CSR, rank: int, steps: int) -> tuple[Array, Array]:
    """The largest singular values and their right vectors, by subspace iteration."""
    transposed, random = matrix.transposed(), np.random.default_rng(0)
    basis = random.standard_normal((matrix.width, rank), np.float32)
    for _ in range(steps):
        basis = times(transposed, times(matrix, basis))
        squares, axes = np.linalg.eigh(_gram(basis))
        # The floor leaves out the directions that a matrix of lower rank does not have.
        axes /= np.sqrt(np.maximum(squares, 1e-5 * squares[-1] + 1e-30))
        basis = _matmul(basis, axes.astype(np.float32))
    squares, axes = np.linalg.eigh(_gram(times(matrix, basis)).astype(np.float32))
    return np.sqrt(np.maximum(squares, 0)), _matmul(basis, axes)


def times(sparse: CSR, dense: Array) -> Array:
    """In float32."""
    sparse, dense = compact(sparse), np.ascontiguousarray(dense, np.float32)
    result = np.zeros((sparse.height, dense.shape[1]), np.float32)
    list(
        kernels.in_blocks(
            lambda rows: _add_product(sparse.block(rows), dense, result[rows]), sparse.height, 1024
        )
    )
    return result


@compiled
def _add_product(sparse: CSR, dense: Array, result: Array) -> None:
    for row in range(len(result)):
        for entry in range(sparse.indptr[row], sparse.indptr[row + 1]):
            source, weight = np.uint32(sparse.indices[entry]), sparse.values[entry]
            for column in range(index(dense.shape[1])):
                result[row, column] += weight * dense[source, column]


def _matmul(left: Array, right: Array) -> Array:
    """On our own threads, as BLAS's would make the rounding depend on their number."""
    return np.concatenate([*kernels.in_blocks(lambda rows: left[rows] @ right, len(left), 2048)])


def _gram(rows: Array) -> Array:
    parts = kernels.in_blocks(lambda some: rows[some].T @ rows[some], len(rows), 2048)
    return sum(parts, np.zeros((rows.shape[1],) * 2))


def products_at(left: Array, right: Array, pairs: CSR) -> Array:
    """`left @ right.T` at the entries of `pairs`."""
    spans = enumerate(pairwise(pairs.indptr.tolist()))
    rows = (right[pairs.indices[start:end]] @ left[row] for row, (start, end) in spans)
    return np.concatenate([np.empty(0), *rows])


def nearest(
    queries: Array, keys: Array, own: Array, n: int, p: Hyperparameters, exact: bool = False
) -> CSR:
    """Each row's `n` highest products, less the next one, so that a row fades out where it is cut.

    `own` is the key that each row leaves out. An `exact` row does not depend on the others.
    """
    if not (n := min(n, len(keys) // 2)) or not len(queries):
        return compact(CSR.empty(len(queries), len(keys)))
    if exact:
        return _exactly(queries, keys, own, n)
    if len(keys) > p.factored_items:
        return _by_index(queries, keys, own, n)
    groups, candidates = _groups(queries, keys)

    def block(rows: slice) -> CSR:
        members, others = groups.block(rows).indices, candidates[rows.start]
        products = queries[members] @ (keys if len(others) == len(keys) else keys[others]).T
        products[own[members, None] == others] = -1
        return _above_the_cut(products, np.broadcast_to(others, products.shape), n, len(keys))

    blocks = kernels.in_blocks(block, groups.height, 1, table_runner.get())
    found, places = CSR.filled(blocks, len(queries) * n), np.argsort(groups.indices)
    return table_of(lambda rows: found.take(places[rows]), len(places), len(found.indices))


def _exactly(queries: Array, keys: Array, own: Array, n: int) -> CSR:
    def block(rows: slice) -> CSR:
        products = queries[rows] @ keys.T
        products[own[rows, None] == np.arange(len(keys))] = -1
        others = np.sort(np.argpartition(products, -n - 1)[:, -n - 1 :]).astype(np.int32)
        # BLAS rounds a row by its place in the block, so it only chooses.
        products = np.einsum("rkd,rd->rk", keys[others], queries[rows], dtype=np.float64)
        products[own[rows, None] == others] = -1
        return _above_the_cut(products, others, n, len(keys))

    return CSR.stack(kernels.in_blocks(block, len(queries), kernels.rows_per_block(len(keys), 64)))


def _groups(queries: Array, keys: Array) -> tuple[CSR, Array]:
    """Alike rows form a group, and look only at the keys that are nearest to its centre."""
    count = len(queries)
    if count <= _GROUP or len(keys) <= _CANDIDATES:
        groups = CSR.diagonal(np.arange(count) // _GROUP, (count - 1) // _GROUP + 1).transposed()
        every = np.arange(len(keys), dtype=np.int32)
        return groups, np.broadcast_to(every, (groups.height, len(keys)))
    leaders = queries[np.random.default_rng(0).permutation(count)[: count // _GROUP + 1]]
    nearest = kernels.in_blocks(
        lambda rows: (queries[rows] @ leaders.T).argmax(axis=1), count, 2048
    )
    _, group = np.unique(np.concatenate([*nearest]), return_inverse=True)
    groups = CSR.diagonal(group, group.max() + 1).transposed()
    closeness, skipped = times(groups, queries) @ keys.T, len(keys) - _CANDIDATES
    return groups, np.argpartition(closeness, skipped)[:, skipped:].astype(np.int32)


def _by_index(queries: Array, keys: Array, own: Array, n: int) -> CSR:
    """Faiss's inverted file, with as many candidates for each row as a group has."""
    with from_extra("embeddings"):
        import faiss

    cells = int(len(keys) ** 0.5)
    width, metric = keys.shape[1], faiss.METRIC_INNER_PRODUCT
    ivf = faiss.IndexIVFFlat(faiss.IndexFlatIP(width), width, cells, metric)
    ivf.cp.max_points_per_centroid, ivf.nprobe = 64, _CANDIDATES * cells // len(keys) + 1
    faiss.omp_set_num_threads(kernels.thread_count())
    ivf.train(keys)
    ivf.add(keys)
    products, others = ivf.search(queries, n + 2)
    products[(others == own[:, None]) | (others < 0)] = -1
    return _above_the_cut(products, others.astype(np.int32), n, len(keys))


def _above_the_cut(products: Array, columns: Array, n: int, width: int) -> CSR:
    products -= np.partition(products, -n - 1)[:, [-n - 1]].clip(0)
    rows, places = np.divmod(np.flatnonzero(products > ROUNDING), products.shape[1])
    indptr = rows.searchsorted(np.arange(len(products) + 1))
    return CSR(indptr, columns[rows, places], products[rows, places], width)
