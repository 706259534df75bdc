"""The data files of a folder, by their usual names."""

import re
from collections.abc import Collection
from pathlib import Path

from recsys.errors import InputError
from recsys.tables.parts import FORMATS, is_data

_OF_THINGS = "(movie|item|product|book|game|article).?"
_NAMES = {
    "ratings": "ratings?|events|interactions|orders|order.?(items|lines)|purchases|views|reviews",
    "tags": f"({_OF_THINGS})?tags",
    "items": "items|movies|films|products|books|articles|catalog(ue)?|((movie|item).?)?titles",
    "tag_names": "tag.?names",
}
# What MovieLens 100K, RecBole, Shopify and WooCommerce call their files.
_ALSO = {"ratings": r"u\.data|.+\.inter", "items": r".+\.item|wc-product-export.*\.csv"}


def find_sources(folder: str | Path, named: Collection[str] = ()) -> dict[str, Path]:
    """The folder's files or folders by the table that each is, unless that is `named`."""
    found = {table: _usual(folder, table) for table in _NAMES if table not in named}
    # Beside `book_tags`, a file `tags` holds their names.
    if len(tags := found.get("tags", [])) == 2 and not found.get("tag_names", True):
        found["tag_names"] = [path for path in tags if path.name.lower().startswith("tags")]
        found["tags"] = [path for path in tags if path not in found["tag_names"]]
    for table, paths in found.items():
        if len(paths) > 1:
            raise InputError(
                f"{' and '.join(path.name for path in paths)} in {folder} could each be the "
                f"{table}; name the files with --ratings, --tags and --items, or in recsys.toml"
            )
    if not any(found.values()) and not named:
        raise InputError(
            f"{folder} has no file with a usual name, such as ratings.csv, tags.csv or items.csv; "
            "name the files with --ratings, --tags and --items"
        )
    return {table: paths[0] for table, paths in found.items() if paths}


def unused_files(folder: str | Path, used: Collection[Path]) -> list[str]:
    return [path.name for path in _listed(folder) if is_data(path) and path not in used]


def _usual(folder: str | Path, table: str) -> list[Path]:
    name = rf"({_NAMES[table]})([-_ ]export(_\d+)?)?"
    of_file = re.compile(f"{name}{FORMATS}|{_ALSO.get(table, '')}", re.IGNORECASE)
    paths = _listed(folder)
    files = [path for path in paths if of_file.fullmatch(path.name)]
    named = (path for path in paths if re.fullmatch(name, path.name, re.IGNORECASE))
    return files or [path for path in named if any(map(is_data, path.rglob("*")))]


def _listed(folder: str | Path) -> list[Path]:
    try:
        return sorted(Path(folder).iterdir())
    except OSError as error:
        raise InputError(f"cannot read the folder {folder}: {error.strerror}") from None
