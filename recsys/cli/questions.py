"""The commands that ask a model something. Their flags come from `recsys.requests`."""

from collections.abc import Callable
from functools import partial
from math import isnan
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from typer import Argument, Option

from recsys import requests
from recsys.cli.flags import Typed, with_options
from recsys.cli.options import FormatOption, Model, Output, exactly_one
from recsys.cli.output import say, show
from recsys.errors import InputError
from recsys.recommender import Recommender
from recsys.tables.ids import as_integer, id_text

User = Annotated[str | None, Argument(help="A user's id.", show_default=False)]
Item = Annotated[str | None, Argument(help="An item's id or title.", show_default=False)]
OneItem = Annotated[str, Argument(help="An item's id or title.")]
Encoding = Annotated[str, Option("--encoding", help="The encoding of the files of ids.")]


@with_options(requests.Similar, "item")
def similar(
    model: Model,
    items: Annotated[list[str] | None, Argument(help="Ids or titles.", show_default=False)] = None,
    every: Annotated[bool, Option("--all", help="The neighbours of all items.")] = False,
    encoding: Encoding = "utf-8",
    format: FormatOption = None,
    output: Output = None,
    **flags: Any,
) -> None:
    """List the items most like some items, some tags or a text."""
    described = flags["tags"] or flags["text"]
    exactly_one(ITEM=items or described, all=every)
    rec = Recommender.open(model)
    typed = Typed(rec, encoding, may_be_empty=bool(described))
    options = typed.options(requests.Similar, flags)
    if every:
        show(rec.similar_batch(**options), format, output)
    else:
        ask = partial(rec.similar, typed.basket(items or []))
        reason = (
            "by this measure, no item shares a tag, a word or a user with it; try another --measure"
        )
        show(_listed(rec, ask, options, reason), format, output)


@with_options(requests.Recommend)
def recommend(
    model: Model,
    user: User = None,
    users: Annotated[
        list[str] | None, Option(help="Users' ids, with commas between, or a file of them.")
    ] = None,
    every: Annotated[bool, Option("--all", help="A list for every user.")] = False,
    scheduler: Annotated[
        str | None, Option(help="Run a batch on this Dask cluster; --output is a Parquet folder.")
    ] = None,
    encoding: Encoding = "utf-8",
    format: FormatOption = None,
    output: Output = None,
    **flags: Any,
) -> None:
    """List the best items for a user, a history, or many users."""
    exactly_one(USER=flags["history"] if user is None else user, users=users, all=every)
    if scheduler is not None and not (users or every):
        raise InputError("--scheduler goes with --all or --users")
    rec = Recommender.open(model)
    typed = Typed(rec, encoding, may_be_empty=bool(user) or flags["fallback"])
    options = typed.options(requests.Recommend, flags)
    if not (users or every):
        reason = "this method finds no other item for the history; try --method or --include-rated"
        if flags["only_rated"]:
            reason = "this method scores no listed item of the history"
        answer = _listed(rec, partial(rec.recommend, user), options, reason)
        if format in ("csv", "json") or (output and format is None):
            answer.insert(0, "user", user and as_integer(id_text(user)))
        show(answer, format, output)
        return
    named = typed.ids(users, "user") if users else None
    batch: Any = rec.recommend_batch(named, scheduler=scheduler, **options)
    if scheduler and output and not format and output.suffix not in (".csv", ".json"):
        batch.to_parquet(output)
    else:
        show(batch, format, output)
    if batch.unknown:
        fate = "popular items" if flags["fallback"] else "no list"
        say(f"unknown users, who got {fate}: {batch.unknown:,}")


@with_options(requests.Rank, "items")
def rank(
    model: Model,
    user: User = None,
    *,
    items: Annotated[list[str], Option(help="Ids with commas between, or a file of them.")],
    encoding: Encoding = "utf-8",
    format: FormatOption = None,
    output: Output = None,
    **flags: Any,
) -> None:
    """Put your own items in the best order for a user or a history."""
    rec = Recommender.open(model)
    typed = Typed(rec, encoding, may_be_empty=bool(user) or flags["fallback"])
    options = typed.options(requests.Rank, flags)
    show(rec.rank(typed.ids(items, "item"), user, **options), format, output)


@with_options(requests.Audience)
def audience(
    model: Model,
    item: OneItem,
    encoding: Encoding = "utf-8",
    format: FormatOption = None,
    output: Output = None,
    **flags: Any,
) -> None:
    """List the users to tell about an item."""
    rec, reason = Recommender.open(model), "this method scores the item for no such user"
    options = Typed(rec, encoding).options(requests.Audience, flags)
    show(_listed(rec, partial(rec.audience, rec.find(item)), options, reason), format, output)


