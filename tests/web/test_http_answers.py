"""The service answers as the Python API does."""

import json
import sqlite3
import threading
from contextlib import closing
from urllib.parse import quote

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from recsys import Recommender, RecsysError
from recsys.web import caps
from tests.methods.known import MEASURES
from tests.web.running import bearer

WRITER = bearer("writer")


def rows(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def results(response):
    assert response.status_code == 200, response.text
    return response.json()["results"]


@pytest.mark.parametrize(
    ("path", "verb", "arguments"),
    [
        ("/items/1/similar", "similar", {"item": 1}),
        ("/items/1/similar", "similar", {"item": 1, "n": 3, "measure": "hybrid"}),
        ("/items/1/similar", "similar", {"item": 1, "measure": "pearson", "exclude": [2, 3]}),
        ("/items/1/similar", "similar", {"item": 1, "where": "space -classic"}),
        ("/items/1/similar", "similar", {"item": 1, "among": [3, 2, 999]}),
        ("/users/7/recommendations", "recommend", {"user": 7, "include_rated": True}),
        ("/users/0/recommendations", "recommend", {"user": 0, "fallback": True}),
        ("/users/7/similar", "similar_users", {"user": 7, "measure": "jaccard"}),
        ("/users/7/explanations/2", "explain", {"user": 7, "item": 2}),
        ("/items/1/explanations/2", "explain", {"similar_to": 1, "item": 2}),
        ("/search", "search", {"query": "time travel", "n": 4}),
    ],
)
def test_get_and_post_give_pythons_answer(http, films, path, verb, arguments):
    expected = rows(getattr(films, verb)(**arguments))
    options = {k: v for k, v in arguments.items() if k not in ("item", "user", "similar_to")}
    posted = {"recommend": "recommendations", "explain": "explanations"}.get(verb, verb)
    assert expected
    assert results(http.get(path, params=options)) == expected
    assert results(http.post(f"/{posted.replace('_', '-')}", json=arguments)) == expected


@pytest.mark.parametrize("method", MEASURES)
def test_every_method(http, films, method):
    how = {"method": method}
    best = results(http.get("/users/7/recommendations", params=how))
    assert best == rows(films.recommend(7, **how))
    predicted = http.get(f"/users/7/predictions/{best[0]['item']}", params=how).json()
    assert predicted == {"prediction": films.predict(7, best[0]["item"], **how)}


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ({"9": 5, "1": 2.5}, {9: 5, 1: 2.5}),
        ([[9, 5], [1, 2.5]], {9: 5, 1: 2.5}),
        ([9, "1"], [9, 1]),
    ],
)
def test_forms_of_a_history(http, films, sent, meant):
    answer = http.post("/recommendations", json={"history": sent})
    assert results(answer) == rows(films.recommend(history=meant))


def test_other_verbs(http, films):
    assert http.get("/items/1/term-vector").json() == films.term_vector(1)
    assert http.get("/find?text=the+matrix").json() == {"item": films.find("the matrix")}
    several = {"item": [1, 9], "tags": ["heist"]}
    assert results(http.post("/similar", json=several)) == rows(films.similar(**several))
    nothing_to_go_by = {"history": [], "item": 1, "method": "mlt"}
    assert http.post("/predictions", json=nothing_to_go_by).json() == {"prediction": None}
    assert http.get("/info").json().keys() == films.info().keys()


@pytest.mark.parametrize(
    ("path", "verb", "arguments", "parts"),
    [
        ("recommendations", "recommend_batch", {"n": 50}, 2),
        ("recommendations", "recommend_batch", {"users": [*range(30)], "method": "slope-one"}, 2),
        ("similar", "similar_batch", {"n": 3}, 1),
        ("predictions", "predict_batch", {"pairs": [[1, 2], ["nobody", 2], [7, 9]]}, 1),
    ],
)
def test_the_parts_of_a_batch_add_up(http, films, path, verb, arguments, parts):
    batch, got, start = getattr(films, verb)(**arguments), [], 0
    for _ in range(parts):
        answer = http.post(f"/batch/{path}", json=arguments | {"start": start})
        got, start = got + results(answer), answer.json()["next_start"]
    assert (got, start, answer.json()["unknown"]) == (rows(batch.to_frame()), None, batch.unknown)


