"""Files with a list of items to a line: a basket, or a user and all of theirs."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import pyarrow as pa

from recsys.errors import InputError
from recsys.tables.columns import Layout
from recsys.tables.header import Rows, find_header
from recsys.tables.options import ReadOptions
from recsys.tables.sheet import Grid, shown

_FEWEST_LENGTHS = 3  # two may be ratings of which some lack a time
_MOST_OF_ONE_LENGTH = 0.75
_TITLE_LINES = 3
_NOTES = ("# ", "```", "sep=")


def kind_of(rows: Rows, layout: Layout, options: ReadOptions) -> str | None:
    """The option `lines` for rows of many lengths with no header; None for any others."""
    lines = [*filter(None, _lines(rows)[0])]
    lengths, counts = np.unique([*map(len, lines)], return_counts=True)
    if len(lengths) < _FEWEST_LENGTHS or counts.max() > _MOST_OF_ONE_LENGTH * len(lines):
        return None
    header, _ = find_header(rows, layout, options)
    if header is not None and layout.fits(layout.match(rows[header], options)):
        return None
    firsts, later = [line[0] for line in lines], {cell for line in lines for cell in line[1:]}
    if all(map(str.isdecimal, firsts)) and (np.diff([*map(float, firsts)]) > 0).all():
        return "users"
    if later.isdisjoint(firsts):
        return "users" if len(set(firsts)) == len(firsts) and lengths.max() > 4 else None
    return "baskets"


def read_lines(reader: Iterable[list[str]], kind: str, source: str) -> Grid:
    """A basket is an order by a guest."""
    lines, title = _lines(reader)
    lists = [line[kind == "users" :] for line in lines]
    numbers = np.arange(1, len(lines) + 1).repeat([*map(len, lists)])
    if not len(numbers):
        raise InputError(f"{source} is empty")
    columns = {"item": pa.array([item for line in lists for item in line], pa.string())}
    if kind == "users":
        columns["user"] = pa.array([line[0] if line else "" for line in lines]).take(numbers - 1)
    else:
        columns |= {"user": pa.nulls(len(numbers), pa.string()), "basket_id": pa.array(numbers)}
    meaning = "a user and their items" if kind == "users" else "a basket"
    warnings = [f"{source}: took each line for {meaning}; --lines baskets or users says which"]
    if title:
        warnings.append(f"{source}: took {shown(title[0])} for a title, and left it out")
    return Grid(
        source,
        [*columns],
        [pa.chunked_array([cells]) for cells in columns.values()],
        lambda row: f"line {numbers[row]}",
        untyped=True,
        warnings=warnings,
    )


def _lines(rows: Iterable[list[str]]) -> tuple[list[list[str]], list[str]]:
    """Each row's cells, with none for a note or the title; and the title's.

    A title stands above an empty line, and nothing in it comes again.
    """
    lines = [[cell for cell in row if cell.strip()] for row in rows]
    lines = [[] if line and line[0].startswith(_NOTES) else line for line in lines]
    end = next((at for at, line in enumerate(lines[: _TITLE_LINES + 1]) if at and not line), 0)
    title, body = [*chain(*lines[:end])], lines[end:]
    is_double_spaced = 2 * sum(map(bool, body)) <= len(body)  # then every line stands above one
    if not title or is_double_spaced or set(title).intersection(chain(*body)):
        return lines, []
    return [[]] * end + body, title
