"""A model as Solr's documents: its items, its tags and a manifest. Nothing of any user's."""

import json
from dataclasses import asdict
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_json

from recsys import kernels
from recsys.cluster.solr import fields
from recsys.cluster.solr.collection import Document
from recsys.cluster.solr.filters import number
from recsys.engine.columns import item_records
from recsys.index.search import BOOST
from recsys.kernels.csr import CSR
from recsys.methods.hybrid.method import Hybrid
from recsys.methods.hybrid.related import TAIL, Related
from recsys.query import search_fields
from recsys.store.live import Snapshot
from recsys.tables.schema import folded

_HIGH_PRIORS = 200
_LINK_ROWS = 4096


class Documents:
    def __init__(self, now: Snapshot) -> None:
        self._now, self._data = now, now.data
        data, mlt = now.data, now.model.mlt
        self._items = data.items.values.cast(pa.large_string())
        self._terms = data.tags.terms.values.cast(pa.large_string())
        item_keys, term_keys = _keys(self._items), _keys(self._terms)
        # For each field of weights: a row for each item, and the key of each column.
        self._weights = {
            "neighbour_of": (mlt.neighbours.transposed(), item_keys),
            "tag_weights": (mlt.documents.whole().transposed(), term_keys),
            "mlt_query": (mlt.queries, term_keys),
        }
        if now.model.has_related:
            related, every = (
                cast(Related, now.model.similarity("related")),
                np.arange(len(data.items)),
            )
            # By number, since a term may be the value of a private column.
            numbers = pa.array(np.arange(len(data.content.terms))).cast(pa.large_string())
            queries = related.relating.space.vectors(data.content.counts)
            self._weights |= {
                "related_to": (related.kept(every).transposed(), item_keys),
                "content_weights": (related.relating.postings.whole().transposed(), numbers),
                "content_query": (queries.with_values(queries.values * TAIL), numbers),
            }
        self._boosts = search_fields.boosts(now.model.public_likes)
        self._numbers = {
            name: data.catalogue.numbers(name)
            for name, kind in data.catalogue.kinds.items()
            if kind != "text"
        }
        self._keys = item_keys
        self._public = now.public().model
        self._views: dict[str, Any] = {}
        if "hybrid" in now.model.trained:
            self._views = {
                "": now.model.method("hybrid"),
                fields.PUBLIC: self._public.method("hybrid"),
            }
            if not now.model.trained["hybrid"]["has_rare_items"]:
                del self._views[fields.PUBLIC]
        self._hybrid = self._views.get("")
        for view, hybrid in self._views.items():
            for channel in range(hybrid.weighting.channels):
                incoming = _item_weights(hybrid, channel).transposed()
                self._weights[fields.links_field(view, channel)] = incoming, item_keys

    @property
    def count(self) -> int:
        """The manifest included."""
        return int((~self._data.catalogue.removed).sum()) + len(self._terms) + 1

    def items(self, rows: slice) -> list[Document]:
        data, catalogue = self._data, self._data.catalogue
        records = item_records(data, np.arange(rows.start, rows.stop), catalogue.names)
        columns = {
            "id": self._keys[rows],
            "item": self._items[rows],
            "title": catalogue.column("title")[rows].cast(pa.large_string()),
            "record": [to_json(each, inf_nan_mode="strings").decode() for each in records],
            "listed": catalogue.listed[rows],
            "rank": data.items.ranks[rows],
            "recent_fans": self._now.model.popularity.recent[rows],
            "public_recent_fans": self._public.popularity.recent[rows],
            **{
                f"{view}{name}": getattr(hybrid, name)[rows]
                for view, hybrid in self._views.items()
                for name in ("prior", "repeat_prior")
            },
            "tags": _by_row(tags := data.tags.counts.block(rows), self._terms.take(tags.indices)),
            "title_words": [
                words and fields.ended(words) for words in catalogue.title_words[rows].to_pylist()
            ],
            **{name: _weighted(m.block(rows), keys) for name, (m, keys) in self._weights.items()},
            **self._filter_columns(rows),
            **self._search_fields(rows),
        }
        return pa.table(columns).filter(~catalogue.removed[rows]).to_pylist()

    def tags(self, rows: slice) -> list[Document]:
        frequencies = self._data.tags.document_frequency[rows].tolist()
        return [
            {"id": fields.tag_id(term), "frequency": frequency}
            for term, frequency in zip(self._terms[rows].to_pylist(), frequencies, strict=True)
        ]

    def manifest(self, collection: str) -> Document:
        data, version, scale = self._data, self._now.version, self._data.ratings.scale
        priors = self._hybrid.prior[data.catalogue.listed] if self._hybrid else np.empty(0)
        manifest = fields.Manifest(
            format=fields.FORMAT,
            collection=collection,
            version=version.path.name,
            built_at=version.record.built_at,
            data_at=version.record.data_at,
            id_type=str(data.items.values.type),
            item_count=len(data.items),
            tagged_items=data.tags.tagged_items,
            has_tags=bool(len(data.tags.terms)),
            listed_items=int(data.catalogue.listed.sum()),
            columns=data.catalogue.kinds,
            scale=None if scale is None else [scale.low, scale.high],
            settings=version.settings.model_dump() | {"measure": self._now.model.default_measure},
            weighting=asdict(self._hybrid.weighting) if self._hybrid else None,
            prior_bar=float(np.sort(priors)[-_HIGH_PRIORS:][0]) if len(priors) else 0.0,
            mixed_ids=data.items.mixed,
            public_hybrid=fields.PUBLIC if fields.PUBLIC in self._views else "",
            repeats=self._hybrid and self._hybrid.repeats and self._hybrid.repeats._asdict(),
            counted_types=len(data.ratings.counted_types),
            usual_event=self._now.model.usual_event,
            popular="recent_fans",
            has_related=self._now.model.has_related,
            searched_columns=search_fields.searched_columns(data),
            dtypes={
                name: str(data.catalogue.take(name, np.arange(0)).dtype)
                for name in ("title", *data.catalogue.names)
            },
        )
        return {"id": fields.MANIFEST_ID, "manifest": json.dumps(asdict(manifest))}

    def _search_fields(self, rows: slice) -> dict[str, Any]:
        items, language = np.arange(rows.start, rows.stop), self._now.model.settings.language
        [(texts, boosts)] = search_fields.documents(self._data, items, language, self._boosts)
        return {fields.search_field(name): each for name, each in texts.items()} | {BOOST: boosts}

    def _filter_columns(self, rows: slice) -> dict[str, Any]:
        catalogue, columns = self._data.catalogue, {}
        for name, kind in catalogue.kinds.items():
            if kind != "text":
                numbers = self._numbers[name][rows].tolist()
                values = [None if np.isnan(value) else number(value) for value in numbers]
            else:
                lower = folded(catalogue.column(name)[rows])
                values = pc.utf8_slice_codeunits(lower, 0, fields.VALUE_LENGTH)
            columns[fields.column_field(name, kind)] = values
        return columns


def _item_weights(hybrid: Hybrid, channel: int) -> CSR:
    """Sources x targets, live changes included."""

    def block(items: slice) -> CSR:
        table = hybrid.item_weights(
            np.arange(items.start, items.stop) * hybrid.weighting.channels + channel
        )
        return table.with_values(table.values.astype(np.float32)).keep(table.values != 0)

    return CSR.stack(kernels.in_blocks(block, len(hybrid.prior), _LINK_ROWS))


def _keys(texts: pa.Array) -> pa.Array:
    return pa.array(map(fields.key, texts.to_pylist()), pa.large_string())


def _by_row(matrix: CSR, entries: pa.Array) -> pa.Array:
    return pa.LargeListArray.from_arrays(matrix.indptr, entries)


def _weighted(matrix: CSR, keys: pa.Array) -> pa.Array:
    """Each row as `key|weight key|weight`."""
    weights = pa.array(matrix.values.astype(np.float32)).cast(keys.type)
    bar, space = (pa.scalar(text, keys.type) for text in "| ")
    entries = pc.binary_join_element_wise(keys.take(matrix.indices), weights, bar)
    return pc.binary_join(_by_row(matrix, entries), space)
