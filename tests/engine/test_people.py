"""Answers given with a suggestion in view, and a supervisor's operations."""

import json
from dataclasses import replace
from datetime import UTC
from random import Random

import pytest

from stream_al import Stream, StreamALError, Verdict
from stream_al.config import StreamSettings
from stream_al.engine.precedence import RecordPosition, SentLabel
from stream_al.inputs import Decoder, InputSettings
from stream_al.inputs.records import RawRecord
from stream_al.messages import Label, LabelPart, Rename, StateEvent, moment, to_json
from stream_al.report.history.corrections import StoredLabel, corrected
from tests.engine.driving import START, Driver
from tests.engine.line import Line


def asked_rows(count=30):
    """Every row is asked about, and answered unaided. A third of the answers cannot be foreseen."""
    driver = Driver(budget="100%")
    for number in range(count):
        driver.row(f"r{number}", x=number % 2)
        driver.label(f"r{number}", "ab"[number % 2] if number % 3 else "c")
    return driver


def figures(driver):
    status = driver.engine.status()
    return status.estimate, status.recent_estimate, status.per_class


def latest(outputs):
    return {each.id: each for each in outputs if isinstance(each, Verdict)}


@pytest.mark.parametrize("mark", [{"suggestion_shown": True}, {"batch": "b"}])
def test_a_marked_answer_is_learned_but_leaves_the_estimate_as_if_nobody_had_answered(mark):
    driver = asked_rows()
    prediction = driver.row("new", x=1)
    before = figures(driver)
    assert driver.label("new", prediction.label, **mark).suggestion_shown
    driver.restart()
    assert driver.label("new", prediction.label, labeller="bo").suggestion_shown
    assert figures(driver) == before
    assert driver.engine.status().marked_answers == 1
    assert len(driver.engine.model.predictor.learner.examples) == 31


def test_marked_answers_alone_say_nothing():
    driver = Driver(budget="100%")
    for number in range(20):
        driver.label(driver.row(x=number).id, "a", suggestion_shown=True)
    status = driver.engine.status()
    assert (status.estimate.is_known, status.recent_estimate.is_known, status.history) == (False, False, [])
    assert status.labellers[0].reliability is None
    # The last release's docs promise programs these numbers.
    assert json.loads(to_json(status))["estimate"] == {"accuracy": 0.5, "low": 0, "high": 1}


@pytest.mark.parametrize("takes_back_first", [False, True])
def test_coming_round_to_the_models_answer_does_not_raise_the_estimate(takes_back_first):
    driver = asked_rows()
    prediction = driver.row("new", x=1)
    driver.label("new", "d")
    before = driver.engine.status().estimate
    if takes_back_first:
        driver.label("new", None, replaces="d", suggestion_shown=True)
    assert driver.label("new", prediction.label, suggestion_shown=True).label == prediction.label
    assert driver.engine.status().estimate == before


def test_overruling_an_agreement_lowers_the_estimate_until_that_is_undone():
    driver = asked_rows()
    prediction = driver.row("new", x=1)
    driver.label("new", prediction.label)
    before = driver.engine.status().estimate
    driver.label("new", "c" if prediction.label != "c" else "a", suggestion_shown=True)
    assert driver.engine.status().estimate.accuracy < before.accuracy
    driver.label("new", prediction.label)
    assert driver.engine.status().estimate == before


def test_a_comment_leaves_the_answer_and_the_request_alone_and_outlasts_them(tmp_path):
    line = Line(budget="100%")
    stop = line.stop("wash")
    (verdict,) = line.stream.comment(stop.id, " =belt torn ")
    assert (verdict.comment, verdict.request, verdict.source) == ("=belt torn", "open", "model")
    line.restart(tmp_path / "state")
    assert line.stream.label(stop.id, "wash / jam", labeller="ann")[0].comment == "=belt torn"
    (verdict,) = line.stream.comment(stop.id, "")
    assert (verdict.comment, verdict.label, verdict.labeller) == (None, "wash / jam", "ann")
    with pytest.raises(StreamALError, match="comment"):
        line.stream.comment(stop.id, "x" * 2001)


