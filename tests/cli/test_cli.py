"""The command line gives the answers of the Python API, and one clear line when it cannot."""

import json

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from recsys.datasets import sample_folder
from tests.frames import with_text


@pytest.mark.parametrize(
    ("arguments", "ask"),
    [
        ("similar 4 1 -n 3 --exclude 2,3", lambda rec: rec.similar([4, 1], 3, exclude=[2, 3])),
        ("similar --tags space,robots", lambda rec: rec.similar(tags=["space", "robots"])),
        (
            "similar --all --measure cosine",
            lambda rec: rec.similar_batch(measure="cosine").to_frame(),
        ),
        ("recommend 1 --where -horror", lambda rec: rec.recommend(1, where="-horror")),
        (
            "recommend --history 4=5,memento=4.5",
            lambda rec: rec.recommend(history={4: 5, rec.find("memento"): 4.5}),
        ),
        ("recommend 1 --history 4,5", lambda rec: rec.recommend(1, history=[4, 5])),
        ("recommend nobody --fallback", lambda rec: rec.recommend(history=[])),
        ("recommend --all -n 2", lambda rec: rec.recommend_batch(n=2).to_frame()),
        ("search space", lambda rec: rec.search("space")),
        ("similar-users 1 --measure tags", lambda rec: rec.similar_users(1, measure="tags")),
        ("explain 2 --similar-to 1", lambda rec: rec.explain(item=2, similar_to=1).iloc[:, :2]),
        ("explain 1 4", lambda rec: rec.explain(1, 4)[["contribution", "reason"]]),
    ],
)
def test_same_answers(films, cli, arguments, ask):
    verb, *rest = arguments.split()
    expected = ask(films)
    as_json = pd.DataFrame(json.loads(cli(verb, films.path, *rest, "--format=json").out))
    for table in (cli(verb, films.path, *rest, "--format=csv").table, as_json):
        assert_frame_equal(with_text(table[expected.columns]), expected, check_exact=True)


def test_batches_from_files(films, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pairs.csv").write_text("user,item\n2,4\nnobody,5\n1,6\n")
    done = cli(
        "recommend",
        films.path,
        "--users",
        "pairs.csv",
        "--among",
        "pairs.csv",
        "--include-rated",
        "-o",
        "out.csv",
    )
    assert (done.status, done.out, done.err) == (0, "", "unknown users, who got no list: 1\n")
    lists = pd.read_csv("out.csv")
    assert list(lists.columns[:3]) == ["user", "item", "score"]
    assert (lists["user"].unique().tolist(), set(lists["item"])) == ([2, 1], {4, 5, 6})

    predicted = cli("predict", films.path, "--pairs", "pairs.csv")
    assert predicted.table["fallback"].tolist() == [False, True, False]
    assert predicted.table["prediction"][0] == float(cli("predict", films.path, 2, 4).out)
    assert predicted.err.endswith(": 1\n")


def test_no_prediction_is_null(films, cli):
    far = films.search("romance -sci-fi -horror -thriller")["item"][0]
    answer = cli("predict", films.path, far, "--history", "4=5", "--method=mlt", "--format=json")
    assert json.loads(answer.out) == [{"user": None, "item": far, "prediction": None}]


def test_update_and_info(own_films, cli, tmp_path):
    (tmp_path / "new.csv").write_text("user,item,rating\nnew,4,1.5\n")
    assert (
        cli(
            "update", own_films.path, "--ratings", tmp_path / "new.csv", "--remove-users", "1,2"
        ).status
        == 0
    )
    assert own_films.predict("new", 4, method="mlt") == 1.5
    info = json.loads(cli("info", own_films.path, "--format=json").out)
    assert (info["pending_changes"], info["version"]) == (3, "v000001")
    assert info["bridge"] in ("jpype", "pylucene")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("similar MODEL 99999", "unknown item '99999'"),
        ("recommend MODEL nobody", "unknown user 'nobody'"),
        ("recommend MODEL", "name one of USER, --users or --all"),
        ("recommend MODEL 1 --method best", "unknown method: 'best'"),
        ("recommend MODEL 1 --method mlt --measure cosine", "takes no measure"),
        ("recommend MODEL --history 4=lots", "not a rating"),
        ("recommend MODEL 1 -n many", "valid int"),
        ("recommend MODEL 1 -o nowhere/out.csv", "does not exist"),
        ("predict MODEL 1", "name a USER and an ITEM"),
        ("predict MODEL --pairs absent.csv", "absent.csv"),
        ("similar . 1", "not a recsys model"),
        ("similar absent 1", "does not exist"),
        ("build new --ratings absent.csv", "absent.csv"),
        ("build new --ratings SAMPLE/tags.csv", "user"),
        ("build new SAMPLE --neighbours 0", "neighbours cannot be"),
        ("build new", "nothing to read"),
        ("fly", "fly"),
    ],
)
def test_a_mistake_gets_one_line(films, cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    words = [
        word.replace("MODEL", str(films.path)).replace("SAMPLE", str(sample_folder()))
        for word in arguments.split()
    ]
    result = cli(*words)
    assert (result.status != 0, result.out, result.err.count("\n")) == (True, "", 1)
    assert cause in result.err
    assert list(tmp_path.iterdir()) == []


def test_help_and_demo(cli):
    assert "similar-users" in cli().out
    demo = cli("demo")
    assert (demo.status, demo.out.count("score")) == (0, 3)
