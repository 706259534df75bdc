"""Chromium, for the tests of the page."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens the page, which may load nothing but images from elsewhere, and raise no error."""
    faults = []
    expect.set_options(timeout=20_000)

    def open_page(url, **device):
        def check(sent):
            if not sent.url.startswith(url) and sent.resource_type != "image":
                faults.append(sent.url)

        page = browser.new_page(**device)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", check)
        page.goto(url)
        expect(page.locator("#for-you .title").first).to_be_visible()
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert faults == []


def choose(page, text, title):
    page.get_by_role("searchbox", name="Search").fill(text)
    page.locator("#found").get_by_role("link", name=title, exact=True).click()
    expect(page.locator("#opened h2")).to_have_text(title)


def expect_list(page, section, table):
    assert len(table)
    expect(page.locator(f"#{section} .title")).to_have_text(table["title"].tolist())
