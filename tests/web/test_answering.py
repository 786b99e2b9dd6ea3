"""No answer is lost, and none is given to the wrong case. In a headless browser."""

import re
import time
from datetime import datetime

from playwright.sync_api import expect

from stream_al.errors import Reason, RefusedError, StreamALError
from tests.web.brewery import (
    BELT,
    CAPPER,
    FILLER,
    PLACES,
    REASONS,
    SUGGESTION,
    TWINS,
    WASHER,
    context,
    stop_id,
)
from tests.web.messages import status
from tests.web.site import DESKTOP, PHONE, new_cause, on_screen

BOXES = "all => all.map(each => [each.innerText, each.getBoundingClientRect().toJSON()])"


def press_at_once(page, *keys):
    """All in one task, so that no slow machine can put the settling time between them."""
    page.evaluate(
        """(keys) => keys.forEach((key) =>
            document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })))""",
        keys,
    )


def answer(page, place, reason=""):
    page.locator(f'[data-label="{place}"]').last.click()
    page.locator(f'[data-reason="{reason}"]').click()


def test_one_tap_confirms_and_two_give_any_other_cause(brewery, visit):
    page = visit(brewery)
    assert on_screen(page) == stop_id(3)
    expect(page.locator(".machine .name")).to_have_text([re.compile(name) for name in PLACES])
    expect(page.locator(f'[data-label="{BELT}"]')).to_contain_text("reports nothing")
    expect(page.locator(f'[data-label="{TWINS[0]}"]')).to_contain_text(re.compile("twin.*T17"))
    expect(page.locator(".card header")).to_contain_text("speed 420 before the stop")
    expect(page.locator(".flow path")).to_have_count(2)  # The loop's two links pass other rows.
    expect(page.locator(".explanation")).to_contain_text(
        f"It had the code E311 at {WASHER} and came on a Monday, like 4 stops answered as “{SUGGESTION}”."
    )
    page.locator(".suggestion").tap()
    on_screen(page, other_than=stop_id(3))
    expect(page.locator("#current h2")).to_be_focused()
    page.keyboard.press("7")
    page.keyboard.press("1")
    on_screen(page, other_than=stop_id(2))
    page.locator(f'[data-label="{BELT}"]').tap()
    page.get_by_label("Another reason").fill("Flasche umgefallen")
    page.keyboard.press("Enter")
    expect(page.locator("#current")).to_contain_text("To correct an earlier case")
    expect(page.locator("#current h2")).to_be_focused()
    labels = [SUGGESTION, f"{TWINS[1]} / Magazin leer", f"{BELT} / Flasche umgefallen"]
    assert [(sent.label, sent.replaces) for sent in brewery.sent] == [(label, None) for label in labels]


def test_a_line_without_reasons_takes_one_tap_and_then_offers_to_add_the_first(blind, visit):
    blind.publish(status(places={place: [] for place in PLACES}))
    blind.stop(0, label=BELT, source="human", request="answered")
    for number in (1, 2, 3):
        blind.ask(number, context=context(number, [FILLER, CAPPER]))  # Neither has a code.
    page = visit(blind)
    add = page.get_by_role("button", name="Add a reason")
    on_screen(page)
    page.locator(f'[data-label="{CAPPER}"]').tap()
    expect(page.locator("#note")).to_contain_text("The model had said")
    assert (on_screen(page, other_than=stop_id(3)), blind.human(3)) == (stop_id(2), (CAPPER, None))
    add.tap()
    page.get_by_label("Reason", exact=True).fill("Kork fehlt")
    page.keyboard.press("Enter")
    expect(page.locator("#note")).to_contain_text(f"Saved: “{CAPPER} / Kork fehlt”")
    assert (blind.human(3), blind.human(2)) == ((f"{CAPPER} / Kork fehlt", None), None)
    expect(add).to_have_count(0)

    page.keyboard.press("ArrowDown")  # From now on, the line asks for the reason.
    on_screen(page, other_than=stop_id(2))
    answer(page, CAPPER, "Kork fehlt")
    on_screen(page, other_than=stop_id(1))
    assert blind.human(1) == blind.human(3)


