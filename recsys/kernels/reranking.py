"""Boosts, limits, diversity and pins, applied to the start of a ranking of the whole catalogue.

Items are taken greedily. A candidate's score only falls as the list grows, so it waits in a heap
and is scored again when it reaches the top. A list stops early where an item that was not
fetched might belong.
"""

from heapq import heapify, heappop, heappush
from typing import NamedTuple

import numpy as np

from recsys.kernels.compiler import compiled, inner, scratch
from recsys.kernels.csr import CSR, Array, TopK
from recsys.kernels.selection import key

SPREAD_DEPTH = 50
"""Diversity is measured in the fall of the scores over so many items, which suits any scale."""
_REMEMBERED = 100  # so many of a list's first items push down those that are like them
_MOST_FALL = 100.0
_CEILING = -1


class Reranking(NamedTuple):
    """A rule that is not in use has empty arrays."""

    factors: Array  # for each item
    groups: CSR  # items x the values of the limited columns, each with its limit
    vectors: CSR  # items x terms, of length 1
    diversity: float
    pins: Array


class Candidates(NamedTuple):
    lists: CSR  # for each list to make, a row for each tier, best first
    depth: int  # a row of this length was cut
    factors: Array  # for each tier, the largest boost in it
    beyond: float = np.nan  # no item outside the rows scores more, if that is known


class Lists(NamedTuple):
    """What the lists are to be, and what is known of each."""

    top_k: TopK
    pins_are_banned: bool  # in lists of a history's own items, whose rows `top_k.banned` holds
    are_logs: Array
    spreads: Array  # NaN until candidates have been seen


def reranked(candidates: Candidates, rules: Reranking, wanted: Lists) -> tuple[CSR, Array]:
    """The lists as far as they are certain, and which of them need more candidates."""
    counts = scratch("groups", rules.groups.width, np.int32)
    profile = scratch("profile", rules.vectors.width)
    *lists, unsure = _reranked(candidates, rules, wanted, counts, profile)
    return CSR(lists[0], lists[1], lists[2], len(wanted.top_k.ranks)), unsure


@compiled
def boosted(score: float, factor: float, is_log: bool) -> float:
    """Rises with the factor and with the score, whatever the score's sign."""
    if factor == 1:
        return score
    return key(score + np.log(factor) if is_log else score * factor ** np.sign(score))


@inner
def _has_room(groups: CSR, item: int, counts: Array) -> bool:
    if groups.width:
        for entry in range(groups.indptr[item], groups.indptr[item + 1]):
            if counts[groups.indices[entry]] >= groups.values[entry]:
                return False
    return True


@inner
def _likeness(vectors: CSR, item: int, profile: Array) -> float:
    """The sum of an item's cosines with those of the list."""
    total = 0.0
    if vectors.width:
        for entry in range(vectors.indptr[item], vectors.indptr[item + 1]):
            total += vectors.values[entry] * profile[vectors.indices[entry]]
    return total


@inner
def _note(rules: Reranking, item: int, place: int, counts: Array, profile: Array) -> None:
    groups, vectors = rules.groups, rules.vectors
    if groups.width:
        for entry in range(groups.indptr[item], groups.indptr[item + 1]):
            counts[groups.indices[entry]] += 1
    if vectors.width and place < _REMEMBERED:
        for entry in range(vectors.indptr[item], vectors.indptr[item + 1]):
            profile[vectors.indices[entry]] += vectors.values[entry]


@inner
def _clear(matrix: CSR, item: int, sums: Array) -> None:
    if matrix.width:
        for entry in range(matrix.indptr[item], matrix.indptr[item + 1]):
            sums[matrix.indices[entry]] = 0


