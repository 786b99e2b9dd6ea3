import gc
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_al import Stream
from stream_al.errors import RefusedError
from stream_al.messages import DoubtedLabel, Verdict, moment
from stream_al.web.console import state as state_module
from stream_al.web.console.state import ConsoleState
from tests.web.messages import MACHINES, START, label, request, status, verdict


def state_with(*messages):
    console_state = ConsoleState()
    for message in messages:
        console_state.take(message, START)
    return console_state


def ids(cases):
    return [case.id for case in cases]


def test_open_requests_come_newest_first_and_by_stream():
    states = {1: "open", 4: "open", 2: "answered", 3: "expired", 5: None}
    console_state = state_with(*(verdict(n, request=state) for n, state in states.items()), request(6))
    console_state.take(verdict(2, stream="other", id="o", request="open"), START)
    assert ids(console_state.requests(None, 10)) == ["c4", "o", "c1"]
    assert ids(console_state.requests("line", 1)) == ["c4"]
    assert ids(console_state.verdicts("line", 3)) == ["c5", "c4", "c3"]


@given(st.permutations([*"vvvv", "r", *"llll", "d"]))
def test_the_order_in_which_topics_are_read_changes_nothing(order):
    console_state = state_with(status())
    topics = {
        "v": [
            lambda: console_state.take(verdict(1, request="open"), START),
            lambda: console_state.take(verdict(2, request="open"), START),
            lambda: console_state.take(verdict(3, request="open"), START),
            lambda: console_state.take(
                verdict(1, request="answered", label="wash", source="human"), START + 2
            ),
        ],
        "r": [lambda: console_state.take(request(2), START)],
        "l": [
            lambda: console_state.take_label(label(1, "Wash", START + 1), (0, 0)),
            lambda: console_state.take_label(label(2, "typo", START + 3), (0, 1)),
            lambda: console_state.take_label(label(3, "fill", START + 4), (0, 2)),
            lambda: console_state.take_label(label(3, "wash", START + 4, labeller="b"), (0, 3)),
        ],
        "d": [lambda: console_state.take_refusal(label(2, "typo"), (0, 1), "unknown-class", "no such class")],
    }
    for topic in order:
        topics[topic].pop(0)()
    seen = [
        (c.label, c.labeller, c.request, c.pending, c.refusal and c.refusal.reason)
        for c in console_state.verdicts(None, 9)
    ]
    assert seen == [
        ("wash", "b", "answered", True, None),
        ("pal", None, "open", False, "unknown-class"),
        ("wash", None, "answered", False, None),
    ]
    assert ids(console_state.requests(None, 9)) == ["c2"]


def test_an_older_label_or_a_rules_does_not_replace_a_persons():
    console_state = state_with(verdict(1, request="open"))
    console_state.take_label(label(1, "wash", START + 5), (0, 7))
    console_state.take_label(label(1, "fill", START + 5), (0, 6))
    console_state.take_label(label(1, "fill", START + 4), (1, 9))
    console_state.take_label(label(1, "fill", START + 9, source="rule"), (0, 8))
    assert console_state.question("line", "c1").case.label == "wash"


def test_taking_back_shows_at_once_and_a_later_verdict_overrules_a_label():
    console_state = state_with(verdict(1, label="wash", source="human"), verdict(2))
    console_state.take_label(label(1, None, START + 1), (0, 0))
    console_state.take_label(label(2, "wash", START - 1), (0, 1))
    assert [(c.label, c.source, c.pending) for c in console_state.verdicts(None, 9)] == [
        ("pal", "model", False),
        ("pal", "model", True),
    ]


def test_choices_keep_the_lines_order_unless_the_classes_are_fixed():
    console_state = state_with(
        verdict(1, request="open"), request(1), status(classes=["pal", "Power", "WASH", "glass"])
    )
    console_state.take_label(label(1, "air"), (0, 0))
    assert console_state.question("line", "c1").choices == ["wash", "fill", "pal", "Power", "glass", "air"]
    console_state.take(status(classes=["b", "a"], classes_fixed=True), START)
    assert console_state.question("line", "c1").choices == ["b", "a"]


