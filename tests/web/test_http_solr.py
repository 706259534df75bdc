"""`recsys serve --solr`, on a real Solr."""

import pytest
from playwright.sync_api import expect

from scripts.benchmarks.local_solr import LocalSolr
from tests.web.browsing import choose, expect_list
from tests.web.running import bearer, running, serve

pytestmark = pytest.mark.slow


def test_it_serves_what_is_published(solr_prefix, films, tmp_path, visit):
    with LocalSolr(solr_prefix) as solr:
        films.publish(solr.url("films"), shards=1, replicas=1)
        with running(
            serve("--solr", solr.url("films")), tmp_path, RECSYS_WRITE_TOKEN="w"
        ) as service:
            http = service.http
            for answer, expected in [
                (http.get("/items/1/similar?n=3"), films.similar(1, 3)),
                (http.get("/search?query=heist&n=3"), films.search("heist", 3)),
                (
                    http.post("/recommendations", json={"history": [1, 9], "n": 3}),
                    films.recommend(history=[1, 9], n=3),
                ),
            ]:
                rows = answer.raise_for_status().json()["results"]
                assert [row["title"] for row in rows] == expected["title"].tolist()
                assert [row["score"] for row in rows] == pytest.approx(expected["score"], rel=1e-4)
            assert "recsys_model_up 1.0" in http.get("/metrics").text
            assert http.get("/items/999/similar").status_code == 404
            assert http.get("/users/7/recommendations", headers=bearer("w")).status_code == 409
            assert http.post("/similar", json={"item": [1, 999]}).json()["ignored"] == [999]
            assert http.post("/update", json={}, headers=bearer("w")).status_code == 409

            page = visit(service.url)
            choose(page, "95", films.item(95)["title"])
            expect_list(page, "similar", films.similar(95, 8))
            page.locator("#opened").get_by_label("5 of 5").click()
            page.locator("#filter").fill("time travel, 1990s")
            page.get_by_label("At most two").select_option("tag")
            options = {"where": '"time travel" year:[1990 TO 1999]', "limit_per": {"tag": 2}}
            expect_list(page, "for-you", films.recommend(n=8, history={95: 5}, **options))
            expect(page.get_by_label("Variety")).to_be_hidden()
            expect(page.get_by_text("Why this?")).to_have_count(0)

            solr.kill(0)
            for path in ("/health", "/items/1/similar"):
                answer = http.get(path)
                assert answer.status_code == 503
                assert str(solr.ports[0]) not in answer.text