def test_the_second_to_answer_is_told_and_cannot_erase_the_first(brewery, visit):
    page = visit(brewery)
    on_screen(page)
    brewery.answer(3, CAPPER, "anna")
    expect(page.locator(".remark")).to_contain_text(f"anna has answered “{CAPPER}”")
    assert on_screen(page) == stop_id(3)
    page.get_by_role("button", name="Can’t tell").click()
    expect(page.locator("#conflict button")).to_have_text(["×", "OK"])
    page.keyboard.press("Escape")
    assert on_screen(page, other_than=stop_id(3)) == stop_id(2)
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()

    page.locator(f'[data-label="{WASHER}"]').click()
    brewery.answer(2, CAPPER, "anna")  # While the dialog is open.
    page.locator('[data-reason=""]').click()
    expect(page.locator("#conflict")).to_contain_text(f"anna has answered “{CAPPER}”")
    assert brewery.human(2) == brewery.human(3) == (CAPPER, "anna")
    page.get_by_role("button", name=f"Save “{WASHER}” instead").click()
    on_screen(page, other_than=stop_id(2))
    assert brewery.human(2) == (WASHER, None)
    page.keyboard.press("u")
    expect(page.locator("#note")).to_contain_text("Undone")
    assert brewery.human(2) == (CAPPER, "anna")


def test_undo_opens_the_question_for_all_but_leaves_anothers_correction(brewery, visit):
    page = visit(brewery)
    for is_named in (False, True):
        on_screen(page)
        if is_named:
            new_cause(page)
        page.keyboard.type("Verschliesser\n" if is_named else "x")
        on_screen(page, other_than=stop_id(3))
        if is_named:  # The service spells the name as it knows it.
            brewery.stop(3, label=CAPPER, source="human", request="answered")
        page.keyboard.press("u")
        expect(page.locator(".remark")).to_contain_text("taken back")
        assert [case.id for case in brewery.state.requests("line", 9)] == list(map(stop_id, (3, 2, 1)))
    page.reload()
    assert on_screen(page) == stop_id(3)
    page.keyboard.press("Enter")
    on_screen(page, other_than=stop_id(3))
    brewery.answer(3, BELT, "bob")
    page.keyboard.press("u")
    expect(page.locator("#note, #conflict").get_by_text(f"bob has answered “{BELT}”")).to_be_visible()
    expect(page.locator("#note")).not_to_contain_text("Undone")
    assert brewery.human(3) == (BELT, "bob")


def test_an_answer_whose_reply_is_lost_is_not_confirmed_then_saved_once(brewery, visit):
    def send_unacknowledged(label, send=brewery.send):
        send(label)
        brewery.health.waiting_for = "waiting for Kafka"
        raise StreamALError("Kafka did not confirm the label")

    page, brewery.send = visit(brewery), send_unacknowledged
    on_screen(page)
    page.keyboard.press("Enter")
    expect(page.locator("#note")).to_contain_text("Not confirmed yet")
    brewery.health.waiting_for = None
    expect(page.locator("#note")).to_contain_text("Saved")
    expect(page.get_by_role("button", name="Undo")).to_be_enabled()
    assert len(brewery.sent) == 1


def test_a_refusal_names_the_case_and_a_new_causes_text_is_kept(brewery, visit):
    def refuse(_label):
        raise RefusedError(Reason.LIMIT, "too many classes")

    page, brewery.send = visit(brewery), refuse
    on_screen(page)
    new_cause(page)
    page.keyboard.type("Druckluft\n")
    expect(page.locator("#refusal")).to_contain_text(re.compile("“Druckluft” for line, .+ no room"))
    page.get_by_role("button", name="OK").click()
    page.get_by_role("button", name="New cause").click()
    expect(page.get_by_label("Place")).to_have_value("Druckluft")


