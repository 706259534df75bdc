"""Tags, items, and how the tables of one build fit together."""

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from recsys.errors import InputError
from recsys.tables.options import ReadOptions
from recsys.tables.read import read_tables
from tests.frames import with_text
from tests.tables.reading import read_items, read_tags


def pairs(tables):
    return list(zip(tables.tags["item"], tables.tags["tag"], strict=True))


def test_tags_stay_text_and_repeats_stay(save):
    tags = ["NA", "null", "1984", "007", "1.50", "True", "Sci-Fi", "Sci-Fi"]
    path = save("item,tag\n" + "".join(f"1, {tag} \n" for tag in [*tags, ""]))
    assert read_tags(path)["tag"].tolist() == tags


def test_a_tag_that_is_a_column_name_makes_no_header(save):
    assert read_tags(save("1,movie\n2,tag\n"))["tag"].tolist() == ["movie", "tag"]


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        ([["a b", "1984"], [], ["c"]], None),
        ([("a b", 1984), None, "c"], None),
        ([np.array(["a b", "1984"]), np.nan, {"c"}], None),
        (['["a b", "1984"]', "[]", '["c"]'], None),
        (["['a b', '1984']", "", "['c']"], None),
        (["['a b' '1984']", "", "['c']"], None),
        (["a b; 1984;", None, "c"], ";"),
    ],
)
def test_tags_in_a_column_of_the_items(cells, separator):
    items = pd.DataFrame({"item": [1, 2, 3], "tags": cells})
    tables = read_tables(items=items, options=ReadOptions(tag_separator=separator))
    assert pairs(tables) == [(1, "a b"), (1, "1984"), (3, "c")]
    assert tables.items.to_dict("list") == {"item": [1, 2, 3]}


@pytest.mark.parametrize("table", ["tags", "items"])
def test_a_separator_must_be_named(save, table):
    source = {table: save('item,tag\n1,"a, b"\n2,"c, d"\n3,e\n')}
    with pytest.raises(InputError, match="--tag-separator ','"):
        read_tables(**source)
    assert len(read_tables(**source, options=ReadOptions(tag_separator=",")).tags) == 5
    assert len(read_tables(**source, options=ReadOptions(tag_separator="none")).tags) == 3


def test_genres_join_other_tags_and_have_no_user(save):
    tags = save(f"userId,movieId,tag\n{2**62 + 1},1,fun\n", "tags.csv")
    items = save("movieId,keywords,genres\n1,toys,A|B\n2,,(no genres listed)\n")
    tables = read_tables(tags=tags, items=items)
    assert pairs(tables) == [(1, "fun"), (1, "toys"), (1, "A"), (1, "B")]
    assert tables.tags["user"].tolist() == [2**62 + 1, pd.NA, pd.NA, pd.NA]


def test_columns_get_their_types(save):
    items = read_items(
        save(
            "id;Name;price;stock;live;zip;ean;updated;note\n"
            "1;Heat (1995);1.234,50 €;3;yes;01234;12345678901234567;2024-01-31 12:00;NA\n"
            "2;1984;7;n/a;FALSE;99999;1;;5\n"
            "3;Up (2009);0,5;0;no;;2;13.02.2024;x\n"
        )
    )
    expected = {
        "item": [1, 2, 3],
        "title": ["Heat (1995)", "1984", "Up (2009)"],
        "price": [1234.5, 7, 0.5],
        "stock": pd.array([3, None, 0]),
        "live": [True, False, False],
        "zip": ["01234", "99999", None],
        "ean": ["12345678901234567", "1", "2"],
        "updated": np.array(["2024-01-31T12:00", "NaT", "2024-02-13"], "datetime64[us]"),
        "note": ["NA", "5", "x"],
        "year": pd.array([1995, None, 2009]),
    }
    assert_frame_equal(items, with_text(pd.DataFrame(expected)))
    assert_frame_equal(read_items(items), items)


