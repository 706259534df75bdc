"""Items and their tags into a Lucene index."""

import os
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from recsys import limits
from recsys.errors import InputError, ModelError
from recsys.index import bridge, classic
from recsys.index.reader import LuceneIndex, directory_at
from recsys.index.terms import ITEM_ID, NORM, TAGS, term

Documents = Iterable[tuple[str | int, Sequence[str]]]

_SIGN_OF_AN_INDEX = re.compile(r"segments_[0-9a-z]+|write\.lock")
_BUFFER_MEGABYTES = 48.0
_TERM_LENGTH = 2 * limits.TAG_LENGTH  # Lower case can turn one character into two.
_TOKEN_LENGTH = 2 * _TERM_LENGTH  # And Java counts some characters as two.


class Indexer:
    """Writes the index in the folder `path`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()

    def write(self, documents: Documents) -> None:
        """Index each (item, tags) that has tags. A tag counts as often as it is repeated.

        The new index replaces an earlier one, and is on disk when this returns. After an
        exception, also one that `documents` raises, the earlier index still stands.
        """
        with (
            bridge.java(f"cannot write the index {self.path}") as java,
            self._claimed(),
            closing(directory_at(java, self.path)) as directory,
            writing(java, directory) as writer,
        ):
            _add(java, writer, documents, _checked_term)

    @contextmanager
    def _claimed(self) -> Iterator[None]:
        """Holds the folder's lock. Lucene's own would stay held after an ill-timed Ctrl-C."""
        from filelock import FileLock, Timeout

        self.path.mkdir(parents=True, exist_ok=True)
        names = [file.name for file in self.path.iterdir()]
        # Lucene deletes any file whose name looks like its own, such as `_notes.txt`.
        if names and not any(map(_SIGN_OF_AN_INDEX.fullmatch, names)):
            raise ModelError(f"{self.path} holds files that are not an index; name another folder")
        try:
            lock = FileLock(self.path / "write.lock").acquire(blocking=False)
        except Timeout:
            raise ModelError(f"the index {self.path} is already being written") from None
        with lock:
            yield


def in_memory(documents: Documents) -> LuceneIndex:
    """Of tags that are terms already."""
    with bridge.java("cannot index the tags") as java:
        directory = java.ByteBuffersDirectory()
        with writing(java, directory) as writer:
            _add(java, writer, documents, str)
        return LuceneIndex.in_memory(java, directory)


@contextmanager
def writing(java: bridge.Java, directory: Any) -> Iterator[Any]:
    """A writer of a new index of terms with spaces between, which commits if all goes well."""
    analyzer = java.WhitespaceAnalyzer(_TOKEN_LENGTH)
    writer = java.IndexWriter(directory, _settings(java, analyzer))
    try:
        yield writer
        writer.commit()
    finally:
        writer.rollback()  # Closes the writer, and drops what was not committed.
        analyzer.close()


def _settings(java: bridge.Java, analyzer: Any) -> Any:
    settings = java.IndexWriterConfig(analyzer)
    settings.setOpenMode(java.IndexWriterConfig.OpenMode.CREATE)
    settings.setRAMBufferSizeMB(_BUFFER_MEGABYTES)
    # Without merges, documents keep their order and no step outlasts a Ctrl-C for long.
    settings.setMergePolicy(java.NoMergePolicy.INSTANCE)
    settings.setUseCompoundFile(False)
    return settings


def _add(
    java: bridge.Java, writer: Any, documents: Documents, to_term: Callable[[str], str]
) -> None:
    """One document is filled again and again, since each call into Java costs."""
    with_vectors = java.FieldType(java.TextField.TYPE_NOT_STORED)
    with_vectors.setStoreTermVectors(True)
    with_vectors.setOmitNorms(True)
    id_field = java.StringField(ITEM_ID, "", java.Field.Store.YES)
    tags_field = java.Field(TAGS, "", with_vectors)
    norm_field = java.FloatDocValuesField(NORM, 0.0)
    document = java.Document()
    for field in (id_field, tags_field, norm_field):
        document.add(field)

    checked_term = lru_cache(2**16)(to_term)
    norm = lru_cache(2**12)(lambda count: float(classic.norm(count)))
    id_hashes = array("q")
    for item, tags in documents:
        bridge.end_thread_at_exit()
        if isinstance(tags, str):
            raise InputError(f"the tags of item {item} must be a list, not one text")
        if terms := list(filter(None, map(checked_term, tags))):
            item_id = _checked(str(item), "id", limits.ID_LENGTH)
            id_field.setStringValue(item_id)
            tags_field.setStringValue(" ".join(terms))
            norm_field.setFloatValue(norm(len(terms)))
            writer.addDocument(document)
            id_hashes.append(hash(item_id))
    if repeats := len(id_hashes) - len(np.unique(id_hashes)):
        raise InputError(f"each item must come once, with all its tags, but {repeats:,} came again")


def _checked_term(tag: str) -> str:
    return _checked(term(tag), "tag", _TERM_LENGTH)


def _checked(text: str, kind: str, limit: int) -> str:
    if len(text) > limit:
        raise InputError(f"the {kind} {text[:20]!r}… is too long, at {len(text):,} characters")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"the {kind} {text!a} is not valid text") from None
    return text
