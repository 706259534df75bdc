"""What a list may hold. `recsys.kernels.selection` then makes every list by the same rule."""

from collections.abc import Iterable

import numpy as np

from recsys.engine import likeness
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods import Model
from recsys.query.columns import Schema
from recsys.query.matching import matches
from recsys.query.parser import checked_text, parse
from recsys.requests import Audience, Columns, Filtered, SimilarUsers
from recsys.store.live import Snapshot
from recsys.tables.id_lists import Role
from recsys.tables.ids import UNKNOWN


def schema(model: Model) -> Schema:
    return Schema(model.data.catalogue.kinds, model.data.private_columns)


def passing(model: Model, where: str) -> Array:
    """For each item: does it pass this filter?"""
    data = model.data

    def make() -> Array:
        return matches(parse(where, data.catalogue.kinds, private=data.private_columns), data)

    return model.recently(checked_text(where, "query"), make)


def of_items(request: Filtered, n: int, now: Snapshot, banned: CSR) -> TopK:
    allowed = now.data.catalogue.listed
    if request.where is not None:
        allowed = allowed & passing(now.model, request.where)
    return _top_k(request, n, now, "item", allowed, banned)


def of_users(request: SimilarUsers | Audience, now: Snapshot, banned: CSR) -> TopK:
    return _top_k(request, request.n, now, "user", np.ones(len(now.data.users), bool), banned)


def same_columns(model: Model, same: Columns | None) -> list[str]:
    return [] if same is None else list(schema(model).columns(same, "same").values())


def same_as(model: Model, columns: Iterable[str], sources: Array, top_k: TopK) -> TopK:
    """Only the items that share, in each of the columns, a value with one of the sources."""
    for column in columns:
        top_k = top_k._replace(allowed=top_k.allowed & likeness.sharing(model, column, sources))
    return top_k


def _top_k(
    request: Filtered | SimilarUsers | Audience,
    n: int,
    now: Snapshot,
    role: Role,
    allowed: Array,
    banned: CSR,
) -> TopK:
    ids = now.data.items if role == "item" else now.data.users
    for named, wanted in ((request.among, True), (request.exclude, False)):
        if named is not None:
            positions, passes = (
                ids.positions(now.ids.ids(named, role)),
                np.full(len(ids), not wanted),
            )
            passes[positions[positions != UNKNOWN]] = wanted
            allowed = allowed & passes
    if n == 0:  # kernels need room for one
        return TopK(1, np.zeros_like(allowed), ids.ranks, banned)
    return TopK(int(n), allowed, ids.ranks, banned)
