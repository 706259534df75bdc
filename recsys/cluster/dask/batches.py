"""A batch that Dask's workers compute, and its folder of Parquet files."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from recsys.cluster.dask.workers import Result, connected, on_workers
from recsys.engine.batches import Batch
from recsys.errors import InputError
from recsys.tables.frames import TEXT

_PART = re.compile(r"part-\d{8}\.parquet")


class DaskBatch(Batch):
    """Its work holds one state of the model and is sent whole, so workers need no shared disk."""

    def __init__(self, batch: Batch, scheduler: Any) -> None:
        super().__init__(batch.work, batch.rows, batch.block_rows, batch.unknown, batch.mixed)
        self._scheduler = scheduler

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return self._spread(self.work)

    def to_parquet(self, folder: str | os.PathLike[str]) -> None:
        """A file for each block. An earlier batch in `folder` stays until this one is whole."""
        with _replacing(Path(folder).resolve()) as draft:
            for number, part in enumerate(self._spread(partial(_encoded, self.work, self.mixed))):
                (draft / f"part-{number:08}.parquet").write_bytes(part)

    def _spread(self, work: Callable[[slice], Result]) -> Iterator[Result]:
        starts = range(0, max(self.rows, 1), self.block_rows)
        blocks = [slice(start, min(start + self.block_rows, self.rows)) for start in starts]
        with connected(self._scheduler) as client:
            yield from on_workers(client, work, blocks)


def _encoded(work: Callable[[slice], pd.DataFrame], mixed: Sequence[str], rows: slice) -> bytes:
    """A column of Parquet has one type."""
    return work(rows).astype(dict.fromkeys(mixed, TEXT)).to_parquet(index=False)


@contextmanager
def _replacing(folder: Path) -> Iterator[Path]:
    _require_replaceable(folder)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as aside:
        draft = Path(aside, "new")
        draft.mkdir()
        yield draft
        _require_replaceable(folder)
        if folder.exists():
            draft.chmod(folder.stat().st_mode)
            folder.rename(Path(aside, "old"))
        draft.rename(folder)


def _require_replaceable(folder: Path) -> None:
    if not folder.parent.is_dir():
        raise InputError(f"cannot write {folder}: the folder {folder.parent} does not exist")
    if folder.exists() and not (
        folder.is_dir() and all(_PART.fullmatch(entry.name) for entry in folder.iterdir())
    ):
        raise InputError(f"{folder} exists and is not an earlier batch; name a new folder")
