"""Restoring a plant into empty topics.

Records keep their partitions and timestamps, but get new offsets. So whatever names an offset is rewritten.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from stream_al.engine.storage.records import decode, encode
from stream_al.errors import StreamALError
from stream_al.kafka.backup.file import Contents, Header, SavedRecord, check_backup, read_entries
from stream_al.kafka.clients import Clients
from stream_al.kafka.envelopes import FORWARDED, Inbound, Origin, PartitionKey, forwarding_headers, unwrap
from stream_al.kafka.group import group_name
from stream_al.kafka.slot import OFFSETS, offsets_snapshot, saved_offsets
from stream_al.kafka.state_records import StateWriter
from stream_al.kafka.state_topic import LAYOUT, RESTORING, SLOT, StateTopic
from stream_al.kafka.topics import Topics, check_topics, create_topics

log = logging.getLogger(__name__)

BATCH_BYTES = 1_000_000
ORIGIN = "topic", "partition", "offset"  # A dead letter's headers.
STATE_SECONDS = 900  # For the transaction that writes the state: the most that brokers allow by default.


def restore(clients: Clients, path: Path) -> Contents:
    header, contents = check_backup(path)
    target = Target(clients, header)
    target.claim()
    target.copy(entry for entry in read_entries(path) if isinstance(entry, Inbound))
    saved = takewhile(lambda entry: isinstance(entry, SavedRecord), read_entries(path))
    target.write_state(entry for entry in saved if isinstance(entry, SavedRecord))
    return contents


class Target:
    """The topics that a backup goes into. They may be on other brokers, or have other names."""

    def __init__(self, clients: Clients, header: Header) -> None:
        self._clients, self._header, self._admin = clients, header, clients.admin()
        self._topics = Topics.of(clients.settings)
        self._counts = create_topics(self._admin, clients.settings, header.partitions)
        self._largest = check_topics(self._admin, clients.settings)
        self._names = {header.names[role]: name for role, name in self._topics._asdict().items()}
        now = self._admin.topic_ids(list(self._counts))
        # Topics that are still the same, such as the plant's own, hold all that the backup has, and more.
        same = {
            name for name, identity in header.identities.items() if identity and now.get(name) == identity
        }
        self._kept = {name for name in same - {self._topics.state} if self._names.get(name, name) == name}
        self._label_offsets: defaultdict[int, dict[int, int]] = defaultdict(dict)  # From old to new.

    def claim(self) -> None:
        """Refuse topics that are in use, and keep any service from starting until the restore is whole."""
        topics, counts = self._topics, self._counts
        ours = {role: n for role, n in topics._asdict().items() if n not in (topics.events, *self._kept)}
        for role, name in ours.items():
            if counts[name] < (needed := self._header.partitions[role]):
                raise StreamALError(f"{name} needs {needed} partitions, as in the backup: add them")
        ends = self._admin.log_ends(self._partitions(ours.values()))
        if used := sorted({topic for (topic, _), end in ends.items() if end}):
            raise StreamALError(
                f"a restore needs empty topics, and these are in use: {', '.join(used)}. Stop the service "
                "and the console and delete them, or restore under another --topic-prefix"
            )
        for name in sorted(self._kept & set(topics)):
            log.warning("%s is still the topic that was backed up, so it stays as it is", name)
        self._set_offsets(self._clients.consumer().first_offsets([(topics.routed, 0)]))
        StateTopic(self._clients, self._admin, topics.state).begin_restore()

    def copy(self, records: Iterable[Inbound]) -> None:
        producer, labels = self._clients.producer(), self._header.names["labels"]
        records = (record for record in records if record.topic not in self._kept)
        for batch in _batches(records):
            offsets = producer.copy([self._moved(record) for record in batch])
            if batch[0].topic == labels:
                for record, offset in zip(batch, offsets, strict=True):
                    self._label_offsets[record.partition][record.offset] = offset

    def write_state(self, saved: Iterable[SavedRecord]) -> None:
        """In one transaction, which ends the restore."""
        topic, offsets = self._topics.state, dict[PartitionKey, int]()
        writer = StateWriter(self._largest[topic])
        producer = self._clients.transactions(f"{topic}-restore", self._largest[topic], STATE_SECONDS)

        def records() -> Iterator[Inbound]:
            layout = SavedRecord(0, SLOT, LAYOUT, encode({"slots": self._header.slots}))
            yield from pack(layout)  # Every start looks for it, so it comes first.
            for each in saved:
                if each.stream != SLOT:
                    yield from pack(each)
                elif each.name not in (LAYOUT, RESTORING):
                    yield from pack(each._replace(value=self._slot_record(each, offsets)))

        def pack(each: SavedRecord) -> Iterator[Inbound]:
            for key, value, headers in writer.pack(each.stream, {each.name: each.value}):
                yield Inbound(topic, each.slot, 0, int(time.time() * 1000), key, value, headers)

        with producer.transaction():
            for batch in _batches(records()):
                producer.copy(batch)
            # The group may have outlived the topics, and be ahead of the backup.
            stale = self._admin.group_offsets(self._group, None).keys() - offsets.keys()
            self._set_offsets(offsets | self._clients.consumer().first_offsets(stale))

    @property
    def _group(self) -> str:
        return group_name(self._clients.settings)

    def _set_offsets(self, offsets: dict[PartitionKey, int]) -> None:
        if not self._admin.set_group_offsets(self._group, offsets):
            raise StreamALError(f"the service is running in the group {self._group}: stop it for the restore")

    def _partitions(self, topics: Iterable[str]) -> list[PartitionKey]:
        return [(topic, number) for topic in topics for number in range(self._counts[topic])]

    def _slot_record(self, saved: SavedRecord, all_offsets: dict[PartitionKey, int]) -> bytes:
        """Where the slot goes on is added to `all_offsets`. Topics that are new are read from their start."""
        snapshot = decode(saved.name, saved.value)
        if saved.name == OFFSETS:
            offsets = {}
            for (topic, number), at in saved_offsets(snapshot).items():
                if topic in self._kept:
                    offsets[topic, number] = at
                elif topic == self._header.names["labels"]:
                    read = (new + 1 for old, new in self._label_offsets[number].items() if old < at)
                    offsets[self._topics.labels, number] = max(read, default=0)
            all_offsets |= offsets
            return encode(offsets_snapshot(offsets))
        if saved.name.startswith("early/"):
            for _, record in snapshot["labels"]:
                record[:3] = self._origin(*record[:3])
            return encode(snapshot)
        return saved.value

    def _origin(self, topic: str, partition: int, offset: int) -> Origin:
        """Only labels are known by their offsets. One that is gone must not be taken for another."""
        if topic == self._header.names["labels"] and topic not in self._kept:
            offset = self._label_offsets[partition].get(offset, -abs(offset) - 1)
        return self._names.get(topic, topic), partition, offset

    def _moved(self, record: Inbound) -> Inbound:
        topic, headers = self._names[record.topic], record.headers
        is_forwarded = topic == self._topics.routed and FORWARDED in dict(headers[-1:])
        if is_forwarded and isinstance(original := unwrap(record), Inbound):
            headers = forwarding_headers(Inbound._make((*self._origin(*original[:3]), *original[3:])))
        elif topic == self._topics.dead_letters and (facts := dict(headers)).keys() >= set(ORIGIN):
            origin = self._origin(facts["topic"].decode(), int(facts["partition"]), int(facts["offset"]))
            headers = list(
                (facts | {n: str(v).encode() for n, v in zip(ORIGIN, origin, strict=True)}).items()
            )
        return record._replace(topic=topic, partition=record.partition % self._counts[topic], headers=headers)


def _batches(records: Iterable[Inbound]) -> Iterator[list[Inbound]]:
    """Each is of one topic, and small enough to be sent within a call's time."""
    batch: list[Inbound] = []
    size = 0
    for record in records:
        if batch and (size > BATCH_BYTES or record.topic != batch[0].topic):
            yield batch
            batch, size = [], 0
        batch.append(record)
        size += 100 + len(record.value or b"")
    if batch:
        yield batch
