"""`update`: what shows at once, and what a rebuild keeps."""

import os
import time

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from recsys import Recommender
from recsys.datasets import sample_folder
from recsys.errors import InputError, MissingDataError, UnknownIdError
from tests.methods.known import MEASURES
from tests.store.held import ratings_of

LEAVER = "leaver@example.org"


def test_a_rating_shows_at_once_in_every_method_and_process(own_films):
    other = Recommender.open(own_films.path)
    for method in MEASURES:
        best = other.recommend(1, method=method)["item"][0]
        assert own_films.update(ratings={1: {best: 0.5}, "newcomer": {4: 5, 1: 4, 9: 1}}) == 4
        assert best not in other.recommend(1, 1000, method=method)["item"].tolist()
        assert len(other.recommend("newcomer", method=method)) == 10
    assert other.predict(1, best, method="mlt") == 0.5
    assert other.info()["pending_changes"] == 4 * len(MEASURES)


def test_a_change_shows_after_a_long_quiet(own_films):
    for rating in (1, 2):
        os.utime(own_films.path / "changes.sqlite", (rating, rating))
        own_films.similar(1), own_films.similar(1)
        Recommender.open(own_films.path).update(ratings={1: {4: rating}})
        assert own_films.predict(1, 4) == rating


def test_a_new_item_meets_its_twin_and_its_twins_fans(own_films):
    memento = own_films.find("Memento")
    tags = [term for term, count in own_films.term_vector(memento).items() for _ in range(count)]
    before = own_films.similar(1)
    own_films.update(
        items={"twin": {"title": "Twin", "year": 2030}},
        tags={"twin": tags},
        ratings={"fan": {memento: 5}},
    )
    for _ in ("live", "rebuilt"):
        for measure in ("mlt", "cosine", "tanimoto"):
            assert own_films.similar(memento, 1, measure=measure)["title"][0] == "Twin"
            assert own_films.similar("twin", 1, measure=measure)["item"][0] == memento
        assert "twin" in own_films.similar(memento, measure="hybrid")["item"].tolist()
        assert memento in own_films.similar("twin", measure="hybrid")["item"].tolist()
        assert "twin" in own_films.recommend("fan")["item"].tolist()
        assert own_films.predict("fan", "twin", method="mlt") == 5
        assert own_films.search("twin year:2030")["item"].tolist() == ["twin"]
        assert own_films.term_vector("twin") == own_films.term_vector(memento)
        if own_films.info()["pending_changes"]:  # term statistics are frozen
            assert own_films.similar(1)["score"].tolist() == before["score"].tolist()
        own_films.rebuild()


def test_the_stored_neighbours_follow_changes_of_tags(own_films):
    own_films.update(
        tags={4: ["space", "rebels"], 900: ["space", "robots"], 2: []},
        add_tags={1: "noir"},
        remove_items=[3],
    )
    assert own_films.term_vector(4) == {"space": 1, "rebels": 1}
    assert own_films.term_vector(1)["noir"] == 1 < len(own_films.term_vector(1))
    neighbours = own_films.similar_batch(20, measure="mlt").to_frame()
    history = {1: 5.0, 4: 2.0, 900: 3.0, 2: 1.0, 30: 4.0}
    votes = neighbours[neighbours["neighbour"].isin(history) & ~neighbours["item"].isin(history)]
    totals = (votes["score"] * votes["neighbour"].map(history)).groupby(votes["item"]).sum()
    expected = totals / votes.groupby("item")["score"].sum()
    found = own_films.recommend(history=history, n=1000, method="mlt").set_index("item")["score"]
    assert found.to_dict() == pytest.approx(expected.to_dict())


retaggings = st.dictionaries(
    st.sampled_from([1, 4, 30, 900, 901, "new"]),
    st.lists(st.sampled_from(["space", "noir", "heist", "robots", "unheard"]), max_size=3),
    min_size=1,
)


@settings(max_examples=8)
@given(st.lists(retaggings, min_size=2, max_size=4))
def test_answers_do_not_depend_on_how_the_changes_arrived(films, tmp_path_factory, changes):
    def answers(rec):
        history = [1, 4, *changes[0]]
        yield rec.recommend_batch(n=200).to_frame()
        yield rec.recommend(history=history, n=5, where="unheard OR noir")
        yield rec.predict_batch([(1, item) for item in history]).to_frame()
        for measure in ("related", "hybrid", "mlt"):
            yield rec.similar_batch(measure=measure).to_frame()

    films.backup(path := tmp_path_factory.mktemp("retagged"))
    rec = Recommender.open(path)
    for tags in changes:
        rec.update(tags=tags)
        for step_by_step, at_once in zip(
            answers(rec), answers(Recommender.open(path)), strict=True
        ):
            assert_frame_equal(step_by_step, at_once)


