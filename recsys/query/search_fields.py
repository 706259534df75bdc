"""Items as documents for a search, the same for Lucene and for Solr."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.lexicon import Lexicon, words_of
from recsys.index.analysis import without_accents
from recsys.index.search import Block
from recsys.kernels.csr import Array

# Of the title: all of it in several forms, all of it without an article, its words, its stems.
WHOLE, BARE, WORDS, TITLE = "whole", "bare", "words", "title"
TAGS = "tags"
JOINED = "joined"  # the title's words, each two neighbours as one, and each tag's words as one

ARTICLES = ("the", "a", "an")
_LAST_ARTICLE = re.compile(r"(?i)(.+), (the|an?|l[ae']|l[aeo]s|el|il|der|die|das)")
_BRACKETS = re.compile(r"\(([^()]*)\)")
_LONGEST = 100
_MOST_REPEATS = 3  # of a tag
_MOST_POPULAR = 1.25
_BLOCK = 20_000


def column_field(number: int) -> str:
    return f"column{number}"


def searched_columns(data: Dataset) -> list[str]:
    """Besides the title."""
    fields = data.text.fields if data.text else ()
    return [name for name, kind in fields if kind != "tags" and name != "title"]


def boosts(likes: Array) -> Array:
    """For each item, what multiplies its score, so that popularity settles near ties."""
    shares = np.log1p(likes) / np.log1p(likes.max(initial=1))
    return (1 + (_MOST_POPULAR - 1) * shares).astype(np.float32)


def spelled(text: str) -> list[str]:
    """Words without accents or apostrophes."""
    return words_of(without_accents(text).replace("'", "").replace("\u2019", ""))


def key(text: str) -> str:
    """A title without its spaces, so that joined and split words are the same."""
    return "".join(spelled(text.replace("&", " and ")))[:_LONGEST]


def bare_key(text: str) -> str:
    first, _, rest = text.strip().partition(" ")
    return key(rest if rest and first.lower() in ARTICLES else text)


def documents(data: Dataset, items: Array, language: str, factors: Array) -> Iterator[Block]:
    lexicon = data.text.lexicon if data.text else Lexicon(language)
    tags = data.tags.take(items)
    used = np.unique(tags.indices)
    names = [str(name) for name in data.tags.terms.values.take(used).to_pylist()]
    tags, of_tags = tags.columns(used), np.array(_stemmed(lexicon, names), object)
    joined = np.array([key(name) if len(spelled(name)) > 1 else "" for name in names], object)

    def stemmed(column: str, texts: Sequence[str | None]) -> list[str]:
        is_known = data.text is not None and column in data.text.prose
        return lexicon.stemmed(texts) if is_known else _stemmed(lexicon, texts)

    def block(rows: slice) -> Block:
        some, own = items[rows], tags.block(rows)
        titles = [title or "" for title in data.catalogue.texts("title", some)]
        words, forms = [spelled(title) for title in titles], [_forms(title) for title in titles]
        spans = [slice(*span) for span in pairwise(own.indptr.tolist())]
        repeats = np.minimum(own.values, _MOST_REPEATS).astype(int)
        stems, whole_tags = (
            ((of_tags + " ")[own.indices] * repeats).tolist(),
            joined[own.indices].tolist(),
        )
        fields = {
            WHOLE: [" ".join({key(form) for form in each}) for each in forms],
            BARE: [" ".join({bare_key(form) for form in each}) for each in forms],
            WORDS: [" ".join(row) for row in words],
            JOINED: [
                " ".join([*row, *map("".join, pairwise(row)), *whole_tags[span]])
                for row, span in zip(words, spans, strict=True)
            ],
            TITLE: stemmed("title", titles),
            TAGS: ["".join(stems[span]) for span in spans],
        }
        for number, name in enumerate(searched_columns(data)):
            fields[column_field(number)] = stemmed(name, data.catalogue.texts(name, some))
        return fields, factors[some].tolist()

    starts = range(0, len(items), _BLOCK)
    return (block(slice(start, min(start + _BLOCK, len(items)))) for start in starts)


def _stemmed(lexicon: Lexicon, texts: Sequence[str | None]) -> list[str]:
    return lexicon.knowing(lexicon.unseen(set(texts))).stemmed(texts)


def _forms(title: str) -> set[str]:
    """`Matrix, The (1999)` is also `Matrix, The`, `The Matrix` and `The Matrix 1999`."""
    if "(" not in title and "," not in title:
        return {title}
    inner = _BRACKETS.findall(title)
    years = [part for part in inner if part.isdecimal()]
    others = [part.removeprefix("a.k.a.") for part in inner if years and part not in years]
    forms = {title}
    for name in map(str.strip, (_BRACKETS.sub("", title), *others)):
        natural = f"{found[2]} {found[1]}" if (found := _LAST_ARTICLE.fullmatch(name)) else name
        forms |= {name, natural, *(f"{natural} {year}" for year in years[-1:])}
    return forms
