"""How often two items were liked together: in one order, or by one person of late."""

import numpy as np

from recsys.data.events import NO_ORDER
from recsys.kernels.csr import CSR
from recsys.methods.hybrid.evidence import Evidence
from recsys.methods.hybrid.matrices import rooted, scaled, strongest_others, sum_columns


def in_an_order(evidence: Evidence) -> CSR | None:
    if not evidence.has_orders:
        return None
    (log, orders), p = evidence.log(), evidence.parameters
    assert orders is not None
    lines, shape = orders != NO_ORDER, (int(orders.max(initial=0)) + 1, log.ratings.width)
    baskets = CSR.of(orders[lines], log.ratings.indices[lines], log.ratings.values[lines], shape)
    baskets = scaled(baskets, np.maximum(baskets.lengths, 1) ** -0.5, evidence.damping)
    return rooted(_pairs(baskets, evidence), p.pair_power)


def lately(evidence: Evidence) -> CSR | None:
    positives, period, p = evidence.positives, evidence.period, evidence.parameters
    if period is None or evidence.times is None:
        return None
    left = period.faded(evidence.times, p.together_half_life)
    recent = positives.with_values(positives.values * left).keep(left > p.faintest)
    by_user, by_item = (positives.sum_rows() + 1) ** -0.25, sum_columns(recent) + p.pair_shrinkage
    return _pairs(scaled(recent, by_user, by_item**-0.5), evidence)


def _pairs(groups: CSR, evidence: Evidence) -> CSR:
    most, p = evidence.neighbours, evidence.parameters
    return strongest_others(groups.transposed(), groups, most, p)
