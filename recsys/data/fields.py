"""Which columns of a catalogue describe its items, and whether as words or as whole values."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.data.catalogue import Catalogue
from recsys.data.lexicon import LONGEST_WORD
from recsys.errors import InputError
from recsys.tables.schema import find_column, plain

_OF_WORDS = re.compile(
    r"(sub|original)?title|.*description|overview|plot|summary|synopsis|abstract|body(html)?"
)
_SAYS_NOTHING = re.compile(r".*(stock|availab|status|currency|price).*|(.*(url|sku))|slug|handle")
_OF_A_KIND = re.compile(r".*(category|brand|genre|department|aisle|artist|author|album)(id|code)?")
_NO_TEXT = r"(?i)^\PL*$|^\S*(://|www\.|@)|\.(jpe?g|png|gif|webp|html?)$|^\d\d?\W\pL{3,9}\W\d+$"
_MOST_FIELDS = 32
_SAMPLE = 5000
_LONGEST_VALUE = 4  # words, on average
_NEARLY_ALL = 0.95


class Field(NamedTuple):
    name: str
    kind: Literal["tags", "words", "values"]


def fields_of(catalogue: Catalogue, named: Sequence[str] | None = None) -> list[Field]:
    """Of the `named` columns, or else of all that seem to describe the items."""
    columns = [find_column(name, catalogue.names) for name in named or ()]
    for name, column in zip(named or (), columns, strict=True):
        if column is None:
            there = ", ".join(catalogue.names) or "none"
            raise InputError(f"--content-columns names {name!r}, but the items' are {there}")
    found = []
    for name in catalogue.names if named is None else dict.fromkeys(filter(None, columns)):
        cells = catalogue.column(name).drop_null()
        cells = cells.take(np.arange(0, len(cells), len(cells) // _SAMPLE + 1))
        cells = cells.cast(pa.large_string())
        if named is not None or _describes(name, cells, catalogue.kinds[name] == "text"):
            found.append(Field(name, "words" if _is_prose(name, cells) else "values"))
    return sorted(found, key=lambda field: field.kind != "words")[:_MOST_FIELDS]


def values(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """All values of a column such as the cast, in lower case, and the row of each."""
    plain = pc.utf8_lower(pc.utf8_normalize(cells.cast(pa.large_string()), "NFKC"))
    rows = pc.split_pattern_regex(plain, r"[,;|>\n\x{3001}]")
    found = pc.utf8_slice_codeunits(pc.utf8_trim(rows.flatten(), " \t\r[]'\""), 0, LONGEST_WORD)
    real = pc.not_equal(found, "")
    return found.filter(real), pc.list_parent_indices(rows).filter(real)


def _describes(name: str, cells: pa.Array, is_text: bool) -> bool:
    if not len(cells) or _SAYS_NOTHING.fullmatch(plain(name)):
        return False
    if _OF_WORDS.fullmatch(plain(name)) or _OF_A_KIND.fullmatch(plain(name)):
        return True
    if not is_text or pc.match_substring_regex(cells, _NO_TEXT).true_count * 2 > len(cells):
        return False
    pieces = values(cells)[0]
    return _is_prose(name, cells) or 1 < len(pieces.unique()) < _NEARLY_ALL * len(pieces)


def _is_prose(name: str, cells: pa.Array) -> bool:
    if _OF_WORDS.fullmatch(plain(name)):
        return True
    if _OF_A_KIND.fullmatch(plain(name)):
        return False
    pieces = values(cells)[0]
    of_cjk = pc.count_substring_regex(pieces, r"[\p{Han}\p{Hiragana}\p{Katakana}]").to_numpy()
    words = pc.count_substring(pieces, " ").to_numpy() + 1 + of_cjk / 2
    is_unique = len(pieces.unique()) >= _NEARLY_ALL * len(pieces)
    return bool(words.sum() > (1.5 if is_unique else _LONGEST_VALUE) * len(pieces))
