"""Backing up a plant, while its service runs.

The state is read first, so the topics hold at least what it has seen. They may be ahead of it. A restored
service then handles the same input again, and so comes to the same verdicts.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from stream_al.engine.storage.records import decode
from stream_al.errors import StreamALError
from stream_al.kafka.backup.file import Contents, Entry, Header, SavedRecord, write_backup
from stream_al.kafka.clients import Clients
from stream_al.kafka.envelopes import Inbound, PartitionKey
from stream_al.kafka.layout import Layout
from stream_al.kafka.slot import OFFSETS, saved_offsets
from stream_al.kafka.state_topic import SLOT, StateTopic
from stream_al.kafka.topics import Topics

log = logging.getLogger(__name__)


def back_up(clients: Clients, path: Path) -> Contents:
    admin, topics = clients.admin(), Topics.of(clients.settings)
    state, counts = StateTopic(clients, admin, topics.state), admin.partition_counts()
    slots = Layout(clients, admin).check().stored_slots()
    if missing := [name for name in topics if name not in counts]:
        raise StreamALError(f"there is no topic {missing[0]}, or we may not see it")
    header = Header(
        slots=slots,
        names=topics._asdict(),
        partitions={role: counts[name] for role, name in topics._asdict().items()},
        identities=admin.topic_ids(list(counts)),
    )

    def entries() -> Iterator[Entry]:
        handled: dict[PartitionKey, int] = {}
        for slot in range(slots):
            streams = state.read([slot])[slot]
            if offsets := streams.get(SLOT, {}).get(OFFSETS):
                handled |= saved_offsets(decode(OFFSETS, offsets))
            for stream, records in streams.items():
                yield from (SavedRecord(slot, stream, *record) for record in records.items())

        # The inputs' ends are taken last, so that no output is saved without its input.
        order = *topics.written, topics.labels, topics.events
        ends = {name: admin.log_ends((name, n) for n in range(counts[name])) for name in order}

        def read(topic: str, starts: Mapping[PartitionKey, int] = {}) -> Iterator[Inbound]:
            return read_range(clients, starts, ends[topic])

        yield from read(topics.verdicts)
        latest = {(record.partition, record.key): record for record in read(topics.status)}
        yield from sorted(latest.values(), key=lambda record: record.offset)
        yield from read(topics.label_requests)
        yield from (record for record in read(topics.predictions) if record.headers)  # Stops' timelines.
        # Records come before those that refer to them.
        yield from read(topics.labels)
        yield from read(topics.events, handled)
        yield from read(topics.dead_letters)
        yield from read(topics.routed, handled)

    contents = write_backup(path, header, entries())
    for gap in contents.gaps():
        log.warning("the backup is incomplete: %s", gap)
    return contents


def read_range(
    clients: Clients, starts: Mapping[PartitionKey, int], ends: Mapping[PartitionKey, int]
) -> Iterator[Inbound]:
    with closing(clients.consumer()) as consumer:
        consumer.assign(ends)
        for partition in starts.keys() & ends.keys():
            consumer.seek(partition, starts[partition])
        for batch in consumer.read_until(ends):
            yield from (record for record in batch if record.offset < ends[record.topic, record.partition])
