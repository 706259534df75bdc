"""An open model that follows its folder: new changes and new versions show in the next answer."""

from __future__ import annotations

import os
import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from recsys.data.changes import Change, overlay
from recsys.data.dataset import Dataset, Saved
from recsys.errors import ModelError
from recsys.index.on_demand import IndexOnDemand
from recsys.methods import Model
from recsys.query.public import private_columns
from recsys.store.folder import Folder
from recsys.store.log import Log
from recsys.store.version import FORMAT_VERSION, Version
from recsys.tables.id_lists import IdReader


def loaded(version: Version) -> tuple[Dataset, dict[str, Saved]]:
    """A version's data, and its other arrays by part."""
    parts = {part: version.load(part) for part in version.parts}
    data = parts.pop("data")
    if version.record.format == FORMAT_VERSION:
        return Dataset.from_saved(data), parts
    from recsys.store import format_1, format_2

    data = {**format_2.DATA, **data}
    if version.record.format == 1:
        return format_1.dataset(version, data), format_2.trained(format_1.trained(parts))
    return Dataset.from_saved(data), format_2.trained(parts)


@dataclass(frozen=True)
class Snapshot:
    """The model at one moment. It never changes, so an answer or a batch is consistent."""

    version: Version
    model: Model
    ids: IdReader
    last_change: int
    pending: int = 0

    @classmethod
    def of(cls, version: Version) -> Snapshot:
        version.verify()
        (data, parts), recipe = loaded(version), version.record.recipe
        ids = IdReader({**recipe.get("config", {}), **recipe.get("options", {})})
        model = Model(data, version.settings, parts, IndexOnDemand(version.index, data.documents))
        return cls(version, model, ids, version.record.applied_through)

    @property
    def data(self) -> Dataset:
        return self.model.data

    def after(self, changes: Sequence[Change]) -> Snapshot:
        model = self.model.after(overlay(self.data, changes))
        return replace(self, model=model, pending=self.pending + len(changes))

    def public(self, columns: Collection[str] = ()) -> Snapshot:
        """What a caller without a token may ask: a storefront's usual columns, and these."""
        private = private_columns(self.data.catalogue.kinds, columns)
        return replace(self, model=self.model.without_token(private))

    def caught_up(self, log: Log) -> Snapshot:
        changes = log.read(after=self.last_change)
        if not changes:
            return self
        return replace(self.after(list(changes.values())), last_change=max(changes))


class LiveModel:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._start()
        self.snapshot()

    def _start(self) -> None:
        self._process, self._turn = os.getpid(), threading.Lock()
        self.log = Log(self.folder.path)
        self._latest: Snapshot | None = None
        self._swap_stamp: object = None
        self._log_stamp: int | None = None

    def snapshot(self) -> Snapshot:
        if self._process != os.getpid():  # neither a lock nor a connection survives a fork
            self._start()
        with self._turn:
            while True:
                swap_stamp = self.folder.stamp()
                try:
                    if self._latest is None or swap_stamp != self._swap_stamp:
                        self._let_go()
                        self._latest = Snapshot.of(self.folder.current())
                        self._swap_stamp, self._log_stamp = swap_stamp, None
                    log_stamp = self.log.stamp()
                    if log_stamp == self._log_stamp:
                        return self._latest
                    # The next turn of the loop notices a swap that came between the two reads.
                    self._latest, self._log_stamp = self._latest.caught_up(self.log), log_stamp
                    if self.folder.stamp() == swap_stamp:
                        return self._latest
                except ModelError:
                    if self.folder.stamp() == swap_stamp:
                        raise

    def close(self) -> None:
        """Let go of the files. A later question opens them again."""
        with self._turn:
            self._let_go()

    def _let_go(self) -> None:
        self.log.close()
        self._latest = None
