"""The Python API. docs/asking.md shows each verb with examples."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from recsys import engine
from recsys.engine import Answer
from recsys.progress import Progress, in_notebooks
from recsys.requests import Info, RecommendBatch, Request, Scheduler, Table, Update
from recsys.store import health
from recsys.store.folder import Folder
from recsys.store.live import LiveModel, Snapshot
from recsys.tables.model import Summary
from recsys.tables.write import printable
from recsys.verbs import Verbs

if TYPE_CHECKING:
    from recsys.cluster.solr import SolrRecommender

FolderPath: TypeAlias = str | os.PathLike[str]
Setting: TypeAlias = str | int | bool | dict[str, Any] | list[str] | None


class Recommender(Verbs):
    """An open model. It can be shared between threads, and follows updates and rebuilds.

    Args:
        path: The model's folder.
    """

    def __init__(self, path: FolderPath) -> None:
        self._live = LiveModel(Folder(path))

    @classmethod
    def open(cls, path: FolderPath) -> Self:
        """Open a model that was built before.

        Args:
            path: The model's folder.
        """
        return cls(path)

    @staticmethod
    def connect(url: str, *, timeout: float = 10.0) -> SolrRecommender:
        """Use a model that was published to Solr.

        Args:
            url: Solr's address, which ends in the alias.
            timeout: In seconds, for each request.
        """
        from recsys.cluster.solr import SolrRecommender

        return SolrRecommender(url, timeout)

    @classmethod
    def build(
        cls,
        path: FolderPath,
        data: FolderPath | None = None,
        *,
        ratings: Table | None = None,
        tags: Table | None = None,
        items: Table | None = None,
        progress: Progress = in_notebooks,
        scheduler: Scheduler | None = None,
        **options: Setting,
    ) -> Self:
        """Build a model, and open it.

        Args:
            path: The folder for the model.
            data: A folder of files with the usual names, or with a recsys.toml.
            ratings: Ratings or events.
            tags: Items and their tags.
            items: The catalogue, with titles and other columns.
            progress: Called with each step's name and the share of it that is done.
            scheduler: Find neighbours on this Dask cluster.
            options: The flags of `recsys build`, such as `method` or `user_column`.
        """
        from recsys.store import building

        sources = {"ratings": ratings, "tags": tags, "items": items}
        with _tables_on(scheduler):
            building.build(Folder(path), building.Request(data, sources, options, progress))
        return cls(path)

    @property
    def path(self) -> Path:
        """The model's folder."""
        return self._live.folder.path

    @property
    def summary(self) -> Summary:
        """What the current version's build read."""
        return self.snapshot().version.summary

    def snapshot(self) -> Snapshot:
        """The model as it is now, for the packages that serve or publish it."""
        return self._live.snapshot()

    def answer(self, request: Request) -> Answer:
        if isinstance(request, Info):
            return Answer(health.info(self._live, request.check))
        now = self.snapshot()
        if isinstance(request, Update):
            from recsys.store.updates import changes_for

            return Answer(self._live.log.append(changes_for(now, request), after=now.last_change))
        if isinstance(request, RecommendBatch) and request.scheduler is not None:
            from recsys.cluster.dask import DaskBatch

            return Answer(DaskBatch(engine.answer(request, now).value, request.scheduler))
        return engine.answer(request, now)

    def rebuild(
        self, data: FolderPath | None = None, **options: Table | Setting | Progress
    ) -> Summary:
        """Build the model again from its sources and live changes.

        Args:
            data: A folder of files that replaces the saved sources.
            options: As for `recsys.rebuild`.
        """
        return rebuild(self.path, data, **options)  # type: ignore[arg-type]

    def rollback(self) -> None:
        """Go back to the previous version, keeping the live changes. A second call undoes it."""
        self._live.folder.roll_back()

    def backup(self, destination: FolderPath) -> None:
        """Copy the model, safely while it serves and changes.

        Args:
            destination: A new or empty folder.
        """
        self._live.folder.back_up(destination)

    def publish(
        self,
        url: str,
        *,
        shards: int | None = None,
        replicas: int | None = None,
        progress: Progress = in_notebooks,
    ) -> str:
        """Load the model as it is now into a new collection of Solr, and return that one's name.

        Args:
            url: Solr's address, which ends in the alias to serve from.
            shards: As in the live collection, or else 1.
            replicas: As in the live collection, or else 2 if there are 2 nodes.
            progress: As for `build`.
        """
        from recsys.cluster.solr.publishing import publish

        return publish(self.snapshot(), url, shards, replicas, progress)

    def close(self) -> None:
        self._live.close()

    def __repr__(self) -> str:
        return f"Recommender({str(self.path)!r})"

    def __str__(self) -> str:
        facts = self.info()
        size = f"{self.path}: {facts['items']:,} items, {facts['users']:,} users"
        return "\n".join(map(printable, [*self.summary.lines(), size]))

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(str(self))

    def __reduce__(self) -> tuple[type[Self], tuple[Path]]:
        return type(self), (self.path,)


def rebuild(
    path: FolderPath,
    data: FolderPath | None = None,
    *,
    ratings: Table | None = None,
    tags: Table | None = None,
    items: Table | None = None,
    from_tables: bool = False,
    force: bool = False,
    discard_changes: bool = False,
    progress: Progress = in_notebooks,
    scheduler: Scheduler | None = None,
    **options: Setting,
) -> Summary:
    """Build a model again from its sources and live changes, even one too damaged to open.

    Args:
        path: The model's folder.
        data: A folder of files that replaces the saved sources.
        ratings: Replaces the saved source of ratings or events.
        tags: Replaces the saved source of tags.
        items: Replaces the saved catalogue.
        from_tables: Read the model's own copy of its sources, and no files.
        force: Accept an export that looks broken.
        discard_changes: Give up the live changes, except for removed users.
        progress: As for `Recommender.build`.
        scheduler: Find neighbours on this Dask cluster.
        options: Options of `Recommender.build`, which replace the saved ones.
    """
    from recsys.store import building

    sources = {"ratings": ratings, "tags": tags, "items": items}
    flags = from_tables, force, discard_changes
    with _tables_on(scheduler):
        return building.rebuild(
            Folder(path), building.Request(data, sources, options, progress, *flags)
        )


def _tables_on(scheduler: Scheduler | None) -> AbstractContextManager[None]:
    if scheduler is None:
        return nullcontext()
    from recsys.cluster.dask import tables_on

    return tables_on(scheduler)
