"""`state backup` and `state restore`."""

import gzip
import json
import re
import time
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest

from stream_al.cli import main
from stream_al.config import KafkaSettings
from stream_al.engine.storage.records import decode, encode
from stream_al.kafka.clients import Clients, NoAnswerError, Producer
from stream_al.kafka.ownership import partition_of
from stream_al.kafka.state_records import state_key
from stream_al.kafka.state_topic import StateTopic
from stream_al.kafka.topics import CONFIGS, DAY_MS
from stream_al.offline.simulation.sender import choose_start
from tests.kafka.administration import FLAGS, RELEASE, configure, last_words, load, trim
from tests.tools import eventually

STREAMS = ("oven-1", "oven-4", "oven-5")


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


def test_a_console_stops_warning_once_the_missing_stops_have_come(plant, backup):
    trim(plant, "verdicts", 0.6)
    console, producer = plant.start_console().ready(), plant.producer()
    assert console.get("/api/report").json()["warnings"]
    for role, partition, _, key, value, _ in RELEASE["records"]:
        if role == "verdicts":
            producer.produce(plant.topic(role), value.encode("latin-1"), key.encode("latin-1"), partition)
    assert producer.flush(60) == 0
    eventually(lambda: not console.get("/api/report").json()["warnings"])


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


def cases(command):
    return {each["stream"]: each["cases"] for each in json.loads(command("state", "list", "--json"))}


def test_a_restore_undoes_later_commands_and_forwards_later_events_once(plant, command, tmp_path):
    def send(count):
        rows = plant.rows(count, STREAMS)
        plant.send("events", [{**row, "id": None} for row in rows], key="none", partition=0)

    service = plant.start().ready()
    send(9)
    plant.wait_for("predictions", 9)
    command("state", "backup", tmp_path / "backup")
    send(9)
    plant.wait_for("predictions", 18)
    assert service.metric("forwarded_records_total")
    assert "which has seen 6 cases" in command("state", "reset", "oven-1")
    assert "oven-1 from before a reset" in command("state", "backup", tmp_path / "backup", status=2)
    service.stop()
    plant.wipe("state", "predictions")
    assert "The backup has streams: 3" in command("state", "restore", tmp_path / "backup")
    # The group's offsets expire, and the state's copy of them must do.
    eventually(lambda: not plant.admin.delete_consumer_groups([plant.prefix])[plant.prefix].exception(60))
    plant.start().ready()
    send(3)
    plant.wait_for("predictions", 12)
    for stream in STREAMS:  # A command is taken after all that was routed before it.
        command("state", "freeze", stream)
    assert cases(command) == dict.fromkeys(STREAMS, 7)


