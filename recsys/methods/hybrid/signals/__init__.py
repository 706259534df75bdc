"""The kinds of evidence that one item leads to another. Each is a table of sources x targets."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from recsys import kernels
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid.evidence import Evidence
from recsys.methods.hybrid.signals import ease, low_rank, of_content, rp3beta, together, transitions


class Signal(NamedTuple):
    table: Callable[[Evidence], CSR | None]  # None where the data does not have what it needs
    defaults: tuple[float, ...]  # its weight in each channel, until data says otherwise
    is_content: bool = False  # then it reaches unrated items, and never counts against an item


SIGNALS = {
    "tags": Signal(of_content.own, (2, 1, 0.5), is_content=True),
    "audience_tags": Signal(of_content.of_audience, (1, 1, 0.5), is_content=True),
    "mlt": Signal(of_content.more_like_this, (1, 0.5, 0), is_content=True),
    "cosine": Signal(of_content.cosine, (1, 0.5, 0), is_content=True),
    "topics": Signal(partial(of_content.latent, "topics"), (1.5, 0.5, 0), is_content=True),
    "embedding": Signal(partial(of_content.latent, "embedding"), (3, 1, 0.5), is_content=True),
    "rp3beta": Signal(rp3beta.table, (2, 1, 0)),
    "ease": Signal(ease.on_users, (4, 1, 0)),
    "ease_with_tags": Signal(ease.on_users_and_tags, (4, 3, 1)),
    "low_rank": Signal(low_rank.table, (1, 1, 0)),
    "next": Signal(transitions.next_step, (0, 0, 3)),
    "soon": Signal(transitions.soon_after, (0, 4, 1)),
    "order": Signal(together.in_an_order, (0, 0.5, 0.5)),
    "lately": Signal(together.lately, (1, 0, 0)),
}


def tables(evidence: Evidence, names: Iterable[str] = SIGNALS) -> dict[str, CSR]:
    made = {name: SIGNALS[name].table(evidence) for name in names}
    return {name: table for name, table in made.items() if table is not None}


def sizes(tables: dict[str, CSR], raters: Array) -> Array:
    """The length of a typical row of each table. Weights are learned in these units."""

    def size(table: CSR) -> float:
        squares = kernels.in_blocks(lambda rows: table.block(rows).sum_squares(), len(raters), 4096)
        return float(np.average(np.concatenate([*squares]), weights=raters + 0.01) or 1) ** 0.5

    return np.array([*map(size, tables.values())])
