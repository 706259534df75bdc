"""What the rating predictor needs to know about items, and the weights of its parts."""

import numpy as np

from recsys.data.dataset import Saved
from recsys.data.ratings import Ratings, Scale
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid import evidence, matrices, tag_effects
from recsys.methods.hybrid.holdout import drawn_share, last_share
from recsys.methods.hybrid.matrices import column_counts, latest, shrunk, sum_columns
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.rating_predictor import PARTS, Items, parts, residuals
from recsys.methods.hybrid.regression import regress, thinned
from recsys.methods.hybrid.weighting import spread


def train(ratings: Ratings, scale: Scale, vectors: CSR, p: Hyperparameters) -> Saved:
    rows, unit = ratings.by_user, spread(ratings.by_user.values)
    rows = rows.with_values((rows.values - scale.mean) / unit)
    users, hidden = _hidden(rows, ratings.built_times is not None, p)
    known, wanted = rows.keep(~hidden), rows.keep(hidden).take(users)
    features = parts(_items(known, vectors, p)[0], known.take(users), wanted, p)
    weights = np.array(list(PARTS.values()))
    if ratings.built_times is None:
        features[:, list(PARTS).index("drift")] = 0
    gram = features.T @ features + p.part_shrinkage * np.eye(len(weights))
    weights += np.linalg.solve(gram, features.T @ (wanted.values - features @ weights))
    items, effects = _items(rows, vectors, p)
    return {
        **{f"rating.{name}": value for name, value in items._asdict().items()},
        "rating.tag_effects": effects,
        "rating": {**scale._asdict(), "spread": unit, "weights": weights.tolist()},
    }


def _hidden(rows: CSR, timed: bool, p: Hyperparameters) -> tuple[Array, Array]:
    """Some users; and for each entry, is it among their latest, or with no times drawn?"""
    random, hidden = np.random.default_rng(0), np.zeros(len(rows.indices), bool)
    users = np.sort(random.permutation(np.flatnonzero(rows.lengths >= 2))[: p.rating_users])
    sample, share = rows.take(users), p.hidden_share
    chosen = last_share(sample, share) if timed else drawn_share(sample, random, share)
    hidden[rows.entries_of(users)[1]] = chosen
    return users, hidden


def _items(rows: CSR, vectors: CSR, p: Hyperparameters) -> tuple[Items, Array]:
    """And each term's effect on an item's bias."""
    count = rows.width + 1
    rows, vectors = rows._replace(width=count), vectors.resized(count, vectors.width)
    raters = column_counts(rows)
    uses = raters + 1e-6
    # An unrated item counts as a typical one, since a line says nothing beyond its data.
    typical = np.median(raters[raters > 0]) if raters.any() else 0
    popularity = np.log1p(np.where(raters > 0, raters, typical))
    popularity -= np.average(popularity, weights=uses)
    biases, effects, surprises = _biases(rows, vectors, popularity, p)

    surprises = latest(surprises, p)
    audiences, _ = evidence.audiences(surprises.with_values(np.ones(len(surprises.values))), p)
    opinions = shrunk(surprises.transposed(), p.opinion_shrinkage)
    audience_factors = np.column_stack(
        (
            np.full(count, p.bias_shrinkage**-0.5),
            biases * p.bias_spread,
            popularity * p.popularity_spread,
            _axes(audiences, p.audience_factors, uses) * p.factor_spread,
        )
    )
    opinion_factors = _axes(opinions, p.opinion_factors, uses) * p.factor_spread
    neighbours = _neighbours(audiences, opinions, vectors, p)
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
    """Latent factors: each row's principal components, found by subspace iteration."""
    matrix = rows.to_scipy()
    basis = np.random.default_rng(0).standard_normal((rows.width, 2 * count))
    for _ in range(4):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis)).Q
    places = matrix @ basis
    places = places @ np.linalg.eigh(places.T @ places).eigenvectors[:, -count:]
    places -= np.average(places, axis=0, weights=uses)
    result: Array = places / np.sqrt(np.average((places**2).sum(axis=1), weights=uses) + 1e-9)
    return result


def _neighbours(audiences: CSR, opinions: CSR, vectors: CSR, p: Hyperparameters) -> CSR:
    """For each item, the rated items whose raters, opinions and tags add up to its own."""
    tags = vectors.with_values(vectors.values * p.rating_tag_share)
    both = audiences.side_by_side(tags)
    usable = (audiences.lengths > 0) | (not len(audiences.values))  # visitors may rate anything
    postings = both.keep(usable.repeat(both.lengths)).transposed()
    most = min(p.rating_neighbours, p.neighbours(both.height))
    candidates = matrices.strongest_others(both, postings, most, p)
    people = audiences.with_values(audiences.values * p.rating_audience_share).side_by_side(
        opinions
    )
    features = thinned(people, candidates, p).side_by_side(tags)
    return regress(features, features, candidates, p.rating_ridge, p)
