"""The report and the list of verdicts, in headless Chromium."""

import re
from pathlib import Path

from playwright.sync_api import expect

from tests.report.stops import period, stop
from tests.web.site import DESKTOP, PHONE
from tests.web.test_report_api import SETTINGS, STOPS, served
from tests.web.test_views import MISFITS

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_row_of_the_report_leads_to_its_stops_and_a_correction_to_the_saved_file(visit):
    with served(stop(-30, 7, f"Flaschenreinigungsmaschine / {MARKUP}"), *STOPS) as console:
        page = visit(console, PHONE, path="/?from=2026-03-02&to=2026-03-09#report")
        rows = page.locator(".ranking li")
        expect(rows).to_have_text(
            [re.compile(text) for text in ("jam", "still running.*180 min", "Leim", "<img")]
        )
        assert page.evaluate(MISFITS) == []
        page.get_by_label("Group by").select_option("shift")
        expect(rows).to_have_text([re.compile(name) for name in ("^early", "^late", "^night")])
        page.go_back()
        page.get_by_text("More filters").tap()
        expect(page.get_by_label("Last day")).to_have_value("2026-03-08")
        page.get_by_label("Last day").fill("2026-03-02")
        expect(page).to_have_url(re.compile("to=2026-03-03"))
        page.go_back()
        page.get_by_role("link", name=MARKUP).tap()
        expect(page.locator("#rows tr")).to_have_count(1)
        assert page.evaluate(MISFITS) == []

        console.label(stop(-30, 7), "roof / leak", refused="unknown-case")
        expect(page.locator("#verdicts")).to_contain_text("No case matches")
        page.go_back()
        expect(rows.last).to_contain_text("roof / leak")
        with page.expect_download() as download:
            page.get_by_role("button", name="Save page").tap()
        assert download.value.suggested_filename == "downtime-line-2026-03-02-to-2026-03-08.html"
        assert "roof / leak" in Path(download.value.path()).read_text()


def test_the_list_is_paged_and_searched_and_says_what_went_wrong(visit):
    with served(*STOPS) as console:
        page = visit(console, DESKTOP, path="/#verdicts")
        rows = page.locator("#rows tr")
        for older in ("152 older", "52 older"):
            expect(page.locator(".pager")).to_contain_text(re.compile(rf"\D{older}"))
            page.get_by_role("button", name="Older").click()
        expect(rows).to_have_count(52)
        page.get_by_label("Search").press_sequentially("e77")
        expect(rows).to_have_text([re.compile("Leim.*Anna")])
        expect(page).to_have_url(re.compile(r"/\?search=e77#verdicts$"))

        page.route("**/export.csv*", lambda route: route.fulfill(status=503, json={"code": "no-room"}))
        page.get_by_role("button", name="Export CSV").click()
        expect(page.locator(".downloads")).to_contain_text("The export failed: the console’s disk is full")

        page.goto(f"{console.url}/?from=March#verdicts")
        expect(page.locator(".pager")).to_contain_text("“March” is not a date")
        expect(page.get_by_role("button", name="Export CSV")).to_be_disabled()
        page.locator(".pager").get_by_role("button", name="Clear filters").click()
        expect(rows).to_have_count(100)


def test_the_report_names_its_clock_and_keeps_the_colour_of_answers_for_answers(visit):
    with served(stop(-30, 7, periods=[period("productive", -90, -30)]), *STOPS) as console:
        page = visit(console, PHONE, path="/?from=2026-03-02&to=2026-03-09#report")
        expect(page.locator(".totals")).to_contain_text(f"9 Mar 2026, 06:00 ({SETTINGS.timezone})")
        expect(page.locator(".totals dd").first).to_have_text(re.compile(r"^\d+\.\d%$"))
        colour = page.locator(".keys .answered").evaluate("key => getComputedStyle(key).backgroundColor")
        expect(page.locator(".columns i").first).not_to_have_css("background-color", colour)
