"""The lead's time through a real broker."""

import json

import pytest

from stream_al.cli import main
from tests.report.test_time_cases import CASES, KEYS, SCHEDULE, simulated_week
from tests.tools import eventually


@pytest.fixture
def totals(plant, tmp_path, capsys):
    def run(stream):
        capsys.readouterr()
        flags = ["--history-dir", str(tmp_path / "history"), "--stream", stream, "--json"]
        failed = main(["report", *plant.flags, *flags])
        return (
            None
            if failed
            else {key: value for key, value in json.loads(capsys.readouterr().out).items() if key in KEYS}
        )

    return run


def read(path):
    return list(map(json.loads, path.read_text().splitlines()))


def test_a_week_with_nights_a_holiday_and_an_outage_has_the_simulators_totals(
    plant, totals, tmp_path, capsys, monkeypatch
):
    monkeypatch.setenv("STREAM_AL_MIN_STOP", "10s")
    truth = simulated_week(path := tmp_path / "week.jsonl", capsys)
    assert min(truth.values()) > 0
    assert (truth["unscheduled_minutes"], truth["no_data_minutes"]) == (60 * (56 + 32), 120)
    service = plant.start("--lead", "fill", "--wait", "2s", *SCHEDULE).ready()
    plant.send("events", [{key: value for key, value in row.items() if key != "label"} for row in read(path)])
    eventually(lambda: totals("line-1") == pytest.approx(truth, abs=1), 90)
    assert 0.5 < service.metric("availability_ratio", stream="line-1") < 1


def test_a_late_planned_report_takes_back_a_stop_that_was_published(plant, totals):
    *early, late = read(CASES / "late_planned.jsonl")
    service = plant.start("--lead", "fill", "--wait", "2s").ready()
    plant.send("events", early)
    eventually(lambda: plant.read("verdicts"))
    assert totals("lq")["minutes"] == 480
    plant.send("events", [late])
    expected = dict.fromkeys(KEYS, 0) | {"producing_minutes": 61, "planned_minutes": 480}
    eventually(lambda: totals("lq") == pytest.approx(expected, abs=0.02))
    plant.send("events", [late | {"timestamp": "2026-12-31T05:02:00Z", "state": "offline"}])
    eventually(lambda: service.metric("feed_silent") == service.metric("machine_silent", machine="fill") == 1)
