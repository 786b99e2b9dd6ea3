"""A line finds out for itself which evidence tells its causes apart."""

import json

import pytest

from stream_al import Stream, Verdict
from stream_al.config import StreamSettings
from stream_al.lines.evidence import Evidence
from stream_al.lines.new_stop import NewStop
from stream_al.lines.source import LineSource
from stream_al.messages import StateEvent, moment
from tests.engine.driving import START
from tests.engine.line import MACHINES, Line

DAY = 86400


def test_without_codes_the_length_tells_the_reason_once_the_stop_has_ended():
    line = Line()
    earlier = line.stop("fill", seconds=950)
    for number in range(3):
        line.stop("fill", seconds=30 + 5 * number, label="fill / jam")
        line.stop("fill", seconds=40 + 5 * number, label="fill / jam")
        line.stop("fill", seconds=900 + 30 * number, label="fill / cleaning")
    short, long = line.stop("fill", seconds=35), line.stop("fill", seconds=960)
    assert (short.label, long.label) == ("fill / jam", "fill / jam")
    verdicts = [line.verdict(each) for each in (short, long, earlier)]
    assert [each.label for each in verdicts] == ["fill / jam", "fill / cleaning", "fill / cleaning"]
    because = verdicts[1].because
    assert "lasted 16 min" in because.text
    assert because.text.endswith("like 3 stops answered as fill / cleaning.")
    assert [each.label for each in because.similar] == ["fill / cleaning"] * 3


def test_the_time_of_day_tells_a_break_from_a_fault_of_the_same_length():
    line = Line()

    def stop(day, hour, label=None):
        line.now = (START // DAY + day) * DAY + hour * 3600 - 2100
        return line.verdict(line.stop("fill", seconds=600, label=label))

    for day in range(1, 6):
        stop(day, 2.3 + 0.77 * day, "fill / jam")
        stop(day, 9, "line / break")
        stop(day, 12.1 + 1.43 * day, "fill / jam")
    fault, pause = stop(6, 5.6), stop(6, 9)
    assert (fault.label, pause.label) == ("fill / jam", "line / break")
    assert "began at 09:00" in pause.because.text


def test_in_a_flood_of_alarms_the_first_counts_whatever_numbers_it_holds():
    line = Line()

    def stop(first, label=None):
        reports = [(0, "fill", "failure", first), (5, "fill", "failure", "Door 2 open")]
        return line.stop_with(reports, label=label).label

    stop("Valve 12 leaks, 3.1 bar", "fill / valve")
    stop("No caps in chute 4", "fill / caps")
    assert (stop("Valve 7 leaks, 2.6 bar"), stop("No caps in chute 1")) == ("fill / valve", "fill / caps")


def test_a_stop_unlike_any_labelled_one_is_not_explained():
    line = Line()
    for _ in range(5):
        line.stop("fill", "E1", label="fill / jam")
    reports = [(second, "fill", "failure", "E1") for second in range(0, 80 * 3600, 100)]
    verdict = line.verdict(line.stop_with(reports, seconds=80 * 3600))
    assert verdict.label is None
    assert sum(verdict.probabilities.values()) < 0.05
    assert verdict.because.text == "It lasted 80 h, and is unlike any answered stop."


def test_a_code_can_get_a_new_meaning_and_earlier_stops_keep_the_old_one():
    line = Line()
    stops = [
        line.stop("wash", "E1", label=label) for label in ["wash / jam"] * 6 + [None] + ["wash / jam"] * 9
    ]
    for _ in range(4):
        line.stop("wash", "E1", label="wash / pump")
    assert (line.stop("wash", "E1").label, line.verdict(stops[6]).label) == ("wash / pump", "wash / jam")


def test_each_part_of_a_label_teaches():
    line = Line()
    stop = line.stop_with([(0, "fill", "failure", "E1"), (300, "fill", "failure", "E2")], seconds=600)
    line.stream.label(
        stop.id, "fill / jam", parts=[{"label": "fill / jam", "seconds": 300}, {"label": "fill / valve"}]
    )
    assert [line.stop("fill", code).label for code in ("E1", "E2")] == ["fill / jam", "fill / valve"]


def test_a_stop_that_outweighs_all_others_is_sure_to_be_asked_about():
    line = Line(budget="10%")
    for number in range(40):
        line.stop("wash", f"E{number}")
    assert line.request(line.stop("wash", "E1", seconds=1700)).query_probability == 1


def test_in_shift_mode_an_unasked_stops_last_verdict_has_its_chance():
    line = Line(budget="50%", shift="4")
    stops = [line.stop(place) for place in ("wash", "pack", "fill", "depal")]
    chances = [line.verdict(stop).query_probability for stop in stops if not line.request(stop)]
    assert chances
    assert all(0 < chance < 1 for chance in chances)


def test_no_verdict_claims_more_than_all_of_a_stop():
    line = Line()
    for number in range(12):
        line.stop(
            ("wash", "pack", "fill")[number % 3], label=f"wash / reason {number % 5}" if number % 2 else None
        )
    assert max(sum(each.probabilities.values()) for each in line.sent(Verdict)) == pytest.approx(
        0.95, abs=0.05
    )


def test_evidence_is_the_same_after_a_trip_through_json():
    source = LineSource("line", StreamSettings(lead="fill", flow="wash > (belt) > fill"))
    reports = [
        (0, "wash", "productive", None),
        (0, "fill", "productive", None),
        (50, "wash", "failure", "E1"),
    ]
    for second, machine, state, code in [*reports, (70, "fill", "lack", None)]:
        source.observe(StateEvent(timestamp=moment(START + second), machine=machine, state=state, code=code))
    [evidence] = [each.evidence for each in source.flush() if isinstance(each, NewStop)]
    assert evidence.signal == ("wash", "E1")
    assert Evidence.restore(json.loads(json.dumps(evidence.snapshot()))) == evidence


def test_a_stop_gets_its_features_when_it_is_labelled_or_a_learner_is_set(tmp_path):
    line = Line()
    line.stop("wash", label="wash"), line.stop("pack")
    line.stream.save(tmp_path / "state")

    def blamed(**settings):
        predictor = Stream.load(tmp_path / "state", **line.settings | settings)._engine.model.predictor
        rows = (predictor.columns.decode(stop.features) for stop in predictor.store.recent.items)
        return [[place for place in MACHINES if (row.get(f"{place}.blame") or 0) > 0.5] for row in rows]

    assert blamed() == [["wash"], []]
    assert blamed(learner="sklearn:LogisticRegression") == [["wash"], ["pack"]]