def test_a_hand_split_is_undone_and_a_correction_of_a_whole_stop_stays_whole():
    line = Line()
    stop = line.stop_with([(0, "fill", "failure", "E1"), (120, "fill", "failure", "E2")], seconds=420)
    assert line.stream.label(stop.id, "wash", parts=[{"label": "wash"}])[0].hand_split
    assert line.stream.label(stop.id, "pack")[0].parts is None
    verdict = line.stream.label(stop.id, "pack", parts=[])[0]
    assert ([part.seconds for part in verdict.parts], verdict.hand_split) == ([120, 300], None)


def test_one_correction_for_many_cases_is_one_label_for_as_long_as_any_of_them_stands():
    driver = Driver(budget="0%", warm_up=0)
    ids = [driver.row(x=number).id for number in range(5)]

    def learned():
        return [each.number for each in driver.engine.model.predictor.learner.examples]

    for case_id in ids:
        assert driver.label(case_id, "a", batch="b1").source == "human"
        driver.restart()
    assert learned() == [0]
    driver.label(ids[0], None)
    assert learned() == [4]
    for case_id in ids[1:]:
        driver.label(case_id, None)
    assert learned() == []


def test_a_correction_for_many_cases_changes_none_if_one_is_unknown():
    stream = Stream()
    ids = [stream.row({"x": number})[0].id for number in range(3)]
    with pytest.raises(StreamALError, match="gone"):
        stream.label_many([*ids, "gone"], "a")
    assert stream.status().labels == 0
    assert len({each.batch for each in stream.label_many(ids, "a") if each.label == "a"}) == 1
    assert stream.status().labels == 3


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("wash / jamm", "wash / jam"),
        ("wash / jamm", "wash / stuck"),
        ("wash", "Washer"),
        ("wash / jam", "wash / Jam"),
    ],
)
def test_a_rename_leaves_the_old_spelling_nowhere_and_its_undo_brings_all_back(tmp_path, old, new):
    line = Line(budget="100%")
    for code, label in [("E1", "wash / jam"), ("E7", "wash / jamm")] * 2 + [
        ("E7", "wash / jam"),
        ("E7", None),
    ]:
        line.stop("wash", code, label=label)
    verdicts, status = latest(line.outputs), line.stream.status()
    line.outputs += line.stream.rename(old, new)
    shown = [*latest(line.outputs).values(), replace(line.stream.status(), renamed={}, renames=[])]
    named = b"".join(
        to_json(replace(each, chain=None) if isinstance(each, Verdict) else each) for each in shown
    )
    assert f'"{old}"'.encode() not in named
    assert f'"{old.split(" / ")[-1]}"'.encode() not in named
    line.restart(tmp_path / "state")
    assert line.stream.status().renames == [(old, new)]
    line.outputs += line.stream.rename(old, new, undo=True)
    assert latest(line.outputs) == verdicts
    after = line.stream.status()
    assert (after.renames, after.renamed, after.classes) == ([], {}, status.classes)
    assert (after.places, after.estimate) == (status.places, status.estimate)
    assert [(each.label, each.answers) for each in after.per_class] == [
        (each.label, each.answers) for each in status.per_class
    ]
    assert line.verdict(line.stop("wash", "E7", label=old)).label == old


@pytest.mark.parametrize(
    ("old", "new", "answer"),
    [("wash", "Washer", "Washer / jam"), ("wash / jam", "wash / stuck", "wash / stuck")],
)
def test_the_undo_of_a_rename_reaches_the_stops_and_answers_since(tmp_path, old, new, answer):
    line = Line()
    line.stop("wash", "E1", label="wash / jam")
    line.outputs += line.stream.rename(old, new)
    guessed, _ = line.stop("wash", "E1"), line.stop("wash", "E1", label=answer)
    assert line.verdict(guessed).label == answer
    line.outputs += line.stream.rename(old, new, undo=True)
    line.stop("wash", "E1", label="wash / jam")
    assert {each.label for each in latest(line.outputs).values()} == {"wash / jam"}
    line.restart(tmp_path / "state")
    assert line.stream.status().classes == ["wash / jam"]
    assert not any("Washer" in name or "stuck" in name for name in line.stop("wash", "E1").probabilities)


