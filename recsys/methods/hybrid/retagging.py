"""Item-item weights and priors for the items that were added or changed since the build.

The rule and its weights are those of the build. An unrated item gets all its weights anew; a rated
one gets the difference between the weights of its new content and those of its old.
"""

from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from recsys import kernels
from recsys.data.dataset import Dataset
from recsys.data.text import Descriptions
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods.hybrid import prior, tag_effects
from recsys.methods.hybrid.blending import weighted_sum
from recsys.methods.hybrid.matrices import faded_out, peaks, scaled, strongest
from recsys.methods.hybrid.space import TermSpace
from recsys.methods.hybrid.trained import Trained
from recsys.methods.more_like_this import MoreLikeThis
from recsys.methods.row_memory import RowMemory


class Retagging:
    def __init__(
        self, data: Dataset, mlt: MoreLikeThis, trained: Trained, memory: RowMemory
    ) -> None:
        self._data, self._mlt, self._trained, self._memory = data, mlt, trained, memory
        self._tags = tags = data.content
        self._built = len(trained["prior"])
        self._old_counts = tags.built.resized(tags.item_count, len(tags.terms))
        added = prior.buckets(np.zeros(tags.item_count - self._built))
        self._buckets = np.concatenate((trained["buckets"], added))
        # For each item: is it retagged, and had it no ratings at the build?
        self._renewed = np.arange(tags.item_count) >= self._built
        self._renewed[tags.retagged] = self._buckets[tags.retagged, prior.UNRATED] > 0

    @cached_property
    def prior(self) -> Array:
        items = np.flatnonzero(self._renewed)
        priors = np.pad(self._trained["prior"], (0, self._tags.item_count - self._built))
        priors[items] = self._trained.cold_priors(self._tags.counts.take(items))
        priors[items[items < self._built]] += self._trained["backlist"]
        return priors

    @cached_property
    def rating_shifts(self) -> Array:
        """What each item's tags add to the rating bias that is stored for it."""
        items, effects = np.flatnonzero(self._renewed), self._trained["rating.tag_effects"]
        shifts = np.zeros(self._tags.item_count)
        for counts, sign in ((self._tags.counts, 1), (self._old_counts, -1)):
            vectors = self._trained.space.vectors(counts.take(items))
            shifts[items] += sign * tag_effects.total(vectors, effects)
        return shifts

    @cached_property
    def item_weights(self) -> CSR:
        """What to add to the stored weights, in a table of their form."""
        items, count = self._tags.retagged, self._tags.item_count
        rated = items[~self._renewed[items]]
        old = self._sources(self._data.describe(rated, as_built=True), rated, self._memory, "old")
        new = self._sources(self._data.describe(items), items, self._memory, "new")
        tables = {
            signal: self._both_directions(
                CSR.stack([new[signal], before.with_values(-before.values)]),
                np.append(items, rated),
            )
            for signal, before in old.items()
        }
        added = weighted_sum(tables, self._trained.signal_weights, self._buckets)
        if not self._renewed[: self._built].any():
            return added
        stored = self._trained["item_weights"].resized(added.height, count)
        rows = self._renewed.repeat(self._trained.weighting.channels)
        stale = stored.keep(self._renewed[stored.indices] | rows.repeat(stored.lengths))
        return stale.with_values(-stale.values.astype(np.float64)).beside(added)

    def weights_for(self, new: Descriptions) -> CSR:
        """The rows of item-item weights that such items would have."""
        tables = self._sources(new, np.full(new.terms.height, self._tags.item_count), RowMemory())
        return weighted_sum(tables, self._trained.signal_weights, self._buckets)

    def _sources(
        self, described: Descriptions, items: Array, memory: RowMemory, name: str = ""
    ) -> dict[str, CSR]:
        """For each signal from content, what leads to `items` if they are described so."""
        count, trained, p = self._tags.item_count, self._trained, self._trained.parameters
        counts, embeddings, tables = described.terms, described.embeddings, {}
        vectors = trained.space.vectors(counts)

        def compute(signal: str, rows: Array) -> CSR:
            dense = None if embeddings is None else embeddings[rows]
            return trained.sources(signal, vectors.take(rows), dense, items[rows], exact=True)

        # The profiles are frozen, so what they give holds until the item itself changes.
        spans = enumerate(pairwise(counts.indptr.tolist()))
        keys = [
            (
                items.item(row),
                counts.indices[a:b].tobytes(),
                counts.values[a:b].tobytes(),
                embeddings is not None and embeddings[row].tobytes(),
            )
            for row, (a, b) in spans
        ]
        for signal in trained.frozen_signals:
            sources = memory.rows((name, signal), keys, partial(compute, signal))
            tables[signal] = sources._replace(width=count).keep(~self._renewed[sources.indices])
        own = CSR.diagonal(items, count).keep(items < count)
        if "cosine" in tables:
            # No profile knows a renewed item, so its cosine stands in for what they would say.
            space, postings = self._renewed_postings
            near = strongest(space.vectors(counts), postings, p.cosine_neighbours, own)
            near = faded_out(near, p.cosine_neighbours)
            tables = {
                signal: table.beside(near if signal == "cosine" else scaled(near, peaks(table)))
                for signal, table in tables.items()
            }
        top_k = TopK(p.mlt_neighbours, np.ones(count, bool), self._tags.ranks, own)
        queries = self._mlt.queries_for(described.tags)
        return tables | {"mlt": kernels.nearest(queries, self._mlt.documents, top_k, True)}

    @cached_property
    def _renewed_postings(self) -> tuple[TermSpace, CSR]:
        """With the terms that are new since the build."""
        items, space = np.flatnonzero(self._renewed), self._trained.space.extended(self._data)
        vectors = space.vectors(self._tags.counts.take(items))
        return space, vectors.spread_rows(items, self._tags.item_count).transposed()

    def _both_directions(self, sources: CSR, items: Array) -> CSR:
        """Weights between `items` and their sources. A renewed item leads only to its own."""
        ours, theirs, count = items[sources.entry_rows], sources.indices, self._tags.item_count
        inwards = ~self._renewed[theirs]
        rows, columns = np.append(ours, theirs[inwards]), np.append(theirs, ours[inwards])
        values = np.append(sources.values, sources.values[inwards])
        return CSR.of(rows, columns, values, (count, count))