def test_columns_change_and_keep_their_kind(own_films):
    own_films.update(
        items=[
            {"item": 1, "in_stock": False, "price": 3},
            {"item": 2, "title": "1984", "price": 2.5},
        ]
    )
    own_films.update(items={1: {"Price": 4, "code": "A7"}})
    own_films.update(items={2: {"code": "1.10"}})
    for _ in ("live", "rebuilt"):
        assert own_films.search("price:[2 TO 4]")["title"].sort_values().tolist() == [
            "1984",
            "Star Wars (1977)",
        ]
        assert own_films.search("in_stock:false price:4 year:1977")["item"].tolist() == [1]
        assert own_films.search("code:1.10")["item"].tolist() == [2]
        with pytest.raises(InputError, match="year takes a number"):
            own_films.update(items={1: {"year": "soon"}})
        own_films.rebuild(method="mlt")


def test_a_removed_item_is_gone(own_films):
    own_films.update(remove_items=[2])
    for _ in ("live", "rebuilt"):
        own_films.update(ratings={1: {2: 5}})
        for method in MEASURES:
            lists = own_films.recommend_batch([1, 2, 3], 1000, method=method, include_rated=True)
            assert 2 not in lists.to_frame()["item"].tolist()
        assert (
            2
            not in own_films.similar(1, 1000)["item"].tolist()
            + own_films.search("*", 1000)["item"].tolist()
        )
        with pytest.raises(UnknownIdError):
            own_films.similar(2)
        own_films.rebuild()


@pytest.mark.parametrize(
    "bad",
    [
        {"ratings": [(1, 4, 5), (1, 5, "many")]},
        {"ratings": [(1, 4)]},
        {"remove_users": ["nobody"]},
        {"remove_items": ["nothing"]},
        {"remove_ratings": [(1, "nothing")]},
        {"add_tags": {1: ["x" * 2000]}},
        {"add_tags": {"": ["x"]}},
        {"items": {1: "a title"}},
    ],
)
def test_a_batch_is_all_or_nothing(own_films, bad):
    with pytest.raises((InputError, UnknownIdError)):
        own_films.update(tags={1: ["changed"]}, **bad)
    assert own_films.info()["pending_changes"] == 0


users, items = st.sampled_from(["1", "2", "3", "x"]), st.sampled_from(["1", "2", "3", "y"])
steps = st.one_of(
    st.tuples(st.just("rate"), users, items, st.sampled_from([0.0, 2.0, 5.0])),
    st.tuples(st.just("unrate"), users, items),
    st.tuples(st.just("forget"), st.sampled_from(["1", "x"])),
    st.tuples(st.sampled_from(["rebuild", "reopen"])),
)


@settings(max_examples=15)
@given(st.booleans(), st.lists(steps, min_size=3, max_size=10))
def test_any_changes_leave_what_a_dict_would_hold(tmp_path_factory, timed, steps):
    expected = {("1", "1"): 4.0, ("1", "2"): 1.0, ("2", "2"): 3.0, ("9", "9"): 1.0}
    table = pd.DataFrame(
        [(*pair, rating) for pair, rating in expected.items()], columns=["user", "item", "rating"]
    )
    table = table.assign(timestamp=int(time.time()) - 5) if timed else table
    rec = Recommender.build(tmp_path_factory.mktemp("any"), ratings=table, method="slope-one")
    for verb, *what in steps:
        if verb == "rate":
            rec.update(ratings=[tuple(what)])
            expected[what[0], what[1]] = what[2]
        elif verb == "unrate":
            rec.update(remove_ratings=[tuple(what)], missing_ok=True)
            expected.pop(tuple(what), None)
        elif verb == "forget":
            rec.update(remove_users=what, missing_ok=True)
            expected = {pair: rating for pair, rating in expected.items() if pair[0] != what[0]}
        elif verb == "rebuild":
            rec.rebuild(ratings=table)
        else:
            rec = Recommender.open(rec.path)
        assert ratings_of(rec) == expected


def test_events_add_up_and_are_counted_once(tmp_path):
    events = pd.DataFrame({"user": [1, 1, 2], "item": ["a", "b", "a"], "timestamp": 1_700_000_000})
    rec = Recommender.build(tmp_path, ratings=events, method="slope-one")
    rec.update(ratings=[(1, "a"), (1, "a")])
    rec.update(
        ratings=[{"user": 1, "item": "a", "quantity": 3}, {"user": 2, "item": "b", "quantity": 1}]
    )
    expected = {("1", "a"): 6, ("1", "b"): 1, ("2", "a"): 1, ("2", "b"): 1}
    assert ratings_of(rec) == expected
    rec.rebuild()
    rec.rebuild()
    assert ratings_of(rec) == expected
    caught_up = pd.DataFrame({"user": [2], "item": "b", "timestamp": int(time.time())})
    rec.rebuild(ratings=pd.concat([events, caught_up]))
    assert ratings_of(rec) == expected
    with pytest.raises(MissingDataError, match="no ratings"):
        rec.predict(1, "a")
    with pytest.raises(InputError, match="takes events"):
        rec.update(ratings=pd.DataFrame({"user": [1], "item": "a", "rating": 1}))


