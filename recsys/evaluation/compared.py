"""The methods and named settings to compare, and their answers from throw-away models."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from recsys.data.dataset import Dataset
from recsys.engine import batches
from recsys.errors import InputError
from recsys.evaluation import baselines
from recsys.evaluation.metrics import Answers
from recsys.evaluation.splits import Split
from recsys.methods import registry
from recsys.methods.settings import Settings
from recsys.progress import Progress
from recsys.requests import Measure, PredictBatch, RecommendBatch, Ruled, options_of
from recsys.store.describing import described
from recsys.store.live import Snapshot
from recsys.store.recipe import Recipe
from recsys.store.training import trained
from recsys.store.version import Version
from recsys.tables.id_lists import IdReader
from recsys.tables.ids import Ids
from recsys.tables.options import ReadOptions


class ComparedMethod(NamedTuple):
    method: str
    measure: Measure
    build: Settings
    """Methods whose builds are equal share one model."""
    rules: Ruled


def by_label(
    recipe: Recipe,
    methods: Iterable[str],
    settings: Mapping[str, Mapping[str, Any]],
    rules: Mapping[str, Any],
) -> dict[str, ComparedMethod]:
    """With `rules`, each is compared without them and with them."""
    chosen = {name: {"method": name} for name in methods if name not in baselines.LABELS}
    for label in settings.keys() & {*baselines.LABELS, *chosen}:
        raise InputError(f"the label {label!r} is taken by a method; give the setting another")
    compared = {}
    for label, given in {**chosen, **settings}.items():
        compared[label] = _compared(recipe, given)
        if rules:
            compared[f"{label} with rules"] = _compared(recipe, {**given, **rules})
    return compared


def _compared(recipe: Recipe, given: Mapping[str, Any]) -> ComparedMethod:
    for name in given.keys() & ReadOptions.model_fields.keys():
        raise InputError(f"{name} changes the data, so it cannot differ between settings")
    options = dict(given)
    measure = options.pop("measure", None)
    rules = Ruled(**{name: options.pop(name) for name in given.keys() & options_of(Ruled)})
    settings = recipe.updated(None, {}, options).settings
    if not (measure is None or callable(measure)):
        choices = registry.named(settings.method).measures
        if measure not in (choices or [settings.method]):
            takes = f"takes {', '.join(choices)}" if choices else "takes no measure"
            raise InputError(f"the method {settings.method} {takes}, not {measure!r}")
    trained = settings.method if registry.named(settings.method).train else "mlt"
    return ComparedMethod(
        settings.method, measure, settings.model_copy(update={"method": trained}), rules
    )


def models(
    chosen: Mapping[str, ComparedMethod], data: Dataset, folder: Path, progress: Progress
) -> Iterator[tuple[str, Snapshot]]:
    """Each label with its model, from as few builds as will do."""
    by_build: dict[Settings, list[str]] = {}
    # A method that trains nothing of its own can share the model of one that does.
    for label, each in sorted(chosen.items(), key=lambda pair: pair[1].build.method == "mlt"):
        alike = (one for one in by_build if one.model_copy(update={"method": "mlt"}) == each.build)
        by_build.setdefault(next(alike, each.build), []).append(label)
    for number, (build, labels) in enumerate(by_build.items()):
        (path := folder / str(number)).mkdir()
        data = described(replace(data, text=None), build, progress, earlier=data)
        model = Snapshot(cast(Version, None), trained(path, data, build, progress), IdReader(), 0)
        yield from ((label, model) for label in labels)


def answers(model: Snapshot, compared: ComparedMethod, split: Split, n: int) -> Answers:
    how: dict[str, Any] = {"method": compared.method, "measure": compared.measure}

    def lists(users: Ids, **kind: Any) -> pd.DataFrame:
        request = RecommendBatch(
            _all(users), n, among=_all(split.items), **how, **vars(compared.rules), **kind
        )
        parts = (part[["user", "item"]] for part in batches.recommend(request, model))
        return pd.concat(parts, ignore_index=True)

    new, predictions = lists(split.users), None
    if split.has_ratings:
        batch = batches.predict(PredictBatch(split.test[["user", "item"]], **how), model)
        predictions = batch.to_frame()["prediction"].to_numpy()
    if split.repeats.empty:
        return Answers(new, predictions)
    repeats = lists(Ids.of(split.repeats["user"]), only_rated=True)
    return Answers(new, predictions, repeats, lists(split.all_users, include_rated=True))


def _all(ids: Ids) -> pd.Series:
    return pd.Series(ids.take(np.arange(len(ids))))
