"""Small made-up files in the shapes of real ones, from the file to the answer."""

from pathlib import Path

import pandas as pd
import pytest

from recsys import Recommender
from recsys.errors import InputError
from recsys.evaluation import evaluate
from tests import gifts, grocer

FILES = Path(__file__).parent.parent / "fixtures" / "files"


@pytest.fixture
def build(tmp_path):
    def built(case, data=None, **options):
        files = {
            name: FILES / case / options[name]
            for name in options.keys() & {"ratings", "tags", "items", "tag_names"}
        }
        return Recommender.build(tmp_path / "model", data and FILES / case, **options | files)

    return built


def first(answer):
    return answer["item"].iloc[0]


def test_a_basket_to_a_line(build):
    rec = build("basket-per-line", ratings="baskets.csv")
    assert rec.info()["users"] == 0
    assert first(rec.similar("tea")) == first(rec.recommend(history=["tea"])) == "milk"


@pytest.mark.parametrize(
    "lines",
    [
        "tea,milk\ntea\nrye,jam,milk\njam,tea,rye,milk\nrye,tea\n",
        "1,7,8\n2,7\n3,8,9,7\n4,9,6,7,8\n5,6,9\n",
    ],
    ids=["baskets", "users"],
)
def test_a_title_above_such_lines_is_no_item(tmp_path, save, lines):
    plain = Recommender.build(tmp_path / "plain", ratings=save(lines))
    titled = Recommender.build(tmp_path / "titled", ratings=save(f"Sales\nMay 2026\n\n{lines}"))
    assert titled.popular().equals(plain.popular())
    assert titled.info()["users"] == plain.info()["users"]
    assert "took 'Sales' for a title" in str(titled)


def test_baskets_of_one_size_get_advice_that_builds(tmp_path, save):
    baskets = save("tea,milk,jam\nrye,milk,jam\n" * 3)
    with pytest.raises(InputError, match="--lines baskets"):
        Recommender.build(tmp_path / "model", ratings=baskets)
    rec = Recommender.build(tmp_path / "model", ratings=baskets, lines="baskets")
    assert first(rec.similar("milk")) == "jam"


def test_rows_with_spaces_between(build):
    for name in ("ratings.txt", "headed.txt"):
        assert build("space-separated", ratings=name).predict(1, 2) == 4.5
    assert set(
        build("space-separated", ratings="lists.txt").recommend(1, only_rated=True)["item"]
    ) == {7, 2}
    assert build("space-separated", ratings="lists.txt", lines="baskets").info()["users"] == 0


def test_a_blank_column_is_named_or_passed_over(build):
    assert build("blank-column-not-named", items="products.csv").item("red-mug")["tags"] == ["mug"]
    with pytest.raises(InputError, match=r"'Variant SKU' is the wrong column, use --item-column"):
        build(
            "blank-column-not-named",
            items="products.csv",
            item_column="Variant SKU",
            skip_bad_rows=True,
        )


def test_a_dislike_keeps_its_item_out_and_is_no_like(build):
    with pytest.raises(InputError, match="--event-weights 'dislike=-1,like=1'"):
        build("dislike-comes-back", ratings="events.csv")
    rec = build(
        "dislike-comes-back", ratings="events.csv", event_weights={"like": 1, "dislike": -1}
    )
    for options in ({}, {"include_rated": True}, {"only_rated": True}):
        assert "tripe" not in set(rec.recommend("me", **options)["item"])
    likes = pd.read_csv(FILES / "dislike-comes-back/events.csv").query("event == 'like'")
    assert (
        rec.popular().set_index("item")["score"].to_dict() == likes["item"].value_counts().to_dict()
    )


def test_a_dislike_cancels_earlier_events_live_and_after_a_rebuild(tmp_path):
    orders = grocer.orders().assign(event="buy")
    orders.loc[::9, "event"] = "hide"
    rec = Recommender.build(tmp_path, ratings=orders, event_weights={"buy": 1, "hide": -1})
    staple, other = rec.recommend(7, 2, only_rated=True)["item"]
    rec.update(ratings=[{"user": 7, "item": item, "event": "hide"} for item in (staple, other)])
    rec.update(ratings=[{"user": 7, "item": other, "event": "buy"}])
    for _ in range(2):
        again = set(rec.recommend(7, 100, only_rated=True)["item"])
        assert (staple in again, other in again) == (False, True)
        assert 7 not in set(rec.audience(staple, 300, include_rated=True)["user"])
        assert set(grocer.aisle(rec.recommend(8, 3)["item"])) <= {8 % grocer.AISLES, grocer.AISLES}
        rec.rebuild(from_tables=True)
    table = evaluate(tmp_path, method="hybrid", periods=1).table.set_index("method")["ndcg"]
    assert table["hybrid"] > table["popularity"]


def test_an_empty_list_says_why(build, cli):
    rec = build("empty-list-no-reason", ratings="ratings.csv")
    assert "no user is like them" in cli("similar-users", rec.path, 1).err
    rec = build("empty-list-no-reason", ratings="dense.csv")
    assert "--include-rated" in cli("recommend", rec.path, 1).err


