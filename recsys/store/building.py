"""Building a model aside, and swapping it in."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from recsys.data.dataset import Dataset, Saved
from recsys.data.folding import dataset_of
from recsys.data.text import TAG_FIELDS
from recsys.errors import InputError, ModelError
from recsys.progress import Progress
from recsys.store import files, takeover
from recsys.store.broken_exports import column_kinds, refuse_broken
from recsys.store.describing import described, refuse_empty
from recsys.store.folder import Folder, Manifest
from recsys.store.forgetting import Forgotten
from recsys.store.ledger import Ledger
from recsys.store.live import loaded
from recsys.store.log import Log
from recsys.store.past import Past
from recsys.store.reading import Export, read_export
from recsys.store.recipe import Recipe, is_path
from recsys.store.scrubbing import scrubbed_copy
from recsys.store.training import save, trained
from recsys.store.version import FORMAT_VERSION, OF_EVENTS, TABLES, Record, Version, save_tables
from recsys.tables.ids import Ids
from recsys.tables.model import Summary, Tables
from recsys.tables.options import ReadOptions
from recsys.tables.parts import files_of


@dataclass(frozen=True)
class Request:
    """What a caller of build or rebuild names."""

    data: str | os.PathLike[str] | None
    sources: Mapping[str, Any]
    options: Mapping[str, Any]
    progress: Progress
    from_tables: bool = False
    force: bool = False
    discard_changes: bool = False


def build(folder: Folder, request: Request) -> Summary:
    """Make a model, or a new version of one from nothing but `request` and its live changes."""

    def read() -> tuple[Recipe, Export]:
        recipe = Recipe().updated(request.data, request.sources, request.options).configured()
        return recipe, read_export(recipe, request.progress)

    with files.writing(folder.path):
        first = [read()] if folder.check_claim() else []  # a bad file then leaves no folder
        folder.path.mkdir(parents=True, exist_ok=True)
    with folder.locked():
        if folder.check_claim():
            folder.swap(Manifest(None, None))
            Log(folder.path).create()
        with folder.building():
            return _replace(
                folder, first.pop if first else read, replace(request, force=True), None
            )


def rebuild(folder: Folder, request: Request) -> Summary:
    """Make a new version from the saved sources and options, and whatever `request` changes."""
    if folder.recovered_manifest().current is None:
        folder.current()  # says why there is none
    with folder.locked(), folder.building():
        old = Version.read(folder.path / str(folder.recovered_manifest().current))
        request = replace(request, force=request.force or request.from_tables)
        return _replace(folder, partial(_read_again, old, request), request, old)


def _read_again(old: Version, request: Request) -> tuple[Recipe, Export]:
    recipe = Recipe(**old.record.recipe).updated(request.data, request.sources, request.options)
    if request.from_tables:
        if request.data or any(source is not None for source in request.sources.values()):
            raise InputError("--from-tables reads no files, so it cannot go with new sources")
        return recipe, Export.of(old)
    for path in [recipe.folder, *recipe.sources.values()]:
        if is_path(path) and not (Path(str(path)).exists() or files_of(str(path))):
            raise InputError(f"{path} does not exist; name the data anew, or use --from-tables")
    recipe, kinds = recipe.configured(), {}
    with suppress(ModelError):  # damaged tables, which a rebuild is there to mend
        kinds = column_kinds(old.table("items"))
    if old.record.format == 1:  # where one odd cell could make a column text
        kinds = {name: kind for name, kind in kinds.items() if kind != "text"}
    return recipe, read_export(recipe, request.progress, old, kinds)


def _replace(
    folder: Folder,
    read: Callable[[], tuple[Recipe, Export]],
    request: Request,
    continued: Version | None,
) -> Summary:
    """A rebuild has `continued` a version, whose ids and types of events it goes on with."""
    recipe, (tables, taken_at) = read()  # here, so that no caller holds the tables during training
    past, options = Past.of(folder, request.discard_changes), recipe.read_options
    tables = past.forgotten.erased_from(tables)
    if not request.force:
        refuse_broken(past.export, tables)
    exports = takeover.Exports(past.export, tables, taken_at)
    ledger = takeover.standing(past.ledger, exports, options.event_weights, past.undone)
    summary = replace(
        tables.summary, changes_taken_over=len(past.ledger) - len(ledger), changes_kept=len(ledger)
    )
    past = replace(past, export=Tables())  # training needs the memory
    del exports

    path = folder.new_version_path()
    save_tables(path, {name: getattr(tables, name) for name in (*TABLES, *OF_EVENTS)})
    ledger.save(path)
    data = _dataset(tables, ledger, options, continued)
    del tables
    pa.default_memory_pool().release_unused()
    data = described(data, recipe.settings, request.progress, _embedded_before(continued))
    refuse_empty(data)
    summary = replace(
        summary, content=dict(data.text.fields[len(TAG_FIELDS) :] if data.text else ())
    )
    model = trained(path, data, recipe.settings, request.progress, _learned_before(continued))
    save(path, model, request.progress)
    del data, model
    record = Record(
        format=FORMAT_VERSION,
        built_at=time.time(),
        data_at=max(taken_at.values()),
        exported_at=taken_at,
        recipe=recipe.to_json(),
        settings=recipe.settings.model_dump(),
        summary=asdict(summary),
        applied_through=past.last_change,
        salt=past.forgotten.salt,
        forgotten=past.forgotten.times,
        returned=sorted(past.forgotten.returned),
    )
    Version.seal(path, record)
    previous = _to_keep(folder, past.versions, past.forgotten)
    folder.swap(Manifest(path.name, previous.path.name if previous else None))
    request.progress("Saving", 1)
    # A rollback needs the changes that came after the version that it goes back to.
    kept = previous.record if previous else record
    through = kept.discarded_through if kept.format == 1 else kept.applied_through
    Log(folder.path).erase(through, past.leaving)
    return summary


def _dataset(
    tables: Tables, ledger: Ledger, options: ReadOptions, continued: Version | None
) -> Dataset:
    data = dataset_of(tables, options, ledger.ratings, ledger.items)
    earlier: Mapping[str, Any] = {}
    with suppress(ModelError):
        earlier = continued.load("data") if continued else {}
    exported = tables.summary.files.get("events")
    live = () if data.ratings.scale else ledger.ratings["type"].dropna()
    types = {*live, *(exported.event_types if exported else ())}
    types |= {*(earlier.get("event_types") or ())}

    def as_given(ids: Ids, name: str, were_integers: bool) -> Ids:
        """Integers stay integers, even when a text id has joined them."""
        of_items = (tables.tags, tables.items, tables.guests) if name == "item" else ()
        columns = [table[name] for table in (tables.ratings, *of_items) if table is not None]
        return Ids(ids.built, ids.integers or were_integers or Ids.of(*columns).integers)

    integer_users, integer_items = earlier.get("integer_ids", (False, False))
    return replace(
        data,
        users=as_given(data.users, "user", integer_users),
        items=as_given(data.items, "item", integer_items),
        ratings=replace(data.ratings, event_types=sorted(types)),
    )


def _embedded_before(version: Version | None) -> Dataset | None:
    with suppress(ModelError):
        if version and version.settings.text_model:
            version.verify("arrays/data/", contents=True)
            return loaded(version)[0]
    return None


def _learned_before(version: Version | None) -> Saved | None:
    with suppress(ModelError):
        if version and "hybrid" in version.parts:
            version.verify("arrays/hybrid/contents.json", contents=True)
            return version.load("hybrid").get("blend")
    return None


def _to_keep(folder: Folder, versions: list[Version], forgotten: Forgotten) -> Version | None:
    """The version for a rollback: the newest that is whole, without the users removed since."""
    for version in versions:
        with suppress(ModelError):
            version.verify()
            if version.record.forgotten == forgotten.times:
                return version
            return scrubbed_copy(version, folder.new_version_path(), forgotten)
    return None
