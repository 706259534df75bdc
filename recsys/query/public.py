"""The columns that anyone may filter by. Whoever can filter by a column can work out its values."""

import re
from collections.abc import Collection, Mapping

from recsys.tables.schema import ColumnKind, find_column, plain

_OF_A_STOREFRONT = re.compile(
    r"title|subtitle|(short|long|product)?description|bodyhtml|overview|plot|synopsis|abstract"
    r"|year|(sale|regular|list|variant)?price|currency|(is)?(onsale|new|featured)"
    r"|(is)?instock|(is)?available|availability|stockstatus"
    r"|brand|manufacturer|(sub)?categor(y|ies)|collection|department|(product)?type"
    r"|colou?r|size|material|gender|style|condition|format|language|country"
    r"|(product)?(url|link)|(images?|thumbnail|poster|cover)(url|link|src)?|slug|handle"
    r"|authors?|artist|directors?|cast|publisher|runtime|duration|release(date|year)"
)


def private_columns(kinds: Mapping[str, ColumnKind], named: Collection[str]) -> frozenset[str]:
    """All but a storefront's usual columns and the `named` ones. A count of stock is private."""
    return frozenset(
        name
        for name, kind in kinds.items()
        if not find_column(name, named)
        and not _OF_A_STOREFRONT.fullmatch(plain(name))
        and (plain(name), kind) != ("stock", "boolean")
    )
