import json
from datetime import UTC, datetime

import pytest
from sklearn.linear_model import LogisticRegression

from stream_al.config import StreamSettings
from stream_al.engine.storage.records import StateError
from stream_al.inputs import Entry
from stream_al.messages import FeatureEvent
from stream_al.offline.replay.oracle import Delay, Teaching
from stream_al.offline.replay.replay import replay
from stream_al.offline.simulation import LEAD, LineSettings
from stream_al.offline.simulation.playback import record
from tests.samples import blobs

BROKEN = LogisticRegression(C=-1)
ROWS = [
    Entry(n, FeatureEvent(stream=f"s{n % 2}", features=f), label) for n, (f, label) in enumerate(blobs(600))
]
LINE = [Entry(0, *report) for report in record(LineSettings(), 0, datetime(2026, 3, 2, tzinfo=UTC), 80)]


def run(entries, delay="0", teaching=None, state=None, **settings):
    predictions, settings = [], StreamSettings(**{"budget": "10%", "lead": LEAD} | settings)
    report = replay(
        entries,
        lambda _: settings,
        label_delay=Delay.parse(delay),
        teaching=Teaching(**teaching or {}),
        state=state,
        on_prediction=lambda prediction, _: predictions.append(prediction),
    )
    return report, predictions


def test_a_replay_decides_the_same_when_nobody_reads_its_verdicts():
    noisy = [entry._replace(label="odd") if entry.line % 7 == 0 else entry for entry in ROWS]
    settings, predictions, verdicts = StreamSettings(budget="10%", lead=LEAD), [], []
    replay(
        noisy,
        lambda _: settings,
        on_prediction=lambda p, _: predictions.append(p),
        on_verdict=verdicts.append,
    )
    assert any(verdict.trust for verdict in verdicts)
    assert predictions == run(noisy)[1]


def test_the_report_counts_what_the_predictions_show():
    report, predictions = run(ROWS)
    assert [p.stream for p in predictions] == [entry.event.stream for entry in ROWS]
    assert report.requests == report.labels == sum(p.asked for p in predictions) <= 2 * 10 + 60
    assert (
        report.accuracy == sum(p.label == e.label for p, e in zip(predictions, ROWS, strict=True)) / 600 > 0.8
    )
    assert report.estimate.low < report.accuracy < report.estimate.high


@pytest.mark.parametrize("selector", ["auto", "random", "uncertainty", "eer", "eer-weighted", "pal"])
def test_labels_that_were_not_asked_for_change_nothing(selector):
    report, predictions = run(ROWS[:200], selector=selector)
    spoiled = [
        e if p.asked else Entry(e.line, e.event, "wrong") for e, p in zip(ROWS, predictions, strict=False)
    ]
    other_report, other_predictions = run(spoiled, selector=selector)
    assert other_predictions == predictions
    assert other_report.estimate == report.estimate


@pytest.mark.parametrize(
    ("entries", "options"),
    [
        (ROWS, {}),
        (ROWS, {"delay": "25", "learner": "river:HoeffdingTreeClassifier"}),
        (ROWS, {"shift": "40", "delay": "5"}),
        (ROWS, {"teaching": {"teach": "state-change,user"}, "max_labels": 30}),
        (LINE, {"delay": "20m", "budget": "30%,4/h"}),
        (
            LINE,
            {"shift": "02:00,05:30", "machines": "depal,unpack,sort,wash,inspect,fill,label,pack,check,pal"},
        ),
    ],
)
def test_a_replay_cut_into_parts_gives_the_same_predictions(entries, options, tmp_path):
    whole = run(entries, state=tmp_path / "whole", **options)
    step = len(entries) // 4 + 3
    parts = [
        run(entries[n : n + step], state=tmp_path / "parts", **options) for n in range(0, len(entries), step)
    ]
    assert [prediction for _, predictions in parts for prediction in predictions] == whole[1]
    assert sum(report.labels for report, _ in parts) == whole[0].labels > 10
    assert parts[-1][0].estimate == whole[0].estimate


