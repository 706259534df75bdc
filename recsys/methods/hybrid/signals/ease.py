"""A local form of EASE (Steck, 2019): each item as a weighted sum of its nearest items."""

from recsys.kernels.csr import CSR
from recsys.methods.hybrid.evidence import Evidence
from recsys.methods.hybrid.matrices import (
    compact,
    evened,
    rooted,
    scaled,
    strongest_others,
)
from recsys.methods.hybrid.regression import regress, thinned


def on_users(evidence: Evidence) -> CSR:
    candidates, p = evidence.also_liked, evidence.parameters
    features = thinned(evidence.audiences, candidates, p)
    return _sources(evidence, features, candidates, p.ease_ridge).transposed()


def on_users_and_tags(evidence: Evidence) -> CSR:
    vectors, p = evidence.content.vectors, evidence.parameters
    tags = vectors.keep((evidence.raters > 0).repeat(vectors.lengths))
    tags = tags.with_values(tags.values * p.joint_tag_share)
    both = evidence.audiences.side_by_side(tags)
    candidates = strongest_others(both, both.transposed(), evidence.neighbours, p)
    both = thinned(evidence.audiences, candidates, p).side_by_side(tags)
    return compact(evened(rooted(_sources(evidence, both, candidates, p.joint_ridge)))).transposed()


def _sources(evidence: Evidence, features: CSR, candidates: CSR, ridge: float) -> CSR:
    """Targets x sources, with some of the popularity that the vectors' scaling took out."""
    weights = regress(features, features, candidates, ridge, evidence.parameters)
    return compact(scaled(weights, evidence.audience_sizes**0.5, evidence.audience_sizes**-0.5))