@with_options(requests.Popular)
def popular(
    model: Model,
    encoding: Encoding = "utf-8",
    format: FormatOption = None,
    output: Output = None,
    **flags: Any,
) -> None:
    """List the items that most people like now."""
    rec = Recommender.open(model)
    options = Typed(rec, encoding).options(requests.Popular, flags)
    show(_listed(rec, rec.popular, options, "nobody has liked a listed item"), format, output)


@with_options(requests.Predict)
def predict(
    model: Model,
    user: User = None,
    item: Item = None,
    pairs: Annotated[Path | None, Option(help="A file with columns of users and items.")] = None,
    encoding: Encoding = "utf-8",
    format: FormatOption = None,
    output: Output = None,
    **flags: Any,
) -> None:
    """Predict a user's rating of an item. With --history, the user may be left out."""
    exactly_one(USER=user, pairs=pairs)
    rec = Recommender.open(model)
    options = Typed(rec, may_be_empty=item is not None).options(requests.Predict, flags)
    if pairs:
        exactly_one(history=flags["history"], pairs=pairs)
        show(batch := rec.predict_batch(pairs, encoding=encoding, **options), format, output)
        if batch.unknown:
            say(f"pairs with an unknown user or item: {batch.unknown:,}")
        return
    user, found = _user_and_item(rec, user, item, "history" in options)
    prediction = rec.predict(user, found, **options)
    if isnan(prediction):
        say("no prediction: this method has nothing to go by for this user and item")
    if format in (None, "table") and output is None:
        print(prediction)
    else:
        row = {"user": user and as_integer(id_text(user)), "item": found, "prediction": prediction}
        show(pd.DataFrame([row]), format, output)


@with_options(requests.Explain)
def explain(
    model: Model,
    user: User = None,
    item: Item = None,
    format: FormatOption = None,
    output: Output = None,
    **flags: Any,
) -> None:
    """Show the parts of an item's score. With --history or --similar-to, name only the item."""
    rec = Recommender.open(model)
    options = Typed(rec, may_be_empty=item is not None).options(requests.Explain, flags)
    user, found = _user_and_item(rec, user, item, "history" in options or "similar_to" in options)
    show(rec.explain(user, found, **options), format, output)


@with_options(requests.Search)
def search(
    model: Model,
    query: Annotated[str, Argument(help="What someone typed, or a filter.")],
    encoding: Encoding = "utf-8",
    format: FormatOption = None,
    output: Output = None,
    **flags: Any,
) -> None:
    """Find items by their titles, tags and descriptions."""
    rec, reason = Recommender.open(model), f"no item matches {query!r}"
    options = Typed(rec, encoding).options(requests.Search, flags)
    show(_listed(rec, partial(rec.search, query), options, reason), format, output)


@with_options(requests.SimilarUsers)
def similar_users(
    model: Model,
    user: Annotated[str, Argument(help="A user's id.")],
    encoding: Encoding = "utf-8",
    format: FormatOption = None,
    output: Output = None,
    **flags: Any,
) -> None:
    """List the users most like a user."""
    rec, reason = Recommender.open(model), "no user is like them; try another --measure"
    options = Typed(rec, encoding).options(requests.SimilarUsers, flags)
    show(_listed(rec, partial(rec.similar_users, user), options, reason), format, output)


def item(model: Model, item: OneItem, format: FormatOption = None, output: Output = None) -> None:
    """Show an item's columns and tags."""
    rec = Recommender.open(model)
    show(pd.DataFrame([rec.item(rec.find(item))]), format, output)


def term_vector(
    model: Model,
    item: OneItem,
    format: FormatOption = None,
    output: Output = None,
) -> None:
    """Show how often an item has each tag, from Lucene."""
    rec = Recommender.open(model)
    counts = sorted(rec.term_vector(rec.find(item)).items(), key=lambda pair: (-pair[1], pair[0]))
    show(pd.DataFrame(counts, columns=["tag", "count"]), format, output)


def _listed(
    rec: Recommender, ask: Callable[..., pd.DataFrame], options: dict[str, Any], reason: str
) -> pd.DataFrame:
    """An empty list says why: because of its limits, or else for this `reason`."""
    answer = ask(**options)
    if answer.empty and options["n"]:
        limits = [name for name in ("where", "among", "exclude") if name in options]
        if "where" in options and rec.search("*", 1, where=options["where"]).empty:
            reason = f"no item matches --where {options['where']!r}"
        elif limits and len(ask(**options | dict.fromkeys(limits))):
            reason = f"none of the candidates passes {' and '.join(f'--{one}' for one in limits)}"
        say(f"the list is empty: {reason}")
    return answer


def _user_and_item(
    rec: Recommender, first: str | None, second: str | None, user_is_optional: bool
) -> tuple[str | None, Any]:
    if second is not None:
        return first, rec.find(second)
    if first is None or not user_is_optional:
        raise InputError("name a USER and an ITEM")
    return None, rec.find(first)
