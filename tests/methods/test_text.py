"""Titles, descriptions and other columns as signals."""

import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsys import Recommender
from recsys.errors import InputError, MissingDataError
from tests import gifts


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gifts")
    return Recommender.build(folder, ratings=gifts.orders(), items=gifts.items())


@pytest.fixture
def own_shop(shop, tmp_path):
    shop.backup(tmp_path / "copy")
    return Recommender.open(tmp_path / "copy")


def titled(folder, titles, **options):
    return Recommender.build(
        folder, items=pd.DataFrame(enumerate(titles), columns=["item", "title"]), **options
    )


def test_the_summary_names_the_columns_that_were_read(shop):
    read = {"title": "words", "description": "words", "colour": "values", "supplier": "values"}
    assert shop.summary.content == read
    assert "content: title (words), description (words), colour" in "".join(shop.summary.lines())


def test_a_column_counts_as_far_as_it_foretells_taste(tmp_path):
    """The new item has one item's maker and another's finish. People go by only one of the two."""
    catalogue = pd.DataFrame({"item": range(42)})
    telling, idle = gifts.range_of(catalogue["item"]), catalogue["item"] % 6
    for maker, finish, expected in ((telling, idle, 1), (idle, telling, 4)):
        items = catalogue.assign(maker=[f"m{n}" for n in maker], finish=[f"f{n}" for n in finish])
        rec = Recommender.build(tmp_path / str(expected), ratings=gifts.orders(), items=items)
        rec.update(items={99: {"maker": "m1", "finish": "f4"}})
        assert (gifts.range_of(rec.similar(99, 5)["item"]) == expected).all()


def test_a_live_item_is_linked_by_its_text_as_after_a_rebuild(own_shop):
    own_shop.update(items={99: {"title": "REGENCY TEACUPS AND SAUCERS"}})
    for _ in ("live", "rebuilt"):
        for measure in ("related", "hybrid"):
            assert gifts.range_of(own_shop.similar(99, 1, measure=measure)["item"]) == 0
            assert 99 in own_shop.similar(0, measure=measure)["item"].tolist()
        assert own_shop.similar(99, 1)["item"][0] == 0
        assert 99 in own_shop.recommend(history=[0, 2])["item"].tolist()
        shared = own_shop.explain(history=[0], item=99).set_index("item")["shared_tags"]
        assert set(shared[0]) == {"regency", "teacups", "saucers"}
        own_shop.rebuild()


def test_new_items_meet_through_words_that_the_model_never_saw(own_shop):
    own_shop.update(items={98: {"title": "Unicorn balloons"}})
    own_shop.update(items={99: {"title": "A unicorn's balloon"}})
    for measure in ("related", "hybrid"):
        assert own_shop.similar(98, measure=measure)["item"].tolist() == [99]


def test_a_changed_title_moves_an_item_and_moves_it_back(own_shop):
    before = own_shop.similar(text="woodland apron", n=50)
    texts = gifts.items()[["title", "description"]]
    own_shop.update(items={0: texts.loc[10].to_dict()})
    assert 0 in own_shop.similar(text="woodland apron", n=2)["item"].tolist()
    own_shop.update(items={0: texts.loc[0].to_dict()})
    pd.testing.assert_frame_equal(own_shop.similar(text="woodland apron", n=50), before)


