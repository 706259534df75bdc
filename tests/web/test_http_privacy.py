"""What a caller without a token can learn about users and about the shop."""

import numpy as np
import pandas as pd
import pytest

from recsys import Recommender
from recsys.datasets import sample_folder

SECRETS = list(range(901, 907))  # items that one person rated, and that share no tag
TWIN = 910


def with_secrets(folder, rating=5):
    ratings, tags, items = (
        pd.read_csv(sample_folder() / f"{name}.csv") for name in ("ratings", "tags", "movies")
    )
    theirs = pd.DataFrame({"user": 9999, "item": [50, *SECRETS], "rating": 5.0, "timestamp": 0})
    theirs.loc[1, "rating"] = rating
    own_tags = pd.DataFrame({"item": [*SECRETS, TWIN], "tag": [*"abcdef", "a"]})
    return Recommender.build(
        folder,
        ratings=pd.concat([ratings, theirs[ratings.columns]]),
        tags=pd.concat([tags, own_tags]),
        items=pd.concat([items, own_tags[["item"]]]).assign(supplier_cost=3, price=5, margin=2),
    )


@pytest.fixture(scope="module")
def rec(tmp_path_factory):
    return with_secrets(tmp_path_factory.mktemp("secrets"))


@pytest.fixture(scope="module")
def visitor(connect, rec):
    return connect(rec, token=None, public_columns=["Margin"])


def scores(http, path, **body):
    response = http.post(path, json=body)
    assert response.status_code == 200, response.text
    return {row["item"]: row["score"] for row in response.json()["results"]}


def test_a_rare_item_counts_by_its_content_alone(visitor, connect, rec):
    question = {"item": 901, "measure": "hybrid", "n": 1000}
    assert scores(connect(rec), "/similar", **question).keys() >= {50, *SECRETS[1:]}
    assert list(scores(visitor, "/similar", **question)) == [TWIN]
    assert not scores(visitor, "/similar", item=50, measure="hybrid", among=SECRETS)
    for source in ({"item": 902}, {"tags": ["b"]}, {"item": TWIN}):
        assert scores(visitor, "/similar", measure="hybrid", **source).keys() <= {901, 902}
    batch = visitor.post("/batch/similar", json={"measure": "hybrid", "among": SECRETS}).json()
    assert {row["item"] for row in batch["results"]} == {TWIN}


def test_no_history_lifts_a_rare_item(visitor):
    lists = [
        scores(visitor, "/recommendations", history=[item], among=SECRETS[2:])
        for item in (1, 50, 902)
    ]
    assert lists[0] == lists[1] == lists[2]
    parts = visitor.post("/explanations", json={"history": [50, 902], "item": 903}).json()
    assert [part["reason"] for part in parts["results"]] == ["prior"]
    assert set(scores(visitor, "/recommendations", history=[], among=SECRETS).values()) == {0}


def test_a_prediction_does_not_give_away_a_single_rating(connect, tmp_path):
    def predictions(http):
        bodies = ({"history": {"1": 4, "902": 5}, "item": item} for item in (901, 903))
        return np.array(
            [http.post("/predictions", json=body).json()["prediction"] for body in bodies]
        )

    other = with_secrets(tmp_path, rating=0.5)
    told, hidden = (np.ptp(predictions(connect(other, token=token))) for token in ("reader", None))
    assert told > 0.4
    assert hidden < told / 3


def test_common_items_keep_their_links(visitor, connect, rec):
    question = {"history": [1, 20], "among": list(range(1, 156))}
    assert scores(visitor, "/recommendations", **question) == scores(
        connect(rec), "/recommendations", **question
    )


def test_related_items_show_nobodys_taste_to_anyone(rec):
    assert rec.similar(901, 1000)["item"].tolist() == [TWIN]
    assert rec.similar(50, among=SECRETS).empty


def test_only_public_columns_can_be_filtered_by(visitor, connect, rec):
    for path in ("/items/1/similar?where=", "/search?query=", "/search?query=a&where="):
        for query, status in (
            ("price:5 year:* margin:2", 200),
            ("supplier_cost:[0 TO 4]", 401),
            ("a OR -(SupplierCost:x)", 401),
            ("nothing:1", 400),
        ):
            assert visitor.get(path + query).status_code == status
    assert connect(rec).get("/search?query=supplier_cost:3").json()["results"]
    for path in ("/info", "/search?query=nothing:1"):
        assert "supplier" not in visitor.get(path).text
    assert "supplier_cost" in connect(rec).get("/info").text


def test_large_ids_reach_javascript_whole(connect, tmp_path):
    large = 2**53 + 1
    ratings = {large: {1: 4, large: 5, 3: 1}, 2: {1: 3, large: 4, 3: 1}, 3: {1: 4}}
    http = connect(Recommender.build(tmp_path, ratings=ratings))
    lists = http.post("/batch/recommendations", json={"include_rated": True}).json()["results"]
    assert {row["user"] for row in lists} == {2, 3, str(large)}
    assert {row["item"] for row in lists} == {1, 3, str(large)}
    assert http.get(f"/find?text={large}").json() == {"item": str(large)}
    basket = http.post("/recommendations", json={"history": [str(large), large + 2]}).json()
    assert basket["ignored"] == [str(large + 2)]
