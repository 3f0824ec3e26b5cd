"""Uses the site that site.rs makes, in Chromium, from its files and with no network."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

IMAGE = '"><img src=x onerror=alert(1)>'
LONG = "example_with_a_name_that_is_far_too_long_for_the_screen_of_any_phone"
site = Path(sys.argv[1])


def names(page):
    return page.locator("tbody tr:visible td:nth-child(2)").all_inner_texts()


def standings(page):
    page.goto((site / "index.html").as_uri())
    assert page.inner_text("header p") == "A <i>course</i> @body@"
    assert names(page) == ["<b>|x", "=1+1", IMAGE, "example_lapsed", LONG]
    page.get_by_role("searchbox").fill("TWO")
    assert names(page) == [LONG]
    assert page.locator("h2:visible").all_inner_texts() == ["two"]
    page.get_by_role("searchbox").fill("nobody")
    assert page.get_by_text("Nobody matches.").is_visible()


def leaderboard(page):
    page.get_by_role("link", name="scale").click()
    page.get_by_role("button", name="Seconds").click()
    page.get_by_role("button", name="Seconds").click()
    assert names(page) == ["REF", IMAGE, LONG, "<b>|x", "=1+1", "FAST", "example_lapsed"]
    dots = [dot.bounding_box()["y"] for dot in page.locator("circle").all()]
    ref, fast = (page.locator(f".{name} line").bounding_box()["y"] for name in ("ref", "fast"))
    assert ref < dots[3] < dots[2] < dots[1] < dots[0] < fast


def student(page):
    page.get_by_role("link", name="<b>|x").click()
    page.wait_for_url("**/students/*")
    assert page.inner_text("h1") == "<b>|x"
    cells = page.locator("tbody td").all_inner_texts()
    assert cells == ["scale", "2.0000", "1", "2", "32 + 31", "63"]
    assert "another machine (imported)" in page.inner_text("li")


def on_a_phone_in_the_dark(page):
    paper = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] * 1"
    assert page.evaluate(paper) > 200
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 740})
    for file in site.rglob("*.html"):
        page.goto(file.as_uri())
        assert page.evaluate(paper) < 50
        assert page.locator("b, i, img").count() == 0, file
        for box in page.locator("html, .scrolls").all():
            assert box.evaluate("box => box.scrollWidth <= box.clientWidth"), file


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_context(offline=True, color_scheme="light").new_page()
    troubles = []
    for event in ("pageerror", "requestfailed", "dialog"):
        page.on(event, lambda trouble: troubles.append(trouble))
    for step in (standings, leaderboard, student, on_a_phone_in_the_dark):
        step(page)
    assert not troubles, troubles
