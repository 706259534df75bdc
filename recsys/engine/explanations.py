"""The parts of a score, as a table."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from recsys.data.dataset import Dataset
from recsys.data.ratings import Histories
from recsys.engine import likeness
from recsys.engine.rules import Rules
from recsys.engine.scoring import Recommending
from recsys.engine.selection import of_items, passing, same_columns, schema
from recsys.engine.similar import similar_items
from recsys.kernels.csr import CSR, Array
from recsys.query.rules import factors_of, limits_of
from recsys.requests import Explain
from recsys.store.live import Snapshot
from recsys.tables.frames import TEXT

_MOST_SHARED = 5
_DEPTHS = (10, 100, 1000)  # how far down a list an item is looked for
_NOISE = 1e-7  # stored similarities are float32


def of_recommendation(
    request: Explain, now: Snapshot, history: Histories, item: int
) -> pd.DataFrame:
    """A row for each history item that counts, and a labelled one for each other part."""
    data, recommending = now.data, Recommending.of(request, now)
    method, is_known = recommending.method, bool(len(history.ratings.indices))
    rated, parts, others = (method if is_known else now.model.popularity).explain(history, item)

    def listed(n: int) -> CSR:
        return recommending.lists(history, of_items(request, n, now, history.ratings))[0]

    score, is_log = parts.sum() + sum(others.values()), is_known and method.scores_are_logs
    others = {**others, **_of_rules(request, now, item, score, is_log, listed)}
    labels = list(others)
    ratings = history.ratings.dense_row()[rated]
    ids = pd.array(data.items.take(rated))
    rows = np.append(np.arange(len(rated)), np.full(len(labels), -1))
    table = {
        "item": ids.take(rows, allow_fill=True),
        "title": data.catalogue.take("title", rated).take(rows, allow_fill=True),
        "rating": np.append(ratings, np.full(len(labels), np.nan)),
        "contribution": np.append(parts, list(others.values())),
        "reason": pd.array(["history"] * len(rated) + labels, dtype=TEXT),
        "shared_tags": pd.Series(
            _shared(data, method.reads_text, item, rated) + [[] for _ in labels],
            dtype=object,
        ),
    }
    return _largest_first(pd.DataFrame(table))


def of_similarity(request: Explain, now: Snapshot, sources: Array, item: int) -> pd.DataFrame:
    """A row for each shared term, and one in brackets for each part that no single term makes."""
    data, similarity = now.data, now.model.similarity(request.measure, request.method)
    parts: dict[str, float] = {}
    for source in sources.tolist():
        for term, part in similarity.explain_pair(source, item).items():
            parts[term] = parts.get(term, 0.0) + part

    def listed(n: int) -> CSR:
        return similar_items(request, now, similarity, sources, n)[0]

    of_rules = _of_rules(request, now, item, sum(parts.values()), False, listed)
    for column in same_columns(now.model, request.same):
        is_same = likeness.sharing(now.model, column, sources)[item]
        of_rules[f"{'the same' if is_same else 'left out: another'} {column or 'tag'}"] = 0.0
    labelled = {f"({label})": part for label, part in of_rules.items()}
    parts |= labelled
    shared = _distinct(chain(*_shared(data, similarity.reads_text, item, sources)))
    terms, own = sorted(parts), {*data.tags.vector(item), *data.spellings(item).values()}
    table = {
        "term": pd.array(terms, dtype=TEXT),
        "contribution": np.array([parts[term] for term in terms], float),
        "shared_tags": pd.Series(
            [[term] if term in own else [] if term in labelled else shared for term in terms],
            dtype=object,
        ),
    }
    return _largest_first(pd.DataFrame(table))


def _of_rules(
    request: Explain,
    now: Snapshot,
    item: int,
    score: float,
    is_log: bool,
    listed: Callable[[int], CSR],
) -> dict[str, float]:
    """What the rules add to an item's own score. `listed` makes the list, of any length."""
    if (rules := Rules.of(request, now)) is None:
        return {}
    from recsys.kernels.reranking import boosted

    parts, own, product = {}, score, 1.0
    for where, factor in factors_of(request.boost).items():
        if passing(now.model, where)[item]:
            before, score = score, boosted(own, product := product * factor, is_log)
            parts[f"boost: {where}"] = score - before
    for n in _DEPTHS:
        found = listed(n)
        if (at := found.indices == item).any():
            if item in rules.reranking.pins:
                parts["pinned"] = found.values[at].item() - score
            elif request.diversity and (fall := found.values[at].item() - score) < -_NOISE:
                parts["diversity: like items above it"] = fall
            break
        for column, most in limits_of(request.limit_per, schema(now.model)).items():
            values = likeness.values(now.model, column)
            counts = np.bincount(values.take(found.indices).indices, minlength=values.width)
            if (counts[values.take(np.array([item])).indices] >= most).any():
                return parts | {f"left out: at most {most} per {column or 'tag'}": 0.0}
    return parts


def _shared(data: Dataset, reads_text: bool, item: int, others: Array) -> list[list[str]]:
    """What each of the others has in common with an item, the most telling first."""
    seen = data if reads_text else replace(data, text=None)
    names = seen.spellings(item)
    shared = (seen.content.shared(item, other) for other in others.tolist())
    return [_distinct(names[term] for term in terms if term in names) for terms in shared]


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))[:_MOST_SHARED]


def _largest_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("contribution", ascending=False, kind="stable", ignore_index=True)
