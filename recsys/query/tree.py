"""A parsed query. Its columns exist, and its values have their column's type."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Tag:
    term: str
    prefix: bool = False


@dataclass(frozen=True)
class Title:
    """Words that stand in this order in the title, as `recsys.data.catalogue.words` spells them."""

    words: str
    prefix: bool = False


@dataclass(frozen=True)
class Equals:
    """The whole value of a text column, in lower case."""

    column: str
    text: str
    prefix: bool = False


@dataclass(frozen=True)
class Between:
    """Both ends included. A boolean is 0 or 1, and a date is its epoch seconds."""

    column: str
    low: float
    high: float


@dataclass(frozen=True)
class Not:
    part: Node


@dataclass(frozen=True)
class And:
    """With no parts, it matches everything."""

    parts: tuple[Node, ...]


@dataclass(frozen=True)
class Or:
    parts: tuple[Node, ...]


@dataclass(frozen=True)
class Word:
    """In a search, a word or phrase with no column."""

    text: str
    exactly: Node  # as a tag, or in the title
    is_loose: bool  # may it match by its stem, or with a typo?


Node = Tag | Title | Equals | Between | Not | And | Or | Word