def test_a_column_that_may_hold_ratings_stops_the_build(build):
    with pytest.raises(InputError, match=r"'EVENT_VALUE' may hold ratings.*--rating-column"):
        build("event-value-ignored", ratings="interactions.csv")
    rec = build("event-value-ignored", ratings="interactions.csv", rating_column="EVENT_VALUE")
    assert first(rec.recommend("me")) != "awful-bus"


@pytest.mark.parametrize(
    ("column", "cells", "advice", "options"),
    [
        ("Hours", [412.5, 0.1, 3], "--count-column", {"count_column": "Hours"}),
        ("voted_up", ["True", "False", "True"], "--rating-column", {"rating_column": "voted_up"}),
        ("kind", ["view", "buy", "view"], "--event-column", {"event_column": "kind"}),
        ("v", [5, None, 1], "--unrated blank", {"rating_column": "v", "unrated": "blank"}),
        ("Hours", [412.5, 0.1, 3], "--ignore-columns 'Hours'", {"ignore_columns": "Hours"}),
    ],
)
def test_a_refusals_advice_builds(tmp_path, column, cells, advice, options):
    rows = pd.DataFrame({"user": [1, 1, 2], "item": [1, 2, 3], column: cells})
    with pytest.raises(InputError, match=advice):
        Recommender.build(tmp_path, ratings=rows, method="slope-one")
    [read] = Recommender.build(
        tmp_path, ratings=rows, method="slope-one", **options
    ).summary.files.values()
    assert (column in read.columns.values()) == ("ignore_columns" not in options)


def test_unused_columns_are_named(build):
    rec = build("unused-columns-unmentioned", ratings="plays.csv", items="games.csv", events=True)
    assert any("unused" in line and "Hours (--count-column" in line for line in rec.summary.lines())
    assert rec.item(1)["title"] == "Moss Quest"
    read = build("unused-columns-unmentioned", ratings="feedback.csv").summary.files["events"]
    assert (read.event_types, read.unused) == (["read", "star"], [])


def test_among_high_ratings_a_four_is_a_like(build):
    rec = build("high-ratings-only", ratings="ratings.csv")
    assert "from 4 to 5" in rec.summary.lines()[0]
    assert rec.recommend(history={"tea0": 4, "tea1": 4}, n=3)["item"].str.startswith("tea").all()
    assert rec.popular(100)["score"].sum() == 48


@pytest.mark.parametrize(("name", "marker"), [("minus.csv", -1), ("zero.csv", 0)])
def test_a_pile_below_the_scale_is_asked_about(build, name, marker):
    with pytest.raises(InputError, match=f"--unrated {marker} leaves"):
        build("unrated-marker", ratings=name)
    assert build("unrated-marker", ratings=name, unrated=marker).predict("u0", "saw0") >= 7
    assert build("unrated-marker", ratings=name, unrated="none").info()["scale"][0] == marker


def test_tags_in_json_objects_weights_and_a_lookup(build):
    assert build("json-objects-in-cell", items="movies.csv").item(1)["tags"] == ["drama", "western"]
    assert first(build("tag-weights-dropped", tags="tags.csv").similar("a-space")) == "d-space"
    with pytest.raises(InputError, match=r"looks like a lookup.*--tag-names"):
        build("tag-lookup-table", tags="tags.csv", item_column="tag_id")
    assert build("tag-lookup-table", data=True).term_vector(2) == {"space": 22}


def test_each_file_may_go_by_its_own_id_of_the_items(build):
    files = {"ratings": "ratings.csv", "items": "books.csv", "tags": "book_tags.csv"}
    rec = build("tag-lookup-table", **files, tag_names="tags.csv", item_column="shelf_book_id")
    assert (rec.predict(1, rec.find("Tin Moon")), rec.item(70)["tags"]) == (4, ["space"])


def test_catalogues_with_a_blank_or_an_odd_cell(build):
    assert first(build("nothing-to-learn-from", items="products.csv").similar("m1")) == "m2"
    assert (
        len(
            build("one-odd-cell-blocks-range", items="items.csv").search(
                "comedy", where="year:<1995"
            )
        )
        == 5
    )


def test_recbole(build):
    rec = build("typed-headers", data=True)
    assert rec.item(1) == {"item": 1, "title": "Salt Road", "tags": ["drama", "western"]}
    assert "time" in rec.summary.files["ratings"].columns


def test_genres_as_flags(build):
    assert build("wide-headerless-items", ratings="r.data", items="headed.item").item(2)[
        "tags"
    ] == ["comedy", "drama"]
    rec = build(
        "wide-headerless-items", ratings="r.data", items="i.item", item_column=1, title_column=2
    )
    assert (rec.predict(1, 2), rec.item(2)["title"]) == (3, "Tin Moon (1993)")