def test_nothing_on_an_open_card_moves_or_changes_its_key(brewery, visit):
    page = visit(brewery, PHONE)
    on_screen(page)
    buttons = page.locator("#current button:not(.remark *)")
    before = buttons.evaluate_all(BOXES)
    brewery.ask(5, context=context(5, ["Neu", *PLACES[::-1]]))
    brewery.publish(status(places={"Neu": ["Grund"]}, classes=["Strom"]))
    brewery.stop(3, request="expired", duration_seconds=3599)
    expect(page.locator(".remark")).to_contain_text("has expired")
    expect(page.locator(".lasted")).to_have_text("lasted 59 min 59 s")
    brewery.health.waiting_for = "waiting for Kafka: NoBrokersAvailable"
    expect(page.locator("#trouble")).to_have_text("Not up to date: waiting for Kafka. Trying again…")
    assert buttons.evaluate_all(BOXES) == before
    brewery.health.waiting_for = None
    expect(page.locator("#trouble")).to_be_hidden()
    page.locator(".similar").scroll_into_view_if_needed()
    assert page.locator("#current").evaluate("card => card.scrollTop") > 0
    answer(page, CAPPER)
    on_screen(page, other_than=stop_id(3))
    assert brewery.human(3) == (CAPPER, None)
    assert page.locator("#current").evaluate("card => card.scrollTop") == 0


def test_only_a_closed_question_gives_way_on_a_page_that_nobody_touches(brewery, visit):
    page = visit(brewery)
    on_screen(page)
    brewery.ask(5)
    page.clock.set_system_time(time.time() + 600)
    expect(page.locator("#queue button")).to_have_count(4)
    assert on_screen(page) == stop_id(3)
    brewery.answer(3, BELT, "anna")
    expect(page.locator(".remark")).to_contain_text("anna")
    page.clock.set_system_time(time.time() + 1200)
    assert on_screen(page, other_than=stop_id(3)) == stop_id(5)


def test_a_double_tap_or_a_hasty_key_answers_nothing_else(brewery, visit):
    page = visit(brewery, DESKTOP)
    on_screen(page)
    page.locator(f'[data-label="{WASHER}"]').dblclick(position={"x": 700, "y": 10})
    page.locator(f'[data-reason="{REASONS[WASHER][1]}"]').dblclick()
    on_screen(page, other_than=stop_id(3))
    expect(page.locator("dialog")).to_have_count(0)

    press_at_once(page, "ArrowDown", "x")
    expect(page.locator("#note")).to_contain_text("saved nothing")
    assert on_screen(page, other_than=stop_id(2)) == stop_id(1)

    page.locator(".similar").click()
    expect(page.locator("#review")).to_contain_text("only shown to compare")
    for key in ("1", "x", "Enter", "u"):
        page.keyboard.press(key)
    page.get_by_role("button", name="Change this answer").click()
    expect(page.locator("#review").get_by_role("button", name="Can’t tell")).to_have_count(0)
    assert [sent.id for sent in brewery.sent] == [stop_id(3)]
    answer(page, BELT)
    expect(page.locator("#review")).to_have_count(0)
    assert (brewery.sent[-1].id, brewery.sent[-1].replaces) == (stop_id(0), SUGGESTION)


def test_a_key_pressed_twice_counts_once(brewery, visit):
    page = visit(brewery, DESKTOP)
    on_screen(page)
    press_at_once(page, "2", "2")  # The washer, and not its second reason.
    expect(page.locator("#reasons")).to_contain_text(WASHER)
    page.keyboard.press("Escape")
    on_screen(page)
    page.get_by_label("Your name").fill("anna")
    press_at_once(page, "Enter", "Enter")  # The first leaves the field.
    expect(page.get_by_label("Your name")).not_to_be_focused()
    press_at_once(page, "2", "1")
    on_screen(page, other_than=stop_id(3))
    assert [(sent.id, sent.label) for sent in brewery.sent] == [(stop_id(3), SUGGESTION)]


def test_a_key_meant_for_a_dialog_does_not_answer_the_question_under_it(brewery, visit):
    page = visit(brewery, DESKTOP)
    on_screen(page)
    page.locator(".similar").click()
    page.get_by_role("button", name="Change this answer").click()
    page.locator("#review").evaluate("""(dialog) => dialog.addEventListener("close", () =>
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true })))""")
    answer(page, BELT)
    expect(page.locator("#note")).to_contain_text("saved nothing")
    assert [sent.id for sent in brewery.sent] == [stop_id(0)]


