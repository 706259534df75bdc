"""All signals as one table of item-item weights, with a row `item * channels + channel`."""

from collections.abc import Mapping

import numpy as np

from recsys import kernels
from recsys.blocks import table_runner
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid.matrices import compact, largest, scaled
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.prior import UNRATED

SignalWeights = Mapping[str, Array]
"""By signal: channels x popularity buckets."""


def weighted_sum(tables: Mapping[str, CSR], weights: SignalWeights, buckets: Array) -> CSR:
    """Each entry is weighted for its signal, its channel, and its target's popularity bucket."""
    every, channels = CSR.stack(tables.values()), len(next(iter(weights.values())))
    factors = np.hstack(
        [weights[name] @ buckets.take(table.indices, axis=0).T for name, table in tables.items()]
    )
    by_channel = [every.with_values(every.values * each) for each in factors]
    rows = np.arange(channels * every.height, dtype=np.int32).reshape(channels, len(tables), -1)
    indptr = np.arange(0, rows.size + 1, len(tables))
    adder = CSR(indptr, rows.transpose(2, 0, 1).ravel(), np.ones(rows.size), rows.size)
    return kernels.product(adder, CSR.stack(by_channel))[0]


def blend(
    tables: Mapping[str, CSR],
    weights: SignalWeights,
    buckets: Array,
    priors: Array,
    p: Hyperparameters,
) -> CSR:
    """Each row keeps the entries that matter most: strong ones, to items that stand a chance."""
    items, channels, chance = len(priors), len(next(iter(weights.values()))), np.exp(priors / 4)
    unrated, most = buckets[:, UNRATED] > 0, p.neighbours(items)
    groups = ((int(most * p.to_rated), ~unrated), (int(most * p.to_unrated), unrated))

    def block(rows: slice) -> CSR:
        sums = weighted_sum(
            {name: one.block(rows) for name, one in tables.items()}, weights, buckets
        )
        # An unrated item has only these weights to speak for it, however faint.
        least = p.faintest_weight * np.sqrt(sums.sum_squares()).repeat(sums.lengths)
        sums = sums.keep(np.abs(sums.values) > least * ~unrated[sums.indices])
        matter = scaled(sums.with_values(np.abs(sums.values)), columns=chance)
        kept = np.zeros(len(sums.indices), bool)
        for n, group in groups:
            kept[sums.locate(largest(matter.keep(group[matter.indices]), n))] = True
        return compact(sums.keep(kept))

    blocks = kernels.in_blocks(block, items, 512, table_runner.get())
    return CSR.filled(blocks, items * channels * sum(n for n, _ in groups))