def test_movielens_100k(tmp_path, save):
    films = [
        "1|Misérables (1995)|01-Jan-1995||x|0|1" + "|0" * 16 + "|1",
        "2|Up (2009)|||x|1" + "|0" * 18,
    ]
    save("\n".join(films).encode("latin-1"), "u.item")
    save("1\t1\t5\t881250949\n2\t2\t3\t881250950\n", "u.data")
    film = Recommender.build(tmp_path / "model", tmp_path).item(1)
    assert (film["title"], film["tags"]) == ("Misérables (1995)", ["action", "western"])


def test_shopify(build, tmp_path, save):
    rec = build("shopify-continuation-rows", items="products.csv")
    assert (first(rec.similar("red-mug")), first(rec.similar("blue-mug"))) == (
        "blue-mug",
        "red-mug",
    )
    save(
        "Handle,Title,Tags,Variant SKU,Variant Price,Image Src\n"
        'mug,Mug,"clay, gift",M-S,8,a.jpg\nmug,,,M-L,11,b.jpg\n'
        "mug,,,,,c.jpg\nsaw,Saw,tool,S-1,20,\n",
        "products_export_1.csv",
    )
    save(
        "Name,Email,Financial Status,Total,Created at,Lineitem quantity,Lineitem name,"
        "Lineitem sku\n"
        "#1001,a@example.org,paid,31,2024-03-01 10:00:00 -0500,1,Mug - L,M-L\n"
        "#1001,,,,,2,Saw,S-1\n"
        "#1002,,paid,8,2024-03-02 10:00:00 -0500,1,Mug - S,M-S\n",
        "orders_export_1.csv",
    )
    rec = Recommender.build(tmp_path / "shop", tmp_path)
    mug = rec.item("mug")
    assert (mug["tags"], mug["Variant Price"], mug["Image Src"]) == (["clay", "gift"], 8, "a.jpg")
    assert set(rec.recommend("a@example.org", only_rated=True)["item"]) == {"mug", "saw"}
    assert rec.summary.files["events"].guests == 1


def test_woocommerce(tmp_path, save):
    save(
        'ID,Type,SKU,Name,Published,"Is featured?","In stock?","Regular price",Categories,Tags\n'
        '44,simple,,Cap,1,0,1,18,Clothing > Hats,"wool, winter"\n'
        "45,simple,B-1,Belt,1,0,0,65,Clothing,\n",
        "wc-product-export-1-3-2024-1709.csv",
    )
    rec = Recommender.build(tmp_path / "model", tmp_path)
    assert rec.search("*", where="in_stock:true winter")["item"].tolist() == [44]


def test_a_repeated_items_blank_cells_keep_the_earlier_values(tmp_path, save):
    items = save(
        "item,title,price,tags\n1,Mug,8,clay\n2,Cup,3,clay\n1,,9,\nExported by the shop,,,\n"
    )
    rec = Recommender.build(tmp_path / "model", items=items)
    assert rec.item(1) == {"item": 1, "title": "Mug", "price": 9, "tags": ["clay"]}
    assert rec.info()["items"] == 2


def test_the_width_of_a_space_or_letter_makes_no_other_tag_or_value(tmp_path):
    spellings = ["sci fi", "sci\xa0fi\xa0", "\uff33\uff23\uff29\u3000\uff26\uff29"]
    rec = Recommender.build(
        tmp_path, items=pd.DataFrame({"item": [1, 2, 3], "tag": spellings, "brand": spellings})
    )
    for text in spellings:
        assert len(rec.search("*", where=f'"{text}" brand:"{text}"')) == 3


def test_order_lines_make_the_catalogue(tmp_path):
    items = gifts.items()[["item", "title", "supplier", "price"]]
    lines = gifts.orders().merge(
        items.rename(columns={"title": "Description", "price": "UnitPrice"})
    )
    lines = lines.assign(Name=lines["user"].map("Customer {}".format), Country="UK", Quantity=1)
    lines.loc[len(lines) - 1, ["Description", "UnitPrice"]] = "damaged", 0
    rec = Recommender.build(tmp_path, ratings=lines)
    for row in items.to_dict("records"):
        assert rec.item(row["item"]) == row | {"tags": []}
    assert rec.summary.files["events"].unused == ["Name", "Country"]

    # Old orders do not say that an item is still on offer, nor that a new one is not.
    rec.update(remove_items=[0], ratings=[(1, 900)])
    rec.rebuild(ratings=lines[1:])
    assert set(rec.popular(100)["item"]) == {*items["item"][1:], 900}


@pytest.mark.slow
def test_a_real_shops_export_builds_as_it_is(shared_path, tmp_path):
    rec = Recommender.build(tmp_path, shared_path("data/online-retail"))
    read = rec.summary.files["events"]
    assert (read.rows, read.guests, read.skipped, read.unused) == (541_909, 135_080, 0, ["Country"])
    assert rec.item("22423")["title"] == "REGENCY CAKESTAND 3 TIER"
    assert "LUNCH BAG" in rec.similar(rec.find("lunch bag red retrospot"))["title"][0]
