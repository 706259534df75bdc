"""The `recsys` command, and how it ends."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from recsys.errors import RecsysError

# Only the module of the command that is called gets imported.
COMMANDS = {
    "demo": "samples",
    "download": "samples",
    "build": "building",
    "rebuild": "building",
    "similar": "questions",
    "recommend": "questions",
    "rank": "questions",
    "audience": "questions",
    "popular": "questions",
    "predict": "questions",
    "explain": "questions",
    "search": "questions",
    "similar-users": "questions",
    "item": "questions",
    "term-vector": "questions",
    "update": "upkeep",
    "rollback": "upkeep",
    "backup": "upkeep",
    "info": "upkeep",
    "evaluate": "evaluating",
    "serve": "serving",
    "publish": "publishing",
}


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"recsys {version('recsys')}")
        raise typer.Exit


def _recsys(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Recommendations from tags and ratings, on Lucene."""


def _application(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback()(_recsys)
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        module = import_module(f"recsys.cli.{COMMANDS[name]}")
        app.command(name)(getattr(module, name.replace("-", "_")))
    return app


def main(arguments: list[str] | None = None) -> NoReturn:
    arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        status = _application(arguments)(arguments, prog_name="recsys", standalone_mode=False)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has all it wants, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(0)
    except (RecsysError, OSError, UnicodeEncodeError) as error:
        _fail(str(error), 1)
    except typer.TyperException as error:
        _fail(f"{error.format_message()} See --help.", 2)
    sys.exit(status if isinstance(status, int) else 0)


def run() -> NoReturn:
    """`main` for a process of its own, which would otherwise spend a fifth of its short life
    looking for garbage among the objects that its imports made."""
    gc.set_threshold(100_000)
    try:
        main()
    finally:
        gc.freeze()


def _fail(message: str, status: int) -> NoReturn:
    from recsys.cli.output import say

    say(f"error: {message}")
    sys.exit(status)
