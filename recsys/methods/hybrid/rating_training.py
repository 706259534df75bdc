"""What the rating predictor needs to know about items, and the weights of its parts."""

from dataclasses import replace

import numpy as np

from recsys.data.dataset import Saved
from recsys.data.ratings import Ratings, Scale
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid import dense, evidence, matrices, tag_effects
from recsys.methods.hybrid.holdout import drawn_share, last_share
from recsys.methods.hybrid.matrices import (
    column_counts,
    compact,
    latest,
    revalued,
    shrunk,
    sum_columns,
)
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.rating_predictor import PARTS, Items, parts, residuals
from recsys.methods.hybrid.regression import regress, thinned
from recsys.methods.hybrid.weighting import spread


def part_weights(ratings: Ratings, scale: Scale, vectors: CSR, p: Hyperparameters) -> list[float]:
    """By a regression on hidden ratings."""
    rows = _standardised(ratings, scale)
    users, hidden = _hidden(rows, ratings.built_times is not None, p)
    known, wanted = rows.keep(~hidden), rows.keep(hidden).take(users)
    del rows
    items, _ = _items(known, vectors, np.unique(wanted.indices), p)
    features, weights = parts(items, known.take(users), wanted, p), np.array(list(PARTS.values()))
    if ratings.built_times is None:
        features[:, list(PARTS).index("drift")] = 0
    gram = features.T @ features + p.part_shrinkage * np.eye(len(weights))
    weights += np.linalg.solve(gram, features.T @ (wanted.values - features @ weights))
    return list(map(float, weights))


def train(
    ratings: Ratings, scale: Scale, vectors: CSR, weights: list[float], p: Hyperparameters
) -> Saved:
    rows = _standardised(ratings, scale)
    items, effects = _items(rows, vectors, np.arange(rows.width), p)
    return {
        **{f"rating.{name}": value for name, value in items._asdict().items()},
        "rating.tag_effects": effects,
        "rating": {**scale._asdict(), "spread": spread(ratings.by_user.values), "weights": weights},
    }


def _standardised(ratings: Ratings, scale: Scale) -> CSR:
    rows = ratings.by_user
    return rows.with_values((rows.values - scale.mean) / spread(rows.values))


def _hidden(rows: CSR, timed: bool, p: Hyperparameters) -> tuple[Array, Array]:
    """Some users; and for each entry, is it among their latest, or with no times drawn?"""
    random, hidden = np.random.default_rng(0), np.zeros(len(rows.indices), bool)
    users = np.sort(random.permutation(np.flatnonzero(rows.lengths >= 2))[: p.rating_users])
    sample, share = rows.take(users), p.hidden_share
    chosen = last_share(sample, share) if timed else drawn_share(sample, random, share)
    hidden[rows.entries_of(users)[1]] = chosen
    return users, hidden


def _items(rows: CSR, vectors: CSR, wanted: Array, p: Hyperparameters) -> tuple[Items, Array]:
    """With neighbours for the `wanted` items; and each term's effect on an item's bias."""
    count = rows.width + 1
    rows, vectors = rows._replace(width=count), vectors.resized(count, vectors.width)
    raters = column_counts(rows)
    uses = raters + 1e-6
    # An unrated item counts as a typical one, since a line says nothing beyond its data.
    typical = np.median(raters[raters > 0]) if raters.any() else 0
    popularity = np.log1p(np.where(raters > 0, raters, typical))
    popularity -= np.average(popularity, weights=uses)
    biases, effects, surprises = _biases(rows, vectors, popularity, p)

    surprises = latest(compact(surprises), p)
    audiences, _ = evidence.audiences(surprises.with_values(np.ones_like(surprises.values)), p)
    opinions = revalued(surprises.transposed(), lambda some, _: shrunk(some, p.opinion_shrinkage))
    del surprises
    audience_factors = np.column_stack(
        (
            np.full(count, p.bias_shrinkage**-0.5),
            biases * p.bias_spread,
            popularity * p.popularity_spread,
            _axes(audiences, p.audience_factors, uses) * p.factor_spread,
        )
    )
    opinion_factors = _axes(opinions, p.opinion_factors, uses) * p.factor_spread
    neighbours = _neighbours(audiences, opinions, vectors, wanted, p)
    return Items(biases, audience_factors, opinion_factors, neighbours), effects


def _biases(
    rows: CSR, vectors: CSR, popularity: Array, p: Hyperparameters
) -> tuple[Array, Array, CSR]:
    """Item biases, drawn towards what popularity and tags predict; and what they leave."""
    raters, shrinkage = column_counts(rows), p.bias_shrinkage
    trust = raters / (raters + shrinkage)
    line = np.column_stack((np.ones(rows.width), popularity))
    offsets, expected = np.zeros(len(rows.values)), np.zeros(rows.width)
    for step in range(4):
        totals = sum_columns(rows.with_values(rows.values - offsets))
        if step % 2:
            means, trusted = totals / np.maximum(raters, 1), line.T * trust
            expected = line @ np.linalg.solve(trusted @ line + 4 * np.eye(2), trusted @ means)
            effects = tag_effects.fit(vectors, means - expected, trust, p.tag_effect_damping)
            expected += tag_effects.total(vectors, effects)
        biases = (totals + shrinkage * expected) / (raters + shrinkage)
        left = residuals(biases, rows)
        offsets = (left.sum_rows() / (rows.lengths + shrinkage)).repeat(rows.lengths)
    return biases, effects, left.with_values(left.values - offsets)


def _axes(rows: CSR, count: int, uses: Array) -> Array:
    """Latent factors: each row's principal components."""
    places = dense.times(rows, dense.spectrum(rows, 2 * count, 4)[1][:, -count:]).astype(np.float64)
    places -= np.average(places, axis=0, weights=uses)
    result: Array = places / np.sqrt(np.average((places**2).sum(axis=1), weights=uses) + 1e-9)
    return result


def _neighbours(
    audiences: CSR, opinions: CSR, vectors: CSR, wanted: Array, p: Hyperparameters
) -> CSR:
    """For each wanted item, the rated items whose raters, opinions and tags add up to its own."""
    tags = compact(vectors.with_values(vectors.values * p.rating_tag_share))
    candidates = _candidates(audiences, tags, wanted, p)
    # The budget is that for all items, so that an item's neighbours are much the same either way.
    budget = replace(
        p, regression_budget=p.regression_budget * len(wanted) / max(tags.height - 1, 1)
    )
    people = audiences.with_values(audiences.values * p.rating_audience_share)
    features = thinned(people.side_by_side(opinions), candidates, budget).side_by_side(tags)
    return regress(features, features, candidates, p.rating_ridge, p)


def _candidates(audiences: CSR, tags: CSR, wanted: Array, p: Hyperparameters) -> CSR:
    both = audiences.side_by_side(tags)
    usable = (audiences.lengths > 0) | (not len(audiences.values))  # visitors may rate anything
    postings = both.keep(usable.repeat(both.lengths)).transposed()
    most = min(p.rating_neighbours, p.neighbours(both.height))
    return matrices.strongest_others(both, postings, most, p, wanted)
