"""Puts a line's state reports from several partitions back into the order of their times."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from stream_al import limits
from stream_al.arrays import Snapshot
from stream_al.engine.storage.chunked_queue import ChunkedQueue
from stream_al.engine.storage.records import Changes
from stream_al.kafka.envelopes import Inbound, PartitionKey, pack_record, unpack_record
from stream_al.kafka.progress import Watermark
from stream_al.messages import Event, StateEvent, adapter

Arrival = tuple[Event, Inbound]

PRODUCER_SKEW_SECONDS = 60
LONG_QUEUE = limits.HELD_RECORDS // 10


class Held(NamedTuple):
    event: StateEvent
    record: Inbound
    arrived: float


class Merge:
    """A report is released once no other partition can still hold an earlier one."""

    def __init__(self, stream: str) -> None:
        self.stream = stream
        # One for each partition that the line has come from.
        self.queues: dict[PartitionKey, ChunkedQueue[Held]] = {}

    def __len__(self) -> int:
        return sum(len(queue.items) for queue in self.queues.values())

    def queue(self, source: PartitionKey) -> ChunkedQueue[Held]:
        if source not in self.queues:
            self.queues[source] = ChunkedQueue(f"held/{json.dumps([self.stream, *source])}", _pack, _size)
        return self.queues[source]

    def hold_or_pass(self, arrivals: list[Arrival], now: float) -> list[Arrival]:
        """Hold the reports that may have to wait, and return the events that need not."""
        for source in {(record.topic, record.partition) for _, record in arrivals}:
            self.queue(source)
        # Records keyed by their stream share a partition, unless producers hash differently.
        keys = {record.key for _, record in arrivals}
        if keys == {self.stream.encode()} and len(self.queues) == 1 and not len(self):
            return arrivals
        for event, record in arrivals:
            if isinstance(event, StateEvent):
                self.queues[record.topic, record.partition].items.append(Held(event, record.abridged(), now))
        return [arrival for arrival in arrivals if not isinstance(arrival[0], StateEvent)]

    def release(self, marks: Mapping[PartitionKey, Watermark]) -> list[Held]:
        """The reports that need not wait any longer. Over `HELD_RECORDS`, the oldest are released anyway."""
        released: list[Held] = []
        excess = len(self) - limits.HELD_RECORDS
        heads = {source: _head(queue) for source, queue in self.queues.items() if queue.items}
        with_known_time = self.with_known_time()
        while heads:
            source = min(heads, key=heads.__getitem__)
            queue = self.queues[source]
            first = queue.items[0]
            later = first.record.timestamp / 1000 + PRODUCER_SKEW_SECONDS
            if len(released) >= excess and not all(
                other in with_known_time or mark.complete >= first.arrived or mark.record_time >= later
                for other, mark in marks.items()
            ):
                break
            released.append(queue.popleft())
            if len(queue.items) < 2:
                with_known_time.discard(source)
            if queue.items:
                heads[source] = _head(queue)
            else:
                del heads[source]
        return released

    def with_known_time(self) -> set[PartitionKey]:
        """The partitions whose next time is known. That takes two reports, as one time could be wrong."""
        return {source for source, queue in self.queues.items() if len(queue.items) > 1}

    def ahead(self) -> set[PartitionKey]:
        """The partitions that should wait for the others."""
        return {source for source, queue in self.queues.items() if len(queue.items) > LONG_QUEUE}

    def changes(self) -> Changes:
        changes: Changes = {
            f"merge/{self.stream}": {"queues": [[*s, q.first] for s, q in self.queues.items()]}
        }
        for queue in self.queues.values():
            changes |= queue.changes()
        return changes

    def restore(self, snapshots: Mapping[str, Snapshot], now: float) -> None:
        for topic, partition, first in snapshots[f"merge/{self.stream}"]["queues"]:
            self.queue((topic, partition)).restore(snapshots, first, lambda chunk, n: _unpack(chunk, now)[n:])


def _head(queue: ChunkedQueue[Held]) -> datetime:
    first = queue.items[0].event.timestamp
    return min(first, queue.items[1].event.timestamp) if len(queue.items) > 1 else first


def _size(held: Held) -> int:
    return 300 + len(held.record.value or b"")


def _pack(reports: list[Held]) -> Snapshot:
    records = {held.record.offset: held.record for held in reports}  # One record can hold many reports.
    return {
        "events": adapter(list[StateEvent]).dump_json([held.event for held in reports]).decode(),
        "offsets": [held.record.offset for held in reports],
        "records": [pack_record(record) for record in records.values()],
    }


def _unpack(chunk: Snapshot, now: float) -> list[Held]:
    records = {record.offset: record for record in map(unpack_record, chunk["records"])}
    events = adapter(list[StateEvent]).validate_json(chunk["events"])
    return [Held(event, records[offset], now) for event, offset in zip(events, chunk["offsets"], strict=True)]
