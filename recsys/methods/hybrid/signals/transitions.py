"""How often the target was liked after the source was met: at the next step, or a few steps on."""

import numpy as np

from recsys import kernels
from recsys.blocks import table_runner
from recsys.kernels.csr import CSR, offsets
from recsys.methods.hybrid.evidence import Evidence
from recsys.methods.hybrid.matrices import compact, rooted, scaled, steps
from recsys.methods.protocol import others_than


def next_step(evidence: Evidence) -> CSR | None:
    return _table(evidence, evidence.parameters.next_half_life)


def soon_after(evidence: Evidence) -> CSR | None:
    return _table(evidence, evidence.parameters.soon_half_life)


def _table(evidence: Evidence, half_life: float) -> CSR | None:
    if evidence.times is None:
        return None
    log, p = evidence.log().rows, evidence.parameters
    by_step = log.ratings._replace(indptr=offsets(np.bincount(steps(log))))
    owners = log.ratings.entry_rows[by_step.indptr[:-1]]
    del log
    # A large basket says less about each of its pairs.
    sizes, damping = by_step.lengths.astype(np.float32) ** -0.5, evidence.damping.astype(np.float32)
    liked = scaled(by_step, sizes, damping).keep(by_step.values > 0)
    met = by_step.with_values(0.5 + np.maximum(by_step.values, 0) / 2)
    met = scaled(met, sizes, damping).transposed()
    del by_step, sizes
    gaps = np.arange(1, int(half_life * p.transition_reach) + 2, dtype=np.int32)
    fading = 0.5 ** ((gaps - 1) / half_life)
    owners = np.pad(owners, (0, len(gaps)), constant_values=-1)
    ranks, most = np.arange(met.height, dtype=np.int32), evidence.neighbours

    def block(items: slice) -> CSR:
        sources = met.block(items)
        later, weights = sources.indices[:, None] + gaps, sources.values[:, None] * fading
        following = CSR(sources.indptr * len(gaps), later.ravel(), weights.ravel(), met.width)
        following = following.keep((owners[later] == owners[sources.indices, None]).ravel())
        sums = kernels.product(following, liked)[0]
        return compact(kernels.top(sums, others_than(ranks[items], most, ranks)))

    blocks = kernels.in_blocks(block, met.height, 128, table_runner.get())
    return rooted(CSR.filled(blocks, met.height * most), p.pair_power)
