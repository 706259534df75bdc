"""Evaluation forward in time, with repeats, against figures made with pandas."""

import numpy as np
import pandas as pd
import pytest

from recsys import Recommender
from recsys.evaluation import evaluate
from tests import grocer

PAIR = ["user", "item"]
ORDERS = grocer.orders(150)
ORDERS["user"] = ORDERS["user"].where(ORDERS["user"] % 10 > 0).astype("Int64")  # some are guests


@pytest.fixture(scope="module")
def result():
    return evaluate(ratings=ORDERS, method="hybrid")


def parts(period):
    start, end = (pd.Timestamp(each, unit="s") for each in period)
    later = ORDERS[(ORDERS["time"] > start) & (ORDERS["time"] <= end)]
    return ORDERS[ORDERS["time"] <= start], later.dropna()


def ndcg(lists, wanted):
    lists = lists.groupby("user")["item"].agg(list)
    discounts = 1 / np.log2(np.arange(10) + 2)
    return np.mean(
        [
            discounts[: len(lists[user])] @ np.isin(lists[user], items)
            / discounts[: items.nunique()].sum()
            for user, items in wanted.groupby("user")["item"]
        ]
    )  # fmt: skip


def test_the_figures_are_those_of_a_model_built_at_the_cut_off(result, tmp_path):
    earlier, later = parts(result.split.period)
    later = later[later["user"].isin(earlier["user"].dropna())]
    again = pd.MultiIndex.from_frame(later[PAIR]).isin(pd.MultiIndex.from_frame(earlier[PAIR]))
    rec, row = Recommender.build(tmp_path, ratings=earlier), result.periods[0].iloc[0]
    for name, wanted, options in [
        ("ndcg", later[~again], {}),
        ("repeat_ndcg", later[again], {"only_rated": True}),
        ("mixed_ndcg", later, {"include_rated": True}),
    ]:
        assert row[name] == pytest.approx(ndcg(rec.recommend_batch(**options).to_frame(), wanted))


def test_it_is_the_mean_of_periods_that_follow_each_other(result):
    assert len(result.periods) == 3
    figures = np.array([table["mixed_ndcg"] for table in result.periods])
    assert result.table["mixed_ndcg"].tolist() == pytest.approx(figures.mean(axis=0))
    before = evaluate(ratings=parts(result.split.period)[0], method="hybrid", periods=1)
    pd.testing.assert_frame_equal(before.table, result.periods[1])


def test_the_baselines_are_a_shops_own(result):
    table = result.table.set_index("method")
    assert list(table.index) == ["hybrid", "own favourites", "recent best sellers", "popularity"]
    counts = parts(result.split.period)[0].groupby(PAIR).size()
    favourites = result.answers["own favourites"].mixed.groupby("user").head(1)
    for user, item in favourites.itertuples(index=False):
        assert counts[user, item] == counts[user].max()
    firsts = {label: each.mixed["item"][0] for label, each in result.answers.items()}
    assert (firsts["recent best sellers"], firsts["popularity"]) == (grocer.SUMMER, grocer.WINTER)


@pytest.mark.parametrize("whole_log", [False, True])
def test_a_test_file_leaves_earlier_purchases_in_training(result, whole_log):
    earlier, later = parts(result.split.period)
    log = pd.concat([earlier, later]) if whole_log else earlier
    own = evaluate(ratings=log, test=later, method="hybrid")
    pd.testing.assert_frame_equal(own.table, result.periods[0])


def test_where_nobody_comes_back_the_default_is_by_user():
    visits = ORDERS.dropna().assign(time=lambda rows: 1_700_000_000 + 86_400 * rows["user"])
    assert evaluate(ratings=visits, method="popularity").split.kind == "time"
