"""A plant's history outlasts administration: retention, more partitions, deleted topics."""

import json
import re
import sqlite3
from contextlib import closing
from datetime import datetime

from stream_al.cli import main
from stream_al.kafka.clients import NoAnswerError, Producer
from stream_al.kafka.topics import CONFIGS
from stream_al.messages import stop_id
from tests.kafka.administration import FLAGS, RELEASE, configure, last_words, trim
from tests.tools import eventually

QUICK_CHECKS = "from stream_al.kafka import session; session.TOPIC_CHECK_SECONDS = 0.5"


def test_topics_that_would_delete_the_history_are_refused_until_the_printed_command_is_run(plant):
    wrong = {
        "verdicts": {},
        "labels": {"retention.ms": "-1", "cleanup.policy": "compact"},
        "status": {"retention.ms": "-1", "retention.bytes": "1000000000"},
        "state": {"retention.ms": "-1", "cleanup.policy": "compact,delete"},
        "routed": {"cleanup.policy": "compact"},
    }
    for role, settings in wrong.items():
        plant.create(role, 1, settings)

    def mends(service):
        assert service.process.wait(60) == 2
        pattern = r"kafka-configs.sh --bootstrap-server \S+ --alter --topic \w+\.(\S+) --add-config (\S+)"
        return dict(re.findall(pattern, service.log_file.read_text()))

    printed = mends(plant.start())
    assert printed.keys() == wrong.keys()
    for role, settings in printed.items():
        configure(plant, role, dict(each.split("=") for each in settings.split(",")))
    service = plant.start_patched(QUICK_CHECKS).ready()
    configure(plant, "labels", {"retention.ms": "604800000"})
    assert mends(service).keys() == {"labels"}


def test_the_latest_verdict_stands_on_whichever_partition(plant, report):
    for role in ("verdicts", "status", "labels", "dead-letters"):
        plant.create(role, 2)

    def send(minute, label, partition, written):
        time = f"2026-03-02T06:0{minute}:00.000Z"
        verdict = {"stream": "line-1", "id": f"line-1:fill:{time}", "timestamp": time, "duration_seconds": 60}
        verdict |= {"label": label, "place": label, "source": "human", "suggestion": None, "confidence": None}
        plant.send(
            "verdicts", [verdict], key="id", partition=partition, timestamp=1_772_440_000_000 + written
        )

    for minute in (0, 1):  # Whichever partition is read first, one old verdict comes after its successor.
        send(2 * minute, "wash", minute, 0)
        send(2 * minute, "pack", 1 - minute, 1)
    send(4, "wash", 0, 9)
    send(4, "pack", 0, 5)  # Within a partition the order decides, whatever the clocks say.
    assert [(row["place"], row["minutes"]) for row in report()["rows"]] == [("pack", 3)]


def test_the_service_learns_from_a_label_for_any_old_stop(plant, command, tmp_path):
    plant.create("state", 3, {"cleanup.policy": "compact", "max.message.bytes": "20000"})  # Pages in pieces.
    flags = "--lead", "fill", "--budget", "0%", "--warm-up", 0, "--recent-cases", 50
    service = plant.start(*flags).ready()
    plant.send("events", plant.line(180))
    stops = [each["id"] for each in plant.wait_for("predictions", 180)]

    def label(number, name, count):
        plant.send("labels", [{"stream": "line-1", "id": stops[number], "label": name}])
        eventually(lambda: plant.status("line-1").get("labels") == count)

    label(1, "roof", 1)
    label(2, "roof", 2)  # Its page has been written again meanwhile.
    service.stop()
    service = plant.start(*flags).ready()
    label(3, "floor", 3)
    label(70, "floor", 4)
    label(1, None, 3)
    assert plant.status("line-1")["classes"] == ["roof", "floor"]
    latest = {each["id"]: each for each in plant.read("verdicts")}
    assert [latest[stops[n]]["source"] for n in (1, 2, 3, 70)] == ["model", "human", "human", "human"]
    assert not plant.raw("dead-letters")
    service.stop()

    # The old stops also outlast a backup, here restored under another prefix.
    command("state", "backup", tmp_path / "backup")
    plant.prefix = plant.flags[-1] = f"{plant.prefix}-new"
    plant.read_again()
    command("state", "restore", tmp_path / "backup")
    service = plant.start(*flags).ready()
    label(4, "roof", 4)
    eventually(lambda: service.metric("labels_total") == 1)
    assert plant.status("line-1")["cases"] == 180


def test_a_line_starts_from_its_sister_and_stops_that_were_copied_are_removed(
    plant, command, report, tmp_path
):
    def write(name, events):
        rows = (
            e
            | {
                "label": plant.truth.get(
                    (e["stream"], stop_id(e["stream"], e["machine"], datetime.fromisoformat(e["timestamp"])))
                )
            }
            for e in events
        )
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)))
        return tmp_path / name

    def figures(shown):
        return [shown[key] for key in ("start", "stops", "minutes", "no_data_minutes", "warnings")]

    sister = tmp_path / "sister"
    assert not main(
        ["replay", str(write("sister.jsonl", plant.line(30, "line-7", 7))), *FLAGS, "--state", str(sister)]
    )
    plant.start(*FLAGS).ready()
    printed = command("state", "import", "line-1", sister, "--map", "wash=washer")
    assert re.search(r"'line-1' learns from \d+ labels of 'line-7'", printed)
    assert "washer" in command("state", "labels", "line-1")
    assert not plant.read("verdicts")
    command("state", "take-back", "line-1", "--labeller", "line-7")
    assert not command("state", "labels", "line-1")

    later = [event | {"timestamp": event["timestamp"].replace("-03-", "-04-")} for event in plant.line(20)]
    plant.send("events", later)
    eventually(lambda: plant.status("line-1").get("cases") == 20 and not report()["running"])
    own = report()
    assert own["stops"] == 20
    command("state", "import", "line-1", sister, "--history")  # As the last release did by itself.
    assert ((shown := report())["stops"], shown["warnings"]) == (50, [])
    assert "own stops" in command("state", "remove-stops", "line-1", "--from", "line-1", status=2)
    assert "in 'line-1': 30" in command("state", "remove-stops", "line-1", "--from", "line-7")
    assert figures(report()) == figures(own)
    command("state", "rename", "line-1", "pal", "palletiser")  # It would send their verdicts again.
    assert figures(report()) == figures(own)


