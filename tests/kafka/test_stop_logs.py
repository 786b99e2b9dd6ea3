import json

import pytest

from stream_al.cli import main
from tests.report.test_stop_logs import ALL, MORNINGS, at, downtimes, report_of
from tests.report.test_time_cases import KEYS
from tests.tools import eventually


def test_halts_that_touch_are_one_stop_whose_parts_keep_their_reasons(plant, tmp_path, capsys):
    def booked():
        capsys.readouterr()
        assert main(["report", *plant.flags, "--history-dir", str(tmp_path / "history"), "--json"]) == 0
        report = json.loads(capsys.readouterr().out)
        return report["stops"], {row["reason"]: row["labelled_minutes"] for row in report["rows"]}

    changes = [(-10, "productive", None), (0, "failure", "E1"), (5, "failure", "E2")]
    changes += [(minute, "productive", None) for minute in range(120, 130)]
    plant.start("--lead", "mill", "--timezone", "UTC", "--budget", "100%").ready()
    line = {"stream": "line", "machine": "mill"}
    plant.send("events", [line | {"timestamp": at(m), "state": s, "code": code} for m, s, code in changes])
    (verdict, *_) = eventually(lambda: [each for each in plant.read("verdicts") if each["duration_seconds"]])
    assert [(part["code"], part["seconds"]) for part in verdict["parts"]] == [("E1", 300), ("E2", 6900)]

    parts = [{"label": "mill / jam", "seconds": 300}, {"label": "mill", "reason": "parts"}]
    plant.send("labels", [{"stream": "line", "id": verdict["id"], "label": "mill / jam", "parts": parts}])
    eventually(lambda: plant.read("verdicts")[-1]["source"] == "human")
    assert booked() == (1, {"jam": 5, "parts": 115})


def test_the_report_of_a_line_without_codes_follows_the_answers(plant, tmp_path, capsys):
    def booked():
        capsys.readouterr()
        assert main(["report", *plant.flags, "--history-dir", str(tmp_path / "history"), "--json"]) == 0
        return {row["reason"]: row["minutes"] for row in json.loads(capsys.readouterr().out)["rows"]}

    def answer(stops, short, long):
        labels = [
            {"id": each["id"], "label": long if each["duration_seconds"] > 600 else short} for each in stops
        ]
        plant.send("labels", [{"stream": "line"} | each for each in labels])
        given = {(each["id"], each["label"]) for each in labels}
        eventually(
            lambda: given <= {(v["id"], v["label"]) for v in plant.read("verdicts") if v["source"] == "human"}
        )

    # 30 stops, of which every third lasts 15 minutes, and the others 1.
    changes = [(-10, "productive")]
    for number in range(30):
        changes += [(23 * number, "failure"), (23 * number + (1 if number % 3 else 15), "productive")]
    changes += [(minute, "productive") for minute in range(690, 700)]
    plant.start("--lead", "mill", "--timezone", "UTC", "--budget", "0", "--warm-up", "0").ready()
    plant.send(
        "events", [{"stream": "line", "machine": "mill", "timestamp": at(m), "state": s} for m, s in changes]
    )

    def ended():
        stops = {each["id"]: each for each in plant.read("verdicts") if each["duration_seconds"]}
        return len(stops) == 30 and list(stops.values())

    answered = eventually(ended)[::4]
    answer(answered, "mill / jam", "mill / cleaning")
    assert 125 < (minutes := booked())["cleaning"] < 155
    assert 10 < minutes["jam"] < 30
    answer(answered, "mill / jam", "mill / roll change")
    assert 125 < (minutes := booked())["roll change"] < 155
    assert minutes.get("cleaning", 0) < 5


@pytest.mark.parametrize("rows", [MORNINGS[::4], MORNINGS], ids=["nights", "long gaps"])
def test_an_imported_stop_log_has_the_figures_of_its_own_report(plant, tmp_path, capsys, rows):
    (log := tmp_path / "log.csv").write_text("\n".join(downtimes(*rows)))
    schedule = "--schedule", "10:00-12:00", "--breaks", "10:04-10:08"
    expected = report_of(capsys, log, *ALL, *schedule)
    assert expected["unscheduled_minutes"] == 9 * 22 * 60
    given = schedule if rows is MORNINGS else ()  # Whether a gap is long depends on the working hours.
    assert main(["replay", str(log), *ALL, *given, "--state", str(tmp_path / "learned")]) == 0
    plant.start("--lead", "mill", "--timezone", "UTC", *schedule).ready()
    assert main(["state", "import", "line", str(tmp_path / "learned"), *plant.flags]) == 0
    eventually(lambda: [each for each in plant.read("status") if each["cases"]])

    # The live line produces in the evening, which counts as it is reported.
    evening = [{"timestamp": at(9 * 1440 + minute), "state": "productive"} for minute in range(600, 611)]
    plant.send("events", [{"stream": "line", "machine": "mill"} | each for each in evening])
    eventually(lambda: plant.read("status")[-1]["timestamp"].startswith("2026-03-11T20:10"))
    source = *plant.flags, "--history-dir", tmp_path / "history"
    imported = report_of(capsys, *source, "--to", expected["end"])
    assert {key: imported[key] for key in KEYS} == {key: expected[key] for key in KEYS}
    assert report_of(capsys, *source, "--from", "2026-03-11T20:00")["producing_minutes"] == 10