def test_only_the_latest_merge_can_be_undone_and_later_answers_stay():
    driver = asked_rows(6)
    driver.engine.rename("a", "b")
    driver.engine.rename("c", "b")
    driver.label("r2", "d")
    with pytest.raises(StreamALError, match="latest rename can be undone, which is 'c' to 'b'"):
        driver.engine.rename("a", "b", undo=True)
    driver.engine.rename("c", "b", undo=True)
    driver.engine.rename("a", "b", undo=True)
    driver.restart()
    assert [each.label for each in driver.engine.verdicts()] == list("cbdcab")
    predictor = driver.engine.model.predictor
    assert [predictor.classes.names[each.label] for each in predictor.learner.examples] == list("cbdcab")


def test_an_undo_reaches_the_stops_that_have_left_memory_since_the_merge():
    line = Line(recent_cases=50)
    for code, label in [("E1", "wash / jam"), ("E7", "wash / jamm")]:
        line.stop("wash", code, label=label)
    guessed = line.stop("wash", "E7")
    line.outputs += line.stream.rename("wash / jamm", "wash / jam")
    for _ in range(51):
        line.stop("pack")
    assert line.verdict(guessed).label == "wash / jam"
    line.outputs += line.stream.rename("wash / jamm", "wash / jam", undo=True)
    assert line.verdict(guessed).label == "wash / jamm"


def decoded(message):
    return Decoder(InputSettings(), lambda _: UTC).label(RawRecord(message))


@pytest.mark.parametrize(
    "message",
    [
        Label(id="r", label="a", suggestion_shown=True, batch="b", comment="", parts=[]),
        Label(id="r", label=None, keep_answer=True, dismiss=False, comment="torn"),
        Label(id="r", label="a", replaces_comment="", replaces_parts=[LabelPart(label="b")]),
        Rename(rename="a", to="b", undo=True),
    ],
)
def test_what_the_console_writes_is_read_back_whole(message):
    assert decoded(to_json(message)) == message


def test_the_history_keeps_a_comment_on_a_forgotten_stop_without_touching_its_split():
    line = Line()
    stop = line.stop("wash", seconds=400)
    parts = [{"label": "wash", "seconds": 100}, {"label": "pack"}]
    verdict = line.stream.label(stop.id, "wash", parts=parts)[0]

    def late(*labels):
        sent = (replace(each, timestamp=moment(START + 1)) for each in labels)
        stored = [
            StoredLabel(SentLabel(each, RecordPosition(0, n), True), False) for n, each in enumerate(sent)
        ]
        return corrected(verdict, START, stored).verdict

    note = Label(id=stop.id, label=None, keep_answer=True, comment="torn")
    assert late(note) == replace(verdict, comment="torn")
    whole = late(note, Label(id=stop.id, label="fill", batch="b", parts=[LabelPart(label="fill")]))
    assert (whole.label, whole.parts, whole.comment, whole.suggestion_shown) == ("fill", None, "torn", True)


def test_a_place_with_a_slash_is_kept_whole_or_refused_with_the_way_to_write_it():
    name, whole = "Ein- / Auslauf", "Ein-/Auslauf"
    assert StreamSettings(lead=name, machines=f"{name},fill").layout.places == (whole, "fill")
    stream = Stream(lead="fill", flow=f"{name} > fill", budget="100%")
    reports = [
        (0, name, "productive"),
        (0, "fill", "productive"),
        (100, name, "failure"),
        (110, "fill", "lack"),
    ]
    for seconds, machine, state in [*reports, (190, name, "productive"), (200, "fill", "productive")]:
        stream.report(machine, state, moment(START + seconds))
    stream.flush()
    (verdict,) = stream._engine.verdicts()
    assert verdict.place == whole
    for label, reason in [(name, None), (f"{name} / jam", "jam")]:
        answer = stream.label(verdict.id, label)[0]
        assert (answer.place, answer.reason) == (whole, reason)
    with pytest.raises(StreamALError, match=whole):
        decoded(json.dumps({"id": verdict.id, "label": name, "reason": "jam"}).encode())


