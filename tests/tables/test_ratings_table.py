import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsys.errors import InputError
from recsys.tables.options import ReadOptions
from recsys.tables.read import read_tables
from tests.tables.reading import read_ratings

SKIP = ReadOptions(skip_bad_rows=True)
FIVE_ROWS = "user,item\n" + "".join(f"{user},1\n" for user in range(5))


@pytest.mark.parametrize("rating", ["", "NaN", "inf", "-inf", "good", "4 5", "1_0", "1706659200"])
def test_a_bad_rating_is_refused_or_skipped(save, rating):
    path = save(f"user,item,rating\n1,1,0\n\nx,2,{rating}\n1,3,-2\n")
    with pytest.raises(InputError, match=r"table\.csv, line 4: the rating"):
        read_ratings(path)
    tables = read_tables(path, options=SKIP)
    assert tables.ratings.to_numpy().tolist() == [[1, 1, 0], [1, 3, -2]]
    assert "3 rows" in tables.summary.lines()[0]
    assert "1 skipped" in tables.summary.lines()[0]


def test_a_bad_rating_in_a_dataframe_names_its_row():
    with pytest.raises(InputError, match="DataFrame, row 2: the rating"):
        read_ratings(pd.DataFrame({"user": 1, "item": [1, 2], "rating": [4, None]}))


def test_epoch_times_are_no_ratings(save):
    with pytest.raises(InputError, match="rating column holds epoch times"):
        read_ratings(save("1,2,1706659200\n"), SKIP)


def test_ratings_under_an_unknown_name_do_not_pass_for_events(save):
    path = save("user,item,note\n1,2,1\n1,3,5\n")
    with pytest.raises(InputError, match="'note' may hold ratings"):
        read_ratings(path)
    assert read_ratings(path, ReadOptions(rating_column="note"))["rating"].tolist() == [1, 5]
    assert read_ratings(path, ReadOptions(events=True))["weight"].tolist() == [1, 1]


@pytest.mark.parametrize(
    "ids",
    [
        [0, -1, 2**63 - 1],
        [2**64 - 1, 2**53 + 1],
        ["007", "7"],
        ["0x10", "16"],
        ["-0", "0"],
        ["+1", "1"],
        ["1.0", "1.1"],
        ["1e3", "1000"],
        ["NA", "null", "true"],
        [str(2**64), "1"],
    ],
)
def test_ids_stay_as_they_are(save, ids):
    path = save("user,item\n" + "".join(f"{id},1\n" for id in ids))
    assert read_ratings(path)["user"].tolist() == ids
    assert read_ratings(pd.DataFrame({"user": ids, "item": 1}))["user"].tolist() == ids


@pytest.mark.parametrize(
    ("id", "message"),
    [
        ("", "is blank"),
        ("1.23457E+15", "lost digits"),
        ("NULL", "all others are numbers"),
        ("#N/A", "all others are numbers"),
        ('"1,024"', "thousands separator"),
        ("1.000", "thousands separator"),
    ],
)
def test_damaged_ids_are_refused(save, id, message):
    path = save(f"{FIVE_ROWS}{id},1\n")
    with pytest.raises(InputError, match=f"line 7: the user .*{message}"):
        read_ratings(path)
    assert read_ratings(path, SKIP)["user"].tolist() == [0, 1, 2, 3, 4]


def test_a_stray_id_among_numbers_is_reported(save):
    tables = read_tables(save(f"{FIVE_ROWS}guest,1\n"))
    assert "'guest'" in tables.summary.warnings[0]


def test_floats_too_large_to_be_exact_are_no_ids():
    with pytest.raises(InputError, match="lost digits"):
        read_ratings(pd.DataFrame({"user": [float(2**60)], "item": 1}))


ROWS = st.lists(
    st.tuples(
        st.sampled_from([-1, 0, 1, 2**40]),
        st.sampled_from([0, 1, 2**31]),
        st.integers(1, 5),
        st.integers(0, 3),
    )
)


