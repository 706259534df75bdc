"""Every verb of every method, through Python, the command line and HTTP."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import psutil
from load import serving
from timing import RECSYS, once, per_call, whole_process, with_peak

from recsys import Recommender
from recsys.data.lexicon import words_of
from recsys.methods import registry

HEADING = ["Verb", "Python", "HTTP", "Command line"]
_BATCH = 10  # users or pairs
_POSTS = {
    "recommend": "/recommendations",
    "predict": "/predictions",
    "explain": "/explanations",
    "similar": "/similar",
    "similar_users": "/similar-users",
    "search": "/search",
    "recommend_batch": "/batch/recommendations",
    "predict_batch": "/batch/predictions",
}


def _questions(rec: Recommender) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Each verb with some hundred different arguments."""
    data, rng = rec.snapshot().data, np.random.default_rng(0)
    users, items = (
        ids.take(rng.integers(0, len(ids), 300)).tolist() for ids in (data.users, data.items)
    )
    pairs = list(zip(users, items, strict=True))
    for method in [name for name, entry in registry.entries().items() if entry.compared]:
        how = {"method": method}
        yield "recommend", [{"user": user, **how} for user in users]
        for verb in ("predict", "explain") if data.ratings.scale else ("explain",):
            yield verb, [{"user": user, "item": item, **how} for user, item in pairs]
        if method not in ("user-user", "slope-one"):
            yield "similar", [{"item": item, **how} for item in items]
        if method == "hybrid":
            yield "similar", [{"item": item, "method": "related"} for item in items]
        yield "recommend_batch", [{"users": users[:_BATCH], **how}]
        if data.ratings.scale:
            yield "predict_batch", [{"pairs": pairs[:_BATCH], **how}]
    yield "similar_users", [{"user": user} for user in users]
    terms = rng.choice(data.tags.built.indices, 300).tolist()
    yield "search", [{"query": " ".join(words_of(data.tags.name(term))) or "*"} for term in terms]
    yield "term_vector", [{"item": item} for item in items]


def _in_python(rec: Recommender, verb: str, arguments: dict[str, Any]) -> None:
    answer = getattr(rec, verb)(**arguments)
    if verb.endswith("batch"):
        answer.to_frame()


def _over_http(http: Any, verb: str, arguments: dict[str, Any]) -> None:
    if verb == "term_vector":
        http.get(f"/items/{arguments['item']}/term-vector").raise_for_status()
        return
    answer = http.post(_POSTS[verb], json=arguments).raise_for_status().json()
    while answer.get("next_start"):
        answer = http.post(_POSTS[verb], json=arguments | {"start": answer["next_start"]}).json()


def _command(rec: Recommender, verb: str, arguments: dict[str, Any]) -> list[Any]:
    command = [*RECSYS, verb.removesuffix("_batch").replace("_", "-"), rec.path]
    for name, value in arguments.items():
        if isinstance(value, list):
            file = rec.path.with_name(f"{name}.csv")
            rows = [",".join(map(str, np.atleast_1d(row))) for row in value]
            file.write_text("\n".join(["user" if name == "users" else "user,item", *rows]))
            value = file
        command += [value] if name in ("user", "item", "query") else [f"--{name}", value]
    return command


def rows(rec: Recommender) -> Iterator[list[Any]]:
    """Run it in a process of its own: a cell's memory is the whole process's."""
    with serving(rec.path, "--workers", "1") as http:
        worker = max(
            psutil.Process().children(recursive=True), key=lambda child: child.memory_info().rss
        )
        for verb, cases in _questions(rec):
            cells = []
            for ask, process in (
                (partial(_in_python, rec, verb), "self"),
                (partial(_over_http, http, verb), worker.pid),
            ):
                timed = (
                    partial(per_call, ask, cases)
                    if len(cases) > 1
                    else partial(once, partial(ask, cases[0]))
                )
                cells.append(with_peak(timed, process))
            label = f"`{verb}`, {cases[0]['method']}" if "method" in cases[0] else f"`{verb}`"
            yield [label, *cells, whole_process(*_command(rec, verb, cases[0]))]
