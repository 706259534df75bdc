"""The verbs of `Recommender` that Solr can answer."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import islice
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from recsys import limits
from recsys.cluster.solr import fields, hybrid, scores
from recsys.cluster.solr.address import Address
from recsys.cluster.solr.alias import Alias
from recsys.cluster.solr.client import Client
from recsys.cluster.solr.collection import IDS, Collection, Document
from recsys.engine import Answer
from recsys.engine.histories import entries, ignored
from recsys.engine.similar import given_terms
from recsys.errors import InputError, MissingDataError
from recsys.requests import (
    Info,
    Popular,
    Recommend,
    Request,
    Search,
    Similar,
    options_of,
    verb_name,
)
from recsys.store.health import ages
from recsys.tables.ids import Id, Ids, id_text
from recsys.verbs import Verbs

MOST_SOURCES = 200
MOST_RATED = 5_000
_OPTIONS = {
    *("item", "tags", "user", "history", "query", "n", "method", "measure", "check"),
    *("where", "among", "exclude", "include_rated", "only_rated", "fallback"),
}


class SolrRecommender(Verbs):
    """A published model. It holds none of it, follows publishes, and can be shared by threads."""

    def __init__(self, url: str, timeout: float) -> None:
        self._client = Client(Address.of(url), timeout)
        self._public_columns: Sequence[str] | None = None
        self._collection()
        self._client.discover()

    def public(self, columns: Sequence[str] = ()) -> Self:
        """As `Snapshot.public`."""
        view = copy(self)
        view._public_columns = columns
        return view

    def answer(self, request: Request) -> Answer:
        if not isinstance(request, Similar | Recommend | Popular | Search | Info):
            raise _cannot(verb_name(type(request)))
        kind: type = type(request)
        for name, option in options_of(kind).items():
            if name not in _OPTIONS and getattr(request, name) is not option.default:
                raise _cannot(f"with {name}")
        match request:
            case Similar():
                return self._similar(request)
            case Recommend():
                return self._recommend(request)
            case Popular():
                collection = self._collection()
                found = scores.popular(collection, collection.top_k(request))
                return Answer(_columns(collection, [one for one in found if one["value"] > 0]))
            case Search():
                collection = self._collection()
                found = scores.matching(collection, collection.top_k(request), request.query)
                return Answer(_columns(collection, found))
        manifest = self._collection().manifest  # every call needs all shards, so this checks them
        return Answer(
            {
                "version": manifest.version,
                "collection": manifest.collection,
                **ages(manifest.built_at, manifest.data_at),
                "items": manifest.listed_items,
                "scale": manifest.scale,
                "columns": manifest.columns,
                **manifest.settings,
            }
        )

    def rollback(self) -> None:
        """Point the alias at the previous collection. A second call undoes it."""
        Alias(self._client).roll_back()

    def _of_a_folder(self, *arguments: object, **options: object) -> NoReturn:
        raise _cannot("for a model's upkeep")

    rebuild = backup = publish = _of_a_folder

    def close(self) -> None:
        self._client.close()

    def _similar(self, request: Similar) -> Answer:
        named = [] if request.item is None else IDS.ids(request.item, "item")
        items = list(dict.fromkeys(map(id_text, named)))
        if len(items) > MOST_SOURCES:
            raise InputError(f"on Solr, similar takes at most {MOST_SOURCES} items")
        tags = given_terms(request, len(items))
        ids = [*map(fields.key, items), *map(fields.tag_id, tags)]
        collection = self._collection(ids, f"{fields.QUERIES},frequency")
        items, unknown = _known(collection, items, may_be_none=bool(tags))
        top_k, manifest = collection.top_k(request, items), collection.manifest
        measures = {request.measure_or(manifest.settings["measure"]), request.method} - {None}
        if measures == {"related"} and not tags:
            if not manifest.has_related:
                raise MissingDataError("the measure related needs a rebuild with --method hybrid")
            best = scores.related(collection, top_k, items)
        elif measures in ({"mlt"}, {"lucene"}):
            if not manifest.has_tags:
                raise MissingDataError("the measure mlt needs a tags file: build with --tags")
            best = scores.more_like_this(collection, top_k, items, tags)
        elif measures == {"hybrid"} and not tags:
            best = hybrid.similar(collection, top_k, items)
        else:
            raise _cannot("similar but by the measure mlt, or by related or hybrid from items")
        return Answer(_columns(collection, best), unknown)

    def _recommend(self, request: Recommend) -> Answer:
        if request.user is not None or request.history is None:
            raise MissingDataError("Solr holds no users: give a history, and no user")
        history = IDS.history(request.history)
        if isinstance(history, Iterator):  # it is read twice: for its ids, then as the model says
            history = list(islice(history, limits.HISTORY_SIZE + 1))
        items = entries(history, events=False)
        if len(items) > MOST_RATED:
            raise InputError(f"on Solr, a history holds at most {MOST_RATED:,} items")
        collection = self._collection([fields.key(item) for item in items])
        values = entries(history, events=collection.manifest.scale is None)
        known, unknown = _known(collection, list(values), may_be_none=request.fallback)
        top_k = collection.top_k(request)
        if not known and request.only_rated:
            return Answer(_columns(collection, []), unknown)
        if not known:
            columns = _columns(collection, scores.popular(collection, top_k))
            return Answer(columns | {"fallback": np.ones(len(columns["score"]), bool)}, unknown)
        method = request.method or collection.manifest.settings["method"]
        if {method, request.measure or "hybrid"} != {"hybrid"}:
            raise _cannot("recommend by any method but hybrid")
        new, own = not request.only_rated, request.only_rated or request.include_rated
        best = hybrid.recommend(collection, top_k, {item: values[item] for item in known}, new, own)
        return Answer(_columns(collection, best), unknown)

    def _collection(self, ids: Sequence[str] = (), fl: str = "") -> Collection:
        collection = Collection.read(self._client, self._client.address.alias, ids, fl)
        return replace(collection, public_columns=self._public_columns)


def _cannot(what: str) -> MissingDataError:
    return MissingDataError(f"Solr cannot answer {what}; ask the model's folder")


def _known(
    collection: Collection, items: list[str], may_be_none: bool
) -> tuple[list[str], list[Id]]:
    known = [item for item in items if fields.key(item) in collection.documents]
    unknown = [item for item in items if fields.key(item) not in collection.documents]
    integers = collection.manifest.mixed_ids or "int" in collection.manifest.id_type
    return known, ignored(unknown, len(items), may_be_none, integers)


def _columns(collection: Collection, documents: list[Document]) -> dict[str, Any]:
    texts = pa.array([document["item"] for document in documents], pa.large_string())
    items = Ids(texts.cast(collection.manifest.id_type), collection.manifest.mixed_ids)
    return {
        "item": items.take(np.arange(len(items))),
        "score": np.array([document["value"] for document in documents], np.float64),
        "title": pd.array([document.get("title") for document in documents], dtype="str"),
    }