def test_columns_known_or_named_as_text_stay_text():
    row = pd.DataFrame({"item": [1], "Size": "42", "price": "42"})
    for how in ({"kinds": {"size": "text"}}, {"options": ReadOptions(text_columns="size,other")}):
        assert read_tables(items=row, **how).items.to_numpy().tolist() == [[1, "42", 42]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["ask", "9.5", "$3", "4"], [None, 9.5, 3, 4]),
        (["backorder", "yes", "no", "yes"], [None, True, False, True]),
        (["soon", "2024-01-31", "2024-01-31"], [None, *[pd.Timestamp("2024-01-31")] * 2]),
        (["ask", "ask", "ask", "1", "2", "3", "4"], [None, None, None, 1, 2, 3, 4]),
    ],
)
def test_an_odd_cell_is_reported_and_left_blank(save, cells, expected):
    rows = "".join(f"{item},{cell}\n" for item, cell in enumerate(cells))
    tables = read_tables(items=save(f"item,odd\n{rows}"))
    assert [None if pd.isna(cell) else cell for cell in tables.items["odd"]] == expected
    assert f"line 2: {cells[0]!r} is not a" in tables.summary.warnings[0]


@pytest.mark.parametrize("cells", [["38", "40", "42", "44", "S", "M", "L"], ["7", "seven"]])
def test_a_column_of_numbers_and_many_words_is_text(cells):
    assert read_items(pd.DataFrame({"item": cells, "size": cells}))["size"].tolist() == cells


def test_the_last_row_of_an_item_wins_with_its_tags(save):
    tables = read_tables(items=save("item,title,tag\n1,Old,a\n2,Other,b\n1,New,c\n"))
    assert tables.items["title"].tolist() == ["Other", "New"]
    assert pairs(tables) == [(2, "b"), (1, "c")]
    assert tables.summary.files["items"].repeats == 1


@pytest.mark.parametrize(("column", "expected"), [("product_id", [1, 2]), ("sku", [2, 3])])
def test_items_with_two_ids_use_the_one_that_the_orders_do(save, column, expected):
    items = save("id,sku\n1,2\n2,3\n", "products.csv")
    orders = save(f"id,customer_id,{column}\n9,1,2\n")
    assert read_tables(orders, items=items).items["item"].tolist() == expected
    with pytest.raises(InputError, match="either 'id' or 'sku'"):
        read_items(items)


def test_files_must_share_items():
    ratings = pd.DataFrame({"user": 1, "item": range(20)})

    def catalogue(items):
        return read_tables(ratings, items=pd.DataFrame({"item": items})).summary

    with pytest.raises(InputError, match="no item in common"):
        catalogue(["00", "01"])
    with pytest.raises(InputError, match="no item in common"):
        read_tables(ratings, tags=pd.DataFrame({"item": [99], "tag": "a"}))
    assert "share 1 of" in catalogue(range(19, 40)).warnings[0]
    summary = catalogue(["new", *map(str, range(15))])
    assert (summary.items_outside, summary.warnings) == (5, [])
    assert json.loads(json.dumps(dataclasses.asdict(summary)))["files"]["items"]["rows"] == 16


def test_tags_may_link_old_ratings_to_new_items():
    ratings, items = pd.DataFrame({"user": 1, "item": [1]}), pd.DataFrame({"item": [2]})
    tags = pd.DataFrame({"item": [1, 2], "tag": "a"})
    assert read_tables(ratings, tags, items).summary.items_outside == 1
    with pytest.raises(InputError, match="no item in common"):
        read_tables(ratings, tags[1:], items)


def test_rows_of_tags_without_a_header_are_not_taken_for_movielens(save):
    assert read_tags(save("7::1::fun::1215184630\n")).to_numpy().tolist() == [[1, "fun", 7]]
    with pytest.raises(InputError, match="add a header"):
        read_tags(save("1,a,b,c\n2,d,e,f\n"))


def test_progress_runs_to_the_end():
    shares = []
    read_tables({1: {2: 3}}, progress=lambda step, done: shares.append(done))
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
