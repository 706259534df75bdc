"""The arguments that several commands share."""

import csv
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from typer import Argument, Option

from recsys.errors import InputError

Command = TypeVar("Command", bound=Callable[..., Any])

Model = Annotated[Path, Argument(help="The model's folder.", show_default=False)]
FormatOption = Annotated[
    Literal["table", "csv", "json"] | None,
    Option("--format", help="By default a table, and CSV for a file or a piped batch."),
]
Output = Annotated[Path | None, Option("--output", "-o", help="Write to this file.")]
_SOURCES = {
    "ratings": "Ratings or events: a file, a folder, a glob or a database's URL.",
    "tags": "Items and their tags, likewise.",
    "items": "Items, with titles and other columns, likewise.",
    "tag_names": "Tags' ids and their names, where --tags holds ids.",
}


def cells(text: str) -> list[str]:
    """Values with commas between; one that holds a comma stands in double quotes."""
    try:
        return [
            cell.strip()
            for cell in next(csv.reader([text], skipinitialspace=True), [])
            if cell.strip()
        ]
    except csv.Error as error:
        raise InputError(f"cannot read the list {text[:40]!r}: {error}") from None


def pairs(text: str, option: str) -> dict[str, str]:
    split = [cell.rpartition("=") for cell in cells(text)]
    if not all(name for name, _, _ in split):
        raise InputError(f"{option} takes name=value, with commas between, not {text!r}")
    return {name.strip(): value.strip() for name, _, value in split}


def exactly_one(**given: object) -> None:
    if sum(value is not None and value is not False for value in given.values()) != 1:
        names = [name if name.isupper() else f"--{name}" for name in given]
        raise InputError(f"name one of {', '.join(names[:-1])} or {names[-1]}")


def with_flags(command: Command, flags: Mapping[str, tuple[Any, Any]]) -> Command:
    """Give a command that takes `**flags` these too, by annotation and default."""
    signature, keyword = inspect.signature(command), inspect.Parameter.KEYWORD_ONLY
    own = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
    parameters = own + [
        inspect.Parameter(name, keyword, default=default, annotation=annotation)
        for name, (annotation, default) in flags.items()
        if name not in signature.parameters
    ]
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {one.name: one.annotation for one in parameters}
    return command


def with_build_options(command: Command) -> Command:
    from recsys.store.recipe import OPTIONS

    def flag(field: Any) -> Any:
        if field.annotation is bool:
            return Annotated[bool | None, Option(help=field.description, show_default=False)]
        default = f" [default: {field.default}]" * (field.default not in (None, {}))
        about = Option(help=f"{field.description}{default}", metavar="VALUE", show_default=False)
        return Annotated[
            field.annotation if field.annotation == list[str] | None else str | None, about
        ]

    sources = {
        name: Annotated[str | None, Option(help=about, metavar="SOURCE")]
        for name, about in _SOURCES.items()
    }
    flags = sources | {name: flag(field) for name, field in OPTIONS.items()}
    return with_flags(command, {name: (each, None) for name, each in flags.items()})


def build_options(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that were given, as keywords for a build."""
    given = {name: value for name, value in flags.items() if value is not None}
    for name in [name for name in given if name.endswith(("_weights", "_options"))]:
        given[name] = pairs(given[name], f"--{name.replace('_', '-')}")
    return given
