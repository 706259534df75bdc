"""When a rebuild keeps the hybrid's learned weights, and when it learns them again."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from recsys import Recommender
from recsys.methods.hybrid import training
from recsys.methods.hybrid.parameters import Hyperparameters

DAY = 86_400
random = np.random.default_rng(3)
USERS = np.arange(200).repeat(10)
RATINGS = pd.DataFrame(
    {
        "user": USERS,
        "item": (USERS * 7 + np.arange(2000) % 10 * 3) % 90,
        "rating": random.integers(1, 6, 2000),
        "timestamp": 1_700_000_000 + random.integers(0, 100 * DAY, 2000),
    }
)
TAGS = pd.DataFrame({"item": np.arange(270) % 90, "tag": random.integers(0, 40, 270)})
LATEST = RATINGS["timestamp"].max()


def weights(rec):
    hybrid = rec.snapshot().model.trained["hybrid"]
    return hybrid["blend"]["signals"], hybrid["rating"]["weights"] if "rating" in hybrid else None


def with_new_users(count, time=LATEST):
    more = RATINGS[RATINGS["user"] < count].assign(user=lambda rows: rows["user"] + 1000)
    return pd.concat([RATINGS, more.assign(timestamp=time)])


@pytest.fixture
def rec(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "PARAMETERS", Hyperparameters(fewest_for_reuse=1000))
    return Recommender.build(tmp_path / "model", ratings=RATINGS, tags=TAGS)


def test_the_same_data_gives_the_same_model(rec):
    before = rec.recommend_batch().to_frame(), rec.predict(0, 50)
    rec.rebuild()
    assert_frame_equal(rec.recommend_batch().to_frame(), before[0], check_exact=True)
    assert rec.predict(0, 50) == before[1]


def test_small_changes_reach_the_lists_and_add_up(rec):
    learned, lists = weights(rec), rec.recommend(0)
    rec.rebuild(ratings=with_new_users(12, LATEST + DAY))
    assert weights(rec) == learned
    assert rec.recommend(0)["score"].tolist() != lists["score"].tolist()
    rec.rebuild(ratings=with_new_users(28, LATEST + 2 * DAY))
    assert weights(rec) != learned


@pytest.mark.parametrize(
    "change",
    [
        {"ratings": with_new_users(5, LATEST + 4 * DAY)},
        {"ratings": RATINGS.assign(rating=6 - RATINGS["rating"])},
        {"ratings": RATINGS.drop(columns="timestamp")},
        {"tags": TAGS.assign(item=89 - TAGS["item"])},
        {"events": True, "ratings": RATINGS},
        {"neighbours": 5},
    ],
    ids=["four days on", "other ratings", "no times", "other tags", "events", "an option"],
)
def test_other_data_gives_what_a_build_would(rec, change, tmp_path):
    learned = weights(rec)
    rec.rebuild(**change, force=True)
    fresh = Recommender.build(tmp_path / "fresh", **{"ratings": RATINGS, "tags": TAGS} | change)
    assert weights(rec) == weights(fresh) != learned


def test_a_build_and_a_small_model_always_learn(rec, monkeypatch):
    learned = weights(rec)
    Recommender.build(rec.path, ratings=with_new_users(3), tags=TAGS)
    assert weights(rec) != learned
    monkeypatch.undo()
    rec.rebuild()
    learned = weights(rec)
    rec.rebuild(ratings=with_new_users(6))
    assert weights(rec) != learned


def test_damaged_weights_are_learned_again(rec):
    learned, file = weights(rec), rec.snapshot().version.path / "arrays/hybrid/contents.json"
    digits = str(learned[0]["ease"][0][0])
    file.write_text(file.read_text().replace(digits, digits[:-2] + "11"))
    rec.rebuild()
    assert weights(rec) == learned
