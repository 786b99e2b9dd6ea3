"""Restoring a plant into empty topics, or into those that were backed up.

Records keep their partitions and timestamps, but get new offsets. So whatever names an offset is rewritten.
"""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path

from stream_al.engine.storage.records import decode, encode
from stream_al.errors import StreamALError
from stream_al.kafka.backup.file import Contents, Header, SavedRecord, check_backup, read_entries
from stream_al.kafka.backup.saving import read_range
from stream_al.kafka.clients import Clients
from stream_al.kafka.envelopes import FORWARDED, Inbound, Origin, PartitionKey, forwarding_headers, unwrap
from stream_al.kafka.group import group_name
from stream_al.kafka.layout import Layout
from stream_al.kafka.slot import OFFSETS, offsets_snapshot, saved_offsets
from stream_al.kafka.state_records import StateWriter
from stream_al.kafka.state_topic import LAYOUT, RESTORING, SLOT
from stream_al.kafka.topics import Topics, check_topics, create_topics, tool_command

log = logging.getLogger(__name__)

BATCH_BYTES = 1_000_000
ORIGIN = "topic", "partition", "offset"  # A dead letter's headers.
STATE_SECONDS = 900  # For the transaction that writes the state: the most that brokers allow by default.


def restore(clients: Clients, path: Path) -> Contents:
    """Returns what was written."""
    header, contents = check_backup(path)

    def records() -> Iterator[Inbound]:
        return (entry for entry in read_entries(path) if isinstance(entry, Inbound))

    target = Target(clients, header)
    target.claim(records())
    target.copy(records())
    saved = takewhile(lambda entry: isinstance(entry, SavedRecord), read_entries(path))
    target.write_state(entry for entry in saved if isinstance(entry, SavedRecord))
    for gap in contents.gaps():
        log.warning("when this backup was made, it was incomplete: %s", gap)
    return target.written


class Target:
    """The topics that a backup goes into. They may be on other brokers, or have other names."""

    def __init__(self, clients: Clients, header: Header) -> None:
        self._clients, self._header, self._admin = clients, header, clients.admin()
        self._topics, self._counts = Topics.of(clients.settings), self._admin.partition_counts()
        self._names = {header.names[role]: name for role, name in self._topics._asdict().items()}
        now = self._admin.topic_ids(list(self._counts))
        # Topics that are still the same, such as the plant's own, may hold more than the backup has.
        same = {
            name for name, identity in header.identities.items() if identity and now.get(name) == identity
        }
        self._kept = {name for name in same - {self._topics.state} if self._names.get(name, name) == name}
        self._refills: set[Origin] = set()  # The backup's records that go back into those topics.
        self._label_offsets: defaultdict[int, dict[int, int]] = defaultdict(dict)  # From old to new.
        self.written = Contents(header)

    def claim(self, records: Iterable[Inbound]) -> None:
        """Refuse topics that do not fit, and keep all else from using them until the restore is whole."""
        topics, settings, sizes = self._topics, self._clients.settings, self._header.partitions
        gone = self._find_gone(records)
        if problems := list(self._problems(gone[topics.labels])):
            first = "nothing was restored. Stop the service and the console, fix this, and restore again."
            raise StreamALError("\n".join([first, *problems]))
        if settings.partitions and {*sizes.values()} != {settings.partitions}:
            numbers = " or ".join(map(str, sorted({*sizes.values()})))
            log.warning("--partitions does not apply: new topics get %s, as in the backup", numbers)
        self._counts = create_topics(self._admin, settings, sizes)
        self._largest = check_topics(self._admin, settings)
        self._set_offsets(self._clients.consumer().first_offsets([(topics.routed, 0)]))
        self._layout = Layout(self._clients, self._admin)
        self._layout.begin_restore()
        if kept := sorted(self._kept & set(topics)):
            log.warning("these topics were never deleted, and keep their records: %s", ", ".join(kept))
        for name, count in Counter(topic for topic, _, _ in self._refills).items():
            log.warning("%s gets back %d records that it has lost", name, count)
        for name in (topics.events, topics.routed):
            if gone[name]:
                log.warning("RECORDS LOST: %s has lost %d that were unread at the backup", name, gone[name])

    def copy(self, records: Iterable[Inbound]) -> None:
        producer, labels = self._clients.producer(), self._header.names["labels"]
        records = (each for each in records if each.topic not in self._kept or each[:3] in self._refills)
        for batch in _batches(records):
            offsets = producer.copy([self._moved(record) for record in batch])
            for record, offset in zip(batch, offsets, strict=True):
                self.written.add(record)
                if record.topic == labels:
                    self._label_offsets[record.partition][record.offset] = offset

    def write_state(self, saved: Iterable[SavedRecord]) -> None:
        """In one transaction, which ends the restore."""
        topic, offsets = self._topics.state, dict[PartitionKey, int]()
        writer = StateWriter(self._largest[topic])
        producer = self._clients.transactions(f"{topic}-restore", self._largest[topic], STATE_SECONDS)

        def records() -> Iterator[Inbound]:
            layout = SavedRecord(0, SLOT, LAYOUT, self._layout.record(self._header.slots))
            yield from pack(layout)  # Every start looks for it, so it comes first.
            for each in saved:
                self.written.add(each)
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

    def _find_gone(self, records: Iterable[Inbound]) -> Counter[str]:
        """Counts the records that kept topics have lost since the backup, and notes which can go back.

        In a compacted topic, that is the latest one of each key that is no longer there.
        """
        partitions, gone = self._partitions(self._kept & set(self._topics)), Counter[str]()
        if not partitions:
            return gone
        firsts, ends = self._clients.consumer().first_offsets(partitions), self._admin.log_ends(partitions)
        latest: dict[tuple[str, int, bytes | None], Origin] = {}
        for record in records:
            if (place := record[:2]) in ends and not firsts[place] <= record.offset < ends[place]:
                gone[record.topic] += 1
                if record.topic in (self._topics.verdicts, self._topics.status):
                    latest[*place, record.key] = record[:3]
        for place in {key[:2] for key in latest}:
            for record in read_range(self._clients, {}, {place: ends[place]}):
                latest.pop((*place, record.key), None)
        self._refills = set(latest.values())
        return gone

    def _problems(self, gone_labels: int) -> Iterator[str]:
        """All at once, each with the commands that fix it. New events are never in the way."""
        topics, tool = self._topics, partial(tool_command, "topics", self._clients.settings)
        needed = {
            name: self._header.partitions[role]
            for role, name in topics._asdict().items()
            if name in self._counts and name not in (topics.events, *self._kept)
        }
        ends = self._admin.log_ends(self._partitions(needed)) if needed else {}
        if used := sorted({topic for (topic, _), end in ends.items() if end}):
            yield "These topics are in use. Use another --topic-prefix, or delete them with all they hold:"
            yield from (tool(f"--delete --topic {name}") for name in used)
        if gone_labels:  # They cannot be added, as the service would take them for new answers.
            yield (
                f"{topics.labels} has lost {gone_labels:,} labels that the backup holds. Delete it to get "
                "them back. If it has labels from after the backup, copy those first, and send them again:"
            )
            yield tool(f"--delete --topic {topics.labels}")
        if small := [name for name in needed if name not in used and self._counts[name] < needed[name]]:
            yield "These topics have fewer partitions than in the backup:"
            yield from (tool(f"--alter --topic {name} --partitions {needed[name]}") for name in small)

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
