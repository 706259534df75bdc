"""Words through Lucene's analyzer for a language: stems, and nothing for a stop word."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any
from unicodedata import normalize

from recsys.index import bridge
from recsys.index.classes import ANALYZERS

_BY_CODE = {name.split(".")[-2]: language for language, name in ANALYZERS.items()}
_OTHER_NAMES = {"cs": "czech", "none": "standard", **_BY_CODE} | dict.fromkeys(
    ("chinese", "japanese", "korean", "zh", "ja", "ko"), "cjk"
)
_ACCENTS = re.compile("[\u0300-\u036f]")


def language_named(name: str) -> str:
    """One of `ANALYZERS`, from its name or its code."""
    language = _OTHER_NAMES.get(name.lower(), name.lower())
    if language not in ANALYZERS:
        raise ValueError(f"choose from {', '.join(ANALYZERS)}")
    return language


def stems(words: Sequence[str], language: str) -> list[str]:
    """For each word, its terms with spaces between. A run of CJK characters has several."""
    found: list[str] = []
    if not words:  # then Java need not start
        return found
    with bridge.java("cannot analyse the text") as java:
        analyzer, term = _analyzer(language), None
        for word in words:
            bridge.end_thread_at_exit()
            stream, terms = analyzer.tokenStream("", word), []
            try:
                if term is None:  # a thread is given the same stream each time
                    attribute = stream.addAttribute(java.CharTermAttribute.class_)
                    term = java.cast(attribute, java.CharTermAttribute)
                stream.reset()
                while stream.incrementToken():
                    terms.append(str(term.toString()))
            finally:
                stream.close()
            found.append(without_accents(" ".join(terms)))
    return found


def without_accents(text: str) -> str:
    return text if text.isascii() else normalize("NFC", _ACCENTS.sub("", normalize("NFD", text)))


@cache
def _analyzer(language: str) -> Any:
    with bridge.java("cannot analyse the text") as java:
        return java.load(ANALYZERS[language])()
