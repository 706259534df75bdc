#!/usr/bin/env python3
"""What text adds to a build, and a search beside a stock Solr's, as Markdown tables.

    python scripts/benchmarks/text.py --solr PREFIX [--items 100000]

Solr has one node and one shard on loopback, English fields, and the eDisMax parser. It is asked
for the same thing: all words, the last as a prefix too, and with a typo where the query has one.
Both are asked from Python, in turns, and Solr's own time (QTime) is shown too.
"""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from local_solr import LocalSolr
from synthetic import write_catalogue
from timing import RECSYS, duration, once, print_table, whole_process

from recsys import Recommender

_QUESTIONS, _WARM_UP = 400, 2000
_FIELDS = {"title": 4, "tags": 1.6, "description": 1, "brand": 1, "category": 1}


def questions(titles: pd.Series, seed: int, count: int) -> dict[str, list[tuple[str, str]]]:
    """Each as it is typed, and in Solr's syntax."""
    rows = [title.split() for title in titles.sample(count, random_state=seed, replace=True)]

    def typed(words: list[str]) -> tuple[str, str]:
        return " ".join(words), " ".join([*words[:-1], f"({words[-1]} OR {words[-1]}*)"])

    def mistyped(words: list[str]) -> tuple[str, str]:
        words = [f"{words[0][:2]}x{words[0][3:]}", *words[1:]]
        return " ".join(words), " ".join(f"{word}~1" for word in words)

    return {
        "a whole title": [typed(words) for words in rows],
        "one word": [typed(words[:1]) for words in rows],
        "a word and three letters": [typed([words[0], words[1][:3]]) for words in rows],
        "a title with a typo": [mistyped(words) for words in rows],
    }


def load(http: httpx.Client, source: Path) -> pd.Series:
    items, tags = (pd.read_csv(source / f"{name}.csv") for name in ("items", "tags"))
    items["tags"] = items["item"].map(tags.groupby("item")["tag"].agg(" ".join)).fillna("")
    fields = [{"name": name, "type": "text_en"} for name in _FIELDS]
    http.post("schema", json={"add-field": fields}).raise_for_status()
    documents = items[list(_FIELDS)].assign(id=items["item"].astype(str)).to_dict("records")
    http.post("update?commit=true&optimize=true", json=documents).raise_for_status()
    return items["title"]


def searches(rec: Recommender, http: httpx.Client, titles: pd.Series) -> list[list[str]]:
    weights = " ".join(f"{name}^{weight}" for name, weight in _FIELDS.items())
    fixed = {"defType": "edismax", "qf": weights, "q.op": "AND", "fl": "id,title,score"}
    own_times: list[int] = []
    answered: list[bool] = []

    def of_solr(query: str) -> None:
        answer = http.get("select", params={"q": query, **fixed}).raise_for_status().json()
        answered.append(bool(answer["response"]["docs"]))
        own_times.append(answer["responseHeader"]["QTime"])

    for kind in questions(titles, 0, _WARM_UP).values():
        for ours, theirs in kind:
            rec.search(ours), of_solr(theirs)
    rows = []
    for name, kind in questions(titles, 1, _QUESTIONS).items():
        own_times.clear(), answered.clear()
        times = [
            (once(partial(rec.search, ours)), once(partial(of_solr, theirs)))
            for ours, theirs in kind
        ]
        (ours, theirs), (tail, _) = np.percentile(times, [50, 99], axis=0)
        found = np.mean([len(rec.search(ours)) > 0 for ours, _ in kind[:100]])
        figures = map(duration, (ours, tail, theirs))
        rows.append(
            [
                name,
                *figures,
                f"{np.mean(own_times):.1f} ms",
                f"{found:.0%} / {np.mean(answered):.0%}",
            ]
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--solr", default=os.environ.get("RECSYS_TEST_SOLR"), metavar="PREFIX")
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--only-search", action="store_true", help="build no hybrid")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source = write_catalogue(Path(folder, "data"), arguments.items, arguments.seed, text=True)
        plain, model = Path(folder, "plain"), Path(folder, "model")
        if arguments.only_search:
            whole_process(*RECSYS, "build", model, source, "--method", "mlt")
        else:
            without = whole_process(*RECSYS, "build", plain, source, "--content-columns", "none")
            with_text = whole_process(*RECSYS, "build", model, source)
            added = f"{with_text.seconds / without.seconds - 1:.0%}"
            print_table(["Without text", "With text", "Added"], [[without, with_text, added]])
        with LocalSolr(arguments.solr, heap="2g") as solr:
            solr.get("admin/collections", action="CREATE", name="items", numShards=1)
            with httpx.Client(base_url=solr.url("items"), timeout=600, trust_env=False) as http:
                rows = searches(Recommender.open(model), http, load(http, source))
        print_table(
            ["Search", "recsys", "Its p99", "Solr", "Solr's own mean time", "With a hit"], rows
        )


if __name__ == "__main__":
    main()
