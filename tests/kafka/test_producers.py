"""Other people's producers: any key, any partitioner, any compression, any number of partitions."""

import json
from datetime import datetime, timedelta
from itertools import pairwise

import pytest

from stream_al.kafka.ownership import partition_of
from stream_al.offline.simulation import MACHINES
from tests.tools import eventually, stream_al

STREAMS = tuple(f"oven-{n}" for n in range(4))


def test_records_find_their_stream_whatever_partition_they_land_on(plant):
    plant.create("events", 5)
    plant.create("labels", 2)
    first, second = plant.start("--budget", "20%"), plant.start("--budget", "20%")
    eventually(lambda: first.slots and second.slots and sorted(first.slots + second.slots) == [0, 1, 2])
    crc32 = plant.producer(partitioner="consistent_random")
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        producer = plant.producer(**{"compression.type": codec, "partitioner": "consistent_random"})
        for key in ("stream", "id", None):
            plant.send("events", plant.rows(40, STREAMS), key, producer)
        plant.answer(producer=crc32)
    plant.assert_exactly_once(0.2, producer=crc32)
    assert first.metric("forwarded_records_total") > 0
    assert second.metric("forwarded_records_total") > 0


@pytest.mark.parametrize("instances", [1, 2])
def test_a_backlog_keyed_by_machine_gives_the_stops_that_the_line_had(plant, instances):
    """Each partition holds days of its machines' reports, so any of them could run far ahead."""
    plant.create("events", 4)
    events = sorted(plant.line(150), key=lambda event: event["timestamp"])
    for before, event in pairwise(events):  # Reports of one instant have no right order.
        soonest = datetime.fromisoformat(before["timestamp"]) + timedelta(milliseconds=1)
        event["timestamp"] = max(datetime.fromisoformat(event["timestamp"]), soonest).isoformat()
    plant.send("events", events, key="machine")
    flags = "--lead", "fill", "--machines", ",".join(MACHINES), "--selector", "random"
    for service in [plant.start(*flags) for _ in range(instances)]:
        service.ready()

    recording, expected = plant.folder / "line.jsonl", plant.folder / "expected.jsonl"
    recording.write_text("".join(json.dumps(event) + "\n" for event in events))
    stream_al("replay", recording, *flags, "--predictions", expected)
    expected = [json.loads(line) for line in expected.read_text().splitlines()]
    assert len(expected) == 150
    assert plant.wait_for("predictions", 150) == expected


def test_a_correction_that_overtakes_the_first_answer_stands(plant):
    plant.start().ready()
    plant.send("events", plant.rows(1))
    plant.wait_for("label-requests", 1)
    answer = {"stream": "oven", "id": "part-0"}
    plant.send("labels", [answer | {"label": "right"}], partition=0, timestamp=1_700_000_060_000)
    plant.wait_for("verdicts", 2)
    plant.send("labels", [answer | {"label": "wrong"}], partition=1, timestamp=1_700_000_000_000)
    assert plant.dead_letters(1)[0]["reason"] == "superseded"
    assert plant.read("verdicts")[-1]["label"] == "right"
    # On one partition the order is known, whatever the producers' clocks say.
    plant.send("labels", [answer | {"label": "later"}], partition=0, timestamp=1_700_000_000_000)
    assert plant.wait_for("verdicts", 3)[-1]["label"] == "later"


def test_volunteered_labels_in_a_backlog_find_their_cases(plant):
    plant.create("events", 3)
    plant.create("labels", 3)
    plant.send("events", rows := plant.rows(4000))
    labels = [{"stream": "oven", "id": row["id"], "label": "wash"} for row in rows[::100]]
    plant.send("labels", labels, partition=(partition_of("oven", 3) + 1) % 3)
    service = plant.start("--budget", "0%", "--recent-cases", 50).ready()
    eventually(lambda: service.metric("labels_total") + service.metric("dead_letters_total") == 40)
    assert service.metric("labels_total") == 40


def test_large_labels_for_a_case_that_never_comes_do_not_stall_the_service(plant):
    plant.start().ready()
    label = {"stream": "oven", "id": "nobody", "label": "wash", "note": "x" * 800_000}
    plant.send("labels", [label] * 25, producer=plant.producer(**{"compression.type": "gzip"}))
    assert {letter["reason"] for letter in plant.dead_letters(25)} == {"unknown-case"}
