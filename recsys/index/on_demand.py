"""A model's indexes, which start Java only when they are first asked."""

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from operator import is_
from pathlib import Path
from typing import Any

from recsys.errors import EngineError
from recsys.index import bridge, search
from recsys.index.reader import LuceneIndex

SEARCH = "search"
"""The folder of the search index, beside that of the tags."""

Blocks = Callable[[], Iterable[search.Block]]


class IndexOnDemand:
    def __init__(self, path: Path | None) -> None:
        self._path, self._turn = path, threading.Lock()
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
        return LuceneIndex(self._path)

    def for_search(self, blocks: Blocks) -> LuceneIndex:
        """Made in memory from `blocks`, for a model that was saved without one."""
        with self._turn:
            if self._built is None:
                saved = self._path and self._path.with_name(SEARCH)
                self._built = (
                    LuceneIndex(saved) if saved and saved.is_dir() else search.in_memory(blocks())
                )
            return self._built

    def of_changes(self, state: Sequence[object], blocks: Blocks, first: int) -> LuceneIndex:
        """It is kept while `state` holds the very same objects."""
        with self._turn:
            if self._live is None or not all(map(is_, state, self._live[0])):
                self._live = state, search.in_memory(blocks(), first)
            return self._live[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (None,)