def test_the_end_of_the_file_closes_a_waiting_stop_unless_the_state_carries_it(tmp_path):
    cut = next(n for n, entry in enumerate(LINE) if entry.label) + 1
    assert run(LINE[:cut])[0].cases == 1
    assert run(LINE[:cut], state=tmp_path)[0].cases == 0
    assert run([], state=tmp_path)[0].cases == 0


def test_a_delayed_label_is_not_used_early():
    one_stream = ROWS[::2]
    assert [p.label is None for p in run(one_stream, delay="7")[1][:10]] == [True] * 8 + [False] * 2


@pytest.mark.parametrize(
    ("trigger", "volunteered"), [("error", 2), ("state-change", 2), ("time", 6), ("time,error", 8)]
)
def test_the_oracle_volunteers_on_each_trigger(trigger, volunteered):
    # One label of each class makes the model perfect, after which `error` must not fire again.
    entries = [Entry(n, FeatureEvent(features={"x": 10 * (n >= 30)}), "ab"[n >= 30]) for n in range(60)]
    report, _ = run(
        entries,
        teaching={"teach": trigger},
        budget="0%",
        warm_up=0,
        learner="sklearn:KNeighborsClassifier(n_neighbors=1)",
    )
    assert (report.requests, report.volunteered, report.labels) == (0, volunteered, volunteered)


def test_the_user_trigger_is_a_coin():
    report, _ = run(ROWS, teaching={"teach": "user", "teach_every": 20}, budget="0%", warm_up=0)
    assert 15 < report.volunteered < 45


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: [*lines[:-1], lines[-1][:20]], "not a usable"),
        (lambda lines: [json.dumps({"format": 99, "data": {}}), *lines[1:]], "newer release"),
        (lambda lines: [line.replace('"columns"', '"other"') for line in lines], "damaged"),
    ],
)
def test_a_state_that_cannot_be_read_is_refused_and_left_alone(tmp_path, spoil, message):
    run(ROWS[:50], state=tmp_path)
    file = tmp_path / "state.jsonl"
    file.write_text(spoiled := "\n".join(spoil(file.read_text().splitlines())))
    with pytest.raises(StateError, match=message):
        run(ROWS[50:], state=tmp_path)
    assert file.read_text() == spoiled


@pytest.mark.parametrize(
    ("relabel", "message"),
    [
        (lambda label: label, None),
        (lambda label: f"{label} / jam/tilt", None),
        (lambda label: label if label == LEAD else "belt in/out", None),
        (lambda label: f"{label}/jam", "write a space on each side of the slash"),
        (lambda label: "jam", "no label names a machine, so each, such as 'jam', is read as a place"),
    ],
)
def test_labels_that_are_not_meant_as_places_get_a_warning(caplog, relabel, message):
    run([Entry(line, event, label and relabel(label)) for line, event, label in LINE])
    assert message in caplog.text if message else "read as a place" not in caplog.text


def test_ask_above_on_feature_rows_gets_a_warning(caplog):
    run(LINE, ask_above="10m")
    assert "--ask-above" not in caplog.text
    run(ROWS[:20], lead=None, ask_above="10m")
    assert "--ask-above applies to a line's stops" in caplog.text


def test_the_report_names_a_starving_rate_and_a_failing_learner():
    report, _ = run(ROWS[:100], lead=None)
    assert report.starved_by is report.learner_failure is None
    at = datetime(2026, 3, 2, tzinfo=UTC)
    fast = [Entry(0, FeatureEvent(timestamp=at, features=row), label) for row, label in blobs(900)]
    assert run(fast, lead=None, budget="12/h")[0].starved_by == "12/h"
    report, _ = run(ROWS[:160], lead=None, budget="100%", learner=f"python:{__name__}.BROKEN")
    assert "InvalidParameterError" in report.learner_failure
