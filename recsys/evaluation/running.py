"""An evaluation from start to end: split, train, ask, score."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from recsys.data.folding import dataset_of
from recsys.errors import MissingDataError
from recsys.evaluation import baselines, compared, variety
from recsys.evaluation.inputs import Inputs, gather
from recsys.evaluation.metrics import Answers, checked_length, mean_of, score
from recsys.evaluation.plotting import plot
from recsys.evaluation.splits import PERIODS, SEED, Split, make_splits
from recsys.methods import registry
from recsys.progress import Progress, in_notebooks, silent
from recsys.recommender import FolderPath, Setting
from recsys.requests import Ids, Measure, Table
from recsys.tables.read import read_interactions

_NO_LISTS = "it finds nothing to recommend to any user of this split"


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    table: pd.DataFrame
    """A row for each method or setting, then the baselines; over all periods of a forward split."""
    split: Split
    """Of the latest period, as `answers` are."""
    n: int
    answers: dict[str, Answers]
    skipped: dict[str, str]
    """The methods that cannot run on this data, and why."""
    notes: list[str]
    periods: list[pd.DataFrame]
    """Each period's own table, latest first."""

    def plot(self, path: FolderPath) -> None:
        """Draw the table, in the format that the file's suffix names."""
        plot(self.table, self.n, self._title, Path(path))

    @property
    def _title(self) -> str:
        count = len(self.periods)
        return (
            self.split.describe() if count == 1 else f"forward split: the mean of {count} periods"
        )

    def __repr__(self) -> str:
        return f"{self._title}\n{self.table.round(4).to_string(index=False)}"


def evaluate(
    source: FolderPath | None = None,
    *,
    ratings: Table | None = None,
    tags: Table | None = None,
    items: Table | None = None,
    method: str | Iterable[str] | None = None,
    settings: Mapping[str, Mapping[str, Setting | Measure | float | Ids]] | None = None,
    limit_per: Mapping[str, int] | None = None,
    diversity: float | None = None,
    boost: Mapping[str, float] | None = None,
    pin: Ids | None = None,
    n: int = 10,
    split: str | None = None,
    test: Table | None = None,
    relevant_from: float | None = None,
    seed: int = SEED,
    periods: int = PERIODS,
    progress: Progress = in_notebooks,
    **options: Setting,
) -> Evaluation:
    """Compare methods on a model's tables, a folder of data, or files or DataFrames.

    Args:
        source: A model's folder, or a folder of data.
        ratings: Ratings or events, in place of `source`.
        tags: Items and their tags.
        items: The catalogue.
        method: The methods to compare. Without this and `settings`, all that can run.
        settings: Options of a build, or rules, to compare, by label.
        limit_per: A rule, as for `recommend`. Each method is scored without the rules and with.
        diversity: Likewise.
        boost: Likewise.
        pin: Likewise.
        n: The length of a list.
        split: What to hide: "forward", "time", "random" or "cold".
        test: Rows of your own to hide and find.
        relevant_from: The lowest rating that counts as liked.
        seed: Of the random and cold splits.
        periods: How many a forward split has.
        progress: Called with each step's name and the share of it that is done.
        options: Options of a build, which hold for all methods.
    """
    n = checked_length(n)
    inputs = gather(source, {"ratings": ratings, "tags": tags, "items": items}, options, progress)
    methods = [method] if isinstance(method, str) else [*(method or ())]
    given = {"limit_per": limit_per, "diversity": diversity, "boost": boost, "pin": pin}
    rules = {name: rule for name, rule in given.items() if rule is not None}
    if by_default := not methods and not settings and not rules:
        methods = [name for name, entry in registry.entries().items() if entry.compared]
    elif not methods and not settings:
        methods = [inputs.recipe.settings.method]
    chosen = compared.by_label(inputs.recipe, methods, settings or {}, rules)
    all_rules = [each.rules for each in chosen.values() if each.rules.has_rules]
    splits = _splits(inputs, split, test, relevant_from, seed, periods)

    skipped: dict[str, str] = {}

    def ask(part: Split) -> tuple[dict[str, Answers], pd.DataFrame]:
        data, answers = dataset_of(part.train, inputs.recipe.read_options), {}
        running = {label: each for label, each in chosen.items() if label not in skipped}
        with TemporaryDirectory(prefix="recsys-evaluate-", ignore_cleanup_errors=True) as scratch:
            for label, model in compared.models(running, data, Path(scratch), progress):
                progress(f"Asking {label}", 0)
                try:
                    answers[label] = compared.answers(model, chosen[label], part, n)
                except MissingDataError as error:
                    if not by_default:
                        raise
                    skipped[label] = str(error)
                progress(f"Asking {label}", 1)
        if by_default and part is splits[0]:
            skipped.update(
                {label: _NO_LISTS for label, said in answers.items() if not said.has_lists}
            )
        ordered = {label: answers[label] for label in chosen if label not in skipped}
        table = score(part, answers := ordered | baselines.answers(data, part, n), n)
        if all_rules:
            rows = [
                variety.figures(model.model, each.lists, all_rules) for each in answers.values()
            ]
            table = table.join(pd.DataFrame(rows))
        return answers, table

    latest, first = ask(splits[0])
    tables = [first, *(ask(part)[1] for part in splits[1:])]
    notes = inputs.notes + _notes(inputs, splits)
    return Evaluation(mean_of(tables), splits[0], n, latest, skipped, notes, tables)


def split_data(
    source: FolderPath | None = None,
    *,
    ratings: Table | None = None,
    tags: Table | None = None,
    items: Table | None = None,
    split: str | None = None,
    test: Table | None = None,
    relevant_from: float | None = None,
    seed: int = SEED,
    **options: Setting,
) -> Split:
    """The split that `evaluate` makes, on which to train and `score` any other recommender.

    The arguments are those of `evaluate`. Of a forward split, this is the latest period.
    """
    inputs = gather(source, {"ratings": ratings, "tags": tags, "items": items}, options, silent)
    return _splits(inputs, split, test, relevant_from, seed, PERIODS)[0]


def _splits(
    inputs: Inputs,
    kind: str | None,
    test: Any,
    relevant_from: float | None,
    seed: int,
    periods: int,
) -> list[Split]:
    options = inputs.recipe.read_options
    own = None if test is None else read_interactions(test, options)
    return make_splits(
        inputs.tables, options.event_weights, kind, own, relevant_from, seed, periods
    )


def _notes(inputs: Inputs, splits: list[Split]) -> list[str]:
    notes, split = [each.describe() for each in splits], splits[0]
    given: pd.DataFrame = inputs.tables.ratings
    if split.kind == "own" and (both := len(given) - len(split.history)):
        notes.append(f"{both:,} rows are among the test rows too, and were not trained on")
    if split.kind == "cold":
        notes.append("no new item is popular yet, so popularity lists them by id")
    return notes
