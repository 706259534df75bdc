"""What the measure `related` saves: behaviour, support, and each item's best candidates."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from recsys.data.dataset import Dataset, Saved
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid.evidence import Evidence
from recsys.methods.hybrid.matrices import (
    affordable,
    column_counts,
    compact,
    largest,
    peaks,
    scaled,
    summed,
    table_of,
)
from recsys.methods.hybrid.relating import Relating
from recsys.methods.hybrid.trained import Trained
from recsys.methods.popularity import CROWD


class Inputs(NamedTuple):
    raters: Array
    likes: Array
    also_liked: CSR
    low_rank: CSR | None
    by_embedding: CSR | None

    @classmethod
    def of(cls, evidence: Evidence, tables: Mapping[str, CSR]) -> Inputs:
        counts = evidence.raters, column_counts(evidence.positives)
        return cls(*counts, evidence.also_liked, tables.get("low_rank"), tables.get("embedding"))


def train(data: Dataset, trained: Trained, inputs: Inputs) -> Saved:
    p, likes, items = trained.parameters, inputs.likes, np.arange(len(inputs.likes))
    is_common = likes >= CROWD
    # An unrated item may be new, or part of a backlist that nobody wants.
    new_support = float(np.interp(np.mean(inputs.raters > 0), (0, 1), p.new_supports))
    support = np.where(inputs.raters > 0, p.rare_support, new_support)
    support[is_common] = (likes / (likes + p.support_shrinkage))[is_common]

    def behaviour(rows: slice) -> CSR:
        views = [trained["item_weights"].take(items[rows] * trained.weighting.channels)]
        views += [inputs.low_rank.block(rows)] if inputs.low_rank else []
        views = [scaled(_relative(each, p.related_share), support[rows], support) for each in views]
        sums = summed([inputs.also_liked.block(rows), *views])
        # The audience of a rare item is one person's taste: poor evidence, which must not show.
        sums = sums.keep(is_common[sums.indices] & is_common[rows].repeat(sums.lengths))
        sums = largest(sums, p.neighbours(len(items)))
        if near := inputs.by_embedding and inputs.by_embedding.block(rows):  # as candidates only
            return summed([sums, near.with_values(0 * near.values)])
        return sums

    vectors = trained.profiles["tags"].terms
    saved = {
        "related.support": support,
        "related.new_support": new_support,
        "related.is_common": is_common,
        "related.behaviour": table_of(
            behaviour, len(items), 2 * len(items) * p.neighbours(len(items))
        ),
        "related.parts": compact(trained.space.field_vectors(data.content.counts)),
        "postings.related": affordable(compact(scaled(vectors, support)).transposed(), vectors, p),
    }
    best = Relating(data, Trained({**trained, **saved})).best(data.describe(items), items)
    return saved | {"related.neighbours": best}


def _relative(table: CSR, share: float) -> CSR:
    """Rows whose largest entry is `share`."""
    return scaled(table.keep(table.values > 0), share / (peaks(table) + 1e-12))
