"""A table's cells before they mean anything, and where each row came from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recsys.errors import InputError
from recsys.tables.chunks import in_threads
from recsys.tables.columns import CODES, Layout, named
from recsys.tables.model import Ending, FileSummary
from recsys.tables.options import ReadOptions
from recsys.tables.schema import plain

Mask = NDArray[np.bool_]
PADDING = " \t"
_OF_A_LOOKUP = {"tagid", "tagname", "tagvalue", "tag", "name"}


def is_text(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def is_list(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_list(cells.type) or pa.types.is_large_list(cells.type))


def as_mask(flags: pa.Array | pa.ChunkedArray) -> Mask:
    return np.asarray(flags.fill_null(False), dtype=bool)


def is_blank(cells: pa.ChunkedArray) -> Mask:
    if not is_text(cells):
        return as_mask(pc.is_null(cells, nan_is_null=True))
    return as_mask(pc.equal(pc.utf8_trim_whitespace(cells), "").fill_null(True))


def filled_in(cells: pa.ChunkedArray, groups: NDArray[np.integer], first: bool) -> pa.ChunkedArray:
    """Each blank cell as the first, or else the last, of its group that is not blank."""
    blank = is_blank(cells)
    rows = np.flatnonzero(~blank)[:: -1 if first else 1]
    chosen = np.full(groups.max(initial=-1) + 1, -1)
    chosen[groups[rows]] = rows
    return cells.take(
        np.where(blank & (chosen[groups] >= 0), chosen[groups], np.arange(len(cells)))
    )


def shown(value: object) -> str:
    """A cell as a message quotes it."""
    text = "" if value is None else str(value)
    return repr(text[:40]) + "…" * (len(text) > 40) if text.strip() else "(blank)"


def _is_all_data(cells: pa.Array, name: str) -> bool:
    """A quick way to see that no cell is blank or the column's name: most files need no more."""
    if not is_text(cells) or cells.null_count or not len(cells):
        return False
    low, high = pc.min_max(cells).as_py().values()
    return bool(low >= "!" and high < "~" and not pc.any(pc.starts_with(cells, name)).as_py())


@dataclass
class Grid:
    """What the reader of any format gives."""

    source: str
    names: Sequence[str]
    columns: Sequence[pa.ChunkedArray]
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    untyped: bool = False
    """Whether text may be a damaged number, as in CSV files and spreadsheets."""
    decimal_commas: bool = False
    """Whether the file's dialect is one where 1.234 may mean a thousand and more."""
    overfull: Sequence[int] = ()
    """Rows that had more cells than the table has columns."""
    warnings: list[str] = field(default_factory=list)
    ending: Ending | None = None
    first_row_wins: bool = False
    """Whether an item's further rows are of its variants, and not later versions."""


