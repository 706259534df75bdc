"""A list's rules as filters of further requests. `recsys.engine.rules` has what they mean."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from math import prod

import pandas as pd

from recsys.cluster.solr import fields, filters
from recsys.cluster.solr.collection import IDS, Collection, Document, TopK
from recsys.cluster.solr.records import record
from recsys.cluster.solr.syntax import any_of, neither
from recsys.errors import InputError
from recsys.query import values
from recsys.query.columns import TAGS
from recsys.query.rules import factors_of, limits_of, pins_of
from recsys.query.tree import Between, Node, Not, Or, Tag
from recsys.requests import Columns, Ruled

MOST_BOOSTS = 4
_LOOK_AHEAD = 4

Source = Callable[[TopK], list[Document]]


def ruled(
    collection: Collection,
    request: Ruled,
    source: Source,
    top_k: TopK,
    is_log: bool = False,
) -> list[Document]:
    if not request.has_rules:
        return source(top_k)
    source = _boosted(collection, source, factors_of(request.boost), is_log)
    pinned = _pinned(collection, request, top_k)
    limit_per, counts = limits_of(request.limit_per, collection.schema), Counter[Node]()
    listed, seen, full = [], list(pinned), set[Node]()

    def take(document: Document) -> None:
        listed.append(document)
        for column, most in limit_per.items():
            counts.update(own := _values(collection, document, column))
            full.update(value for value in own if counts[value] >= most)

    for document in pinned:
        take(document)
    length = max(top_k.n, len(pinned) + 1)  # pins take the score of the item after them
    while len(listed) < length:
        shown = any_of("id", [fields.key(each["item"]) for each in seen])
        rest = top_k.also(neither(shown), *(filters.compiled(Not(value)) for value in full))
        depth = (length - len(listed)) * (_LOOK_AHEAD if limit_per else 1)
        seen += (found := source(rest._replace(n=depth)))
        for document in found:
            if all(full.isdisjoint(_values(collection, document, each)) for each in limit_per):
                take(document)
        if len(found) < depth:
            break
    rest_listed = listed[len(pinned) :]
    score = rest_listed[0]["value"] if rest_listed else 0.0
    return [*(each | {"value": score} for each in pinned), *rest_listed][: top_k.n]


def _pinned(collection: Collection, request: Ruled, top_k: TopK) -> list[Document]:
    """Those that pass the filters."""
    if not (pins := pins_of(request.pin, IDS)):
        return []
    wanted = top_k.also(any_of("id", map(fields.key, pins)))._replace(n=len(pins))
    found = collection.ranked(wanted, "id", q=filters.EVERYTHING)
    return sorted(found, key=lambda document: pins.index(document["item"]))


def same_as(collection: Collection, same: Columns, sources: Iterable[Document]) -> list[str]:
    columns, documents = collection.schema.columns(same, "same").values(), list(sources)
    shared = (
        [value for each in documents for value in _values(collection, each, column)]
        for column in columns
    )
    return [filters.compiled(Or(tuple(dict.fromkeys(each)))) for each in shared if each]


def _boosted(
    collection: Collection, source: Source, boosts: Mapping[str, float], is_log: bool
) -> Source:
    """Items that match the same filters keep their order, so each such set is asked for apart."""
    if not boosts:
        return source
    if len(boosts) > MOST_BOOSTS:
        raise InputError(f"on Solr, a list takes at most {MOST_BOOSTS} boosts")
    from recsys.kernels.reranking import boosted

    sides = [
        [(query := collection.passing(where), factor), (f"(*:* -{query})", 1.0)]
        for where, factor in boosts.items()
    ]

    def best(top_k: TopK) -> list[Document]:
        found = [
            each | {"value": boosted(float(each["value"]), prod(factors), is_log)}
            for queries, factors in (zip(*side, strict=True) for side in product(*sides))
            for each in source(top_k.also(*queries))
        ]
        return sorted(found, key=lambda each: (-each["value"], each["rank"]))[: top_k.n]

    return best


def _values(collection: Collection, document: Document, column: str) -> list[Node]:
    """An item's values in a column, as the filters that find them."""
    cells = record(collection, document)
    if column == TAGS:
        return [Tag(term) for term in cells["tags"]]
    if (value := cells[column]) in (None, ""):
        return []
    if (kind := collection.manifest.columns[column]) == "text":
        return [values.whole(column, value)]
    number = pd.Timestamp(value).timestamp() if kind == "date" else float(value)
    return [Between(column, number, number)]
