"""The page in a headless browser, on the demo and the real service."""

import re
import signal
import socket
from pathlib import Path

from playwright.sync_api import expect

from stream_al.offline.simulation import MACHINES
from tests.tools import eventually
from tests.web.site import DESKTOP, TABLET, UPRIGHT, new_cause, on_screen

DEMO = ("demo", "--no-oracle", "--speed", "3000", "--expiry", "300d", "--machines", ",".join(MACHINES))
MARKUP = "<img src=x onerror=alert(1)>"
# The next post gives up after half a second, and not after ten.
IMPATIENT_ONCE = """() => {
    const timeout = AbortSignal.timeout.bind(AbortSignal);
    AbortSignal.timeout = (ms) => {
        if (ms === 10_000) AbortSignal.timeout = timeout;
        return timeout(ms === 10_000 ? 500 : ms);
    };
}"""


def demo_case(site, case_id):
    return site.case({"stream": "line-1", "id": case_id})


def test_an_operator_answers_by_tap_and_key_and_undoes(start, visit):
    site = start(*DEMO, "--no-hide-suggestions")
    page = visit(site, TABLET)
    first, note = on_screen(page), page.locator("#note")
    expect(page.locator(".machine")).to_have_text([re.compile(name) for name in MACHINES])
    expect(page.locator(".suggestion")).to_be_visible()
    page.get_by_label("Your name").fill("anna 1")
    page.keyboard.press("Enter")

    # Newer requests arrive above the one that is being read, and leave it on the screen.
    expect(page.locator("#queue button").first).not_to_have_attribute("data-id", first)
    assert on_screen(page) == first
    page.locator('[data-label="wash"]').tap()
    expect(note).to_contain_text("Saved: “wash”")
    assert (demo_case(site, first)["label"], demo_case(site, first)["labeller"]) == ("wash", "anna 1")

    on_screen(page, other_than=first)
    page.get_by_role("button", name="Undo").tap()
    expect(page.locator("#current")).to_contain_text("taken back")
    assert (on_screen(page), demo_case(site, first)["source"]) == (first, "model")
    page.keyboard.press("3")
    second = on_screen(page, other_than=first)
    assert demo_case(site, first)["label"] == MACHINES[2]

    page.keyboard.press("x")
    third = on_screen(page, other_than=second)
    assert (demo_case(site, second)["request"], demo_case(site, second)["source"]) == ("answered", "model")
    new_cause(page)
    page.keyboard.type(MARKUP + "\n")
    on_screen(page, other_than=third)
    assert demo_case(site, third)["label"] == MARKUP
    expect(page.locator(".choice .name")).to_have_text([MARKUP])

    paused = on_screen(page)
    page.evaluate(IMPATIENT_ONCE)
    site.process.send_signal(signal.SIGSTOP)
    page.keyboard.press("1")
    expect(note).to_contain_text("Not confirmed yet")
    site.process.send_signal(signal.SIGCONT)
    expect(note).to_contain_text(f"Saved: “{MACHINES[0]}”")
    page.get_by_role("button", name="Undo").tap()
    expect(note).to_contain_text("Undone")
    assert demo_case(site, paused)["request"] == "open"


