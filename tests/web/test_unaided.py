"""People answer before they see the model, and the page saves only what they meant. In a headless browser."""

import re
import string

import httpx
import pytest
from playwright.sync_api import expect

from stream_al.messages import Estimate, LabelPart, Part, moment
from tests.web.brewery import BELT, CAPPER, KNOWN, PLACES, REASONS, SUGGESTION, WASHER, context, stop_id
from tests.web.messages import START, status
from tests.web.site import DESKTOP, new_cause, on_screen
from tests.web.test_answering import answer
from tests.web.test_views import MISFITS, PARTS, estimated_status

SMALL = {"width": 360, "height": 740}
CATEGORIES = {"Mechanik": ["Antrieb", "Stau im Auslauf"], "Material": ["Keine Kronkorken"]}
UNREADABLE = """() => [...document.querySelectorAll(".notices, .remark")].filter((each) =>
    each.scrollHeight > each.clientHeight + 1 || each.getBoundingClientRect().bottom > innerHeight + 1
).map((each) => each.innerText)"""
FIRST_CHARACTERS = string.ascii_letters + string.digits + "äÖß(-"
# Types each text with its Enter, after a tap on `before`. Gives what the field then holds, or the button that
# a key has pressed, or null. The keys' times are made up, and their timers run at once after each text.
TYPE_EACH = """([texts, before]) => {
    let now = performance.now(), timers = [], pressed;
    const real = { setTimeout, clearTimeout };
    window.setTimeout = (work) => timers.push(work);
    window.clearTimeout = (number) => delete timers[number - 1];
    const runTimers = () => timers.splice(0).forEach((work) => work());
    const catchPress = (event) => {
        if (event.target.matches(before ?? "none")) return;
        pressed = event.target.innerText;
        event.stopPropagation();
    };
    addEventListener("click", catchPress, true);
    const results = texts.map((text) => {
        [pressed, now] = [null, now + 5000];
        if (before) document.querySelector(before).click();
        for (const key of [...text, "Enter"]) {
            const event = new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true });
            Object.defineProperty(event, "timeStamp", { value: (now += 300) });
            const isKept = document.activeElement.dispatchEvent(event);
            const field = document.activeElement.closest("input");
            if (isKept && field && key !== "Enter") field.value += key;
        }
        runTimers();
        const dialog = document.querySelector("dialog");
        dialog?.remove();
        return pressed ?? dialog?.querySelector("input").value ?? null;
    });
    Object.assign(window, real);
    return results;
}"""
TAB_GAPS = """(links) => links.map((link) => {
    const range = document.createRange();
    range.selectNodeContents(link);
    return range.getBoundingClientRect();
}).flatMap((box, n, all) => n && box.top < all[n - 1].bottom ? [box.left - all[n - 1].right] : [])"""


def test_the_model_is_seen_only_after_the_answer(blind, visit):
    blind.publish(status(places=KNOWN, categories=CATEGORIES))
    blind.stop(3, request="open", parts=[Part(**part) for part in PARTS])
    page = visit(blind, DESKTOP)
    on_screen(page)
    assert not re.search(r"%|★|Similar|Laugen|changed", page.locator("#current").inner_text())
    page.keyboard.press("Enter")
    page.locator(f'[data-label="{WASHER}"]').click()
    expect(page.locator("#reasons .name")).to_have_text([*REASONS[WASHER], "Antrieb", "Keine Kronkorken"])
    page.keyboard.type("kronk")
    expect(page.locator(".more-reasons")).to_have_text("MaterialKeine Kronkorken")
    page.locator(".more-reasons button").click()
    expect(page.locator("#note")).to_contain_text(
        f"The model agreed on the place, and had said “{SUGGESTION}”"
    )
    on_screen(page, other_than=stop_id(3))
    page.keyboard.press("u")
    expect(page.locator(".remark")).to_contain_text("taken back")
    answer(page, WASHER, REASONS[WASHER][0])
    expect(page.locator("#note")).to_contain_text("The model agreed.")
    first, _, second = blind.sent
    assert first.parts == [LabelPart(label=f"{WASHER} / Keine Kronkorken")]  # It was shown as one stop.
    assert (first.suggestion_shown, second.suggestion_shown) == (False, True)


