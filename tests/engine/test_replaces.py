"""Labels that say which label their sender saw."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_al import limits
from stream_al.errors import Reason, RefusedError
from stream_al.inputs import Decoder, InputSettings
from stream_al.kafka.envelopes import Inbound
from stream_al.messages import UNSTATED, Label, Verdict, from_json, moment, to_json
from stream_al.web.console.state import ConsoleState
from tests.engine.driving import START, Driver


def asked(cases=3):
    driver = Driver()
    for number in range(cases):
        driver.row(f"c{number}", second=number, x=number)
    return driver


@pytest.mark.parametrize(
    ("label", "replaces"), [("fill", None), ("wash", None), (None, None), (None, "fill"), ("pal", "fill")]
)
def test_a_label_whose_sender_has_not_seen_the_current_one_changes_nothing(label, replaces):
    driver = asked()
    driver.label("c0", "wash", labeller="anna", replaces=None)
    before = driver.engine.status(), list(driver.engine._state.predictor.classes.names)
    with pytest.raises(RefusedError, match="anna has answered 'wash'") as refusal:
        driver.label("c0", label, labeller="bob", replaces=replaces)
    assert refusal.value.reason == Reason.CONFLICT
    assert (driver.engine.status(), driver.engine._state.predictor.classes.names) == before


def test_a_repeat_does_nothing_and_names_are_compared_as_everywhere():
    driver = asked()
    driver.label("c0", "Verschließer", labeller="anna", replaces=None)
    assert driver.label("c0", "Verschließer", labeller="anna", replaces=None) is None
    assert driver.label("c0", "pal", labeller="bob", replaces="verschliesser").label == "pal"
    assert driver.label("c0", "wash", source="rule", replaces=None).label == "pal"
    assert driver.label("c0", "fill").label == "fill"


@pytest.mark.parametrize(("answer", "undo"), [("wash", {"replaces": "wash"}), (None, {"reopen": True})])
def test_an_undone_answer_opens_its_request_again(answer, undo):
    driver = asked()
    before = driver.engine.status()
    driver.label("c0", answer)
    assert driver.label("c0", None, **undo).request == "open"
    assert driver.label("c0", None, **undo) is None
    after = driver.engine.status()
    assert (after.open_requests, after.labels, after.estimate) == (3, 0, before.estimate)
    driver.row(second=90_000, x=1)
    driver.row(second=90_001, x=1)
    assert [v.id for v in driver.sent(Verdict) if v.request == "expired"][:3] == ["c0", "c1", "c2"]


def test_an_answer_can_be_taken_back_without_opening_its_request():
    driver = asked()
    driver.label("c0", "wash")
    verdict = driver.label("c0", None, replaces="wash", reopen=False)
    assert (verdict.source, verdict.request) == ("model", "answered")


def test_an_undone_answer_pushes_no_request_out_of_a_full_list(monkeypatch):
    monkeypatch.setattr(limits, "OPEN_REQUESTS", 3)
    driver = asked()
    driver.label("c0", "wash")
    driver.row(x=9)
    assert driver.label("c0", None, replaces="wash").request == "expired"
    assert driver.engine.status().open_requests == 3


@pytest.mark.parametrize("more", [{}, {"replaces": None}, {"replaces": "wash", "reopen": False}])
def test_a_missing_key_stays_apart_from_null_on_the_way_through_kafka(more):
    label = Label(stream="s", id="c", label=None, timestamp=moment(START), **more)
    record = Inbound("labels", 0, 0, 0, None, to_json(label), [])
    assert (b"replaces" in record.value) == bool(more)
    assert Decoder(InputSettings(), lambda _: None).label(record) == from_json(Label, record.value) == label


NAMES = st.sampled_from([None, "wash", "fill"])
LABELS = st.fixed_dictionaries(
    {"label": NAMES, "replaces": NAMES | st.just(UNSTATED), "reopen": st.none() | st.booleans()}
    | {"labeller": st.sampled_from(["anna", "bob"])}
)


@given(st.lists(LABELS, max_size=6))
def test_the_console_foresees_what_the_engine_will_make_of_labels(labels):
    driver, console = asked(1), ConsoleState()
    console.take(driver.sent(Verdict)[0], START)
    for offset, fields in enumerate(labels):
        label = Label(stream="s", id="c0", timestamp=moment(START + 1 + offset), **fields)
        try:
            console.prepare(label.stream, [label])
        except RefusedError:
            with pytest.raises(RefusedError):
                driver.engine.label(label)
        else:
            driver.outputs += driver.engine.label(label)
        console.take_label(label, (0, offset))
        foreseen, verdict = console.question("s", "c0").case, driver.sent(Verdict)[-1]
        assert (foreseen.label, foreseen.labeller) == (verdict.label, verdict.labeller)
        assert foreseen.request == verdict.request
        assert len(console.requests("s", 9)) == driver.engine.status().open_requests
