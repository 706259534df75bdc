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
_DEEPER = 4


class Rules(NamedTuple):
    reranking: Reranking
    largest_factor: Array  # of one value
    pins: Array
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
        reranking = Reranking(factors, groups, vectors, diversity)
        return cls(reranking, largest, *_pins(model, pins_of(request.pin, now.ids)))

    def lists(
        self, source: Source, top_k: TopK, are_logs: Array | None = None, only: CSR | None = None
    ) -> CSR:
        """A list for each row of `top_k`. With `only`, a row's pins must be among its items."""
        from recsys.kernels.reranking import SPREAD_DEPTH, Candidates, Lists, reranked

        height = top_k.banned.height
        are_logs = np.zeros(height, bool) if are_logs is None else are_logs
        pins = self._pins_for(top_k, only)
        wanted = Lists(top_k.n, top_k.ranks, pins, are_logs, np.full(height, np.nan))
        depth = max(SPREAD_DEPTH, 3 * top_k.n + len(self.pins))
        found = source(slice(0, height), TopK(depth, *top_k[1:]))
        candidates = Candidates(_widened(found), depth, self.largest_factor)
        lists, unsure = reranked(candidates, self.reranking, wanted)
        if not np.count_nonzero(unsure):
            return lists
        rows = [slice(row, row + 1) for row in np.flatnonzero(unsure).tolist()]
        whole = [self._completed(source, top_k, wanted, row, lists, depth) for row in rows]
        return lists.replaced(np.flatnonzero(unsure), CSR.stack(whole))

    def without_limits(self) -> Rules:
        return self._replace(reranking=self.reranking._replace(groups=_UNUSED))

    def _completed(
        self, source: Source, top_k: TopK, wanted: Lists, row: slice, lists: CSR, depth: int
    ) -> CSR:
        from recsys.kernels.reranking import Candidates, reranked

        top_k, so_far, unsure = top_k.block(row), lists.block(row), True
        wanted = wanted._replace(
            pins=wanted.pins.block(row), are_logs=wanted.are_logs[row], spreads=wanted.spreads[row]
        )
        while unsure:
            allowed = top_k.allowed & has_room(self.reranking.groups, so_far.indices)
            masks, factors = self._tiers(allowed)
            depth *= _DEEPER if self.reranking.diversity or len(masks) > 1 else 2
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

    def _pins_for(self, top_k: TopK, only: CSR | None) -> CSR:
        pins, height = self.pins[top_k.allowed[self.pins]], top_k.banned.height
        every = np.tile(pins, height) if height != 1 else pins
        rows = CSR(np.arange(height + 1) * len(pins), every, np.zeros(len(every)), len(top_k.ranks))
        if not len(every):
            return rows
        shown = top_k.banned.locate(rows) < 0 if only is None else only.locate(rows) >= 0
        return rows if shown.all() else rows.keep(shown)


def ruled(
    rules: Rules | None,
    source: Source,
    top_k: TopK,
    are_logs: Array | None = None,
    only: CSR | None = None,
) -> CSR:
    if rules is None:
        return source(slice(0, top_k.banned.height), top_k)
    return rules.lists(source, top_k, are_logs, only)


def has_room(groups: CSR, listed: Array) -> Array | bool:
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
