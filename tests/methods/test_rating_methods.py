"""The second article's methods, against its figures and against plain Python."""

import subprocess
import sys
from math import isfinite, isnan, nan, sqrt
from pathlib import Path
from statistics import StatisticsError, correlation

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys import Recommender
from recsys.errors import InputError, MissingDataError

ROOT = Path(__file__).parents[2]
FOR_MATT = {
    "euclidean": [3.368738892, 2.778584004, 2.160784831],
    "manhattan": [3.402873644, 2.766828171, 2.158576052],
    "pearson": [3.231859684, 2.832549918, 2.250948500],
}
MEASURES = [*FOR_MATT, "chebyshev", "jaccard"]


@pytest.fixture(scope="module")
def critics(tmp_path_factory):
    return Recommender.build(
        tmp_path_factory.mktemp("critics"), ratings=ROOT / "data/critics.csv", method="user-user"
    )


def plain_similarity(measure, a, b, least=1):
    shared = sorted(a.keys() & b.keys())
    gaps = [abs(a[key] - b[key]) for key in shared]
    if len(shared) < least:
        return 0
    if measure == "pearson":
        try:
            return round(correlation([a[key] for key in shared], [b[key] for key in shared]), 13)
        except StatisticsError:
            return 0
    if measure == "jaccard":
        return len(shared) / len(a.keys() | b.keys())
    distances = {"euclidean": sqrt(sum(gap**2 for gap in gaps)), "manhattan": sum(gaps)}
    return 1 / (1 + distances.get(measure, max(gaps)))


def plain_mean(votes):
    votes = [(weight, value) for weight, value in votes if weight > 0]
    return sum(w * value for w, value in votes) / sum(w for w, _ in votes) if votes else nan


def plain_prediction(method, measure, by_user, user, item, least):
    by_item = {}
    for rater, rated in by_user.items():
        for other, rating in rated.items():
            by_item.setdefault(other, {})[rater] = rating
    own, raters = by_user[user], by_item[item]
    if item in own:
        return own[item]
    if method == "user-user":
        return plain_mean(
            (plain_similarity(measure, own, by_user[other], least), rating)
            for other, rating in raters.items()
        )
    if method == "item-ratings":
        return plain_mean(
            (plain_similarity(measure, raters, by_item[other], least), rating)
            for other, rating in own.items()
        )
    gaps = {
        other: [
            raters[both] - by_item[other][both] for both in raters.keys() & by_item[other].keys()
        ]
        for other in own
    }
    return plain_mean(
        (len(gap), own[other] + sum(gap) / len(gap))
        for other, gap in gaps.items()
        if len(gap) >= least
    )


@pytest.mark.parametrize("measure", FOR_MATT)
def test_the_published_figures_for_matt(critics, cli, measure):
    from_shell = cli("recommend", critics.path, "Matt", "--measure", measure, "--format=csv").table
    for answer in (critics.recommend("Matt", measure=measure), from_shell):
        assert answer["item"].tolist() == [
            "The Night Listener",
            "Lady in the Water",
            "Just My Luck",
        ]
        assert answer["score"].tolist() == pytest.approx(FOR_MATT[measure], abs=1e-9)


def test_top_matches_and_similar_items(critics):
    by_user = {
        user: dict(rows[["item", "rating"]].values)
        for user, rows in pd.read_csv(ROOT / "data/critics.csv").groupby("user")
    }
    for measure in MEASURES:
        expected = {
            user: plain_similarity(measure, by_user["Matt"], rated)
            for user, rated in by_user.items()
            if user != "Matt"
        }
        found = critics.similar_users("Matt", measure=measure)
        assert dict(found.values) == pytest.approx(
            {user: score for user, score in expected.items() if score > 0}
        )
        assert found["score"].is_monotonic_decreasing
    best = critics.similar("Superman Returns", 1, measure="jaccard")
    assert (best["item"][0], best["score"][0]) == ("Snakes on a Plane", 1.0)


stars = st.sampled_from([-2.0, 0.0, 0.5, 1.0, 3.5, 5.0])
tables = st.dictionaries(
    st.integers(0, 7), st.dictionaries(st.sampled_from("abcdef"), stars, min_size=1), min_size=1
)


@settings(max_examples=15)
@given(tables, st.integers(1, 2))
def test_every_prediction_against_plain_python(tmp_path_factory, by_user, least):
    rec = Recommender.build(
        tmp_path_factory.mktemp("any"), ratings=by_user, method="user-user", min_overlap=least
    )
    pairs = [(user, item) for user in by_user for item in set().union(*by_user.values())]
    choices = [
        (method, measure) for method in ("user-user", "item-ratings") for measure in MEASURES
    ]
    for method, measure in [*choices, ("slope-one", None)]:
        found = rec.predict_batch(pairs, method=method, measure=measure).to_frame()["prediction"]
        expected = [plain_prediction(method, measure, by_user, *pair, least) for pair in pairs]
        assert found.tolist() == pytest.approx(expected, abs=1e-9, nan_ok=True)


def test_slope_one_worked_by_hand(tmp_path):
    ratings = {"u": {"a": 5, "b": 3, "c": 2}, "v": {"a": 3, "b": 4}, "w": {"b": 2, "c": 5}}
    rec = Recommender.build(tmp_path, ratings=ratings, method="slope-one")
    # a is 0.5 above b for two users, and 3 above c for one: (2 * (2 + 0.5) + (5 + 3)) / 3
    assert rec.predict("w", "a") == pytest.approx(13 / 3)


