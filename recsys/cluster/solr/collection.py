"""One published collection. An answer keeps to one, so it cannot mix two versions."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from recsys.cluster.solr import fields, filters
from recsys.cluster.solr.client import Client
from recsys.cluster.solr.syntax import any_of, neither
from recsys.engine.histories import Given, entries
from recsys.errors import AccessError, ModelError, UnknownIdError
from recsys.query.columns import Schema
from recsys.query.parser import parse
from recsys.query.public import private_columns
from recsys.requests import History, Popular, Rank, Recommend, Search, Similar
from recsys.tables.id_lists import IdReader
from recsys.tables.ids import id_array

Document = dict[str, Any]
IDS = IdReader()


class TopK(NamedTuple):
    """What a list may hold, as Solr's filter queries."""

    n: int
    filters: list[str]
    with_records: bool = False

    def also(self, *filters: str) -> TopK:
        return self._replace(filters=[*self.filters, *filters])


@dataclass(frozen=True)
class Collection:
    client: Client
    manifest: fields.Manifest
    documents: Mapping[str, Document]  # those that were asked for, by id
    public_columns: Sequence[str] | None = None  # besides the usual, for a caller with no token

    @classmethod
    def read(cls, client: Client, name: str, ids: Sequence[str] = (), fl: str = "") -> Collection:
        """What a collection or alias holds now, and the fields `fl` of some of its documents."""
        params = {
            "q": any_of("id", [fields.MANIFEST_ID, *ids]),
            "fl": f"id,manifest,{fl}",
            "rows": len(ids) + 1,
        }
        documents = {found["id"]: found for found in client.select(name, params)["docs"]}
        if fields.MANIFEST_ID not in documents:
            raise ModelError(f"Solr's collection {name} was not made by `recsys publish`")
        manifest = json.loads(documents[fields.MANIFEST_ID]["manifest"])
        if manifest["format"] != fields.FORMAT:
            raise ModelError(f"{name} was published by another version of recsys: publish it again")
        return cls(client, fields.Manifest(**manifest), documents)

    def view(self, of_hybrid: bool = False) -> str:
        """What the names of this caller's fields start with."""
        if self.public_columns is None:
            return ""
        if self.manifest.public_hybrid is None:
            raise AccessError("until the model is published again, this shows what users liked")
        return self.manifest.public_hybrid if of_hybrid else fields.PUBLIC

    @property
    def private_columns(self) -> frozenset[str]:
        named = self.public_columns
        return frozenset() if named is None else private_columns(self.manifest.columns, named)

    def item(self, text: str) -> Document:
        if (document := self.documents.get(fields.key(text))) is None:
            raise UnknownIdError(f"unknown item {text!r}")
        return document

    @property
    def schema(self) -> Schema:
        return Schema(self.manifest.columns, self.private_columns)

    def entries(self, history: History) -> dict[str, Given]:
        return entries(history, self.manifest.scale is None, self.manifest.usual_event)

    def passing(self, where: str) -> str:
        return filters.compiled(parse(where, self.manifest.columns, private=self.private_columns))

    def top_k(
        self, options: Similar | Recommend | Popular | Search, banned: Iterable[str] = ()
    ) -> TopK:
        """As `engine.selection.of_items`."""
        queries = ["listed:true"]
        if options.where is not None:
            queries.append(self.passing(options.where))
        if options.among is not None:
            queries.append(any_of("id", _keys(options.among)))
        excluded = [] if options.exclude is None else _keys(options.exclude)
        if excluded := [*excluded, *map(fields.key, banned)]:
            queries.append(neither(any_of("id", excluded)))
        return TopK(min(int(options.n), self.manifest.item_count), queries, needs_records(options))

    def best(self, top_k: TopK, query: str, score: str) -> list[Document]:
        """The matches of `query` by a function of their fields, which each gets as `value`."""
        return self.ranked(top_k, q=query, s=score, sort="$s desc,rank asc", fl="value:$s")

    def ranked(self, top_k: TopK, fl: str, **params: str) -> list[Document]:
        fixed = {"fq": top_k.filters, "rows": top_k.n, "minExactCount": top_k.n}
        request = {**params, **fixed, "fl": f"item,title,rank,{'record,' * top_k.with_records}{fl}"}
        return self.client.select(self.manifest.collection, request)["docs"]


def needs_records(options: Similar | Recommend | Popular | Search | Rank) -> bool:
    return options.fields is not None or options.limit_per is not None


def _keys(values: Any) -> list[str]:
    ids = id_array(IDS.ids(values, "item"))
    return [fields.key(text) for text in ids.cast(pa.large_string()).to_pylist()]
