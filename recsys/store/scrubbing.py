"""A copy of the version that is kept for a rollback, without the users removed since its build."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from recsys.data.dataset import Dataset, Saved
from recsys.data.tags import Tags, term_counts
from recsys.index.on_demand import SEARCH
from recsys.kernels.csr import CSR, Array
from recsys.progress import silent
from recsys.store import files
from recsys.store.forgetting import Forgotten
from recsys.store.live import loaded
from recsys.store.training import index_tags
from recsys.store.version import Version, save_tables
from recsys.tables.ids import Ids


def scrubbed_copy(version: Version, path: Path, forgotten: Forgotten) -> Version:
    """Their rows and their tags go. Counts and weights stay, as they name nobody."""
    newly, record = forgotten.since(version.record.forgotten), version.record
    for file in record.files:
        if file.startswith("tables/"):
            name = Path(file).stem
            save_tables(path, {name: newly.without(version.table(name))})

    data, trained = loaded(version)
    data = _without_ratings(data, newly)
    parts: dict[str, Saved] = {}
    if (tags := version.table("tags")) is not None and (theirs := newly.rows_in(tags)).any():
        data, staying = _without_tags(data, tags[theirs])
        parts["mlt"] = index_tags(path, data, version.settings, silent)
        if "hybrid" in version.parts:
            from recsys.methods.hybrid.trained import with_terms

            parts["hybrid"] = with_terms(trained["hybrid"], staying)
    parts["data"] = data.to_saved()
    for name, saved in parts.items():
        files.save(path / "arrays" / name, saved)

    written = (
        "tables/",
        *(f"arrays/{name}/" for name in parts),
        *("index/", f"{SEARCH}/") * ("mlt" in parts),
    )
    for file in record.files:
        if not file.startswith(written):
            files.copy(version.path / file, path / file)
    returned = [digest for digest in record.returned if digest not in newly.times]
    return Version.seal(path, replace(record, forgotten=forgotten.times, returned=returned))


def _without_ratings(data: Dataset, gone: Forgotten) -> Dataset:
    everyone = pd.DataFrame({"user": data.users.built.to_pandas()})
    staying = np.flatnonzero(~gone.rows_in(everyone)).astype(np.int32)
    rows = data.ratings.histories(staying)
    ratings = replace(
        data.ratings, built=rows.ratings, built_times=rows.times, built_counts=rows.counts
    )
    users = Ids(data.users.built.take(staying), data.users.integers)
    return replace(data, users=users, ratings=ratings)


def _without_tags(data: Dataset, theirs: pd.DataFrame) -> tuple[Dataset, Array]:
    """And the positions of the terms of content that some item still has."""
    old = data.tags
    given, _ = term_counts(theirs, data.items, old.terms)
    counts = old.built.with_values(old.built.values - given.at(old.built, 0.0))
    counts = counts.keep(counts.values > 0)
    staying = np.unique(counts.indices)

    def narrowed(matrix: CSR) -> CSR:
        return matrix.resized(matrix.height, len(old.terms)).columns(staying)

    tags = Tags.of(narrowed(counts), Ids(old.terms.built.take(staying)), old.ranks)
    tags = replace(tags, built_column=narrowed(old.built_column))
    if text := data.text and data.text.with_tags(tags, data.catalogue):
        staying = data.content.terms.positions(text.content.terms.built)
    return replace(data, tags=tags, text=text), staying
