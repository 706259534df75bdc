"""The build: learn weights with part of the data hidden, then apply them to all of it."""

from dataclasses import asdict
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from recsys.data.dataset import Dataset, Saved
from recsys.data.events import EventLog
from recsys.methods.hybrid import (
    field_shares,
    prior,
    rating_training,
    related_training,
    relearning,
    repeats,
    signals,
)
from recsys.methods.hybrid.blending import blend
from recsys.methods.hybrid.content import Content
from recsys.methods.hybrid.evidence import Evidence
from recsys.methods.hybrid.learning import Learned, learn
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.public import public_part
from recsys.methods.hybrid.relearning import Fingerprint
from recsys.methods.hybrid.space import TermSpace
from recsys.methods.hybrid.trained import Trained
from recsys.methods.model import Model
from recsys.progress import Progress

PARAMETERS = Hyperparameters()


def train(model: Model, progress: Progress) -> Saved:
    data, mlt, p = model.data, model.mlt.neighbours, PARAMETERS
    source, before = Fingerprint.of(data, model.settings, p), model.learned_before
    if before and not source.is_near(Fingerprint(*before["source"]), data, p):
        before = None
    # The order of BLAS's sums, and so their rounding, would follow the number of its threads.
    with threadpool_limits(1, "blas"):
        progress("Weighing content", 0)
        space = TermSpace.of(data, p)
        shares = field_shares.learn(data, space, p)
        vectors = space._replace(shares=shares.of_cosine).vectors(data.content.counts)
        saved: dict[str, Any] = {
            "parameters": asdict(p),
            "idf": space.idf,
            "term_fields": space.fields,
            "field_slacks": space.slacks.tolist(),
            "field_shares": shares.of_cosine.tolist(),
            "field_agreement": shares.of_agreement.tolist(),
        }
        of_parts = before["rating_parts"] if before else None
        if scale := data.ratings.scale:  # first, while there is the most memory for it
            progress("Learning to predict ratings", 0)
            of_parts = of_parts or rating_training.part_weights(data.ratings, scale, vectors, p)
            saved |= rating_training.train(data.ratings, scale, vectors, of_parts, p)
        progress("Comparing content", 0)
        content = Content.of(vectors, data.embeddings.built if data.embeddings else None, mlt, p)
        progress("Learning weights", 0)
        learned = before or relearning.to_saved(learn(data, content, p), of_parts, source)
        ranking, for_related = _ranking(data, content, relearning.from_saved(learned), p, progress)
        saved |= {"blend": learned, **ranking}
        del content, vectors
        progress("Finding related items", 0)
        saved |= related_training.train(data, Trained(saved), for_related)
        del for_related
        progress("Finding related items", 1)
        return {**saved, **public_part(Trained(saved), data, mlt)}


def _ranking(
    data: Dataset, content: Content, learned: Learned, p: Hyperparameters, progress: Progress
) -> tuple[Saved, related_training.Inputs]:
    everyone = data.ratings.built_with_guests
    log = data.log or EventLog(everyone)
    features, cold_start = prior.features(
        everyone, learned.weighting, data.content.counts, content.vectors, p
    )
    progress("Comparing items", 0)
    evidence = Evidence(log, everyone, learned.weighting, content, p)
    tables = signals.tables(evidence, learned.signals)
    raters, frozen = evidence.raters, _profiles(evidence)
    for_related = related_training.Inputs.of(evidence, tables)
    del evidence
    progress("Comparing items", 0.8)
    of_prior = dict(zip(prior.DEFAULTS, learned.prior.tolist(), strict=True))
    discount, backlist = prior.unrated_discounts(log.rows, p)
    of_prior["unrated"] += discount
    priors, buckets = (
        features @ list(of_prior.values()) + backlist * (raters == 0),
        prior.buckets(raters),
    )
    sizes = zip(tables, signals.sizes(tables, raters), strict=True)
    weights = {name: learned.signals[name] / size for name, size in sizes}
    item_weights = blend(tables, weights, buckets, priors, p)
    del tables, sizes
    of_repeats = repeats.item_features(everyone, features, p) * learned.of_repeated_items
    progress("Comparing items", 1)
    saved = {
        "item_weights": item_weights,
        "prior": priors,
        "by_prior": np.lexsort((data.items.ranks, -priors)).astype(np.int32),
        "weighting": asdict(learned.weighting),
        "repeats": learned.repeats and learned.repeats._asdict(),
        "usual_event": learned.repeats.usual_size if learned.repeats else 1.0,
        "repeat_prior": of_repeats.sum(axis=1),
        # For explanations: a part of each prior, and the choice of words.
        "trend": features @ (learned.prior * prior.IS_TREND),
        "repeat_rate": of_repeats[:, 0],
        "of_orders": log.orders is not None and not data.ratings.counted_types,
        # The rest serves items that are added or changed later.
        "signal_weights": {name: each.tolist() for name, each in weights.items()},
        "prior_weights": of_prior,
        "backlist": backlist,
        "buckets": buckets,
        **frozen,
        "cold_start_effects": cold_start.effects,
        "tag_counts": [cold_start.usual_count, cold_start.count_spread],
    }
    return saved, for_related


def _profiles(evidence: Evidence) -> Saved:
    sparse = {"tags": evidence.content.profiles, "audience_tags": evidence.audience_profiles}
    latent: dict[str, Any] = {name: each._asdict() for name, (_, each) in evidence.latent.items()}
    if "topics" in latent and evidence.topics:
        latent["topics"] |= evidence.topics._asdict()
    return {
        **{f"profiles.{name}": each.terms for name, each in sparse.items()},
        **{f"postings.{name}": each.postings for name, each in sparse.items()},
        **{f"{name}.{part}": each for name in latent for part, each in latent[name].items()},
    }
