"""Which of a table's first rows is its header, and where its data starts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from recsys.errors import InputError
from recsys.tables.columns import Layout
from recsys.tables.options import ReadOptions
from recsys.tables.sizes import check_width

Rows = Sequence[list[str]]
SAMPLE_ROWS = 100

_is_numeric = re.compile(r"[-+]?\d[\d.,:/ TZ+-]*").fullmatch


@dataclass(frozen=True)
class Head:
    names: list[str]
    start: int
    """The first row of data."""
    warnings: list[str] = field(default_factory=list)


def read_head(rows: Rows, source: str, layout: Layout, options: ReadOptions) -> Head:
    if not any(map(any, rows)):
        raise InputError(f"{source} is empty")
    check_width(max(map(len, rows)), source)
    header, start = find_header(rows, layout, options)
    if header is not None:
        return Head(rows[header], start)
    width = usual_width(rows)
    while width > 1 and not any("".join(row[width - 1 : width]) for row in rows):
        width -= 1
    # With no header to go by, either guess may be wrong: say what it was.
    titles = [" ".join(row).strip() for row in rows[:start] if any(row)]
    warnings = [f"{source}: took {title[:40]!r} for a title" for title in titles[:1]]
    if not any(re.search(r"\d", cell) for cell in rows[start]):
        warnings.append(f"{source}: took {', '.join(rows[start])[:60]!r} for data, not a header")
    names = layout.unnamed(width, source, options)
    has_numbers = any(re.search(r"\d", "".join(row[width - 1 :])) for row in rows)
    if names[-1] in ("rating", "time") and not has_numbers:
        advice = ", or use --lines baskets" * (layout.table == "ratings")
        raise InputError(
            f"{source} has no header, and is not {', '.join(names)}; add a header{advice}"
        )
    if layout.table == "items" and names[-1] == f"column{width}":
        warnings.append(f"{source} has no header; took its columns for {', '.join(names[:4])}, …")
    return Head(names, start, warnings)


def usual_width(rows: Rows) -> int:
    """How many cells most rows have. Titles and notes, which fill one cell, have no say."""
    widths = Counter(len(row) for row in rows if sum(map(bool, row)) > 1)
    return widths.most_common(1)[0][0] if widths else 1


def find_header(rows: Rows, layout: Layout, options: ReadOptions) -> tuple[int | None, int]:
    """The header's place, if there is one, and the place of the first row of data."""
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        return None, 0
    first = next(at for at, cells in enumerate(filled) if cells >= min(2, max(filled)))
    for at, row in enumerate(rows):
        words = ["" if cell.isdecimal() else cell for cell in row]  # an option may give a number
        roles = layout.match(words, options) if _is_mostly_words(row) else {}
        # One usual name further down is more likely a value, such as the title "Product".
        likely = len(roles) > 1 or at == first or (at > first and _follows_titles(filled, at))
        if likely and layout.fits(roles):
            return at, at + 1
    if _is_unusual_header(rows[first:], layout, options):
        return first, first + 1
    return None, next((at for at in range(first) if _is_broken_data(rows[at])), first)


def _is_mostly_words(row: list[str]) -> bool:
    return 2 * sum(1 for cell in row[:4] if _is_numeric(cell)) < len(row[:4])


def _follows_titles(filled: Sequence[int], at: int) -> bool:
    return filled[at] > max(filled[:at]) or (max(filled) == 1 and at < 5)


def _is_broken_data(row: list[str]) -> bool:
    """A title is words in the first cell."""
    return any(row) and (not row[0] or row[0].isdecimal())


def _is_unusual_header(rows: Rows, layout: Layout, options: ReadOptions) -> bool:
    """Whether the first row is words, of which one is a usual name or stands above numbers."""
    head, *body = rows
    if any(map(_is_numeric, head)):
        return False
    if layout.match(head, options):
        return True
    below = ([row[at] for row in body if at < len(row) and row[at]] for at in range(len(head)))
    return any(
        name and cells and all(map(_is_numeric, cells))
        for name, cells in zip(head, below, strict=True)
    )
