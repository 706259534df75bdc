import json
import shutil
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from recsys import Recommender
from recsys.datasets import sample_folder
from recsys.errors import InputError, MissingDataError
from recsys.evaluation import Answers, evaluate, score, split_data

PAIR = ["user", "item"]
METHODS = ["hybrid", "mlt", "term-vectors", "user-user", "item-ratings", "slope-one"]
BASELINES = ["recent best sellers", "popularity"]


@pytest.fixture(scope="module")
def ratings():
    return pd.read_csv(sample_folder() / "ratings.csv").query("user <= 120")


@pytest.fixture(scope="module")
def tags():
    return pd.read_csv(sample_folder() / "tags.csv")


def rows(text, columns=("user", "item", "rating")):
    """'a:x:5 b:y:3' as a table."""
    return pd.DataFrame([row.split(":") for row in text.split()], columns=list(columns))


def pairs(table):
    return set(zip(table["user"], table["item"], strict=True))


def yardstick(shared_path, *arguments):
    command = [sys.executable, shared_path("yardstick.py"), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture(
    scope="module",
    params=[
        "ml-latest-small",
        pytest.param("citeulike-a", marks=pytest.mark.slow),
        pytest.param("course-2013", marks=pytest.mark.slow),
    ],
)
def reference(request, shared_path, tmp_path_factory):
    """A real data set, and the folder of its splits by the independent yardstick."""
    data = source = shared_path(f"data/{request.param}")
    splits = tmp_path_factory.mktemp("splits")
    if request.param == "course-2013":  # the yardstick needs headers
        source = tmp_path_factory.mktemp("course")
        for name, header, file in [
            ("ratings.csv", b"user,item,rating\n", "ratings.csv"),
            ("tags.csv", b"item,tag\n", "movie-tags.csv"),
        ]:
            (source / name).write_bytes(header + (data / file).read_bytes())
    yardstick(shared_path, "split", source, splits)
    return data, splits


@pytest.mark.parametrize(("kind", "name"), [(None, "warm"), ("cold", "cold")])
def test_splits_and_figures_are_the_yardsticks(shared_path, reference, tmp_path, kind, name):
    data, folder = reference[0], reference[1] / name
    if kind is None and data.name == "ml-latest-small":
        kind = "time"
    result = evaluate(data, split=kind, method="mlt")
    split, figures = result.split, result.table.set_index("method")

    def theirs(file):
        return pd.read_csv(folder / f"{file}.csv", keep_default_na=False)

    assert_frame_equal(split.test[PAIR], theirs("test")[PAIR])
    assert_frame_equal(split.history[PAIR], theirs("ratings")[PAIR])
    assert split.users.values.to_pylist() == theirs("users")["user"].tolist()
    assert split.items.values.to_pylist() == theirs("items")["item"].tolist()
    assert sorted(split.train.tags["item"]) == sorted(theirs("tags")["item"])

    result.answers["mlt"].lists.to_csv(tmp_path / "lists.csv", index=False)
    expected = json.loads(yardstick(shared_path, "rank", folder, tmp_path / "lists.csv"))
    assert expected["ndcg"] > 0
    assert figures.loc["mlt", list(expected)].to_dict() == pytest.approx(expected, abs=5.1e-5)
    if "rating" in split.test:
        filled = np.nan_to_num(result.answers["mlt"].predictions, nan=3.5)
        split.test.assign(prediction=filled).to_csv(tmp_path / "stars.csv", index=False)
        expected = json.loads(yardstick(shared_path, "rmse", folder, tmp_path / "stars.csv"))
        ours = score(split, {"mlt": Answers(predictions=filled)})
        assert ours["rmse"][0] == pytest.approx(expected["rmse"], abs=5.1e-5)


def test_the_random_split_is_the_yardsticks(shared_path, ratings, tags, tmp_path):
    ratings.drop(columns="timestamp").to_csv(tmp_path / "ratings.csv", index=False)
    tags.to_csv(tmp_path / "tags.csv", index=False)
    yardstick(shared_path, "split", tmp_path, tmp_path)
    expected = pairs(pd.read_csv(tmp_path / "warm" / "test.csv"))
    assert pairs(split_data(ratings=ratings, split="random").test) == expected
    assert pairs(split_data(ratings=ratings, split="random", seed=1).test) != expected


@given(st.dictionaries(st.tuples(st.sampled_from("abc"), st.integers(0, 12)), st.integers(0, 3)))
def test_the_time_split_hides_each_users_last_fifth(times):
    times = {("z", item): 0 for item in range(5)} | times
    table = pd.DataFrame(
        [(*pair, 1_700_000_000 + time) for pair, time in times.items()],
        columns=[*PAIR, "timestamp"],
    )
    expected = set()
    for user in "abcz":
        own = sorted((time, item) for (who, item), time in times.items() if who == user)
        if len(own) >= 5:
            expected |= {(user, item) for _, item in own[-len(own) // 5 :]}
    split = split_data(ratings=table, split="time")
    assert pairs(split.test) == expected
    assert pairs(split.history) == set(times) - expected


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["forward", "time", "random", "cold"])
def test_nothing_hidden_changes_an_answer(ratings, tags, kind):
    """Hidden rows get other stars, and their users tag them with their own names."""
    hidden = split_data(ratings=ratings, tags=tags, split=kind).test
    marked = pd.MultiIndex.from_frame(ratings[PAIR]).isin(list(pairs(hidden)))
    changed = ratings.assign(rating=ratings["rating"].mask(marked & (ratings["rating"] < 4), -20))
    telling = pd.concat([tags, hidden[PAIR].assign(tag="by " + hidden["user"].astype(str))])
    plain, tempted = (
        evaluate(ratings=stars, tags=words, split=kind, method=METHODS, relevant_from=4)
        for stars, words in [(ratings, tags), (changed, telling)]
    )
    assert not plain.split.test["rating"].equals(tempted.split.test["rating"])
    for label, answers in plain.answers.items():
        assert_frame_equal(tempted.answers[label].lists, answers.lists)
        np.testing.assert_array_equal(tempted.answers[label].predictions, answers.predictions)


def test_answers_are_those_of_a_model_built_on_the_training_part(ratings, tags, tmp_path):
    settings = {
        "narrow": {"method": "mlt", "neighbours": 3},
        "sets": {"method": "term-vectors", "measure": "tanimoto"},
        "default": {},
    }
    result = evaluate(ratings=ratings, tags=tags, settings=settings, n=4)
    split = result.split
    assert result.table["method"].tolist() == [*settings, *BASELINES]
    for label, options in settings.items():
        model = Recommender.build(tmp_path / label, ratings=split.history, tags=tags, **options)
        lists = model.recommend_batch(split.users.values.to_pylist(), 4).to_frame()
        assert_frame_equal(result.answers[label].lists, lists[PAIR])
        stars = model.predict_batch(split.test[PAIR]).to_frame()["prediction"]
        np.testing.assert_array_equal(result.answers[label].predictions, stars)


def test_popularity_lists_the_most_liked_items_that_are_new_to_a_user(ratings):
    result = evaluate(ratings=ratings, method="popularity")
    history, lists = result.split.history, result.answers["popularity"].lists
    fans = (history["rating"] >= history["rating"].mean()).groupby(history["item"]).sum()
    order = sorted(fans.index, key=lambda item: (-fans[item], item))
    for user in result.split.users.values.to_pylist():
        seen = set(history["item"][history["user"] == user])
        expected = [item for item in order if item not in seen][:10]
        assert lists["item"][lists["user"] == user].tolist() == expected


@pytest.fixture
def small():
    """Users a and b have something to find; c likes nothing hidden, and d has no history."""
    return split_data(
        ratings=rows("a:w:1 b:w:5 c:w:3 c:v:3 a:x:2"),
        test=rows("a:x:5 a:y:4 a:z:1 b:x:4 c:x:2 d:x:5"),
    )


def test_own_test_rows_are_taken_out_of_training(small):
    assert pairs(small.history) == {("a", "w"), ("b", "w"), ("c", "w"), ("c", "v")}
    assert small.users.values.to_pylist() == ["a", "b"]


def test_a_user_with_no_list_is_a_miss(small):
    row = score(small, {"one": Answers(rows("a:z c:x a:x a:y", PAIR))}, n=2).iloc[0]
    second = 1 / np.log2(3)
    assert row["ndcg"] == pytest.approx(second / (1 + second) / 2)
    assert (row["recall"], row["served"], row["coverage"]) == (0.25, 0.5, 2 / 5)
    assert row["recall_margin"] == pytest.approx(12.706 * 0.25, rel=1e-4)  # Student's t, 1 df


def test_rmse_is_compared_on_the_rows_that_all_answered(small):
    nan = np.nan
    answers = {
        "all": Answers(predictions=np.array([4, 3, 5, 0, 0, 0])),
        "some": Answers(predictions=np.array([3, 2, nan, nan, nan, nan])),
        "none": Answers(predictions=np.full(6, nan)),
    }
    table = score(small, answers)
    np.testing.assert_allclose(table["rmse"], [1, 2, nan])
    np.testing.assert_allclose(table["answered"], [1, 1 / 3, 0])


def test_the_rmse_margin_matches_a_bootstrap_over_users():
    result = evaluate(sample_folder(), method="popularity", split="time")
    test = result.split.test
    squares = (test["rating"] - result.answers["popularity"].predictions) ** 2
    sums, sizes = squares.groupby(test["user"]).agg(["sum", "size"]).to_numpy().T
    picks = np.random.default_rng(0).integers(len(sums), size=(4000, len(sums)))
    low, high = np.percentile(np.sqrt(sums[picks].sum(1) / sizes[picks].sum(1)), [2.5, 97.5])
    assert result.table["rmse_margin"].iloc[-1] == pytest.approx((high - low) / 2, rel=0.05)


@pytest.mark.parametrize("lists", ["a:x a:x", "a:unheard"])
def test_a_list_that_breaks_the_rules_is_refused(small, lists):
    with pytest.raises(InputError, match="a list of odd"):
        score(small, {"odd": Answers(rows(lists, PAIR))})


@pytest.mark.parametrize(
    ("scale", "expected"),
    [
        ([1, 2, 3, 4, 5], 4),
        ([0.5, 3, 3.5, 4, 5], 4),
        ([0, 3, 3.5, 4, 5], 4),
        ([3, 3, 4, 4, 5], 4),
        ([1, 6, 7, 8, 10], 8),
        ([0, 0, 0, 1, 1], 1),
        ([-10, 0, 4, 5, 10], 5),
        ([1, 1, 1, 1, 1], 1),
    ],
)
def test_relevance_follows_the_scale(scale, expected):
    table = pd.DataFrame({"user": 1, "item": range(5), "rating": scale})
    split = split_data(ratings=table, test=table.tail(1))
    assert split.relevant_from == expected


def test_a_shops_events_have_no_rmse(cli):
    table = cli("evaluate", sample_folder().parent / "shop", "--format", "csv").table
    assert {"hybrid", "mlt", "popularity"} <= set(table["method"])
    assert "rmse" not in table
    assert (table["ndcg"] > 0).all()


def test_methods_that_cannot_run_are_skipped_unless_named(ratings, tags):
    result = evaluate(ratings=ratings)
    assert list(result.skipped) == ["mlt", "term-vectors"]
    assert "tags" in result.skipped["mlt"]
    assert result.table["method"].tolist() == ["hybrid", *METHODS[3:], *BASELINES]
    assert list(evaluate(ratings=ratings, tags=tags, split="cold").skipped) == METHODS[3:]
    with pytest.raises(MissingDataError, match="tags"):
        evaluate(ratings=ratings, method="mlt")


def test_a_model_lends_its_tables_and_settings_and_stays_as_it_was(tmp_path, monkeypatch):
    data, folder, scratch = tmp_path / "data", tmp_path / "model", tmp_path / "scratch"
    shutil.copytree(sample_folder(), data)
    Recommender.build(folder, data, method="mlt", neighbours=3).close()
    expected = evaluate(data, method="mlt", neighbours=3).table
    assert not expected.equals(evaluate(data, method="mlt").table)
    shutil.rmtree(data)
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))

    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before = contents()
    assert_frame_equal(evaluate(folder, method="mlt").table, expected)
    assert contents() == before
    assert not list(scratch.iterdir())


