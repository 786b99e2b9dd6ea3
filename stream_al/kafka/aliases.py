"""Gives Sparkplug data the names of its aliases, which its device's birth declared.

A bridge that keys records by their MQTT topic puts a birth and its data on different partitions.
Such data, and a death, waits here until no earlier birth can still be unread. All is saved with the slot.
"""

from collections.abc import Iterator, Mapping

from stream_al import limits
from stream_al.arrays import Snapshot
from stream_al.engine.storage.records import SavedSection
from stream_al.inputs.sparkplug.births import Births, SparkplugMessage, names_header
from stream_al.kafka.envelopes import Inbound, PartitionKey, pack_record, unpack_record
from stream_al.kafka.progress import Watermark

Marks = Mapping[PartitionKey, Watermark]

QUEUES = "waiting"
RECORD_BYTES = 1_000  # Roughly, what a waiting record takes besides its value.


def is_waiting(store: SavedSection) -> bool:
    return store.get(QUEUES) is not None


class Aliases:
    def __init__(self, store: SavedSection) -> None:
        self._store, self._births = store, Births(store)

    def take(self, message: SparkplugMessage, record: Inbound, marks: Marks, now: float) -> Inbound | None:
        """The record with its names, or None if it has to wait. Raises RefusedError."""
        self._births.learn(message, record)
        index = self._store.get(QUEUES) or {"bytes": 0, "queues": {}}
        source = f"{record.topic}/{record.partition}"
        is_sure = not message.needs_birth or len(marks) == 1 or self._births.follows_birth(message, record)
        if is_sure and source not in index["queues"]:  # None may overtake another of its partition.
            return self._named(message, record)
        queue = index["queues"].setdefault(source, {"first": 0, "end": 0})
        held = {"message": message._replace(declared=None), "record": pack_record(record), "arrived": now}
        self._store.put(f"{QUEUES}/{source}/{queue['end']}", held)
        queue["end"] += 1
        index["bytes"] += _size(record)
        self._store.put(QUEUES, index)
        return None

    def release(self, marks: Marks) -> Iterator[tuple[Inbound, float]]:
        """The records that need not wait any longer, each with when it arrived.

        A record leaves the state only when the next is asked for, so after an error it is still there.
        """
        if (index := self._store.get(QUEUES)) is None:
            return
        heads = {source: self._head(source, queue) for source, queue in index["queues"].items()}
        while heads:
            # The oldest goes first, so that a death finds the machines that reported before it.
            source = min(heads, key=lambda source: heads[source][0].timestamp)
            (record, held), queue = heads.pop(source), index["queues"][source]
            if index["bytes"] <= limits.WAITING_BYTES and not _is_due(record, held, marks):
                continue
            yield self._named(SparkplugMessage(*held["message"]), record), held["arrived"]
            self._store.put(f"{QUEUES}/{source}/{queue['first']}", None)
            queue["first"] += 1
            index["bytes"] -= _size(record)
            if queue["first"] == queue["end"]:
                del index["queues"][source]
            else:
                heads[source] = self._head(source, queue)
            self._store.put(QUEUES, index if index["queues"] else None)

    def _head(self, source: str, queue: Snapshot) -> tuple[Inbound, Snapshot]:
        held = self._store.get(f"{QUEUES}/{source}/{queue['first']}") or {}
        return unpack_record(held["record"]), held

    def _named(self, message: SparkplugMessage, record: Inbound) -> Inbound:
        return record._replace(headers=[*record.headers, names_header(self._births.names(message, record))])


def _is_due(record: Inbound, held: Snapshot, marks: Marks) -> bool:
    return all(
        mark.complete >= held["arrived"] or mark.record_time > record.timestamp / 1000 > 0
        for source, mark in marks.items()
        if source != (record.topic, record.partition)
    )


def _size(record: Inbound) -> int:
    return RECORD_BYTES + len(record.value or b"")