@given(ROWS, st.sampled_from(["rating", "weight"]), st.booleans(), st.sampled_from(["{}", "u{}"]))
def test_repeats_against_a_plain_loop(rows, kind, timed, spelling):
    rows = [(spelling.format(user), *rest) for user, *rest in rows]
    expected = {}
    for user, item, value, time in sorted(rows, key=lambda row: row[3] * timed):
        before = expected.get((user, item), [0])[0] if kind == "weight" else 0
        expected[user, item] = [before + value, time][: 1 + timed]
    frame = pd.DataFrame(rows, columns=["user", "item", kind, "timestamp"])
    table = read_ratings(frame if timed else frame.drop(columns="timestamp"))
    assert len(table) == len(expected)
    assert {(str(u), i): rest for u, i, *rest in table.itertuples(index=False)} == expected


def test_a_million_rows_with_text_ids():
    users, items = np.divmod(np.arange(1_000_000), 1000)
    frame = pd.DataFrame({"user": "u" + pd.Series(users).astype(str), "item": items, "rating": 1.0})
    again = pd.DataFrame({"user": [" u0", "skipped"], "item": 0, "rating": [5, None]})
    table = read_ratings(pd.concat([frame, again]), SKIP)
    assert len(table["user"].cat.categories) == 1000
    assert table[:-1].astype({"user": str}).equals(frame[1:].reset_index(drop=True))
    assert table.iloc[-1].tolist() == ["u0", 0, 5]


def test_repeats_are_counted(save):
    tables = read_tables(save("1,1,2,200\n1,1,5,100\n1,2,3,100\n"))
    assert tables.ratings["rating"].tolist() == [2, 3]
    assert "1 repeated, replaced by the latest" in tables.summary.lines()[0]


EVENTS = "visitorid,itemid,event,qty\n1,1,view,1\n1,1,Purchase,2\n1,2,remove,1\n2,1,view,1\n"


def test_event_types_and_counts_multiply(save):
    options = ReadOptions(event_weights={"view": 1, "purchase": 5, "remove": 0})
    assert read_ratings(save(EVENTS), options).to_numpy().tolist() == [[1, 1, 11], [2, 1, 1]]


def test_event_types_without_weights(save):
    assert "all count as interest" in read_tables(save(EVENTS)).summary.warnings[0]
    with pytest.raises(InputError, match="line 3: the event 'Purchase' has no weight"):
        read_ratings(save(EVENTS), ReadOptions(event_weights={"view": 1}))


def test_counts_cannot_add_up_to_infinity(save):
    with pytest.raises(InputError, match="line 2: the count '1e308' is beyond"):
        read_ratings(save("user,item,count\n1,1,1e308\n1,1,1e308\n"))


def test_a_return_undoes_an_order(save):
    tables = read_tables(save("user,item,quantity,price\n1,1,2,9\n1,1,-2,9\n1,2,1,5\n"))
    assert tables.ratings.to_numpy().tolist() == [[1, 2, 1]]
    assert "add up to 0 or less" in tables.summary.warnings[0]


GUESTS = "Order ID,Customer ID,SKU\n" + "".join(f"{at},{at % 5}.0,a\n" for at in range(10))


@pytest.mark.parametrize("nobody", ["", " ", "NULL", "\\N"])
def test_a_row_with_an_order_and_no_user_is_a_guests(save, nobody):
    tables = read_tables(save(f"{GUESTS}20,{nobody},a\n20,{nobody},b\n21,{nobody},b\n"))
    assert tables.ratings["user"].tolist() == [0, 1, 2, 3, 4]
    assert tables.guests.groupby("order", sort=False)["item"].agg("".join).tolist() == ["ab", "b"]
    assert "3 by guests" in tables.summary.lines()[0]


def test_a_row_needs_a_user_or_an_order(save):
    assert len(read_ratings(save(f"{GUESTS},7,a\n"))) == 6
    with pytest.raises(InputError, match="line 12: the user is blank, and so is the Order ID"):
        read_ratings(save(f"{GUESTS},,a\n"))


def test_the_summary_tells_of_many_repeats(save):
    assert (
        "38% of the events are repeats"
        in read_tables(save(f"{GUESTS}1,1,b\n1,1,c\n1,1,d\n")).summary.lines()[1]
    )
    assert len(read_tables(save("user,item\n1,a\n1,b\n")).summary.lines()) == 1
