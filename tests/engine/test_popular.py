"""`popular` against a count made with pandas."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsys import Recommender
from recsys.errors import InputError, MissingDataError
from tests import grocer

ORDERS = grocer.orders(100)
ORDERS["user"] = ORDERS["user"].where(ORDERS["user"] % 5 > 0).astype("Int64")  # some are guests


def people(rows, days):
    rows = rows[rows["time"] > rows["time"].max() - pd.Timedelta(days=days)]
    who = rows["user"].astype("str").where(rows["user"].notna(), rows["order_id"])
    return who.groupby(rows["item"]).nunique().to_dict()


def scores(rec, **options):
    return dict(rec.popular(1000, **options)[["item", "score"]].itertuples(index=False))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return Recommender.build(tmp_path_factory.mktemp("popular"), ratings=ORDERS, method="slope-one")


@pytest.fixture
def shop(built, tmp_path):
    built.backup(tmp_path / "copy")
    return Recommender.open(tmp_path / "copy")


@given(st.floats(0.5, 400))
def test_it_counts_the_people_within_some_days(built, days):
    assert scores(built, days=days) == people(ORDERS, days)


def test_live_changes_count_at_once(shop):
    at = ORDERS["time"].max() + pd.Timedelta(days=3)
    live = pd.DataFrame({"user": range(1, 61), "item": 999, "time": at})
    shop.update(ratings=pd.concat([live, live.assign(item=5)[:9]]), remove_users=[7])
    rows = pd.concat([ORDERS, live, live.assign(item=5)[:9]])
    rows = rows[~rows["user"].isin([7])].reset_index(drop=True)
    for _ in range(2):
        assert scores(shop, days=10) == people(rows, 10)
        assert shop.popular(1)["item"][0] == 999
        shop.rebuild()


def test_old_likes_fade_by_default(built):
    last = ORDERS.assign(who=ORDERS["user"].map(str, na_action="ignore").fillna(ORDERS["order_id"]))
    last = last.groupby(["item", "who"])["time"].max()
    end = last.max()
    period = end - last.quantile(0.8, interpolation="lower")  # as there are few rows
    expected = (0.5 ** ((end - last) / (period / 2))).groupby("item").sum()
    assert scores(built) == pytest.approx(expected.to_dict())


def test_a_caller_without_a_token_sees_only_crowds(shop):
    shop.update(ratings=[{"user": 1, "item": 999, "time": ORDERS["time"].max()}])
    shop.snapshot = shop.snapshot().public
    assert scores(shop, days=14) == {i: n for i, n in people(ORDERS, 14).items() if n >= 3}
    assert 999 not in scores(shop)


def test_without_dates_it_counts_everyone_and_refuses_days(tmp_path):
    rec = Recommender.build(tmp_path, ratings=ORDERS.drop(columns="time"), method="slope-one")
    assert scores(rec) == people(ORDERS, 1000)
    with pytest.raises(MissingDataError, match="dates"):
        rec.popular(days=7)


@pytest.mark.parametrize("days", [0, -1, float("nan"), "7", True])
def test_days_must_be_a_number_above_0(built, days):
    with pytest.raises(InputError, match="days"):
        built.popular(days=days)


def test_the_command_line_filters_it(built, cli):
    table = cli("popular", built.path, "--days", "30", "--among", "1,2", "--format", "csv").table
    expected = people(ORDERS, 30)
    assert dict(table[["item", "score"]].values) == {1: expected[1], 2: expected[2]}
