"""Signals that need only the target's content, so that a new item has them too."""

import numpy as np

from recsys.kernels.csr import CSR
from recsys.methods.hybrid.content import by_source
from recsys.methods.hybrid.evidence import Evidence
from recsys.methods.hybrid.matrices import faded_out


def own(evidence: Evidence) -> CSR:
    return by_source(evidence.content.sources, evidence.raters == 0)


def of_audience(evidence: Evidence) -> CSR:
    vectors, p = evidence.content.vectors, evidence.parameters
    sources = evidence.audience_profiles.sources(vectors, np.arange(vectors.height), p)
    return by_source(sources, evidence.raters == 0)


def more_like_this(evidence: Evidence) -> CSR:
    return by_source(evidence.content.mlt, evidence.raters == 0)


def cosine(evidence: Evidence) -> CSR:
    nearest = faded_out(evidence.content.nearest, evidence.parameters.cosine_neighbours)
    return by_source(nearest, evidence.raters == 0)


def latent(name: str, evidence: Evidence) -> CSR | None:
    if name not in evidence.latent:
        return None
    (vectors, profiles), count = evidence.latent[name], len(evidence.raters)
    sources = profiles.sources(vectors, np.arange(count), count, evidence.parameters)
    return by_source(sources, evidence.raters == 0)