def test_an_engineer_signs_in_corrects_a_verdict_and_exports_at_any_size(start, visit):
    site = start(*DEMO, "--oracle", "--oracle-delay", "0", STREAM_AL_CONSOLE_TOKEN="sesame")
    site.http.headers["Authorization"] = "Bearer sesame"
    page = visit(site, DESKTOP)
    page.get_by_label("Access token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#sign-in-problem")).to_contain_text("not the token")
    page.get_by_label("Access token").fill("sesame")
    page.keyboard.press("Enter")

    page.get_by_role("link", name="Verdicts").click()
    # A stop can still be asked about when it ends.
    unasked = eventually(
        lambda: [c for c in site.get("verdicts") if c["duration_seconds"] and not c["request"]]
    )[0]
    page.locator(f'tr[data-id="{unasked["id"]}"]').get_by_role("button", name="Change").click()
    expect(page.locator("#reviewed .other-answers")).to_have_text(
        "Comment…Split…NNew cause…"
    )  # No "Can't tell".
    page.locator('#reviewed [data-label="check"]').click()
    expect(page.locator(f'tr[data-id="{unasked["id"]}"]')).to_contain_text("a person")
    assert site.case(unasked)["label"] == "check"

    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".accuracy")).to_contain_text(re.compile(r"90% interval of \d+% to \d+%"))
    expect(page.locator(".budget")).to_contain_text("12/h")
    for measure in ("cases", "minutes"):
        expect(page.locator(f'[data-measure="{measure}"] tr').last).to_contain_text("100%")
    page.get_by_role("link", name="Verdicts").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    assert re.search(f"{unasked['id']},[^,]+,check,human", Path(download.value.path()).read_text())
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Access token")).to_be_visible()
    assert page.request.get(f"{site.url}/api/streams").status == 401


def test_a_question_fits_the_screen_with_large_targets(start, visit):
    site = start(*DEMO)
    page = visit(site)
    on_screen(page)
    assert not re.search(r"%|★|suggest", page.locator("#current").inner_text())
    assert page.locator(".suggested").count() == 0
    for size in (TABLET, UPRIGHT, DESKTOP):
        page.set_viewport_size(size)
        assert page.locator("#current").evaluate(
            "card => card.scrollHeight <= card.clientHeight && card.scrollWidth <= card.clientWidth"
        )
        heights = page.locator("#questions button").evaluate_all("all => all.map(each => each.offsetHeight)")
        assert min(heights) >= 44


def test_without_a_broker_the_page_says_so_and_the_console_still_stops(start, visit):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        site = start("console", "--bootstrap-servers", f"127.0.0.1:{deaf.getsockname()[1]}")
        expect(visit(site).locator("#trouble")).to_contain_text("waiting for Kafka")
        site.stop()


def test_two_operators_label_for_the_real_service(plant, start, visit):
    flags = "--lead", "fill", "--recent-cases", "50", "--warm-up", "8", "--budget", "0%", "--expiry", "300d"
    plant.start(*flags, "--flow", " > ".join(MACHINES))
    site = start("console", *plant.flags, "--partitions", "3").ready()
    tablet, desktop = visit(site, TABLET), visit(site, DESKTOP)
    expect(tablet.locator("#current")).to_contain_text("Nothing to answer")
    plant.send("events", [e | {"machine": e["machine"].replace("sort", MARKUP)} for e in plant.line(70)])
    expect(tablet.locator("#count")).to_have_text("8")

    case_id = on_screen(tablet)
    desktop.locator(f'#queue [data-id="{case_id}"]').click()
    expect(desktop.locator(".card")).to_have_attribute("data-id", case_id)
    tablet.get_by_label("Your name").fill("anna")
    tablet.locator(".machine", has_text=MARKUP).tap()
    expect(tablet.locator("#note")).to_contain_text("Saved")
    expect(desktop.locator(".remark")).to_contain_text(f"anna has answered “{MARKUP}”")
    eventually(lambda: any(v["label"] == MARKUP and v["source"] == "human" for v in plant.read("verdicts")))

    plant.send("events", [*plant.rows(7), {"stream": "oven", "features": {"a": 99, "b": 0, "c": 0}}])
    expect(tablet.locator("#count")).to_have_text("15")
    tablet.get_by_label("Line", exact=True).select_option("oven")
    expect(tablet.locator("#queue button")).to_have_count(8)
    expect(tablet.locator(".values dd")).to_have_text(["99", "0", "0"])
    expect(tablet.locator("#current")).to_contain_text("No answer has been given yet")
    expect(tablet.locator("#current [data-label]")).to_have_count(0)  # The machines of --flow are no classes.
