"""One typed request for each verb.

Python, the command line, HTTP, batches and Solr all take their options, checks and help from here.
An option of a plain type, or of a form that exists already, needs only its field and the engine.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, MISSING, dataclass, fields
from functools import cache
from numbers import Real
from typing import Annotated, Any, NamedTuple, Protocol, TypeAlias, get_args

import numpy as np
import pandas as pd

from recsys import limits
from recsys.errors import InputError
from recsys.tables.ids import Id


class ArrowFrame(Protocol):
    """A table of Polars, DuckDB, PyArrow or any other library with Arrow's interface."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


Ids: TypeAlias = Id | Iterable[Id] | pd.DataFrame | ArrowFrame | os.PathLike[str]
"""One id, several, or a table with a column of them."""
History: TypeAlias = Mapping[Id, float | None] | Iterable[Id] | pd.Series
Table: TypeAlias = (
    str | os.PathLike[str] | pd.DataFrame | ArrowFrame | Mapping[Id, Any] | Sequence[Any]
)
"""A file, folder, glob or database's URL; a frame; a nested dict; or rows as tuples or dicts."""
Columns: TypeAlias = str | Iterable[str]
Measure: TypeAlias = str | Callable[[dict[Any, Any], dict[Any, Any]], float]
Scheduler: TypeAlias = str | object
"""A Dask client, or its scheduler's address."""


class About(NamedTuple):
    help: str
    form: str = "plain"
    """How the command line and HTTP spell its values. Neither has the form "python"."""


Length = Annotated[int, About("The length of a list.", "length")]
User = Annotated[Id | None, About("A stored user.", "id")]
OneItem = Annotated[Id, About("An item.", "id")]
Same = Annotated[
    Columns | None, About("Columns whose value must be that of the item to start from.", "names")
]
Visit = Annotated[
    History | None, About("Items with their ratings, or liked items; oldest first.", "history")
]


class Request:
    def __post_init__(self) -> None:
        list_length(getattr(self, "n", 0))


@dataclass(kw_only=True)
class Scored(Request):
    method: Annotated[str | None, About("The method; by default, the model's own.", "method")] = (
        None
    )
    measure: Annotated[
        Measure | None,
        About("How items or users are compared, where there is a choice.", "measure"),
    ] = None


@dataclass(kw_only=True)
class Ruled(Request):
    limit_per: Annotated[
        Mapping[str, int] | None,
        About("By column: how many items of a list may share a value.", "limits"),
    ] = None
    diversity: Annotated[
        float | None, About("From 0 to 1: how far items fall that are like those above them.")
    ] = None
    boost: Annotated[
        Mapping[str, float] | None,
        About("By filter: a factor that raises its items or, below 1, lowers them.", "factors"),
    ] = None
    pin: Annotated[Ids | None, About("Items to put first, if they pass the filters.", "items")] = (
        None
    )

    @property
    def has_rules(self) -> bool:
        return self.pin is not None or (self.limit_per, self.diversity, self.boost) != (None,) * 3


@dataclass(kw_only=True)
class WithFields(Request):
    fields: Annotated[
        Columns | None, About("Columns of the catalogue, or tags, to return too.", "names")
    ] = None


@dataclass(kw_only=True)
class Filtered(Request):
    where: Annotated[
        str | None, About("A filter, as in 'comedy -horror year:[1990 TO 1999]'.", "query")
    ] = None
    among: Annotated[Ids | None, About("The items to choose from.", "items")] = None
    exclude: Annotated[Ids | None, About("The items to leave out.", "items")] = None


@dataclass(kw_only=True)
class ItemList(WithFields, Ruled, Filtered):
    pass


@dataclass(kw_only=True)
class Personal(Scored):
    include_rated: Annotated[bool, About("List the items of the history too.")] = False
    only_rated: Annotated[bool, About('List only the items of the history: "buy again".')] = False
    fallback: Annotated[bool, About("Give an unknown user the popular items.")] = False


@dataclass
class Similar(ItemList, Scored):
    """The items most like one item, several items, some tags or a text: item, score, title."""

    item: Annotated[Ids | None, About("The item or items to start from.", "basket")] = None
    n: Length = 10
    _: KW_ONLY
    tags: Annotated[str | Iterable[str] | None, About("Tags to start from.", "tags")] = None
    text: Annotated[str | None, About("A title or description to start from.", "query")] = None
    same: Same = None

    @property
    def describes(self) -> bool:
        """Does it start from an item that is not the model's?"""
        return self.tags is not None or self.text is not None

    def measure_or(self, default: str) -> Measure | None:
        """Tags with no text are a query for MoreLikeThis, which Solr can answer too."""
        if self.measure is not None or self.method is not None:
            return self.measure
        of_tags = self.tags is not None and self.text is None
        return "mlt" if of_tags and default == "related" else default


@dataclass
class Recommend(ItemList, Personal):
    """The best items for a user, a history, or both: item, score, title.

    An empty history gets what is popular now, which a column `fallback` marks.
    """

    user: User = None
    n: Length = 10
    _: KW_ONLY
    history: Visit = None


@dataclass
class Rank(WithFields, Ruled, Scored):
    """Your own items in the best order for a user or a history: item, score, title.

    None is dropped. Those with no score follow in the given order, and unknown ones come last.
    """

    items: Annotated[Ids, About("The items to order.", "items")]
    user: User = None
    _: KW_ONLY
    history: Visit = None
    fallback: Annotated[bool, About("For an unknown user, order by popularity.")] = False


