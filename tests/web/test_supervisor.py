"""A supervisor's tools and their undo, on the demo's engine. In a headless browser."""

from playwright.sync_api import expect

from tests.tools import eventually
from tests.web.site import DESKTOP

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_supervisor_comments_splits_corrects_many_and_renames_and_undoes_each(start, visit):
    site = start("demo", "--no-oracle", "--past", "12h", "--speed", "0.001", "--expiry", "300d").ready()
    stops = [each for each in site.get("cases")["cases"] if (each["duration_seconds"] or 0) > 60]
    stop, *others = [each for each in stops if not each["request"]][:4]
    site.label(stop, "wash / Düse", labeller="anna").raise_for_status()
    page = visit(site, DESKTOP, "/#verdicts")
    page.get_by_label("Your name").fill("carla")

    def row(item):
        return page.locator(f'tr[data-id="{item["id"]}"]')

    def save():
        page.locator("dialog").last.get_by_role("button", name="Save").click()

    def answers():
        return [
            (case["label"], case["labeller"]) for case in map(site.case, others) if case["source"] == "human"
        ]

    row(stop).get_by_role("button").click()
    page.get_by_role("button", name="Comment").click()
    page.keyboard.type(MARKUP)
    save()
    expect(page.locator("#review .comment")).to_have_text(MARKUP)
    assert site.case(stop).items() >= {"comment": MARKUP, "label": "wash / Düse", "labeller": "anna"}.items()

    page.get_by_role("button", name="Split").click()
    first, second = page.locator(".split-parts li").all()
    second.get_by_label("Place").select_option("fill")
    first.get_by_label("Minutes").fill("9999")
    save()
    expect(page.locator("#split")).to_contain_text("No time is left for the last part")
    first.get_by_label("Minutes").fill("0")
    first.get_by_label("Seconds").fill("40")
    save()
    expect(page.locator("dialog")).to_have_count(0)
    assert [(part["label"], round(part["seconds"])) for part in site.case(stop)["parts"]] == [
        ("wash / Düse", 40),
        ("fill", round(stop["duration_seconds"] - 40)),
    ]

    for item in others:
        row(item).get_by_role("checkbox").check()
    page.get_by_role("button", name="Correct 3 cases").click()
    page.locator("#batch").get_by_label("Place").select_option("wash")
    page.locator("#batch").get_by_label("Reason").fill("Duese")
    save()
    expect(page.locator("#note")).to_contain_text("Saved: “wash / Duese” for 3 cases")
    assert answers() == [("wash / Duese", "carla")] * 3
    assert len({site.case(item)["batch"] for item in others}) == 1

    page.get_by_role("link", name="Overview").click()
    page.get_by_role("button", name="Rename or merge").click()
    page.locator("#rename select").select_option("wash / Duese")
    page.get_by_label("New name").fill("wash / Düse")
    expect(page.locator("#rename")).to_contain_text("the two become one cause")
    save()
    expect(page.get_by_role("button", name="Take back the renaming")).to_be_visible()
    assert answers() == [("wash / Düse", "carla")] * 3
    assert "Duese" not in page.locator("body").inner_text()
    for route in ("verdicts", "cases", "export.csv", "report"):
        assert "Duese" not in site.http.get(f"/api/{route}?stream=line-1").text
    assert not any("Duese" in str(site.get("case", stream="line-1", id=each["id"])) for each in stops)

    for is_undone in (
        lambda: answers() == [("wash / Duese", "carla")] * 3,
        lambda: answers() == [],
        lambda: (site.case(stop)["parts"], site.case(stop)["labeller"]) == (None, "anna"),
        lambda: "comment" not in site.case(stop),
    ):
        assert not is_undone()
        page.get_by_role("button", name="Undo").click()
        eventually(is_undone)
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    refused = site.http.post(
        "/api/renames", json={"stream": "line-1", "rename": "a", "to": "b", "undo": True}
    )
    assert (refused.status_code, refused.json()["code"]) == (409, "not-latest")
