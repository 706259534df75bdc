"""The answer to each request."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from recsys import kernels, requests
from recsys.engine import batches, explanations, ranking
from recsys.engine.columns import item_columns, item_records
from recsys.engine.histories import history_of
from recsys.engine.rules import Rules, Source, ruled
from recsys.engine.scoring import Recommending, predictions, require_ratings
from recsys.engine.search import searcher
from recsys.engine.selection import of_items, of_users, schema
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
    return _listed(
        request, now, *similar_items(request, now, similarity, sources, request.n), ignored
    )


def _recommend(request: requests.Recommend, now: Snapshot) -> Answer:
    recommending = Recommending.of(request, now)
    history, ignored = history_of(now, request.user, request.history, request.fallback)
    best, is_popular = recommending.lists(
        history, of_items(request, request.n, now, history.ratings)
    )
    answer = _listed(request, now, best, recommending.rules, ignored)
    return marked_as_fallback(answer) if is_popular[0] else answer


def _rank(request: requests.Rank, now: Snapshot) -> Answer:
    history, ignored = history_of(now, request.user, request.history, request.fallback)
    rules = Rules.of(request, now)
    answer = Answer(ranking.ranked(request, now, history, rules), _with_pins(ignored, rules))
    return answer if len(history.ratings.indices) else marked_as_fallback(answer)


def marked_as_fallback(answer: Answer) -> Answer:
    answer.value["fallback"] = np.ones(len(answer.value["score"]), bool)
    return answer


def _popular(request: requests.Popular, now: Snapshot) -> Answer:
    model, ratings = now.model, now.data.ratings.require("a list of popular items")
    if request.days is None:
        scores = model.live_popularity
    else:
        scores = model.popularity.within(request.days, ratings)
    liked = CSR.from_dense(scores[None]).keep(scores > 0)
    return _for_anyone(request, now, lambda _, top_k: kernels.top(liked, top_k))


def _for_anyone(
    request: requests.Popular | requests.Search, now: Snapshot, source: Source
) -> Answer:
    top_k = of_items(request, request.n, now, CSR.empty(1, len(now.data.items)))
    rules = Rules.of(request, now)
    return _listed(request, now, ruled(rules, source, top_k), rules)


def _listed(
    request: requests.ItemList,
    now: Snapshot,
    best: CSR,
    rules: Rules | None,
    ignored: Sequence[Id] = (),
) -> Answer:
    fields = {} if request.fields is None else schema(now.model).fields(request.fields)
    return Answer(item_columns(now.data, best, fields), _with_pins(ignored, rules))


def _with_pins(ignored: Sequence[Id], rules: Rules | None) -> Sequence[Id]:
    return [*ignored, *rules.ignored] if rules else ignored


def _predict(request: requests.Predict, now: Snapshot) -> Answer:
    require_ratings(now.data)
    method = now.model.method(request.method, request.measure)
    history, ignored = history_of(now, request.user, request.history)
    wanted = CSR.single([now.data.item(request.item)], [0], len(now.data.items))
    return Answer(float(predictions(method, history, wanted)[0]), ignored)


def _explain(request: requests.Explain, now: Snapshot) -> Answer:
    item = now.data.item(request.item)
    if request.similar_to is not None:
        sources, ignored = source_items(now, request.similar_to)
        return Answer(explanations.of_similarity(request, now, sources, item), ignored)
    history, ignored = history_of(now, request.user, request.history, request.fallback)
    return Answer(explanations.of_recommendation(request, now, history, item), ignored)


def _similar_users(request: requests.SimilarUsers, now: Snapshot) -> Answer:
    similarity = now.model.user_similarity(request.measure)
    rows = np.array([now.data.user(request.user)], np.int32)
    top_k = of_users(request, now, CSR.diagonal(rows, len(now.data.users)))
    return _users(now, similarity.nearest(rows, top_k))


def _users(now: Snapshot, best: CSR) -> Answer:
    return Answer({"user": now.data.users.take(best.indices), "score": best.values})


def _item(request: requests.Item, now: Snapshot) -> Answer:
    items = np.array([now.data.item(request.item)])
    return Answer(item_records(now.data, items, schema(now.model).public)[0])


def _term_vector(request: requests.TermVector, now: Snapshot) -> Answer:
    item, tags = now.data.item(request.item), now.data.tags.require("a term vector")
    return Answer(term_vector(tags, now.data.items, now.model.index, item))


_ANSWERS: dict[type, Callable[[Any, Snapshot], Answer]] = {
    requests.Similar: _similar,
    requests.Recommend: _recommend,
    requests.Rank: _rank,
    requests.Audience: lambda request, now: _users(now, ranking.audience(request, now)),
    requests.Item: _item,
    requests.Popular: _popular,
    requests.Predict: _predict,
    requests.Explain: _explain,
    requests.Search: lambda request, now: _for_anyone(
        request, now, searcher(now.model, request.query)
    ),
    requests.SimilarUsers: _similar_users,
    requests.TermVector: _term_vector,
    requests.Find: lambda request, now: Answer(find_item(now.data, str(request.text))),
    requests.RecommendBatch: lambda request, now: Answer(batches.recommend(request, now)),
    requests.SimilarBatch: lambda request, now: Answer(batches.similar(request, now)),
    requests.PredictBatch: lambda request, now: Answer(batches.predict(request, now)),
}
