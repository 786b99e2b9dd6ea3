"""Logs with weekends, breaks, dead feeds and wrong clocks, through the command."""

import json
import shlex
from pathlib import Path

import pytest

from stream_al.cli import main

CASES = Path(__file__).parents[1] / "inputs" / "cases"
KEYS = (
    "producing_minutes",
    "minutes",
    "other_minutes",
    "planned_minutes",
    "unscheduled_minutes",
    "no_data_minutes",
)
ALL = "--budget 100% --selector random"
# Nights and the weekend are off, and so is the Tuesday.
SCHEDULE = ["--schedule", "mon-fri 06:00-22:00", "--schedule", "2026-03-10 off"]
WEEK = ["--plant", "--start", "2026-03-06T12:00:00Z", "--outage-at", "69h", "--stops", "200", *SCHEDULE]


@pytest.fixture
def report(monkeypatch, capsys):
    monkeypatch.chdir(CASES)

    def run(command, status=0):
        assert main(["report", *shlex.split(command), "--json"]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return run


def simulated_week(path, capsys):
    """Writes the plant's reports, and returns its own six totals."""
    assert main(["simulate", *WEEK, "--output", str(path)]) == 0
    return json.loads(capsys.readouterr().err.partition("The true totals: ")[2])


@pytest.mark.parametrize(
    ("command", "minutes"),
    [
        ("weekend.jsonl --config weekend.toml", (440, 100, 0, 0, 3360, 0)),
        ('fault_overnight.csv --lead filler --schedule "mon-fri 07:00-16:00"', (1030, 50, 0, 0, 900, 0)),
        ("fault_after_break.csv --lead filler", (600, 330, 0, 990, 0, 0)),
        ("gateway_dies.jsonl --config gateway.toml", (165, 15, 0, 0, 0, 480)),
        ("device_dies.jsonl --config gateway.toml", (165, 15, 0, 0, 0, 480)),
        ("silent_lead.csv --lead filler", (110, 10, 0, 0, 0, 2460)),
        ("clock_change.csv --lead fill --timezone Europe/Berlin", (66, 4, 0, 0, 0, 0)),
        ("late_planned.jsonl --lead fill", (61, 0, 0, 480, 0, 0)),
    ],
)
def test_each_second_is_booked_under_its_key(report, command, minutes):
    figures = report(command)
    assert [figures[key] for key in KEYS] == pytest.approx(minutes, abs=0.02)


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("clock_change.csv --lead fill", ["--timezone"]),
        ("two_fillers.jsonl --config two_fillers.toml", ["L1.Filler", "L2.Filler"]),
    ],
)
def test_what_cannot_be_counted_rightly_is_refused(report, command, named):
    error = report(command, status=2)
    assert all(name in error for name in named)


def test_a_row_of_1970_is_named(report):
    assert any(
        "line 5" in warning and "1970" in warning
        for warning in report("state_of_1970.csv --lead filler")["warnings"]
    )


def test_yesterday_has_last_nights_shift(report):
    flags = "--lead fill --roster early=06:00,late=14:00,night=22:00 --period yesterday --by shift"
    rows = report(f"night_shift.csv {flags}")["rows"]
    assert {row["shift"]: row["minutes"] for row in rows} == {"early": 0, "late": 0, "night": 10}


@pytest.mark.parametrize("unlabelled", ["", "09:50:00", "10:30:00"])
def test_a_fault_keeps_its_cause_across_a_break_whichever_row_names_it(report, tmp_path, unlabelled):
    log = (CASES / "fault_after_break.csv").read_text()
    row = f"T{unlabelled},filler,failure,E7,"
    (tmp_path / "log.csv").write_text(log.replace(f"{row}filler / valve", row))
    rows = report(f"{tmp_path / 'log.csv'} --lead filler {ALL}")["rows"]
    assert {row["reason"]: row["labelled_minutes"] for row in rows} == {"drive": 180, "valve": 130, "jam": 20}


def test_a_fault_from_before_the_working_hours_keeps_its_label(report):
    rows = report(f"fault_after_break.csv --lead filler --schedule 07:00-14:00 {ALL}")["rows"]
    assert {row["reason"]: row["labelled_minutes"] for row in rows} == {"drive": 120, "valve": 130, "jam": 20}


def test_a_simulated_week_needs_no_schedule(report, tmp_path, capsys):
    truth = simulated_week(path := tmp_path / "week.csv", capsys)
    figures = report(f"{path} --lead fill --budget 0")
    assert {key: figures[key] for key in KEYS} == pytest.approx(truth, abs=1)


def states(path, *rows):
    lines = [f"2026-03-{time}:00Z,fill,{state}" for time, state in rows]
    path.write_text("\n".join(["timestamp,machine,state", *lines]))
    return f"{path} --lead fill"


@pytest.mark.parametrize(
    ("schedule", "lost"), [("2026-03-10 off", 30), ("2026-03-07 06:00-14:00", 30 + 480), ("sun off", 30)]
)
def test_a_day_that_the_schedule_does_not_name_is_as_without_one(report, tmp_path, schedule, lost):
    log = states(
        tmp_path / "log.csv",
        *(("06T08:00", "productive"), ("06T09:00", "failure"), ("06T09:30", "productive")),
        *(("06T22:00", "off"), ("09T06:00", "productive"), ("09T07:00", "productive")),
    )
    figures = report(f'{log} --schedule "{schedule}"')
    assert [figures[key] for key in KEYS] == [870, lost, 0, 0, 3390 - lost, 0]


@pytest.mark.parametrize(("column", "state"), [("", ""), (",state", ",failure")])
def test_the_time_between_downtimes_gives_way_to_the_schedule(report, tmp_path, column, state):
    rows = [f"2026-03-0{day}T08:00:00Z,2026-03-0{day}T08:30:00Z,fill{state}" for day in (2, 3)]
    (log := tmp_path / "log.csv").write_text("\n".join([f"start,end,machine{column}", *rows]))
    figures = report(f"{log} --lead fill --schedule 06:00-14:00 --breaks 12:00-12:30")
    assert [figures[key] for key in KEYS] == pytest.approx([420, 60, 0, 30, 960, 0], abs=0.05)


def test_intervals_of_production_count_outside_the_schedule_too(report, tmp_path):
    (log := tmp_path / "log.csv").write_text(
        "start,end,machine,state\n2026-03-02T08:00:00Z,2026-03-02T09:00:00Z,fill,failure\n"
        "2026-03-02T09:00:00Z,2026-03-02T16:00:00Z,fill,productive\n"
        "2026-03-02T16:00:00Z,2026-03-02T17:00:00Z,fill,failure"
    )
    figures = report(f"{log} --lead fill --schedule 06:00-14:00")
    assert [figures[key] for key in KEYS] == pytest.approx([420, 60, 0, 0, 60, 0], abs=0.05)


def test_a_long_gap_between_downtimes_is_unscheduled_outside_the_schedule(report, tmp_path):
    times = [
        f"2026-03-0{day}T08:{minute:02}:00Z,2026-03-0{day}T08:{minute + 1:02}:00Z,fill"
        for day in (2, 3)
        for minute in range(0, 40, 2)
    ]
    (log := tmp_path / "log.csv").write_text("\n".join(["start,end,machine", *times]))
    figures = report(f"{log} --lead fill --schedule 08:00-09:00")
    assert [figures[key] for key in KEYS] == pytest.approx([59, 40, 0, 0, 1380, 0], abs=0.05)