def test_a_removed_user_takes_no_part(own_films):
    assert 1 in set(split_data(own_films.path).history["user"])
    own_films.update(remove_users=[1])
    split = split_data(own_films.path)
    assert 1 not in {*split.history["user"], *split.test["user"]}


def test_the_command_gives_a_table_json_and_a_plot(cli, tmp_path):
    asked = ["evaluate", sample_folder(), "--setting", r"$\wide$: method=mlt, query-terms=5"]
    expected = evaluate(sample_folder(), settings={r"$\wide$": {"method": "mlt", "query_terms": 5}})
    records = json.loads(cli(*asked, "--format", "json").out)
    assert_frame_equal(pd.DataFrame(records), expected.table)

    result = cli(*asked, "--plot", tmp_path / "plot.svg")
    first = records[0]
    assert f"{first['ndcg']:.4f} ±{first['ndcg_margin']:.4f}" in result.out
    assert "forward split" in result.err
    picture = (tmp_path / "plot.svg").read_text()
    assert all(text in picture for text in (r"$\wide$", "popularity", f"{first['rmse']:.3f}"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--method", "best"], "'best'"),
        (["--setting", "a: method=mlt, neighbors=5"], "did you mean neighbours"),
        (["--setting", "a: method=mlt, measure=cosine"], "takes no measure"),
        (["--setting", "a: events=true"], "changes the data"),
        (["--setting", "popularity: method=mlt"], "is taken"),
        (["--setting", "a: method=mlt", "--setting", "a: method=hybrid"], "two settings"),
        (["--setting", "wide"], "name=value"),
        (["--split", "cold", "--test", sample_folder() / "ratings.csv"], "cannot go with"),
        (["--test", sample_folder() / "ratings.csv"], "nothing to train on"),
        (["--relevant-from", "6"], "nothing to find"),
        (["-n", "0"], "at least 1"),
        (["--periods", "0"], "periods"),
        (["--seed", "-1"], "seed"),
        (["--plot", "plot.doc"], ".png"),
    ],
)
def test_a_bad_request_names_its_cause(cli, arguments, cause):
    result = cli("evaluate", sample_folder(), *arguments)
    assert (result.status, result.out) == (1, "")
    assert cause in result.err.splitlines()[-1]


def test_data_that_cannot_be_split_names_its_cause(ratings, tags):
    for cause, sources in {
        "no ratings or events": {"tags": tags},
        "no times": {"ratings": ratings.drop(columns="timestamp"), "split": "time"},
        "needs tags": {"ratings": ratings, "split": "cold"},
        "no user has 5 rows": {"ratings": ratings.groupby("user").head(4), "split": "time"},
        "needs dates": {"ratings": ratings.drop(columns="timestamp"), "split": "forward"},
    }.items():
        with pytest.raises((InputError, MissingDataError), match=cause):
            evaluate(**sources)
