"""Search as people type."""

import random
import re
from math import log

import pandas as pd
import pytest

from recsys import Recommender
from recsys.errors import InputError

TITLES = [
    "Godfather, The (1972)", "Godfather: Part II, The (1974)", "Forrest Gump (1994)",
    "Spider-Man (2002)", "X-Men (2000)", "Batman (1989)", "Dark Knight Rises, The (2012)",
    "Dark Knight, The (2008)", "Knocked Up (2007)", "Up (2009)", "Some Like It Hot (1959)",
    "It (2017)", "LUNCH BAG RED", "DO NOT TOUCH DOOR HANGER", "Heat (1972)", "Heat (1995)",
    "Heat, The (2013)", "Mission: Impossible (1996)", "Pride & Prejudice (2005)",
    "Seven (a.k.a. Se7en) (1995)", "Amélie (2001)",
]  # fmt: skip


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    items = pd.DataFrame({"item": range(len(TITLES)), "title": TITLES})
    items.loc[2, "description"] = "A man runs across America and fishes for shrimps"
    items.loc[[2, 9], "cast"] = ["Tom Hanks, Ed Asner", "Ed Asner"]
    likes = pd.DataFrame({"user": range(9), "item": [15] * 5 + [6] * 4})
    tags = pd.DataFrame({"item": [5, 7], "tag": ["super hero", "Gotham"]})
    return Recommender.build(
        tmp_path_factory.mktemp("shelf"), items=items, ratings=likes, tags=tags
    )


@pytest.mark.parametrize(
    ("typed", "item"),
    [
        *[("godfater", 0), ("forest gump", 2), ("gotahm", 7)],  # typos
        *[("spiderman", 3), ("xmen", 4), ("bat man", 5), ("superhero", 5)],  # joined and split
        *[("lunch bags", 12), ("running shrimp", 2), ("hanks", 2)],  # stems, and other columns
        *[("godf", 0), ("dark knight ri", 6), ("Godfather (19", 0)],  # as one types
        *[("the dark knight", 7), ("the godfather", 0), ("up", 9), ("it", 11)],  # exact titles
        *[("heat", 15), ("heat 1972", 14), ("the heat", 16), ("dark", 6)],  # and popularity
        *[("DO NOT TOUCH", 13), ("mission:impossible", 17), ("pride and prejudice", 18)],
        *[("se7en", 19), ("amelie", 20), ("godfater year:>1973", 1), ("knight -rises", 7)],
    ],
)
def test_the_first_hit(shelf, typed, item):
    assert shelf.search(typed)["title"][0] == TITLES[item]


def test_all_words_must_match_and_typos_come_only_where_none_do(shelf):
    assert shelf.search("dark gump").empty
    assert set(shelf.search("heat ")["item"]) == {14, 15, 16}
    with pytest.raises(InputError, match="unknown column 'colour'"):
        shelf.search("colour:red")
    with pytest.raises(InputError, match="cannot read the query"):
        shelf.search("knight -rises (")


def test_a_description_scores_by_bm25(tmp_path):
    texts = ["tea tea pot", "tea cup with gold rim", "pot", "cup"]
    rec = Recommender.build(tmp_path, items=pd.DataFrame({"item": range(4), "description": texts}))
    idf, mean_length = log(1 + (4 - 2 + 0.5) / (2 + 0.5)), 9 / 4  # `with` is a stop word
    expected = [
        0.25 * idf * count / (count + 1.2 * (0.25 + 0.75 * length / mean_length))
        for count, length in ((2, 3), (1, 4))
    ]
    assert rec.search("tea")["score"].tolist() == pytest.approx(expected)


def test_live_changes_show_at_once(own_films):
    other, memento = Recommender.open(own_films.path), own_films.find("Memento")
    assert other.search("memento")["item"].tolist() == [memento]
    own_films.update(items={memento: {"title": "Polaroids"}, 900: {"title": "Memento Mori"}})
    assert other.search("memento")["item"].tolist() == [900]
    assert other.search("polaroid")["item"].tolist() == [memento]
    own_films.update(add_tags={1: "polaroid"}, remove_items=[900])
    assert other.search("polaroid")["item"].tolist() == [memento, 1]
    assert other.search("polaroid", where="year:<1990")["item"].tolist() == [1]
    assert other.search("mori").empty


@pytest.mark.slow
def test_famous_films_are_found_by_their_titles(shared, tmp_path):
    folder = shared / "data/ml-latest-small"
    rec, luck = Recommender.build(tmp_path, folder, method="mlt"), random.Random(2013)
    famous = pd.read_csv(folder / "ratings.csv")["movieId"].value_counts().index[:500]
    titles = pd.read_csv(folder / "movies.csv").set_index("movieId")["title"][famous]
    spoken = titles.str.replace(r"(?<=.) \(.*", "", regex=True).str.lower()
    spoken = spoken.str.replace(r"(.*), (the|an?)$", r"\2 \1", regex=True)

    def with_a_typo(text):
        at = luck.choice([found.start() for found in re.finditer(r"\w", text)])
        own, following, letter = text[at], text[at + 1 : at + 2], luck.choice("etaoinshr")
        slips = following, letter + following, letter + own + following, following + own
        return text[:at] + luck.choice(slips) + text[at + 2 :]

    def share(queries, n):
        return (
            sum(item in rec.search(text, n)["item"].tolist() for item, text in queries.items())
            / 500
        )

    assert share(titles, 1) >= 0.99
    assert share(spoken, 1) >= 0.99
    assert share(spoken.map(with_a_typo), 3) >= 0.95
