"""The index's fields, and how a tag becomes a term."""

import re
from unicodedata import normalize

ITEM_ID = "itemID"
TAGS = "tags"
NORM = "norm"

_SPACE = re.compile(r"[^\S\x85]")  # Lucene does not split at U+0085
_OTHER_WIDTH = re.compile("[\uff01-\uffee]+")


def term(tag: str) -> str:
    """A tag as its one token: composed, of usual width, in lower case, with `_` for each space."""
    if not tag.isascii():
        tag = _OTHER_WIDTH.sub(lambda run: normalize("NFKC", run[0]), tag).strip("\xa0\u3000")
    return _SPACE.sub("_", normalize("NFC", tag.lower()))
