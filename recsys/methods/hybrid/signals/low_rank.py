"""The cosine of two items in a truncated SVD of who likes what, as in GF-CF (Shen et al., 2021).

It links items whose audiences are alike even where they share nobody.
"""

import numpy as np

from recsys.data.embeddings import unit
from recsys.kernels.csr import CSR
from recsys.methods.hybrid import dense
from recsys.methods.hybrid.evidence import Evidence
from recsys.methods.hybrid.matrices import (
    column_counts,
    compact,
    most_of,
    revalued,
    sampled,
    scaled,
    summed,
    table_of,
)


def table(evidence: Evidence) -> CSR | None:
    positives, p = evidence.positives, evidence.parameters
    sample = sampled(positives, p.factored_entries)
    counts = column_counts(sample)
    items = most_of(counts, p.factored_items)
    if not (rank := min(p.factors, len(items) // p.items_per_factor)):
        return None
    by_user, by_item = sample.sum_rows() + 1, counts[items]
    sample = scaled(sample.columns(items), by_user**-p.factor_damping, by_item**-p.factor_damping)
    strengths, vectors = dense.spectrum(compact(sample), rank, p.power_steps)
    vectors = unit(vectors * strengths)
    near = dense.nearest(vectors, vectors, np.arange(len(items)), evidence.neighbours, p)
    # Each item shares out the same total, so that a crowded neighbourhood does not outweigh others.
    shares = revalued(near, lambda block, _: scaled(block, 1 / (block.sum_rows() + dense.ROUNDING)))
    back, most = shares.transposed(), 2 * len(shares.indices)
    near = table_of(lambda rows: summed([shares.block(rows), back.block(rows)]), len(items), most)
    near = near._replace(indices=items[near.indices], width=positives.width)
    return near.spread_rows(items, positives.width)
