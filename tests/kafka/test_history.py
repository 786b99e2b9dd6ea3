"""A plant's history outlasts administration: retention, more partitions, a lost broker, an upgrade."""

import gzip
import json
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import Mock

import pytest
from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions

from stream_al.cli import main
from stream_al.config import KafkaSettings
from stream_al.kafka.clients import Clients, NoAnswerError, Producer
from stream_al.kafka.ownership import partition_of
from stream_al.kafka.topics import CONFIGS
from stream_al.messages import stop_id
from stream_al.offline.simulation.sender import choose_start
from tests.tools import eventually

FLAGS = ["--lead", "fill", "--budget", "10%"]
QUICK_CHECKS = "from stream_al.kafka import session; session.TOPIC_CHECK_SECONDS = 0.5"


@pytest.fixture
def command(plant, capsys, tmp_path):
    """Runs a command in this process, and gives what it printed."""

    def run(*arguments, status=0):
        capsys.readouterr()
        assert main([*map(str, arguments), *plant.flags]) == status, capsys.readouterr().err
        return capsys.readouterr()[bool(status)]

    return run


@pytest.fixture
def report(command, tmp_path_factory):
    """The report of a console that starts from nothing."""

    def read():
        folder = tmp_path_factory.mktemp("history")
        return json.loads(command("report", "--stream", "line-1", "--json", "--history-dir", folder))

    return read


def configure(plant, role, settings):
    entries = [ConfigEntry(*each, incremental_operation=AlterConfigOpType.SET) for each in settings.items()]
    resource = ConfigResource("topic", plant.topic(role), incremental_configs=entries)
    plant.admin.incremental_alter_configs([resource])[resource].result(60)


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


def test_a_plant_is_backed_up_wiped_and_restored_and_goes_on(plant, command, report, tmp_path):
    events, backup = plant.line(90), tmp_path / "plant.backup"
    half, flags = len(events) // 2, [*FLAGS, "--recent-cases", 50]
    service = plant.start(*flags).ready()
    plant.send("events", events[:half])
    first, second = (each["id"] for each in plant.wait_for("label-requests", 2)[:2])
    plant.answered |= {("line-1", first), ("line-1", second)}
    # A transaction's markers take offsets, so the restored labels get other ones.
    (
        producer := plant.producer(**{"transactional.id": plant.prefix, "allow.auto.create.topics": False})
    ).init_transactions(60)
    for case, label, more in (first, "wash", {}), (second, "pal", {"replaces": "lab"}), (second, "pack", {}):
        producer.begin_transaction()
        plant.send("labels", [{"stream": "line-1", "id": case, "label": label, **more}], producer=producer)
        producer.commit_transaction(60)
    plant.send("events", [None])
    eventually(lambda: plant.status("line-1").get("labels") == 2 and len(plant.raw("dead-letters")) == 2)
    command("state", "backup", backup)
    assert "in use" in command("state", "restore", backup, status=2)
    service.stop()
    plant.send("events", events[half : half + 200])
    assert "streams: 1, labels: 3," in (printed := command("state", "backup", backup))
    assert "unread events: 200" in printed
    before, labels = report(), command("state", "labels", "line-1")
    predicted = [each["id"] for each in plant.read("predictions")]
    assert before["stops"] > 30

    plant.wipe()
    (cut := tmp_path / "cut").write_bytes(backup.read_bytes()[:-20])
    assert "not a whole file" in command("state", "restore", cut, status=2)
    command("state", "restore", backup)
    assert (report(), command("state", "labels", "line-1")) == (before, labels)
    (conflict,) = (letter for letter in plant.dead_letters(2) if letter["reason"] == "conflict")
    assert conflict["offset"] == "1"

    service = plant.start(*flags).ready()
    plant.send("events", events[half + 200 :])
    eventually(lambda: plant.status("line-1").get("cases") == 90)
    later = [each["id"] for each in plant.read("predictions")]
    assert {*predicted, *later} == {case for _, case in plant.truth}
    assert len(later) == len(set(later))
    assert (report()["stops"], len(plant.raw("dead-letters"))) == (90, 2)
    assert service.metric("lost_records_total") == service.metric("labels_total") == 0
    service.stop()

    # Only the state is lost. The other topics stay, and what came since the backup is handled again.
    command("state", "backup", backup)
    service = plant.start(*flags).ready()
    plant.send("labels", [{"stream": "line-1", "id": later[-1], "label": "roof"}])
    eventually(lambda: plant.status("line-1")["labels"] == 3)
    service.stop()
    plant.wipe("state")
    command("state", "restore", backup)
    service = plant.start(*flags).ready()
    eventually(lambda: service.metric("labels_total") == 1)
    assert "roof" in command("state", "labels", "line-1")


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


