"""What someone typed, as a filter and the words to rank by."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from recsys import limits
from recsys.data.lexicon import words_of
from recsys.errors import InputError
from recsys.query.parser import checked_text, parse
from recsys.query.tree import And, Node, Or, Tag, Title, Word
from recsys.tables.schema import ColumnKind, find_column

_SYNTAX = re.compile(
    r"""(?:^|[\s(])[-+!][\w"(]|(?:^|[\s(:])["“]|\\|&&|\|\||\*(?:[\s)]|$)|[^\W\d]:\S"""
)
_OPERATOR = re.compile(r"\b(?:AND|OR|NOT)\b")
_BEFORE_A_COLON = re.compile(r"(\w+):")
_MOST_WORDS = 32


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
            if not words or not _is_plain(text.replace(":", ": "), columns):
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
