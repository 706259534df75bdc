"""From a dataset to the index and arrays of a version."""

from pathlib import Path

import numpy as np

from recsys.data.dataset import Dataset, Saved
from recsys.index import Indexer, search
from recsys.index.on_demand import SEARCH, IndexOnDemand
from recsys.methods import Model, more_like_this, popularity, registry
from recsys.methods.settings import Settings
from recsys.progress import Progress
from recsys.query import search_fields
from recsys.store import files


def trained(
    path: Path,
    data: Dataset,
    settings: Settings,
    progress: Progress,
    learned_before: Saved | None = None,
) -> Model:
    """A model in memory, with its index in `path`."""
    parts = {
        "mlt": index_tags(path, data, settings, progress),
        "popularity": popularity.train(data.ratings),
    }
    model = Model(data, settings, parts, IndexOnDemand(path / "index"))
    model.learned_before = learned_before
    for entry in registry.entries().values():
        if entry.train and entry.name in (settings.method, settings.measure):
            parts[entry.name] = entry.train(model, progress)
    return model


def index_for_search(path: Path, model: Model, progress: Progress) -> None:
    data, boosts = model.data, search_fields.boosts(model.public_likes)
    if data.content.tagged_items:
        progress("Indexing for search", 0)
        items = np.arange(len(data.items))
        search.write(
            path / SEARCH, search_fields.documents(data, items, model.settings.language, boosts)
        )
        progress("Indexing for search", 1)


def save(path: Path, model: Model, progress: Progress) -> None:
    index_for_search(path, model, progress)
    parts = {"data": model.data.to_saved(), **model.trained}
    for done, (name, saved) in enumerate(parts.items()):
        progress("Saving", done / len(parts))
        files.save(path / "arrays" / name, saved)


def index_tags(path: Path, data: Dataset, settings: Settings, progress: Progress) -> Saved:
    """Write the index, and return its neighbours. With no tags there is none, and no Java."""
    if data.tags.tagged_items:
        Indexer(path / "index").write(data.documents(progress))
    return more_like_this.train(data, settings, IndexOnDemand(path / "index"), progress)
