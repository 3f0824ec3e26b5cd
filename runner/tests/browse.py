"""Uses the pages that site/browser.rs makes, in Chromium, from their files and with no network."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

IMAGE = '"><img src=x onerror=alert(1)>'
LONG = "example_with_a_name_that_is_far_too_long_for_the_screen_of_any_phone"
TWIN = "Wolkenkratzerbauer"
BY_TIME = ["FAST", "=1+1", "<b>|x", TWIN, "example_tied", LONG, TWIN, IMAGE, "REF", "example_lapsed"]
PHONE_WIDTH = 360

# The names in the second column, without their badges.
NAMES = """cells => cells.map(cell => {
    const copy = cell.cloneNode(true);
    copy.querySelectorAll(".badge").forEach(badge => badge.remove());
    return copy.textContent.trim();
})"""
# The words of the names that the browser has laid out on more lines than one.
BROKEN_WORDS = r"""links => links.flatMap(link => [...link.childNodes]).flatMap(node =>
    [...node.textContent.matchAll(/\p{L}+/gu)].filter(word => {
        const range = document.createRange();
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        return new Set([...range.getClientRects()].map(box => box.top)).size > 1;
    }).map(word => word[0]))"""

site = Path(sys.argv[1])
# The pages in these folders must fit a phone too.
other_folders = [Path(argument) for argument in sys.argv[2:]]


def names(page: Page) -> list[str]:
    found: list[str] = page.locator("tbody tr:visible td:nth-child(2)").evaluate_all(NAMES)
    return found


def headings(page: Page) -> list[str]:
    return page.locator("th:visible").all_inner_texts()


def sort_by(page: Page, column: str) -> None:
    page.get_by_role("button", name=column).first.click()


def dots(page: Page) -> list[str | None]:
    return [dot.get_attribute("cx") for dot in page.locator("circle:visible").all()]


def open_leaderboard(page: Page) -> None:
    page.goto((site / "index.html").as_uri())
    page.get_by_role("link", name="scale", exact=True).click()
    page.wait_for_url("**/tasks/*")


def filtering_the_standings(page: Page) -> None:
    page.goto((site / "index.html").as_uri())
    assert page.inner_text("header p") == "A <i>course</i> @body@"
    assert len(names(page)) == 8
    page.get_by_role("searchbox").fill("PHONE far")
    assert names(page) == [LONG]
    assert page.locator("h2:visible").all_inner_texts() == ["two"]
    page.get_by_role("searchbox").fill("nobody")
    assert page.get_by_text("Nobody matches.").is_visible()


def choosing_a_group(page: Page) -> None:
    page.goto((site / "index.html").as_uri())
    page.get_by_label("Group").select_option("two")
    assert names(page) == [LONG, TWIN]

    page.get_by_role("link", name="scale", exact=True).click()
    page.wait_for_url("**/tasks/*")
    assert names(page) == ["FAST", LONG, TWIN, "REF"]
    assert dots(page) == ["25%", "75%"]

    page.get_by_role("searchbox").fill("phone")
    assert names(page) == ["FAST", LONG, "REF"]
    assert page.locator("circle.dimmed:visible").count() == 1

    page.get_by_role("searchbox").fill("")
    page.get_by_label("Group").select_option(label="All groups")
    assert names(page) == BY_TIME
    assert len(dots(page)) == 7


def the_chart_has_the_slowest_at_the_top(page: Page) -> None:
    open_leaderboard(page)
    tops = "shapes => shapes.map(shape => shape.getBoundingClientRect().top)"
    [ref] = page.locator(".ref line").evaluate_all(tops)
    [fast] = page.locator(".fast line").evaluate_all(tops)
    fastest_first = [fast, *page.locator("circle").evaluate_all(tops), ref]
    assert fastest_first == sorted(fastest_first, reverse=True)


def sorting(page: Page) -> None:
    open_leaderboard(page)
    page.get_by_label("Group").select_option("one")
    by_time = names(page)
    sort_by(page, "Rank")
    assert names(page)[:6] == ["<b>|x", "=1+1", "example_lapsed", "example_tied", TWIN, IMAGE]

    # Equal times go by their positions, whatever the order was before.
    sort_by(page, "Seconds")
    assert names(page) == by_time
    sort_by(page, "Seconds")
    assert names(page) == [*reversed(by_time[:-1]), "example_lapsed"]

    sort_by(page, "Score")
    assert names(page)[:2] == ["=1+1", "<b>|x"]


def going_back(page: Page) -> None:
    open_leaderboard(page)
    page.get_by_label("Group").select_option("one")
    page.get_by_role("searchbox").fill("example")
    sort_by(page, "Rank")
    chosen = ["example_lapsed", "example_tied", "FAST", "REF"]
    assert names(page) == chosen

    page.get_by_role("link", name="example_tied").click()
    page.wait_for_url("**/students/*")
    for come_back in (page.go_back, page.reload):
        come_back()
        assert page.get_by_role("searchbox").input_value() == "example"
        assert page.get_by_label("Group").input_value() == "one"
        assert names(page) == chosen


def a_students_page(page: Page) -> None:
    open_leaderboard(page)
    page.get_by_role("link", name="<b>|x").click()
    page.wait_for_url("**/students/*")
    assert page.inner_text("h1") == "<b>|x"
    assert page.get_by_text("Score: 63 of 64 = 32 for Rank 1 + 31 for position 2").is_visible()
    assert "another machine (imported)" in page.inner_text("li.counts")


def on_a_phone_in_the_dark(page: Page) -> None:
    paper = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] * 1"
    assert page.evaluate(paper) > 200
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": PHONE_WIDTH, "height": 740})
    open_leaderboard(page)
    assert headings(page) == ["Position", "Name", "Seconds", "Rank", "Score"]
    for cell in page.locator("th:visible, td:visible").all():
        assert cell.evaluate("cell => cell.getBoundingClientRect().right") <= PHONE_WIDTH

    for file in [file for folder in [site, *other_folders] for file in folder.rglob("*.html")]:
        page.goto(file.as_uri())
        assert page.evaluate(paper) < 50
        assert page.locator("b, i, img").count() == 0, file
        assert page.locator("td a, h1").evaluate_all(BROKEN_WORDS) == [], file
        # Only the table with a column for each case may scroll.
        for box in page.locator("html, .ranking .scrolls, .task .scrolls").all():
            assert box.evaluate("box => box.scrollWidth <= box.clientWidth"), file


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_context(offline=True, color_scheme="light").new_page()
    troubles: list[object] = []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("requestfailed", lambda request: troubles.append(request))
    page.on("dialog", lambda dialog: troubles.append(dialog))
    for step in (
        filtering_the_standings,
        choosing_a_group,
        the_chart_has_the_slowest_at_the_top,
        sorting,
        going_back,
        a_students_page,
        on_a_phone_in_the_dark,
    ):
        step(page)
    assert not troubles, troubles