def test_a_stop_that_was_withdrawn_is_not_missed(plant, backup, report):
    before, verdict = report()["stops"], plant.wait_for("verdicts", 1)[0]
    producer, topic = plant.producer(), plant.topic("verdicts")
    producer.produce(topic, json.dumps(verdict | {"withdrawn": True}), f"line-1/{verdict['id']}")
    assert producer.flush(60) == 0
    assert ((after := report())["stops"], after["warnings"]) == (before - 1, [])


def test_nobody_goes_on_after_a_topic_was_deleted_until_the_loss_is_accepted(
    plant, backup, command, report, caplog, tmp_path
):
    kept = "--history-dir", tmp_path / "history"
    stops = json.loads(command("report", "--json", *kept))["stops"]
    service, console = plant.start_patched(QUICK_CHECKS, *RELEASE["flags"]), plant.start_console()
    service.ready(), console.ready()
    plant.wipe("verdicts")
    plant.create("verdicts", 3, CONFIGS["verdicts"])  # As another team's tool might, at once.
    said = [last_words(service), last_words(console), command("report", *kept, status=2)]
    for words in (*said, command("state", "backup", tmp_path / "later", status=2)):
        assert re.search(rf"{plant.topic('verdicts')} was deleted.*state restore.*accept-loss", words)
    assert command("state", "labels", "line-1")  # What is left can be saved.

    assert plant.topic("verdicts") in command("state", "accept-loss")
    assert "No topic is lost" in command("state", "accept-loss")
    (warning,) = json.loads(command("report", "--json", *kept))["warnings"]
    assert warning.startswith(f"{stops} of the {stops} stops")
    (old,) = kept[1].glob("*.old")
    assert str(old) in caplog.text
    with closing(sqlite3.connect(old)) as connection:
        assert connection.execute("SELECT count(*) FROM verdicts").fetchone() == (stops,)


def test_an_export_is_imported_once_the_loss_of_the_state_is_accepted(
    plant, backup, command, report, caplog, tmp_path
):
    def answers():
        labels = map(json.loads, command("state", "labels", "line-1").splitlines())
        return [(each["id"], each["label"]) for each in labels]

    exported, stops = answers(), report()["stops"]
    assert exported
    command("state", "export", "line-1", tmp_path / "export")
    plant.wipe("state")
    lost = f"{plant.topic('state')} was deleted"
    assert lost in last_words(plant.start())
    assert lost in command("state", "list", status=2)
    assert report()["stops"] == stops
    assert lost in caplog.text
    command("state", "accept-loss")
    plant.start(*RELEASE["flags"]).ready()
    (config := tmp_path / "line.toml").write_text('lead = "fill"')
    command("state", "import", "line-1", tmp_path / "export", "--config", config)
    assert (answers(), report()["warnings"]) == (exported, [])


def test_a_new_labels_topic_is_read_from_its_start_once_the_loss_is_accepted(plant, command):
    service = plant.start().ready()
    plant.send("events", rows := plant.rows(2))
    plant.wait_for("predictions", 2)
    first, second = ({"stream": "oven", "id": row["id"], "label": "good"} for row in rows)
    plant.send("labels", [first])
    eventually(lambda: plant.status("oven").get("labels") == 1)
    service.stop()
    plant.wipe("labels")
    assert f"{plant.topic('labels')} was deleted" in last_words(plant.start())
    command("state", "accept-loss")
    plant.send("labels", [second])  # It has the offset that the first one had.
    plant.start().ready()
    eventually(lambda: plant.status("oven").get("labels") == 2)


def test_simulate_sends_again_what_absent_brokers_did_not_confirm(plant, command, monkeypatch):
    send, calls = Producer.send, []

    def fail_once(producer, records):
        calls.append(records)
        if sum(map(bool, calls)) == 1 and records:
            raise NoAnswerError("the brokers did not answer")
        return send(producer, records)

    monkeypatch.setattr(Producer, "send", fail_once)
    monkeypatch.setattr("stream_al.cli.simulate.stop_on_signal", lambda: lambda: False)
    command("simulate", "--stops", 3, "--speed", 1e6)
    assert plant.count("events") == len(plant.line(3))


def test_records_that_a_former_retention_has_deleted_are_noticed(plant, backup, command):
    trim(plant, "labels", 0.5)
    service = plant.start(*RELEASE["flags"]).ready()
    assert f"deleted the oldest records of {plant.topic('labels')}" in service.log_file.read_text()
    service.stop()
    # Only what is left of the state tells that this plant has run.
    plant.wipe("verdicts", "status", "labels")
    trim(plant, "state", 0.9)
    configure(plant, "state", {"cleanup.policy": "compact"})
    assert re.search(rf"but {plant.topic('state')} .* wholly or in part", last_words(plant.start()))


def test_instances_that_start_together_for_the_first_time_see_no_loss(plant):
    plant.create("events", 3)
    plant.send("events", plant.rows(3))
    for process in [plant.start(), plant.start(), plant.start_console()]:
        process.ready()
    plant.wait_for("predictions", 3)
