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

    long_term = trained["item_weights"].take(items * trained.weighting.channels)
    views = [_relative(each, p.related_share) for each in (long_term, inputs.low_rank) if each]
    behaviour = summed([inputs.also_liked, *(scaled(view, support, support) for view in views)])
    # The audience of a rare item is one person's taste, which is poor evidence and must not show.
    behaviour = behaviour.keep(is_common[behaviour.indices] & is_common[behaviour.entry_rows])
    behaviour = largest(behaviour, p.neighbours(len(items)))
    if near := inputs.by_embedding:  # as candidates only
        behaviour = summed([behaviour, near.with_values(0 * near.values)])

    vectors = trained.profiles["tags"].terms
    saved = {
        "related.support": support,
        "related.new_support": new_support,
        "related.is_common": is_common,
        "related.behaviour": compact(behaviour),
        "related.parts": compact(trained.space.field_vectors(data.content.counts)),
        "postings.related": compact(affordable(scaled(vectors, support).transposed(), vectors, p)),
    }
    best = Relating(data, Trained({**trained, **saved})).best(data.describe(items), items)
    return saved | {"related.neighbours": best}


def _relative(table: CSR, share: float) -> CSR:
    """Rows whose largest entry is `share`."""
    return scaled(table.keep(table.values > 0), share / (peaks(table) + 1e-12))
