"""What is hidden from the methods, and which of it they should find."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from math import isfinite

import numpy as np
import pandas as pd

from recsys.data.periods import Period
from recsys.errors import InputError, MissingDataError
from recsys.kernels.csr import Array
from recsys.tables.ids import UNKNOWN, Ids
from recsys.tables.model import Tables
from recsys.tables.ratings import added_up, weighted
from recsys.tables.scale import DISLIKE, bottom

SEED = 2013
PERIODS, MOST_PERIODS = 3, 24
_ONE_IN = 5


@dataclass(frozen=True, eq=False)
class Split:
    kind: str
    train: Tables
    test: pd.DataFrame
    """The hidden ratings or events."""
    items: Ids
    """What a list may hold."""
    relevant_from: float | None
    """The lowest rating that counts as liking; None where every hidden row does."""
    period: Period | None = None
    """What a forward split hides."""

    @property
    def history(self) -> pd.DataFrame:
        """The ratings or events to train on."""
        return self.train.ratings

    @property
    def has_ratings(self) -> bool:
        return "rating" in self.history and "rating" in self.test

    @cached_property
    def wanted(self) -> pd.DataFrame:
        """The hidden rows that lists should hold: liked, on offer, and by a user with a history."""
        rows = self.test
        if self.relevant_from is not None:
            rows = rows[rows["rating"] >= self.relevant_from]
        else:
            rows = rows[rows["weight"] != DISLIKE]
        known = _among(rows["user"], Ids.of(self.history["user"]))
        return rows[known & _among(rows["item"], self.items)]

    @cached_property
    def repeats(self) -> pd.DataFrame:
        """Those of `wanted` whose user has had the item."""
        return self.wanted[same_pairs(self.wanted, self.history)]

    @cached_property
    def relevant(self) -> pd.DataFrame:
        """Those of `wanted` whose item is new to the user."""
        return self.wanted.drop(self.repeats.index)

    @cached_property
    def users(self) -> Ids:
        """Whose lists of new items are scored."""
        return Ids.of(self.relevant["user"])

    @cached_property
    def all_users(self) -> Ids:
        """And those who have only repeats to find."""
        return Ids.of(self.wanted["user"])

    def describe(self) -> str:
        liked = "" if self.relevant_from is None else f" (rated {self.relevant_from:g} or more)"
        days = [pd.Timestamp(each, unit="s").date() for each in self.period or ()]
        return (
            f"{self.kind} split{', {} to {}'.format(*days) if days else ''}: "
            f"{len(self.history):,} rows to train on, {len(self.test):,} hidden; "
            f"{len(self.users):,} users have {len(self.relevant):,} to find{liked} "
            f"among {len(self.items):,} items"
        ) + f", and there are {len(self.repeats):,} repeats" * (not self.repeats.empty)


def make_splits(
    tables: Tables,
    event_weights: Mapping[str, float],
    kind: str | None = None,
    test: Tables | None = None,
    relevant_from: float | None = None,
    seed: int = SEED,
    periods: int = 1,
) -> list[Split]:
    """By `kind` or by the user's own `test` rows. A forward split has several, latest first."""
    ratings = tables.ratings
    if ratings is None or ratings.empty:
        raise MissingDataError("there are no ratings or events to hide: name a file with --ratings")
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise InputError(f"the seed must be a whole number from 0 to {2**32 - 1:,}, not {seed!r}")
    if not isinstance(periods, int | np.integer) or not 1 <= periods <= MOST_PERIODS:
        raise InputError(
            f"periods must be a whole number from 1 to {MOST_PERIODS}, not {periods!r}"
        )
    if test is not None and kind is not None:
        raise InputError("--test is a split of your own, so it cannot go with --split")
    items = _on_offer(tables, None if test is None else test.ratings)

    def split(kind: str, train: Tables, test: pd.DataFrame, period: Period | None = None) -> Split:
        return Split(kind, train, test, items, _threshold(ratings, test, relevant_from), period)

    if test is None and kind in (None, "forward"):
        parts = islice(_forward(tables, event_weights), periods)
        if found := [one for part in parts if not (one := split("forward", *part)).wanted.empty]:
            return found
        if kind is not None:
            raise InputError("a forward split needs dates, and users who come back after one")

    # Unlike a Generator's, this stream is the same in every version of NumPy.
    random = np.random.RandomState(seed)
    if test is not None:
        chosen = split("own", _apart_from(tables, test, event_weights), test.ratings)
    else:
        kind = kind or ("time" if "timestamp" in ratings else "random")
        if kind == "cold":
            items = _cold_items(ratings, tables, items, random)
            hidden = _among(ratings["item"], items)
            if tables.guests is not None:
                tables = replace(
                    tables, guests=_only(tables.guests, ~_among(tables.guests["item"], items))
                )
        else:
            hidden = _last_fifth(ratings, _order(ratings, kind, random))
        chosen = split(kind, _without_pairs(tables, _only(ratings, hidden)), _only(ratings, hidden))
    if chosen.history.empty:
        raise InputError("the test rows leave nothing to train on")
    if chosen.wanted.empty:
        raise InputError(
            "there is nothing to find: no user with a history likes a hidden item "
            f"({chosen.describe()})"
        )
    return [chosen]