def test_the_console_marks_each_answer_for_which_the_model_could_be_seen(blind, brewery):
    def marked(console, number, label=BELT, **more):
        body = {"stream": "line", "id": stop_id(number), "label": label, "labeller": "anna"} | more
        httpx.post(f"{console.url}/api/labels", json=body, trust_env=False).raise_for_status()
        return console.sent[-1].suggestion_shown

    blind.stop(5, undecided=True, duration_seconds=60)
    blind.stop(1, request="expired")
    assert [marked(blind, number) for number in (5, 4, 3, 1, 0)] == [False, True, False, True, True]
    assert blind.sent[0].parts == [LabelPart(label=BELT)]
    assert marked(blind, 3, CAPPER, suggestion_shown=False)
    assert not marked(blind, 3)  # An undo brings back the unaided answer.
    assert marked(blind, 3, None)  # By now the model's view has been shown.
    assert marked(blind, 2, suggestion_shown=True)
    assert marked(brewery, 3, suggestion_shown=False)


def test_typed_text_is_a_reason_or_nothing(blind, visit):
    blind.ask(5)
    page = visit(blind, DESKTOP)
    on_screen(page)
    page.keyboard.type("x-ray 2 box stuck\n")
    expect(page.locator("#note")).to_contain_text("Typing here saves nothing")
    expect(page.locator("dialog")).to_have_count(0)
    texts = {5: "conveyor jam", 3: "24V supply", 2: "x-axis"}
    for number, text in texts.items():
        page.locator(f'.card[data-id="{stop_id(number)}"] [data-label="{WASHER}"]').click()
        page.keyboard.type(f"{text}\n")
    on_screen(page, other_than=stop_id(2))
    new_cause(page)
    page.keyboard.type("Ein- / Auslauf\n")
    expect(page.locator("#naming")).to_contain_text("Name the place “Ein-/Auslauf”")
    assert [(sent.id, sent.label) for sent in blind.sent] == [
        (stop_id(number), f"{WASHER} / {text}") for number, text in texts.items()
    ]


@pytest.mark.parametrize("locale", ["en-GB", "de"])
def test_text_is_a_reason_or_nothing_whatever_its_first_character(blind, visit, locale):
    def typed(texts, before=None):
        return page.evaluate(TYPE_EACH, [texts, before])

    many = [*PLACES, *(f"Band {number}" for number in range(30))]  # So that each letter is some place's key.
    texts = [first + rest for first in FIRST_CHARACTERS for rest in ("ozzle 2", "4V", first + "x")]
    blind.publish(status(places={place: [] for place in many}))
    blind.ask(5, context=context(5) | {"machines": [], "layout": None})
    page = visit(blind, DESKTOP, locale=locale)
    on_screen(page)
    assert typed(texts) == [None] * len(texts)  # This line has no reasons, so no field follows a place.

    blind.publish(status(places=KNOWN | {CAPPER: [f"Grund {number}" for number in range(12)]}))
    page.reload()
    on_screen(page)
    assert typed(texts, f'[data-label="{CAPPER}"]') == texts
    assert not blind.sent


def test_the_arrows_and_enter_in_the_list_of_lines_only_choose_a_line(brewery, visit):
    brewery.ask(1, "other")
    page = visit(brewery, DESKTOP)
    on_screen(page)
    page.get_by_label("Line", exact=True).focus()
    page.keyboard.press("ArrowDown")
    expect(page).to_have_url(re.compile("line=line"))
    on_screen(page)
    page.keyboard.press("ArrowDown")
    assert on_screen(page, other_than=stop_id(3)) == stop_id(1, "other")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Line", exact=True)).not_to_be_focused()
    assert not brewery.sent


def test_both_people_are_told_as_an_answer_changes(brewery, visit):
    def learned(label, labeller, **more):
        brewery.stop(3, label=label, source="human", labeller=labeller, request="answered", **more)

    first, second = visit(brewery), visit(brewery)
    assert on_screen(first) == on_screen(second)
    first.get_by_label("Your name").fill("anna")
    second.get_by_label("Your name").fill("bob")
    answer(first, CAPPER)
    expect(first.locator("#note")).to_contain_text("Saved")
    learned(CAPPER, "anna")
    answer(second, BELT)
    expect(second.locator("#conflict")).to_contain_text(f"Keep “{CAPPER}”")
    first.get_by_role("link", name="Verdicts").click()
    first.locator(f'tr[data-id="{stop_id(3)}"] button').click()
    answer(first, WASHER)
    expect(second.locator("#conflict")).to_contain_text(f"Keep “{WASHER}”")
    learned(WASHER, "anna", comment="Lauge war kalt")
    expect(second.locator("#conflict")).to_contain_text("Comment: Lauge war kalt")
    for _ in range(2):  # By the second reply, the first page has seen its answer learned.
        first.wait_for_event("response", lambda response: "api/case?" in response.url)
    second.get_by_role("button", name=f"Save “{BELT}” instead").click()
    expect(first.locator("#note.bad")).to_contain_text(f"no longer stands. bob has answered “{BELT}”")
    assert brewery.human(3) == (BELT, "bob")
    brewery.answer(3, CAPPER, "cy")
    expect(first.locator("#note.bad")).to_contain_text(f"no longer stands. cy has answered “{CAPPER}”")


