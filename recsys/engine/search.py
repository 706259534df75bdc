"""A search of the built index, and of a small one in memory that holds the changed items."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from recsys import kernels
from recsys.engine.rules import Source
from recsys.index import search as lucene
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods import Model
from recsys.query import search_fields
from recsys.query.matching import matches
from recsys.query.ranking import attempts
from recsys.query.search import Search


def searcher(model: Model, text: str) -> Source:
    """Its first list settles how loosely the words are taken, and deeper ones keep to that."""
    data = model.data
    search = Search.of(text, data.catalogue.kinds, data.private_columns)
    passes, columns = matches(search.filter, data), search_fields.searched_columns(data)
    queries: Iterable[lucene.Query]
    queries = attempts(search, model.settings.language, columns, data.private_columns)

    def found_items(rows: slice, top_k: TopK) -> CSR:
        nonlocal queries
        top_k = top_k._replace(allowed=top_k.allowed & passes)
        for query in queries:
            if query is None:
                found = kernels.top(CSR.from_dense(_boosts(model).astype(np.float64)[None]), top_k)
                break
            if len((found := _best(model, query, top_k.allowed, top_k.n)).indices):
                break
        queries = [query]
        return found

    return found_items


def _best(model: Model, query: lucene.Query, allowed: Array, n: int) -> CSR:
    data, language, built = model.data, model.settings.language, model.data.tags.built.height

    def of_the_build() -> Iterator[lucene.Block]:
        tags, catalogue = replace(data.tags, edits={}), replace(data.catalogue, edits={})
        as_built = replace(data, tags=tags, catalogue=catalogue)
        return search_fields.documents(as_built, np.arange(built), language, _boosts(model))

    def of_the_changes() -> Iterator[lucene.Block]:
        return search_fields.documents(data, changed, language, _boosts(model))

    edits = [
        data.catalogue.edits.get(name) for name in ("title", *search_fields.searched_columns(data))
    ]
    changed = np.array(sorted(set(data.tags.edits).union(*filter(None, edits))), np.int32)
    indexes, passes = [model.index.for_search(of_the_build)], allowed
    if len(changed):
        indexes.append(model.index.of_changes([data.tags, *edits], of_the_changes, built))
        passes = np.append(allowed[:built], allowed[changed])
        passes[changed[changed < built]] = False
    documents, scores = lucene.best(indexes, query, passes, n)
    items = [at if at < built else changed[at - built] for at in documents]
    return CSR.single(items, np.round(scores, 9), len(allowed))


def _boosts(model: Model) -> Array:
    return search_fields.boosts(model.public_likes)
