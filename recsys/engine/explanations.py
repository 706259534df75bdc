"""The parts of a score, as a table."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from recsys.data.dataset import Dataset
from recsys.data.ratings import Histories
from recsys.kernels.csr import Array
from recsys.methods.protocol import Method, Reasons, Similarity

_MOST_SHARED = 5


def of_recommendation(
    data: Dataset, method: Method, history: Histories, item: int, reasons: Reasons
) -> pd.DataFrame:
    """A row for each history item that counts, and a labelled one for each other part."""
    rated, labels = reasons.items, list(reasons.others)
    ratings = history.ratings.dense_row()[rated]
    ids = pd.array(data.items.take(rated))
    rows = np.append(np.arange(len(rated)), np.full(len(labels), -1))
    table = {
        "item": ids.take(rows, allow_fill=True),
        "title": data.catalogue.titles(rated).take(rows, allow_fill=True),
        "rating": np.append(ratings, np.full(len(labels), np.nan)),
        "contribution": np.append(reasons.contributions, list(reasons.others.values())),
        "reason": pd.array(["history"] * len(rated) + labels, dtype="str"),
        "shared_tags": pd.Series(
            _shared(data, method.reads_text, item, rated) + [[] for _ in labels],
            dtype=object,
        ),
    }
    return _largest_first(pd.DataFrame(table))


def of_similarity(data: Dataset, similarity: Similarity, sources: Array, item: int) -> pd.DataFrame:
    """A row for each shared term, and one in brackets for each part that no single term makes."""
    parts: dict[str, float] = {}
    for source in sources.tolist():
        for term, part in similarity.explain_pair(source, item).items():
            parts[term] = parts.get(term, 0.0) + part
    shared = _distinct(chain(*_shared(data, similarity.reads_text, item, sources)))
    terms, own = sorted(parts), {*data.tags.vector(item), *data.spellings(item).values()}
    table = {
        "term": pd.array(terms, dtype="str"),
        "contribution": np.array([parts[term] for term in terms], float),
        "shared_tags": pd.Series(
            [[term] if term in own else shared for term in terms], dtype=object
        ),
    }
    return _largest_first(pd.DataFrame(table))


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
