"""Backing up a plant, while its service runs.

The state is read first, so the topics hold at least what it has seen. They may be ahead of it. A restored
service then handles the same input again, and so comes to the same verdicts.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from stream_al.engine.storage.records import StateError, decode
from stream_al.errors import StreamALError
from stream_al.kafka.backup.file import Contents, Entry, Header, SavedRecord, write_backup
from stream_al.kafka.clients import Admin, Clients
from stream_al.kafka.envelopes import Inbound, PartitionKey, forwarded_record
from stream_al.kafka.layout import Layout
from stream_al.kafka.slot import OFFSETS, saved_offsets
from stream_al.kafka.state_topic import SLOT, SlotState, StateTopic
from stream_al.kafka.topics import Topics

log = logging.getLogger(__name__)

TRIES = 5


def back_up(clients: Clients, path: Path) -> Contents:
    admin, topics = clients.admin(), Topics.of(clients.settings)
    counts = admin.partition_counts()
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
        cut = _find_cut(clients, admin, slots)
        for slot in range(slots):
            for stream, records in cut.states.pop(slot).items():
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
        yield from read(topics.events, cut.handled)
        yield from read(topics.dead_letters)
        yield from filterfalse(cut.comes_again, read(topics.routed, cut.handled))

    contents = write_backup(path, header, entries())
    for gap in contents.gaps():
        log.warning("the backup is incomplete: %s", gap)
    if contents.damaged:
        raise StateError(
            f"the plant's state is damaged: {contents.damage()}. All else is saved in {path}, but keep your "
            "earlier backups"
        )
    return contents


class Cut(NamedTuple):
    """The slots' state at one moment."""

    states: dict[int, SlotState]
    handled: dict[PartitionKey, int]  # How far they had read.
    routed_ends: dict[PartitionKey, int]  # From just before.

    def comes_again(self, routed: Inbound) -> bool:
        """Whether it was forwarded after the cut, so that a restored service forwards it once more."""
        original = forwarded_record(routed) if routed.offset >= self.routed_ends.get(routed[:2], 0) else None
        return original is not None and original.offset >= self.handled.get(original[:2], 0)


def _find_cut(clients: Clients, admin: Admin, slots: int) -> Cut:
    """Brokers give no snapshot of several partitions, so a slot may rarely be ahead of its forwarder."""
    topics = Topics.of(clients.settings)
    routed = [(topics.routed, slot) for slot in range(slots)]
    for _ in range(TRIES):
        with closing(clients.consumer()) as consumer:
            ends = consumer.end_offsets(routed)
        cut = Cut(StateTopic(clients, admin, topics.state).read(range(slots)), {}, ends)
        for streams in cut.states.values():
            with suppress(KeyError, StateError):  # Damage is reported with that of other records.
                cut.handled.update(saved_offsets(decode(OFFSETS, streams[SLOT][OFFSETS])))
        taken = read_range(clients, ends, {place: cut.handled.get(place, 0) for place in routed})
        if not any(map(cut.comes_again, taken)):
            return cut
    raise StreamALError("the state changed too quickly to be saved: try again, or stop the service first")


def read_range(
    clients: Clients, starts: Mapping[PartitionKey, int], ends: Mapping[PartitionKey, int]
) -> Iterator[Inbound]:
    with closing(clients.consumer()) as consumer:
        consumer.assign(ends)
        for partition in starts.keys() & ends.keys():
            consumer.seek(partition, starts[partition])
        for batch in consumer.read_until(ends):
            yield from (record for record in batch if record.offset < ends[record.topic, record.partition])
