"""Fields, rules, `rank` and `audience` over HTTP."""

import json

import pytest

from recsys.errors import InputError
from tests import outfitter

RULES = {"limit_per": {"brand": 4}, "diversity": 0.3, "boost": {"price:<=30": 1.5}, "pin": [7, 8]}
IN_A_URL = "limit_per=brand=4&diversity=0.3&boost=price:<=30=1.5&pin=7&pin=8"


@pytest.fixture(scope="module")
def rec(tmp_path_factory):
    return outfitter.build(tmp_path_factory.mktemp("outfitter"))


def test_rules_hold_across_pages(rec, connect):
    http, rows, cursor = connect(rec), [], ""
    while cursor is not None:
        page = http.get(f"/users/3/recommendations?n=7&{IN_A_URL}&cursor={cursor}").json()
        rows, cursor = rows + page["results"], page["next"]
    assert len(rows) > 21
    assert rows == rec.recommend(3, 1000, **RULES).to_dict("records")
    assert http.post("/recommendations", json={"user": 3, **RULES}).json()["results"] == rows[:10]


def test_fields_are_json_with_null_for_a_blank(rec, connect):
    http, fields = connect(rec), ["brand", "added", "stock", "tags"]
    table = rec.recommend(3, 400, fields=fields)
    expected = json.loads(table[fields].to_json(orient="records", date_format="iso", date_unit="s"))
    for answer in (
        http.get("/users/3/recommendations?n=400&fields=brand,added&fields=stock,tags"),
        http.post("/batch/recommendations", json={"users": [3], "n": 400, "fields": fields}),
    ):
        assert [
            {name: row[name] for name in fields} for row in answer.json()["results"]
        ] == expected
    ranked = http.post("/rank", json={"items": ["x", 5], "user": 3, "fields": fields}).json()
    assert ranked["results"][1] == dict.fromkeys(["score", "title", *fields]) | {"item": "x"}


def test_private_columns_and_audiences_need_the_token(rec, connect):
    anyone, reader = connect(rec, token=None), connect(rec)
    for path in (
        *(f"/items/5/similar?{option}" for option in ("fields=stock", "limit_per=stock=1")),
        *(f"/items/5/similar?{option}" for option in ("same=stock", "boost=stock:1=2")),
        "/items/5/explanations/6?boost=stock:1=2",
        "/items/5/audience",
    ):
        assert (reader.get(path).status_code, anyone.get(path).status_code) == (200, 401)
    assert anyone.post("/rank", json={"items": [5], "user": 3}).status_code == 401
    assert reader.get("/items/5").json().keys() - anyone.get("/items/5").json() == {
        "stock",
        "added",
    }
    assert reader.get("/items/5/audience").json()["results"] == rec.audience(5).to_dict("records")


def test_only_a_named_origin_may_read_answers_and_errors(rec, connect):
    def allowed(http, origin, path="/popular"):
        return http.get(path, headers={"Origin": origin}).headers.get("Access-Control-Allow-Origin")

    site, http = "https://shop.example", connect(rec, allowed_origins=["https://Shop.example:443/"])
    assert allowed(http, site) == allowed(http, site, "/items/gone") == site
    assert allowed(http, "https://other.example") is allowed(connect(rec), site) is None
    with pytest.raises(InputError, match="a scheme and a host"):
        connect(rec, allowed_origins=["shop.example"])


def test_metrics_count_empty_and_fallback_lists(rec, connect):
    http = connect(rec)
    for path in [
        "/popular",
        "/popular?where=nothing",
        *["/users/x/recommendations?fallback=true"] * 2,
    ]:
        http.get(path)
    assert [
        line for line in http.get("/metrics").text.splitlines() if "answers_total{" in line
    ] == [
        'recsys_empty_answers_total{route="/popular"} 1.0',
        'recsys_fallback_answers_total{route="/users/{user}/recommendations"} 2.0',
    ]