@given(st.lists(st.integers(1, 60), min_size=1, max_size=5))
def test_pages_join_into_the_list(http, films, lengths):
    got, cursor = [], ""
    for n in lengths:
        answer = http.get("/users/7/recommendations", params={"n": n, "cursor": cursor})
        got += results(answer)
        if (cursor := answer.json()["next"]) is None:
            break
    assert got == rows(films.recommend(7, sum(lengths)))


def test_paging_repeats_and_skips_nothing_when_the_model_changes(connect, own_films):
    http = connect(own_films)
    first = http.get("/items/1/similar?n=3&measure=mlt").json()
    shown = [row["item"] for row in first["results"]]
    own_films.update(tags={150: list(own_films.term_vector(1))})
    now = own_films.similar(1, 6, measure="mlt")["item"].tolist()
    assert 150 in now[:3]
    params = {"n": 3, "measure": "mlt", "cursor": first["next"]}
    second = results(http.get("/items/1/similar", params=params))
    assert [row["item"] for row in second] == [item for item in now if item not in shown]


def test_any_id_can_stand_in_a_path(connect, tmp_path):
    ids = ["a/b", "a b", "50%2F", "é?#", "x/similar", "x/predictions/y", "recommendations", "007"]
    table = pd.DataFrame(
        [
            (user, item, 1 + (u * i) % 5, "tag")
            for u, user in enumerate(ids)
            for i, item in enumerate(ids)
            if u != i
        ],
        columns=["user", "item", "rating", "tag"],
    )
    rec = Recommender.build(
        tmp_path / "odd",
        ratings=table.drop(columns="tag"),
        tags=table[["item", "tag"]],
        method="mlt",
    )
    http = connect(rec)
    for id in ids:
        sent = quote(id, safe="")
        assert results(http.get(f"/items/{sent}/similar")) == rows(rec.similar(id))
        assert results(http.get(f"/users/{sent}/recommendations")) == rows(rec.recommend(id))
        prediction = http.get(f"/users/{sent}/predictions/{sent}").json()["prediction"]
        assert prediction == rec.predict(id, id)
    assert results(http.get("/items/a/b/similar")) == rows(rec.similar("a/b"))
    assert http.get("/users/007/recommendations?method=hybrid").status_code == 409


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/items/999/similar", None, 404, "unknown item '999'"),
        ("/users/nobody/recommendations", None, 404, "unknown user 'nobody'"),
        ("/nowhere", None, 404, "Not Found"),
        ("/update", None, 405, "Method Not Allowed"),
        ("/items/1/similar?n=-1", None, 400, "n: "),
        (f"/items/1/similar?n={caps.PAGE_LENGTH + 1}", None, 400, "1000"),
        ("/items/1/similar?limit=3", None, 400, "unknown option 'limit'"),
        ("/items/1/similar?item=2", None, 400, "twice"),
        ("/items/1/similar?exclude=2,3", None, 400, "exclude=1&exclude=2"),
        ("/items/1/similar?where=(a", None, 400, "not closed"),
        ("/items/1/similar?cursor=abc", None, 400, "cursor"),
        ("/items/1/similar?method=best", None, 400, "choose from hybrid"),
        ("/recommendations?n=3", {"history": [1]}, 400, "body"),
        ("/recommendations", {}, 400, "give a history"),
        ("/recommendations", {"history": [1], "n": True}, 400, "n: "),
        ("/recommendations", {"history": [1] * (caps.HISTORY_SIZE + 1)}, 400, "at most 2000"),
        ("/recommendations", b'{"history": {"1": NaN}}', 400, "finite"),
        ("/recommendations", b'{"history": ["\\ud800"]}', 400, "Invalid JSON"),
        ("/recommendations", b"[" * 10_000, 400, "Invalid JSON"),
        ("/recommendations", b" " * (caps.BODY_BYTES + 1), 413, "at most"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_are_json_and_name_the_cause(http, path, body, status, cause):
    content = json.dumps(body) if isinstance(body, dict) else body
    answer = http.request("GET" if body is None else "POST", path, content=content)
    assert answer.status_code == status
    assert cause in answer.json()["error"]


def test_no_request_names_a_file(connect, own_films, tmp_path):
    http, file = connect(own_films), tmp_path / "rows.csv"
    file.write_text("user,item,rating,tag\n1,138,5,x\n")
    fields = ["ratings", "items", "tags", "add_tags", "remove_ratings", "remove_users"]
    for path, field in [*(("/update", field) for field in fields), ("/batch/predictions", "pairs")]:
        answer = http.post(path, json={field: str(file)}, headers=WRITER)
        assert answer.status_code == 400
        assert answer.json()["error"].startswith(f"{field}: Input should be")
    assert own_films.info()["pending_changes"] == 0


def gauges(http):
    families = text_string_to_metric_families(http.get("/metrics").text)
    return {family.name: family.samples[0].value for family in families if family.type == "gauge"}


def test_updates_and_rebuilds_show_at_once(connect, own_films, tmp_path):
    http = connect(own_films)
    change = {
        "items": [{"item": "new", "title": "New"}],
        "tags": {"new": ["space", "rebellion"]},
        "ratings": [["ann", "new", 5], ["ann", 9, 4]],
        "remove_users": [7],
    }
    assert http.post("/update", json=change, headers=WRITER).json() == {"changes": 5}
    assert results(http.get("/users/ann/recommendations")) == rows(own_films.recommend("ann"))
    assert http.get("/users/7/recommendations").status_code == 404
    half_wrong = {"ratings": [["bob", 1, 5]], "remove_items": ["nothing"]}
    assert http.post("/update", json=half_wrong, headers=WRITER).status_code == 404
    assert gauges(http)["recsys_pending_changes"] == 5

    own_films.rebuild(neighbours=3, method="mlt")
    assert results(http.get("/users/1/recommendations")) == rows(own_films.recommend(1))
    assert gauges(http)["recsys_last_rebuild_ok"] == 1
    with pytest.raises(RecsysError):
        own_films.rebuild(ratings=tmp_path / "missing.csv")
    figures, health = gauges(http), http.get("/health").json()
    assert (figures["recsys_pending_changes"], figures["recsys_last_rebuild_ok"]) == (0, 0)
    assert (health["status"], health["last_rebuild"]["ok"]) == ("ok", False)


def test_a_damaged_model_is_503_without_its_path(connect, own_films):
    http, manifest = connect(own_films), own_films.path / "manifest.json"
    whole = manifest.read_text()
    manifest.write_text("{")
    for path in ("/health", "/items/1/similar"):
        answer = http.get(path)
        assert answer.status_code == 503
        assert own_films.path.name not in answer.text
    assert gauges(http)["recsys_model_up"] == 0
    manifest.write_text(whole)
    assert results(http.get("/items/1/similar"))


def test_a_locked_log_does_not_stop_the_event_loop(connect, own_films):
    http, answers = connect(own_films), []
    asking = threading.Thread(target=lambda: answers.append(http.get("/items/1/similar")))
    with closing(sqlite3.connect(own_films.path / "changes.sqlite")) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        asking.start()
        asking.join(0.2)
        assert http.get("/openapi.json").status_code == 200
        assert not answers
    asking.join()
    assert results(answers[0])


def test_a_full_queue_turns_away_only_slow_questions(http, monkeypatch):
    monkeypatch.setattr(caps, "WAITING", 0)
    refused = http.get("/users/7/recommendations?method=slope-one")
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    assert results(http.get("/users/7/recommendations"))