@pytest.mark.parametrize("skewed", [False, True])
def test_records_that_are_forwarded_during_a_backup_are_handled_once(
    plant, command, tmp_path, monkeypatch, skewed
):
    read, calls = StateTopic.read, []

    def send():
        rows = plant.rows(9, STREAMS)
        plant.send("events", [{**row, "id": None} for row in rows], key="none", partition=0)
        plant.wait_for("predictions", len(plant.truth))

    def read_and_send(topic, slots):
        states = read(topic, slots)
        send()
        if skewed and not calls:  # The forwarder's partition was seen a moment before the others.
            states |= read(topic, [slot for slot in slots if slot])
        calls.append(slots)
        return states

    service = plant.start().ready()
    send()
    with monkeypatch.context() as patch:
        patch.setattr(StateTopic, "read", read_and_send)
        command("state", "backup", tmp_path / "backup")
    service.stop()
    plant.wipe()
    assert "unread events: 9" in command("state", "restore", tmp_path / "backup")
    plant.start().ready()
    plant.wait_for("predictions", 9)
    for stream in STREAMS:
        command("state", "freeze", stream)
    assert cases(command) == dict.fromkeys(STREAMS, len(plant.truth) // 3)


def test_a_damaged_state_is_named_and_the_rest_is_saved(plant, command, caplog, tmp_path):
    service = plant.start().ready()
    plant.send("events", plant.rows(4, ["sick", "oven"]))
    plant.wait_for("predictions", 4)
    service.stop()
    command("state", "backup", good := tmp_path / "good")
    saved, producer, slot = good.read_bytes(), plant.producer(), partition_of("sick", 3)
    for key in state_key("sick", "patch/99/engine"), state_key("", "doubts/sick"):
        producer.produce(plant.topic("state"), b"{", key, slot)
    assert producer.flush(60) == 0
    assert "an undamaged record 'engine' of sick" in command("state", "backup", good, status=2)
    assert good.read_bytes() == saved
    printed = command("state", "backup", tmp_path / "rest", status=2)
    assert "record 'engine' of sick" in printed
    assert "record 'doubts/sick' of the service" in printed

    plant.wipe()
    command("state", "restore", tmp_path / "rest")
    assert "record 'engine' of sick" in caplog.text
    service = plant.start().ready()
    assert (service.metric("set_aside"), plant.engine("oven").cases) == (1, 2)


def test_a_backup_opens_with_other_fields_and_topics_unless_its_version_is_newer(
    plant, backup, command, report
):
    before, (first, rest) = report(), gzip.decompress(backup.read_bytes()).split(b"\n", 1)
    header = decode("header", first)
    header["backup"]["comment"] = "from a later release"
    for part in "names", "partitions":  # As if this topic had been added since.
        del header["backup"][part]["dead_letters"]
    plant.wipe()
    plant.create("dead-letters", 1)
    backup.write_bytes(gzip.compress(encode(header | {"version": 2}) + b"\n" + rest))
    assert "newer release" in command("state", "restore", backup, status=2)
    backup.write_bytes(gzip.compress(encode(header) + b"\n" + rest))
    command("state", "restore", backup)
    assert report() == before


def test_unread_events_are_not_put_after_newer_ones(plant, command, tmp_path):
    plant.start().ready().stop()
    plant.send("events", (rows := plant.rows(6))[:3])
    command("state", "backup", backup := tmp_path / "backup")
    plant.wipe()
    plant.create("events", 3)
    plant.send("events", rows[3:])
    flag = re.search(r"`(--events-topic \S+)`", command("state", "restore", backup, status=2))[1].split()
    command("state", "restore", backup, *flag)
    service = plant.start(*flag).ready()
    plant.wait_for("predictions", 3)
    service.stop()
    plant.start().ready()
    assert [each["id"] for each in plant.wait_for("predictions", 6)] == [row["id"] for row in rows]


def test_old_records_outlast_a_restore_and_keep_the_timestamps_that_count(plant, command, tmp_path):
    now = int(time.time() * 1000)
    old = now - 90 * DAY_MS
    load(plant, [[role, at, old, *rest] for role, at, _, *rest in RELEASE["records"]])
    command("state", "backup", backup := tmp_path / "backup")
    plant.wipe()
    plant.create("verdicts", 3, CONFIGS["verdicts"] | {"message.timestamp.type": "LogAppendTime"})
    printed = command("state", "restore", backup, status=2)
    mends = {
        role: rest for role, *rest in re.findall(r"--topic \w+\.(\S+) --add-config (\S+)=(\S+)", printed)
    }
    assert mends.keys() == {"verdicts", "events"}
    assert int(mends["events"][1]) > 91 * DAY_MS
    for role, setting in mends.items():
        configure(plant, role, dict([setting]))
    eventually(lambda: main(["state", "restore", str(backup), *plant.flags]) == 0)
    for role in "verdicts", "label-requests":
        plant.wait_for(role, 1)
    assert {each.timestamp()[1] for each in plant.raw("verdicts")} == {old}
    assert min(each.timestamp()[1] for each in plant.raw("label-requests")) >= now


def test_a_restore_names_the_plants_topics_that_start_over(plant, command, caplog, tmp_path):
    for name in "kept", "mirrored":
        plant.create(name, 1)
        plant.send(name, plant.rows(1))
    (config := tmp_path / "plant.toml").write_text(
        "".join(f'[[sources]]\ntopic = "{plant.topic(name)}"\n' for name in ("kept", "mirrored"))
    )
    service = plant.start("--config", config).ready()
    plant.wait_for("predictions", 2)
    service.stop()
    command("state", "backup", tmp_path / "backup")
    plant.wipe("state", "mirrored")
    plant.create("mirrored", 1)
    command("state", "restore", tmp_path / "backup")
    assert f"from their start: {plant.topic('mirrored')}. If" in caplog.text