class Sheet:
    """A grid whose columns have roles, and which remembers the rows that were left out."""

    def __init__(self, grid: Grid, layout: Layout, options: ReadOptions) -> None:
        self.grid, self.table = grid, layout.table
        self.options = options
        self.roles = layout.match(grid.names, options)
        self._check_roles(layout)
        self.used: set[str] = set()
        """The columns that are read though they have no role."""
        self.left_out = self._fillers()
        if grid.untyped:
            self._leave_out_footer()
        self.rows = len(self.left_out) - np.count_nonzero(self.left_out)
        self.skipped = 0
        self.blanked: dict[str, Mask] = {}
        """By column, the items whose cells were not of its kind."""
        if grid.overfull:
            overfull = np.zeros_like(self.left_out)
            overfull[grid.overfull] = True
            self.refuse(overfull, "too many cells; put text that holds the delimiter in quotes")

    def _check_roles(self, layout: Layout) -> None:
        source, names = self.grid.source, self.grid.names
        if (
            layout.table == "tags"
            and "tagid" in (own := {*map(plain, names)})
            and own <= _OF_A_LOOKUP
        ):
            raise InputError(
                f"{source} looks like a lookup table of tags' names, and has no items; give it as "
                "--tag-names, and the file that pairs items with tags as --tags"
            )
        for role in layout.required:
            if role not in self.roles:
                name = named(role, self.options)
                raise InputError(
                    f"{source} has no {role} column{f' {name!r}' if name else ''} among "
                    f"{', '.join(map(shown, names[:20]))}; name it with --{role}-column"
                )
        plains = [plain(name) for name in names]
        for at in self.roles.values():
            if plains.count(plains[at]) > 1:
                raise InputError(f"{source} has two columns named {shown(names[at])}")
        codes = [name for name in names if plain(name) in CODES.split()]
        by_id = "item" in self.roles and plains[self.roles["item"]] == "id"
        if by_id and codes and not (layout.best.get("item") or self.options.item_column):
            raise InputError(
                f"{source}: either {shown(self.name('item'))} or {shown(codes[0])} could be "
                "the item; choose with --item-column"
            )

    def _fillers(self) -> Mask:
        """Blank rows, and the header again where files were joined."""
        first = min(self.roles.values())
        cells = self.grid.columns[first]
        if all(in_threads(partial(_is_all_data, name=self.grid.names[first]), cells.chunks)):
            return np.zeros(len(cells), bool)
        fillers = is_blank(cells).copy()
        for other in self.grid.columns:
            if fillers.any():
                fillers[fillers] = is_blank(other.filter(fillers))
        if len(self.grid.names) > 1 and self.grid.untyped and is_text(cells):
            again = np.ones_like(fillers)
            for name, other in zip(self.grid.names, self.grid.columns, strict=True):
                if again.any():
                    trimmed = pc.utf8_trim(other.cast(pa.string()), " \t\ufeff").fill_null("")
                    again &= as_mask(pc.equal(trimmed, name))
            fillers |= again
        return fillers

    def _leave_out_footer(self) -> None:
        """A last row that starts with "Total" and has gaps, or has a sentence where ids stand."""
        while not self.left_out.all():
            last = len(self.left_out) - 1 - int(self.left_out[::-1].argmin())
            label, *rest = (str(cells[last].as_py() or "").strip() for cells in self.grid.columns)
            above = self.grid.columns[0][max(last - 100, 0) : last].to_pylist()
            are_codes = 2 * sum(" " in str(cell) for cell in above) < len(above)
            if are_codes and rest and not any(rest) and (" " in label or not plain(label)):
                self.warn(f"{self.where(last)}: took {shown(label)} for a note, and left it out")
            elif plain(label) in ("total", "totals", "grandtotal", "sum") and not all(rest):
                self.warn(f"{self.where(last)}: left out the row of totals")
            else:
                return
            self.left_out[last] = True

    def __getitem__(self, role: str) -> pa.ChunkedArray:
        return self.grid.columns[self.roles[role]]

    def __setitem__(self, role: str, cells: pa.ChunkedArray) -> None:
        columns = self.grid.columns = list(self.grid.columns)
        columns[self.roles[role]] = cells

    def __contains__(self, role: str) -> bool:
        return role in self.roles

    def name(self, role: str) -> str:
        return self.grid.names[self.roles[role]]

    def others(self) -> list[tuple[str, pa.ChunkedArray]]:
        """The columns that play no role."""
        columns = enumerate(zip(self.grid.names, self.grid.columns, strict=True))
        return [column for at, column in columns if at not in self.roles.values()]

    def where(self, row: int) -> str:
        return f"{self.grid.source}, {self.grid.place(row)}"

    def refuse(
        self, bad: Mask, problem: str, cells: pa.ChunkedArray | None = None, role: str = ""
    ) -> None:
        """Stop at the first bad row, or skip them all on request. `{}` stands for its cell.

        Where most rows are bad, the column for `role` may be the wrong one.
        """
        if (message := self._first(bad, problem, cells)) is None:
            return
        lost = self.skipped + np.count_nonzero(bad & ~self.left_out)
        if lost > max(self.rows / 2, 1):
            message += f"; {lost:,} of {self.rows:,} rows are bad, too many to skip"
            if role:
                message += f"; if {shown(self.name(role))} is the wrong column, use --{role}-column"
            raise InputError(message)
        if not self.options.skip_bad_rows:
            raise InputError(f"{message} (--skip-bad-rows skips such rows)")
        self.skip(bad, problem, cells)

    def skip(self, bad: Mask, problem: str, cells: pa.ChunkedArray | None = None) -> None:
        if message := self._first(bad, problem, cells):
            count = int(np.count_nonzero(bad & ~self.left_out))
            self.warn(f"skipped {message}" + f" (and {count - 1:,} more like it)" * (count > 1))
            self.skipped += count
            self.left_out = self.left_out | bad

    def _first(self, bad: Mask, problem: str, cells: pa.ChunkedArray | None) -> str | None:
        if not bad.any() or not (bad := bad & ~self.left_out).any():
            return None
        row = int(bad.argmax())
        cell = "" if cells is None else shown(cells[row].as_py())
        return f"{self.where(row)}: {problem.replace('{}', cell, 1)}"

    def warn(self, warning: str) -> None:
        self.grid.warnings.append(warning)

    def summary(self, repeats: int = 0) -> FileSummary:
        columns = {role: self.name(role) for role in self.roles}
        unused = [name for name, _ in self.others() if name and name not in self.used]
        read = self.grid.source, columns, int(self.rows), self.skipped, repeats, self.grid.ending
        return FileSummary(*read, unused=unused)
