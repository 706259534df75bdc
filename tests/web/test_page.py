"""The page, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from recsys import Recommender
from recsys.datasets import sample_folder
from tests.web.running import running, serve

pytestmark = pytest.mark.slow

TITLE = '<img src=x onerror="window.broken=1">Zebra & <b>Co</b>'
TAG = '<script>window.broken=1</script>"\\'
BIG_ID = 2**53 + 1


@pytest.fixture(scope="module")
def model(films, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "films"
    films.backup(path)
    rec = Recommender.open(path)
    rec.update(
        items={BIG_ID: {"title": TITLE}},
        tags={BIG_ID: [TAG, "space", "rebellion", "space opera"]},
        add_tags={1: [TAG]},
    )
    return rec


@pytest.fixture(scope="module")
def url(model):
    with running(serve(model.path), model.path.parent) as service:
        yield service.url


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens the page, which may load nothing from elsewhere and raise no error."""
    faults = []
    expect.set_options(timeout=20_000)

    def open_page(url, **device):
        page = browser.new_page(**device)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        page.goto(url)
        expect(page.locator("#neighbours .title").first).to_be_visible()
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert faults == []


def choose(page, text, title):
    page.get_by_label("Search by title").fill(text)
    page.locator("#found").get_by_role("button", name=title).click()
    expect(page.locator("#title")).to_have_text(title)


def expect_lists(page, model, history, where=None):
    for method in ("hybrid", "mlt"):
        titles = model.recommend(None, 8, history=history, method=method, where=where)[
            "title"
        ].tolist()
        assert titles
        expect(page.locator(f"#{method} .title")).to_have_text(titles)


def test_search_rate_filter_and_ask_why(visit, url, model):
    page, memento, alien = visit(url), model.find("Memento"), model.find("Alien")
    expect_lists(page, model, {})
    choose(page, "memen", "Memento (2000)")
    neighbours = model.similar(memento, 8)
    expect(page.locator("#neighbours .title")).to_have_text(neighbours["title"].tolist())
    shared = model.explain(item=neighbours["item"][0], similar_to=memento, measure="mlt")["term"][
        :4
    ]
    expect(page.locator("#neighbours > li").first.locator(".tag")).to_have_text(
        shared.str.replace("_", " ").tolist()
    )

    page.locator("#own-rating").get_by_label("5 of 5").check()
    expect_lists(page, model, {memento: 5})
    choose(page, "alien", "Alien (1979)")
    page.locator("#own-rating").get_by_label("4 of 5").check()
    history = {memento: 5, alien: 4}
    expect_lists(page, model, history)

    page.locator("#hybrid summary").first.click()
    parts = model.explain(item=model.recommend(history=history)["item"][0], history=history)
    expect(page.locator("#hybrid .reasons .score")).to_have_text(
        [f"{part:.2f}" for part in parts["contribution"]]
    )

    page.get_by_label("Filter by tag").fill("time travel")
    expect_lists(page, model, history, '"time travel"')
    page.get_by_label("Filter by tag").fill("(oops")
    expect(page.locator("#hybrid")).to_contain_text("not closed")
    page.get_by_label("Filter by tag").fill("")
    page.get_by_label("Remove the rating of Alien").click()
    expect_lists(page, model, {memento: 5})
    expect(page.locator("#own-rating").get_by_label("4 of 5")).not_to_be_checked()


def test_markup_stays_text(visit, url):
    page = visit(url)
    choose(page, "zebra", TITLE)
    page.locator("#own-rating").get_by_label("5 of 5").check()
    expect(page.locator("#ratings")).to_contain_text(TITLE)
    page.locator("#neighbours").get_by_role("button", name=TAG).click()
    expect(page.locator("#mlt .title")).to_have_text(["Star Wars (1977)"])
    page.locator("#mlt summary").click()
    expect(page.locator("#mlt .reasons")).to_contain_text(TITLE)
    assert page.locator("main :is(img, script, b)").count() == 0
    assert page.evaluate("window.broken") is None


def test_by_keyboard_alone(visit, url, model):
    page = visit(url)

    def tab_to(selector):
        for _ in range(120):
            if page.locator(f"{selector}:focus").count():
                return
            page.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#search")
    page.keyboard.type("memento\n")
    expect(page.locator("#title")).to_have_text("Memento (2000)")
    expect(page.locator("#title")).to_be_focused()
    tab_to("#own-rating input")
    for _ in range(4):
        page.keyboard.press("ArrowRight")
    expect_lists(page, model, {model.find("Memento"): 5})
    tab_to("#hybrid summary")
    page.keyboard.press("Enter")
    expect(page.locator("#hybrid .reasons").first).to_contain_text("You gave 5 to Memento")


def test_a_shop_on_a_phone(visit, tmp_path):
    shop = Recommender.build(tmp_path / "shop", sample_folder().with_name("shop"))
    with running(serve(shop.path), tmp_path) as service:
        phone = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
        page, first = visit(service.url, **phone), shop.search("*")["item"][0]
        page.locator("#own-rating").get_by_label("Like").tap()
        expect_lists(page, shop, [first])
        page.locator("#hybrid summary").first.tap()
        expect(page.locator("#hybrid .reasons").first).to_contain_text("You liked")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
