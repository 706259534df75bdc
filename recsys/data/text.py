"""All that describes the items as one vocabulary: tags, stems of words, and values of columns.

A term is spelled `field:term`, with the number of its field.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys import limits
from recsys.data.catalogue import Catalogue
from recsys.data.embeddings import Embeddings
from recsys.data.fields import Field, values
from recsys.data.lexicon import Lexicon, without_markup, words_of
from recsys.data.tags import Tags, row_counts
from recsys.kernels.csr import CSR, Array
from recsys.tables.ids import Ids

TAG_FIELDS = (Field("tags", "tags"), Field("column tags", "tags"))
"""Where tags come from a file and from a column, such as genres, the second has the column's."""

Part = tuple[CSR, pa.Array]
"""Counts in one field, and the term of each of their columns."""

_TEXT = pa.large_string()
_BLOCK = 50_000


class Descriptions(NamedTuple):
    """Some items as the measures of content see them, a row each. They need not be the model's."""

    tags: CSR  # over the terms of the tags
    terms: CSR  # over those of all content
    embeddings: Array | None

    def block(self, rows: slice) -> Descriptions:
        vectors = None if self.embeddings is None else self.embeddings[rows]
        return Descriptions(self.tags.block(rows), self.terms.block(rows), vectors)


@dataclass(frozen=True, eq=False)
class Text:
    fields: Sequence[Field]
    lexicon: Lexicon
    content: Tags
    embeddings: Embeddings | None = None

    @classmethod
    def of(cls, columns: Sequence[Field], language: str, tags: Tags, catalogue: Catalogue) -> Text:
        prose = (
            text for name, kind in columns if kind == "words" for text in catalogue.texts(name)
        )
        text = cls([*TAG_FIELDS, *columns], Lexicon.of(language, prose), tags)
        return text.with_tags(tags, catalogue)

    def with_tags(self, tags: Tags, catalogue: Catalogue) -> Text:
        """As if it had been built with these."""
        counts, names = _joined(self._parts(tags, catalogue, np.arange(tags.item_count)))
        terms = Ids.of(names)
        counts = _renumbered(counts, terms.positions(names), len(terms))
        return replace(self, content=Tags.of(counts, terms, tags.ranks))

    @property
    def prose(self) -> list[str]:
        return [name for name, kind in self.fields if kind == "words"]

    @property
    def columns(self) -> set[str]:
        """Those of the catalogue that it reads."""
        embedded = self.embeddings.columns if self.embeddings else ()
        return {*(name for name, kind in self.fields if kind != "tags"), *embedded}

    def after(self, tags: Tags, catalogue: Catalogue, changed: Array) -> Text:
        """With the terms that the `changed` items have now."""
        old = self.content
        counts, names = _joined(self._parts(tags, catalogue, changed))
        terms = old.terms.extended(names := names.to_pylist())
        counts, edits = _renumbered(counts, terms.positions(names), len(terms)), dict(old.edits)
        for row, item in enumerate(changed.tolist()):
            edits[item] = {} if catalogue.removed[item] else row_counts(counts, row)
            is_built = item < old.built.height and not self.embeddings
            if is_built and edits[item] == row_counts(old.built, item):
                del edits[item]
        return replace(self, content=replace(old, terms=terms, ranks=tags.ranks, edits=edits))

    def counts_for(self, tags: Sequence[str], text: str, private: Collection[str]) -> CSR:
        """One row, for an item with these tags and with this text in each field of words.

        It leaves out the `private` columns, whose words could otherwise be found by trying.
        """
        stems = self.lexicon.knowing(self.lexicon.unseen([text])).stemmed([text])[0].split()
        given = {"tags": tags, "words": stems, "values": ()}  # a tag is known in one field only
        names = [
            f"{at}:{term}"[: limits.ID_LENGTH]
            for at, field in enumerate(self.fields)
            if field.kind == "tags" or field.name not in private
            for term in given[field.kind]
        ]
        terms, counts = np.unique(self.content.terms.positions(names), return_counts=True)
        return CSR.single(terms, counts, len(self.content.terms)).keep(terms >= 0)

    def spellings(self, catalogue: Catalogue, item: int) -> dict[int, tuple[str, str]]:
        """For each of an item's terms, its column and its spelling there; no column for a tag."""
        texts = (text for name in self.prose for text in catalogue.texts(name, np.array([item])))
        by_word = self.lexicon.stems_by_word([word for text in texts for word in words_of(text)])
        words = {stem: word for word in reversed(by_word) for stem in by_word[word].split()}
        spelled = {}
        for term in self.content.counts_of(item):
            at, _, text = self.content.name(term).partition(":")
            name, kind = self.fields[int(at)]
            word = words.get(text, text) if kind == "words" else text
            # A word of CJK is a whole run of characters, of which its terms say more.
            spelled[term] = name * (kind != "tags"), text if word >= "\u2e80" else word
        return spelled

    def to_saved(self) -> Mapping[str, Any]:
        lexicon, content = self.lexicon, self.content
        return {
            "fields": self.fields,
            "language": lexicon.language,
            "lexicon": pa.table({"word": lexicon.words.built, "stems": lexicon.stems}),
            "terms": pa.table({"id": content.terms.built}),
            "counts": content.built,
            "postings": content.built_postings,
            "described_items": content.tagged_items,
            **(self.embeddings.to_saved() if self.embeddings else {}),
        }

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any], ranks: Array) -> Text:
        words, stems, terms = map(whole, (*saved["lexicon"].columns, saved["terms"]["id"]))
        return cls(
            [Field(*each) for each in saved["fields"]],
            Lexicon(saved["language"], Ids(words), stems),
            Tags(Ids(terms), saved["counts"], saved["postings"], saved["described_items"], ranks),
            Embeddings.from_saved(saved) if "embeddings" in saved else None,
        )

    def _parts(self, tags: Tags, catalogue: Catalogue, items: Array) -> Iterator[Part]:
        counts = tags.take(items)
        used = np.unique(counts.indices)
        of_column = tags.are_of_column(used)
        for terms in (used[~of_column], used[of_column]):
            yield counts.columns(terms), tags.terms.values.take(terms)
        for name, kind in self.fields[len(TAG_FIELDS) :]:
            if kind == "words":
                terms, rows = self._stems(catalogue, name, items)
            else:
                terms, rows = values(catalogue.column(name).take(items))
            coded = terms.dictionary_encode()
            entries = rows.to_numpy(), coded.indices.to_numpy(), np.ones(len(rows))
            yield CSR.of(*entries, (len(items), len(coded.dictionary))), coded.dictionary

    def _stems(self, catalogue: Catalogue, name: str, items: Array) -> tuple[pa.Array, pa.Array]:
        """All stems in a column, and the row of each."""
        blocks = np.array_split(items, len(items) // _BLOCK + 1)
        stemmed = [
            pa.array(self.lexicon.stemmed(catalogue.texts(name, rows)), _TEXT) for rows in blocks
        ]
        lists = pc.ascii_split_whitespace(pa.concat_arrays(stemmed))
        real = pc.not_equal(lists.flatten(), "")
        return lists.flatten().filter(real), pc.list_parent_indices(lists).filter(real)


def field_numbers(terms: pa.Array) -> Array:
    numbers = pc.list_element(pc.split_pattern(terms.cast(_TEXT), ":", max_splits=1), 0)
    return numbers.cast(pa.int32()).to_numpy().copy()


def joined_text(catalogue: Catalogue, columns: Sequence[str], items: Array) -> pa.Array:
    """What a text model reads of each item."""
    rows = zip(
        *(catalogue.texts(name, items) for name in columns), [None] * len(items), strict=True
    )
    return pa.array([without_markup("\n".join(filter(None, row))).strip() for row in rows], _TEXT)


def whole(column: pa.ChunkedArray) -> pa.Array:
    """Without a copy, where it is in one piece."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _joined(parts: Iterator[Part]) -> Part:
    counts, names = None, []
    for at, (part, terms) in enumerate(parts):
        counts = part if counts is None else counts.side_by_side(part)
        named = pc.utf8_replace_slice(terms.cast(_TEXT), 0, 0, f"{at}:")
        names.append(pc.utf8_rtrim(pc.utf8_slice_codeunits(named, 0, limits.ID_LENGTH), " \t"))
    assert counts is not None
    return counts, pa.concat_arrays(names)


def _renumbered(counts: CSR, terms: Array, width: int) -> CSR:
    return CSR.of(counts.entry_rows, terms[counts.indices], counts.values, (counts.height, width))
