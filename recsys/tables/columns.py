"""Which column of a table plays which role."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from recsys.errors import InputError
from recsys.tables.options import ReadOptions
from recsys.tables.schema import plain

_PEOPLE = "user customer visitor client member reviewer reader buyer shopper account person"
_THINGS = "item movie product film book article track song video game anime recipe content"

CODES = "sku productsku variantsku lineitemsku stockcode productcode itemcode asin isbn"


def _ids(nouns: str) -> str:
    return " ".join(f"{noun}id" for noun in nouns.split())


# Best first: a file with both product_id and sku is read by product_id.
_USUAL = {
    "user": f"user {_ids(_PEOPLE)} uid {_PEOPLE} username customeremail email critic sessionid",
    "item": f"item {_ids(_THINGS)} iid",
    "rating": "rating ratings stars starrating userrating bookrating movierating score overall",
    "count": "weight count quantity qty lineitemquantity plays playcount clicks views",
    "event": "event eventtype eventname action interaction interactiontype behavior behaviour "
    "behaviortype actiontype feedbacktype",
    "time": "timestamp time datetime date ts eventtime ratedat orderedat orderdate purchasedat "
    "purchasedate invoicedate reviewdate unixreviewtime createdat created updatedat",
    "order": f"{_ids('session visit order invoice transaction basket cart')} session "
    "invoiceno invoicenumber invoice orderno ordernumber",
    "tag": "tag tags keyword keywords genre genres",
    "title": "title name productname producttitle itemname itemtitle "
    + " ".join(f"{thing}title {thing}name" for thing in _THINGS.split()),
}


@dataclass(frozen=True)
class Layout:
    """The roles that the columns of one kind of table can play."""

    table: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    orders: tuple[tuple[str, ...], ...] = ()
    """The columns of files without a header, one order for each width."""
    also: dict[str, str] = field(default_factory=dict)
    """Names that mean a role in this kind of table only."""
    best: dict[str, str] = field(default_factory=dict)
    """Names that go before the usual ones, such as what another file calls its item column."""
    last_resort: tuple[str, ...] = ()
    """Names that mean the item if nothing else does."""
    others: tuple[str, ...] = ()
    """Names that play no role, however usual they are."""

    def match(self, names: Sequence[str], options: ReadOptions) -> dict[str, int]:
        """The position of each role that `names` has. Named columns go before usual ones."""
        others = set(map(plain, self.others))
        plains = ["" if plain(name) in others else plain(name) for name in names]
        roles = (*self.required, *self.optional)
        wanted = [(role, plain(name)) for role in roles if (name := named(role, options))]
        wanted += [(role, name) for role, best in self.best.items() for name in best.split()]
        for role in roles:
            wanted += [(role, name) for name in f"{_USUAL[role]} {self.also.get(role, '')}".split()]
        wanted += [("item", name) for name in self.last_resort]
        found: dict[str, int] = {}
        for role, name in wanted:
            if (
                name
                and role not in found
                and name in plains
                and plains.index(name) not in found.values()
            ):
                found[role] = plains.index(name)
        return {role: found[role] for role in roles if role in found}

    def fits(self, roles: dict[str, int]) -> bool:
        return all(role in roles for role in self.required)

    def unnamed(self, width: int, source: str, options: ReadOptions) -> list[str]:
        """Names for the columns of a file without a header. Options give columns by number."""
        numbered = {
            int(name) - 1: role
            for role in (*self.required, *self.optional)
            if (name := named(role, options)) and name.isdecimal() and int(name) <= width
        }
        order = next((order for order in self.orders if len(order) == width), None)
        if order is None and self.table == "items":
            order = ("item", "title")
        if order is None and not set(self.required) <= set(numbered.values()):
            raise InputError(
                f"{source} has no header, and its rows do not have the usual cells "
                f"({', '.join(self.orders[0])}); add a header that names the columns"
            )
        usual = {at: role for at, role in enumerate(order or ()) if role not in numbered.values()}
        # Numbers that would leave this file without a role that it needs are for another file.
        roles = usual | numbered
        roles = roles if set(self.required) <= set(roles.values()) else dict(enumerate(order or ()))
        return [roles.get(at, f"column{at + 1}") for at in range(width)]


RATINGS = Layout(
    "ratings",
    ("user", "item"),
    ("rating", "count", "event", "time", "order"),
    (("user", "item"), ("user", "item", "rating"), ("user", "item", "rating", "time")),
    {"item": f"{CODES} {_THINGS} title"},
)
TAGS = Layout(
    "tags",
    ("item", "tag"),
    ("user", "count"),
    (("item", "tag"), ("user", "item", "tag", "time")),
    {
        "item": f"{CODES} {_THINGS} id title",
        "tag": "label labels tagname tagid",
        "count": "relevance score frequency tagcount tagweight",
    },
)
TAG_NAMES = Layout(
    "tag_names",
    ("tag", "title"),
    (),
    (("tag", "title"),),
    best={"tag": "tagid id", "title": "tagname tag label"},
)
ITEMS = Layout(
    "items",
    ("item",),
    ("title", "tag"),
    (("item",), ("item", "title"), ("item", "title", "genres")),
    {"item": f"id {CODES} {_THINGS} handle urlhandle", "title": _THINGS},
)


def id_layout(roles: tuple[str, ...]) -> Layout:
    """A list of users, of items or of pairs."""
    if len(roles) > 1:
        return Layout("pairs", roles, (), RATINGS.orders, RATINGS.also)
    also = {"item": ITEMS.also["item"], "user": "id"}
    return Layout(f"{roles[0]}s", roles, (), (roles,), also)


def named(role: str, options: ReadOptions) -> str | None:
    """The column that the user named for a role; of several for tags, the first."""
    name = getattr(options, f"{role}_column")
    return next(iter(name), None) if isinstance(name, list) else name
