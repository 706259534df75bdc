"""An index for searches, ranked by BM25. Its documents and queries come already analysed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recsys.index import bridge
from recsys.index.indexer import writing
from recsys.index.reader import LuceneIndex, directory_at

BOOST = "boost"
_NUMBER = "number"

Block = tuple[Mapping[str, Sequence[str]], Sequence[float]]
"""Some documents: by field their terms with spaces between, and what multiplies their scores."""


class Match(NamedTuple):
    """It scores its weight: times BM25, or else as it is."""

    field: str
    term: str
    weight: float
    how: Literal["bm25", "whole", "prefix", "typo", "typos"] = "bm25"


class Clauses(NamedTuple):
    """The sum of what matches. With nothing that `must`, one that `should` has to."""

    must: Sequence[Query] = ()
    should: Sequence[Query] = ()


Query = Match | Clauses | None
"""None matches everything, and scores 1."""

EDITS = {"typo": 1, "typos": 2}


def write(path: Path, blocks: Iterable[Block]) -> None:
    failure = f"cannot write the index {path}"
    with bridge.java(failure) as java, closing(directory_at(java, path)) as directory:
        _fill(java, directory, blocks, 0)


def in_memory(blocks: Iterable[Block], first: int = 0) -> LuceneIndex:
    """`first` is the number of its first document, when it follows another index."""
    with bridge.java("cannot index the items") as java:
        directory = java.ByteBuffersDirectory()
        _fill(java, directory, blocks, first)
        return LuceneIndex.in_memory(java, directory)


def best(
    indexes: Sequence[LuceneIndex], query: Query, allowed: NDArray[np.bool_], n: int
) -> tuple[list[int], list[float]]:
    """Documents and their scores. They are numbered through all of the indexes, as `allowed` is."""
    with ExitStack() as stack:
        views = [stack.enter_context(index.view()) for index in indexes]
        java, reader = views[0].java, views[0].reader
        if len(views) > 1:
            reader = java.MultiReader([view.reader for view in views], False)
            stack.callback(reader.close)
        searcher, found = java.IndexSearcher(reader), _query(java, query)
        searcher.setQueryCache(None)
        if not allowed.all():
            occur, are_few = java.BooleanClause.Occur, allowed.mean() < 0.5
            numbers = java.longs(np.flatnonzero(allowed == are_few))
            named = java.NumericDocValuesField.newSlowSetQuery(_NUMBER, numbers)
            both = java.BooleanQuery.Builder().add(found, occur.MUST)
            found = both.add(named, occur.FILTER if are_few else occur.MUST_NOT).build()
        boosts = java.DoubleValuesSource.fromFloatField(BOOST)
        hits = searcher.search(java.FunctionScoreQuery.boostByValue(found, boosts), n).scoreDocs
        hits = list(hits)
        return [int(hit.doc) for hit in hits], [float(hit.score) for hit in hits]


def _fill(java: bridge.Java, directory: Any, blocks: Iterable[Block], first: int) -> None:
    counted = java.FieldType(java.TextField.TYPE_NOT_STORED)
    counted.setIndexOptions(java.IndexOptions.DOCS_AND_FREQS)
    with writing(java, directory) as writer:
        for texts, boosts in blocks:
            document, fields = java.Document(), [java.Field(name, "", counted) for name in texts]
            number, boost = (
                java.NumericDocValuesField(_NUMBER, 0),
                java.FloatDocValuesField(BOOST, 1.0),
            )
            for field in (*fields, number, boost):
                document.add(field)
            setters = [field.setStringValue for field in fields]
            for at, (factor, *row) in enumerate(zip(boosts, *texts.values(), strict=True), first):
                bridge.end_thread_at_exit()
                for set_text, text in zip(setters, row, strict=True):
                    set_text(text)
                number.setLongValue(at)
                boost.setFloatValue(factor)
                writer.addDocument(document)
            first += len(boosts)


def _query(java: bridge.Java, query: Query) -> Any:
    if query is None:
        return java.MatchAllDocsQuery()
    if isinstance(query, Clauses):
        builder, occur = java.BooleanQuery.Builder(), java.BooleanClause.Occur
        for parts, need in ((query.must, occur.MUST), (query.should, occur.SHOULD)):
            for part in parts:
                builder.add(_query(java, part), need)
        return builder.build()
    term = java.Term(query.field, query.term)
    if query.how in EDITS:
        found = java.FuzzyQuery(term, EDITS[query.how])
    else:
        found = java.PrefixQuery(term) if query.how == "prefix" else java.TermQuery(term)
    if query.how == "bm25" and query.weight == 1:
        return found
    return java.BoostQuery(
        found if query.how == "bm25" else java.ConstantScoreQuery(found), query.weight
    )
