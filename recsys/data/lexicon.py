"""Text as words, and words as stems.

Lucene analyses each distinct word once, when it is written. So reading a model needs no Java.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from unicodedata import category, normalize

import pyarrow as pa

from recsys.index import analysis
from recsys.tables.ids import UNKNOWN, Ids

LONGEST_WORD = 200
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>|&#?\w+;")
_LONE_APOSTROPHES = re.compile(r"'(?:(?![^ '])|(?<![^ ']'))")


class _WordCharacters(dict[int, str]):
    """For `str.translate`. `\\w` would cut a word of Hindi at each of its vowel signs."""

    def __missing__(self, code: int) -> str:
        self[code] = chr(code) if category(chr(code))[0] in "LNM" else " "
        return self[code]


_IN_WORDS = _WordCharacters(dict.fromkeys(map(ord, "'\u2019"), "'"))


def without_markup(text: str) -> str:
    return _MARKUP.sub(" ", text)


def words_of(text: str | None) -> list[str]:
    """In lower case."""
    plain = normalize("NFKC", without_markup(text or "")).lower().translate(_IN_WORDS)
    words = _LONE_APOSTROPHES.sub(" ", plain).split()
    is_short = max(map(len, words), default=0) <= LONGEST_WORD
    return words if is_short else [word[:LONGEST_WORD] for word in words]


@dataclass(frozen=True, eq=False)
class Lexicon:
    language: str
    words: Ids = field(default_factory=Ids.of)
    stems: pa.Array = field(default_factory=lambda: pa.array([], pa.large_string()))  # by word
    added: Mapping[str, str] = field(default_factory=dict)  # stems by word, since the build

    @classmethod
    def of(cls, language: str, texts: Iterable[str | None]) -> Lexicon:
        words = Ids.of(pa.array(_distinct(texts), pa.large_string()))
        stems = analysis.stems(words.built.cast(pa.large_string()).to_pylist(), language)
        return cls(language, words, pa.array(stems, pa.large_string()))

    def unseen(self, texts: Iterable[str | None]) -> dict[str, str]:
        """Lucene's stems for the words that are new here."""
        words = _distinct(texts)
        places = zip(words, self.words.positions(words), strict=True)
        new = [word for word, at in places if at == UNKNOWN and word not in self.added]
        return dict(zip(new, analysis.stems(new, self.language), strict=True))

    def knowing(self, stems: Mapping[str, str]) -> Lexicon:
        return replace(self, added={**self.added, **stems}) if stems else self

    def stems_by_word(self, words: Sequence[str]) -> dict[str, str]:
        """With spaces between. A word that was never analysed is its own stem."""
        places = self.words.positions(pa.array(words) if len(words) > 1000 else words)
        known = self.stems.take(pa.array(places, mask=places == UNKNOWN)).to_pylist()
        return {
            word: self.added.get(word, word) if stems is None else stems
            for word, stems in zip(words, known, strict=True)
        }

    def stemmed(self, texts: Iterable[str | None]) -> list[str]:
        """Each text as its stems, with spaces between."""
        rows = [words_of(text) for text in texts]
        stems = self.stems_by_word(list(set().union(*rows))).__getitem__
        return [" ".join(map(stems, row)) for row in rows]


def _distinct(texts: Iterable[str | None]) -> list[str]:
    found: set[str] = set()
    for text in texts:
        found.update(words_of(text))
    return sorted(found)
