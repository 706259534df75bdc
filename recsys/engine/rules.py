"""Boosts, limits, diversity and pins, on the lists of any method.

A method is asked for a longer list. If the rules need more than that, it is asked again without
the groups that are full, and for boosted and other items apart, until the list is certain.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from recsys.engine import likeness
from recsys.engine.histories import known_items
from recsys.engine.selection import passing, schema
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods import Model
from recsys.query.rules import diversity_of, factors_of, limits_of, pins_of
from recsys.requests import Ruled
from recsys.store.live import Snapshot
from recsys.tables.ids import UNKNOWN, Id

if TYPE_CHECKING:
    from recsys.kernels.reranking import Lists, Reranking

Source = Callable[[slice, TopK], CSR]
"""A method's own lists for some of the rows."""

_UNUSED = CSR.empty(0, 0)
_NO_BOOSTS = np.empty(0), np.ones(1)
_NO_PINS: tuple[Array, Sequence[Id]] = np.empty(0, np.int32), ()
_DEEPER = 3


class Scores(NamedTuple):
    """What else the rules may know of a source."""

    are_logs: Array | None = None  # for each row
    of_own_items: bool = False  # does it list only those that `top_k` bans?
    head: tuple[CSR, float] | None = None  # as `Similarity.head` gives it


_PLAIN = Scores()


class Rules(NamedTuple):
    reranking: Reranking
    largest_factor: Array  # of one value
    ignored: Sequence[Id]  # the pins that are unknown

    @classmethod
    def of(cls, request: Ruled, now: Snapshot) -> Rules | None:
        if not request.has_rules:
            return None
        from recsys.kernels.reranking import Reranking

        model, diversity = now.model, diversity_of(request.diversity)
        factors, largest = _factors(model, factors_of(request.boost))
        groups = _groups(model, limits_of(request.limit_per, schema(model)))
        vectors = likeness.vectors(model) if diversity else _UNUSED
        pins, ignored = _pins(model, pins_of(request.pin, now.ids))
        return cls(Reranking(factors, groups, vectors, diversity, pins), largest, ignored)

    def lists(self, source: Source, top_k: TopK, about: Scores) -> CSR:
        """A list for each row of `top_k`."""
        from recsys.kernels.reranking import SPREAD_DEPTH, Candidates, Lists, reranked

        height, depth = top_k.banned.height, max(SPREAD_DEPTH, 3 * top_k.n)
        are_logs = np.zeros(height, bool) if about.are_logs is None else about.are_logs
        wanted = Lists(top_k, about.of_own_items, are_logs, np.full(height, np.nan))
        if about.head is None:
            found = source(slice(0, height), TopK(depth, *top_k[1:]))
            candidates = Candidates(_widened(found), depth, self.largest_factor)
        else:
            candidates = Candidates(_widened(about.head[0]), 0, self.largest_factor, about.head[1])
        lists, unsure = reranked(candidates, self.reranking, wanted)
        if not np.count_nonzero(unsure):
            return lists
        rows = [slice(row, row + 1) for row in np.flatnonzero(unsure).tolist()]
        whole = [self._completed(source, wanted, row, lists.block(row), depth) for row in rows]
        return lists.replaced(np.flatnonzero(unsure), CSR.stack(whole))

    def without_limits(self) -> Rules:
        return self._replace(reranking=self.reranking._replace(groups=_UNUSED))

    def _completed(self, source: Source, every: Lists, row: slice, so_far: CSR, depth: int) -> CSR:
        from recsys.kernels.reranking import Candidates, reranked

        top_k, unsure = every.top_k.block(row), True
        wanted = every._replace(
            top_k=top_k, are_logs=every.are_logs[row], spreads=every.spreads[row]
        )
        while unsure:
            allowed = top_k.allowed & _has_room(self.reranking.groups, so_far.indices)
            masks, factors = self._tiers(allowed)
            depth *= _DEEPER
            found = CSR.stack(source(row, TopK(depth, mask, *top_k[2:])) for mask in masks)
            candidates = Candidates(_widened(found), depth, np.array(factors))
            so_far, [unsure] = reranked(candidates, self.reranking, wanted)
        return so_far

    def _tiers(self, allowed: Array) -> tuple[list[Array], list[float]]:
        """The raised items, the lowered ones and the rest, each with their largest factor."""
        factors = self.reranking.factors
        if not len(factors) or not allowed.any():
            return [allowed], [1.0]
        masks = [allowed & tier for tier in (factors > 1, factors == 1, factors < 1)]
        masks = [mask for mask in masks if mask.any()]
        return masks, [factors[mask].max() for mask in masks]


def ruled(rules: Rules | None, source: Source, top_k: TopK, about: Scores = _PLAIN) -> CSR:
    if rules is None:
        return source(slice(0, top_k.banned.height), top_k)
    return rules.lists(source, top_k, about)


def _has_room(groups: CSR, listed: Array) -> Array | bool:
    """For each item: is it listed, or could it still be under the limits?"""
    if not groups.width:
        return True
    counts = np.bincount(groups.take(listed).indices, minlength=groups.width)
    room = groups.keep(counts[groups.indices] >= groups.values).lengths == 0
    room[listed] = True
    return room


def _factors(model: Model, boosts: dict[str, float]) -> tuple[Array, Array]:
    def make() -> tuple[Array, Array]:
        factors = np.ones(len(model.data.items))
        for where, factor in boosts.items():
            factors[passing(model, where)] *= factor
        return factors, np.array([factors.max(initial=0)])

    return model.recently(("boost", *boosts.items()), make) if boosts else _NO_BOOSTS


def _groups(model: Model, limit_per: dict[str, int]) -> CSR:
    def make() -> CSR:
        groups = CSR.empty(len(model.data.items), 0)
        for column, most in limit_per.items():
            values = likeness.values(model, column)
            groups = groups.side_by_side(values.with_values(np.full(len(values.values), most)))
        return groups

    return model.recently(("limit_per", *limit_per.items()), make) if limit_per else _UNUSED


def _pins(model: Model, named: list[str]) -> tuple[Array, Sequence[Id]]:
    def make() -> tuple[Array, Sequence[Id]]:
        positions, ignored = known_items(model.data, named, may_be_none=True)
        return positions[positions != UNKNOWN], ignored

    return model.recently(("pin", *named), make) if named else _NO_PINS


def _widened(lists: CSR) -> CSR:
    return lists.with_values(lists.values.astype(np.float64, copy=False))
