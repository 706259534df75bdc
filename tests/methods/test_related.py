"""The default measure of `similar`."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsys import Recommender
from recsys.datasets import sample_folder
from recsys.errors import MissingDataError
from recsys.methods.hybrid.relating import Relating
from recsys.web.warming import warm_defaults

films_of_the_sample = st.integers(1, 150)


def test_it_is_the_default_of_hybrid_models_only(films, tmp_path):
    assert films.info()["measure"] == "related"
    assert films.similar(films.find("Star Wars"), 1)["title"][0] == "The Empire Strikes Back (1980)"
    original = Recommender.build(tmp_path, sample_folder(), method="mlt")
    pd.testing.assert_frame_equal(original.similar(1), films.similar(1, measure="mlt"))
    pd.testing.assert_frame_equal(original.similar(tags="space"), films.similar(tags="space"))
    with pytest.raises(MissingDataError, match="--method hybrid"):
        original.similar(1, measure="related")


@given(films_of_the_sample, st.sampled_from(["comedy", "year:<1980", "-drama", "western"]))
def test_a_filter_picks_from_the_whole_list(films, item, where):
    passing = films.search("*", 1000, where=where)["item"]
    whole = films.similar(item, 1000)
    expected = whole[whole["item"].isin(passing)].head(10).reset_index(drop=True)
    pd.testing.assert_frame_equal(films.similar(item, where=where), expected)


@given(films_of_the_sample, st.integers(0, 200))
def test_an_explanation_adds_up(films, item, place):
    whole = films.similar(item, 1000)
    other, score = whole.iloc[place % len(whole)][["item", "score"]]
    parts = films.explain(item=other, similar_to=item)
    assert parts["contribution"].sum() == pytest.approx(score)
    assert (parts["contribution"] > 0).all()


def test_a_change_elsewhere_leaves_a_list_alone(own_films):
    before = own_films.similar_batch().to_frame()
    own_films.update(items={900: {"title": "Qqq"}})
    pd.testing.assert_frame_equal(own_films.similar_batch().to_frame(), before)


def test_the_service_scores_only_a_few_items_after_a_change(own_films, monkeypatch):
    scored, best = [], Relating.best

    def noting(self, described, items):
        scored.extend(items)
        return best(self, described, items)

    monkeypatch.setattr(Relating, "best", noting)
    own_films.update(add_tags={1: "fresh"})
    warm_defaults(own_films.snapshot())
    assert 0 < len(scored) < 10


@pytest.mark.slow
def test_real_lists_are_no_ties_and_rest_on_no_single_person(shared, tmp_path):
    folder = shared / "data/ml-latest-small"
    rec = Recommender.build(tmp_path, folder)
    lists = rec.similar_batch().to_frame()
    assert lists.groupby("item")["score"].nunique().eq(1).mean() < 0.02
    raters = pd.read_csv(folder / "ratings.csv")["movieId"].value_counts()
    assert not (lists["item"].map(raters).ge(10) & lists["neighbour"].map(raters).eq(1)).any()
    for title, alike in (
        ("Notting Hill", "Love Actually (2003)"),
        ("Frozen (2013)", "Tangled (2010)"),
    ):
        assert alike in rec.similar(rec.find(title), 3)["title"].tolist()
