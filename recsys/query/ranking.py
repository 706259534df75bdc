"""A search's words as queries for Lucene or Solr. docs/queries.md explains the weights."""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate

from recsys.index import analysis
from recsys.index.search import Clauses, Match, Query
from recsys.query import search_fields as fields
from recsys.query.search import Search

_WHOLE_TITLE, _BARE_TITLE, _START_OF_TITLE = 30.0, 10.0, 2.0
_TITLE, _TAGS, _COLUMN = 1.0, 0.4, 0.25  # times BM25
_JOINED, _PREFIX, _TYPO, _SPELLING = 1.5, 0.8, 0.8, 0.8

_MOST_STEMS = 24  # of a run of CJK characters
_MOST_CLAUSES = 900  # Lucene takes 1,024
_MOST_TYPOS = 8  # words


def attempts(
    search: Search, language: str, columns: Sequence[str], private: Collection[str]
) -> Iterator[Query]:
    """Each is to be tried if those before found nothing. `columns` are the searched ones."""
    typed = [*search.needed, *search.welcome]
    if not typed:
        yield None
        return
    weights = {fields.TITLE: _TITLE, fields.TAGS: _TAGS} | {
        fields.column_field(at): _COLUMN for at, name in enumerate(columns) if name not in private
    }
    stems = [each.split()[:_MOST_STEMS] for each in analysis.stems(typed, language)]
    words = ["".join(fields.spelled(word)) or word for word in typed]
    ways = [[*_spellings(words, at), *_stemmed(stems[at], weights)] for at in range(len(words))]
    if search.is_typing:
        ways[-1] += _completions(words[-1])
    # Stop words are needed only where there are no others.
    needed = [at for at in range(len(search.needed)) if stems[at]] or range(len(search.needed))
    as_a_title = list(_as_a_title(search))
    yield Clauses(should=[_all_of(ways, needed), *as_a_title])
    if search.misread:
        raise search.misread
    if needed:
        for at in needed if len(needed) <= _MOST_TYPOS else ():
            ways[at] += _typos(words[at], stems[at], len(needed))
        yield Clauses(should=[_all_of(ways, needed), *as_a_title, *_as_a_mistyped_title(search)])


def _spellings(words: list[str], at: int) -> Iterator[Query]:
    """A word as it is, split in two, or joined with a neighbour."""
    yield Match(fields.JOINED, words[at], _SPELLING, "whole")
    for first in range(max(at - 1, 0), min(at + 1, len(words) - 1)):
        yield Match(fields.JOINED, words[first] + words[first + 1], _JOINED, "whole")


def _stemmed(stems: list[str], weights: dict[str, float]) -> Iterator[Query]:
    def in_any_field(stem: str) -> Query:
        return Clauses(should=[Match(field, stem, weight) for field, weight in weights.items()])

    if stems:
        each = [in_any_field(stem) for stem in stems]
        yield each[0] if len(each) == 1 else Clauses(must=each)


def _completions(word: str) -> Iterator[Query]:
    yield Match(fields.WORDS, word, _PREFIX, "prefix")
    if len(word) > 2:
        yield Match(fields.TAGS, word, _PREFIX * _TAGS, "prefix")


def _typos(word: str, stems: list[str], words: int) -> Iterator[Query]:
    """Each is a search of the vocabulary, so a query of many `words` gets fewer."""
    if len(word) > 2 and not word.isdecimal():
        yield Match(fields.WORDS, word, _TYPO, "typos" if len(word) > 7 and words == 1 else "typo")
        if words <= 2 and stems and len(stems[0]) > 4:
            yield Match(fields.TAGS, stems[0], _TYPO * _TAGS, "typo")


def _as_a_title(search: Search) -> Iterator[Query]:
    if bare := fields.bare_key(search.text):
        yield Match(fields.WHOLE, fields.key(search.text), _WHOLE_TITLE, "whole")
        yield Match(fields.BARE, bare, _BARE_TITLE, "whole")
        if search.is_typing and len(bare) > 2:
            yield Match(fields.BARE, bare, _START_OF_TITLE, "prefix")


def _as_a_mistyped_title(search: Search) -> Iterator[Query]:
    whole, bare = fields.key(search.text), fields.bare_key(search.text)
    if len(bare) > 1:
        yield Match(fields.BARE, bare, _BARE_TITLE, "typo")
    if len(search.needed) > 1 and len(search.needed[0]) <= len("the") + 1:  # it may be an article
        yield Match(fields.WHOLE, whole, _BARE_TITLE, "typo")


def _all_of(ways: list[list[Query]], needed: Collection[int]) -> Query:
    """Each of the first words in any of its ways: as many words as one query can hold."""
    words = [Clauses(should=tuple(each)) for each in ways]
    words = words[: sum(total < _MOST_CLAUSES for total in accumulate(map(_size, words)))]
    must: list[Query] = [word for at, word in enumerate(words) if at in needed]
    return Clauses(must or [None], [word for at, word in enumerate(words) if at not in needed])


def _size(query: Query) -> int:
    return sum(map(_size, (*query.must, *query.should))) if isinstance(query, Clauses) else 1
