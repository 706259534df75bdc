"""A caller's own items in a user's order, and an item's users in theirs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from recsys import kernels
from recsys.data.ratings import Histories
from recsys.engine.columns import item_columns
from recsys.engine.rules import Rules
from recsys.engine.scoring import Recommending
from recsys.engine.selection import of_users, schema
from recsys.kernels.csr import CSR, Array, TopK
from recsys.requests import Audience, Rank
from recsys.store.live import Snapshot
from recsys.tables.frames import TEXT
from recsys.tables.ids import UNKNOWN, id_array, mixed_ids
from recsys.tables.scale import DISLIKE


def ranked(request: Rank, now: Snapshot, history: Histories, rules: Rules | None) -> dict[str, Any]:
    """Ties keep the given order. What a limit holds back follows the rest."""
    data, width = now.data, len(now.data.items)
    asked = id_array(now.ids.ids(request.items, "item")).unique()
    positions = data.find_items(asked)
    known = positions[positions != UNKNOWN]
    left, places = np.zeros(width, bool), np.zeros(width, np.int32)
    left[known], places[known] = True, np.arange(len(known))
    method, lists = now.model.method(request.method, request.measure), CSR.empty(1, width)
    for each in [rules, *([rules.without_limits()] if rules and request.limit_per else [])]:
        top_k = TopK(max(len(known), 1), left, places, lists)
        found, _ = Recommending(now.model, method, each, True, False).lists(history, top_k)
        lists, left[found.indices] = lists.beside(found), False
    unscored = known[left[known]]
    lists = lists.beside(CSR.single(unscored, np.full(len(unscored), np.nan), width))
    columns = item_columns(data, lists, schema(now.model).fields(request.fields))
    unknown = asked.filter(positions == UNKNOWN).cast(pa.large_string()).to_pylist()
    return with_unknown(columns, unknown, data.items.integers)


def with_unknown(columns: dict[str, Any], unknown: Sequence[str], integers: bool) -> dict[str, Any]:
    """A list followed by some ids, whose other cells are empty."""
    if not unknown:
        return columns
    ids = [*columns["item"].tolist(), *unknown]
    rows = np.append(np.arange(len(ids) - len(unknown)), np.full(len(unknown), -1))

    def padded(values: Any) -> Any:
        if values.dtype.kind in "iub":  # these have no NaN
            values = pd.array(values)
        return pd.api.extensions.take(values, rows, allow_fill=True)

    items = mixed_ids(ids) if integers else pd.array(ids, dtype=TEXT)
    return {name: items if name == "item" else padded(each) for name, each in columns.items()}


def audience(request: Audience, now: Snapshot) -> CSR:
    data, item = now.data, now.data.item(request.item)
    ratings = data.ratings.require("an item's audience")
    method = now.model.method(request.method, request.measure)
    top_k, score = of_users(request, now, CSR.empty(1, 0)), method.audience(item, data.items.ranks)
    users = np.flatnonzero(top_k.allowed).astype(np.int32)

    def block(rows: slice) -> Array:
        histories = ratings.histories(users[rows])
        own = histories.ratings
        has_had = own.keep(own.indices == item).lengths > 0
        wanted = has_had if request.only_rated else ~has_had | request.include_rated
        wanted &= own.keep((own.indices == item) & (own.values == DISLIKE)).lengths == 0
        return np.where(wanted & (own.lengths > 0), score(histories), np.nan)

    scores = np.concatenate([*kernels.in_blocks(block, len(users), method.block_rows)])
    return kernels.top(CSR.single(users, scores, len(data.users)), top_k)