@inner
def _spread(lists: CSR, row: int, is_log: bool) -> float:
    """Of other scores than logs, as a share of their size."""
    start, end = lists.indptr[row], min(lists.indptr[row + 1], lists.indptr[row] + SPREAD_DEPTH)
    if start == end:
        return np.nan
    first, last = lists.values[start], lists.values[end - 1]
    if first == last:
        return 1.0
    return first - last if is_log else 2 * (first - last) / max(abs(first), abs(last))


@compiled
def _pins(rules: Reranking, wanted: Lists, row: int) -> list[int]:
    _, allowed, _, banned = wanted.top_k
    own = banned.indices[banned.indptr[row] : banned.indptr[row + 1]]
    return [pin for pin in rules.pins if allowed[pin] and (pin in own) == wanted.pins_are_banned]


@compiled
def _heap(
    candidates: Candidates, rules: Reranking, wanted: Lists, row: int, pins: list[int]
) -> list[tuple[float, int, int, float]]:
    """Each entry has its score negated, its place in a tie, its item, and its boosted score.

    A ceiling stands just after the best that a tier's unfetched items could be.
    """
    lists, tiers, is_log = candidates.lists, len(candidates.factors), wanted.are_logs[row]
    heap = []
    for tier in range(tiers):
        start, end = lists.indptr[row * tiers + tier], lists.indptr[row * tiers + tier + 1]
        for entry in range(start, end):
            item, raw = np.int64(lists.indices[entry]), lists.values[entry]
            tie = 2 * np.int64(wanted.top_k.ranks[item])
            if wanted.top_k.allowed[item] and item not in pins:
                score = boosted(raw, rules.factors[item], is_log) if len(rules.factors) else raw
                heap.append((-score, tie, item, score))
            if entry - start == candidates.depth - 1:
                score = boosted(raw, candidates.factors[tier], is_log)
                heap.append((-score, tie + 1, np.int64(_CEILING), score))
    if not np.isnan(candidates.beyond):
        score = boosted(candidates.beyond, candidates.factors[0], is_log)
        heap.append((-score, np.int64(-1), np.int64(_CEILING), score))
    heapify(heap)
    return heap  # type: ignore[return-value]


@compiled
def _reranked(
    candidates: Candidates, rules: Reranking, wanted: Lists, counts: Array, profile: Array
) -> tuple[Array, Array, Array, Array]:
    n, height = wanted.top_k.n, len(wanted.spreads)
    indptr, unsure = np.zeros(height + 1, np.int64), np.zeros(height, np.bool_)
    items = np.empty(len(candidates.lists.indices) + height * len(rules.pins), np.int32)
    scores = np.zeros(len(items))
    for row in range(height):
        if np.isnan(wanted.spreads[row]):
            wanted.spreads[row] = _spread(candidates.lists, row, wanted.are_logs[row])
        start = end = indptr[row]
        pins = _pins(rules, wanted, row)
        for item in pins:
            _note(rules, item, end - start, counts, profile)
            items[end], end = item, end + 1
        heap, unpinned = _heap(candidates, rules, wanted, row, pins), end
        rate = rules.diversity * wanted.spreads[row]
        # Pins take the score of the item after them, so there has to be one.
        while heap and (end - start < n or end == unpinned):
            before, tie, item, full = heappop(heap)
            if item == _CEILING:
                unsure[row] = True
                break
            if _has_room(rules.groups, item, counts):
                fall = min(rate * _likeness(rules.vectors, item, profile), _MOST_FALL)
                score = boosted(full, np.exp(-fall), wanted.are_logs[row]) if fall > 0 else full
                if score < -before:
                    heappush(heap, (-score, tie, item, full))
                else:
                    _note(rules, item, end - start, counts, profile)
                    items[end], scores[end], end = item, score, end + 1
        for at in range(start, end):
            _clear(rules.groups, items[at], counts)
            _clear(rules.vectors, items[at], profile)
        scores[start:unpinned] = scores[unpinned] if end > unpinned else 0.0
        indptr[row + 1] = min(end, start + n)
    return indptr, items[: indptr[height]], scores[: indptr[height]], unsure
