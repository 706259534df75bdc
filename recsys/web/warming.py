"""Questions asked ahead of time, so that no request waits for Numba's compiler or a lazy table."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from recsys import engine
from recsys.data.changes import Change
from recsys.data.dataset import Dataset
from recsys.errors import RecsysError
from recsys.index.on_demand import IndexOnDemand
from recsys.methods import Model, more_like_this, popularity, registry
from recsys.methods.registry import Entry
from recsys.methods.settings import Settings
from recsys.progress import silent
from recsys.requests import (
    Audience,
    Explain,
    Popular,
    Predict,
    Rank,
    Recommend,
    Request,
    Search,
    Similar,
    SimilarUsers,
    TermVector,
)
from recsys.store.live import Snapshot


def warm_defaults(now: Snapshot) -> None:
    """Make the tables that the instant answers read. Every change can call for new ones."""
    retagged = now.data.content.retagged  # such an item needs the most of them
    retagged = retagged[now.data.catalogue.listed[retagged]]
    item = now.data.items[int(retagged[0])] if len(retagged) else _first_item(now)
    for name, entry in registry.entries().items():
        if entry.fast or entry.fast_similarity:
            _try(now, Similar(item, measure=name), Similar(item, measure=name, among=[item]))
        if entry.fast:
            how: dict[str, Any] = {"history": [item], "method": name}
            _try(now, Recommend(**how), Predict(None, item, **how))


def warm_up(now: Snapshot) -> None:
    """Start Java, and run every kernel before and after a live change."""
    built_in = [entry for name, entry in registry.entries().items() if name in registry.taken]
    # Slow methods get a tiny model for it.
    for model, methods in ((now, [each for each in built_in if each.fast]), (_tiny(now), built_in)):
        if (item := _first_item(model)) is not None:
            at, kind = time.time(), "rating" if model.data.ratings.scale else "event"
            rating = Change(kind, "0", str(item), 1.0, at, at)  # type: ignore[arg-type]
            changed = model.after([rating, Change("add_tags", None, str(item), ["a"], at, at)])
            for state in (model, changed):
                _ask_everything(state, methods)
                _try(
                    state,
                    Similar(item, where="a"),
                    Similar(text="a"),
                    Explain(item=item, similar_to=item),
                )


def _ask_everything(now: Snapshot, methods: list[Entry]) -> None:
    data = now.data
    item, other = _first_item(now), data.items[len(data.items) - 1]
    users = [data.users[len(data.users) - 1]] if len(data.users) else []
    tags = [data.tags.name(0)] if len(data.tags.terms) else None
    _try(
        now,
        Search("a"),
        Search("qqqq"),
        Recommend(history=[]),
        TermVector(item),
        Similar(item, method="lucene"),
    )
    _try(now, Popular(), Popular(days=1), Audience(item), Rank([item], history=[other]))
    rules: dict[str, Any] = {"limit_per": {"tag": 1}, "boost": {"*": 2}, "pin": [other]}
    _try(now, Explain(item=other, history=[item], **rules), Similar(item, diversity=1))
    for method in methods:
        for measure in method.measures or [None]:
            how: dict[str, Any] = {"method": method.name, "measure": measure}
            _try(now, Similar(item, where="-a", **how), Similar([item, other], **how))
            _try(
                now,
                Similar(tags=tags, **how),
                Similar(text="a", **how),
                Explain(item=other, similar_to=item, **how),
            )
            for user in [None, *users]:
                who = {"user": user, "history": [item], **how}
                _try(now, Recommend(**who), Predict(item=other, **who), Explain(item=other, **who))
                _try(now, Recommend(include_rated=True, **who), Recommend(only_rated=True, **who))
                if method.name == "user-user" and user is not None:
                    _try(now, SimilarUsers(user, measure=measure))


def _try(now: Snapshot, *requests: Request) -> None:
    for request in requests:
        with suppress(RecsysError):  # not every model has every verb
            engine.answer(request, now)


def _first_item(now: Snapshot) -> Any:
    data = now.data
    return data.items[int(data.catalogue.listed.argmax())] if len(data.items) else None


def _tiny(now: Snapshot) -> Snapshot:
    rows = pd.DataFrame({"user": [1, 1, 2, 2], "item": [1, 2, 1, 3], "tag": ["a", "b", "a", "b"]})
    data, settings = (
        Dataset.of(rows.assign(rating=[1, 2, 3, 4]), rows, None),
        Settings.model_validate({}),
    )
    index = IndexOnDemand(None)
    trained = {
        "mlt": more_like_this.train(data, settings, index, silent),
        "popularity": popularity.train(data.ratings),
    }
    return replace(now, model=Model(data, settings, trained, index))
