"""The rules that hold for every method and every measure, the manual's own ones included."""

from math import isnan

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from recsys import Recommender, limits
from recsys.datasets import sample_folder
from recsys.errors import IgnoredItemsWarning, InputError, UnknownIdError
from tests.methods.known import MEASURES

METHODS = [
    {"method": name, "measure": measure}
    for name in MEASURES
    for measure in MEASURES[name] or [None]
] + [{"method": name, "measure": None} for name in ("together", "same-era")]
SIMILARITIES = [
    "mlt",
    "lucene",
    "hybrid",
    "same-era",
    *MEASURES["term-vectors"],
    *MEASURES["item-ratings"],
]
RATINGS = pd.read_csv(sample_folder() / "ratings.csv")
USER, ITEM = 3, 4
RATED = dict(
    RATINGS[RATINGS["user"] == USER].sort_values(["timestamp", "item"]).set_index("item")["rating"]
)

pytestmark = pytest.mark.usefixtures("own_methods")


@pytest.fixture(params=METHODS, ids=lambda method: "-".join(filter(None, method.values())))
def method(request):
    return request.param


@pytest.fixture(
    params=[("recommend", USER, method) for method in METHODS]
    + [("similar", ITEM, {"measure": name}) for name in SIMILARITIES],
    ids=lambda param: "-".join([param[0], *filter(None, param[2].values())]),
)
def listing(request, films):
    verb, subject, choice = request.param
    return lambda subject=subject, **options: getattr(films, verb)(subject, **choice, **options)


@pytest.fixture(scope="module")
def odd_ids(tmp_path_factory):
    names = [0, 7, "007", 10, 2**63, "a b"]
    rows = [
        (user, item, (a * b + a) % 5 + 1)
        for a, user in enumerate(names)
        for b, item in enumerate(names)
        if a != b
    ]
    ratings = pd.DataFrame(rows, columns=["user", "item", "rating"]).astype(
        {"user": str, "item": str}
    )
    tags = pd.DataFrame({"item": map(str, names), "tag": "same"})
    return Recommender.build(
        tmp_path_factory.mktemp("odd"),
        ratings=ratings,
        tags=tags,
        items=tags[["item"]].assign(year=2000),
    )


def same(answer, expected):
    assert_frame_equal(
        answer, expected.reset_index(drop=True), check_exact=False, rtol=0, atol=1e-10
    )


def test_callers_see_only_their_own_ids(odd_ids, method):
    same(odd_ids.recommend(7, **method), odd_ids.recommend("7", **method))
    for user in (0, 7, "007", 2**63):
        assert set(odd_ids.recommend(user, **method)["item"]) <= {str(user)}
        listed = odd_ids.recommend(user, include_rated=True, **method)["item"]
        assert set(listed) | {str(user)} == {"0", "7", "007", "10", str(2**63), "a b"}


def test_ties_go_by_id_and_numbers_by_value(odd_ids):
    ties = odd_ids.similar(0, measure="mlt")
    assert ties["item"].tolist() == ["7", "10", str(2**63), "007", "a b"]


def test_a_list_is_ordered_and_never_padded(listing):
    whole = listing(n=1000)
    assert list(whole.columns) == ["item", "score", "title"]
    assert whole["item"].dtype == np.int64
    assert whole["item"].is_unique
    assert np.isfinite(whole["score"]).all()
    assert 10 < len(whole) < 1000
    same(whole, whole.sort_values(["score", "item"], ascending=[False, True]))
    for n in (0, 1, 5, 50):
        same(listing(n=n), whole.head(n))


def test_filters_reach_the_whole_catalogue(listing, films):
    whole = listing(n=1000)
    last, first = whole["item"].tolist()[-3:], whole["item"].tolist()[:3]
    same(listing(among=[*last, "unknown"]), whole.tail(3))
    same(listing(exclude=[*first, "unknown"]), whole[3:13])
    same(listing(among=[]), whole.head(0))
    movies = pd.read_csv(sample_folder() / "movies.csv")
    old = movies["item"][movies["title"].str.contains(r"\(19[0-7]\d\)")]
    same(listing(where="year:[* TO 1979]"), whole[whole["item"].isin(old)].head(10))


def test_an_unknown_id_is_named(listing):
    with pytest.raises(UnknownIdError, match="nobody"):
        listing("nobody")


@pytest.mark.parametrize("n", [-1, 2.5, "3", True, limits.LIST_LENGTH + 1])
def test_a_bad_length_is_refused(films, n):
    with pytest.raises(InputError, match="n must be"):
        films.recommend(USER, n)


def test_rated_items_are_left_out_unless_asked_for(films, method):
    without = films.recommend(USER, 1000, **method)
    everything = films.recommend(USER, 1000, include_rated=True, **method)
    assert set(everything["item"]) - set(without["item"]) == set(RATED)
    same(without, everything[~everything["item"].isin(RATED)])


