"""How far the count, the size and the type of events tell what someone will want.

Each is tried with less weight, one after another, on a quick item-item table. A change stays if
the hidden events bear it out by more than chance would.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from recsys import kernels
from recsys.data.ratings import Histories
from recsys.kernels.csr import Array, TopK
from recsys.methods.hybrid.evidence import audiences
from recsys.methods.hybrid.holdout import Holdout
from recsys.methods.hybrid.matrices import latest, strongest_others
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.weighting import Weighting, event_counts

_LIST_LENGTH = 50


def tuned(weighting: Weighting, holdout: Holdout, p: Hyperparameters) -> Weighting:
    known, cases, own = holdout.merged, holdout.histories, holdout.histories.ratings
    changes = list(_changes(known)) if own.height > 1 else []
    if not changes:
        return weighting
    had = known.ratings.with_values(np.ones(len(known.ratings.indices), np.float32))
    by_item, _ = audiences(latest(had, p), p)
    table = strongest_others(by_item, by_item.transposed(), p.neighbours(own.width), p)
    ranks, no_prior = np.arange(own.width, dtype=np.int32), np.zeros(own.width)
    top_k = TopK(_LIST_LENGTH, np.ones(own.width, bool), ranks, own)

    def gains(tried: Weighting) -> Array:
        """Each case's discounted cumulative gain."""
        best = kernels.top_sums(tried.interaction_weights(cases), table, no_prior, ranks, top_k)
        places = np.arange(len(best.indices)) - best.indptr[best.entry_rows]
        found = best.with_values(holdout.hidden.at(best, 0.0) / np.log2(places + 2))
        return found.sum_rows() / np.sqrt(1 + holdout.hidden.sum_rows())

    so_far = gains(weighting)
    for name, value in changes:
        if name == "type_weights":
            value = np.where(value < 1, value, weighting.type_weights or 1).tolist()
        tried = replace(weighting, **{name: value}).centred(known)
        better = gains(tried) - so_far
        if better.mean() > p.least_significance * better.std(ddof=1) / np.sqrt(len(better)):
            weighting, so_far = tried, so_far + better
    return weighting


def _changes(known: Histories) -> Iterator[tuple[str, Any]]:
    if known.counts is None or not len(counts := event_counts(known)):
        return
    if np.ptp(known.ratings.values / counts) > 0:
        yield from (("size_power", power) for power in (0.0, 0.5))
    if counts.max() > 1:
        yield from (("count_power", power) for power in (0.5, 0.0))
    for one in np.eye(known.counts.shape[1] - 1, dtype=bool):
        yield from (("type_weights", np.where(one, weight, 1)) for weight in (0.3, 0.05))