def last_words(process):
    assert process.process.wait(60) == 2
    return process.log_file.read_text().splitlines()[-1]


@pytest.fixture
def backup(plant, command, tmp_path):
    """Of a plant whose service has stopped."""
    load(plant, RELEASE["records"])
    command("state", "backup", tmp_path / "backup")
    return tmp_path / "backup"


def trim(plant, role, share):
    """What a time limit does, which is lifted again later."""
    configure(plant, role, {"cleanup.policy": "delete"})
    reader = Consumer({"bootstrap.servers": plant.servers, "group.id": "test"})
    places = [TopicPartition(plant.topic(role), number) for number in range(3)]
    for place in places:
        place.offset = int(share * reader.get_watermark_offsets(place, 60)[1])
    reader.close()
    for done in plant.admin.delete_records(places).values():
        done.result(60)


def test_stops_that_kafka_has_deleted_are_missed_and_a_restore_brings_them_back(
    plant, backup, command, report, caplog, tmp_path
):
    before, saved = report(), backup.read_bytes()
    assert (before["warnings"], caplog.messages) == ([], [])
    trim(plant, "verdicts", 0.6)
    missing = before["stops"] - (after := report())["stops"]
    (warning,) = after["warnings"]
    assert warning.startswith(f"{missing} of the {before['stops']} stops of line-1 are missing")
    console = plant.start_console().ready()
    assert console.get("/api/report").json()["warnings"] == [warning]
    console.stop()

    assert f"no longer has: {missing} stops of line-1" in command("state", "backup", backup, status=2)
    assert backup.read_bytes() == saved
    command("state", "backup", tmp_path / "later")
    assert f"the backup is incomplete: {warning}" in caplog.messages

    plant.wipe("state")
    assert f"labels: 0, verdicts: {missing}," in command("state", "restore", backup)
    assert report() == before

    trim(plant, "labels", 0.5)
    plant.wipe("state")
    assert f"--delete --topic {plant.topic('labels')}" in command("state", "restore", backup, status=2)
    plant.wipe("labels")
    assert "verdicts: 0," in command("state", "restore", backup)
    assert report() == before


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
    plant.wipe("state", "events")  # The recording has no group, so its events would be handled again.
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


def test_a_backup_replaces_only_a_backup_that_holds_no_more(plant, backup, command, tmp_path, monkeypatch):
    command("state", "backup", backup)
    saved = backup.read_bytes()
    (other := tmp_path / "keep.toml").write_text("seed = 1")
    assert "not replaced" in command("state", "backup", other, status=2)
    assert "not replaced" in command("state", "export", "line-1", backup, status=2)
    assert "not a file" in command("state", "backup", tmp_path, status=2)
    assert f"no folder {tmp_path / 'no'}\n" in command("state", "backup", tmp_path / "no" / "x", status=2)
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", Mock(side_effect=OSError(27, "File too large")))
        printed = command("state", "backup", backup, status=2)
    assert f"{backup}: File too large. The former backup there is unchanged" in printed
    plant.wipe()
    plant.start().ready()
    assert "no longer has: the stream line-1" in command("state", "backup", backup, status=2)
    assert (backup.read_bytes(), other.read_text(), list(tmp_path.glob("*.draft"))) == (saved, "seed = 1", [])


