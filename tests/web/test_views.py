"""The page shows what its address names, in the reader's language, on any screen. In a headless browser."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from stream_al import Stream
from stream_al.messages import (
    Because,
    ClassEstimate,
    Comparison,
    DoubtedLabel,
    Estimate,
    Fact,
    Labeller,
    SimilarStop,
    moment,
)
from stream_al.web.console.app import STATIC
from tests.web.brewery import BELT, KNOWN, PLACES, SUGGESTION, WASHER, context, serving_brewery, stop_id
from tests.web.messages import START, request, status, verdict
from tests.web.site import DESKTOP, PHONE, on_screen

# What is cut off, too small to read, or sticks out to the side. Lists that are meant to scroll may.
MISFITS = """() => [...document.querySelectorAll("body *")].filter((each) => {
    const [box, style] = [each.getBoundingClientRect(), getComputedStyle(each)];
    if (each.matches("select") && each.checkVisibility() && box.width < innerWidth - 80) {
        const free = document.body.appendChild(each.cloneNode(true));
        free.style.cssText = `position: fixed; width: auto; padding: ${style.padding}; font: ${style.font}`;
        const needed = free.offsetWidth;
        free.remove();
        return needed > box.width + 1;
    }
    if (!box.width || each.closest("aside, .track, .unseen, select")) return false;
    const text = [...each.childNodes].some((node) => node.nodeType === Node.TEXT_NODE);
    const cut = style.overflowX !== "visible" && each.scrollWidth > each.clientWidth + 1;
    const scale = each.getScreenCTM?.().a ?? 1;
    return cut || box.right > innerWidth + 1 || (text && parseFloat(style.fontSize) * scale < 11);
}).map((each) => each.outerHTML.slice(0, 100))"""


PARTS = [
    {"label": SUGGESTION, "place": WASHER, "reason": "Laugentemperatur zu niedrig", "seconds": 250},
    {"label": BELT, "place": BELT, "reason": None, "seconds": 40},
]


def estimated_status():
    def estimate(accuracy):
        return Estimate(accuracy=accuracy, low=accuracy - 0.05, high=accuracy + 0.05)

    shares = {"cause": 0.86, "place": 0.94, "baseline_cause": 0.12, "baseline_place": 0.78}
    return status(
        places=KNOWN,
        labels=41,
        marked_answers=2,
        labellers=[
            Labeller(name="anna", answers=21, reliability=estimate(0.92), unreliable=False),
            Labeller(name="bob", answers=19, reliability=estimate(0.5), unreliable=True),
            Labeller(name=None, answers=1, reliability=None, unreliable=False),
        ],
        per_class=[
            ClassEstimate(label=BELT, answers=33, recall=estimate(0.9), precision=None),
            ClassEstimate(label=SUGGESTION, answers=8, recall=estimate(0.06), precision=None),
        ],
        effective_sample_size=30,
        budget_use={"12/h": 0.4, "5%": 0.96},
        recent_comparison=Comparison(**{name: estimate(share) for name, share in shares.items()}),
        doubted=[
            DoubtedLabel(id=stop_id(0), timestamp=None, label=SUGGESTION, suggestion=BELT, confidence=0.9)
        ],
    )


def test_the_address_alone_says_which_line_is_shown(brewery, visit):
    brewery.publish(estimated_status())
    other = Stream("other", budget="0%", warm_up=0)
    other.row({"heat": 181}, id="unasked")
    other.label("unasked", "good")
    brewery.publish(other.status())
    page = visit(brewery, path="/?line=Line")
    expect(page.locator("main")).to_contain_text("There is no line “Line”")
    page.get_by_role("button", name="line 3 open").click()
    on_screen(page)
    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".gain")).to_contain_text(re.compile("no answers12%.*With 41 answers86%"))

    page.route("**/api/**", lambda route: route.abort())
    page.get_by_label("Line", exact=True).select_option("other")
    expect(page.locator("#trouble")).to_contain_text("cannot be reached")
    expect(page.locator("main")).to_be_empty()
    page.unroute_all()
    expect(page.locator(".accuracy")).to_contain_text("no estimate yet")  # Its one label was not asked for.
    page.go_back()
    expect(page).to_have_url(re.compile(r"\?line=line#overview$"))
    expect(page.get_by_label("Line", exact=True)).to_have_value("line")
    expect(page.locator(".accuracy")).to_contain_text("80%")


@pytest.mark.parametrize(("size", "locale"), [(PHONE | {"width": 360}, "de-AT"), (DESKTOP, "fr-FR")])
def test_every_view_fits_and_no_name_is_cut(brewery, visit, size, locale):
    brewery.publish(estimated_status())
    brewery.publish(status(stream="Abfüllanlage Mehrweg Halle 2 Linie 1"))
    brewery.ask(5, context=context(5) | {"parts": PARTS})
    page = visit(brewery, size, "/?line=line", locale)
    on_screen(page)
    expect(page.locator("#current h2")).to_have_text(
        "Warum stand Füller?" if locale == "de-AT" else "Why did Füller stop?"
    )
    assert page.evaluate(MISFITS) == []
    page.locator(f'[data-label="{WASHER}"]').click()
    expect(page.locator("#reasons")).to_contain_text("E311")
    assert page.evaluate(MISFITS) == []
    page.keyboard.press("Escape")
    for link in page.locator("nav a").all()[1:]:
        link.click()
        expect(page.locator(f'{link.get_attribute("href")}[aria-busy="false"]')).to_be_visible()
        page.locator("details").evaluate_all("all => all.forEach((each) => (each.open = true))")
        assert page.evaluate(MISFITS) == []
    page.locator(".doubts button").first.click()
    expect(page.locator("#review .machine")).to_have_count(len(PLACES))
    assert page.evaluate(MISFITS) == []


def test_the_card_explains_the_models_latest_view_even_if_that_is_none(brewery, visit):
    def because(label, fact, like):
        similar = [SimilarStop(id=stop_id(0), timestamp=None, label=SUGGESTION)] * like
        return Because(text="", label=label, facts=[fact], like=like, similar=similar)

    halt, length = Fact(kind="halt", place=BELT, value=95), Fact(kind="length", value=7200)
    brewery.stop(3, request="open", label=BELT, probabilities={BELT: 0.6}, because=because(BELT, halt, 1))
    brewery.stop(2, request="open", label=None, place=None, because=because(None, length, 0))
    page = visit(brewery, locale="de")
    expect(page.locator(".suggestion")).to_contain_text(f"{BELT} 60 %")
    expect(page.locator(".explanation")).to_have_text(
        f"Der Stopp kam mit 1 min 35 s Stillstand von {BELT}, wie 1 Stopp mit der Antwort „{BELT}“."
    )
    expect(page.locator(".similar")).to_have_count(1)
    page.keyboard.press("ArrowDown")
    expect(page.locator(".explanation")).to_contain_text(
        "Noch nicht erklärt: Der Stopp dauerte 2 h 0 min und"
    )
    expect(page.locator(".suggestion, .similar")).to_have_count(0)


def test_a_stop_whose_cause_changed_shows_its_parts_and_offers_every_machine(brewery, visit):
    brewery.ask(5, context=context(5, [*PLACES, "Ausgebaut"]) | {"parts": PARTS})
    brewery.ask(2)  # A later request, in which the line lacks that machine.
    page = visit(brewery)
    expect(page.locator(".parts")).to_contain_text(f"first {SUGGESTION} (4 min 10 s), then {BELT} (40 s).")
    expect(page.locator('button[data-label="Ausgebaut"]')).to_be_visible()


def test_signing_in_to_one_console_leaves_another_on_the_host_signed_in(browser):
    with (
        serving_brewery(console_token="one") as one,
        serving_brewery(console_token="two") as two,
        browser.new_page(locale="en-GB") as page,
    ):
        for site, token in ((one, "one"), (two, "two")):
            page.goto(site.url)
            page.get_by_label("Access token").fill(token)
            page.keyboard.press("Enter")
            on_screen(page)
        assert page.goto(one.url).status == 200
        on_screen(page)


def test_a_rows_values_are_shown_as_they_came(brewery, visit):
    features = {"serial": 202603020451.0, "door": 1.0, "count": 1.0, "temp": 181.25}
    brewery.publish(request(1, stream="oven", features=features, context={"flags": ["door"]}))
    brewery.publish(verdict(1, stream="oven", request="open"))
    page = visit(brewery, path="/?line=oven")
    expect(page.locator(".values dd")).to_have_text(["202603020451", "true", "1", "181.25"])


def test_the_catalogue_has_every_word_in_every_language_and_no_other(brewery, visit):
    catalogue = visit(brewery).evaluate("import('./static/catalogue/index.js').then((m) => m.CATALOGUE)")
    for key, (english, german) in catalogue.items():
        assert set(re.findall(r"\{(\w+)", english)) == set(re.findall(r"\{(\w+)", german)), key
    entries = "".join(map(Path.read_text, STATIC.glob("catalogue/*.js")))
    assert len(re.findall(r'^  "?[\w.-]+"?: \[', entries, re.MULTILINE)) == len(catalogue)
    code = "".join(map(Path.read_text, STATIC.glob("*.js")))
    assert set(re.findall(r'\b(?:t|rich)\(\s*"([^"]+)"', code)) <= catalogue.keys()
    families = tuple(re.findall(r"`([\w.]+\.)\$\{", code))  # Such as t(`state.${name}`).
    assert [key for key in catalogue if f'"{key}"' not in code and not key.startswith(families)] == []


@pytest.mark.parametrize("size", [{"width": 760, "height": 360}, {"width": 320, "height": 640}])
def test_a_sideways_or_narrow_phone_opens_each_question_at_its_suggestion(brewery, visit, size):
    page = visit(brewery, size, locale="de")
    on_screen(page)
    assert page.evaluate(MISFITS) == []
    expect(page.locator(".suggestion")).to_be_in_viewport(ratio=0.99)
    page.get_by_role("button", name="Weiß nicht").tap()
    on_screen(page, other_than=stop_id(3))
    expect(page.locator(".suggestion")).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#note")).to_be_in_viewport(ratio=0.99)


def test_the_card_says_when_its_tools_cover_answers(brewery, visit):
    brewery.publish(status(places=KNOWN | {"Druckluft": []}))
    page = visit(brewery, DESKTOP)
    on_screen(page)
    hint, cause = page.get_by_text("More below"), page.locator('[data-label="Druckluft"]')
    expect(hint).to_be_hidden()
    page.set_viewport_size(DESKTOP | {"height": 520})
    expect(hint).to_be_visible()
    page.locator("#current").evaluate("panel => (panel.scrollTop = panel.scrollHeight)")
    expect(hint).to_be_hidden()
    expect(cause).to_be_in_viewport()


def test_two_stops_in_one_minute_of_an_earlier_day_are_told_apart(brewery, visit):
    brewery.stop(2, request="open", timestamp=moment(START + 3 * 60 + 25))
    page = visit(brewery)
    expect(page.locator("#queue b")).to_have_count(3)
    assert len(set(page.locator("#queue b").all_inner_texts())) == 3


def test_a_place_is_as_likely_as_its_suggested_cause(brewery, visit):
    brewery.ask(5, context=context(5) | {"places": {WASHER: 0.76}})
    page = visit(brewery)
    expect(page.locator(".suggestion")).to_contain_text("77%")
    expect(page.locator(".suggested .chance")).to_have_text("★ 77%")


def test_the_overview_judges_no_answers_before_there_are_any(brewery, visit):
    page = visit(brewery, path="/#overview")
    expect(page.locator(".accuracy")).to_be_visible()
    expect(page.locator(".doubts")).to_have_count(0)
    brewery.publish(status(labels=1))
    expect(page.locator(".doubts")).to_contain_text("None so far")
