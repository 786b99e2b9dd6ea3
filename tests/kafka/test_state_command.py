import json

from tests.samples import blobs, write_table
from tests.tools import eventually, stream_al


def labels(plant, stream):
    return {
        label["id"]: label for label in map(json.loads, plant.state("labels", stream).stdout.splitlines())
    }


def test_labels_are_listed_taken_back_and_outlive_a_reset(plant):
    assert "start `stream-al run` first" in plant.state("list", status=2).stderr
    plant.start().ready()
    rows = plant.rows(8)
    plant.send("events", rows)
    for n in range(6):
        answer = {
            "stream": "oven",
            "id": f"part-{n}",
            "label": "wash",
            "labeller": "night" if n < 2 else "day",
        }
        plant.send("labels", [answer], timestamp=1_772_431_200_000 + n * 3_600_000)  # Hourly from 06:00.
    eventually(lambda: plant.status("oven").get("labels") == 6)
    (summary,) = json.loads(plant.state("list", "--json").stdout)
    assert (summary["cases"], summary["labels"], summary["open_requests"]) == (8, 6, 2)
    assert "no stream 'ofen'" in plant.state("reset", "ofen", status=2).stderr

    assert "no class 'wosh'" in plant.state("rename", "oven", "wosh", "washer", status=2).stderr
    plant.state("rename", "oven", "wash", "washer")
    assert {label["label"] for label in labels(plant, "oven").values()} == {"washer"}
    eventually(lambda: sum(verdict["label"] == "washer" for verdict in plant.read("verdicts")) >= 6)
    latest = {verdict["id"]: verdict["label"] for verdict in plant.read("verdicts")}
    assert [latest[f"part-{n}"] for n in range(6)] == ["washer"] * 6

    assert "done" in plant.state("take-back", "oven", "--labeller", "Night").stdout
    eventually(lambda: plant.status("oven")["labels"] == 4)
    plant.state("reset", "oven")
    eventually(lambda: plant.status("oven")["cases"] == 0)
    assert [verdict["request"] for verdict in plant.read("verdicts")[-2:]] == ["expired", "expired"]
    plant.state("take-back", "oven", "--since", "2026-03-02T10:00")
    kept = labels(plant, "oven")
    assert kept.keys() == {"part-2", "part-3"}
    assert kept["part-2"]["features"] == rows[2]["features"]
    plant.state("remove", "oven")
    assert json.loads(plant.state("list", "--json").stdout) == []
    assert labels(plant, "oven") == kept


def test_a_replay_of_history_starts_a_live_stream_warm_and_a_frozen_one_asks_nothing(plant):
    # Wide enough that the import travels in several parts.
    padding = {f"pad{n}": 1 for n in range(100)}
    history = write_table(
        plant.folder / "history.csv", [(f | padding, label) for f, label in blobs(1000, seed=99)]
    )
    stream_al("replay", history, "--budget", "10%", "--state", plant.folder / "warm")
    service = plant.start().ready()
    assert "replaces nothing" in plant.state("import", "oven", plant.folder / "warm").stdout
    plant.state("freeze", "oven")
    service.stop()
    plant.start().ready()
    plant.send("events", plant.rows(100))
    predictions = plant.wait_for("predictions", 100)
    assert sum(p["label"] == plant.truth["oven", p["id"]] for p in predictions) > 80
    assert not any(prediction["asked"] for prediction in predictions)
    plant.state("unfreeze", "oven")
    plant.send("events", plant.rows(100))
    plant.wait_for("label-requests", 1)
    plant.wait_for("predictions", 200)
    replaced = plant.state("import", "oven", plant.folder / "warm").stdout
    assert "replaces the model of 'oven', which has seen 1200 cases" in replaced
    assert f"its {len(plant.read('label-requests'))} open requests expire" in replaced
