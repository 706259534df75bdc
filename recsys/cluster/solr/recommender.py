"""The verbs of `Recommender` that Solr can answer."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NoReturn, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from recsys import limits
from recsys.cluster.solr import fields, hybrid, rules, scores
from recsys.cluster.solr.address import Address
from recsys.cluster.solr.alias import Alias
from recsys.cluster.solr.client import Client
from recsys.cluster.solr.collection import IDS, Collection, Document, TopK, needs_records
from recsys.cluster.solr.records import column_of, record
from recsys.cluster.solr.syntax import any_of, neither
from recsys.engine import Answer
from recsys.engine.answers import marked_as_fallback
from recsys.engine.histories import Given, entries, ignored
from recsys.engine.ranking import with_unknown
from recsys.engine.similar import given_terms, require_sources
from recsys.errors import InputError, MissingDataError
from recsys.query.rules import pins_of
from recsys.requests import (
    Info,
    Item,
    ItemList,
    Popular,
    Rank,
    Recommend,
    Request,
    Ruled,
    Search,
    Similar,
    options_of,
    verb_name,
)
from recsys.store.health import ages
from recsys.tables.frames import TEXT
from recsys.tables.ids import Id, Ids, id_text
from recsys.verbs import Verbs

MOST_SOURCES = 200
MOST_RATED = 5_000
_OPTIONS = {
    *("item", "tags", "user", "history", "query", "n", "method", "measure", "check"),
    *("where", "among", "exclude", "include_rated", "only_rated", "fallback"),
    *("items", "fields", "limit_per", "boost", "pin", "same"),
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
        if not isinstance(request, Similar | Recommend | Rank | Popular | Search | Item | Info):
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
            case Rank():
                return self._rank(request)
            case Popular():
                collection = self._collection(request)
                top_k = collection.top_k(request)

                def liked(top_k: TopK) -> list[Document]:
                    return [one for one in scores.popular(collection, top_k) if one["value"] > 0]

                return _answer(collection, request, rules.ruled(collection, request, liked, top_k))
            case Search():
                collection = self._collection(request)
                top_k = collection.top_k(request)
                source = scores.searcher(collection, top_k, request.query)
                return _answer(collection, request, rules.ruled(collection, request, source, top_k))
            case Item():
                collection = self._collection(None, [fields.key(id_text(request.item))], "record")
                return Answer(record(collection, collection.item(id_text(request.item))))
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
        stored = f"{fields.QUERIES},frequency{',record' * (request.same is not None)}"
        collection = self._collection(request, ids, stored)
        items, unknown = _known(collection, items, may_be_none=bool(tags))
        top_k, manifest = collection.top_k(request, items), collection.manifest
        if request.same is not None:
            require_sources(len(items))
            top_k = top_k.also(
                *rules.same_as(collection, request.same, map(collection.item, items))
            )
        measures = {request.measure_or(manifest.settings["measure"]), request.method} - {None}
        if measures == {"related"} and not tags:
            if not manifest.has_related:
                raise MissingDataError("the measure related needs a rebuild with --method hybrid")
            source = partial(scores.related, collection, items=items)
        elif measures in ({"mlt"}, {"lucene"}):
            if not manifest.has_tags:
                raise MissingDataError("the measure mlt needs a tags file: build with --tags")
            source = partial(scores.more_like_this, collection, items=items, tags=tags)
        elif measures == {"hybrid"} and not tags:
            source = partial(hybrid.similar, collection, items=items)
        else:
            raise _cannot("similar but by the measure mlt, or by related or hybrid from items")
        return _answer(
            collection, request, rules.ruled(collection, request, source, top_k), unknown
        )

    def _recommend(self, request: Recommend) -> Answer:
        collection, history, unknown = self._visitor(request)
        top_k, had = collection.top_k(request), any_of("id", map(fields.key, history))
        if request.only_rated or not request.include_rated:
            top_k = top_k.also(had if request.only_rated else neither(had))
        new, own = not request.only_rated, request.only_rated or request.include_rated
        source = _for_history(collection, request, history, new, own)
        best = rules.ruled(collection, request, source, top_k, bool(history))
        answer = _answer(collection, request, best, unknown)
        return answer if history or request.only_rated else marked_as_fallback(answer)

    def _rank(self, request: Rank) -> Answer:
        asked = list(dict.fromkeys(map(id_text, IDS.ids(request.items, "item"))))
        if len(asked) > MOST_RATED:
            raise InputError(f"on Solr, rank takes at most {MOST_RATED:,} items")
        collection, history, unknown = self._visitor(request)
        source, best = _for_history(collection, request, history, True, True), []
        left = dict.fromkeys(asked)
        for each in [request, *([replace(request, limit_per=None)] if request.limit_per else [])]:
            top_k = TopK(len(left), [any_of("id", map(fields.key, left))], needs_records(request))
            best += (found := rules.ruled(collection, each, source, top_k, bool(history)))
            for document in found:
                del left[document["item"]]
        answer = _answer(collection, request, best, unknown)
        answer = answer._replace(value=with_unknown(answer.value, [*left], _integers(collection)))
        return answer if history else marked_as_fallback(answer)

    def _visitor(self, request: Recommend | Rank) -> tuple[Collection, dict[str, Given], list[Id]]:
        """The known items of the history with their values, and the others."""
        if request.user is not None or request.history is None:
            raise MissingDataError("Solr holds no users: give a history, and no user")
        history = IDS.history(request.history)
        if isinstance(history, Iterator):  # it is read twice: for its ids, then as the model says
            history = list(islice(history, limits.HISTORY_SIZE + 1))
        items = entries(history, events=False)
        if len(items) > MOST_RATED:
            raise InputError(f"on Solr, a history holds at most {MOST_RATED:,} items")
        collection = self._collection(request, [fields.key(item) for item in items])
        values = collection.entries(history)
        known, unknown = _known(collection, list(values), may_be_none=request.fallback)
        return collection, {item: values[item] for item in known}, unknown

    def _collection(
        self, request: Ruled | None = None, ids: Sequence[str] = (), fl: str = ""
    ) -> Collection:
        """With the documents `ids`, and those that the request pins."""
        pins = map(fields.key, pins_of(request and request.pin, IDS))
        collection = Collection.read(self._client, self._client.address.alias, [*ids, *pins], fl)
        return replace(collection, public_columns=self._public_columns)


def _for_history(
    collection: Collection,
    request: Recommend | Rank,
    history: dict[str, Given],
    new: bool,
    own: bool,
) -> rules.Source:
    if not history:
        return partial(scores.popular, collection)
    method = request.method or collection.manifest.settings["method"]
    if {method, request.measure or "hybrid"} != {"hybrid"}:
        raise _cannot("recommend by any method but hybrid")
    return partial(hybrid.recommend, collection, history=history, new=new, own=own)


def _cannot(what: str) -> MissingDataError:
    return MissingDataError(f"Solr cannot answer {what}; ask the model's folder")


def _known(
    collection: Collection, items: list[str], may_be_none: bool
) -> tuple[list[str], list[Id]]:
    known = [item for item in items if fields.key(item) in collection.documents]
    unknown = [item for item in items if fields.key(item) not in collection.documents]
    return known, ignored(unknown, len(items), may_be_none, _integers(collection))


def _integers(collection: Collection) -> bool:
    return collection.manifest.mixed_ids or "int" in collection.manifest.id_type


def _answer(
    collection: Collection,
    request: ItemList | Rank,
    documents: list[Document],
    unknown: Sequence[Id] = (),
) -> Answer:
    texts = pa.array([document["item"] for document in documents], pa.large_string())
    items = Ids(texts.cast(collection.manifest.id_type), collection.manifest.mixed_ids)
    columns = {
        "item": items.take(np.arange(len(items))),
        "score": np.array([document["value"] for document in documents], np.float64),
        "title": pd.array([document.get("title") for document in documents], dtype=TEXT),
    }
    if wanted := collection.schema.fields(request.fields):
        records = [record(collection, document) for document in documents]
        columns |= {name: column_of(collection, records, wanted[name]) for name in wanted}
    _, unpinned = _known(collection, pins_of(request.pin, IDS), may_be_none=True)
    return Answer(columns, [*unknown, *unpinned])
