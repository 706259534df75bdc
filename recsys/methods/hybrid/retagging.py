"""Item-item weights and priors for the items that were added or changed since the build.

The rule and its weights are those of the build. An unrated item is *renewed*, and gets all its
weights anew; a rated one gets the difference between those of its new content and of its old.
What leads to a changed item rests on the build alone, and so is worked out once. What it leads to
includes the other changed items, and is worked out when a history has it.
"""

from functools import cached_property

import numpy as np

from recsys import kernels
from recsys.data.dataset import Dataset
from recsys.data.postings import ChangedPostings, LivePostings, RowsOf
from recsys.data.text import Descriptions
from recsys.kernels.csr import CSR, Array, TopK
from recsys.methods.hybrid import prior, tag_effects
from recsys.methods.hybrid.blending import weighted_sum
from recsys.methods.hybrid.matrices import faded_out, peaks, scaled, strongest
from recsys.methods.hybrid.space import TermSpace
from recsys.methods.hybrid.trained import Trained
from recsys.methods.more_like_this import MoreLikeThis


class Retagging:
    def __init__(self, data: Dataset, mlt: MoreLikeThis, trained: Trained, public: bool) -> None:
        self._data, self._mlt, self._trained, self._public = data, mlt, trained, public
        self._tags = tags = data.content
        self._built, self._channels = len(trained["prior"]), trained.weighting.channels
        added = prior.buckets(np.zeros(tags.item_count - self._built))
        self._buckets = np.concatenate((trained["buckets"], added))
        self._is_renewed = np.zeros(tags.item_count, bool)
        self._is_renewed[tags.retagged] = self._buckets[tags.retagged, prior.UNRATED] > 0
        self._outgoing: dict[int, CSR] = {}  # by item: a row for each channel

    @cached_property
    def prior(self) -> Array:
        def cold(items: Array) -> CSR:
            backlist = self._trained["backlist"] * (items < self._built)
            return _column(self._trained.cold_priors(self._tags.take(items)) + backlist)

        renewed = self._of_renewed("prior", cold)
        priors = np.pad(self._trained["prior"], (0, self._tags.item_count - self._built))
        priors[renewed.items] = renewed.values
        return priors

    @cached_property
    def by_prior(self) -> tuple[Array, Array]:
        """The items whose priors stand, and the renewed ones."""
        built, renewed = self._trained["by_prior"], np.flatnonzero(self._is_renewed)
        if self._is_renewed[: self._built].any():
            built = built[~self._is_renewed[built]]
        order = np.lexsort((self._tags.ranks[renewed], -self.prior[renewed]))
        return built, renewed[order].astype(np.int32)

    @cached_property
    def rating_shifts(self) -> Array:
        """What each item's tags add to the rating bias that is stored for it; and a last 0."""

        def shift(items: Array) -> CSR:
            space, effects = self._trained.space, self._trained["rating.tag_effects"]
            new, old = (space.vectors(each.take(items)) for each in (self._tags, self._tags.built))
            return _column(tag_effects.total(new, effects) - tag_effects.total(old, effects))

        renewed, shifts = self._of_renewed("shift", shift), np.zeros(self._tags.item_count + 1)
        shifts[renewed.items] = renewed.values
        return shifts

    def item_weights(self, rows: Array) -> CSR:
        """What to add to some rows of the stored weights."""
        added, items = self._incoming.take(rows, self._tags.item_count), rows // self._channels
        if not len(changed := np.flatnonzero(self._tags.is_retagged[items])):
            return added
        distinct, places = np.unique(items[changed], return_inverse=True)
        wanted = places * self._channels + rows[changed] % self._channels
        own = self._outgoing_of(distinct).take(wanted)
        added = added.keep(~self._is_renewed[items].repeat(added.lengths))
        return added.beside(own.spread_rows(changed, len(rows)))

    def weights_for(self, new: Descriptions) -> CSR:
        """The rows of item-item weights that such items would have."""
        tables = self._sources(new, np.full(new.terms.height, self._tags.item_count), live=True)
        return weighted_sum(tables, self._trained.signal_weights, self._buckets)

    @cached_property
    def _incoming(self) -> ChangedPostings:
        return self._tags.changed_postings(("incoming", self._public), self._leading_to)

    def _leading_to(self, items: Array) -> CSR:
        """For each of some changed items, its column of what is added to the stored weights."""
        tables, stored = self._differences(items, live=False), self._trained["item_weights"]
        used = np.unique(np.concatenate([table.indices for table in tables.values()]))
        by_source = {
            name: each._replace(
                indices=used.searchsorted(each.indices), width=len(used)
            ).transposed()
            for name, each in tables.items()
        }
        weights = self._trained.signal_weights
        sums = weighted_sum(by_source, weights, self._buckets[items]).transposed()
        sums = sums._replace(indices=self._rows_of(used)[sums.indices], width=stored.height)
        if not len(were_unrated := items[self._is_renewed[items] & (items < self._built)]):
            return sums
        stale = stored.keep(np.isin(np.arange(self._built), were_unrated)[stored.indices])
        entries = items.searchsorted(stale.indices), stale.entry_rows, -stale.values
        return sums.beside(CSR.of(*entries, (len(items), stored.height)))

    def _outgoing_of(self, items: Array) -> CSR:
        """For some changed items, their rows of what is added to the stored weights."""
        known, channels = self._outgoing, self._channels
        if len(new := np.array([item for item in items.tolist() if item not in known], np.int32)):
            tables = self._differences(new, live=True)
            stale = self._trained["item_weights"].take(self._rows_of(new))
            stale = scaled(stale, -1.0 * self._is_renewed[new].repeat(channels))
            rows = weighted_sum(tables, self._trained.signal_weights, self._buckets)
            rows = rows.beside(stale.keep(stale.values != 0))
            for at, item in enumerate(new.tolist()):
                known[item] = rows.block(slice(at * channels, (at + 1) * channels))
        return CSR.stack(known[item] for item in items.tolist())

    def _differences(self, items: Array, live: bool) -> dict[str, CSR]:
        """The sources of changed items as they are now, less a rated item's old ones."""
        new = self._sources(self._data.describe(items), items, live)
        if not len(rated := np.flatnonzero(~self._is_renewed[items])):
            return new
        old = self._sources(self._data.describe(items[rated], as_built=True), items[rated], live)
        less = {name: each.with_values(-each.values) for name, each in old.items()}
        return {name: new[name].beside(less[name].spread_rows(rated, len(items))) for name in new}

    def _sources(self, described: Descriptions, items: Array, live: bool) -> dict[str, CSR]:
        """For each signal from content, the items like these: as built, or as they are `live`."""
        count, trained, p = self._tags.item_count, self._trained, self._trained.parameters
        vectors, own = trained.space.vectors(described.terms), CSR.diagonal(items, count)
        own, documents, tables = own.keep(items < count), self._mlt.documents, {}
        for signal in trained.frozen_signals:
            table = trained.sources(signal, vectors, described.embeddings, items, exact=True)
            table = table._replace(width=count)
            tables[signal] = table.keep(~self._is_renewed[table.indices]) if live else table
        if live and "cosine" in tables:
            # No profile knows a renewed item, so its cosine stands in for what they would say.
            queries = self._space.vectors(described.terms)
            near = strongest(*self._renewed_postings.under(queries), p.cosine_neighbours, own)
            near = faded_out(near, p.cosine_neighbours)
            tables = {
                signal: table.beside(near if signal == "cosine" else scaled(near, peaks(table)))
                for signal, table in tables.items()
            }
        queries = self._mlt.queries_for(described.tags)
        sides = documents.under(queries) if live else (queries, documents.built)
        top_k = TopK(p.mlt_neighbours, np.ones(count, bool), self._tags.ranks, own)
        return tables | {"mlt": kernels.nearest(*sides, top_k, True)}

    @cached_property
    def _space(self) -> TermSpace:
        return self._trained.space.extended(self._data)

    @cached_property
    def _renewed_postings(self) -> LivePostings:
        tags = self._tags
        changed = self._of_renewed("vectors", lambda items: self._space.vectors(tags.take(items)))
        return LivePostings(CSR.empty(len(tags.terms), tags.item_count), changed, tags.is_retagged)

    def _of_renewed(self, name: str, rows_of: RowsOf) -> ChangedPostings:
        def rows(items: Array) -> CSR:
            renewed = np.flatnonzero(self._is_renewed[items])
            return rows_of(items[renewed]).spread_rows(renewed, len(items))

        return self._tags.changed_postings((name, self._public), rows)

    def _rows_of(self, items: Array) -> Array:
        rows = items[:, None] * self._channels + np.arange(self._channels)
        return rows.ravel().astype(np.int32)


def _column(values: Array) -> CSR:
    return CSR.from_dense(values[:, None])
