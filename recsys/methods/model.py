"""What methods are made from, and the methods that have been made from it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from recsys.data.dataset import Dataset, Saved
from recsys.errors import AccessError, InputError, MissingDataError
from recsys.index.on_demand import IndexOnDemand
from recsys.kernels.csr import Array
from recsys.methods import registry
from recsys.methods.more_like_this import MoreLikeThis
from recsys.methods.popularity import CROWD, Popularity
from recsys.methods.protocol import Measure, Method, Similarity
from recsys.methods.rating_measures import between_users
from recsys.methods.registry import Entry
from recsys.methods.settings import Settings

Made = TypeVar("Made")

_RECENT_CELLS, _FEWEST_RECENT, _MOST_RECENT = 2**24, 16, 256


class Model:
    """A model at one moment, as a method sees it.

    Attributes:
        data: Users, items, ratings, tags and the catalogue, by position, with live changes.
        settings: The options of the build.
        trained: What each method's `train` returned, by the method's name.
        index: Lucene's index, as `index.opened`.
        public: Whether the caller has no token.
    """

    def __init__(
        self, data: Dataset, settings: Settings, trained: dict[str, Saved], index: IndexOnDemand
    ) -> None:
        self.data, self.settings, self.trained, self.index = data, settings, trained, index
        self.public = False
        self.learned_before: Saved | None = None  # in a rebuild, the hybrid's last weights
        self._made: dict[bool, dict[tuple[Any, ...], Any]] = {True: {}, False: {}}  # by `static`
        self._recent: dict[Hashable, Any] = {}  # the least recently used first

    def without_token(self, private_columns: frozenset[str]) -> Model:
        view = copy(self)
        view.data, view.public = replace(self.data, private_columns=private_columns), True
        return view

    def after(self, data: Dataset) -> Model:
        """The model with changed data. Static methods are kept while the content stands."""
        changed = copy(self)
        stands = data.content is self.data.content and data.ratings.scale == self.data.ratings.scale
        stands &= data.tags is self.data.tags
        changed.data, changed._made = data, {True: self._made[True] if stands else {}, False: {}}
        if not stands or data.catalogue is not self.data.catalogue:
            changed._recent = {}
        return changed

    def method(self, name: str | None = None, measure: Measure | None = None) -> Method:
        entry = registry.named(self.settings.method if name is None else name)
        return self._load(entry, entry.load, self._measure_for(entry, measure))

    def similarity(self, measure: Measure | None = None, method: str | None = None) -> Similarity:
        """Between items. `method` says what a user's own function compares: by default, tags."""
        entry, measure = self.comparing_items(measure, method)
        if entry.similarity is None:
            raise InputError(f"the method {entry.name} does not compare items")
        return self._load(entry, entry.similarity, self._measure_for(entry, measure))

    def comparing_items(
        self, measure: Measure | None, method: str | None
    ) -> tuple[Entry, Measure | None]:
        if method is not None or callable(measure):
            return registry.named("term-vectors" if method is None else method), measure
        measure = self.default_measure if measure is None else measure
        return registry.comparing_items(measure), measure

    def user_similarity(self, measure: Measure | None = None) -> Similarity:
        entry = registry.named("user-user")
        return self._load(entry, between_users, self._measure_for(entry, measure))

    @property
    def default_measure(self) -> str:
        if self.settings.measure not in (None, "tags"):
            return str(self.settings.measure)
        own = registry.entries().get(self.settings.method)
        if own and own.similarity and not own.measures and own.name != "hybrid":  # a provider
            return own.name
        if self.settings.method == "hybrid" and self.has_related:
            return "related"
        if self.data.tags.tagged_items:
            return "mlt"
        return "hybrid" if "hybrid" in self.trained else "pearson"

    @property
    def has_related(self) -> bool:
        return "related.neighbours" in self.trained.get("hybrid", ())

    @property
    def top_rating(self) -> float:
        """What an item counts for that is merely liked."""
        return self.data.ratings.scale.high if self.data.ratings.scale else 1.0

    @property
    def usual_event(self) -> float:
        """The weight of an event that names none: a wholesaler's usual line may be of a dozen."""
        return float(self.trained.get("hybrid", {}).get("usual_event", 1))

    @property
    def mlt(self) -> MoreLikeThis:
        saved = self.trained["mlt"]
        return self.once(("table",), lambda: MoreLikeThis(self.data.tags, self.settings, saved))

    @property
    def popularity(self) -> Popularity:
        saved, least = self.trained["popularity"], CROWD if self.public else 0
        return self.once(("popularity", least), lambda: Popularity(saved, self.data.items, least))

    @property
    def public_likes(self) -> Array:
        """For each item, how many liked it at the build, as anyone may know."""
        return Popularity(self.trained["popularity"], self.data.items, CROWD).counts

    @property
    def live_popularity(self) -> Array:
        count = partial(self.popularity.live, self.data.ratings)
        return self.once(("live popularity", self.public), count, static=False)

    def _load(self, entry: Entry, load: Callable[..., Made], measure: Measure | None) -> Made:
        def make() -> Made:
            purpose = f"the method {entry.name}"
            if load is not entry.load:
                purpose = f"the measure {getattr(measure, '__name__', measure or entry.name)}"
            if entry.needs:
                getattr(self.data, entry.needs).require(purpose)
            if entry.train and entry.name not in self.trained:
                name = entry.name
                raise MissingDataError(f"this model has no {name}: rebuild it with --method {name}")
            if self.public and not entry.public:
                raise AccessError(f"{purpose} reads stored users' ratings")
            return load(self) if measure is None else load(self, measure)

        if callable(measure):  # a user's function may not answer the same next time
            return make()
        return self.once((load, measure, self.public), make, entry.static)

    def once(self, key: tuple[Any, ...], make: Callable[[], Made], static: bool = True) -> Made:
        """Kept for callers with a token and without alike, unless `key` tells them apart."""
        made = self._made[static]
        if key not in made:
            made[key] = make()
        return made[key]

    def recently(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """For what a caller's options make of the items. A few stay, until an item changes."""
        recent, key = self._recent, (key, self.data.private_columns)
        if (made := recent.pop(key, None)) is None:
            made, room = make(), _RECENT_CELLS // max(len(self.data.items), 1)
            for stale in list(recent)[: -min(max(room, _FEWEST_RECENT), _MOST_RECENT)]:
                recent.pop(stale, None)
        recent[key] = made
        return made

    def _measure_for(self, entry: Entry, measure: Measure | None) -> Measure | None:
        if not entry.measures:
            if measure not in (None, entry.name):
                raise InputError(f"the method {entry.name} takes no measure; name one that does")
            return None
        if measure is None:
            preferred = self.settings.measure
            return preferred if preferred in entry.measures else entry.measures[0]
        if not callable(measure):
            registry.check_name(f"measure for {entry.name}", measure, entry.measures)
        return measure
