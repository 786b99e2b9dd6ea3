"""A supervisor's tools and their undo, on the demo's engine and a made-up line. In a headless browser."""

from playwright.sync_api import expect

from tests.tools import eventually
from tests.web.brewery import BELT, CAPPER, KNOWN, SUGGESTION, WASHER, serving_brewery, stop_id
from tests.web.messages import status
from tests.web.site import DESKTOP, on_screen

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
    expect(page.locator("#note")).to_contain_text("Saved: “wash / Düse” (40 s), then “fill” for line-1")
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


def test_a_correction_of_many_stops_and_its_undo_are_one_request_each(brewery, visit):
    def correct(count):
        page.get_by_role("button", name=f"Correct {count} cases").click()
        page.locator("#batch").get_by_label("Place").select_option(BELT)

    for number in range(5, 60):
        brewery.stop(number)
    page, posts = visit(brewery, DESKTOP, "/#verdicts"), []
    page.on("request", lambda request: request.url.endswith("labels") and posts.append(request))
    note, save = page.locator("#note"), page.get_by_role("button", name="Save")
    page.get_by_label("Choose all on this page").check()
    correct(60)
    brewery.answer(7, CAPPER, "bob")
    save.click()
    expect(note).to_contain_text("Nothing was saved: 1 of the cases changed meanwhile (bob has answered")
    assert len(brewery.sent) == 1
    correct(59)
    save.click()
    expect(note).to_contain_text(f"Saved: “{BELT}” for 59 cases")

    # The service refuses the first of them, and learns the others.
    first, *others = brewery.sent[1:]
    brewery.feed.apply(lambda: brewery.feed.take_refusal(first, (0, 2), "limit", "full"))
    for label in others:
        brewery.stop(int(label.id.rpartition(":")[2]), label=BELT, source="human")
    expect(note).to_contain_text("it does not count for 1 of them (there is no room for another name)")
    brewery.answer(8, CAPPER, "bob")
    page.get_by_role("button", name="Undo").click()
    expect(note).to_contain_text("Not undone: 1 of the cases (bob has answered")
    answers = {number: answer for number in range(60) if (answer := brewery.human(number))}
    assert answers == {0: (SUGGESTION, "carla"), 7: (CAPPER, "bob"), 8: (CAPPER, "bob")}
    assert len(posts) == 3


def test_a_renamed_cause_keeps_its_place_unless_the_new_name_has_one(brewery, visit):
    brewery.publish(status(places=KNOWN, classes=[SUGGESTION]))
    page = visit(brewery, path="/#overview")
    page.get_by_role("button", name="Rename or merge").click()
    page.locator("#rename select").select_option(SUGGESTION)
    for typed, told in {
        BELT: f"“{BELT}” exists already",
        "Stau im Auslauf": f"“{WASHER} / Stau im Auslauf” exists already",
        f"{BELT}/kalt": f"become “{BELT} / kalt”",
        "Kessel / kalt": "get the new name",
        "zu kalt": f"become “{WASHER} / zu kalt”",
    }.items():
        page.get_by_label("New name").fill(typed)
        expect(page.locator("#rename")).to_contain_text(told)
    page.keyboard.press("Enter")
    expect(page.locator("#note")).to_contain_text("Saved")
    assert [(sent.rename, sent.to) for sent in brewery.sent] == [(SUGGESTION, f"{WASHER} / zu kalt")]


def test_a_sign_out_or_a_lost_cookie_leaves_nothing_to_read_in_any_tab(visit):
    def sign_in():
        page.get_by_label("Access token").fill("sesame")
        page.keyboard.press("Enter")
        on_screen(page)

    with serving_brewery(console_token="sesame") as brewery:
        page = visit(brewery, DESKTOP)
        sign_in()
        page.context.clear_cookies()
        expect(page.get_by_label("Access token")).to_be_visible()
        expect(page.locator("body")).not_to_contain_text(WASHER)
        sign_in()
        page.get_by_label("Your name").fill("anna")
        other = page.context.new_page()
        other.goto(f"{brewery.url}/#verdicts")
        expect(other.locator("main")).to_contain_text(WASHER)
        expect(other.get_by_label("Your name")).to_have_value("anna")
        page.get_by_role("button", name="Sign out").click()
        expect(other.get_by_label("Your name")).to_have_value("")
        expect(other.get_by_label("Access token")).to_be_visible()
        expect(other.locator("body")).not_to_contain_text(WASHER)


def test_every_page_shows_that_a_rename_is_under_way_and_then_the_new_name(brewery, visit):
    brewery.publish(status(places=KNOWN, classes=[SUGGESTION]))
    operator, page = visit(brewery), visit(brewery, path=f"/?place={WASHER}#overview")
    on_screen(operator)
    operator.keyboard.press("Enter")
    on_screen(operator, other_than=stop_id(3))
    brewery.stop(3, source="human", request="answered")
    page.get_by_role("button", name="Rename or merge").click()
    page.locator("#rename select").select_option(WASHER)
    page.get_by_label("New name").fill("Wama")
    page.keyboard.press("Enter")
    for each in (page, operator):
        expect(each.locator("#warnings")).to_contain_text(f"Renaming “{WASHER}” to “Wama”…")
    places = {place.replace(WASHER, "Wama"): reasons for place, reasons in KNOWN.items()}
    brewery.publish(status(places=places, renamed={WASHER.lower(): "Wama"}, renames=[(WASHER, "Wama")]))
    brewery.stop(3, label=SUGGESTION.replace(WASHER, "Wama"), source="human", request="answered")
    expect(operator.locator('.machine[data-label="Wama"]')).to_contain_text("E311")
    expect(page.locator("#warnings")).to_be_empty()
    page.get_by_role("link", name="Verdicts").click()
    expect(page.locator("#rows tr")).to_have_count(5)
    for each in (page, operator):
        expect(each.locator("main")).not_to_contain_text(WASHER)
    operator.get_by_role("button", name="Undo").click()  # The answer still stands, under its new name.
    expect(operator.locator("#note")).to_contain_text("Undone")
    assert brewery.human(3) is None
