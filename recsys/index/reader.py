"""An open Lucene index, behind Python's own protocols."""

import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from recsys.errors import ModelError
from recsys.index import bridge
from recsys.index.terms import ITEM_ID

_IDS_AT_ONCE = 1_000


@dataclass(frozen=True)
class View:
    """The Java side of an open index, for the classes of this package."""

    java: bridge.Java
    directory: Any
    reader: Any
    searcher: Any

    def document(self, item: object) -> int | None:
        """The number of an item's document."""
        # Lone surrogates cannot cross into Java, and no id holds one.
        item_id = str(item).encode(errors="backslashreplace").decode()
        query = self.java.TermQuery(self.java.Term(ITEM_ID, item_id))
        hits = self.searcher.search(query, 1).scoreDocs
        return int(hits[0].doc) if len(hits) else None

    def items(self, documents: list[int]) -> list[str]:
        stored = self.reader.storedFields()
        return [str(stored.document(document).get(ITEM_ID)) for document in documents]


class LuceneIndex:
    """The index in the folder `path`, as a collection of item ids. Threads may share it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self._failure = f"cannot read the index {self.path}; rebuild it"
        if not any(self.path.glob("segments_*")):
            raise ModelError(f"there is no index in {self.path}; rebuild it")
        with bridge.java(self._failure) as java:
            self._hold(_open(java, directory_at(java, self.path)))

    @classmethod
    def in_memory(cls, java: bridge.Java, directory: Any) -> Self:
        index = cls.__new__(cls)
        index.path, index._failure = Path(), "cannot read an index in memory"
        index._hold(_open(java, directory))
        return index

    def _hold(self, view: View) -> None:
        # Only the finalizer owns the Java objects, so that it decides when they are let go.
        self._view = weakref.ref(view)
        self._release = weakref.finalize(self, _close, view)
        self._release.atexit = False

    def close(self) -> None:
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self.view() as view:
            return int(view.reader.numDocs())

    def __contains__(self, item: object) -> bool:
        with self.view() as view:
            return view.document(item) is not None

    def __iter__(self) -> Iterator[str]:
        documents = range(len(self))
        for start in documents[::_IDS_AT_ONCE]:
            with self.view() as view:
                items = view.items(list(documents[start : start + _IDS_AT_ONCE]))
            yield from items

    def check(self) -> None:
        """Run Lucene's CheckIndex, and raise `ModelError` if it finds a fault."""
        with self.view() as view:
            checker = view.java.CheckIndex(view.directory)
            try:
                checker.setThreadCount(1)
                checker.setLevel(view.java.CheckIndex.Level.MIN_LEVEL_FOR_SLOW_CHECKS)
                clean = checker.checkIndex().clean
            finally:
                checker.close()
        if not clean:
            raise ModelError(f"the index {self.path} is damaged; rebuild it")

    @contextmanager
    def view(self) -> Iterator[View]:
        """Lucene's own objects, which must stay inside the block and inside this package."""
        with bridge.java(self._failure):
            view = self._view()
            if view is None or not self._release.alive:
                raise ModelError(f"the index {self.path} is closed")
            yield view


def directory_at(java: bridge.Java, path: Path) -> Any:
    """It takes no lock, so that the folder may be read-only."""
    return java.FSDirectory.open(java.Paths.get(str(path)), java.NoLockFactory.INSTANCE)


def _open(java: bridge.Java, directory: Any) -> View:
    reader = java.DirectoryReader.open(directory)
    try:
        # Opening verifies little, and a flipped bit would pass as a wrong answer.
        for leaf in reader.leaves():
            java.cast(leaf, java.LeafReaderContext).reader().checkIntegrity()
    except BaseException:
        reader.close()
        raise
    searcher = java.IndexSearcher(reader)
    searcher.setSimilarity(java.ClassicSimilarity())
    searcher.setQueryCache(None)
    return View(java, directory, reader, searcher)


_abandoned: list[View] = []


def _close(view: View) -> None:
    if not bridge.usable():
        _abandoned.append(view)  # Even freeing a Java object could hang a forked child.
        return
    with bridge.java("cannot close the index"):
        view.reader.close()
        view.directory.close()
