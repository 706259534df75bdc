"""RP3β (Paudel and others, 2017): a random walk from item to user to item, damped by popularity."""

from recsys.kernels.csr import CSR
from recsys.methods.hybrid.evidence import Evidence
from recsys.methods.hybrid.matrices import rooted, scaled, strongest_others, sum_columns


def table(evidence: Evidence) -> CSR:
    positives, p = evidence.positives, evidence.parameters
    damped = scaled(positives, columns=(sum_columns(positives) + 1) ** -0.5)
    to_users = scaled(damped, 1 / (positives.sum_rows() + 1)).transposed()
    return rooted(strongest_others(to_users, damped, evidence.neighbours, p))
