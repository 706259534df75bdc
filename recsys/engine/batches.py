"""Answers for many users, items or pairs, a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from recsys import kernels
from recsys.data.catalogue import unwrapped
from recsys.data.dataset import Dataset
from recsys.data.ratings import VISITOR, Histories
from recsys.engine import likeness
from recsys.engine.columns import item_columns
from recsys.engine.rules import Rules
from recsys.engine.scoring import Recommending, predictions, require_ratings
from recsys.engine.selection import of_items, same_as, same_columns, schema
from recsys.engine.similar import nearest
from recsys.kernels.csr import CSR, Array, offsets
from recsys.methods.protocol import Method
from recsys.requests import PredictBatch, RecommendBatch, SimilarBatch
from recsys.store.live import Snapshot
from recsys.tables.frames import frame
from recsys.tables.ids import UNKNOWN, Ids, id_array

_PAIRS_PER_BLOCK = 2**20


@dataclass
class Batch:
    """Answers from one state of the model. Iterate over it for DataFrames in flat memory."""

    work: Callable[[slice], pd.DataFrame]
    rows: int
    block_rows: int
    unknown: int = 0
    """How many of the users or pairs that were asked for the model does not know."""
    mixed: Sequence[str] = ()
    """The columns that may hold ids of both kinds, integers and text."""

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return kernels.in_blocks(self.work, self.rows, self.block_rows)

    def to_frame(self) -> pd.DataFrame:
        """All of it as one DataFrame."""
        return pd.concat(self, ignore_index=True)


def recommend(request: RecommendBatch, now: Snapshot) -> Batch:
    data, fallback, recommending = now.data, request.fallback, Recommending.of(request, now)
    top_k = of_items(request, request.n, now, CSR.empty(0, len(data.items)))
    fields = schema(now.model).fields(request.fields)
    if request.users is None:
        data.ratings.require("recommending for all users")
        positions = np.argsort(data.users.ranks).astype(np.int32)
        positions = positions[~np.isin(positions, list(data.removed_users))]
        names, unknown = data.users.take(positions), 0
    else:
        asked = id_array(now.ids.ids(request.users, "user")).unique()
        positions = data.find_users(asked)
        unknown, answered = int((positions == UNKNOWN).sum()), (positions != UNKNOWN) | fallback
        positions = positions[answered]
        names = (
            Ids(asked, data.users.mixed).take(np.flatnonzero(answered))
            if fallback and unknown
            else data.users.take(positions)
        )

    def work(rows: slice) -> pd.DataFrame:
        lists, popular = recommending.lists(_histories(data, positions[rows]), top_k)
        owners = lists.entry_rows
        return frame(
            {
                "user": names[rows].take(owners),
                **item_columns(data, lists, fields),
                "fallback": popular[owners],
            }
        )

    return Batch(
        work,
        len(positions),
        min(
            recommending.method.block_rows,
            kernels.rows_per_block(min(top_k.n, len(data.items)), 4096),
        ),
        unknown,
        ["item"] * data.items.mixed + ["user"] * (names.dtype == object),
    )


def similar(request: SimilarBatch, now: Snapshot) -> Batch:
    model, data, width = now.model, now.data, len(now.data.items)
    similarity, rules = model.similarity(request.measure, request.method), Rules.of(request, now)
    top_k = of_items(request, request.n, now, CSR.empty(0, width))
    fields, same = schema(model).fields(request.fields), same_columns(model, request.same)
    items = np.argsort(data.items.ranks).astype(np.int32)
    items = items[data.catalogue.listed[items]]

    def lists_for(some: Array) -> CSR:
        """Of items that agree in the columns `same`."""
        wanted = same_as(model, same, some[:1], top_k._replace(banned=CSR.diagonal(some, width)))
        return nearest(similarity, some, wanted, rules)

    def work(rows: slice) -> pd.DataFrame:
        some = items[rows]
        if same and len(some):
            groups = likeness.grouped(model, same, some)
            lists = CSR.stack(lists_for(some[group]) for group in groups)
            lists = lists.take(np.argsort(np.concatenate(groups)))
        else:
            lists = lists_for(some)
        sources = data.items.take(some[lists.entry_rows])
        return frame({"item": sources, **item_columns(data, lists, fields, "neighbour")})

    return Batch(
        work,
        len(items),
        min(similarity.nearest_rows(width), kernels.rows_per_block(min(top_k.n, width), 2**14)),
        mixed=["item", "neighbour"] * data.items.mixed,
    )


def predict(request: PredictBatch, now: Snapshot) -> Batch:
    data, pairs = now.data, now.ids.with_encoding(request.encoding).pairs(request.pairs)
    require_ratings(data)
    chosen = now.model.method(request.method, request.measure)
    users, items = data.find_users(pairs["user"]), data.find_items(pairs["item"])
    unknown = (users == UNKNOWN) | (items == UNKNOWN)

    def work(rows: slice) -> pd.DataFrame:
        values = _predictions(data, chosen, users[rows], items[rows])
        marked = unknown[rows] & ~np.isnan(values)
        asked = {name: unwrapped(pairs[name])[rows].copy() for name in ("user", "item")}
        return frame({**asked, "prediction": values, "fallback": marked})

    return Batch(work, len(pairs), _PAIRS_PER_BLOCK, int(unknown.sum()))


def _histories(data: Dataset, users: Array) -> Histories:
    """An unknown user is a visitor with no history."""
    known = users != UNKNOWN
    rows = data.ratings.histories(users[known])
    spread = rows.ratings.spread_rows(np.flatnonzero(known), len(users))
    return rows._replace(ratings=spread, users=np.where(known, users, VISITOR))


def _predictions(data: Dataset, method: Method, users: Array, items: Array) -> Array:
    width, values = len(data.items) + method.predicts_unknown_items, np.full(len(users), np.nan)
    items = np.where(items == UNKNOWN, np.int32(len(data.items)), items)
    order = np.argsort(users, kind="stable")
    distinct, counts = np.unique(users, return_counts=True)
    asked = CSR(offsets(counts), items[order], order, width).keep(items[order] < width)

    def work(rows: slice) -> None:
        pairs = asked.block(rows)
        wanted = pairs.with_values(np.zeros(len(pairs.values)))
        values[pairs.values] = predictions(method, _histories(data, distinct[rows]), wanted)

    size = min(method.block_rows, max(256, -(-len(distinct) // kernels.thread_count())))
    for _ in kernels.in_blocks(work, len(distinct), size):
        pass
    return values