def test_a_restore_names_all_that_is_in_its_way_and_the_simulator_goes_on_after_it(
    plant, backup, command, caplog
):
    plant.prefix = plant.flags[-1] = f"{plant.prefix}-new"
    for role in ("events", "verdicts", "labels", "predictions"):
        plant.create(role, 1, CONFIGS[role])
    plant.send("predictions", [b"{}"])
    commands = re.findall(r"kafka-topics.sh \S+ \S+ (.*)", command("state", "restore", backup, status=2))
    assert commands == [
        f"--delete --topic {plant.topic('predictions')}",
        *(f"--alter --topic {plant.topic(role)} --partitions 3" for role in ("labels", "verdicts")),
    ]
    plant.wipe("verdicts", "labels", "predictions")
    command("state", "restore", backup, "--partitions", 2)
    assert "--partitions does not apply: new topics get 3, as in the backup" in caplog.messages

    ahead = datetime.now(UTC).replace(microsecond=0) + timedelta(days=3)
    status = plant.wait_for("status", 1)[-1] | {"timestamp": ahead.isoformat()}
    plant.send("status", [status])
    with Clients(KafkaSettings(bootstrap_servers=plant.servers, topic_prefix=plant.prefix)) as clients:
        assert choose_start(clients, "line-1", None) == ahead + timedelta(minutes=1)
        assert choose_start(clients, "line-2", None) < ahead
        choose_start(clients, "line-1", ahead - timedelta(hours=1))
    assert "too late" in caplog.messages[-1]


def test_nothing_uses_a_restore_that_failed(plant, backup, command, tmp_path, monkeypatch):
    plant.wipe()
    console = plant.start_console().ready()
    monkeypatch.setattr(Producer, "copy", lambda *_: (_ for _ in ()).throw(NoAnswerError("gone")))
    command("state", "restore", tmp_path / "backup", status=2)
    monkeypatch.setattr("stream_al.cli.simulate.stop_on_signal", lambda: lambda: False)
    actions = ["list"], ["accept-loss"], ["backup", tmp_path / "half"]
    for arguments in (["report"], ["simulate", "--stops", 1], *(["state", *each] for each in actions)):
        assert "has not finished" in command(*arguments, status=2)
    for process in (console, plant.start()):
        assert "has not finished" in last_words(process)


RELEASE = json.loads(
    gzip.decompress((Path(__file__).parents[1] / "release/53e31c1/topics.json.gz").read_bytes())
)


def load(plant, records):
    """The recorded topics, under the prefix that their records name."""
    for role, settings in CONFIGS.items():
        plant.create(role.replace("_", "-"), 3, settings | {"retention.ms": "-1"})
    producer = plant.producer()
    for role, partition, timestamp, *texts, headers in records:
        key, value = (text and text.encode("latin-1") for text in texts)
        headers = [(name, text.encode("latin-1")) for name, text in headers]
        producer.produce(plant.topic(role), value, key, partition, timestamp=timestamp, headers=headers)
    assert producer.flush(60) == 0


def test_the_topics_of_the_last_release_are_taken_over(plant, command, report):
    plant.prefix = plant.flags[-1] = RELEASE["prefix"]
    load(plant, RELEASE["records"])

    def facts():
        labels = map(json.loads, command("state", "labels", "line-1").splitlines())
        shown = report()
        return shown["stops"], pytest.approx(shown["minutes"]), {each["id"]: each["label"] for each in labels}

    service = plant.start(*RELEASE["flags"]).ready()
    assert (facts(), report()["warnings"]) == (tuple(RELEASE["before"]), [])
    # The release had written the stops' verdicts to another partition than they go to now.
    grown = next(
        count for count in range(4, 20) if partition_of("line-1", count) != partition_of("line-1", 3)
    )
    plant.admin.create_partitions([NewPartitions(plant.topic("verdicts"), grown)])[
        plant.topic("verdicts")
    ].result(60)
    service.stop()
    service = plant.start(*RELEASE["flags"]).ready()
    plant.send("events", RELEASE["events"])
    plant.send("labels", [RELEASE["label"]])
    eventually(lambda: facts() == tuple(RELEASE["after"]))
    assert service.metric("lost_records_total") == service.metric("dead_letters_total") == 0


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