def test_reading_a_model_needs_no_java(own_shop):
    own_shop.update(items={99: {"title": "Woodlands lanterns"}})
    script = f"""
import sys
from recsys import Recommender
rec = Recommender.open({str(own_shop.path)!r})
print(rec.similar(99)["title"][0])
rec.recommend(1), rec.explain(1, 99), rec.similar(text="teapot"), rec.search("price:5")
rec.update(items={{99: {{"title": "Woodlands teapot"}}}})
assert not {{"jpype", "lucene"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("Woodland lantern\n", "")


def test_similar_takes_a_description(shop, cli):
    assert shop.similar(text="lunch bags for a spaceboy")["title"][0] == "Spaceboy lunch bag"
    assert shop.similar(text="the of and").empty
    assert shop.similar(text="p b").empty  # the markup of the descriptions
    shown = cli("similar", shop.path, "--text", "paisley aprons", "--format", "csv").table
    assert shown["title"][0] == "Paisley apron"
    for text, cause in ((" ", "blank"), ("a" * 20_000, "longer"), (3, "must be text")):
        with pytest.raises(InputError, match=cause):
            shop.similar(text=text)


def test_a_private_column_shows_in_no_explanation(shop):
    visitor = Recommender.open(shop.path)
    visitor.snapshot = shop.snapshot().public
    for question in ({"history": [0]}, {"similar_to": 0}):
        assert "mill 0" in shop.explain(item=1, **question).to_csv()
        assert "mill" not in visitor.explain(item=1, **question).to_csv()
    assert len(shop.search("mill")) == 10
    assert visitor.search("mill").empty


def test_a_private_column_cannot_be_probed_with_a_text(tmp_path):
    items = gifts.items().assign(note=[f"margin is thin on lot x{n}" for n in range(42)])
    rec = Recommender.build(tmp_path, items=items)
    assert rec.similar(text="x7")["item"].tolist() == [7]
    rec.snapshot = rec.snapshot().public
    assert rec.similar(text="x7").empty


def test_a_long_value_may_be_cut_anywhere(own_shop):
    for item, start in enumerate(range(4), 100):
        own_shop.update(items={item: {"colour": "a" * start + "abc " * 100, "title": "Teapot"}})
        assert len(own_shop.similar(item)) >= 6


@pytest.mark.parametrize(
    ("language", "titles", "text"),
    [
        ("english", ["Running shoes", "The red hat", "A blue hat"], "the shoe that runs"),
        ("de", ["Häuser aus Holz", "Der rote Hut", "Der blaue Hut"], "der Haus"),
        ("French", ["Les chevaux de l'été", "Le chapeau", "Le bateau"], "le cheval"),
        ("russian", ["Красные чашки", "Синий стол", "Белый стол"], "чашка"),
        ("hindi", ["लाल किताबें", "नीली मेज़", "सफ़ेद मेज़"], "किताब"),
        ("japanese", ["東京都の地図", "京の東の宿", "大阪の宿"], "東京タワー"),
        ("cjk", ["무선 이어폰", "가죽 지갑", "가죽 가방"], "이어폰을"),
    ],
)
def test_languages(tmp_path, language, titles, text):
    rec = titled(tmp_path, titles, language=language)
    assert rec.similar(text=text)["item"].tolist() == [0]
    assert rec.search(titles[0][:3])["item"][0] == 0


def test_an_unknown_language_lists_the_choices(tmp_path):
    with pytest.raises(InputError, match=r"klingon.*english"):
        titled(tmp_path, ["a"], language="klingon")


@given(st.text(max_size=30).filter(str.strip))
def test_any_text_is_a_description(shop, text):
    assert (shop.similar(text=text)["score"] > 0).all()


def test_several_columns_of_tags_all_count(tmp_path, cli):
    gifts.items().to_csv(tmp_path / "items.csv", index=False)
    columns = "--tag-column", "colour", "--tag-column", "supplier"
    assert cli("build", tmp_path / "model", tmp_path, *columns).status == 0
    rec = Recommender.open(tmp_path / "model")
    rec.update(items={1: {"supplier": "Mill 9", "colour": "pink"}})
    for _ in ("live", "rebuilt"):
        assert rec.term_vector(0) == {"red": 1, "mill_0": 1}
        assert rec.term_vector(1) == {"pink": 1, "mill_9": 1}
        rec.rebuild(from_tables=True)
    assert rec.summary.content.keys() >= {"colour", "supplier"}
    assert "'maker'" in cli("rebuild", rec.path, *columns, "--tag-column", "maker").err


def test_text_leaves_the_2013_scores_alone(films, tmp_path):
    films.backup(tmp_path / "copy")
    plain = Recommender.open(tmp_path / "copy")
    plain.rebuild(content_columns="none")
    assert not plain.summary.content
    for measure in ("mlt", "cosine"):
        pd.testing.assert_frame_equal(
            *(each.similar(1, measure=measure) for each in (films, plain))
        )
    with pytest.raises(InputError, match="cannot start from a text"):
        films.similar(text="star", measure="mlt")
    with pytest.raises(MissingDataError, match="titles or descriptions"):
        plain.similar(text="star")


def test_a_model_with_nothing_to_learn_from_is_refused(tmp_path):
    items = pd.DataFrame({"item": range(6), "shelf": [1, 1, 2, 2, 3, 3], "price": 3})
    with pytest.raises(InputError, match=r"nothing to learn.*--content-columns.*shelf, price"):
        Recommender.build(tmp_path, items=items)
    with pytest.raises(InputError, match=r"'aisle'.*shelf"):
        Recommender.build(tmp_path, items=items, content_columns="aisle")
    rec = Recommender.build(tmp_path, items=items, content_columns="Shelf")
    assert rec.similar(2)["item"].tolist() == [3]


@pytest.mark.slow
def test_a_real_catalogue_with_no_ratings(shared_path, tmp_path):
    file = shared_path("data/netflix-titles/titles.csv.gz")
    rec = Recommender.build(tmp_path, items=file, item_column="show_id")
    for title, sibling in (("Narcos", "Narcos: Mexico"), ("Breaking Bad", "Better Call Saul")):
        assert sibling in rec.similar(rec.find(title), 3)["title"].tolist()
        assert sibling in rec.recommend(history=[rec.find(title)])["title"].tolist()
    assert rec.similar_batch().to_frame().groupby("item").size().eq(10).sum() == 8807
