"""One consistent view of a model's data, and its making from tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from recsys.data.catalogue import Catalogue
from recsys.data.embeddings import Embeddings
from recsys.data.events import EventLog, logged
from recsys.data.ratings import FIVE_STARS, VISITOR, Histories, Ratings, Scale, in_order
from recsys.data.tags import Tags, term_counts
from recsys.data.text import Descriptions, Text, joined_text, whole
from recsys.errors import UnknownIdError
from recsys.kernels.csr import CSR, Array
from recsys.progress import Progress, silent
from recsys.tables.ids import UNKNOWN, Ids, Positions, id_text

Saved = Mapping[str, Any]
"""What goes into a model's folder, by name: arrays, `CSR`, Arrow tables and JSON values."""

_TEXT = "text."
_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class Dataset:
    users: Ids
    items: Ids
    ratings: Ratings
    tags: Tags
    catalogue: Catalogue
    removed_users: frozenset[int] = frozenset()
    private_columns: frozenset[str] = frozenset()  # in the view of a caller without a token
    log: EventLog | None = None  # of events, during a build
    text: Text | None = None  # None if no column describes the items

    @property
    def content(self) -> Tags:
        """All terms that describe the items."""
        return self.text.content if self.text else self.tags

    @property
    def embeddings(self) -> Embeddings | None:
        return self.text.embeddings if self.text else None

    @classmethod
    def of(
        cls,
        ratings: pd.DataFrame | None,
        tags: pd.DataFrame | None,
        items: pd.DataFrame | None,
        events: bool = False,
        guests: pd.DataFrame | None = None,
    ) -> Dataset:
        """From checked tables. With no ratings, `events` says which kind is to come."""
        user_ids = Ids.of() if ratings is None else Ids.of(ratings["user"])
        naming = (ratings, tags, items, guests)
        item_ids = Ids.of(*(table["item"] for table in naming if table is not None))
        return cls(
            user_ids,
            item_ids,
            _ratings(ratings, user_ids, item_ids, events),
            _tags(tags, item_ids),
            _catalogue(items, item_ids),
        )

    def with_column_tags(self, table: pd.DataFrame) -> Dataset:
        """Knowing that these of its tags came from the items' column, and not from a tags file."""
        counts, _ = term_counts(table, self.items, self.tags.terms)
        return replace(self, tags=replace(self.tags, built_column=counts))

    def with_events(self, events: pd.DataFrame, guests: pd.DataFrame | None) -> Dataset:
        """Knowing the weighted events that its ratings add up, and those of guests."""
        ratings, log = logged(self.ratings, self.users, self.items, events, guests)
        return replace(self, ratings=ratings, log=log)

    def describe(self, items: Array, as_built: bool = False) -> Descriptions:
        tags, terms = (
            each.built.take(items)._replace(width=len(each.terms)) if as_built else each.take(items)
            for each in (self.tags, self.content)
        )
        vectors = None
        if embeddings := self.embeddings:
            vectors = embeddings.built.take(items, axis=0, mode="clip")
            if not as_built and (changed := self.content.is_retagged[items]).any():
                texts = joined_text(self.catalogue, embeddings.columns, items[changed])
                vectors[changed] = embeddings.of_changed(texts)
        return Descriptions(tags, terms, vectors)

    def describe_new(self, tags: Sequence[str], text: str) -> Descriptions:
        """An item with these tags and this description."""
        terms = self.tags.terms.positions(tags)
        counts, vectors = self.tags.rows([Counter(terms[terms != UNKNOWN].tolist())]), None
        if embeddings := self.embeddings:
            vectors = np.zeros_like(embeddings.built[:1])
            if text and embeddings.encoder and self.private_columns.isdisjoint(embeddings.columns):
                vectors = embeddings.encoder.vectors([text])
        return Descriptions(
            counts,
            self.text.counts_for(tags, text, self.private_columns) if self.text else counts,
            vectors,
        )

    def spellings(self, item: int) -> dict[int, str]:
        """An item's terms of content as a person would write them, but for private ones."""
        if self.text is None:
            return {term: self.tags.name(term) for term in self.tags.counts_of(item)}
        spelled = self.text.spellings(self.catalogue, item).items()
        return {at: text for at, (column, text) in spelled if column not in self.private_columns}

    def documents(self, progress: Progress = silent) -> Iterator[tuple[str, list[str]]]:
        """Each item with its tags, as often as it has them, for Lucene."""
        counts, names = self.tags.counts, [str(term) for term in self.tags.terms.values.to_pylist()]
        for start in range(0, counts.height, _BLOCK):
            progress("Indexing", start / counts.height)
            block = counts.block(slice(start, start + _BLOCK))
            tokens = [
                names[term] for term in block.indices.repeat(block.values.astype(int)).tolist()
            ]
            ends = block.sum_rows().cumsum().astype(int).tolist()
            items = self.items.values[start : start + _BLOCK].to_pylist()
            for item, first, last in zip(items, [0, *ends], ends, strict=False):
                yield str(item), tokens[first:last]
        progress("Indexing", 1)

    def to_saved(self) -> Saved:
        guests, text = self.ratings.guests, self.text.to_saved() if self.text else {}
        return {
            "users": pa.table({"id": self.users.built}),
            "ratings": self.ratings.built,
            "times": self.ratings.built_times,
            "counts": self.ratings.built_counts,
            "counted_types": self.ratings.counted_types,
            "guests": guests and guests.ratings,
            "guests.times": guests and guests.times,
            "guests.counts": guests and guests.counts,
            "items": pa.table({"id": self.items.built}),
            "integer_ids": [self.users.integers, self.items.integers],
            "scale": self.ratings.scale,
            "event_types": self.ratings.event_types,
            "terms": pa.table({"id": self.tags.terms.built}),
            "tags": self.tags.built,
            "postings": self.tags.built_postings,
            "tagged_items": self.tags.tagged_items,
            "column_tags": self.tags.built_column,
            "columns": self.catalogue.built,
            "listed": self.catalogue.listed,
            "removed": self.catalogue.removed,
            "has_items_file": self.catalogue.closed,
            **{_TEXT + name: value for name, value in text.items()},
        }

    @classmethod
    def from_saved(cls, saved: Saved) -> Dataset:
        users, items, terms = (
            Ids(whole(saved[name]["id"]), integers)
            for name, integers in zip(
                ("users", "items", "terms"), (*saved["integer_ids"], False), strict=True
            )
        )
        tags = Tags(terms, saved["tags"], saved["postings"], saved["tagged_items"], items.ranks)
        scale = Scale(*saved["scale"]) if saved["scale"] else None
        if guests := saved["guests"]:
            nobody = np.full(guests.height, VISITOR, np.int32)
            guests = Histories(guests, saved["guests.times"], nobody, saved["guests.counts"])
        ratings = Ratings(saved["ratings"], saved["times"], scale, saved["event_types"])
        text = {name.removeprefix(_TEXT): saved[name] for name in saved if name.startswith(_TEXT)}
        return cls(
            users,
            items,
            replace(
                ratings,
                built_counts=saved["counts"],
                counted_types=saved["counted_types"],
                guests=guests,
            ),
            replace(tags, built_column=saved["column_tags"]),
            Catalogue(saved["columns"], saved["listed"], saved["removed"], saved["has_items_file"]),
            text=Text.from_saved(text, items.ranks) if text else None,
        )

    def user(self, user: object) -> int:
        position = self.users.position(user)
        if position == UNKNOWN or position in self.removed_users:
            raise UnknownIdError(f"unknown user {id_text(user)!r}")
        return position

    def item(self, item: object) -> int:
        position = self.items.position(item)
        if position == UNKNOWN or self.catalogue.removed[position]:
            raise UnknownIdError(f"unknown item {id_text(item)!r}")
        return position

    def find_users(self, users: Any) -> Positions:
        """Each user's position, or `UNKNOWN`."""
        found = self.users.positions(users)
        return np.where(np.isin(found, list(self.removed_users)), np.int32(UNKNOWN), found)

    def find_items(self, items: Any) -> Positions:
        """Each item's position, or `UNKNOWN`."""
        found = self.items.positions(items)
        return np.where(self.catalogue.removed[found], np.int32(UNKNOWN), found)