def test_one_score_alone_in_a_batch_and_explained(films, method):
    batch = films.recommend_batch(n=30, include_rated=True, **method).to_frame()
    for user in (USER, RATINGS["user"].max()):
        alone = films.recommend(user, 30, include_rated=True, **method)
        same(alone, batch[batch["user"] == user][alone.columns])
        for item, score in zip(alone["item"][::6], alone["score"][::6], strict=True):
            parts = films.explain(user, item, **method)
            assert parts["contribution"].sum() == pytest.approx(score, abs=1e-9)
            assert set(parts["item"].dropna()) <= set(RATINGS["item"][RATINGS["user"] == user])
            if method["method"] not in ("hybrid", "together"):  # whose scores are no ratings
                assert films.predict(user, item, **method) == pytest.approx(score, abs=1e-10)


@pytest.mark.parametrize("measure", SIMILARITIES)
def test_one_similarity_alone_in_a_batch_and_explained(films, measure):
    batch = films.similar_batch(measure=measure).to_frame()
    alone = films.similar(ITEM, measure=measure)
    assert ITEM not in alone["item"].tolist()
    same(
        alone,
        batch[batch["item"] == ITEM].drop(columns="item").rename(columns={"neighbour": "item"}),
    )
    both = films.similar([ITEM, 1], 3, measure=measure)
    for sources, answer in [(ITEM, alone), ([ITEM, 1], both)]:
        parts = films.explain(item=answer["item"][2], similar_to=sources, measure=measure)
        assert parts["contribution"].sum() == pytest.approx(answer["score"][2], abs=1e-9)
    twins = films.explain(item=2, similar_to=1, measure=measure)
    shared = films.term_vector(1).keys() & films.term_vector(2).keys()
    assert set() < set(twins["shared_tags"].explode()) <= shared


@pytest.mark.parametrize("measure", ["mlt", "cosine", "tanimoto"])
def test_tags_alone_are_like_an_item_with_them(films, measure):
    tags = [term for term, count in films.term_vector(ITEM).items() for _ in range(count)]
    same(
        films.similar(tags=tags, exclude=[ITEM], measure=measure),
        films.similar(ITEM, measure=measure),
    )


def test_a_visitor_is_served_like_a_user(films, method):
    if method["method"] == "user-user":  # the visitor would find the user as a neighbour
        same(films.recommend(USER, history={}, **method), films.recommend(USER, **method))
    else:
        same(films.recommend(history=RATED, **method), films.recommend(USER, **method))
    best = films.recommend(USER, **method)["item"][0]
    assert best not in films.recommend(USER, 1000, history=[best], **method)["item"].tolist()
    with pytest.warns(IgnoredItemsWarning, match="nothing"):
        basket = films.recommend(history=[ITEM, "nothing"], **method)
    assert basket.attrs["ignored"] == ["nothing"]
    same(basket, films.recommend(history=[ITEM], **method))
    with pytest.raises(UnknownIdError, match="nothing"):
        films.recommend(history=["nothing"], **method)


def test_fallbacks_are_marked(films, method):
    popular = films.recommend(history=[], **method)
    same(popular.drop(columns="fallback"), films.popular())
    assert popular["fallback"].all()
    same(films.recommend("nobody", fallback=True, **method), popular)


def test_only_rated_is_the_historys_part_of_the_whole_list(films, method):
    own = RATINGS["item"][RATINGS["user"] == USER]
    expected = films.recommend(USER, 5, include_rated=True, among=own, where="-comedy", **method)
    same(films.recommend(USER, 5, only_rated=True, where="-comedy", **method), expected)
    batch = films.recommend_batch(
        ["nobody", USER], 5, only_rated=True, fallback=True, where="-comedy", **method
    )
    assert batch.to_frame()["item"].tolist() == expected["item"].tolist()
    assert films.recommend(history=[], only_rated=True, **method).empty


def test_a_batch_answers_what_it_can(films, method):
    batch = films.recommend_batch([9, "nobody", USER], 2, **method)
    assert (batch.to_frame()["user"].tolist(), batch.unknown) == ([9, 9, USER, USER], 1)
    marks = films.recommend_batch([9, "nobody", USER], 1, fallback=True, **method).to_frame()
    assert dict(marks[["user", "fallback"]].values) == {
        "9": False,
        "nobody": True,
        str(USER): False,
    }
    assert marks["score"][2] == films.recommend(USER, **method)["score"][0]

    best = films.recommend(USER, **method)["item"][0]
    pairs = [(USER, best), ("nobody", best), (USER, "nothing"), ("nobody", "nothing"), (USER, best)]
    batch = films.predict_batch(pairs, **method)
    table, falls_back = batch.to_frame(), method["method"] == "hybrid"
    assert batch.unknown == 3
    np.testing.assert_equal(
        table["prediction"][[0, 4]].tolist(), [films.predict(USER, best, **method)] * 2
    )
    assert [not isnan(value) for value in table["prediction"][1:4]] == [falls_back] * 3
    assert table["fallback"].tolist() == [False, *[falls_back] * 3, False]


@pytest.mark.parametrize("history", [{ITEM: "five"}, {ITEM: float("nan")}, range(10**9), None])
def test_a_bad_history_is_refused(films, history):
    with pytest.raises(InputError, match="history"):
        films.recommend(history=history)


def test_an_answer_is_the_callers_to_change(films):
    answer = films.similar(ITEM)
    expected = answer.copy(deep=True)
    answer.loc[0] = 0, 0.0, "changed"
    answer.columns.name = answer.index.name = "changed"
    same(films.similar(ITEM), expected)