def test_a_similar_case_and_a_doubt_show_todays_answers(brewery, visit):
    brewery.stop(0, label=CAPPER, source="human", labeller="carla", request="answered")
    page = visit(brewery, DESKTOP)
    on_screen(page)
    page.locator(".similar", has_text=CAPPER).click()
    expect(page.locator("#review .suggestion")).to_have_text(f"✓ carla answered{CAPPER}")
    expect(page.locator("#review .suggested")).to_contain_text(CAPPER)

    brewery.stop(0, label=SUGGESTION, source="human", labeller="carla", request="answered")
    brewery.publish(estimated_status())
    page.goto(f"{brewery.url}/#overview")
    expect(page.locator(".doubts")).to_contain_text("finds only 6% of")
    expect(page.locator(".recall .use").first).to_contain_text(f"{SUGGESTION} 8 answers6%")
    expect(page.locator(".people .remark")).to_contain_text("The answers of bob often differ")
    expect(page.locator(".people")).to_contain_text("Without a name 1 answertoo few to tell")
    page.get_by_role("button", name="The answer is right").click()
    expect(page.locator("#note")).to_contain_text("Saved")
    expect(page.locator(".doubts")).to_contain_text("None so far", timeout=2500)  # No service has read it.
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#note")).to_contain_text("Undone")
    assert [(sent.keep_answer, sent.dismiss) for sent in brewery.sent] == [(True, True), (True, False)]
    page.get_by_role("button", name="Look again").click()
    page.get_by_role("button", name=f"Change the answer to {BELT}").click()
    expect(page.locator("#review")).to_have_count(0)
    assert brewery.human(0) == (BELT, None)
    expect(page.locator(".doubts")).to_contain_text("None so far")


def test_the_overview_says_when_it_knows_little_or_is_out_of_date(brewery, visit, monkeypatch):
    brewery.publish(status(labels=1, effective_sample_size=1, silent_machines={CAPPER: moment(START)}))
    page = visit(brewery, path="/#overview")
    expect(page.locator(".accuracy")).to_contain_text("Too few answers to tell: 1 so far")
    expect(page.locator(".figure")).to_have_count(0)
    expect(page.locator("#warnings")).to_contain_text(f"Silent machine: {CAPPER} (since 2 Mar")
    wide = Estimate(accuracy=0.5, low=0.15, high=0.85)
    brewery.publish(status(labels=21, effective_sample_size=21, recent_estimate=wide, budget_use={"5%": 0.9}))
    expect(page.locator(".accuracy")).to_contain_text(
        "after 21 answers, it could be anywhere from 15% to 85%"
    )
    expect(page.locator(".budget")).to_contain_text("5% of the cases, plus the warm-up")
    unknown = Estimate(accuracy=0.5, low=0, high=1)
    marked = {"labels": 30, "marked_answers": 30, "estimate": unknown, "recent_estimate": unknown}
    brewery.publish(status(feed_silent=True, timestamp=moment(START), **marked))
    expect(page.locator(".accuracy")).to_contain_text(re.compile("^[^%]*suggestion hidden.30 answers[^%]*$"))
    expect(page.locator("#warnings")).to_contain_text("No data arrives from line (since 2 Mar")
    monkeypatch.setattr("stream_al.web.console.state.SILENT_SECONDS", 0)
    expect(page.locator("#overview .alert")).to_contain_text(re.compile(r"stopped. .* from \d\d:\d\d:\d\d"))
    expect(page.locator("#warnings")).to_contain_text("The service has been silent since")


def test_notices_and_tabs_can_be_read_in_german_on_a_small_phone_and_in_large_text(blind, visit):
    page = visit(blind, SMALL, locale="de")
    on_screen(page)
    page.get_by_role("button", name="Weiß nicht").tap()
    on_screen(page, other_than=stop_id(3))
    blind.answer(2, SUGGESTION, "Annegret Müller-Lüdenscheidt")
    expect(page.locator(".remark")).to_contain_text("Annegret")
    assert page.evaluate(UNREADABLE) == []
    blind.health.waiting_for = "waiting for Kafka"
    expect(page.locator("#trouble")).to_be_visible()
    assert page.evaluate(UNREADABLE) == page.evaluate(MISFITS) == []
    page.evaluate("document.documentElement.style.fontSize = '150%'")
    page.locator(".remark").scroll_into_view_if_needed()
    assert page.evaluate(UNREADABLE) == page.evaluate(MISFITS) == []
    assert min(page.locator("#tabs a").evaluate_all(TAB_GAPS)) >= 8
