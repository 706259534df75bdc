"""The command that compares methods on hidden ratings."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from typer import Argument, Option

from recsys import evaluation
from recsys.cli.flags import read_numbers, with_options
from recsys.cli.options import (
    FormatOption,
    Output,
    build_options,
    cells,
    with_build_options,
)
from recsys.cli.output import progress_display, say, show
from recsys.errors import InputError
from recsys.evaluation.plotting import check_plot
from recsys.evaluation.splits import PERIODS, SEED
from recsys.requests import Ruled, options_of
from recsys.tables.frames import TEXT


@with_build_options
@with_options(Ruled)
def evaluate(
    source: Annotated[
        Path | None, Argument(help="A model's folder, or a folder of data.", show_default=False)
    ] = None,
    split: Annotated[
        Literal["forward", "time", "random", "cold"] | None,
        Option(
            help="Hide the last weeks of everyone, the last or a random fifth of each user's rows, "
            "or a fifth of the items. By default the first of these that the data allows."
        ),
    ] = None,
    test: Annotated[Path | None, Option(help="A file of your own rows to hide and find.")] = None,
    method: Annotated[
        list[str] | None,
        Option(help="A method to compare; repeat it for more. By default all.", metavar="NAME"),
    ] = None,
    setting: Annotated[
        list[str] | None,
        Option(
            help="A label and options, as in 'wide: method=mlt, neighbours=50'; repeatable.",
            metavar="TEXT",
        ),
    ] = None,
    n: Annotated[int, Option("--n", "-n", help="The length of a list.")] = 10,
    relevant_from: Annotated[
        float | None,
        Option(help="The lowest rating that counts as liked. By default the scale's top quarter."),
    ] = None,
    seed: Annotated[int, Option(help="The seed of the random and cold splits.")] = SEED,
    periods: Annotated[int, Option(help="How many periods a forward split has.")] = PERIODS,
    plot: Annotated[Path | None, Option(help="Also draw a .png, .svg or .pdf file.")] = None,
    format: FormatOption = None,
    output: Output = None,
    **flags: Any,
) -> None:
    """Compare methods by how well they find ratings that are hidden from them."""
    if plot is not None:
        check_plot(plot)
    rules = {name: flags.pop(name) for name in options_of(Ruled)}
    with progress_display() as progress:
        result = evaluation.evaluate(
            source,
            method=[name for listed in method or () for name in cells(listed)],
            settings=_settings(setting or []),
            n=n,
            split=split,
            test=test,
            relevant_from=relevant_from,
            seed=seed,
            periods=periods,
            progress=progress,
            **_rules(rules),
            **build_options(flags),
        )
    for line in result.notes + [f"skipped {name}: {why}" for name, why in result.skipped.items()]:
        say(line)
    for_reading = format == "table" or (format is None and output is None)
    show(_margins_inline(result.table) if for_reading else result.table, format, output)
    if plot is not None:
        result.plot(plot)


def _settings(texts: list[str]) -> dict[str, dict[str, Any]]:
    """A setting with no label is labelled with its own text."""
    settings = {}
    for text in texts:
        label = text.partition("=")[0].rpartition(":")[0]
        options = text.removeprefix(f"{label}:")
        label = label.strip() or options.strip()
        if label in settings:
            raise InputError(f"two settings are labelled {label!r}")
        named, rules = {}, defaultdict(list)
        for name, equals, value in (cell.partition("=") for cell in cells(options)):
            if not (equals and (name := name.strip().replace("-", "_"))):
                raise InputError(f"--setting takes name=value, with commas between, not {text!r}")
            if name in options_of(Ruled):
                rules[name].append(value)
            else:
                named[name] = value.strip()
        settings[label] = named | _rules(rules)
    return settings


def _rules(typed: Mapping[str, Any]) -> dict[str, Any]:
    def read(name: str, value: Any) -> Any:
        if name == "diversity":
            with suppress(ValueError, TypeError):
                return float(value[-1])
            return value
        return [*chain(*map(cells, value))] if name == "pin" else read_numbers(name, value)

    return {name: read(name, value) for name, value in typed.items() if value is not None}


def _margins_inline(table: pd.DataFrame) -> pd.DataFrame:
    table = table.copy()
    for name in [name for name in table if f"{name}_margin" in table]:
        values = table[name].map("{:.4f}".format, na_action="ignore")
        margins = table.pop(f"{name}_margin").map(" ±{:.4f}".format, na_action="ignore")
        table[name] = values.astype(TEXT) + margins.astype(TEXT).fillna("")
    return table