def _forward(
    tables: Tables, event_weights: Mapping[str, float]
) -> Iterator[tuple[Tables, pd.DataFrame, Period]]:
    """Back from the latest period: what was known at its start, and what happened in it."""
    while "timestamp" in (rows := _rows(tables)):
        if (period := Period.latest(rows["timestamp"].to_numpy())) is None:
            return
        late, guests = (rows["timestamp"] > period.start).to_numpy(), tables.guests
        if guests is not None:
            guests = _only(guests, (guests["timestamp"] <= period.start).to_numpy())
        test = _with_rows(tables, _only(rows, late), event_weights).ratings
        tables = _with_rows(tables, _only(rows, ~late), event_weights)
        tables = replace(tables, guests=guests, tags=_visible_tags(tables.tags, test))
        yield tables, test, period


def _apart_from(tables: Tables, test: Tables, event_weights: Mapping[str, float]) -> Tables:
    """The training data without what `test` holds too. A later event of a pair is another event."""
    ours, theirs = _rows(tables), _rows(test)
    if "rating" in ours or "rating" in theirs:
        return _without_pairs(tables, theirs)
    if "timestamp" not in ours or "timestamp" not in theirs:  # then only a whole copy shows
        return _without_pairs(tables, theirs) if same_pairs(theirs, ours).all() else tables
    users, items = (Ids.of(ours[name], theirs[name]) for name in ("user", "item"))
    our_keys, their_keys = (
        pd.MultiIndex.from_arrays(
            [users.positions(t["user"]), items.positions(t["item"]), t["timestamp"]]
        )
        for t in (ours, theirs)
    )
    train = _with_rows(tables, _only(ours, ~our_keys.isin(their_keys)), event_weights)
    return replace(train, tags=_visible_tags(tables.tags, theirs))


def _without_pairs(tables: Tables, test: pd.DataFrame) -> Tables:
    ratings, events = (
        None if rows is None else _only(rows, ~same_pairs(rows, test))
        for rows in (tables.ratings, tables.events)
    )
    return replace(tables, ratings=ratings, events=events, tags=_visible_tags(tables.tags, test))


def _rows(tables: Tables) -> pd.DataFrame:
    """Ratings, or events one by one."""
    return tables.ratings if (events := tables.event_rows()) is None else events


def _with_rows(tables: Tables, rows: pd.DataFrame, event_weights: Mapping[str, float]) -> Tables:
    if "rating" in rows:
        return replace(tables, ratings=rows)
    pairs = added_up(weighted(rows, event_weights))
    return replace(tables, ratings=_only(pairs, (pairs["weight"] > 0).to_numpy()), events=rows)


