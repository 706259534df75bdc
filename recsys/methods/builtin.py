"""The methods that recsys comes with. docs/original.md and docs/hybrid.md have their formulas."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

from recsys.data.dataset import Saved
from recsys.errors import AccessError, InputError, MissingDataError
from recsys.methods import registry, term_vectors
from recsys.methods.hybrid.related import Related
from recsys.methods.item_item import AllItems, ItemItem, NearestItems
from recsys.methods.model import Model
from recsys.methods.protocol import Measure, Method, Similarity
from recsys.methods.providers import LiveLucene, Neighbours, Provided
from recsys.methods.rating_measures import MEASURES, between_items, between_users
from recsys.methods.registry import register
from recsys.methods.slope_one import SlopeOne
from recsys.methods.user_user import UserUser
from recsys.progress import Progress

_MOST_PUBLIC_QUERIES = 50_000


def register_provider(name: str, load: Callable[[Model], Neighbours], **fields: object) -> None:
    """Add a neighbourhood provider: a measure for `similar`, and a method by the 2013 predictor.

    Args:
        name: Lower-case letters, digits and dashes.
        load: Makes, from a `Model`, a function that gives an item's (neighbour, score) pairs.
        fields: As for `register`.
    """
    if not callable(load):
        raise InputError(f"the provider {name} has no implementation")

    def similarity(model: Model) -> Similarity:
        return Provided(load(model), model.data.items, name)

    register(name, partial(_from_nearest, name), similarity=similarity, **fields)


def _from_nearest(measure: str, model: Model) -> Method:
    nearest = NearestItems(model.similarity(measure), model.settings.neighbours, model.data.items)
    return ItemItem(nearest, model.top_rating)


def _mlt(model: Model) -> Method:
    return model.once(("mlt",), partial(_from_nearest, "mlt", model))  # one table for all callers


def _lucene(model: Model) -> Method:
    if model.public and len(model.data.items) > _MOST_PUBLIC_QUERIES:
        raise AccessError("the method lucene asks the index about every item of a large catalogue")
    return _from_nearest("lucene", model)


def _train_hybrid(model: Model, progress: Progress) -> Saved:
    from recsys.methods.hybrid.training import train  # SciPy's solvers are slow to import

    return train(model, progress)


def _hybrid(model: Model) -> Similarity:
    from recsys.methods.hybrid.method import Hybrid

    saved = model.trained["hybrid"]
    if model.public and "has_rare_items" not in saved:  # as in format 1
        from recsys.methods.hybrid.public import public_part
        from recsys.methods.hybrid.trained import Trained

        part = public_part(Trained(saved), model.data, model.trained["mlt"]["neighbours"])
        saved = model.trained["hybrid"] = {**saved, **part}
    return Hybrid(model.data, model.mlt, saved, model.public)


def _related(model: Model) -> Similarity:
    if not model.has_related:
        raise MissingDataError("the measure related needs a rebuild with --method hybrid")
    return Related(model.data, model.trained["hybrid"])


def _from_all(compared: Callable[..., Similarity], model: Model, measure: Measure) -> Method:
    # The article calls similarity(predicted, rated). Only a user's own function can tell.
    incoming = compared(model, measure)
    outgoing = compared(model, measure, reverse=True) if callable(measure) else incoming
    among = AllItems(outgoing.scores, incoming.scores, len(model.data.items))
    return ItemItem(among, model.top_rating)


def _item_ratings(model: Model, measure: Measure) -> Method:
    if (size := model.settings.rating_neighbours) is None:
        return _from_all(between_items, model, measure)
    among = NearestItems(between_items(model, measure), size, model.data.items)
    return ItemItem(among, model.top_rating)


def _user_user(model: Model, measure: Measure) -> Method:
    alike, size = between_users(model, measure), model.settings.rating_neighbours
    return UserUser(model.data, alike, size, model.top_rating)


def _slope_one(model: Model) -> Method:
    return SlopeOne(model.data.ratings, model.settings.min_overlap, model.top_rating)


_OF_TAGS: dict[str, Any] = {"needs": "tags", "public": True, "static": True}

register(
    "hybrid",
    lambda model: cast(Method, model.similarity("hybrid")),
    similarity=_hybrid,
    train=_train_hybrid,
    public=True,
    static=True,
    fast=True,
)
register(
    "related",
    partial(_from_nearest, "related"),
    similarity=_related,
    public=True,
    static=True,
    fast_similarity=True,
    compared=False,
)
register("mlt", _mlt, similarity=lambda model: model.mlt, fast=True, **_OF_TAGS)
register("lucene", _lucene, similarity=LiveLucene, compared=False, **_OF_TAGS)
register(
    "term-vectors",
    partial(_from_all, term_vectors.similarity),
    measures=tuple(term_vectors.MEASURES),
    similarity=term_vectors.similarity,
    **_OF_TAGS,
)
register("user-user", _user_user, needs="ratings", measures=(*MEASURES, "tags"))
register(
    "item-ratings", _item_ratings, needs="ratings", measures=MEASURES, similarity=between_items
)
register("slope-one", _slope_one, needs="ratings")
registry.taken.update(
    name for entry in registry.registered.values() for name in (entry.name, *entry.measures)
)
