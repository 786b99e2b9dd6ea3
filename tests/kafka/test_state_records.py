"""Saved records come back whole from the state topic, however they were cut, patched and compacted."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_al import limits
from stream_al.config import StreamSettings
from stream_al.engine.storage import records as saved_records
from stream_al.engine.storage.records import NewerStateError, StateError, decode, encode, pack
from stream_al.engine.storage.state_file import merged
from stream_al.engines import Streams
from stream_al.kafka import state_records
from stream_al.kafka.envelopes import Inbound
from stream_al.kafka.state_records import StateReader, StateWriter
from stream_al.messages import FeatureEvent, Label, LabelRequest, moment

LARGEST = 3000
NUMBERS = np.random.default_rng(0).random(2000)


def read(topic):
    reader = StateReader()
    for key, value, headers in topic:
        reader.take(*json.loads(key), Inbound("state", 0, 0, 0, key, value, headers))
    return reader


def compacted(topic, end):
    latest = {key: offset for offset, (key, _, _) in enumerate(topic[:end])}
    return [
        each for n, each in enumerate(topic) if n >= end or (latest[each[0]] == n and each[1] is not None)
    ]


writes = st.tuples(st.sampled_from("ab"), st.sampled_from([None, 3, 100, 100, 400, 400, 900]))


@settings(max_examples=60)
@given(st.lists(writes | st.sampled_from(["restart", "compact", "abort"]), max_size=40), st.randoms())
def test_every_reader_gets_the_latest_records_and_a_deleted_one_leaves_nothing(steps, random):
    writer, topic, expected = StateWriter(LARGEST), [], {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(state_records, "MOST_PATCHES", 3)
        for turn, step in enumerate([*steps, "restart", ("a", None), ("b", None)]):
            if step == "restart":
                (writer := StateWriter(LARGEST)).take_over(read(topic))
            elif step == "abort":
                size = random.choice([None, 100, 900])
                writer.pack("oven", {"a": size and encode({"window": NUMBERS[turn : turn + size]})})
                writer.take_over(read(topic))
            elif step == "compact":
                topic = compacted(topic, random.randint(0, len(topic)))
            else:
                name, size = step
                record = size and encode({"window": NUMBERS[turn : turn + size], "text": ["A" * 201]})
                topic += writer.pack("oven", {name: record})
                expected = merged(expected, {name: record})
            assert read(topic).streams().get("oven", {}) == expected
    assert all(len(key) + len(value or b"") < LARGEST for key, value, _ in topic)
    assert all(json.loads(value)["format"] for _, value, _ in topic if value)
    assert not compacted(topic, len(topic))


def test_a_missing_patch_is_damage_and_never_an_older_state():
    writer = StateWriter(10**6)
    topic = [writer.pack("oven", {"a": encode({"window": NUMBERS[n : n + 200]})})[0] for n in range(3)]
    with pytest.raises(StateError, match="damaged"):
        decode("a", read(topic[::2]).streams()["oven"]["a"])


def test_a_later_release_reads_these_records_and_an_earlier_one_refuses_them(monkeypatch):
    writer, records = StateWriter(10**6), [encode({"window": NUMBERS[n : n + 200]}) for n in range(3)]
    topic = [writer.pack("oven", {"a": record})[0] for record in records]
    monkeypatch.setattr(saved_records, "FORMAT", saved_records.FORMAT + 1)
    assert read(topic).streams()["oven"]["a"] == records[-1]
    assert decode("a", records[0])["window"].tolist() == NUMBERS[:200].tolist()
    monkeypatch.setattr(saved_records, "FORMAT", saved_records.FORMAT - 2)
    with pytest.raises(NewerStateError):
        decode("a", records[0])


def test_a_changed_byte_and_a_record_that_expands_too_far_are_refused(monkeypatch):
    record = encode({"window": NUMBERS[:200]})
    with pytest.raises(StateError, match="checksum"):
        decode("a", record[:500] + record[500:520].swapcase() + record[520:])
    monkeypatch.setattr(limits, "SAVED_BYTES", 1000)
    with pytest.raises(StateError, match="the limit is 1,000"):
        decode("a", record)


def test_a_row_that_comes_alone_writes_little_state():
    streams, writer, topic, saved = (
        Streams(lambda _: StreamSettings(budget="20%")),
        StateWriter(10**6),
        [],
        {},
    )
    engine, sizes = streams.engine("oven"), []
    for n, row in enumerate(np.random.default_rng(0).normal(size=(600, 20)).tolist()):
        event = FeatureEvent(
            id=f"part-{n}",
            timestamp=moment(1.8e9 + 60 * n),
            features=dict(zip("abcdefghijklmnopqrst", row, strict=True)),
        )
        (outputs,) = engine.observe([event])
        if n < 400 and any(isinstance(output, LabelRequest) for output in outputs):
            engine.label(Label(stream="oven", id=event.id, label=str(row[0] > 0)))
        saved = merged(saved, records := streams.save("oven"))
        topic += (written := writer.pack("oven", records))
        sizes.append(sum(len(key) + len(value or b"") for key, value, _ in written))
    assert np.mean(sizes[400:]) < 1700  # The slot's offsets and Kafka's own frames add some 300 bytes.
    assert read(topic).streams()["oven"] == saved


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: record[:-9],
        lambda record: record[:-22] + record[-2:],
        lambda _: encode(pack([{"id": "a", "number": "one", "time": None}])),
        lambda _: encode(pack([7])),
    ],
)
def test_a_damaged_case_is_stored_as_it_is_and_refused_by_a_restore(damage):
    streams = Streams(lambda _: StreamSettings())
    row = {f"f{n}": number for n, number in enumerate(NUMBERS[:100].tolist())}
    list(streams.engine("oven").observe([FeatureEvent(id="a", features=row)]))
    streams.engine("oven").label(Label(stream="oven", id="a", label="ok"))
    saved = merged({}, streams.save("oven"))
    saved["case/0"] = damage(saved["case/0"])
    assert read(StateWriter(10**6).pack("oven", saved)).streams()["oven"] == saved
    with pytest.raises(StateError, match="damaged"):
        streams.restore("oven", saved)
