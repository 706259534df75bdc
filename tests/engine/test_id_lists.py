"""Users and items, in every form that a caller may name them."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from recsys import Recommender
from recsys.errors import IgnoredItemsWarning, InputError

ROWS = pd.DataFrame({"user": [7, 8], "item": [1, 2]})


@pytest.mark.parametrize(
    "users",
    [ROWS, ROWS["user"], ROWS.rename(columns={"user": "Customer ID"}), ROWS.set_index("user")],
)
def test_a_table_gives_its_users_where_users_are_meant(own_films, users):
    assert own_films.recommend_batch(users, 1).to_frame()["user"].tolist() == [7, 8]
    assert sorted(own_films.similar_users(1, among=users, measure="jaccard")["user"]) == [7, 8]
    own_films.update(remove_users=users)
    assert own_films.recommend_batch([1, 2, 7, 8], 1).to_frame()["user"].tolist() == [1, 2]


@pytest.mark.parametrize("items", [ROWS[["item"]], ROWS["item"]])
def test_items_are_never_taken_for_users(films, items):
    with pytest.raises(InputError, match="user"):
        films.update(remove_users=items)


def test_a_series_as_a_history(films):
    table = pd.DataFrame({"item": [77, 3], "rating": [5, 1]}, index=[4, 9])
    rated, liked = films.recommend(history={77: 5, 3: 1}), films.recommend(history=[77, 3])
    for series in (pd.Series({77: 5, 3: 1}), table.set_index("item")["rating"]):
        assert_frame_equal(films.recommend(history=series), rated)
    for series in (pd.Series([77, 3]), table["item"]):
        assert_frame_equal(films.recommend(history=series), liked)
    with pytest.raises(InputError, match="may hold items or ratings"):
        films.recommend(history=table["item"].rename("thing"))


def test_one_unknown_item_does_not_fail_a_basket(films, cli):
    for ask in (
        lambda basket: films.similar(basket),
        lambda basket: films.explain(item=3, history=basket),
        lambda basket: films.explain(item=3, similar_to=basket),
    ):
        with pytest.warns(IgnoredItemsWarning, match="999"):
            answer = ask([1, 999, 2])
        assert answer.attrs["ignored"] == [999]
        assert_frame_equal(answer, ask([1, 2]))
    basket = cli("recommend", films.path, "--history", "1,999,2")
    assert basket.out == cli("recommend", films.path, "--history", "1,2").out
    assert "ignored: unknown item '999'" in basket.err


@pytest.mark.parametrize("name", ["out.json", "out.csv", "out"])
def test_an_answer_can_be_excluded_from_the_next(films, cli, tmp_path, name):
    cli("recommend", films.path, 1, "-n", 3, "-o", tmp_path / name)
    rest = cli("recommend", films.path, 1, "-n", 2, "--exclude", tmp_path / name, "--format", "csv")
    assert rest.table["item"].tolist() == films.recommend(1, 5)["item"].tolist()[3:]


def test_ids_with_commas_between(films, cli):
    among = cli("similar", films.path, 1, "--among", "2,3", "--format", "csv")
    assert sorted(among.table["item"]) == [2, 3]
    assert cli("recommend", films.path, "--users", "7,8", "-n", 1).table["user"].tolist() == [7, 8]


def test_files_of_ids_have_the_models_own_columns(tmp_path, cli):
    rows = pd.DataFrame({"Kunde": [1, 1, 2, 2], "Artikel": [5, 6, 5, 7], "rating": [4, 5, 3, 2]})
    rows.to_csv(file := tmp_path / "rows.csv", index=False)
    options = {"user_column": "Kunde", "item_column": "Artikel", "method": "slope-one"}
    model = Recommender.build(tmp_path / "model", ratings=file, **options).path
    assert cli("predict", model, "--pairs", file).table["prediction"].tolist() == [4, 5, 3, 2]
    assert cli("recommend", model, "--users", file).table["item"].tolist() == [7, 6]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["recommend", 1, "--where", "comdy"], "no item matches --where 'comdy'"),
        (["similar", 1, "--among", "999"], "none of the candidates passes --among"),
        (["search", "zzz"], "no item matches 'zzz'"),
    ],
)
def test_an_empty_list_says_why(films, cli, arguments, reason):
    result = cli(arguments[0], films.path, *arguments[1:])
    assert (result.status, result.err) == (0, f"the list is empty: {reason}\n")
