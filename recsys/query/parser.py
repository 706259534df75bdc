"""Lucene's query syntax, read as people mean it.

query  = either+                  all of them: `a OR b -c` is `(a OR b) AND NOT c`
either = both (OR both)*
both   = clause (AND clause)*
clause = (NOT | - | +)* [column:] ( "(" query ")" | range | phrase | word )
"""

import re
from collections.abc import Callable, Collection, Mapping
from typing import NoReturn

from recsys import limits
from recsys.errors import InputError
from recsys.query import values
from recsys.query.columns import Schema
from recsys.query.tree import And, Node, Not, Or, Word
from recsys.tables.schema import ColumnKind

_WORD = r'(?:\\.|[^\s()\[\]{}"“”:\\^~])'
_QUOTED = r'["“](?:\\.|[^"”\\])*["”]'
_END = rf"({_QUOTED}|[^\s\]}}]+)"
_RANGE = rf"([\[{{])\s*{_END}\s+(?:TO|to)\s+{_END}\s*([\]}}])"
_VALUE = rf"{_QUOTED}|(?:{_WORD}|(?<=\d):(?=\d))+"
_SPACES = re.compile(r"\s*")
_COMPARISONS = {">": "{]", ">=": "[]", "<": "[}", "<=": "[]"}


def parse(
    text: str,
    columns: Mapping[str, ColumnKind],
    search: bool = False,
    private: Collection[str] = (),
) -> Node:
    """A bare word is a tag; in a search it may also be a word of the title.

    The caller may not name the `private` columns.
    """
    checked_text(text, "query")
    return _Parser(text, columns, search, private).parse()


def checked_text(text: object, name: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"a {name} must be text, not {type(text).__name__}")
    if len(text) > limits.QUERY_LENGTH:
        raise InputError(f"the {name} is longer than {limits.QUERY_LENGTH:,} characters")
    if re.search("[\ud800-\udfff]", text):
        raise InputError(f"the {name} is not valid text")
    return text


class _Parser:
    def __init__(
        self, text: str, columns: Mapping[str, ColumnKind], search: bool, private: Collection[str]
    ) -> None:
        self._private = private
        self._text, self._columns, self._search = text, columns, search
        self._at = self._clauses = self._depth = 0

    def parse(self) -> Node:
        query = self._query(None) if self._text.strip() else And(())
        if not self._peek(r"\Z"):
            self._fail("a ) has no (")
        return query

    def _query(self, column: str | None) -> Node:
        parts = [self._either(column)]
        while not self._peek(r"\)|\Z"):
            parts.append(self._either(column))
        return parts[0] if len(parts) == 1 else And(tuple(parts))

    def _either(self, column: str | None) -> Node:
        return self._joined(Or, r"OR(?![^\s(\"])|\|\|", lambda: self._both(column))

    def _both(self, column: str | None) -> Node:
        return self._joined(And, r"AND(?![^\s(\"])|&&", lambda: self._clause(column))

    def _joined(self, node: type[And | Or], operator: str, part: Callable[[], Node]) -> Node:
        parts = [part()]
        while self._take(operator):
            parts.append(part())
        return parts[0] if len(parts) == 1 else node(tuple(parts))

    def _clause(self, column: str | None) -> Node:
        self._clauses += 1
        if self._clauses > limits.QUERY_CLAUSES:
            raise InputError(f"the query has more than {limits.QUERY_CLAUSES} clauses")
        if self._take(r"\*:\*") or (self._search and self._take(r"[-+!&:](?=\s|\Z)")):
            return And(())
        negated, numeric = False, column is not None and self._columns.get(column) == "number"
        while sign := self._take(r"NOT(?![^\s(\"])|[+!]|-" + (r"(?![\d.])" if numeric else "")):
            negated ^= sign[0] != "+"
        if column is None and (field := self._peek(rf"({_QUOTED}|{_WORD}+):(\s)?")):
            # In a search, `Alien: Covenant` and `3:10` are titles.
            column = self._column(
                _unquoted(field[1]), self._search and bool(field[2] or field[1].isdecimal())
            )
            self._at = self._at if column is None else field.end()
        clause = self._group(column) if self._take(r"\(") else self._value(column)
        return Not(clause) if negated else clause

    def _column(self, name: str, may_be_word: bool) -> str | None:
        try:
            return Schema(self._columns, self._private).column(name, "the query")
        except InputError as error:
            if may_be_word:
                return None
            raise InputError(f"{error} (put quotes around a tag that holds a colon)") from None

    def _group(self, column: str | None) -> Node:
        self._depth += 1
        if self._depth > limits.QUERY_DEPTH:
            raise InputError(f"the query has brackets more than {limits.QUERY_DEPTH} deep")
        query = self._query(column)
        self._depth -= 1
        if not self._take(r"\)"):
            self._fail("a ( is not closed")
        return query

    def _value(self, column: str | None) -> Node:
        if column and (found := self._take(_RANGE)):
            low, high = _unquoted(found[2]), _unquoted(found[3])
            return values.between(column, self._columns[column], low, high, found[1] + found[4])
        comparison = self._take(r"[<>]=?") if column else None
        if self._peek(r"(AND|OR)(?![^\s(\"])") or not (found := self._take(_VALUE)):
            self._fail(self._what_is_wrong())
        prefix = re.search(r"(?<!\\)\*$", found[0]) is not None
        if found[0][0] not in '"“' and re.search(r"(?<!\\)\*.", found[0]) and not self._search:
            self._fail("* can only end a word; put quotes around a tag that holds one")
        text = _unquoted(found[0][:-1] if prefix else found[0])
        if column and comparison:
            low, high = (text, "*") if ">" in comparison[0] else ("*", text)
            return values.between(
                column, self._columns[column], low, high, _COMPARISONS[comparison[0]]
            )
        if column:
            return values.equal(column, self._columns[column], text, prefix)
        if column is None and prefix and not text:
            return And(())
        tag = values.tag(text, prefix)
        if not self._search or column is not None:
            return tag
        title, is_loose = values.title(text, prefix), not prefix and found[0][0] not in '"“'
        return Word(text, Or((tag, title)) if title.words else tag, is_loose)

    def _what_is_wrong(self) -> str:
        if self._peek(r'["“”]'):
            return "a quote is not closed"
        if self._peek(r"[\[{]"):
            return "a range is written column:[low TO high]"
        if self._peek(r"[~^]"):
            return "~ and ^ are not supported; put quotes around a tag that holds one"
        return "a tag or value is missing"

    def _peek(self, pattern: str) -> re.Match[str] | None:
        self._at += len(_SPACES.match(self._text, self._at)[0])  # type: ignore[index]
        return re.compile(pattern, re.DOTALL).match(self._text, self._at)

    def _take(self, pattern: str) -> re.Match[str] | None:
        if found := self._peek(pattern):
            self._at = found.end()
        return found

    def _fail(self, problem: str) -> NoReturn:
        shown = (
            self._text if len(self._text) <= 80 else f"…{self._text[max(0, self._at - 40) :][:80]}…"
        )
        raise InputError(f"cannot read the query {shown!r} at character {self._at + 1}: {problem}")


def _unquoted(text: str) -> str:
    inner = text[1:-1] if re.fullmatch(_QUOTED, text, re.DOTALL) else text
    return re.sub(r"\\(.)", r"\1", inner, flags=re.DOTALL)
