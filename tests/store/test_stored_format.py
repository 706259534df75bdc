"""A model of each released format still opens, answers and rebuilds. Never regenerate one."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from recsys import Recommender
from recsys.errors import UnknownIdError
from tests import grocer
from tests.store.held import matching, ratings_of

FIXTURES = Path(__file__).parents[1] / "fixtures"


def opened(name, folder):
    return Recommender.open(shutil.copytree(FIXTURES / name, folder / "model"))


@pytest.fixture
def old(tmp_path):
    return opened("format-1", tmp_path)


@pytest.mark.parametrize(
    ("name", "pending"),
    [("format-1", 4), ("format-1-shop", 1), ("format-2-shop", 1), ("format-3-shop", 2)],
)
def test_it_answers_as_it_did(name, pending, tmp_path):
    old = opened(name, tmp_path)
    assert old.info(check=True)["pending_changes"] == pending
    for verb, arguments, expected in json.loads((FIXTURES / f"{name}-answers.json").read_text()):
        answer = getattr(old, verb)(**arguments)
        if verb == "search" and old.info()["format_version"] < 3:  # BM25 has replaced their ranking
            assert set(answer["item"]) == set(expected["item"])
            continue
        if isinstance(answer, pd.DataFrame):
            assert answer["item"].tolist() == expected["item"]
            answer, expected = answer["score"].tolist(), expected["score"]
        assert answer == pytest.approx(expected, abs=1e-9)


def test_it_rebuilds_with_its_live_changes_and_removed_users(old):
    old.rebuild(from_tables=True)
    assert (old.predict("early", 1), old.predict("late", 2)) == (5, 1)
    assert old.search("in_stock:true")["item"].tolist() == [900]
    old.rebuild(ratings={user: {1: 3} for user in range(1, 9)}, force=True)
    for removed in (3, 4):
        with pytest.raises(UnknownIdError):
            old.recommend(removed)


def test_it_takes_changes_and_goes_back_across_the_migration(old):
    old.update(ratings={"later": {3: 2}})
    before = ratings_of(old)
    for step, format in [(old.rebuild, 3), (old.rollback, 1), (old.rebuild, 3), (old.rebuild, 3)]:
        step()
        assert (ratings_of(old), old.info(check=True)["format_version"]) == (before, format)


@pytest.mark.parametrize("name", ["format-1-shop", "format-2-shop", "format-3-shop"])
def test_a_shops_next_export_takes_over_its_old_events(name, tmp_path):
    """Live, ann bought 3 (which the last export has), then 4, and after the last rebuild 5."""
    shop = opened(name, tmp_path)
    rows = [(user, item) for user in ("bob", "cy", "di") for item in (1, 2)]
    rows += [("ann", 1), ("ann", 3), ("ann", 4), ("ann", 5)]
    orders = pd.DataFrame(rows, columns=["user", "item"]).assign(event="buy", time=2_000_000_000)
    of_items = 2 if name == "format-3-shop" else 1  # a badge, and there a title too
    assert shop.rebuild(ratings=orders[:-2]).changes_kept == 2 + of_items
    assert shop.rebuild(ratings=orders).changes_kept == of_items
    assert ratings_of(shop) == {(user, str(item)): 5 for user, item in rows}
    assert matching(shop, "badge:new") == {2}


@pytest.mark.parametrize("name", ["format-1-shop", "format-2-shop"])
def test_an_old_shop_has_the_new_verbs_and_learns_repeats_at_its_next_rebuild(name, tmp_path):
    shop = opened(name, tmp_path)
    assert shop.popular(1)["item"][0] == shop.popular(1, days=10**6)["item"][0] == 1
    assert set(shop.recommend("bob", only_rated=True)["item"]) == {1, 2}
    assert set(shop.explain("bob", 1)["reason"]) <= {"history", "prior"}
    shop.rebuild(ratings=grocer.orders(20).assign(event="buy"), force=True)
    assert any("times" in reason for reason in shop.explain(1, grocer.staple(1))["reason"])


def test_a_model_of_format_1_hides_its_rare_items_too(tmp_path):
    shop = opened("format-1-shop", tmp_path)
    assert 4 in shop.similar(3, measure="hybrid")["item"].tolist()
    shop.snapshot = shop.snapshot().public
    assert shop.similar(3, measure="hybrid")["item"].tolist() == [5]
