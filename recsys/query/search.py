"""What someone typed, as a filter and as queries for Lucene or Solr."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from recsys import limits
from recsys.data.lexicon import words_of
from recsys.errors import InputError
from recsys.index import analysis
from recsys.index.search import Clauses, Match, Query
from recsys.query import search_fields as fields
from recsys.query.parser import checked_text, parse
from recsys.query.tree import And, Node, Or, Tag, Title, Word
from recsys.tables.schema import ColumnKind, find_column

_SYNTAX = re.compile(r"""(?:^|[\s(])[-+!][\w"(]|["“”\\]|&&|\|\||\*(?:[\s)]|$)|[^\W\d]:\S""")
_OPERATOR = re.compile(r"\b(?:AND|OR|NOT)\b")
_BEFORE_A_COLON = re.compile(r"(\w+):")
_MOST_WORDS = 32
_MOST_STEMS = 24  # of a run of CJK characters
_MOST_CLAUSES = 900  # Lucene takes 1,024
_MOST_TYPOS = 8  # words, since each is a search of the vocabulary

_WHOLE_TITLE, _BARE_TITLE, _START_OF_TITLE = 30.0, 10.0, 2.0
_TITLE, _TAGS, _COLUMN = 1.0, 0.4, 0.25  # times BM25
_JOINED, _PREFIX, _TYPO, _SPELLING = 1.5, 1.0, 1.0, 0.3


class Search(NamedTuple):
    filter: Node
    text: str  # all of it, which may be a title
    needed: list[str]  # words
    welcome: list[str]
    is_typing: bool = False  # may the last word be unfinished?
    misread: InputError | None = None  # why it is no filter, though it looks like one

    @classmethod
    def of(cls, text: str, columns: Mapping[str, ColumnKind], private: Collection[str]) -> Search:
        words = words_of(checked_text(text, "query"))
        if len(words) > limits.QUERY_CLAUSES * 2:
            raise InputError(f"the query has more than {limits.QUERY_CLAUSES * 2} words")
        plain = cls(And(()), text, words[:_MOST_WORDS], [], not text[-1:].isspace())
        if words and _is_plain(text, columns):
            return plain
        try:
            query = parse(text, columns, True, private)
        except InputError as error:
            if not words:
                raise
            return plain._replace(misread=error)  # as with `mission:impossible`
        parts = query.parts if isinstance(query, And) else (query,)
        loose = [
            part
            for part in parts
            if isinstance(part, Word) and part.is_loose and words_of(part.text)
        ]
        rest = And(tuple(part for part in parts if part not in loose))
        needed, welcome = " ".join(part.text for part in loose), " ".join(_wanted(rest))
        needed_words, welcome_words = (words_of(each)[:_MOST_WORDS] for each in (needed, welcome))
        return cls(rest, f"{needed} {welcome}", needed_words, welcome_words)

    def attempts(
        self, language: str, columns: Sequence[str], private: Collection[str]
    ) -> Iterator[Query]:
        """Each is tried if those before found nothing. `columns` are the searched ones."""
        typed = [*self.needed, *self.welcome]
        if not typed:
            yield None
            return
        stemmed = {fields.TITLE: _TITLE, fields.TAGS: _TAGS} | {
            fields.column_field(at): _COLUMN
            for at, name in enumerate(columns)
            if name not in private
        }
        stems = [each.split()[:_MOST_STEMS] for each in analysis.stems(typed, language)]
        plain = ["".join(fields.spelled(word)) or word for word in typed]
        # Stop words are needed only where there are no others.
        needed = [at for at in range(len(self.needed)) if stems[at]] or range(len(self.needed))

        def word(at: int, typos: bool) -> Query:
            ways: list[Query] = [Match(fields.WORDS, plain[at], _SPELLING, "whole")]
            in_any_field = [
                Clauses(should=[Match(field, stem, weight) for field, weight in stemmed.items()])
                for stem in stems[at]
            ]
            ways += [Clauses(must=in_any_field)] if in_any_field else []
            ways.append(Match(fields.JOINED, plain[at], _JOINED, "whole"))
            for start in range(max(at - 1, 0), min(at + 1, len(typed) - 1)):
                pair = plain[start] + plain[start + 1]
                ways += [
                    Match(field, pair, _JOINED, "whole") for field in (fields.WORDS, fields.JOINED)
                ]
            if self.is_typing and at == len(typed) - 1:
                ways.append(Match(fields.WORDS, plain[at], _PREFIX, "prefix"))
                if len(plain[at]) > 2:
                    ways.append(Match(fields.JOINED, plain[at], _PREFIX / 2, "prefix"))
                    ways.append(Match(fields.TAGS, plain[at], _PREFIX * _TAGS, "prefix"))
            if typos and len(plain[at]) > 2 and not plain[at].isdecimal():
                ways.append(
                    Match(fields.WORDS, plain[at], _TYPO, "typos" if len(plain[at]) > 7 else "typo")
                )
                ways += [
                    Match(fields.TAGS, stem, _TYPO * _TAGS, "typo")
                    for stem in stems[at][:1]
                    if len(stem) > 4
                ]
            return Clauses(should=ways)

        for typos in (False, True)[: 1 + bool(needed)]:
            loose = needed if typos and len(needed) <= _MOST_TYPOS else ()
            words = _affordable([word(at, at in loose) for at in range(len(typed))])
            must = [each for at, each in enumerate(words) if at in needed]
            should = [each for at, each in enumerate(words) if at not in needed]
            yield Clauses(should=[Clauses(must or [None], should), *self._as_a_title(typos)])
            if self.misread:
                raise self.misread

    def _as_a_title(self, typos: bool) -> Iterator[Match]:
        whole, bare = fields.key(self.text), fields.bare_key(self.text)
        if not whole or not bare:
            return
        yield Match(fields.WHOLE, whole, _WHOLE_TITLE, "whole")
        yield Match(fields.BARE, bare, _BARE_TITLE, "whole")
        if self.is_typing and len(bare) > 2:
            yield Match(fields.BARE, bare, _START_OF_TITLE, "prefix")
        if typos and len(bare) > 1:
            yield Match(fields.BARE, bare, _BARE_TITLE, "typo")
            if len(whole) > 2:
                yield Match(fields.WHOLE, whole, _BARE_TITLE, "typo")


def _is_plain(text: str, columns: Collection[str]) -> bool:
    """`Alien: Covenant` is a title, and so is `TEACUP AND SAUCER`."""
    named = _BEFORE_A_COLON.findall(text)
    if _SYNTAX.search(text) or any(find_column(name, [*columns, "tag", "tags"]) for name in named):
        return False
    return not _OPERATOR.search(text) or _OPERATOR.sub("", text).isupper()


def _wanted(query: Node) -> Iterator[str]:
    """What a filter looks for, and not what it leaves out."""
    match query:
        case Word(text) | Tag(text) | Title(text):
            yield text
        case And(parts) | Or(parts):
            for part in parts:
                yield from _wanted(part)


def _affordable(words: list[Query]) -> list[Query]:
    """The first words, as many as one query can hold."""

    def size(query: Query) -> int:
        return sum(map(size, (*query.must, *query.should))) if isinstance(query, Clauses) else 1

    return [
        word
        for word, total in zip(words, accumulate(map(size, words)), strict=True)
        if total < _MOST_CLAUSES
    ]
