"""The commands that build a model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from recsys import recommender
from recsys.cli.options import Model, build_options, with_build_options
from recsys.cli.output import progress_display, say
from recsys.store.recipe import CONFIG
from recsys.store.version import TABLES

Data = Annotated[
    str | None,
    Argument(
        help="A folder of files with the usual names, or with a recsys.toml.", show_default=False
    ),
]
Scheduler = Annotated[str | None, Option(help="Find neighbours on this Dask cluster.")]


@with_build_options
def build(
    model: Model,
    data: Data = None,
    scheduler: Scheduler = None,
    **flags: Any,
) -> None:
    """Build a model from files."""
    options = build_options(flags)
    if not (data or options.keys() & TABLES) and Path(CONFIG).is_file():
        data = "."
    with progress_display() as progress:
        rec = recommender.Recommender.build(
            model, data, progress=progress, scheduler=scheduler, **options
        )
    _report(rec)


@with_build_options
def rebuild(
    model: Model,
    data: Data = None,
    from_tables: Annotated[
        bool, Option("--from-tables", help="Use the model's own tables, not the files.")
    ] = False,
    force: Annotated[
        bool, Option("--force", help="Accept files with far less data, or other ids.")
    ] = False,
    discard_changes: Annotated[
        bool, Option("--discard-changes", help="Give up the live changes.")
    ] = False,
    scheduler: Scheduler = None,
    **flags: Any,
) -> None:
    """Build a model again from its files and live changes, and swap it in."""
    options = {"from_tables": from_tables, "force": force, "discard_changes": discard_changes}
    with progress_display() as progress:
        recommender.rebuild(
            model, data, progress=progress, scheduler=scheduler, **build_options(options | flags)
        )
    _report(recommender.Recommender.open(model))


def _report(rec: recommender.Recommender) -> None:
    for line in rec.summary.lines():
        say(line)
    info = rec.info()
    say(f"Built {rec.path}: {info['items']:,} items, {info['users']:,} users")
