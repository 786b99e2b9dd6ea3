"""No stream, record or backlog stops the service."""

import json

import pytest

from stream_al.config import KafkaSettings, StreamSettings
from stream_al.engine.storage.state_file import read_state
from stream_al.engines import Streams
from stream_al.inspection import Inspection
from stream_al.kafka.envelopes import Inbound
from stream_al.kafka.outbox import Outbox
from stream_al.kafka.ownership import partition_of
from stream_al.kafka.progress import Progress
from stream_al.kafka.slot import Slot
from stream_al.kafka.state_records import StateWriter, state_key
from stream_al.kafka.throttle import FIRST_STEP_BYTES, Throttle
from stream_al.kafka.topics import Topics
from stream_al.messages import FeatureEvent
from tests.tools import eventually

FAULTY = """
    import pathlib
    from stream_al.engine.engine import Engine
    from stream_al.kafka import faults

    faults.ASIDE_SECONDS = {seconds}
    sound = Engine.{part}

    def faulty(engine, *arguments):
        if engine.stream == "sick" and pathlib.Path("{switch}").exists():
            raise ZeroDivisionError
        return sound.fget(engine) if isinstance(sound, property) else sound(engine, *arguments)

    Engine.{part} = property(faulty) if isinstance(sound, property) else faulty
"""


def predicted(plant, stream):
    return [p["id"] for p in plant.read("predictions") if p["stream"] == stream]


def test_a_state_larger_than_its_topics_records_is_saved_restored_and_imported(plant):
    plant.create("state", 3, {"cleanup.policy": "compact"})
    plant.create("routed", 3)
    service = plant.start("--budget", "5%").ready()
    plant.send("events", plant.wide_rows(100, "wide") + plant.rows(10))
    plant.settle()
    assert service.metric("reconnects_total") == 0
    service.kill()
    plant.start("--budget", "5%").ready()
    plant.send("events", plant.wide_rows(3, "wide"))
    plant.settle()
    assert len(plant.engine("wide")._state.predictor.columns.columns) == 3900
    assert "done" in plant.state("import", "copy", plant.folder / "export.jsonl").stdout
    assert len(plant.engine("copy")._state.predictor.columns.columns) == 3900
    assert not plant.raw("dead-letters")


@pytest.mark.parametrize("part", ["changes", "idle_timeout", "status"])
def test_a_stream_that_keeps_failing_is_set_aside_and_its_labels_wait(plant, part):
    switch = plant.folder / "broken"
    service = plant.start_patched(FAULTY.format(part=part, switch=switch, seconds=3600)).ready()
    plant.send("events", plant.rows(1, ["sick"]))
    plant.wait_for("label-requests", 1)
    switch.touch()
    plant.send("events", plant.rows(1, ["sick"]))
    eventually(lambda: service.metric("set_aside", stream="sick"))
    assert any("SET ASIDE" in entry["message"] and entry["stream"] == "sick" for entry in service.log)
    plant.send("labels", [{"stream": "sick", "id": "part-0", "label": "wash"}])
    plant.send("events", [*(refused := plant.rows(1, ["sick"])), *plant.rows(5)])
    eventually(lambda: len(predicted(plant, "oven")) == 5)
    eventually(
        lambda: plant.raw("dead-letters") and json.loads(plant.dead_letters(1)[-1]["value"]) in refused
    )
    assert {letter["reason"] for letter in plant.dead_letters(1)} == {"set-aside"}
    assert service.metric("reconnects_total") == 3
    if part == "changes":
        assert "is set aside" in plant.state("unfreeze", "sick", status=2).stderr  # It still fails.
        switch.unlink()
        plant.state("unfreeze", "sick")
        eventually(lambda: plant.status("sick")["labels"] == 1)
        assert not service.metric("set_aside")


def test_a_stream_that_fails_on_every_record_is_set_aside_and_later_tried_again(plant):
    (switch := plant.folder / "broken").touch()
    service = plant.start_patched(FAULTY.format(part="_take", switch=switch, seconds=5)).ready()
    plant.send("events", plant.rows(40, ["sick", "oven"]))
    assert {letter["reason"] for letter in plant.dead_letters(20)} <= {"internal", "set-aside"}
    assert service.metric("reconnects_total") < 10
    switch.unlink()
    eventually(lambda: plant.send("events", plant.rows(1, ["sick"])) or predicted(plant, "sick"))
    assert len(predicted(plant, "oven")) == 20