def test_three_nights(tmp_path):
    ratings, products, now = tmp_path / "ratings.csv", tmp_path / "products.csv", int(time.time())
    rows = {(f"u{user}", str(item)): (3.0, now - 9000) for user in range(4) for item in range(3)}
    rows[LEAVER, "0"] = 2.0, now - 9000

    def export(price, updated):
        lines = [f"{user},{item},{rating},{at}" for (user, item), (rating, at) in rows.items()]
        ratings.write_text("\n".join(["user,item,rating,timestamp", *lines]))
        products.write_text(
            "item,price,updated_at\n" + "".join(f"{item},{price},{updated}\n" for item in range(3))
        )

    export(10, "2020-01-01")
    rec = Recommender.build(tmp_path / "model", tmp_path, method="slope-one")
    rec.update(
        ratings={"u0": {0: 5, 1: 1}},
        remove_ratings=[("u1", 0)],
        remove_users=[LEAVER],
        items={0: {"price": 7}},
    )
    expected = ratings_of(rec)
    assert (expected["u0", "0"], ("u1", "0") in expected, len(expected)) == (5, False, 11)

    rows["u9", "2"] = 4.0, now - 10
    export(10, "2020-01-01")
    rec.rebuild()
    expected["u9", "2"] = 4
    assert ratings_of(rec) == expected
    assert rec.search("price:7")["item"].tolist() == [0]
    rec.update(ratings={"u2": {2: 0.5}})

    rows["u0", "1"] = rows["u1", "0"] = rows[LEAVER, "1"] = 4.5, now + 3600
    export(12, "2200-01-01")
    rec.rebuild()
    expected |= {("u2", "2"): 0.5, ("u0", "1"): 4.5, ("u1", "0"): 4.5}
    assert ratings_of(rec) == expected
    assert len(rec.search("price:12")) == 3
    rec.update(ratings={"u0": {1: 2}})

    rec.rebuild()
    assert ratings_of(rec) == expected | {("u0", "1"): 2}
    rec.rebuild(discard_changes=True)
    assert ratings_of(rec) == {
        pair: rating for pair, (rating, _) in rows.items() if pair[0] != LEAVER
    }
    rec.rollback()
    assert ratings_of(rec) == expected | {("u0", "1"): 2}


@pytest.mark.slow
def test_a_removed_user_leaves_no_bytes(tmp_path):
    ratings = (
        pd.read_csv(sample_folder() / "ratings.csv")
        .astype({"user": str})
        .replace({"user": {"5": LEAVER}})
    )
    tags = pd.read_csv(sample_folder() / "tags.csv").assign(user="1")
    tags.loc[:5, "user"] = LEAVER
    tags.loc[0, "tag"] = "private joke"
    rec = Recommender.build(tmp_path, ratings=ratings, tags=tags)
    rec.update(ratings={LEAVER: dict.fromkeys(range(1, 100), 1)})
    rec.rebuild()
    before = rec.recommend(1)

    def traces():
        files = [file for file in tmp_path.rglob("*") if file.is_file()]
        tables = [
            file
            for file in files
            if file.suffix == ".parquet" and LEAVER in pd.read_parquet(file).to_csv()
        ]
        words = LEAVER.encode(), b"private joke", b"private_joke"
        return tables + [file for file in files if any(map(file.read_bytes().count, words))]

    def assert_not_served():
        with pytest.raises(UnknownIdError):
            rec.recommend(LEAVER)
        assert LEAVER not in rec.similar_users(1, 1000, measure="jaccard")["user"].tolist()
        assert LEAVER not in rec.recommend_batch(n=1).to_frame()["user"].tolist()

    assert traces()
    rec.update(remove_users=LEAVER)
    assert_not_served()
    rec.rebuild(ratings=ratings, tags=tags)
    assert traces() == []
    assert_not_served()
    rec.rollback()
    assert "private_joke" not in rec.term_vector(tags["item"][0])
    rec.update(tags={900: ["space", "rebels"]})
    assert 2 in rec.similar(900, measure="hybrid")["item"].tolist()
    rec.update(remove_items=[900])
    assert_not_served()
    assert_frame_equal(rec.recommend(1), before)
    rec.info(check=True)
    rec.rebuild(ratings=ratings, tags=tags, discard_changes=True)
    assert traces() == []
