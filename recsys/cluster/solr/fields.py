"""How a model is spelled in Solr. configset/schema.xml lists the fields."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from recsys.tables.schema import ColumnKind

FORMAT = 1
MANIFEST_ID = "@model"  # no key starts with @
PUBLIC = "public_"  # starts the names of the fields for callers without a token
QUERIES = "mlt_query,content_query"  # what an item looks for in others
VALUE_LENGTH = 8_000
"""So many characters of a text column are indexed, as Lucene's terms end at 32 kB."""


@dataclass(frozen=True)
class Manifest:
    """The one document that describes its collection."""

    format: int
    collection: str
    version: str
    built_at: float
    data_at: float
    id_type: str  # Arrow's name for it
    item_count: int
    tagged_items: int  # at the build
    has_tags: bool
    listed_items: int
    columns: dict[str, ColumnKind]
    scale: list[float] | None  # the lowest and highest rating; None for events
    settings: dict[str, Any]
    weighting: dict[str, Any] | None  # the hybrid's; None without one
    prior_bar: float  # few items have a higher prior
    mixed_ids: bool = False  # text that spells an integer stands for one
    public_hybrid: str | None = None  # what its fields' names start with; None in an old collection
    repeats: dict[str, Any] | None = None  # the hybrid's; None for ratings
    counted_types: int = 0
    usual_event: float = 1.0
    popular: str = "fans"  # the field of what is popular now
    has_related: bool = False
    searched_columns: list[str] | None = None  # None in a collection that has no search fields
    dtypes: dict[str, str] | None = None  # pandas', of the columns; None if items have no record


def key(text: str) -> str:
    """An id or tag with nothing in it that any of Solr's syntaxes reads."""
    return quote(text, safe="")


def tag_id(term: str) -> str:
    return f"@tag.{key(term)}"


def column_field(name: str, kind: ColumnKind) -> str:
    plain = name if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) else f"_{name.encode().hex()}"
    return f"{plain}_{'s' if kind == 'text' else 'd'}"


def links_field(view: str, channel: int) -> str:
    """`view` is `PUBLIC` or nothing."""
    return f"{view}links_{channel}"


def search_field(name: str) -> str:
    return f"search_{name}"


def ended(words: str) -> str:
    """Every start of a title's word is indexed, so a dot tells a whole word from a prefix."""
    return words.replace(" ", ". ")