def test_a_damaged_state_stops_only_its_stream_until_a_backup_is_imported(plant):
    service = plant.start().ready()
    plant.send("events", plant.rows(4, ["sick", "oven"]))
    plant.wait_for("predictions", 4)
    plant.state("export", "sick", backup := plant.folder / "backup.jsonl")
    plant.answer()
    eventually(lambda: plant.status("sick").get("labels") == 2)
    service.stop()
    producer = plant.producer()
    for name in ("engine", "stray"):
        producer.produce(plant.topic("state"), b"{", state_key("sick", name), partition_of("sick", 3))
    producer.flush()
    service = plant.start().ready()
    plant.send("events", plant.rows(2, ["sick", "oven"]))
    assert plant.dead_letters(1)[0]["reason"] == "set-aside"
    assert (plant.wait_for("predictions", 5)[-1]["stream"], service.metric("set_aside")) == ("oven", 1)
    assert "damaged state" in plant.state("import", "sick", backup).stdout
    assert (plant.engine("sick").cases, service.metric("set_aside")) == (2, 0)
    assert len(Inspection("sick", read_state(plant.folder / "export.jsonl")["sick"]).labels()) == 2


def test_a_message_too_large_for_its_topic_costs_only_its_record(plant):
    plant.create("events", 1)
    for role in ("label-requests", "routed"):
        plant.create(role, 3, {"max.message.bytes": "5000"})
    plant.start().ready()
    features = {f"a-long-name-{n}": n for n in range(400)}
    # The first stream's slot reads the topic. A record of the second must be forwarded.
    streams = [next(s for s in "abcdefghij" if partition_of(s, 3) == slot) for slot in (0, 1)]
    plant.send("events", [{"stream": stream, "features": features} for stream in streams] + plant.rows(3))
    letters = plant.dead_letters(2)
    assert [letter["reason"] for letter in letters] == ["limit"] * 2
    assert all(
        any(plant.topic(r) in letter["detail"] for letter in letters) for r in ("label-requests", "routed")
    )
    assert len(plant.wait_for("predictions", 3)) == 3


def test_a_backlog_of_big_batches_is_committed_a_little_at_a_time(plant):
    plant.create("events", 1)
    batch = json.dumps([{"features": {"a": n}} for n in range(1500)]).encode()
    plant.send("events", [batch] * 20)
    service = plant.start("--partitions", 1, "--budget", "0%")
    eventually(lambda: service.metric("cases_total") == 30_000, 120)
    assert service.metric("batch_seconds_count") >= 5
    assert service.metric("reconnects_total") == 0


def test_a_record_whose_outputs_outlast_a_transaction_under_a_quota_is_committed(own_cluster, make_plant):
    (cluster := own_cluster(settings={"quota.window.num": 2})).start()
    plant = make_plant(cluster.servers)
    code = "import stream_al.kafka.clients as clients; clients.TRANSACTION_SECONDS = 3"
    service = plant.start_patched(code, "--partitions", 1, "--budget", "0%").ready()
    plant.set_quota("producer_byte_rate", 100_000)
    plant.send("events", [json.dumps([{"features": {"a": n}} for n in range(1800)]).encode()])
    assert len(plant.wait_for("predictions", 1800)) == 1800
    assert any("a quota held a commit back" in entry["message"] for entry in service.log)


def test_one_long_record_is_not_taken_for_a_stuck_service():
    beats, streams = [], Streams(lambda _: StreamSettings(budget="0%"))
    slot, topics = Slot(0, streams, {}, 0, beat=lambda: beats.append(1)), Topics.of(KafkaSettings())
    outbox = Outbox(topics, dict.fromkeys(topics, 1), dict.fromkeys(topics, 10**6), StateWriter(10**6), {})
    record = Inbound(topics.events, 0, 0, 0, None, b"", [])
    arrivals = [(FeatureEvent(features={"a": n}), record) for n in range(1000)]
    slot.take_events("oven", arrivals, Progress([]), 0, outbox)
    assert len(beats) == 2


def test_steps_grow_while_all_is_quick_and_shrink_for_a_slow_learner_or_commit():
    throttle = Throttle(Progress([]), Progress([]), 0)
    throttle.pace(100, 0.01, 0.01)
    assert throttle.step_bytes == FIRST_STEP_BYTES
    for _ in range(4):
        throttle.pace(throttle.step_bytes, 0.01, 0.01)
    assert throttle.step_bytes == 16 * FIRST_STEP_BYTES
    for _ in range(9):  # Under a quota every commit is slow, however small: tiny steps would not help.
        throttle.pace(throttle.step_bytes, 0.01, 10)
    assert throttle.step_bytes == FIRST_STEP_BYTES
    throttle.pace(10_000, 20, 0.01)
    assert throttle.step_bytes == 1000
