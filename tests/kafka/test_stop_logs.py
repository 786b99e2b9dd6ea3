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
    plant.start("--lead", "mill", "--budget", "100%").ready()
    line = {"stream": "line", "machine": "mill"}
    plant.send("events", [line | {"timestamp": at(m), "state": s, "code": code} for m, s, code in changes])
    (verdict, *_) = eventually(lambda: [each for each in plant.read("verdicts") if each["duration_seconds"]])
    assert [(part["code"], part["seconds"]) for part in verdict["parts"]] == [("E1", 300), ("E2", 6900)]

    parts = [{"label": "mill / jam", "seconds": 300}, {"label": "mill", "reason": "parts"}]
    plant.send("labels", [{"stream": "line", "id": verdict["id"], "label": "mill / jam", "parts": parts}])
    eventually(lambda: plant.read("verdicts")[-1]["source"] == "human")
    assert booked() == (1, {"jam": 5, "parts": 115})
