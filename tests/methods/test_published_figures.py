"""The first article's figures, on the data that it used."""

import subprocess
import sys
from math import hypot
from pathlib import Path

import pandas as pd
import pytest

from recsys import Recommender
from recsys.index import LuceneIndex, MoreLikeThisProvider, TermVectorExtractor
from recsys.methods.predictor import ItemItemPredictor, by_term_vectors, cosine, tanimoto

LIKE_MEMENTO = {141: 0.3967, 38: 0.3199, 629: 0.2358, 807: 0.2260, 550: 0.1976}
LIKE_MEMENTO |= {745: 0.1609, 63: 0.1079, 680: 0.0841, 393: 0.0609, 274: 0.0585}
FOR_USER_15 = dict.fromkeys([98, 120, 122, 180, 280, 603, 604, 640, 808, 1891, 2502], 5.0)
FOR_USER_15 |= {146: 4.674, 11: 4.634, 1637: 4.634, 5503: 4.613, 1894: 4.570, 24: 4.549}
FOR_USER_15 |= {955: 4.510, 13: 4.5, 85: 4.5}


@pytest.fixture(scope="module")
def course(shared, tmp_path_factory):
    return Recommender.build(
        tmp_path_factory.mktemp("course"), shared / "data/course-2013", method="mlt"
    )


@pytest.fixture(params=["python", "command line"])
def ask(request, course, cli):
    def in_python(verb, *arguments, **options):
        return getattr(course, verb)(*arguments, **options)

    def on_the_command_line(verb, *arguments, **options):
        flags = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in options.items()
        ]
        table = cli(verb, course.path, *arguments, *flags, "--format=csv").table
        return table["prediction"][0] if verb == "predict" else table

    return in_python if request.param == "python" else on_the_command_line


def assert_list(answer, expected, digits):
    assert list(zip(answer["item"], answer["score"].round(digits), strict=True)) == [
        *expected.items()
    ]


@pytest.mark.parametrize("method", ["lucene", "mlt"])
def test_more_like_this(ask, method):
    assert_list(ask("similar", 77, method=method), LIKE_MEMENTO, 4)
    assert_list(ask("recommend", 15, n=20, include_rated=True, method=method), FOR_USER_15, 3)
    assert ask("predict", 2048, 393, method=method) == pytest.approx(3.691436473173808, abs=1e-6)
    assert ask("predict", 2048, 77, method=method) == 4.5


@pytest.mark.parametrize(
    ("measure", "prediction", "best"),
    [
        ("cosine", 4.119494, {954: 4.408, 1637: 4.391, 955: 4.389}),
        ("tanimoto", 4.231559, {11: 4.201, 955: 4.170, 1894: 4.156}),
    ],
)
def test_term_vectors(ask, measure, prediction, best):
    method = {"method": "term-vectors", "measure": measure}
    assert ask("predict", 2048, 393, **method) == pytest.approx(prediction, abs=5e-7)
    assert_list(ask("recommend", 15, n=3, **method), best, 3)


def test_the_articles_slip_is_the_only_difference(course, shared):
    """Its code maps over Scala sets, which drop equal values before they are summed."""

    def slipped_cosine(a, b):
        return sum({a[term] * b[term] for term in a.keys() & b.keys()}) / (
            hypot(*a.values()) * hypot(*b.values())
        )

    ratings = pd.read_csv(shared / "data/course-2013/ratings.csv", names=["user", "item", "rating"])
    rated = ratings[ratings["user"] == 2048].set_index("item")["rating"]
    target, vectors = (
        course.term_vector(393),
        {item: course.term_vector(item) for item in rated.index},
    )
    for measure, published in [(slipped_cosine, 4.11945476427452), (tanimoto, 4.175819889778504)]:
        weights = {item: measure(target, vector) for item, vector in vectors.items()}
        products = {weight * rated[item] for item, weight in weights.items()}
        prediction = sum(products) / sum(set(weights.values()))
        assert prediction == pytest.approx(published, abs=1e-13)


