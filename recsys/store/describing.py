"""A catalogue's columns as the text of a new build."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from recsys.data.dataset import Dataset
from recsys.data.embeddings import Embeddings, Encoder, embedded, parsed
from recsys.data.fields import fields_of
from recsys.data.text import Text, joined_text
from recsys.errors import InputError
from recsys.methods.settings import Settings
from recsys.progress import Progress
from recsys.tables.schema import find_column

_NONE = ("none", "")
_OF_VECTORS = ("embedding", "embeddings", "vector")


def described(
    data: Dataset, settings: Settings, progress: Progress, earlier: Dataset | None = None
) -> Dataset:
    """`data` with its text. What the `earlier` build has embedded is not embedded again."""
    catalogue, named, vectors = data.catalogue, None, _vector_column(data, settings)
    if settings.content_columns is not None:
        names = (name.strip() for name in settings.content_columns.split(","))
        named = [name for name in names if name not in _NONE]
    columns = [field for field in fields_of(catalogue, named) if field.name != vectors]
    text_model = None if settings.text_model in _NONE else settings.text_model
    if not (columns or vectors or text_model):
        return data
    progress("Reading text", 0)
    text = Text.of(columns, settings.language, data.tags, catalogue)
    progress("Reading text", 1)
    embeddings = None
    if text_model:
        if settings.vector_column:
            raise InputError("give --text-model or --vector-column, not both")
        embeddings = _embedded(data, text, text_model, progress, earlier)
    elif vectors:
        embeddings = Embeddings(parsed(_cells(data, [vectors]), vectors), [vectors], None)
    return replace(data, text=replace(text, embeddings=embeddings))


def refuse_empty(data: Dataset) -> None:
    """A model that could only list its items in the order of their ids."""
    has_activity = len(data.ratings.built_with_guests.ratings.indices)
    if has_activity or data.content.tagged_items or data.embeddings:
        return
    advice = "give the items a title, a description or a category"
    if names := data.catalogue.names:
        advice = f"name with --content-columns those that describe an item: {', '.join(names[:30])}"
    raise InputError(f"there is nothing to learn from; add ratings, events or tags, or {advice}")


def _vector_column(data: Dataset, settings: Settings) -> str | None:
    names, named = data.catalogue.names, settings.vector_column
    if named is None:
        usual = (find_column(name, names) for name in _OF_VECTORS)
        lists = (name for name in usual if name and data.catalogue.kinds[name] == "text")
        return next((name for name in lists if _holds_lists(data, name)), None)
    if named not in _NONE and not find_column(named, names):
        raise InputError(f"--vector-column names {named!r}, but the items' are {', '.join(names)}")
    return find_column(named, names)


def _holds_lists(data: Dataset, name: str) -> bool:
    first = data.catalogue.column(name).drop_null()[:1].to_pylist()
    return bool(first) and first[0].startswith("[")


def _embedded(
    data: Dataset, text: Text, name: str, progress: Progress, earlier: Dataset | None
) -> Embeddings:
    old = earlier.embeddings if earlier else None
    encoder, known = Encoder.named(name, old.encoder if old else None), None
    if earlier and old and encoder is old.encoder:
        known = _cells(earlier, old.columns), old.built
    vectors = embedded(_cells(data, text.prose), encoder, known, progress)
    return Embeddings(vectors, text.prose, encoder)


def _cells(data: Dataset, columns: Sequence[str]) -> pa.Array:
    return joined_text(data.catalogue, columns, np.arange(len(data.items)))
