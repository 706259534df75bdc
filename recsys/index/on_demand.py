"""A model's indexes, which start Java only when they are first asked."""

import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from operator import is_
from pathlib import Path
from typing import Any

from recsys.errors import EngineError, ForeignIndexError
from recsys.index import bridge, indexer, search
from recsys.index.reader import LuceneIndex

SEARCH = "search"
"""The folder of the search index, beside that of the tags."""

Blocks = Callable[[], Iterable[search.Block]]


class IndexOnDemand:
    """An index that this Lucene cannot read, as another wrote it, is made again in memory."""

    def __init__(
        self, path: Path | None, documents: Callable[[], indexer.Documents] = list
    ) -> None:
        self._path, self._documents, self._turn = path, documents, threading.Lock()
        self._built: LuceneIndex | None = None
        self._live: tuple[Sequence[object], LuceneIndex] | None = None

    @property
    def reachable(self) -> bool:
        """It is not in a process that was forked after Java started, or on a Dask worker."""
        return self._path is not None and bridge.usable()

    @cached_property
    def opened(self) -> LuceneIndex:
        if self._path is None:
            raise EngineError("Lucene's index is not on this machine")
        with suppress(ForeignIndexError):
            return LuceneIndex(self._path)
        return indexer.in_memory(self._documents())

    def for_search(self, blocks: Blocks) -> LuceneIndex:
        """Made in memory from `blocks`, for a model that was saved without one."""
        with self._turn:
            if (
                self._built is None
                and self._path
                and (saved := self._path.with_name(SEARCH)).is_dir()
            ):
                with suppress(ForeignIndexError):
                    self._built = LuceneIndex(saved)
            if self._built is None:
                self._built = search.in_memory(blocks())
            return self._built

    def of_changes(self, state: Sequence[object], blocks: Blocks, first: int) -> LuceneIndex:
        """It is kept while `state` holds the very same objects."""
        with self._turn:
            if self._live is None or not all(map(is_, state, self._live[0])):
                self._live = state, search.in_memory(blocks(), first)
            return self._live[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (None,)
