"""The hybrid's behaviour, on made-up people whose tastes are known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsys import Recommender
from recsys.data.ratings import Histories
from recsys.errors import MissingDataError
from recsys.kernels.csr import CSR
from recsys.methods.hybrid import regression, training
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.weighting import Weighting

GENRES, SIZE, USERS = 4, 20, 160
UNRATED = [genre * SIZE + SIZE - 1 for genre in range(GENRES)]


def genre(items):
    return np.asarray(items, int) // SIZE


@pytest.fixture(scope="module")
def ratings():
    """User u likes the genre u % GENRES, and no other."""
    random, rows = np.random.default_rng(1), []
    rated = np.setdiff1d(np.arange(GENRES * SIZE), UNRATED)
    for user in range(USERS):
        own = genre(rated) == user % GENRES
        liked = [(item, random.integers(4, 6)) for item in random.permutation(rated[own])[:9]]
        other = [(item, random.integers(1, 3)) for item in random.permutation(rated[~own])[:6]]
        rows += [(user, *row, 10**9 + random.integers(10**6)) for row in liked + other]
    return pd.DataFrame(rows, columns=["user", "item", "rating", "timestamp"])


@pytest.fixture(scope="module")
def tags():
    rows = [
        (item, tag)
        for item in range(GENRES * SIZE)
        for tag in ("film", f"genre{item // SIZE}", f"pair{item // 2}", f"own{item}")
    ]
    return pd.DataFrame(rows, columns=["item", "tag"])


@pytest.fixture(scope="module")
def model(tmp_path_factory, ratings, tags):
    return Recommender.build(tmp_path_factory.mktemp("hybrid"), ratings=ratings, tags=tags)


@pytest.fixture
def own_model(model, tmp_path):
    model.backup(tmp_path / "copy")
    return Recommender.open(tmp_path / "copy")


def scores(model, *user, **options):
    return model.recommend(*user, n=1000, **options).set_index("item")["score"].sort_index()


def test_lists_and_predictions_follow_taste(model):
    for user in range(8):
        assert (genre(model.recommend(user, 5)["item"]) == user % GENRES).all()
        assert genre(model.recommend(user, 1, among=UNRATED)["item"]) == user % GENRES
        stars = [model.predict(user, item) for item in UNRATED]
        assert np.argmax(stars) == user % GENRES


def test_a_stored_user_is_only_a_history(model, ratings):
    rows = ratings[ratings["user"] == 3].sort_values("timestamp")
    history = dict(zip(rows["item"], rows["rating"], strict=True))
    pd.testing.assert_series_equal(scores(model, 3), scores(model, history=history))
    assert model.predict(3, UNRATED[0]) == model.predict(None, UNRATED[0], history=history)


@pytest.mark.parametrize(("factor", "shift"), [(1, -3), (0.25, -0.25), (24.75, -23.75)])
def test_the_scale_changes_nothing(model, ratings, tags, tmp_path, factor, shift):
    moved = ratings.assign(rating=ratings["rating"] * factor + shift)
    other = Recommender.build(tmp_path, ratings=moved, tags=tags)
    assert scores(other, 0).tolist() == pytest.approx(scores(model, 0).tolist(), abs=1e-3)
    expected = model.predict(0, UNRATED[0]) * factor + shift
    assert other.predict(0, UNRATED[0]) == pytest.approx(expected, abs=1e-3 * factor)


def test_a_low_rating_promotes_no_similar_item(model):
    similar = model.similar(0, 10, measure="hybrid")["item"]
    low, middle, high = (scores(model, history={0: stars})[similar] for stars in (1, 3, 5))
    assert (low <= middle).all()
    assert (middle < high).all()
    assert (genre(model.recommend(history={0: 1}, n=5)["item"]) != 0).all()


def test_equal_ratings_are_likes(ratings, tmp_path):
    model = Recommender.build(tmp_path, ratings=ratings[ratings["rating"] > 3].assign(rating=0))
    assert (genre(model.recommend(1, 5)["item"]) == 1).all()
    assert model.predict(1, 0) == 0


def test_events_rank_and_have_no_ratings(ratings, tmp_path):
    model = Recommender.build(tmp_path, ratings=ratings[ratings["rating"] > 3][["user", "item"]])
    assert (genre(model.recommend(2, 5)["item"]) == 2).all()
    assert genre(model.recommend(history={0: 1, SIZE: 8}, n=1)["item"]) == 1
    assert (genre(model.similar(0, 5, measure="hybrid")["item"]) == 0).all()
    with pytest.raises(MissingDataError, match="no ratings"):
        model.predict(2, 0)


def test_tags_alone_are_enough(tags, tmp_path):
    model = Recommender.build(tmp_path, tags=tags)
    history = {0: 1, SIZE: 5}
    assert model.predict(None, 1, history=history) < model.predict(None, SIZE + 1, history=history)
    best = model.recommend(history=history, n=10)["item"]
    assert best[0] == SIZE + 1
    assert (genre(best) == 1).all()


@pytest.mark.parametrize("count", [1, 2, 5, 40])
def test_tiny_data_gives_finite_answers(ratings, tmp_path, count):
    few = ratings.head(count)
    model = Recommender.build(tmp_path, ratings=few)
    assert np.isfinite(scores(model, 0, include_rated=True)).all()
    guess = model.predict(None, few["item"][0], history=[])
    assert few["rating"].min() <= guess <= few["rating"].max()


def test_a_build_is_the_same_on_any_number_of_threads(tmp_path, monkeypatch):
    random = np.random.default_rng(2)
    rows = pd.DataFrame(random.integers(1, [300, 1500, 6], (6000, 3)))
    rows = rows.set_axis(["user", "item", "rating"], axis=1).drop_duplicates(["user", "item"])
    answers = []
    for threads in "13":
        monkeypatch.setenv("RECSYS_THREADS", threads)
        model = Recommender.build(tmp_path / threads, ratings=rows)
        answers.append((scores(model, 1).tolist(), model.predict(1, rows["item"][0])))
    assert answers[0] == answers[1]


def test_a_new_item_is_linked_by_its_tags(own_model):
    before = scores(own_model, 1)
    own_model.update(tags={900: ["film", "genre0", "own4", "unheard"], 901: ["unheard"]})
    assert 900 in own_model.recommend(history=[4])["item"].tolist()
    for item, other in ((4, 900), (900, 4), (900, 901), (901, 900)):
        assert other in own_model.similar(item, measure="hybrid")["item"].tolist()
    assert 1 <= own_model.predict(0, 900) <= 5
    now = scores(own_model, history=[4])
    assert own_model.explain(history=[4], item=900)["contribution"].sum() == pytest.approx(now[900])
    pd.testing.assert_series_equal(scores(own_model, 1).drop([900, 901]), before)


def test_retagging_follows_the_rule_of_the_build(own_model, tags):
    item = UNRATED[0]
    before = scores(own_model, 0)[item]
    own_model.update(tags={item: ["genre1"]})
    assert scores(own_model, 0)[item] < before
    assert (genre(own_model.similar(item, 5, measure="hybrid")["item"]) == 1).all()
    own_model.update(tags={item: tags[tags["item"] == item]["tag"].tolist()})
    assert scores(own_model, 0)[item] == pytest.approx(before, rel=1e-4)


def test_a_short_list_is_the_top_of_a_long_one_after_changes(own_model):
    changes = {900 + at: [f"genre{at % GENRES}"] * (at % 5) for at in range(30)}
    own_model.update(tags=changes | {UNRATED[0]: ["genre1"], UNRATED[1]: [], 3: ["genre2"]})
    for history in ([3], [900], [905, UNRATED[0]], [50]):
        everything = own_model.recommend(history=history, n=1000)
        for n in (1, 7, 60, 90):
            pd.testing.assert_frame_equal(own_model.recommend(history=history, n=n), everything[:n])
        for item, score in everything[["item", "score"]][::9].itertuples(index=False):
            parts = own_model.explain(history=history, item=item)["contribution"]
            assert parts.sum() == pytest.approx(score)


def test_a_retagged_item_keeps_its_fans(own_model):
    before = scores(own_model, history=[SIZE])[0]
    own_model.update(add_tags={0: [f"own{SIZE}", f"pair{SIZE // 2}"]})
    assert scores(own_model, history=[SIZE])[0] > before
    assert 0 in genre(own_model.similar(0, measure="hybrid")["item"])


@given(st.lists(st.sampled_from([1.0, 2.5, 3.5, 5.0, np.nan]), min_size=1, max_size=40))
def test_history_weights_follow_the_manual(values):
    history = Histories(CSR.single(range(len(values)), values, 40), None, np.array([0]))
    weighting = Weighting(True, 3.0, 4.0, -0.25, 3.0, half_lives=(10, 2), faintest=1e-9)
    weights = weighting.history_weights(history).dense_row().reshape(-1, 3)
    liked = np.nan_to_num(np.clip(np.array(values) - 3, -0.25, 1), nan=1)
    for channel, half_life in enumerate((np.inf, 10, 2)):
        raw = liked * 0.5 ** (np.arange(len(values))[::-1] / half_life)
        assert weights[: len(values), channel] == pytest.approx(
            raw / np.sqrt(1 + np.abs(raw).sum())
        )


@given(st.integers(0, 1000))
def test_the_regression_agrees_with_a_dense_solve(seed):
    random = np.random.default_rng(seed)
    dense = random.random((12, 30)) * (random.random((12, 30)) < 0.3)
    rows = CSR.from_dense(dense).keep(dense.ravel() > 0)
    found = regression.regress(
        rows.take(np.array([0])),
        rows,
        CSR.single(range(4, 12), [1] * 8, 12),
        3.0,
        Hyperparameters(),
    )
    exact = np.linalg.solve(dense[4:] @ dense[4:].T + 3 * np.eye(8), dense[4:] @ dense[0])
    assert np.linalg.norm(found.values - exact) <= 0.05 * np.linalg.norm(exact)


def test_a_long_row_is_sampled_without_bias():
    rows = CSR.from_dense(np.ones((2, 20_000)))
    sample = regression.thinned(
        rows, CSR.single([0, 1], [1, 1], 2), Hyperparameters(regression_budget=2000)
    )
    assert sample.lengths.max() < 1200
    assert sample.dense_row(0) @ sample.dense_row(1) == pytest.approx(20_000, rel=0.1)


def test_spent_budgets_still_find_taste(ratings, tags, tmp_path, monkeypatch):
    spent = Hyperparameters(product_budget=1, table_budget=1, regression_budget=1)
    monkeypatch.setattr(training, "PARAMETERS", spent)
    model = Recommender.build(tmp_path, ratings=ratings, tags=tags)
    assert (genre(model.recommend(3, 5)["item"]) == 3).all()


def test_a_model_keeps_the_constants_that_it_was_built_with(ratings, tags, tmp_path, monkeypatch):
    def answers(rec):
        rec.update(tags={900: ["film", "genre0", "own4"]})
        return scores(rec, 0).tolist(), rec.predict(0, UNRATED[0])

    tuned = Hyperparameters(half_lives=(2.0, 0.5), tags_ridge=0.5, neighbour_shrinkage=3.0)
    with monkeypatch.context() as patch:
        patch.setattr(training, "PARAMETERS", tuned)
        then = answers(Recommender.build(tmp_path / "tuned", ratings=ratings, tags=tags))
    assert answers(Recommender.open(tmp_path / "tuned")) == then
    assert answers(Recommender.build(tmp_path / "usual", ratings=ratings, tags=tags)) != then
