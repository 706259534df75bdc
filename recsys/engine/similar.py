"""Items like one item, like several, or like some tags or a text."""

from typing import Any

import numpy as np

from recsys import kernels, limits
from recsys.data.dataset import Dataset
from recsys.data.tags import tag_terms
from recsys.data.text import Descriptions
from recsys.engine.histories import known_items
from recsys.engine.rules import Rules, Scores, ruled
from recsys.engine.selection import of_items, same_as, same_columns
from recsys.errors import InputError, MissingDataError, UnknownIdError
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods.protocol import Similarity
from recsys.query.parser import checked_text
from recsys.requests import Explain, Similar
from recsys.store.live import Snapshot
from recsys.tables.ids import UNKNOWN, Id, id_text


def source_items(now: Snapshot, named: Any, may_be_none: bool = False) -> tuple[Array, list[Id]]:
    """The known ones among some items, and the others."""
    items = [] if named is None else now.ids.ids(named, "item")
    if len(items) == 1 and not may_be_none:
        return np.array([now.data.item(*items)], np.int32), []
    if len(items) > limits.HISTORY_SIZE:
        raise InputError(f"similar takes at most {limits.HISTORY_SIZE:,} items")
    positions, ignored = known_items(now.data, [*dict.fromkeys(map(id_text, items))], may_be_none)
    return positions[positions != UNKNOWN] if ignored else positions, ignored


def similar_items(
    request: Similar | Explain, now: Snapshot, similarity: Similarity, sources: Array, n: int
) -> tuple[CSR, Rules | None]:
    if request.same is not None:
        require_sources(len(sources))
    top_k = of_items(request, n, now, CSR.single(sources, sources, len(now.data.items)))
    top_k = same_as(now.model, same_columns(now.model, request.same), sources, top_k)
    rules, start = Rules.of(request, now), request if isinstance(request, Similar) else Similar()
    if len(sources) == 1 and not start.describes:
        return nearest(similarity, sources, top_k, rules), rules
    scores = _summed(now.data, similarity, sources, start)
    return ruled(rules, lambda _, top_k: kernels.top(scores, top_k), top_k), rules


def nearest(similarity: Similarity, items: Array, top_k: TopK, rules: Rules | None) -> CSR:
    """A list for each of the items."""
    if rules is None:
        return similarity.nearest(items, top_k)
    about = Scores(head=similarity.head(items))
    return rules.lists(lambda rows, top_k: similarity.nearest(items[rows], top_k), top_k, about)


def require_sources(count: int) -> None:
    if not count:
        raise InputError("same needs an item to start from")


def _summed(data: Dataset, similarity: Similarity, rows: Array, request: Similar) -> CSR:
    """An item's score is the sum of its similarities to each source; tags and text are one."""
    width = len(data.items)
    names = given_terms(request, len(rows))
    totals, reached = np.zeros(width), np.zeros(width, bool)

    def add(scores: CSR) -> None:
        totals[:] += np.bincount(scores.indices, scores.values, width)
        reached[scores.indices] = True

    if request.describes:
        add(similarity.scores_for(_described(data, similarity, names, request.text)))
    size = kernels.rows_per_block(width)
    for start in range(0, len(rows), size):
        add(similarity.scores(rows[start : start + size]))
    return CSR.from_dense(np.where(reached, totals, np.nan)[None])


def given_terms(request: Similar, items: int) -> list[str]:
    """The tags to start from, beside so many items."""
    if not request.describes and not items:
        raise InputError("name an item, or give tags or a text")
    names = [] if request.tags is None else tag_terms(request.tags)
    if request.tags is not None and not 0 < len(names) <= limits.HISTORY_SIZE:
        raise InputError(f"similar takes from 1 to {limits.HISTORY_SIZE:,} tags")
    return names


def _described(
    data: Dataset, similarity: Similarity, names: list[str], text: str | None
) -> Descriptions:
    if names and (data.tags.require("starting from tags").terms.positions(names) == UNKNOWN).all():
        raise UnknownIdError(f"no item has the tag {' or '.join(map(repr, names[:5]))}")
    if text is not None:
        if not checked_text(text, "text").strip():
            raise InputError("the text is blank")
        if not (data.text and data.text.prose):
            raise MissingDataError("starting from a text needs titles or descriptions at the build")
        if not similarity.reads_text:
            raise InputError("this measure cannot start from a text; related and hybrid can")
    return data.describe_new(names, text or "")
