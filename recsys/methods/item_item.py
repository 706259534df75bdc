"""The item-item predictor, the one that every such method shares.

predict(u, i) = Σ similarity(i, j) · rating(u, j) / Σ similarity(i, j)    over the j that u rated
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from recsys import kernels
from recsys.kernels.csr import CSR, Array
from recsys.methods.protocol import Reasons, Similarity, others_than
from recsys.methods.rating_predictor import RatingPredictor, weighted_parts
from recsys.tables.ids import Ids

Block = Callable[[], tuple[CSR, CSR]]
"""Makes the ratings of some of the rated items, and a row of similarities for each of those."""
Sums = Callable[[], tuple[CSR, Array]]
"""Makes the formula's two sums over one block."""
Similarities = Callable[[Array], CSR]


class NearestItems:
    """A prediction counts the rated items that are among its item's `size` nearest."""

    block_rows = 256

    def __init__(self, similarity: Similarity, size: int, items: Ids) -> None:
        self._similarity, self._size, self._ranks = similarity, size, items.ranks
        self._table = similarity.table(size, items.ranks) if similarity.has_table else None

    def blocks(self, ratings: CSR, wanted: Array | None) -> list[Block]:
        if wanted is None or self._table is not None:
            return [lambda: (ratings, self._listed_by)]
        return [partial(_from_the_wanted, self._rows, ratings, np.unique(wanted))]

    def towards(self, item: int, rated: Array) -> Array:
        return self._rows(np.array([item])).dense_row()[rated]

    def _rows(self, items: Array) -> CSR:
        if self._table is not None:
            return self._table.take(items)
        return self._similarity.nearest(items, others_than(items, self._size, self._ranks))

    @cached_property
    def _listed_by(self) -> CSR:
        if self._table is None:
            self._table = self._similarity.table(self._size, self._ranks)
        return self._table.transposed()

    def __getstate__(self) -> dict[str, Any]:
        """A Dask worker gets the table, since it may have no index to ask."""
        return {"_listed_by": self._listed_by, "_table": self._table}


class AllItems:
    """A prediction counts all rated items, by similarities that are worked out as needed.

    `outgoing` gives, for some rated items, how much each counts towards every other item, and
    `incoming` the same from the side of the predicted items. It starts from whichever are fewer.
    """

    def __init__(self, outgoing: Similarities, incoming: Similarities, width: int) -> None:
        self._outgoing, self._incoming = outgoing, incoming
        self._size = kernels.rows_per_block(width)
        self.block_rows = kernels.rows_per_block(width, most=4096)

    def blocks(self, ratings: CSR, wanted: Array | None) -> list[Block]:
        items, columns = np.unique(ratings.indices, return_inverse=True)
        if wanted is not None and len(few := np.unique(wanted)) <= min(len(items), self._size):
            return [partial(_from_the_wanted, self._incoming, ratings, few)]

        def block(start: int) -> tuple[CSR, CSR]:
            shifted = ratings._replace(indices=(columns - start).astype(np.int32), width=size)
            similarities = self._outgoing(items[start : start + size])
            return shifted.keep(columns // size == start // size), similarities

        size = self._size
        return [partial(block, start) for start in range(0, len(items) or 1, size)]

    def towards(self, item: int, rated: Array) -> Array:
        return self._incoming(np.array([item])).dense_row()[rated]


def _from_the_wanted(incoming: Similarities, ratings: CSR, wanted: Array) -> tuple[CSR, CSR]:
    rated = np.unique(ratings.indices)
    table = incoming(wanted).columns(rated).transposed()
    table = table._replace(indices=wanted[table.indices], width=ratings.width)
    return ratings.columns(rated), table


class ItemItem(RatingPredictor):
    def __init__(self, neighbourhood: NearestItems | AllItems, top_rating: float) -> None:
        super().__init__(top_rating, neighbourhood.block_rows)
        self._neighbourhood = neighbourhood

    def _sums(self, ratings: CSR, wanted: Array | None) -> list[Sums]:
        return [
            partial(_weighted_sums, each) for each in self._neighbourhood.blocks(ratings, wanted)
        ]

    def _predictions(self, ratings: CSR, users: Array, wanted: Array | None) -> CSR:
        if len(sums := self._sums(ratings, wanted)) == 1:
            totals, weights = sums[0]()
            return totals.with_values(totals.values / weights)
        dense = np.zeros((2, ratings.height, ratings.width))
        for part, part_weights in kernels.in_blocks(lambda at: sums[at.start](), len(sums), 1):
            part.add_to(dense[0])
            part.with_values(part_weights).add_to(dense[1])
        with np.errstate(invalid="ignore"):
            return CSR.from_dense(dense[0] / dense[1])

    def _reasons(self, ratings: CSR, users: Array, item: int) -> Reasons:
        weights = self._neighbourhood.towards(item, ratings.indices)
        return weighted_parts(ratings.indices, ratings.values, weights)


def _weighted_sums(block: Block) -> tuple[CSR, Array]:
    return kernels.product(*block(), "right")
