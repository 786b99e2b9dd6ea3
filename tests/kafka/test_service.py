"""The main job, on a real broker."""

import json
import shlex

from stream_al.offline.simulation import LineSettings
from tests.tools import eventually, stream_al


def accuracy(plant, predictions):
    return sum(p["label"] == plant.truth[p["stream"], p["id"]] for p in predictions) / len(predictions)


def test_a_line_is_learned_and_a_restart_carries_on(plant):
    flags = "--lead", "fill", "--budget", "30%", "--expiry", "30d"
    service = plant.start(*flags).ready()
    events = plant.line(300)
    step = len(events) // 20 + 1
    parts = [events[start : start + step] for start in range(0, len(events), step)]
    sent = 0
    for part in parts[:16]:
        plant.answer()
        plant.send("events", part)
        sent += len(part)
        eventually(lambda sent=sent: service.metric("events_total", stream="line-1") == sent)
    predictions = plant.wait_for("predictions", service.metric("cases_total"))
    assert accuracy(plant, predictions[-100:]) > 0.75

    waiting = len(plant.wait_for("label-requests", service.metric("label_requests_total"))) - len(
        plant.answered
    )
    assert waiting > 0
    eventually(lambda: service.metric("open_requests") == waiting)
    assert (
        service.metric("labels_total") == service.metric("label_delay_seconds_count") == len(plant.answered)
    )
    assert 0.5 < service.metric("estimated_accuracy") <= 1
    request = plant.read("label-requests")[-1]
    assert len(request["context"]["machines"]) == 10
    assert request["features"]
    assert 0 < request["query_probability"] <= 1
    service.stop()
    assert service.log[-1]["message"] == "stopped"

    service = plant.start(*flags).ready()
    assert service.metric("open_requests") == waiting
    before = len(plant.read("predictions"))
    plant.send("events", [event for part in parts[16:] for event in part])
    # No label has come since the restart, so this is the restored model's doing.
    assert accuracy(plant, plant.wait_for("predictions", 299)[before:]) > 0.75
    plant.assert_exactly_once(0.3)
    eventually(lambda: service.metric("open_requests") == service.metric("consumer_lag") == 0)


def test_a_stop_is_closed_when_the_line_goes_silent_and_gets_its_duration_later(plant):
    plant.start("--lead", "fill", "--wait", "1s").ready()

    def report(second, machine, state):
        return {
            "stream": "l",
            "timestamp": f"2026-03-02T06:00:{second:02}Z",
            "machine": machine,
            "state": state,
        }

    plant.send(
        "events", [report(0, "fill", "productive"), report(5, "wash", "failure"), report(9, "fill", "lack")]
    )
    (request,) = plant.wait_for("label-requests", 1)
    plant.send("events", [report(39, "fill", "productive"), report(59, "wash", "productive")])
    verdict = plant.wait_for("verdicts", 2)[-1]
    assert (verdict["id"], verdict["duration_seconds"]) == (request["id"], 30)


def test_bad_records_are_dead_lettered_unchanged_and_the_rest_goes_on(plant):
    plant.create("events", 1, {"max.message.bytes": "8000000"})
    service = plant.start("--classes", "wash,fill,pal").ready()
    state = {"stream": "l", "timestamp": "2026-03-02T06:00:00Z", "machine": "fill", "state": "lack"}
    bad = {
        b"{broken": "malformed",
        b"\xff\xfe": "malformed",
        b'{"features": 3}': "invalid",
        b'{"features": {"a": "%s"}}' % (b"x" * 2_000_000): "limit",
        b'{"features": %s}' % (b'{"a":' * 500 + b"1" + b"}" * 500): "limit",
        json.dumps(state).encode(): "no-lead",
        None: "tombstone",
    }
    odd = [b'{"features": {"a": NaN, "b": 1e308}}', b'{"features": {}}', b'{"features": {"a": "text"}}']
    rows = plant.rows(5)
    plant.send("events", [*bad, *odd, *rows, rows[0]])
    plant.send("events", [odd[1]], headers=[("empty", None)])
    labels = [
        {"stream": "oven", "id": "nobody", "label": "wash"},
        {"stream": "oven", "id": "part-0", "label": "wsah"},
    ]
    plant.send("labels", labels)

    bad[json.dumps(rows[0]).encode()] = "duplicate-case"
    bad |= dict(
        zip((json.dumps(label).encode() for label in labels), ["unknown-case", "unknown-class"], strict=True)
    )
    letters = plant.dead_letters(len(bad))
    assert {letter["value"]: letter["reason"] for letter in letters} == bad
    first = next(letter for letter in letters if letter["value"] == b"{broken")
    assert (first["topic"], first["partition"], first["offset"]) == (plant.topic("events"), "0", "0")
    assert len(plant.wait_for("predictions", 9)) == 9
    eventually(lambda: service.metric("dead_letters_total") == len(bad))
    assert service.metric("reconnects_total") == 0


def test_a_record_too_large_for_the_dead_letter_topic_is_cut_to_fit(plant):
    plant.create("dead-letters", 1, {"max.message.bytes": "20000"})
    plant.start().ready()
    plant.send("events", [b"x" * 50_000])
    (letter,) = plant.dead_letters(1)
    assert (letter["truncated"], letter["value"]) == ("true", b"x" * 15_000)


def test_a_label_that_overtakes_its_event_waits_for_it_across_a_restart(plant):
    service = plant.start().ready()
    plant.send("labels", [{"stream": "oven", "id": "part-0", "label": "wash", "source": "rule"}])
    eventually(lambda: service.metric("commit_seconds_count") >= 2)
    service.stop()
    plant.send("events", plant.rows(1))
    plant.start()
    assert [verdict["source"] for verdict in plant.wait_for("verdicts", 2)] == ["model", "rule"]


def test_settings_differ_by_stream_and_a_plants_own_topic_is_read(plant):
    plant.create("plc", 2)
    config = plant.folder / "config.toml"
    config.write_text(f"""
        warm_up = 0
        budget = "0%"
        [streams.keen]
        warm-up = 10
        [[sources]]
        topic = "{plant.topic("plc")}"
    """)
    plant.start("--config", config).ready()
    plant.send("plc", plant.rows(10, ("keen", "shy")))
    asked = {(p["stream"], p["asked"]) for p in plant.wait_for("predictions", 10)}
    assert asked == {("keen", True), ("shy", False)}


def test_a_simulated_plant_is_asked_about_and_answers_with_reasons(plant):
    service = plant.start(*shlex.split(LineSettings(plant=True).flags), "--expiry", "30d").ready()
    simulate = "simulate", "--plant", *plant.flags, "--speed", 1e6
    stream_al(*simulate, "--stops", 2)  # The second run must go on after this one's time.
    stream_al(*simulate, "--stops", 28, "--oracle", "--oracle-delay", 0)
    assert service.metric("cases_total") == 30

    def answers():
        return [verdict["label"] for verdict in plant.read("verdicts") if verdict["source"] == "human"]

    eventually(lambda: len(answers()) >= 8)
    assert set(answers()) <= set(LineSettings(plant=True).causes)
    assert 0 < service.metric("compared_accuracy", guess="model", level="place") <= 1