def test_all_neighbours_match_lucene_4(course, shared_path, cli):
    reference = pd.read_csv(shared_path("reference/course-2013-neighbours.csv"))
    # Lucene lists its two exact ties in the order of the file, and we by id.
    reference = reference.sort_values(
        ["item", "score", "neighbour"], ascending=[True, False, True], ignore_index=True
    )
    for ours in (
        course.similar_batch(20).to_frame(),
        cli("similar", course.path, "--all", "-n", 20).table,
    ):
        assert len(ours) == 2000
        assert ours[["item", "neighbour"]].equals(reference[["item", "neighbour"]])
        assert ours["score"].tolist() == pytest.approx(reference["score"].tolist(), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "step", "settings"),
    [
        (
            "course-2013",
            1,
            {"neighbours": 7, "query_terms": 10, "min_term_freq": 2, "min_doc_freq": 3},
        ),
        ("ml-latest-small", 40, {}),
        pytest.param("citeulike-a", 10, {}, marks=pytest.mark.slow),
    ],
)
def test_the_table_equals_the_live_lucene_query(shared_path, tmp_path, name, step, settings):
    rec = Recommender.build(tmp_path, shared_path(f"data/{name}"), method="mlt", **settings)
    table = rec.similar_batch(settings.get("neighbours", 20)).to_frame()
    with LuceneIndex(rec.snapshot().version.index) as index:
        provider = MoreLikeThisProvider(index, **settings)
        for item, ours in list(table.groupby("item"))[::step]:
            live = dict(provider.neighbours(item))
            assert ours["score"].tolist() == pytest.approx(list(live.values()), rel=2e-6)
            clear_of_the_cut = ours[ours["score"] > ours["score"].min() * (1 + 1e-5)]
            for neighbour, score in zip(
                clear_of_the_cut["neighbour"], clear_of_the_cut["score"], strict=True
            ):
                assert live[str(neighbour)] == pytest.approx(score, rel=2e-6)


def test_wired_by_hand(course, shared):
    table = pd.read_csv(shared / "data/course-2013/ratings.csv", names=["user", "item", "rating"])
    ratings = {
        user: dict(zip(rows["item"], rows["rating"], strict=True))
        for user, rows in table[table["user"] <= 2048].groupby("user")
    }
    with LuceneIndex(course.snapshot().version.index) as index:
        original = ItemItemPredictor(ratings, MoreLikeThisProvider(index).neighbours)
        assert original.predict(2048, 393) == pytest.approx(3.691436473173808, abs=1e-6)
        listed = original.recommend(15, 20, include_rated=True)
        assert [(item, round(score, 3)) for item, score in listed] == [*FOR_USER_15.items()]
        vectors = by_term_vectors(TermVectorExtractor(index), index, cosine)
        assert ItemItemPredictor(ratings, vectors).predict(2048, 393) == pytest.approx(
            4.119494, abs=5e-7
        )


def test_stored_answers_need_no_java(course):
    program = f"""
import sys
from recsys import Recommender
rec = Recommender.open({str(course.path)!r})
rec.similar(77)
assert "numba" not in sys.modules
rec.recommend(15, where="dvd"), rec.similar(77, 50), rec.predict(2048, 393)
assert not {{"jpype", "lucene"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=Path(__file__).parents[2])


@pytest.mark.slow
def test_ml_latest_small(shared, tmp_path):
    data = shared / "data/ml-latest-small"
    rec = Recommender.build(tmp_path / "all", data, method="mlt")
    lists = rec.recommend_batch().to_frame()
    assert lists["user"].nunique() == 610
    assert rec.term_vector(1)["animation"] == 1

    movies = pd.read_csv(data / "movies.csv")
    more = pd.concat([movies, pd.DataFrame({"movieId": [0], "title": "New", "genres": ""})])
    other = Recommender.build(tmp_path / "more", data, items=more, method="mlt")
    pd.testing.assert_frame_equal(other.recommend_batch().to_frame(), lists)
    pd.testing.assert_frame_equal(other.similar_batch().to_frame(), rec.similar_batch().to_frame())
