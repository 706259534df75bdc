"""Learning the blend: the weights under which hidden positives rank highest in their cases."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from recsys.data.dataset import Dataset
from recsys.data.events import EventLog
from recsys.kernels.csr import Array
from recsys.methods.hybrid import prior, repeats, strength
from recsys.methods.hybrid.content import Content
from recsys.methods.hybrid.holdout import Holdout
from recsys.methods.hybrid.likelihood import Belief, Contests, fit
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.repeats import ITEM_DEFAULTS, Repeats
from recsys.methods.hybrid.signals import SIGNALS
from recsys.methods.hybrid.validation import ValidationSet, Weights
from recsys.methods.hybrid.weighting import Weighting, event_counts

_APART = np.array([[1, -1, 0], [-1, 1, 0], [0, 0, 0]])  # rare and popular items
_NO_BEND = _CERTAIN = 1e6


class Learned(NamedTuple):
    weighting: Weighting
    signals: dict[str, Array]  # channels x buckets, for a table whose typical row has length 1
    prior: Array
    repeats: Repeats | None = None  # None for ratings
    of_repeated_items: Array = ITEM_DEFAULTS


def learn(data: Dataset, content: Content, p: Hyperparameters) -> Learned:
    log = data.log or EventLog(data.ratings.built_with_guests)
    weighting = Weighting.of(data.ratings, p)
    holdout = Holdout.of(log, content.described, weighting, p)
    weighting = strength.tuned(weighting, holdout, p)
    validation = ValidationSet.of(holdout, weighting, data.content.counts, content, p)
    weights = _of_new_items(validation, p)
    learned = Learned(
        weighting, dict(zip(validation.signals, weights.signals, strict=True)), weights.prior
    )
    if weighting.of_ratings:
        return learned
    everyone = data.ratings.built_with_guests
    again, of_items = Repeats.of(everyone, p), learned.of_repeated_items
    # An export with no repeat at all has likely merged them, and says nothing of their chance.
    if holdout.hidden.height and event_counts(everyone).max() > 1:
        features = repeats.item_features(holdout.merged, validation.prior_features, p)
        again, of_items = _of_repeats(validation, weights, again, features, p)
    return learned._replace(repeats=again, of_repeated_items=of_items)


def _of_new_items(validation: ValidationSet, p: Hyperparameters) -> Weights:
    """A first round, on some of the cases, finds the candidates of the second."""
    defaults, cases = _defaults(validation), validation.hidden.height
    weights, split = defaults, defaults.signals.size
    if not cases:
        return weights
    for part in (validation.take(np.arange(0, cases, cases // p.first_cases + 1)), validation):
        contests, of_prior = part.contests(part.candidates(weights, p)), _of_prior(part, p)
        # Signals' weights may grow together far more freely than they may part from each other.
        together = block_diag(defaults.signals.reshape(-1, 1), np.eye(len(defaults.prior)))
        few = [Contests(gains, rows @ together.astype(np.float32)) for gains, rows in contests]
        loosely = Belief(np.ones(1), np.full((1, 1), p.scale_shrinkage), np.full(1, 0.5))
        scale = fit(few, loosely.beside(of_prior), p.loss_knee, p)[0]
        belief = _of_signals(part, defaults.signals * scale, scale, p).beside(of_prior)
        found = fit(contests, belief, p.loss_knee, p)
        weights = Weights(found[:split].reshape(defaults.signals.shape), found[split:])
    return weights


def _defaults(validation: ValidationSet) -> Weights:
    by_channel = np.array([SIGNALS[name].defaults for name in validation.signals], float)
    if validation.channels == 1:
        by_channel = by_channel.sum(axis=1, keepdims=True)
    by_bucket = by_channel[..., None].repeat(len(prior.BUCKETS), axis=2)
    return Weights(by_bucket, np.array(list(prior.DEFAULTS.values())))


def _of_signals(
    validation: ValidationSet, defaults: Array, scale: float, p: Hyperparameters
) -> Belief:
    of_buckets = p.signal_shrinkage * np.eye(len(prior.BUCKETS)) + p.bucket_shrinkage * _APART
    precision = np.kron(np.eye(defaults[..., 0].size), of_buckets) / scale**2
    of_content = np.array([SIGNALS[name].is_content for name in validation.signals])
    floors = np.where(of_content[:, None, None], defaults * p.least_of_content, -np.inf)
    return Belief(defaults.ravel(), precision, floors.ravel())


def _of_prior(validation: ValidationSet, p: Hyperparameters) -> Belief:
    precision = np.full(len(prior.DEFAULTS), p.prior_shrinkage)
    # What tags say of popularity rests on the cold items, however many people judge them.
    if len(cold := validation.prior_features[validation.eligible & validation.unrated]):
        judges = np.count_nonzero(validation.hidden_cold.lengths)
        precision += judges * cold.var(axis=0) * p.cold_shrinkage / len(cold)
    # Popular items collect tags, so hidden items overstate what tags foretell of a new one.
    precision[list(prior.DEFAULTS).index("positives by tags")] = _CERTAIN
    floors = np.where(prior.IS_TREND, 0, -np.inf)
    return Belief(np.array(list(prior.DEFAULTS.values())), np.diag(precision), floors)


def _of_repeats(
    validation: ValidationSet, weights: Weights, start: Repeats, of_items: Array, p: Hyperparameters
) -> tuple[Repeats, Array]:
    """A history's own items compete with the new ones, whose scores keep their order."""
    own = validation.histories.ratings
    lists = own.beside(validation.candidates(weights, p))
    is_own, scores = own.locate(lists) >= 0, validation.scores(lists, weights)
    of_own = np.hstack(
        (scores[is_own], start.features(validation.histories), of_items[own.indices])
    )
    features = np.zeros((len(is_own), 1 + of_own.shape[1]), np.float32)
    features[~is_own, 0], features[is_own, 1:] = scores[~is_own].sum(axis=1), of_own

    defaults = np.array([1, *start.weights, *ITEM_DEFAULTS])
    # The new items' scale stays well above 0, and no part may say the opposite of its label.
    floors = np.full(len(defaults), -np.inf)
    floors[[0, 1, 2, 1 + len(start.weights)]] = 0.1, 0, 0, 0
    belief = Belief(defaults, p.repeat_weight_shrinkage * np.eye(len(defaults)), floors)
    gains = lists.with_values(validation.hidden.at(lists, 0.0))
    found = fit([Contests.of(gains, features)], belief, _NO_BEND, p)
    of_history, item_weights = np.split(found[1:] / found[0], [len(start.weights)])
    return start._replace(weights=of_history.tolist()), item_weights
