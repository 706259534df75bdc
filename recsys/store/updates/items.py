"""Items' columns and tags. What the model has already is only noted as restated."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from recsys.data.changes import Change, Kind
from recsys.data.tags import tag_terms
from recsys.errors import InputError
from recsys.index import bridge
from recsys.index.terms import term
from recsys.store.updates.draft import Draft, key_of
from recsys.tables.columns import ITEMS, TAGS
from recsys.tables.id_lists import as_table
from recsys.tables.ids import UNKNOWN, id_text
from recsys.tables.items import items_table
from recsys.tables.schema import find_column, kind_of, plain
from recsys.tables.sheet import Sheet
from recsys.tables.tags import tags_table


def columns(draft: Draft, source: Any) -> Iterator[Change]:
    """A cell that is left out or empty keeps its value."""
    catalogue, sheet = draft.data.catalogue, _sheet(draft, source)
    kinds = {name: kind for name in catalogue.names if (kind := catalogue.kind(name))}
    table, listed_tags, _ = items_table(sheet, kinds)
    items = [str(item) for item in table.pop("item").tolist()]
    positions = draft.data.find_items(items)
    known = pa.array(positions, mask=positions == UNKNOWN)
    is_same = (positions != UNKNOWN) & np.append(catalogue.listed, False)[positions]
    rows: list[dict[str, Any]] = [{} for _ in items]
    names = catalogue.names
    for written in table:
        name, values = find_column(written, names) or written, pa.array(table[written])
        names = [*names, name]
        if kinds.get(name, kind_of(values.type)) != kind_of(values.type):
            raise InputError(
                f"the column {name} takes a {kinds[name]}, and these rows have "
                f"{values.drop_null()[0].as_py()!r}"
            )
        held = catalogue.column(name).take(known).to_pylist()
        # A catalogue may come again with the odd cells that its build left blank.
        for row in np.flatnonzero(sheet.blanked.get(written, ())).tolist():
            if held[row] is not None or positions[row] == UNKNOWN:
                raise InputError(
                    f"the column {name} takes a {kind_of(values.type)}, "
                    f"and item {items[row]!r} has something else there"
                )
        for row, (value, before) in enumerate(zip(values.to_pylist(), held, strict=True)):
            if value is not None:
                rows[row][name] = value
                is_same[row] &= value == before
    stems = _read_text(draft, [row for row, same in zip(rows, is_same, strict=True) if not same])
    for item, cells, same in zip(items, rows, is_same, strict=True):
        change = draft.change("item", None, item, cells)
        yield _restated(change, *cells) if same else change._replace(stems=stems)
        stems = stems if same else None  # the first change carries those of all
    if listed_tags is not None:
        has_tags_file = "tags" in draft.snapshot.version.record.summary["files"]
        yield from _retagged(draft, "column_tags" if has_tags_file else "tags", _terms(listed_tags))


def tags(draft: Draft, source: Any) -> Iterator[Change]:
    return _retagged(draft, "tags", _read_terms(draft, source))


def added_tags(draft: Draft, source: Any) -> Iterator[Change]:
    for item, terms in _read_terms(draft, source).items():
        yield draft.change("add_tags", None, item, terms)


def _read_text(draft: Draft, rows: list[dict[str, Any]]) -> str | None:
    """Check any vectors, and have Lucene analyse the new words, so that no reader has to."""
    if (text := draft.data.text) is None:
        return None

    def cells(names: Sequence[str]) -> list[str]:
        return [str(row[name]) for row in rows for name in names if name in row]

    if text.embeddings and not text.embeddings.encoder:
        text.embeddings.of_changed(pa.array(cells(text.embeddings.columns), pa.large_string()))
    stems = text.lexicon.unseen(cells(text.prose)) if bridge.usable() else {}
    return json.dumps(stems) if stems else None


def _sheet(draft: Draft, source: Any) -> Sheet:
    if isinstance(source, Mapping):
        if not all(isinstance(columns, Mapping) for columns in source.values()):
            raise InputError("items as a dict must be {item: {column: value}}")
        source = [{**columns, "item": item} for item, columns in source.items()]
    source = as_table(source, ["item", "title"])
    # The export has settled which column is the id, and that a `name` beside the title is none.
    exported = draft.snapshot.version.summary.files.get("items")
    item_name = plain(exported.columns["item"]) if exported else ""
    others = [name for name in draft.data.catalogue.names if name != "title"]
    if "item" in getattr(source, "columns", ()):
        item_name = "item"
    return draft.sheet(source, replace(ITEMS, best={"item": item_name}, others=tuple(others)))


def _read_terms(draft: Draft, source: Any) -> dict[str, list[str]]:
    if not isinstance(source, Mapping):
        return _terms(tags_table(draft.sheet(as_table(source, ["item", "tag"]), TAGS)))
    terms = {id_text(item): tag_terms(tags) for item, tags in source.items()}
    if "" in terms:
        raise InputError("an id is missing")
    return terms


def _terms(table: pd.DataFrame) -> dict[str, list[str]]:
    terms: dict[str, list[str]] = {}
    for item, tag in zip(table["item"].tolist(), table["tag"].tolist(), strict=True):
        terms.setdefault(str(item), []).append(term(tag))
    return terms


def _retagged(draft: Draft, kind: Kind, terms: Mapping[str, list[str]]) -> Iterator[Change]:
    data = draft.data
    held = data.tags.column_counts_of if kind == "column_tags" else data.tags.counts_of
    names = list({name for given in terms.values() for name in given})
    places = dict(zip(names, data.tags.terms.positions(names).tolist(), strict=True))
    for (item, given), at in zip(terms.items(), data.find_items(list(terms)).tolist(), strict=True):
        change = draft.change(kind, None, item, given)
        is_listed = at != UNKNOWN and data.catalogue.listed[at]
        same = is_listed and Counter(places[name] for name in given) == Counter(held(at))
        yield _restated(change) if same else change


def _restated(change: Change, *columns: str) -> Change:
    return change._replace(restated=True, key=key_of(change.kind, change.item, *sorted(columns)))
