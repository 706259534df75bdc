"""What the hybrid learns from dates, orders and repeats."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from recsys import Recommender
from tests import grocer
from tests.grocer import ITEMS, SIZE, SUMMER, WINTER, aisle, staple

ORDERS = grocer.orders()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Recommender.build(tmp_path_factory.mktemp("grocer"), ratings=ORDERS)


@pytest.fixture
def own_shop(shop, tmp_path):
    shop.backup(tmp_path / "copy")
    return Recommender.open(tmp_path / "copy")


def reasons(rec, *user, **options):
    parts = rec.explain(*user, **options)
    return dict(zip(parts["reason"], parts["contribution"], strict=True))


def seasonal(rec):
    return rec.recommend(history=[0, 1], among=[WINTER, SUMMER])["item"].tolist()


def test_what_sells_now_beats_what_sold_more(shop):
    assert (ORDERS["item"] == WINTER).sum() > 1.5 * (ORDERS["item"] == SUMMER).sum()
    assert seasonal(shop) == [SUMMER, WINTER]
    assert reasons(shop, history=[0], item=SUMMER)["selling well lately"] > 0
    assert reasons(shop, history=[0], item=WINTER)["selling less lately"] < 0


@pytest.mark.parametrize("stray", ["1970-01-01", "2099-01-01"])
def test_a_stray_date_does_not_hide_the_season(tmp_path, stray):
    orders = ORDERS.assign(time=ORDERS["time"].mask(ORDERS.index == 7, pd.Timestamp(stray)))
    rec = Recommender.build(tmp_path, ratings=orders)
    assert seasonal(rec) == [SUMMER, WINTER]
    assert rec.popular(1)["item"][0] == rec.popular(1, days=30)["item"][0] == SUMMER


def test_positions_give_an_order_and_no_calendar(tmp_path):
    """People read on through a series, so the next volume is likelier than the one before."""
    starts = np.random.default_rng(0).integers(100, size=(600, 1))
    user, step = np.indices((600, 6)).reshape(2, -1)
    rows = {"user": user, "item": ((starts + np.arange(6)) % 100).ravel(), "timestamp": step}
    rec = Recommender.build(tmp_path, ratings=pd.DataFrame(rows))
    assert rec.recommend(history=[20, 50], n=1)["item"][0] == 51
    assert rec.recommend(history=[50, 20], n=1)["item"][0] == 21
    assert set(reasons(rec, history=[20], item=21)) == {"history", "prior"}


def test_buy_again_starts_with_the_staple(shop):
    best = shop.recommend_batch(n=1, only_rated=True).to_frame()
    assert (best["item"] == staple(best["user"])).mean() > 0.9
    mixed = shop.recommend_batch(n=1, include_rated=True).to_frame()
    assert (mixed["item"] == staple(mixed["user"])).mean() > 0.9


def test_what_is_seldom_bought_twice_gives_way_to_new_items(tmp_path):
    once = ORDERS[~ORDERS.duplicated(["user", "item"]) | (ORDERS.index % 100 == 0)]
    lists = Recommender.build(tmp_path, ratings=once).recommend_batch(n=3, include_rated=True)
    assert lists.to_frame().merge(once).empty


@given(st.integers(0, 299), st.lists(st.integers(0, SUMMER), max_size=3))
def test_an_item_has_one_score_and_its_parts_add_up(shop, user, basket):
    asked = {"user": user, "history": basket, "n": 200}
    mixed = shop.recommend(include_rated=True, **asked)
    apart = pd.concat([shop.recommend(**asked), shop.recommend(only_rated=True, **asked)])
    apart = apart.sort_values(["score", "item"], ascending=[False, True], ignore_index=True)
    assert_frame_equal(mixed, apart)
    for item, score in mixed[["item", "score"]][::25].itertuples(index=False):
        parts = shop.explain(user, item, history=basket)
        assert parts["contribution"].sum() == pytest.approx(score, abs=1e-9)


def test_a_visitor_with_the_same_purchases_gets_the_same_list(shop):
    for user in range(5):
        bought = ORDERS["item"][ORDERS["user"] == user].tolist()
        expected = shop.recommend(user, include_rated=True)
        assert_frame_equal(shop.recommend(history=bought, include_rated=True), expected)


def test_live_purchases_are_counted_at_once_and_after_a_rebuild(own_shop):
    before = ((ORDERS["user"] == 0) & (ORDERS["item"] == staple(0))).sum()
    assert f"bought {before} times" in reasons(own_shop, 0, staple(0))
    own_shop.update(ratings=[(0, staple(0)), (0, staple(0)), (0, SIZE), (1, 0), (1, 0)])
    own_shop.update(remove_ratings=[(1, 0)])
    own_shop.update(ratings=[(1, 0, 1), (0, SIZE, 2), (0, SIZE, -2)])
    for _ in range(2):
        assert f"bought {before + 2} times" in reasons(own_shop, 0, staple(0))
        assert "bought 2 times" in reasons(own_shop, 0, SIZE)
        assert "bought once" in reasons(own_shop, 1, 0)
        own_shop.rebuild()
    assert seasonal(own_shop) == [SUMMER, WINTER]


def test_two_lines_of_an_order_are_one_purchase(tmp_path):
    lines = pd.DataFrame({"InvoiceNo": [1, 1, 2, 3], "user": "ann", "item": [7, 7, 7, 8]})
    assert "bought 2 times" in reasons(Recommender.build(tmp_path / "a", ratings=lines), "ann", 7)
    unordered = Recommender.build(tmp_path / "b", ratings=lines.drop(columns="InvoiceNo"))
    assert "chosen 3 times" in reasons(unordered, "ann", 7)


@pytest.mark.parametrize("known", [0, 3])
def test_guests_teach_the_model_and_are_no_users(tmp_path, known):
    orders = ORDERS.assign(user=ORDERS["user"].where(ORDERS["user"] < known))
    rec = Recommender.build(tmp_path, ratings=orders)
    for _ in range(2):
        assert rec.info()["users"] == known
        for item in range(0, ITEMS, SIZE):
            best = rec.recommend(history=[item], n=5, exclude=[WINTER, SUMMER])
            assert (aisle(best["item"]) == aisle(item)).all()
        assert seasonal(rec) == [SUMMER, WINTER]
        rec.rebuild(from_tables=True)


def stray_counts_for(folder, stray):
    """Against a plain purchase, where all events like `stray` miss their customer's aisle."""
    ordinary = {"quantity": 1, "event": "purchase"}
    other = (ORDERS["user"] + 1 + ORDERS.index % 5) % grocer.AISLES
    strays = ORDERS.assign(item=other * SIZE + ORDERS.index % SIZE, **ordinary | stray)[::3]
    rec = Recommender.build(folder, ratings=pd.concat([ORDERS.assign(**ordinary), strays]))
    rows = [{"item": 0}, {"item": 1}, {"item": SIZE} | stray]
    rec.update(ratings=[{"user": "new"} | ordinary | row for row in rows])
    parts = rec.explain("new", SIZE + 1).set_index("item")["contribution"]
    rec.update(ratings=[{"user": "plain", "item": row["item"]} | ordinary for row in rows])
    return parts[SIZE] / rec.explain("plain", SIZE + 1).set_index("item")["contribution"][SIZE]


def test_quantities_that_foretell_nothing_stop_counting(tmp_path):
    assert stray_counts_for(tmp_path, {"quantity": 100}) == pytest.approx(1)


def test_a_type_that_foretells_nothing_counts_little(tmp_path):
    assert stray_counts_for(tmp_path, {"event": "view"}) < 0.6


def test_an_item_with_no_quantity_counts_as_a_usual_line(tmp_path):
    singly, by_dozens = (
        Recommender.build(tmp_path / str(size), ratings=grocer.orders().assign(quantity=size))
        for size in (1, 12)
    )
    pd.testing.assert_frame_equal(
        by_dozens.recommend(history=[3, 3, 4]), singly.recommend(history=[3, 3, 4]), rtol=1e-3
    )
