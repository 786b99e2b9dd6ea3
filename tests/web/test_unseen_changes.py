"""Two supervisors change one stop at the same time. In a headless browser."""

from playwright.sync_api import expect

from tests.tools import eventually
from tests.web.site import DESKTOP


def test_a_colleagues_comment_and_split_are_shown_before_they_are_replaced(start, visit):
    site = start("demo", "--no-oracle", "--past", "12h", "--speed", "0.001", "--expiry", "300d").ready()
    cases = site.get("cases")["cases"]
    stop = next(each for each in cases if (each["duration_seconds"] or 0) > 60 and not each["request"])
    site.label(stop, "wash / jam").raise_for_status()
    page = visit(site, DESKTOP, "/#verdicts")
    page.locator(f'tr[data-id="{stop["id"]}"]').get_by_role("button").click()

    def save():
        page.locator("dialog").last.get_by_role("button", name="Save").click()

    def lengths():
        return [part["seconds"] for part in site.case(stop)["hand_split"]]

    page.get_by_role("button", name="Comment").click()
    page.keyboard.type("mine")
    site.label(stop, None, keep_answer=True, comment="theirs").raise_for_status()
    save()
    expect(page.locator("#comment")).to_contain_text("the comment has become “theirs”")
    assert site.case(stop)["comment"] == "theirs"
    save()
    eventually(lambda: site.case(stop)["comment"] == "mine")

    page.get_by_role("button", name="Split").click()
    first, second = page.locator(".split-parts li").all()
    second.get_by_label("Place").select_option("fill")
    first.get_by_label("Minutes").fill("0")
    first.get_by_label("Seconds").fill("40")
    theirs = [{"label": "wash / jam", "seconds": 10}, {"label": "fill"}]
    site.label(stop, "wash / jam", parts=theirs).raise_for_status()
    save()
    expect(page.locator("#conflict")).to_contain_text("has answered “wash / jam” (10\u00a0s), then “fill”")
    assert lengths() == [10, None]
    page.get_by_role("button", name="instead").click()
    eventually(lambda: lengths() == [40, None])
    expect(page.locator("dialog")).to_have_count(0)
    page.get_by_role("button", name="Undo").click()
    eventually(lambda: lengths() == [10, None])
