"""The part of the training data that is hidden while weights are learned.

A case is a history up to some moment, and what followed it. The best cases lie after one date for
everyone, since only they show what the calendar is worth. Where there are too few, the ends of
other histories are hidden too, and then random parts of histories that have no order.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from recsys.data.events import EventLog
from recsys.data.periods import Period
from recsys.data.ratings import Histories
from recsys.kernels.csr import CSR, Array, offsets
from recsys.methods.hybrid.matrices import ages, column_counts, is_latest, steps
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.weighting import Weighting
from recsys.tables.scale import DISLIKE


class Holdout(NamedTuple):
    known: EventLog  # what the signals may see
    merged: Histories  # the same, with one entry for each person and item
    cold: Array  # for each item: is it treated as if nobody had rated it?
    histories: Histories  # a row for each case
    hidden: CSR  # cases x items: how much it counts to foresee each
    hidden_cold: CSR  # likewise all the cold items that its person liked, before or after
    forward: Array  # for each case: is all that is known older than what it hides?

    @classmethod
    def of(
        cls, log: EventLog, has_content: Array, weighting: Weighting, p: Hyperparameters
    ) -> Holdout:
        rows, random = log.rows.ratings, np.random.default_rng(0)
        described = has_content & (column_counts(rows) > 0)
        share = np.clip(p.hidden_items / max(described.sum(), 1), *p.hidden_item_shares)
        cold = described.copy()
        cold[described] = random.random(described.sum()) < share
        times, unseen, late = log.rows.times, cold[rows.indices], np.zeros(len(rows.indices), bool)
        if times is not None and (period := Period.latest(times)):
            late = times > period.start
        owners, places, ahead = _cases(log.rows, late, random, p)
        indptr = offsets(rows.lengths[owners])
        cases = log.rows.regrouped(indptr, places, owners)

        histories = cases.keep((ahead < 0) & ~unseen[places]).merged()
        gains = np.where(cases.ratings.values == DISLIKE, 0.0, 1.0)
        if weighting.of_ratings:
            gains = 2 * weighting.interaction_weights(cases).values - 1
        reached = (gains > 0) & is_latest(cases.ratings, p)

        def answers(gains: Array, wanted: Array) -> CSR:
            found = Histories(cases.ratings.with_values(gains), None, owners).keep(wanted & reached)
            sums = found.merged().ratings
            return sums.with_values(np.minimum(sums.values, 1))

        hidden = answers(gains / (1.0 + np.abs(ahead)) ** p.horizon_power, ahead >= 0)
        of_cold = answers(gains, unseen[places])
        usable = np.flatnonzero(
            (histories.ratings.lengths > 0) & (hidden.lengths + of_cold.lengths > 0)
        )
        histories = histories.take(usable)
        unseen[places[ahead >= 0]] = True
        known = log.keep(~unseen & ~late)
        return cls(
            known,
            known.rows.merged(),
            cold,
            histories.keep(is_latest(histories.ratings, p)),
            hidden.take(usable),
            of_cold.take(usable),
            late[rows.indptr[owners[usable] + 1] - 1],
        )


def _cases(
    log: Histories, late: Array, random: np.random.Generator, p: Hyperparameters
) -> tuple[Array, Array, Array]:
    """Each case's row; and for the entries of all cases, their place and how many steps ahead."""
    rows, step = log.ratings, steps(log)
    people = random.permutation(np.flatnonzero(rows.lengths >= 2))
    first, last = step[rows.indptr[people]], step[rows.indptr[people + 1] - 1]
    lately = rows.keep(late).lengths[people]
    cut = step[rows.indptr[people + 1] - np.maximum(lately, 1)]

    # A list is asked for when someone comes back, and again in the course of their visit.
    returning, staying = (lately > 0) & (cut > first), (lately > 0) & (last > cut)
    later = cut + 1 + (random.random(len(people)) * (last - cut)).astype(int)
    forward = random.permutation(np.flatnonzero(np.append(returning, staying)))[: p.most_cases]
    owners, splits = np.tile(people, 2)[forward], np.append(cut, later)[forward]

    room = max(p.fewest_cases - len(owners), 0) if late.any() else p.most_cases
    ending = np.flatnonzero((lately == 0) & (last > first))[:room]
    ends = (
        last + 1 - np.ceil(p.hidden_share * (last - first + 1)).astype(int).clip(max=p.hidden_steps)
    )
    owners, splits = np.append(owners, people[ending]), np.append(splits, ends[ending])
    _, places = rows.entries_of(owners)
    ahead = step[places] - splits.repeat(rows.lengths[owners])
    comes_back = np.pad(forward < len(people), (0, len(ending))).repeat(rows.lengths[owners])
    ahead[comes_back & (ahead > 0)] = 0  # all of the period counts alike

    room = max(p.fewest_cases - len(owners), 0) if len(owners) else p.most_cases
    unordered = people[last == first][:room]
    drawn = drawn_share(rows.take(unordered), random, p.hidden_share)
    places, ahead = np.append(places, rows.entries_of(unordered)[1]), np.append(ahead, drawn - 1)
    return np.append(owners, unordered), places, ahead


def last_share(rows: CSR, share: float) -> Array:
    """For each entry: is it among this share at the end of its row, rounded up?"""
    return ages(rows) < (share * rows.lengths).repeat(rows.lengths)


def drawn_share(rows: CSR, random: np.random.Generator, share: float) -> Array:
    """As `last_share`, in shuffled rows."""
    drawn = np.empty(len(rows.indices), bool)
    drawn[np.lexsort((random.random(len(drawn)), rows.entry_rows))] = last_share(rows, share)
    return drawn