def split(seconds):
    return [LabelPart(label="wash / jam", seconds=seconds), LabelPart(label="fill / foam")]


ANSWER, NOTE = {"label": "wash / jam", "replaces": "wash / jam"}, {"label": None, "keep_answer": True}
# Two changes whose senders saw the same case, and what the second must state to replace the first.
RACES = [
    (ANSWER | {"parts": split(10)}, ANSWER | {"parts": split(20)}, {"replaces_parts": split(10)}),
    (ANSWER | {"parts": split(10)}, ANSWER | {"label": "pack"}, {"replaces_parts": split(10)}),
    (ANSWER | {"parts": split(10)}, ANSWER | {"parts": []}, {"replaces_parts": split(10)}),
    (
        ANSWER | {"parts": split(10)},
        ANSWER | {"parts": split(20), "replaces": None},
        {"replaces": "wash / jam", "replaces_parts": split(10)},
    ),
    (ANSWER | {"comment": "a"}, ANSWER | {"comment": "b"}, {"replaces_comment": "a"}),
    (NOTE | {"comment": "a"}, NOTE | {"comment": "b", "replaces_comment": ""}, {"replaces_comment": "a"}),
    (NOTE | {"comment": "a"}, ANSWER | {"comment": ""}, {"replaces_comment": "a"}),
]


@pytest.mark.parametrize(("first", "second", "seen"), RACES)
def test_nobody_replaces_a_split_or_comment_that_they_have_not_seen(first, second, seen):
    """Neither gives a name, so the second could pass for the first one's repeat."""
    driver = Driver(lead="fill")
    states = enumerate(["productive", "failure", "productive", "productive"])
    driver.feed(
        [StateEvent(stream="s", timestamp=moment(START + 60 * n), machine="fill", state=s) for n, s in states]
    )
    driver.engine.on_idle()
    case = {"stream": "s", "id": driver.engine.latest_id}
    before = driver.label(case["id"], "wash / jam")
    first, blind, informed = (Label(**case, **each) for each in (first, second, second | seen))

    after = driver.engine.label(first)[0]
    driver.restart()
    assert driver.engine.label(first) == []
    with pytest.raises(StreamALError, match="meanwhile"):
        driver.engine.label(blind)
    assert driver.engine.verdicts() == [after]
    last = driver.engine.label(informed)[0]
    assert (last.hand_split, last.comment) == (informed.parts or None, informed.comment or None)

    # The console and the report follow the same rules for labels that the service has not applied.
    sent = [SentLabel(each, RecordPosition(0, n), True) for n, each in enumerate((first, blind, informed))]
    for count, expected in ((2, after), (3, last)):
        shown, _, conflicts = corrected(before, 0, [StoredLabel(each, False) for each in sent[:count]])
        assert (shown.label, shown.hand_split, shown.comment) == (
            expected.label,
            expected.hand_split,
            expected.comment,
        )
        assert list(conflicts) == [(0, 1)]


def test_the_comment_of_a_label_that_comes_too_late_is_refused_aloud():
    driver = asked_rows(3)
    label = Label(stream="s", id="r1", label="a", timestamp=moment(START + 9))
    driver.engine.label(label, 0)
    with pytest.raises(StreamALError, match="given later"):
        driver.engine.label(replace(label, timestamp=moment(START), comment="oil"), 1)


def test_a_few_early_answers_and_then_only_taps_support_no_figure():
    driver, random = Driver(budget="20%", warm_up=6), Random(0)
    for number in range(600):
        truth = random.randrange(3)
        if (row := driver.row(x=truth + random.gauss(0, 0.1))).asked:
            taps = number >= 6
            driver.label(row.id, row.label if taps else "abc"[truth], suggestion_shown=taps)
    status = driver.engine.status()
    assert status.effective_sample_size > 0
    assert (status.estimate.is_known, status.labellers[0].reliability) == (False, None)
