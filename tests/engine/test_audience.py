"""The users to tell about an item."""

import numpy as np
import pandas as pd
import pytest

from recsys import Recommender
from tests import gifts, grocer


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Recommender.build(tmp_path_factory.mktemp("grocer"), ratings=grocer.orders())


def test_it_finds_an_aisles_customers_who_have_not_had_the_item(shop):
    buyers = set(grocer.orders().query("item == 45")["user"])
    users = shop.audience(45, 15)["user"]
    assert set(users % grocer.AISLES) == {grocer.aisle(45).item()}
    assert buyers.isdisjoint(users)
    assert set(shop.audience(45, 1000, only_rated=True)["user"]) == buyers
    assert len(shop.audience(45, 1000, include_rated=True)) == 300
    assert shop.audience(45, 3, exclude=users[:2])["user"].tolist() == users[2:5].tolist()


def test_a_score_is_the_users_own_plus_their_activity(tmp_path):
    orders = grocer.orders().drop(columns="time")
    shop, counts = (
        Recommender.build(tmp_path, ratings=orders),
        orders.groupby("user")["item"].nunique(),
    )
    own = shop.recommend_batch(among=[45], include_rated=True).to_frame().set_index("user")["score"]
    found = shop.audience(45, 300, include_rated=True).set_index("user")["score"].sort_index()
    np.testing.assert_allclose(found, own + 0.75 * np.log1p(counts))


def test_a_new_item_finds_its_ranges_collectors(tmp_path):
    shop = Recommender.build(tmp_path, ratings=gifts.orders(), items=gifts.items())
    shop.update(items={900: {"title": "Woodland clock", "supplier": "Mill 1"}}, remove_users=[1])
    users = shop.audience(900, 20)["user"]
    assert set(users % len(gifts.RANGES)) == {1}
    assert 1 not in set(shop.audience(900, 1000)["user"])


def test_another_method_orders_by_its_prediction(films, cli):
    found = cli("audience", films.path, "Memento", "--method", "mlt", "--format", "csv").table
    predicted = [films.predict(user, films.find("Memento"), method="mlt") for user in found["user"]]
    assert found["score"].tolist() == pytest.approx(predicted)
    assert found["score"].is_monotonic_decreasing


@pytest.mark.slow
def test_it_beats_the_most_active_customers(shared_path, tmp_path):
    """On the shop's last four weeks before its benchmark's test part."""
    orders = pd.read_parquet(shared_path("benchmarks/retail-november/train.parquet"))
    past = orders[orders["time"] < "2011-10-12"]
    shop, active = Recommender.build(tmp_path, ratings=past), past.groupby("user")["item"].nunique()
    had, ours, theirs = past.groupby("item")["user"].unique(), 0, 0
    buyers = orders.drop(past.index).groupby("item")["user"].unique()
    for item in buyers.index.intersection(had.index)[::20]:
        ours += shop.audience(item, 100)["user"].isin(buyers[item]).sum()
        theirs += active.drop(had[item]).nlargest(100).index.isin(buyers[item]).sum()
    assert ours > 1.1 * theirs
