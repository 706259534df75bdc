"""A parsed query in Solr's standard syntax. No character of a user's keeps a meaning there."""

import re
from math import inf

from recsys.cluster.solr.fields import VALUE_LENGTH, column_field, ended, search_field
from recsys.errors import InputError
from recsys.index.search import EDITS, Clauses, Query
from recsys.query.tree import And, Between, Equals, Node, Not, Or, Tag, Title, Word

EVERYTHING = "*:*"
NOTHING = "(*:* -*:*)"


def compiled(query: Node) -> str:
    """Matches the items that `recsys.query.matching.matches` does."""
    match query:
        case Tag(term, prefix):
            return _value("tags", term, prefix)
        case Title("", prefix):
            return _value("title_words", ".", False) if prefix else NOTHING
        case Title(words, prefix):
            return f'title_words:"{ended(words if prefix else f"{words} ")}"'
        case Equals(column, text, prefix):
            if len(text) >= VALUE_LENGTH:
                raise InputError(f"Solr compares values of under {VALUE_LENGTH:,} characters")
            return _value(column_field(column, "text"), text, prefix)
        case Between(column, low, high):
            return f"{column_field(column, 'number')}:[{number(low)} TO {number(high)}]"
        case Word(_, exactly):
            return compiled(exactly)
        case Not(part):
            return f"({EVERYTHING} -{compiled(part)})"
        case And(parts):
            return f"({' '.join(f'+{compiled(part)}' for part in parts)})" if parts else EVERYTHING
        case Or(parts):
            return f"({' OR '.join(map(compiled, parts))})"


def ranking(query: Query) -> str:
    """Scores as `recsys.index.search` has it."""
    if query is None:
        return EVERYTHING
    if isinstance(query, Clauses):
        must = [f"+{ranking(part)}" for part in query.must]
        return f"({' '.join([*must, *map(ranking, query.should)])})"
    term = f"{search_field(query.field)}:{_escaped(query.term)}"
    ending = f"~{EDITS[query.how]}" if query.how in EDITS else "*" * (query.how == "prefix")
    return f"{term}{ending}^{'' if query.how == 'bm25' else '='}{query.weight!r}"


def number(value: float) -> str:
    """As Java reads it. Lucene sorts -0.0 below 0.0, so there is only one zero."""
    return {inf: "Infinity", -inf: "-Infinity"}.get(value) or repr(value + 0.0)


def _value(field: str, text: str, prefix: bool) -> str:
    return f"{field}:{_escaped(text)}*" if prefix else f'{field}:"{_escaped(text)}"'


def _escaped(text: str) -> str:
    return re.sub(r"[\W]", r"\\\g<0>", text)