def _ratings(table: pd.DataFrame | None, users: Ids, items: Ids, events: bool) -> Ratings:
    if table is None or table.empty:
        return Ratings(CSR.empty(0, len(items)), None, None if events else FIVE_STARS)
    values = table["rating" if "rating" in table else "weight"].to_numpy(np.float64)
    times = None
    if "timestamp" in table:
        times = table["timestamp"].to_numpy(np.float64)
        known = ~np.isnan(times)  # a row with no time counts as the oldest
        times = np.where(known, times, times[known].min()) if known.any() else None
    rows, columns = users.positions(table["user"]), items.positions(table["item"])
    indptr, order = in_order(rows, columns, times, len(users))
    matrix = CSR(indptr, columns[order], values[order], len(items))
    times = None if times is None else times[order]
    scale = Scale(float(values.min()), float(matrix.values.mean()), float(values.max()))
    return Ratings(matrix, times, scale if "rating" in table else None)


def _tags(table: pd.DataFrame | None, items: Ids) -> Tags:
    if table is None or table.empty:
        return Tags.of(CSR.empty(len(items), 0), Ids.of(), items.ranks)
    return Tags.of(*term_counts(table, items), items.ranks)


def _catalogue(table: pd.DataFrame | None, items: Ids) -> Catalogue:
    removed = np.zeros(len(items), bool)
    if table is None:
        return Catalogue(pa.table({}), ~removed, removed, closed=False)
    rows = np.full(len(items), UNKNOWN)
    rows[items.positions(table["item"])] = np.arange(len(table))
    columns = pa.Table.from_pandas(table.drop(columns="item"), preserve_index=False)
    if columns.num_columns:
        columns = columns.take(pa.array(rows, mask=rows == UNKNOWN)).combine_chunks()
    return Catalogue(columns.replace_schema_metadata(), rows != UNKNOWN, removed, closed=True)