def test_a_guessed_order_of_machines_does_not_move_the_keys():
    console_state = state_with(verdict(1), request(1))
    before = console_state.question("line", "c1").choices
    machines = [{"name": name} for name in ("pal", "sort", "fill", "wash")]
    console_state.take(request(2, context={"ordered": False, "machines": machines}), START)
    assert console_state.question("line", "c1").choices == [*before, "sort"]


def test_the_places_and_their_reasons_are_offered_before_any_request():
    console_state = state_with(verdict(1), status(places={"wash": ["jam"], "belt": [], "fill": []}))
    assert console_state.question("line", "c1").choices == ["wash", "belt", "fill", "wash / jam"]


def test_a_name_that_was_corrected_is_no_longer_offered():
    console_state = state_with(verdict(1), status(places={"wash": ["jam"]}, renamed={"wsh": "wash"}))
    console_state.take_label(label(1, "Wsh / jam"), (0, 0))
    assert console_state.question("line", "c1").choices == ["wash", "wash / jam"]


def test_a_new_class_takes_the_next_key():
    console_state, names = state_with(verdict(1)), ["ok", "scratch", "dent"]
    for number, name in enumerate(names):
        console_state.take_label(label(number, name), (0, number))
        assert console_state.question("line", "c1").choices == names[: number + 1]
    console_state.take(status(classes=["burr", "dent", "ok"]), START)
    assert console_state.question("line", "c1").choices == [*names, "burr"]


def test_a_stops_end_does_not_overrule_a_correction_that_the_service_has_yet_to_read():
    console_state = state_with(verdict(1))
    console_state.take_label(label(1, "wash", START + 1), (0, 0))
    console_state.take(verdict(1, duration_seconds=30, label="fill"), START + 2)
    case = console_state.question("line", "c1").case
    assert (case.label, case.pending, case.duration_seconds) == ("wash", True, 30)
    console_state.take(verdict(1, label="fill", source="human"), START + 3)
    assert console_state.question("line", "c1").case.label == "fill"


def test_what_is_let_go_is_admitted_and_open_requests_stay(monkeypatch):
    monkeypatch.setattr(state_module, "STREAM_BYTES", 100_000)
    doubt = DoubtedLabel(id="c2", timestamp=None, label="wash", suggestion="pal", confidence=0.9)
    console_state = state_with(verdict(0, request="open"), request(0), status(doubted=[doubt]))
    with pytest.raises(RefusedError, match="no case 'c5'"):
        console_state.prepare("line", [label(5, "wash")])
    for number in range(1, 1000):
        console_state.take(request(number), START)
        console_state.take(verdict(number, request="answered"), START)
    console_state.take(verdict(1, label="wash", source="human"), START)  # A late correction.

    assert console_state.question("line", "c0").context["machines"]
    assert console_state.question("line", "c2").case.label == "wash"
    console_state.prepare("line", [label(5, "wash")])  # The service may still know it.


def test_memory_is_bounded_whatever_the_topics_hold(monkeypatch):
    monkeypatch.setattr(state_module, "TOTAL_BYTES", 200_000)
    monkeypatch.setattr("stream_al.limits.STREAMS", 10)
    console_state = ConsoleState()

    def flood(numbers):
        for n in numbers:
            stream = f"s{n % 10 if n % 3 else n}"
            console_state.take(verdict(n, stream=stream, request="open"), START)
            console_state.take(request(n, stream=stream), START)
            console_state.take_label(label(n, f"class {n}", stream=stream), (0, n))
            console_state.take_refusal(label(n, "x", stream=stream), (1, n), "limit", "too many")
        moment.cache_clear()  # It has a bound of its own.
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early, late = flood(range(1000)), flood(range(1000, 3000))
    finally:
        tracemalloc.stop()
    assert late < 1.2 * early
    assert len(console_state.streams()) == 10


def test_in_shift_mode_the_machines_are_offered_before_the_first_shift_has_ended():
    stream = Stream("line", lead="fill", machines="wash,fill,pal", shift="06:00,14:00,22:00")
    outputs = []
    for minute, state in enumerate(["productive", "failure", "failure", "productive"]):
        for machine in MACHINES:
            outputs += stream.report(machine, state, moment(START + 60 * minute))
    stop = next(output for output in outputs if isinstance(output, Verdict))
    assert stream.status().requests == 0
    choices = state_with(stop, stream.status()).question("line", stop.id).choices
    assert choices == ["wash", "fill", "pal"]
