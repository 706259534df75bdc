"""The tables and options that an evaluation starts from: a model's, or those of sources."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from recsys.errors import InputError
from recsys.progress import Progress
from recsys.recommender import FolderPath, Recommender
from recsys.store.folder import MANIFEST
from recsys.store.forgetting import Forgotten
from recsys.store.recipe import Recipe
from recsys.tables.model import Tables
from recsys.tables.read import read_tables


class Inputs(NamedTuple):
    tables: Tables
    recipe: Recipe
    notes: list[str]


def gather(
    folder: FolderPath | None,
    sources: Mapping[str, Any],
    options: Mapping[str, Any],
    progress: Progress,
) -> Inputs:
    if folder is not None and (path := Path(folder).expanduser()).joinpath(MANIFEST).exists():
        if any(source is not None for source in sources.values()):
            raise InputError(f"{folder} is a model, with tables of its own: name it or the files")
        return _of_model(path, options)
    recipe = Recipe().updated(folder, sources, options).configured()
    tables = read_tables(**recipe.all_sources(), options=recipe.read_options, progress=progress)
    return Inputs(tables, recipe, tables.summary.lines())


def _of_model(folder: Path, options: Mapping[str, Any]) -> Inputs:
    with Recommender.open(folder) as model:
        now = model.snapshot()
    # A removed user's rows stay in the tables until the next build, but must not be used.
    removed = Forgotten.of(str(now.data.users[user]) for user in now.data.removed_users)
    tables = removed.erased_from(now.version.tables())
    recipe = Recipe(**now.version.record.recipe)
    recipe = replace(recipe, options={**recipe.options, **now.version.record.settings})
    notes = ["the model's live changes are not part of its tables"] if now.last_change else []
    return Inputs(tables, recipe.updated(None, {}, options), notes)