@pytest.mark.parametrize("measure", MEASURES)
def test_degenerate_users_give_finite_answers(tmp_path, measure):
    ratings = {
        "flat": dict.fromkeys("abc", 3.7),
        "zeros": dict.fromkeys("abd", 0),
        "lone": {"c": 2, "e": 4},
        "varied": {"a": 1, "b": 5, "c": 2, "d": 3, "f": 4},
    }
    rec = Recommender.build(tmp_path, ratings=ratings, method="user-user", measure=measure)
    for method in ("user-user", "item-ratings"):
        assert np.isfinite(rec.recommend_batch(method=method).to_frame()["score"]).all()
    for user in ("flat", "zeros", "lone"):
        matches = rec.similar_users(user)["score"]
        assert matches.empty == (measure == "pearson")
        assert all(map(isfinite, matches))
    assert rec.predict("zeros", "a") == 0


def test_a_neighbourhood_size(critics, tmp_path):
    rec = Recommender.build(
        tmp_path, ratings=ROOT / "data/critics.csv", method="user-user", rating_neighbours=1
    )
    assert critics.similar_users("Matt", 1)["user"][0] == "Lisa Rose"
    assert rec.recommend("Matt")["score"].tolist() == [3.0, 3.0, 2.5]
    nearest = critics.similar("Lady in the Water", 1, measure="euclidean")["item"][0]
    found = rec.predict(
        "Claudia Puig", "Lady in the Water", method="item-ratings", measure="euclidean"
    )
    assert found == rec.predict("Claudia Puig", nearest)


@pytest.mark.parametrize("method", ["user-user", "item-ratings"])
def test_a_function_of_ones_own(critics, method):
    def manhattan(a, b):
        return plain_similarity("manhattan", a, b)

    ours = critics.recommend("Matt", method=method, measure=manhattan)
    pd.testing.assert_frame_equal(
        ours, critics.recommend("Matt", method=method, measure="manhattan")
    )
    for result in (nan, float("inf"), None):
        with pytest.raises(InputError, match="finite number"):
            critics.recommend("Matt", method=method, measure=lambda a, b, result=result: result)


def test_users_alike_in_tags(tmp_path):
    ratings = {1: {"a": 5, "x": 1}, 2: {"b": 5, "c": 4.5}, 3: {"x": 5, "y": 5}}
    tags = pd.DataFrame({"item": list("abcxy"), "tag": ["space", "space", "war", "love", "love"]})
    rec = Recommender.build(tmp_path, ratings=ratings, tags=tags, method="user-user")
    space, war = 1 + np.log(5 / 3), 1 + np.log(5 / 2)
    matches = rec.similar_users(1, measure="tags")
    assert dict(matches.values) == pytest.approx({2: space / np.hypot(space, war)})
    assert dict(rec.recommend(1, measure="tags")[["item", "score"]].values) == {"b": 5, "c": 4.5}
    assert isnan(rec.predict(1, "y", measure="tags"))


def test_a_missing_input_is_named(critics, tmp_path):
    for options in ({"method": "mlt"}, {"method": "term-vectors"}, {"measure": "tags"}):
        with pytest.raises(MissingDataError, match="tags file"):
            critics.recommend("Matt", **options)
    tagged = Recommender.build(
        tmp_path, tags=pd.DataFrame({"item": [1, 2], "tag": "a"}), method="mlt"
    )
    for method in ("user-user", "item-ratings", "slope-one"):
        with pytest.raises(MissingDataError, match="ratings file"):
            tagged.recommend(history=[1], method=method)


@pytest.mark.slow
def test_one_list_among_200_000_users_takes_under_a_gigabyte(tmp_path):
    rng, rows = np.random.default_rng(0), 5_300_000
    items = (20_000 * rng.random(rows) ** 3).astype(int)
    table = pd.DataFrame(
        {"user": rng.integers(0, 200_000, rows), "item": items, "rating": rng.integers(1, 6, rows)}
    )
    assert (
        Recommender.build(tmp_path, ratings=table, method="user-user").info()["built_ratings"] > 5e6
    )
    program = f"""
import re
from recsys import Recommender
rec = Recommender.open({str(tmp_path)!r})
for method in ("user-user", "item-ratings", "slope-one"):
    assert len(rec.recommend(7, method=method)) == 10
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    kilobytes = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT)
    assert int(kilobytes) * 1024 < 1e9


@pytest.mark.parametrize("method", ["term-vectors", "item-ratings", "slope-one", "user-user"])
def test_one_prediction_is_the_score_in_a_list_made_in_blocks(tmp_path, monkeypatch, method):
    monkeypatch.setattr("recsys.blocks.BLOCK_CELLS", 1500)
    rows = np.random.default_rng(4).integers(1, [40, 300, 6, 30], (2000, 4))
    rows = pd.DataFrame(rows, columns=["user", "item", "rating", "tag"])
    ratings, tags = rows.drop(columns="tag"), rows[["item", "tag"]]
    rec = Recommender.build(tmp_path, ratings=ratings, tags=tags, method=method)
    listed = rec.recommend(1, n=300)[::10]
    assert len(listed) > 15
    assert [rec.predict(1, item) for item in listed["item"]] == pytest.approx(
        listed["score"].tolist()
    )
