"""The kernels against dense NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from recsys import kernels
from recsys.kernels import CSR, TopK

seeds = st.integers(0, 2**32 - 1)


def sparse(dense):
    return CSR.from_scipy(sp.csr_array(dense.astype(float)))


def few_values(rng, shape, density, values=(1, 2, 3)):
    """Few distinct values, so that ties are everywhere."""
    return rng.choice(values, shape) * (rng.random(shape) < density)


def random_cut(rng, n, rows, width):
    banned = sparse(rng.random((rows, width)) < 0.1)
    return TopK(n, rng.random(width) < 0.8, rng.permutation(width).astype(np.int32), banned)


def assert_lists(lists, scores, cut, rows=None):
    for row in range(len(scores)) if rows is None else rows:
        usable = cut.allowed & ~np.isnan(scores[row]) & (cut.banned.dense_row(row) == 0)
        order = np.lexsort((cut.ranks, -scores[row].round(9)))
        expected = order[usable[order]][: cut.n]
        found = lists.block(slice(row, row + 1))
        assert found.indices.tolist() == expected.tolist()
        assert found.values == pytest.approx(scores[row, expected], abs=1e-9)


def product_scores(left, right, coord):
    matches = (left > 0).astype(float) @ (right > 0)
    return np.where(matches > 0, left @ right * (matches if coord else 1), np.nan)


@given(seeds, st.integers(1, 40), st.booleans())
def test_nearest(seed, n, coord):
    rng = np.random.default_rng(seed)
    left, right = few_values(rng, (9, 12), 0.3) / 7, few_values(rng, (12, 300), 0.3)
    cut = random_cut(rng, n, 9, 300)
    lists = kernels.nearest(sparse(left), sparse(right), cut, coord)
    assert_lists(lists, product_scores(left, right, coord), cut)


@pytest.mark.parametrize("coord", [False, True])
@pytest.mark.parametrize("values", [(1,), (1, 2, 3), tuple(np.linspace(0.1, 2, 50))])
def test_nearest_is_exact_past_common_terms(coord, values):
    rng = np.random.default_rng(5)
    shares = np.r_[1, 1, np.full(80, 0.4), 0.02 / np.arange(1, 60)]
    right = few_values(rng, (len(shares), 6000), shares[:, None], values).astype(float)
    left = few_values(rng, (1100, len(shares)), np.r_[0.9, 0.3, np.full(139, 0.02)], values) / 3
    cut = random_cut(rng, 20, 1100, 6000)
    lists = kernels.nearest(sparse(left), sparse(right), cut, coord)
    assert_lists(lists, product_scores(left, right, coord), cut, range(0, 1100, 3))


@given(seeds, st.integers(1, 40), st.booleans())
def test_top_sums(seed, n, with_extra):
    rng = np.random.default_rng(seed)
    signed = (-1, 0.5, 1)
    left, right = few_values(rng, (9, 12), 0.3, signed), few_values(rng, (12, 30), 0.2, signed)
    extra = few_values(rng, (9, 30), 0.1 * with_extra, signed)
    prior, cut = rng.choice([-1.0, 0, 0.5], 30), random_cut(rng, n, 9, 30)
    by_prior = np.lexsort((cut.ranks, -prior)).astype(np.int32)
    more = sparse(extra) if with_extra else None
    lists = kernels.top_sums(sparse(left), sparse(right), prior, by_prior, cut, more)
    assert_lists(lists, prior + left @ right + extra, cut)


@given(seeds, st.sampled_from(["count", "left", "right"]))
def test_product(seed, tally):
    rng = np.random.default_rng(seed)
    left, right = few_values(rng, (9, 12), 0.3), few_values(rng, (12, 30), 0.3)
    totals, tallies = kernels.product(sparse(left), sparse(right), tally)
    tallied = (left if tally == "left" else np.sign(left)) @ (
        right if tally == "right" else right > 0
    )
    assert (totals.to_scipy().toarray() == left @ right).all()
    assert (totals.with_values(tallies).to_scipy().toarray() == tallied).all()


@pytest.mark.parametrize("scale", [1e-3, 1, 100, 1e9])
def test_rounding_noise_breaks_no_tie(scale):
    scores = CSR.single([2, 1, 0], np.array([0.1 + 0.2, 0.3, 0.7 - 0.4]) * scale, 3)
    cut = TopK(3, np.ones(3, bool), np.arange(3, dtype=np.int32), CSR.empty(1, 3))
    assert kernels.top(scores, cut).indices.tolist() == [0, 1, 2]


@given(seeds)
def test_replaced_rows(seed):
    rng = np.random.default_rng(seed)
    dense, rows = few_values(rng, (9, 12), 0.3), rng.permutation(9)[:4]
    others = few_values(rng, (4, 12), 0.5)
    replaced = sparse(dense).replaced(rows, sparse(others))
    dense[rows] = others
    assert (replaced.to_scipy().toarray() == dense).all()


@given(seeds)
def test_rows_are_taken_joined_and_summed(seed):
    rng = np.random.default_rng(seed)
    one, other = (few_values(rng, (6, 5), density) for density in rng.random(2) ** 2)
    rows = rng.integers(0, 8, rng.integers(0, 4))
    both = sparse(one).beside(sparse(other))
    assert (
        both.take(rows).to_scipy().toarray() == np.pad(one + other, ((0, 2), (0, 0)))[rows]
    ).all()
    assert both.sum_rows().tolist() == (one + other).sum(axis=1).tolist()
    for whole in (CSR.stack([both, sparse(one)]), CSR.filled([both, sparse(one)], 90)):
        assert (whole.to_scipy().toarray() == np.vstack([one + other, one])).all()