@dataclass
class Audience(Scored):
    """The users to tell about an item, the most likely to take it first: user, score."""

    item: OneItem
    n: Length = 10
    _: KW_ONLY
    among: Annotated[Ids | None, About("The users to choose from.", "users")] = None
    exclude: Annotated[Ids | None, About("The users to leave out.", "users")] = None
    include_rated: Annotated[bool, About("List those who have had the item too.")] = False
    only_rated: Annotated[bool, About("List only those who have had it.")] = False


@dataclass
class Popular(ItemList):
    """The items that most people like now, live changes included: item, score, title."""

    n: Length = 10
    _: KW_ONLY
    days: Annotated[
        float | None,
        About("Count people within so many days of the latest event. By default, old likes fade."),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        days = self.days
        is_number = isinstance(days, Real) and not isinstance(days, bool)
        if days is not None and not (is_number and days > 0):
            raise InputError(f"days must be a number above 0, not {days!r}")


@dataclass
class Predict(Scored):
    """The rating that a user would give an item; NaN where the method has nothing to go by."""

    user: User
    item: OneItem
    _: KW_ONLY
    history: Visit = None


@dataclass
class Explain(Ruled, Filtered, Personal):
    """The parts of an item's score in `recommend` or, with `similar_to`, in `similar`.

    The column `contribution` sums to the score. To explain a list with rules, give its options.
    """

    user: User = None
    item: Annotated[Id | None, About("The item whose score to explain.", "id")] = None
    _: KW_ONLY
    history: Visit = None
    similar_to: Annotated[Ids | None, About("The items that it is like.", "basket")] = None
    same: Same = None

    def __post_init__(self) -> None:
        is_personal = self.user is not None or self.history is not None
        if self.item is None or (self.similar_to is not None and is_personal):
            raise InputError("explain takes an item, and either a user or history, or similar_to")


@dataclass
class Search(ItemList):
    """The items whose titles, tags or descriptions best match a query: item, score, title."""

    query: Annotated[str, About("What someone typed, or a filter.", "query")]
    n: Length = 10


@dataclass
class SimilarUsers(Request):
    """The users most like one: user, score."""

    user: Annotated[Id, About("A stored user.", "id")]
    n: Length = 10
    _: KW_ONLY
    measure: Annotated[Measure | None, About("A measure of user-user.", "measure")] = None
    among: Annotated[Ids | None, About("The users to choose from.", "users")] = None
    exclude: Annotated[Ids | None, About("The users to leave out.", "users")] = None


@dataclass
class TermVector(Request):
    """How often an item has each tag, read from Lucene unless it was retagged since the build."""

    item: OneItem


@dataclass
class Item(Request):
    """An item's id, title, other columns and tags."""

    item: OneItem


@dataclass
class Find(Request):
    """The item with this id or, where that is unambiguous, this title."""

    text: Annotated[str, About("An id, a title, or some words of one.", "query")]


@dataclass
class RecommendBatch(ItemList, Personal):
    """Lists for some users, or for all: user, item, score, title, fallback."""

    users: Annotated[Ids | None, About("The users; by default, all of them.", "users")] = None
    n: Length = 10
    _: KW_ONLY
    scheduler: Annotated[
        Scheduler | None, About("Run on Dask's workers; the batch then has to_parquet.", "python")
    ] = None


@dataclass
class SimilarBatch(ItemList, Scored):
    """The neighbours of all items: item, neighbour, score, title."""

    n: Length = 10
    _: KW_ONLY
    same: Same = None


@dataclass
class PredictBatch(Scored):
    """A row for each pair of a user and an item: user, item, prediction, fallback."""

    pairs: Annotated[Table, About("Users and items, a pair to a row.", "pairs")]
    _: KW_ONLY
    encoding: Annotated[str, About("The encoding of a file of pairs.", "python")] = "utf-8"


@dataclass(kw_only=True)
class Update(Request):
    """Make all these changes in order, or none. Once they are on disk, say how many were news."""

    items: Annotated[Table | None, About("Items and columns to add or change.", "columns")] = None
    tags: Annotated[Table | None, About("Tags that replace their items' tags.", "tagging")] = None
    add_tags: Annotated[Table | None, About("Tags to add.", "tagging")] = None
    ratings: Annotated[Table | None, About("Ratings to set, or events to add.", "rows")] = None
    remove_ratings: Annotated[Table | None, About("Pairs of a user and an item.", "rows")] = None
    remove_items: Annotated[Ids | None, About("Items to remove.", "items")] = None
    remove_users: Annotated[Ids | None, About("Users to remove for good.", "users")] = None
    missing_ok: Annotated[bool, About("Accept the removal of something unknown.")] = False


@dataclass
class Info(Request):
    """The model's version, age, size, pending changes and settings."""

    check: Annotated[bool, About("First verify every file.", "python")] = False


class Option(NamedTuple):
    name: str
    type: Any
    help: str
    form: str
    default: Any  # MISSING if it must be given

    @property
    def required(self) -> bool:
        return self.default is MISSING and type(None) not in get_args(self.type)


@cache
def options_of(request: Any) -> dict[str, Option]:
    """Those that can be given by position come first."""
    ordered = sorted(fields(request), key=lambda field: bool(field.kw_only))
    described = {field: get_args(field.type) for field in ordered}
    return {
        field.name: Option(field.name, kind, about.help, about.form, field.default)
        for field, (kind, about) in described.items()
    }


def verb_name(request: Any) -> str:
    return re.sub(r"\B[A-Z]", r"_\g<0>", request.__name__).lower()


def list_length(n: object) -> int:
    if type(n) is bool or not isinstance(n, (int, np.integer)) or not 0 <= n <= limits.LIST_LENGTH:
        raise InputError(f"n must be a whole number from 0 to {limits.LIST_LENGTH:,}, not {n!r}")
    return int(n)
