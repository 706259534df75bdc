"""What the signals are computed from."""

from functools import cached_property

import numpy as np

from recsys.data.events import EventLog
from recsys.data.periods import Period
from recsys.data.ratings import Histories
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid.content import Content, Profiles
from recsys.methods.hybrid.latent import LatentProfiles, Topics
from recsys.methods.hybrid.matrices import (
    affordable,
    column_counts,
    compact,
    is_latest,
    revalued,
    scaled,
    shrunk,
    strongest,
    strongest_others,
)
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.weighting import Weighting


class Evidence:
    """People's interactions and the items' tags, with what several signals share."""

    def __init__(
        self,
        log: EventLog,
        merged: Histories,
        weighting: Weighting,
        content: Content,
        p: Hyperparameters,
    ) -> None:
        """`merged` is the log with one entry for each person and item."""
        self.content, self.parameters, self.period = content, p, Period.latest(merged.times)
        self.raters = column_counts(merged.ratings)
        self.neighbours = p.neighbours(len(self.raters))
        self._log, self._weighting, self.has_orders = log, weighting, log.orders is not None
        weights = compact(weighting.interaction_weights(merged))
        liked = Histories(weights, merged.times, merged.users)
        liked = liked.keep(is_latest(weights, p) & (weights.values > 0))
        self.positives, self.times = liked.ratings, liked.times
        self.audiences, self.audience_sizes = audiences(self.positives, p)
        most = min(self.neighbours, p.ease_neighbours)
        self.also_liked = strongest_others(self.audiences, self.audiences.transposed(), most, p)

    def log(self) -> EventLog:
        """The end of each history, with the weights of ratings, or 1 for an event."""
        rows = self._log.rows._replace(counts=None)
        if self._weighting.of_ratings:
            events = compact(self._weighting.interaction_weights(rows))
        else:
            events = rows.ratings.with_values(np.ones(len(rows.ratings.indices), np.float32))
        log = self._log._replace(rows=rows._replace(ratings=events))
        return log.keep(is_latest(events, self.parameters))

    @property
    def damping(self) -> Array:
        """For each item, what turns the count of a pair into a shrunk cosine."""
        return (self.raters + self.parameters.pair_shrinkage) ** -0.5

    @cached_property
    def audience_profiles(self) -> Profiles:
        """The most telling terms of each item and of those that its audience also likes."""
        vectors, p = self.content.vectors, self.parameters
        telling = scaled(vectors, columns=(column_counts(vectors) + 1.0) ** -p.rarity_power)
        own = CSR.diagonal(np.arange(vectors.height), vectors.height)
        mix = own.keep(self.also_liked.lengths > 0).beside(self.also_liked.first(p.profile_items))
        terms = strongest(mix, affordable(telling, mix, p), min(p.profile_terms, self.neighbours))
        return Profiles.of("audience_tags", shrunk(terms, 1e-12), vectors, p)

    @cached_property
    def topics(self) -> Topics | None:
        return Topics.of(self.positives, self.content.vectors, self.parameters)

    @cached_property
    def latent(self) -> dict[str, tuple[Array, LatentProfiles]]:
        """By signal: the items' vectors, and their profiles."""
        p, embeddings, kinds = self.parameters, self.content.embeddings, {}
        if len(self.raters) <= p.most_topic_items and self.topics:
            kinds["topics"] = self.topics.vectors(self.content.vectors), p.factored_items
        if embeddings is not None:
            kinds["embedding"] = embeddings, len(embeddings)
        return {
            name: (vectors, LatentProfiles.of(vectors, self.positives, most, p))
            for name, (vectors, most) in kinds.items()
        }


def audiences(positives: CSR, p: Hyperparameters) -> tuple[CSR, Array]:
    """Items x users, in rows of length near 1, and the lengths before. Busy users count less."""
    activity = positives.sum_rows() + 1e-9
    usual = activity.sum() / max(np.count_nonzero(positives.lengths), 1)
    damping = (activity / usual) ** -p.activity_power
    by_item = revalued(positives, lambda block, users: scaled(block, damping[users])).transposed()
    sizes = np.sqrt(by_item.sum_squares() + p.audience_shrinkage)
    return revalued(by_item, lambda block, items: scaled(block, 1 / sizes[items])), sizes
