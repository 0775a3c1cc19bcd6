"""The audit trail in the page."""

import hashlib
import re
from datetime import datetime, timedelta

from playwright.sync_api import expect

from oriel import Eyes
from tests.support.viewer import is_at, press, shows, visit


def audited(home, *ids):
    with Eyes(home, history="7d") as eyes:
        return [eyes.audit(look_id) for look_id in ids]


def test_a_look_shows_its_exact_picture_text_and_cost_and_links_to_its_moment(page, viewer, past):
    given, sheet = audited(past, 92, 91)
    with page.expect_response("**/looks/92.jpg*") as picture:
        visit(page, viewer, "looks")
    shows(page, 255)
    assert viewer.request("GET", picture.value.url.split(str(viewer.port))[1]).body == given.jpeg
    assert page.locator("pre").text_content() == given.text
    expect(page.locator("dl")).to_contain_text(hashlib.sha256(given.jpeg).hexdigest())
    total = given.meta["cost"]["total_tokens"]
    expect(page.locator(".cost")).to_contain_text(f"{total} tokens at most, of a ceiling of 1,600, and a budget of 900")
    page.locator("pre").click()
    page.keyboard.press("ArrowDown")
    expect(page.locator(".tiles a")).to_have_count(len(sheet.meta["tiles"]))
    page.keyboard.press("ArrowUp")
    expect(page.get_by_role("heading", name="Look 92")).to_be_visible()
    press(page, "Enlarge")
    shows(page, 255, ".zoom img")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Go to this moment").press("Enter")
    is_at(page, 10)
    shows(page, 255)


def test_spend_adds_up_to_the_log_by_time_and_by_client_and_ages(own_page, viewer, past):
    page, asked = own_page, datetime.fromisoformat(audited(past, 92)[0].meta["asked"])
    page.clock.set_fixed_time(asked)  # Or midnight might come between.
    costs = [look.meta["cost"]["total_tokens"] for look in audited(past, *range(1, 93))]
    early, late = f"early90 looks{sum(costs[:90]):,}", f"late2 looks{sum(costs[90:]):,}"
    visit(page, viewer, "looks")
    press(page, "Month")
    expect(page.locator(".totals")).to_contain_text(f"{sum(costs):,}tokens at most, for 92 looks in the last month")
    titles = page.locator(".bar").evaluate_all("(bars) => bars.map((bar) => bar.title)")
    assert sum(int(re.search(r": ([\d,]+) token", title)[1].replace(",", "")) for title in titles) == sum(costs)
    expect(page.locator(".clients .row")).to_have_text([early, late])
    press(page, "Today")
    expect(page.locator(".totals")).to_contain_text("for 2 looks today")
    expect(page.locator(".clients .row")).to_have_text([late])
    press(page, "Hour")
    expect(page.locator(".totals")).to_contain_text("for 2 looks in the last hour")
    page.clock.set_fixed_time(asked + timedelta(minutes=61))
    expect(page.locator(".totals")).to_contain_text("for 0 looks in the last hour")


def test_a_look_is_reached_by_filters_or_by_its_id_and_back_keeps_the_place(page, viewer, past):
    asked = datetime.fromisoformat(audited(past, 1)[0].meta["asked"])
    visit(page, viewer, "looks")
    ids, scroller = page.locator(".trail .row strong"), page.locator(".trail .rows")
    page.get_by_label("Tool").select_option("replay")
    expect(ids).to_have_text(["91"])
    press(page, "Clear")
    page.get_by_label("Session").select_option("1")
    expect(ids).to_have_text(["92", "91"])
    page.get_by_label("Client", exact=True).select_option("early")
    expect(page.get_by_text("No look matches")).to_be_visible()
    press(page, "Clear")
    page.get_by_label("Day").fill(asked.date().isoformat())
    expect(ids.first).to_have_text("90")
    expect(page.locator(".trail time").first).to_contain_text(f"{asked:%b} {asked.day}")

    for _ in range(2):
        press(page, "Older looks")
    page.locator(".trail .row").nth(85).click()
    expect(page.get_by_role("heading", name="Look 5")).to_be_visible()
    top = scroller.evaluate("(rows) => rows.scrollTop")
    page.get_by_role("link", name="Sessions", exact=True).click()
    page.go_back()
    expect(page.get_by_role("heading", name="Look 5")).to_be_visible()
    expect(ids).to_have_count(90)
    expect(scroller).to_have_js_property("scrollTop", top)

    page.get_by_label("Look id").fill("91t2")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Look 91")).to_be_visible()
    expect(page.locator(".row[aria-current] strong")).to_have_text("91")
    page.get_by_label("Look id").fill("999")
    press(page, "Go")
    expect(page.locator(".look")).to_contain_text("There is no look 999.")
