"""The options of a list's rules, checked."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from recsys import limits
from recsys.errors import InputError
from recsys.query.columns import Schema
from recsys.query.parser import checked_text
from recsys.tables.id_lists import IdReader
from recsys.tables.ids import id_text

_SPELLINGS = {"limit_per": ("=:", "brand=2"), "boost": ("=^", "on_sale:true=2")}


def limits_of(given: object, schema: Schema) -> dict[str, int]:
    """By column."""
    found: dict[str, int] = {}
    for name, most in _pairs(given, "limit_per", "{'brand': 2}"):
        if not _is_number(most, Integral) or most < 1:
            raise InputError(f"the limit for {name!r} must be a whole number from 1, not {most!r}")
        found[schema.column(name, "limit_per")] = min(int(most), limits.LIST_LENGTH)
    return found


def factors_of(given: object) -> dict[str, float]:
    """By filter."""
    found, most = {}, limits.BOOST_FACTOR
    for where, factor in _pairs(given, "boost", "{'on_sale:true': 2}"):
        if not _is_number(factor, Real) or not 1 / most <= factor <= most:
            raise InputError(
                f"the boost for {where!r} must be a factor above 0, from 1/{most:,} to {most:,}, "
                f"not {factor!r}"
            )
        found[checked_text(where, "filter")] = float(factor)
    if len(found) > limits.BOOSTS:
        raise InputError(f"a list takes at most {limits.BOOSTS} boosts")
    return found


def diversity_of(given: Any) -> float:
    if given is not None and not (_is_number(given, Real) and 0 <= given <= 1):
        raise InputError(f"diversity must be a number from 0 to 1, not {given!r}")
    return float(given or 0)


def pins_of(given: object, reader: IdReader) -> list[str]:
    found = [] if given is None else [*dict.fromkeys(map(id_text, reader.ids(given, "item")))]
    if len(found) > limits.PINS:
        raise InputError(f"a list takes at most {limits.PINS:,} pins")
    return found


def named_numbers(texts: Iterable[str], option: str) -> dict[str, float]:
    """`limit_per` or `boost` as a URL or a command line spells it."""
    (signs, example), found = _SPELLINGS[option], {}
    for text in texts:
        if not (parts := re.fullmatch(rf"(.+)[{signs}]\s*(-?(\d{{1,18}}|\d*\.\d+))\s*", text)):
            raise InputError(f"{option} is written as in {example}, not {text[:80]!r}")
        found[parts[1].strip()] = float(parts[2]) if "." in parts[2] else int(parts[2])
    return found


def _pairs(given: object, option: str, example: str) -> Iterable[tuple[Any, Any]]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"{option} takes a dict, as in {example}, not {given!r}")
    return (given or {}).items()


def _is_number(value: object, kind: type) -> bool:
    return type(value) is int or (isinstance(value, kind) and not isinstance(value, bool))
