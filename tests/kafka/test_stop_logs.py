import json

from stream_al.cli import main
from tests.report.test_stop_logs import at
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
