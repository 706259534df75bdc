"""Popularity, search and similar items as Solr's requests. docs/solr.md shows some."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from recsys.cluster.solr import fields, filters
from recsys.cluster.solr.collection import Collection, Document, TopK
from recsys.cluster.solr.syntax import Weights, any_of, either, products, total
from recsys.data.tags import Tags
from recsys.errors import MissingDataError, UnknownIdError
from recsys.index.search import BOOST, Query
from recsys.kernels.csr import CSR, offsets
from recsys.methods.more_like_this import MoreLikeThis
from recsys.methods.settings import Settings
from recsys.query.ranking import attempts
from recsys.query.search import Search
from recsys.tables.ids import Ids


def popular(collection: Collection, top_k: TopK) -> list[Document]:
    count = collection.view() + collection.manifest.popular
    return collection.ranked(
        top_k, q=filters.EVERYTHING, sort=f"{count} desc,rank asc", fl=f"value:{count}"
    )


def searcher(collection: Collection, top_k: TopK, text: str) -> Callable[[TopK], list[Document]]:
    """Gives lists by the strictest reading of the words that finds an item of `top_k`."""
    manifest, private = collection.manifest, collection.private_columns
    if manifest.searched_columns is None:
        raise MissingDataError("to search this collection, publish the model again")
    search, language = Search.of(text, manifest.columns, private), manifest.settings["language"]

    def matching(query: Query, top_k: TopK) -> list[Document]:
        # Solr counts terms over all shards only if it sorts by `query` and shows `score`.
        found = collection.ranked(
            top_k.also(filters.compiled(search.filter)),
            q=f"{{!boost b={BOOST} v=$words}}",
            words=filters.ranking(query),
            sort="query($q) desc,rank asc",
            fl="score",
        )
        return [one | {"value": one["score"]} for one in found]

    for query in attempts(search, language, manifest.searched_columns, private):
        if found := matching(query, top_k):
            break
    return lambda wanted: found if wanted == top_k else matching(query, wanted)


def related(collection: Collection, top_k: TopK, items: Sequence[str]) -> list[Document]:
    """An item's best candidates if enough of them pass the filters; else all that share a term."""
    keys = [fields.key(item) for item in items]
    kept = [f"payload(related_to,'{key}')" for key in keys]
    if len(keys) == 1:
        found = collection.best(top_k, any_of("related_to", keys), kept[0])
        if len(found) == top_k.n:
            return found
    queries = [_stored_query(collection.item(item), "content_query") for item in items]
    scores = [
        f"max({own},{total(['0', *products('content_weights', query)])})"
        for own, query in zip(kept, queries, strict=True)
    ]
    terms = dict.fromkeys(term for query in queries for term in query)
    candidates = either(any_of("related_to", keys), any_of("content_weights", terms))
    return collection.best(top_k, candidates, total(scores))


def more_like_this(
    collection: Collection, top_k: TopK, items: Sequence[str], tags: Sequence[str]
) -> list[Document]:
    """The stored neighbours if enough of them pass the filters; else the whole catalogue."""
    queries = [_stored_query(collection.item(item), "mlt_query") for item in items]
    if len(items) == 1 and not tags and top_k.n <= collection.manifest.settings["neighbours"]:
        source = fields.key(items[0])
        stored = collection.best(
            top_k, any_of("neighbour_of", [source]), f"payload(neighbour_of,'{source}')"
        )
        if len(stored) == top_k.n:
            return stored
    if tags:
        queries.append(_query_for(collection, tags))
    scores = [
        f"mul({total(products('tag_weights', query))},"
        f"{total(f'termfreq(tag_weights,{term!r})' for term in query)})"
        for query in queries
        if query
    ]
    terms = dict.fromkeys(term for query in queries for term in query)
    return collection.best(top_k, any_of("tag_weights", terms), total(scores)) if scores else []


def _stored_query(document: Document, field: str) -> Weights:
    pairs = (entry.split("|") for entry in document.get(field, "").split())
    return {term: float(weight) for term, weight in pairs}


def _query_for(collection: Collection, names: Sequence[str]) -> Weights:
    """MoreLikeThis needs only these terms' frequencies, so it gets a model of nothing else."""
    counts = Counter(name for name in names if fields.tag_id(name) in collection.documents)
    if not counts:
        raise UnknownIdError(f"no item has the tag {' or '.join(map(repr, names[:5]))}")
    terms = Ids.of(pa.array(counts, pa.large_string()))
    known = [str(term) for term in terms.values.to_pylist()]
    frequencies = [collection.documents[fields.tag_id(name)]["frequency"] for name in known]
    nothing = CSR.empty(0, len(terms))
    postings = nothing._replace(indptr=offsets(frequencies))
    tags = Tags(terms, nothing, postings, collection.manifest.tagged_items, np.empty(0, np.int32))
    query = MoreLikeThis(
        tags, Settings.model_construct(**collection.manifest.settings), {}
    ).queries_for(tags.rows([{at: counts[name] for at, name in enumerate(known)}]))
    pairs = zip(query.indices.tolist(), query.values.tolist(), strict=True)
    return {fields.key(known[term]): weight for term, weight in pairs}
