"""The page, in Chromium. test_http_solr.py has it on Solr."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from recsys import Recommender
from recsys.datasets import sample_folder
from tests import gifts
from tests.web.browsing import PHONE, choose, expect_list
from tests.web.running import running, serve

pytestmark = pytest.mark.slow

TITLE = '<img src=x onerror="window.broken=1">Zebra & <b>Co</b>'
TAG = '<script>window.broken=1</script>"\\,'
BIG_ID = 2**53 + 1


@pytest.fixture(scope="module")
def model(films, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "films"
    films.backup(path)
    rec = Recommender.open(path)
    rec.update(
        items={BIG_ID: {"title": TITLE, "url": "javascript:window.broken=1", "plot": TITLE}},
        tags={BIG_ID: [TAG, "space", "rebellion", "space opera"]},
        add_tags={1: [TAG]},
    )
    return rec


@pytest.fixture(scope="module")
def url(model):
    with running(serve(model.path), model.path.parent) as service:
        yield service.url


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    rec = Recommender.build(
        tmp_path_factory.mktemp("shop") / "m", sample_folder().with_name("shop")
    )
    with running(serve(rec.path), rec.path.parent) as service:
        yield rec, service.url


@pytest.fixture
def site(tmp_path):
    """Another origin, with a page and an image."""
    (folder := tmp_path / "site").mkdir()
    (folder / "a.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def for_you(model, history, **options):
    return model.recommend(n=8, history=history, **options)


def test_search_rate_and_ask_why(visit, url, model):
    page, memento, alien = visit(url), model.find("Memento"), model.find("Alien")
    expect(page.locator("#for-you h2")).to_have_text("Popular now")
    expect_list(page, "for-you", model.popular(8))
    choose(page, "memen", "Memento (2000)")
    expect_list(page, "similar", model.similar(memento, 8))
    page.locator("#opened").get_by_label("5 of 5").click()
    expect(page.locator("#original .lead")).to_contain_text("these tie")
    expect(page.locator("#original .card").first).to_contain_text("Predicted rating 5.0")
    choose(page, "alien", "Alien (1979)")
    page.locator("#opened").get_by_label("4 of 5").click()
    history = {memento: 5, alien: 4}
    expect_list(page, "for-you", best := for_you(model, history))
    expect_list(page, "original", for_you(model, history, method="mlt"))

    page.locator("#for-you summary").first.click()
    parts = model.explain(item=best["item"][0], history=history)["contribution"]
    shown = [f"{part:+.2f}".replace("-", "\N{MINUS SIGN}") for part in sorted(parts, key=abs)[::-1]]
    expect(page.locator("#for-you .part")).to_have_text(shown)
    page.get_by_label("Remove Alien").click()
    expect_list(page, "for-you", for_you(model, {memento: 5}))
    expect(page.locator("#opened [aria-pressed=true]")).to_have_count(0)


def test_a_reload_and_the_back_button_lose_nothing(visit, url, model):
    page, memento = visit(url), model.find("Memento")
    choose(page, "memento", "Memento (2000)")
    page.locator("#opened").get_by_label("5 of 5").click()
    page.locator("#facets").get_by_role("button", name="thriller").click()
    for go in (
        page.reload,
        lambda: (choose(page, "alien", "Alien (1979)"), page.go_back(), page.go_back()),
    ):
        go()
        expect(page.locator("#opened h2")).to_have_text("Memento (2000)")
        expect(page.locator("#filter")).to_have_value("thriller")
        expect_list(page, "for-you", for_you(model, {memento: 5}, where="thriller"))


def test_filters_as_people_type_them(visit, url, model):
    page = visit(url)
    for typed, where in {
        "time travel comedy": '"time travel" comedy',
        "comedy, romance": "comedy romance",
        "1990-1999": "year:[1990 TO 1999]",
        "Sci-Fi before 1980": "sci-fi year:<1980",
        '"time travel" -comedy, 1980s': '"time travel" -comedy year:[1980 TO 1989]',
        "godfather": "title:godfather",
    }.items():
        page.locator("#filter").fill(typed)
        expect_list(page, "for-you", for_you(model, [], where=where))
    for typed, cause in {
        "under 20": "needs prices",
        "comedy xyzzy": "matches “xyzzy”",
        "(oops": "not closed",
        "horror, pixar": "passes the filter",
    }.items():
        page.locator("#filter").fill(typed)
        expect(page.locator("#for-you .problem")).to_contain_text(cause)
    page.locator("#filter").fill("")
    expect_list(page, "for-you", for_you(model, []))
    for name in ("comedy", "1980s", "adventure", "1990s"):
        page.locator("#facets").get_by_role("button", name=name).click()
    expect_list(page, "for-you", for_you(model, [], where="comedy adventure year:[1990 TO 1999]"))


def test_search_takes_an_id_and_has_more(visit, url, model):
    page = visit(url)
    page.locator("#search").fill("95")
    expect(page.locator("#found .title").first).to_have_text(model.item(95)["title"])
    page.locator("#search").fill("comedy")
    expect_list(page, "found", model.search("comedy", 8))
    page.locator("#found").get_by_role("button", name="Show more").click()
    expect_list(page, "found", model.search("comedy", 16))


def test_markup_stays_text(visit, url):
    page = visit(url)
    choose(page, "zebra", TITLE)
    page.locator("#opened").get_by_label("5 of 5").click()
    expect(page.locator("#history")).to_contain_text(TITLE)
    page.locator("#opened").get_by_role("button", name=TAG).click()
    expect(page.locator("#for-you .title")).to_have_text(["Star Wars (1977)"])
    page.locator("#for-you summary").click()
    expect(page.locator("#for-you .reasons")).to_contain_text(TITLE)
    assert page.locator("main :is(img, script, b, [href^=javascript])").count() == 0
    assert page.evaluate("window.broken") is None


def test_by_keyboard_alone(visit, url, model):
    page, liked = visit(url), model.popular(1)["item"][0]
    for key in ["Tab", "Enter", "Tab", "Tab", *["ArrowRight"] * 4, "Enter"]:
        page.keyboard.press(key)
    expect_list(page, "for-you", for_you(model, {liked: 5}))
    expect(page.locator("#for-you .rating button").first).to_be_focused()
    expect(page.get_by_role("status")).to_contain_text(for_you(model, {liked: 5})["title"][0])
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#for-you .reasons").first).to_contain_text("you gave 5 to")


def test_an_answer_that_hangs_shows_nothing_of_the_last_item(visit, url, model):
    page, held = visit(url), []
    choose(page, "memento", "Memento (2000)")
    expect_list(page, "similar", similar := model.similar(model.find("Memento"), 8))
    page.route("**/*", lambda route: held.append(route))
    page.locator("#similar .title").first.click()
    expect(page.locator("#opened")).to_have_text("Loading…")
    expect(page.locator("#similar .title")).to_have_count(0)
    expect(page.locator("#opened")).to_contain_text("took too long")
    page.unroute("**/*")
    expect(page.locator("#opened h2")).to_have_text(similar["title"][0])


def test_it_outlasts_a_stop_of_the_service(visit, model, tmp_path):
    with running(serve(model.path), tmp_path) as service:
        page = visit(service.url)
    page.locator("#for-you").get_by_label("5 of 5").first.click()
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    expect(page.get_by_role("status")).to_be_empty()
    with running([*serve(model.path), "--port", service.url.rpartition(":")[2]], tmp_path):
        expect_list(page, "for-you", for_you(model, {model.popular(1)["item"][0]: 5}))
        expect(page.locator("#outage")).to_be_empty()


def test_a_shops_cards_and_rules(visit, shop):
    page, rec = visit(shop[1]), shop[0]
    choose(page, "00106", "Moka pot")
    for text in ("29.00", "out of stock", "Brews three cups"):
        expect(page.locator("#opened")).to_contain_text(text)
    for _ in range(3):  # and undo, and again
        page.locator("#opened .rating button").click()
    expect(page.locator("#for-you .lead")).to_have_text("Because you bought:")
    page.locator("#filter").fill("under 20, in stock")
    options = {"where": "price:<20 in_stock:true"}
    expect_list(page, "for-you", for_you(rec, ["00106"], **options))

    page.get_by_label("At most two").select_option("brand")
    page.get_by_label("Boost").select_option("on sale")
    page.get_by_label("Variety").fill("0.3")
    page.get_by_label("Like the open item").select_option("category")
    choose(page, "inner tube", "Inner tube")
    page.get_by_role("button", name="Pin to the top").click()
    options |= {"limit_per": {"brand": 2}, "boost": {"on_sale:true": 3}, "diversity": 0.3}
    expect_list(page, "for-you", for_you(rec, ["00106"], pin="00601", **options))
    expect_list(page, "similar", rec.similar("00601", 8, same="category", **options))
    page.locator("#for-you summary").first.click()
    expect(page.locator("#for-you .reasons").first).to_contain_text("pinned")


def test_on_a_phone_the_effect_is_in_view_and_targets_are_large(visit, url, shop):
    for address in (url, shop[1]):
        page = visit(address, **PHONE)
        page.get_by_text("Filters and rules").tap()
        page.locator("#for-you .title").first.tap()
        page.locator("#opened .rating button").last.tap()
        expect(page.locator("#dock")).to_be_in_viewport(ratio=1)
        expect(page.locator("#for-you h2")).to_have_text("For you")
        expect(page.locator("#dock")).to_contain_text(
            page.locator("#for-you .title").first.inner_text()
        )
        sizes = page.locator(":is(a, button, input, select, summary):visible").evaluate_all(
            "nodes => nodes.flatMap(node => [node.offsetWidth, node.offsetHeight])"
        )
        assert min(sizes) >= 44
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.locator("#dock").tap()
        expect(page.locator("#for-you .title").first).to_be_in_viewport()


def test_a_catalogue_alone_with_images_from_a_site_that_calls_it(visit, browser, site, tmp_path):
    items = gifts.items().drop(columns="price").assign(image=f"{site}/a.svg")
    items.loc[1, "image"] = f"{site}/missing.png"
    rec = Recommender.build(tmp_path / "gifts", items=items)
    with running(serve(rec.path, "--allow-origin", f"{site}/"), tmp_path) as service:
        page = visit(service.url)
        expect(page.locator("#for-you h2")).to_have_text("From the catalogue")
        expect(page.locator("#for-you img")).to_have_count(7)
        expect(page.locator("#for-you img").first).to_have_js_property("naturalWidth", 9)
        page.get_by_role("button", name="Like").first.click()
        expect_list(page, "for-you", for_you(rec, [0]))
        choose(page, "woodland apron", "Woodland apron")
        expect(page.locator(".description")).to_have_text("A apron that makes a fine present")
        assert "Mill" not in page.content()

        call = """url => fetch(url, {method: "POST", body: "{\\"item\\": 0}",
            headers: {"Content-Type": "application/json"}})
            .then(got => got.status, () => "refused")"""
        other = browser.new_page()
        for origin, status in ((site, 200), (site.replace("127.0.0.1", "localhost"), "refused")):
            other.goto(origin)
            assert other.evaluate(call, f"{service.url}/similar") == status
