"""The hybrid's scores as Solr's functions: an item holds its prior and its incoming weights."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from recsys.cluster.solr import fields
from recsys.cluster.solr.collection import Collection, Document, TopK
from recsys.cluster.solr.filters import EVERYTHING, number
from recsys.cluster.solr.syntax import Weights, any_of, either, neither, products, total
from recsys.data.ratings import VISITOR, Histories
from recsys.engine.histories import Given, followed_by
from recsys.errors import MissingDataError
from recsys.kernels.csr import CSR
from recsys.methods.hybrid.method import NOISE
from recsys.methods.hybrid.repeats import Repeats
from recsys.methods.hybrid.weighting import Weighting


def recommend(
    collection: Collection,
    top_k: TopK,
    history: Mapping[str, Given],
    new: bool = True,
    own: bool = False,
) -> list[Document]:
    """The best among the `new` items, the history's `own`, or both."""
    view, keys = collection.view(of_hybrid=True), [fields.key(item) for item in history]
    visit = _visit(collection, list(history.values()))
    weights = _weights(visit, keys, _weighting(collection), view)
    terms = [part for field, sources in weights.items() for part in products(field, sources)]
    had, best = any_of("id", keys), []
    if new:
        best += _new_items(collection, top_k.also(neither(had)), weights, terms, f"{view}prior")
    if own:
        best += _own_items(collection, top_k._replace(n=len(keys)), visit, keys, terms, view)
    return sorted(best, key=lambda found: (-np.float32(found["value"]), found["rank"]))[: top_k.n]


def _new_items(
    collection: Collection,
    top_k: TopK,
    weights: Mapping[str, Weights],
    terms: list[str],
    prior: str,
) -> list[Document]:
    """The sum is computed only for items that a weight reaches or whose prior is above a bar.

    Any other item scores its prior, so it is looked at only if the list reaches down to the bar.
    """
    bar = collection.manifest.prior_bar
    candidates = [any_of(field, sources) for field, sources in weights.items()]
    candidates.append(f"{prior}:{{{number(bar)} TO *]")
    best = collection.best(top_k, either(*candidates), total([*terms, prior]))
    if len(best) < top_k.n or (best and best[-1]["value"] <= bar):
        best += collection.ranked(
            top_k.also(neither(*candidates)),
            q=EVERYTHING,
            sort=f"{prior} desc,rank asc",
            fl=f"value:{prior}",
        )
    return best


def _own_items(
    collection: Collection,
    top_k: TopK,
    visit: Histories,
    keys: list[str],
    terms: list[str],
    view: str,
) -> list[Document]:
    """Solr has the parts of a repeat's score that depend on the item, and the history the rest."""
    if collection.manifest.repeats is None:
        return collection.best(top_k, any_of("id", keys), total([*terms, f"{view}prior"]))
    repeats = Repeats(**collection.manifest.repeats)
    score = total([f"mul({total(terms)},{repeats.weights[0]:.9g})", f"{view}repeat_prior"])
    rest = dict(zip(keys, np.add(*repeats.parts(visit)).tolist(), strict=True))
    found = collection.best(top_k, any_of("id", keys), score)
    return [one | {"value": one["value"] + rest[fields.key(one["item"])]} for one in found]


def similar(collection: Collection, top_k: TopK, items: Sequence[str]) -> list[Document]:
    """Each source adds its weights in all channels, if they come to more than nothing."""
    view = collection.view(of_hybrid=True)
    channels = [
        fields.links_field(view, channel) for channel in range(_weighting(collection).channels)
    ]
    keys = [fields.key(item) for item in items]
    sums = [total(f"payload({field},'{key}')" for field in channels) for key in keys]
    best = collection.best(
        top_k,
        either(*(any_of(field, keys) for field in channels)),
        total(f"max({s},0)" for s in sums),
    )
    return [found for found in best if found["value"] > NOISE]


def _weighting(collection: Collection) -> Weighting:
    if collection.manifest.weighting is None:
        raise MissingDataError("this model has no hybrid: rebuild it with --method hybrid")
    return Weighting.from_saved(collection.manifest.weighting)


def _visit(collection: Collection, values: list[Given]) -> Histories:
    """A history whose items are numbered in their order."""
    nobody = Histories(
        CSR.empty(1, len(values)),
        np.empty(0) if _weighting(collection).half_lives else None,
        np.array([VISITOR]),
        np.empty((0, 1 + collection.manifest.counted_types), np.float32),
    )
    return followed_by(nobody, np.arange(len(values)), values, collection.manifest.scale is None)


def _weights(
    visit: Histories, keys: list[str], weighting: Weighting, view: str
) -> Mapping[str, Weights]:
    """By field, then by the key of a history item."""
    row = weighting.history_weights(visit)
    weights: dict[str, dict[str, float]] = defaultdict(dict)
    for column, weight in zip(row.indices.tolist(), row.values.tolist(), strict=True):
        if weight:
            item, channel = divmod(column, weighting.channels)
            weights[fields.links_field(view, channel)][keys[item]] = weight
    return weights
