"""A local form of EASE (Steck, 2019): each item as a weighted sum of its nearest items."""

from functools import partial

import numpy as np

from recsys.kernels.csr import CSR
from recsys.methods.hybrid.evidence import Evidence
from recsys.methods.hybrid.matrices import (
    compact,
    evened,
    revalued,
    rooted,
    strongest_others,
)
from recsys.methods.hybrid.regression import regress, thinned


def on_users(evidence: Evidence) -> CSR:
    candidates, p = evidence.also_liked, evidence.parameters
    features = thinned(evidence.audiences, candidates, p)
    weights = regress(features, features, candidates, p.ease_ridge, p)
    return revalued(weights, partial(_with_popularity, evidence)).transposed()


def on_users_and_tags(evidence: Evidence) -> CSR:
    vectors, p = evidence.content.vectors, evidence.parameters
    tags = vectors.keep((evidence.raters > 0).repeat(vectors.lengths))
    tags = compact(tags.with_values(tags.values * p.joint_tag_share))
    both = evidence.audiences.side_by_side(tags)
    candidates = strongest_others(both, both.transposed(), evidence.neighbours, p)
    both = thinned(evidence.audiences, candidates, p).side_by_side(tags)
    return revalued(
        regress(both, both, candidates, p.joint_ridge, p),
        lambda block, rows: evened(rooted(_with_popularity(evidence, block, rows))),
    ).transposed()


def _with_popularity(evidence: Evidence, weights: CSR, targets: slice) -> CSR:
    """With some of what the vectors' scaling took out."""
    sizes = evidence.audience_sizes
    ratios = sizes[targets].repeat(weights.lengths) / sizes[weights.indices]
    return weights.with_values(weights.values * np.sqrt(ratios))