def same_pairs(rows: pd.DataFrame, others: pd.DataFrame) -> Array:
    """For each of `rows`: is its user and item also a row of `others`?"""
    users, items = Ids.of(others["user"]), Ids.of(others["item"])

    def keys(table: pd.DataFrame) -> pd.Index:
        user, item = users.positions(table["user"]), items.positions(table["item"])
        key = user.astype(np.int64) * len(items) + item
        return pd.Index(np.where((user == UNKNOWN) | (item == UNKNOWN), UNKNOWN, key))

    return keys(rows).isin(keys(others))


def _order(ratings: pd.DataFrame, kind: str, random: np.random.RandomState) -> Array:
    if kind == "random":
        return random.permutation(len(ratings))
    if kind != "time":
        raise InputError(f"unknown split: {kind!r}; choose from forward, time, random, cold")
    if "timestamp" not in ratings:
        raise MissingDataError("the ratings have no times: use --split random, or --time-column")
    return np.lexsort((_positions(ratings["item"]), ratings["timestamp"]))


def _last_fifth(ratings: pd.DataFrame, order: Array) -> Array:
    """Of each user's rows in `order`, rounded up. A user with fewer than five keeps them all."""
    users = _positions(ratings["user"])
    sizes = np.bincount(users)
    if sizes.max() < _ONE_IN:
        raise InputError(f"no user has {_ONE_IN} rows, so none can be hidden: use --test")
    kept = np.where(sizes < _ONE_IN, sizes, sizes * (_ONE_IN - 1) // _ONE_IN)
    order = order[np.argsort(users[order], kind="stable")]
    hidden = np.empty(len(users), bool)
    hidden[order] = np.arange(len(users)) >= (sizes.cumsum() - sizes + kept).repeat(sizes)
    return hidden


def _cold_items(
    ratings: pd.DataFrame, tables: Tables, items: Ids, random: np.random.RandomState
) -> Ids:
    described = tables.items if tables.tags is None else tables.tags
    if described is None or described.shape[1] < 2:
        raise MissingDataError("the cold split needs tags or titles, to describe a new item")
    rated, tagged = (items.positions(table["item"]) for table in (ratings, described))
    pool = np.intersect1d(rated[rated != UNKNOWN], tagged)
    if len(pool) < _ONE_IN:
        raise InputError(f"the cold split needs {_ONE_IN} items that are both described and rated")
    return Ids.of(items.take(random.permutation(pool)[: len(pool) // _ONE_IN]))


def _on_offer(tables: Tables, test: pd.DataFrame | None) -> Ids:
    """As in a model, an items file says what may be recommended."""
    naming = (tables.ratings, tables.tags, test) if tables.catalogue is None else (tables.items,)
    return Ids.of(*(table["item"] for table in naming if table is not None))


def _visible_tags(tags: pd.DataFrame | None, test: pd.DataFrame) -> pd.DataFrame | None:
    """A user's tag on an item gives away that they have seen it, so it goes with the rating."""
    if tags is None or "user" not in tags:
        return tags
    hidden = tags["user"].notna().to_numpy(copy=True)
    hidden[hidden] = same_pairs(tags[hidden], test)
    return _only(tags, ~hidden)


def _threshold(ratings: pd.DataFrame, test: pd.DataFrame, asked: float | None) -> float | None:
    """The lowest rating in the top quarter of the scale: 4 of 5, 8 of 10, or a thumb up."""
    if "rating" not in test:
        if asked is not None:
            raise InputError("--relevant-from needs ratings; every hidden event is relevant")
        return None
    if asked is not None:
        if not isinstance(asked, int | float | np.number) or not isfinite(asked):
            raise InputError(f"--relevant-from must be a number, not {asked!r}")
        return float(asked)
    given = np.concatenate(
        [rows["rating"].unique() for rows in (ratings, test) if "rating" in rows]
    )
    low, high = bottom(given.min()), given.max()
    return float(given[given >= high - (high - low) / 4].min())


def _positions(column: pd.Series) -> Array:
    return Ids.of(column).positions(column)


def _among(column: pd.Series, ids: Ids) -> Array:
    return ids.positions(column) != UNKNOWN


def _only(table: pd.DataFrame, kept: Array) -> pd.DataFrame:
    return table[kept].reset_index(drop=True)
