"""Checked tables, and the summary of how they were read."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pandas as pd

Ending = Literal["line break", "full row", "short row"]
"""What a CSV file ends with."""

_MANY_REPEATS = 0.1
_TO_USE = {
    "events": " (--count-column, --event-column, --time-column or --order-column would read one)",
    "tags": " (if one holds weights, name it with --count-column)",
}


@dataclass
class FileSummary:
    """What became of one source's rows."""

    source: str
    columns: dict[str, str]
    """The column that was read for each role."""
    rows: int
    skipped: int = 0
    repeats: int = 0
    """Rows that a later one replaced or, for events, that were added to another."""
    ending: Ending | None = None
    event_types: list[str] = field(default_factory=list)
    guests: int = 0
    """Rows with an order and no user."""
    unused: list[str] = field(default_factory=list)
    """The columns that were not read."""
    scale: list[float] | None = None
    """The lowest and highest rating."""
    of_rows: bool = False
    """For items: were they made from columns of the ratings or events?"""


@dataclass
class Summary:
    """What a build read. `dataclasses.asdict` makes it JSON."""

    files: dict[str, FileSummary] = field(default_factory=dict)
    """By table: ratings (or events), tags, items."""
    items_outside: int = 0
    """Items that are rated or tagged but not in the items file."""
    listed_tags: int = 0
    """How many tags came from the items file. They are the last rows of the tags."""
    warnings: list[str] = field(default_factory=list)
    changes_taken_over: int = 0
    """Live changes that the new export, or a later change, has replaced."""
    changes_kept: int = 0
    """Live changes that no export covers, and that the model keeps beside its tables."""
    content: dict[str, str] = field(default_factory=dict)
    """The columns that describe the items, each read as `words` or as whole `values`."""
    unused_files: list[str] = field(default_factory=list)
    """The data files of the folder that were not read."""

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text("\n".join(self.lines()))

    def lines(self) -> list[str]:
        lines = [_describe(table, file) for table, file in self.files.items()]
        for table, file in self.files.items():
            if file.unused:
                advice = _TO_USE.get(table, "")
                lines.append(f"unused columns of the {table}: {', '.join(file.unused)}{advice}")
        if self.unused_files:
            lines.append(f"unused files: {', '.join(self.unused_files)}; name any that is needed")
        events = self.files.get("events")
        if (
            events
            and (share := events.repeats / max(events.rows - events.guests, 1)) >= _MANY_REPEATS
        ):
            lines.append(
                f"{share:.0%} of the events are repeats, which lists leave "
                'out; --include-rated mixes them in, and --only-rated is "buy again"'
            )
        if self.content:
            read = (f"{name} ({kind})" for name, kind in self.content.items())
            lines.append(f"content: {', '.join(read)}")
        if self.items_outside:
            lines.append(f"not in the items file, so not recommended: {self.items_outside:,} items")
        if self.changes_taken_over or self.changes_kept:
            lines.append(
                f"live changes: {self.changes_taken_over:,} taken over by the export, "
                f"{self.changes_kept:,} kept"
            )
        return lines + [f"warning: {warning}" for warning in self.warnings]


def _describe(table: str, file: FileSummary) -> str:
    if file.of_rows:
        return f"items: {file.rows:,}, described by the other columns of {file.source}"
    columns = ", ".join(
        role if role == name else f"{role}={name}" for role, name in file.columns.items()
    )
    line = f"{table}: {file.rows:,} rows from {file.source} ({columns})"
    if file.scale:
        line += f"; from {file.scale[0]:g} to {file.scale[1]:g}"
    if file.repeats:
        fate = {"events": "added up", "items": "merged"}.get(table, "replaced by the latest")
        line += f"; {file.repeats:,} repeated, {fate}"
    if file.guests:
        line += f"; {file.guests:,} by guests"
    return line + (f"; {file.skipped:,} skipped" if file.skipped else "")


@dataclass(frozen=True)
class Tables:
    """A model's data. A table that was not given is None.

    Id columns hold integers when all their ids are integers, else text, which is
    categorical in ratings of a million rows or more.
    """

    ratings: pd.DataFrame | None = None
    """One row per user and item: `rating` or `weight` (events), and maybe `timestamp`."""
    tags: pd.DataFrame | None = None
    """`item` and `tag`, with repeats; `user` if known, missing where a tag is the catalogue's."""
    items: pd.DataFrame | None = None
    """One row per `item`, with `title` if there is one, and its other columns."""
    summary: Summary = field(default_factory=Summary)
    events: pd.DataFrame | None = None
    """Events a row each, with `count`, maybe `type`, and maybe a number for their `order` (-1 for
    none); None if `ratings` tells as much."""
    guests: pd.DataFrame | None = None
    """Likewise, the events that have an `order` and no `user`."""

    @property
    def catalogue(self) -> pd.DataFrame | None:
        """The items, if a file lists them. Order lines do not say what is still on offer."""
        read = self.summary.files.get("items")
        return None if read and read.of_rows else self.items

    def event_rows(self) -> pd.DataFrame | None:
        """`events`, also where `ratings` stands for them."""
        if self.events is None and self.ratings is not None and "weight" in self.ratings:
            return self.ratings.rename(columns={"weight": "count"})
        return self.events

    def tags_by_source(self) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
        """The tags of the tags file, and those of the items file."""
        if self.tags is None:
            return None, None
        own = len(self.tags) - self.summary.listed_tags
        return self.tags[:own], self.tags[own:][["item", "tag"]]
