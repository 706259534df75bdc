"""Filters, search and titles."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys import Recommender
from recsys.errors import InputError, UnknownIdError

TAGS = {
    1: ["Time Travel", "sci-fi", "comedy"],
    2: ["sci-fi", "horror"],
    3: ["comedy", "1984", "AND"],
    4: ["horror", "comedy", "a:b"],
    5: ["travel", "cafe\u0301"],
}
ITEMS = {
    "item": [1, 2, 3, 4, 5],
    "title": [
        "Back Again (1985)",
        "Alien: Rising (1979)",
        "Amélie's Café (2001)",
        "Matrix, The (1999)",
        "Time Again (1990)",
    ],
    "price": [9.5, -1, 20, None, 10],
    "in_stock": [True, False, True, False, True],
    "Brand Name": ["Acme", "acme Ltd", None, "Zed", "Zed"],
    "added": ["2024-01-05 10:30:00", "2024-01-06", "2023-12-31", "2024-02-01", None],
}


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    tags = pd.DataFrame(
        [(item, tag) for item in TAGS for tag in TAGS[item]], columns=["item", "tag"]
    )
    return Recommender.build(
        tmp_path_factory.mktemp("shelf"), tags=tags, items=pd.DataFrame(ITEMS), method="mlt"
    )


def matching(shelf, where):
    return set(shelf.recommend(history=[], where=where)["item"])


@pytest.mark.parametrize(
    ("where", "items"),
    [
        ("", {1, 2, 3, 4, 5}),
        ("*:*", {1, 2, 3, 4, 5}),
        ("COMEDY", {1, 3, 4}),
        ("comedy horror", {4}),
        ("+comedy && !horror", {1, 3}),
        ('"time travel" -horror', {1}),
        ("“time travel”", {1}),
        ("time\\ travel", {1}),
        ("-horror", {1, 3, 5}),
        ("NOT (horror OR comedy)", {5}),
        ("sci-fi OR comedy -horror", {1, 3}),
        ("travel OR comedy AND horror", {4, 5}),
        ("travel OR -comedy", {2, 5}),
        ('1984 "AND"', {3}),
        ('"a:b"', {4}),
        ("genre:horror tags:comedy", {4}),
        ("sci*", {1, 2}),
        ("western", set()),
        ("CAFÉ", {5}),
        ("year:[1990 TO 1999]", {4, 5}),
        ("year:{1990 TO 2001]", {3, 4}),
        ("Year: 1985", {1}),
        ("year:(1985 OR 1979) comedy", {1}),
        ("price:-1", {2}),
        ("price:<10", {1, 2}),
        ("price:>=10", {3, 5}),
        ("-price:*", {4}),
        ("in_stock:true", {1, 3, 5}),
        ("in_stock:false comedy", {4}),
        ("brand_name:ACME", {1}),
        ('"Brand Name":"acme ltd"', {2}),
        ("brand_name:ac*", {1, 2}),
        ("added:2024-01-05", {1}),
        ("added:[2024-01-01 TO 2024-01-05]", {1}),
        ("added:>2024-01-05T10:30:00", {2, 4}),
        ("added:2024-01", {1, 2}),
        ("title:again", {1, 5}),
    ],
)
def test_where(shelf, where, items):
    assert matching(shelf, where) == items


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ('"time travel', "quote is not closed"),
        ("(comedy", "not closed"),
        ("comedy)", r"has no \("),
        ("comedy OR", "missing"),
        ("OR comedy", "missing"),
        ("colour:red", "unknown column 'colour'.*price"),
        ("year:soon", "takes a number"),
        ("year:[1990 1999]", "low TO high"),
        ("in_stock:maybe", "true or false"),
        ("brand_name:[a TO b]", "no range"),
        ("comedy~2", "not supported"),
        ("co*dy", "can only end"),
        ("a " * 300, "clauses"),
        ("(" * 100, "deep"),
        ("a" * 20_000, "longer"),
    ],
)
def test_a_broken_query_names_the_cause(shelf, where, cause):
    with pytest.raises(InputError, match=cause):
        matching(shelf, where)


formulas = st.recursive(
    st.sampled_from(["comedy", "horror", "sci-fi", "travel"]).map(
        lambda tag: (tag, {item for item in TAGS if tag in TAGS[item]})
    ),
    lambda part: (
        part.map(lambda a: (f"-({a[0]})", TAGS.keys() - a[1]))
        | st.tuples(part, part).map(lambda ab: (f"({ab[0][0]}) ({ab[1][0]})", ab[0][1] & ab[1][1]))
        | st.tuples(part, part).map(
            lambda ab: (f"({ab[0][0]}) OR ({ab[1][0]})", ab[0][1] | ab[1][1])
        )
    ),
    max_leaves=8,
)


@given(formulas)
def test_operators_are_those_of_sets(shelf, formula):
    assert matching(shelf, formula[0]) == formula[1]


pieces = [
    "year",
    "added",
    "title",
    "price",
    " TO ",
    " OR ",
    "NOT ",
    "2024-13",
    "9999",
    "1e999",
    *' :"()[]{}*-+\\<=é\0',
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(pieces), max_size=7).map("".join))
def test_any_text_is_answered_or_refused(shelf, text):
    try:
        assert set(shelf.search(text, where=text)["item"]) <= TAGS.keys()
    except InputError as error:
        assert "\n" not in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    ("query", "items"),
    [
        ("time travel", [1, 5]),
        ("time", [5, 1]),
        ("again OR horror", [1, 5, 2, 4]),
        ("amelies cafe", [3]),
        ("Alien: Rising (1979)", [2]),
        ("matr*", [4]),
        ("again -comedy", [5]),
        ("comedy year:>1990", [3, 4]),
    ],
)
def test_search(shelf, query, items):
    assert shelf.search(query)["item"].tolist() == items


def test_titles_stand_for_ids(shelf, cli):
    assert [shelf.find(text) for text in ("2", "the matrix", "Back Again (1985)", "amelies")] == [
        2,
        4,
        1,
        3,
    ]
    for text, message in [
        ("again", "2 items match.*Back Again"),
        ("matrx", "did you mean 4 Matrix"),
        ("1999", "unknown"),
    ]:
        with pytest.raises(UnknownIdError, match=message):
            shelf.find(text)
    assert cli("similar", shelf.path, "the matrix").out == cli("similar", shelf.path, 4).out
