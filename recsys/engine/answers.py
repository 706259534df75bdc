"""The answer to each request."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from recsys import kernels, requests
from recsys.engine import batches, explanations
from recsys.engine.frames import item_columns
from recsys.engine.histories import history_of
from recsys.engine.scoring import predictions, recommendations, require_ratings
from recsys.engine.search import found_items
from recsys.engine.selection import of_items, of_users
from recsys.engine.similar import similar_items, source_items
from recsys.engine.titles import find_item
from recsys.kernels.csr import CSR
from recsys.methods import registry
from recsys.methods.term_vectors import term_vector
from recsys.store.live import Snapshot
from recsys.tables.ids import Id


class Answer(NamedTuple):
    value: Any
    ignored: Sequence[Id] = ()
    """The unknown items that were left out of a history or basket."""


def answer(request: requests.Request, now: Snapshot) -> Answer:
    return _ANSWERS[type(request)](request, now)


def is_fast(request: requests.Scored, now: Snapshot) -> bool:
    """Does its method or measure answer from a table?"""
    of_pairs = isinstance(request, requests.Explain) and request.similar_to is not None
    if of_pairs or isinstance(request, requests.Similar | requests.SimilarBatch):
        entry, _ = now.model.comparing_items(request.measure, request.method)
        return entry.fast or entry.fast_similarity
    return registry.named(request.method or now.model.settings.method).fast


def _similar(request: requests.Similar, now: Snapshot) -> Answer:
    similarity = now.model.similarity(request.measure_or(now.model.default_measure), request.method)
    sources, ignored = source_items(now, request.item, may_be_none=request.describes)
    top_k = of_items(request, now, CSR.single(sources, sources, len(now.data.items)))
    best = similar_items(now.data, similarity, sources, request, top_k)
    return Answer(item_columns(now.data, best), ignored)


def _recommend(request: requests.Recommend, now: Snapshot) -> Answer:
    method = now.model.method(request.method, request.measure)
    history, ignored = history_of(now, request.user, request.history, request.fallback)
    top_k = of_items(request, now, history.ratings)
    best, is_popular = recommendations(request, now.model, method, history, top_k)
    columns = item_columns(now.data, best)
    if is_popular[0]:
        columns["fallback"] = np.ones(len(best.indices), bool)
    return Answer(columns, ignored)


def _popular(request: requests.Popular, now: Snapshot) -> Answer:
    model, ratings = now.model, now.data.ratings.require("a list of popular items")
    if request.days is None:
        scores = model.live_popularity
    else:
        scores = model.popularity.within(request.days, ratings)
    liked = CSR.from_dense(scores[None]).keep(scores > 0)
    best = kernels.top(liked, of_items(request, now, CSR.empty(1, liked.width)))
    return Answer(item_columns(now.data, best))


def _predict(request: requests.Predict, now: Snapshot) -> Answer:
    require_ratings(now.data)
    method = now.model.method(request.method, request.measure)
    history, ignored = history_of(now, request.user, request.history)
    wanted = CSR.single([now.data.item(request.item)], [0], len(now.data.items))
    return Answer(float(predictions(method, history, wanted)[0]), ignored)


def _explain(request: requests.Explain, now: Snapshot) -> Answer:
    item = now.data.item(request.item)
    if request.similar_to is not None:
        similarity = now.model.similarity(request.measure, request.method)
        sources, ignored = source_items(now, request.similar_to)
        return Answer(explanations.of_similarity(now.data, similarity, sources, item), ignored)
    method = now.model.method(request.method, request.measure)
    history, ignored = history_of(now, request.user, request.history)
    reasons = (method if len(history.ratings.indices) else now.model.popularity).explain(
        history, item
    )
    return Answer(explanations.of_recommendation(now.data, method, history, item, reasons), ignored)


def _search(request: requests.Search, now: Snapshot) -> Answer:
    top_k = of_items(request, now, CSR.empty(1, len(now.data.items)))
    return Answer(item_columns(now.data, found_items(now.model, request.query, top_k)))


def _similar_users(request: requests.SimilarUsers, now: Snapshot) -> Answer:
    similarity, users = now.model.user_similarity(request.measure), now.data.users
    rows = np.array([now.data.user(request.user)], np.int32)
    best = similarity.nearest(rows, of_users(request, now, CSR.diagonal(rows, len(users))))
    return Answer({"user": users.take(best.indices), "score": best.values})


def _term_vector(request: requests.TermVector, now: Snapshot) -> Answer:
    item, tags = now.data.item(request.item), now.data.tags.require("a term vector")
    return Answer(term_vector(tags, now.data.items, now.model.index, item))


_ANSWERS: dict[type, Callable[[Any, Snapshot], Answer]] = {
    requests.Similar: _similar,
    requests.Recommend: _recommend,
    requests.Popular: _popular,
    requests.Predict: _predict,
    requests.Explain: _explain,
    requests.Search: _search,
    requests.SimilarUsers: _similar_users,
    requests.TermVector: _term_vector,
    requests.Find: lambda request, now: Answer(find_item(now.data, str(request.text))),
    requests.RecommendBatch: lambda request, now: Answer(batches.recommend(request, now)),
    requests.SimilarBatch: lambda request, now: Answer(batches.similar(request, now)),
    requests.PredictBatch: lambda request, now: Answer(batches.predict(request, now)),
}
