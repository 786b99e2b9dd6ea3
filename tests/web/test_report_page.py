"""The report and the list of verdicts, in headless Chromium."""

import re
from pathlib import Path

from playwright.sync_api import expect

from tests.report.stops import period, stop
from tests.report.test_plant import line
from tests.web.messages import verdict
from tests.web.site import DESKTOP, PHONE
from tests.web.test_report_api import SETTINGS, STOPS, served, two_lines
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
        expect(page.locator(".totals")).to_contain_text(f"8 Mar 2026 ({SETTINGS.timezone})")
        expect(page.locator(".totals dd").first).to_have_text(re.compile(r"^\d+\.\d%$"))
        colour = page.locator(".keys .answered").evaluate("key => getComputedStyle(key).backgroundColor")
        expect(page.locator(".columns i").first).not_to_have_css("background-color", colour)


def test_the_plants_page_shows_which_line_loses_most_and_that_a_repair_helped(visit):
    repaired = line("a", 20, lambda day: {"wash / jam": 8 if day < 10 else 2, "pal / film": 2})
    with served(
        *repaired, *line("b", 20, lambda _: {"fill / foam": 9}), verdict(1, stream="oven")
    ) as console:
        page = visit(console, {"width": 360, "height": 740}, path="/#report", locale="de")
        expect(page.locator(".line h2")).to_have_text(["bverliert am meisten", "a"])
        page.get_by_label("Vorher und nachher ab").fill("2026-03-12")
        expect(page.locator(".changes li").first).to_have_text(re.compile("^a: wash / jam.*besser"))
        assert page.evaluate(MISFITS) == []
        with page.expect_download() as download:
            page.get_by_role("button", name="Seite speichern").tap()
        shown = page.locator(".report").text_content()

        page.get_by_label("Zeitraum").select_option("month")
        page.locator("#stream").select_option("a")
        expect(page.locator(".totals h2")).to_have_text("Stillstände von a")
        expect(page.get_by_label("Zeitraum")).to_have_value("month")
        expect(page.get_by_label("Vorher und nachher ab")).to_have_value("2026-03-12")
        page.locator("#stream").select_option("oven")
        expect(page.locator("#overview")).to_be_visible()
        expect(page.get_by_role("link", name="Bericht")).to_be_hidden()

        page.goto(f"{console.url}/?from=2026-03-09&to=2026-03-05#report")
        expect(page.locator(".report")).to_contain_text("der letzte Tag liegt vor dem ersten")

        saved = page.context.new_page()
        saved.set_content(Path(download.value.path()).read_text())
        assert saved.locator(".report").text_content() == shown
        assert saved.evaluate(MISFITS) == []


def test_a_weeks_list_adds_up_to_it_and_the_report_tab_returns_to_the_report(visit):
    with served(*two_lines()) as console:
        page = visit(console, DESKTOP, path="/?line=line&by=week&place=pal&from=2026-03-03#report")
        row, address = page.locator(".ranking li").first, page.url
        minutes = row.locator("b").inner_text()
        row.get_by_role("link").click()
        expect(page.locator(".list-total > :not(small)")).to_have_text(
            f"These stops count {minutes} as lost."
        )
        expect(page.locator("#verdicts th")).to_have_text(
            ["Time", "Cause", "Named by", "Length", "Counts as lost"]
        )
        expect(page.locator("#rows tr").first).to_contain_text("3 h 7 min46.8 min 25% of the stop")
        expect(page.locator(".list-total small")).to_contain_text("count only in part for this cause")
        page.get_by_role("button", name="Time").click()
        expect(page.locator("th[aria-sort]")).to_have_text("Time")
        page.get_by_role("link", name="Report").click()
        expect(page).to_have_url(address)
        expect(page.locator(".ranking li")).to_have_count(2)