def test_a_case_whose_answer_is_on_its_way_takes_no_other_and_says_so(brewery, visit):
    page, held = visit(brewery, DESKTOP), []
    on_screen(page)
    page.route("**/api/labels", lambda route: held.append(route))
    page.keyboard.press("Enter")
    expect(page.locator("#note")).to_contain_text("Saving")
    page.keyboard.press("2")
    expect(page.locator("#note")).to_contain_text("saved nothing")
    expect(page.locator("dialog")).to_have_count(0)
    page.keyboard.press("ArrowDown")
    on_screen(page, other_than=stop_id(3))
    page.keyboard.press("ArrowUp")
    on_screen(page, other_than=stop_id(2))
    page.keyboard.press("x")
    expect(page.locator("#note")).to_contain_text("still on its way")
    held.pop().continue_()
    expect(page.locator("#note")).to_contain_text("Saved")
    assert [sent.label for sent in brewery.sent] == [SUGGESTION]


def test_undo_restores_cant_tell_and_shows_no_case_of_another_line(brewery, visit):
    brewery.ask(1, "other")
    page = visit(brewery, path="/?line=line")
    on_screen(page)
    page.keyboard.press("x")
    on_screen(page, other_than=stop_id(3))
    page.get_by_role("link", name="Verdicts").click()
    change = page.locator(f'tr[data-id="{stop_id(3)}"] button')
    change.click()
    answer(page, BELT)
    expect(page.locator(f'tr[data-id="{stop_id(3)}"]')).to_contain_text(BELT)
    expect(change).to_be_focused()

    page.get_by_role("link", name="Questions").click()
    page.get_by_label("Line", exact=True).select_option("other")
    assert on_screen(page) == stop_id(1, "other")
    page.keyboard.press("u")
    expect(page.locator("#note")).to_contain_text("Undone")
    assert on_screen(page) == stop_id(1, "other")
    case = brewery.state.question("line", stop_id(3)).case
    assert (case.source, case.request) == ("model", "answered")


def test_the_keyboard_reaches_the_card_first_and_the_list_follows(brewery, visit):
    for number in range(5, 60):
        brewery.ask(number)
    page = visit(brewery, DESKTOP)
    on_screen(page)
    for _ in range(3):
        page.keyboard.press("Tab")
    expect(page.locator(".machine").first).to_be_focused()
    for _ in range(30):
        page.keyboard.press("ArrowDown")
    expect(page.locator(".card")).to_have_attribute("data-id", stop_id(29))
    expect(page.locator(f'#queue [data-id="{stop_id(29)}"]')).to_be_in_viewport()


def test_a_time_in_the_list_takes_one_line(brewery, visit):
    brewery.stop(3, request="open", timestamp=datetime(2025, 12, 29, 10, 6, 12).astimezone())
    page = visit(brewery, {"width": 1280, "height": 900}, locale="en-US")
    expect(page.locator("#queue b").last).to_contain_text("Dec 29, 10:06:12")
    assert len(set(page.locator("#queue b").evaluate_all("all => all.map(each => each.offsetHeight)"))) == 1


def test_a_slash_or_a_dash_makes_no_new_place_or_reason(brewery, visit):
    page = visit(brewery)
    typed = [("verschliesser/Kork fehlt", ""), (f"{BELT} /", "-"), ("Ein/Auslauf", "Stau")]
    for number, (place, reason) in zip((3, 2, 1), typed, strict=True):
        on_screen(page, other_than=stop_id(number + 1))
        page.get_by_role("button", name="New cause").click()
        field = page.locator("#naming").get_by_label("Place")
        field.fill("- \u200b")
        assert not field.evaluate("input => input.checkValidity()")
        field.fill(place)
        page.get_by_label("Reason, if you know it").fill(reason)
        page.get_by_role("button", name="Save").click()
    expect(page.locator("#current")).to_contain_text("To correct an earlier case")
    assert [sent.label for sent in brewery.sent] == [f"{CAPPER} / Kork fehlt", BELT, "Ein/Auslauf / Stau"]
