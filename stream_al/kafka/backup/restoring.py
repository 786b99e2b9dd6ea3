"""Restoring a plant into empty topics, or into those that were backed up.

Records keep their partitions, but get new offsets. So whatever names an offset is rewritten.
"""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path

from stream_al.engine.storage.records import StateError, decode, encode
from stream_al.errors import StreamALError
from stream_al.kafka.backup.file import Contents, Header, SavedRecord, check_backup, read_entries
from stream_al.kafka.backup.saving import read_range
from stream_al.kafka.clients import Clients
from stream_al.kafka.envelopes import Inbound, Origin, PartitionKey, forwarded_record, forwarding_headers
from stream_al.kafka.group import group_name
from stream_al.kafka.layout import Layout
from stream_al.kafka.slot import OFFSETS, offsets_snapshot, saved_offsets
from stream_al.kafka.state_records import StateWriter
from stream_al.kafka.state_topic import LAYOUT, RESTORING, SLOT
from stream_al.kafka.topics import DAY_MS, Topics, check_topics, create_topics, tool_command

log = logging.getLogger(__name__)

BATCH_BYTES = 1_000_000
CATCH_UP_MS = DAY_MS // 4  # Unread events must stay at least this long after a restore.
ORIGIN = "topic", "partition", "offset"  # A dead letter's headers.
STATE_SECONDS = 900  # For the transaction that writes the state: the most that brokers allow by default.


def restore(clients: Clients, path: Path) -> tuple[Contents, Contents]:
    """Returns what the backup holds, and what was written."""
    header, contents = check_backup(path)

    def records() -> Iterator[Inbound]:
        return (entry for entry in read_entries(path) if isinstance(entry, Inbound))

    target = Target(clients, header)
    target.claim(records())
    target.copy(records())
    saved = takewhile(lambda entry: isinstance(entry, SavedRecord), read_entries(path))
    target.write_state(entry for entry in saved if isinstance(entry, SavedRecord))
    if contents.damaged:
        log.warning("when this backup was made, the state was damaged: %s", contents.damage())
    for gap in contents.gaps():
        log.warning("when this backup was made, it was incomplete: %s", gap)
    return contents, target.written


class Target:
    """The topics that a backup goes into. They may be on other brokers, or have other names."""

    def __init__(self, clients: Clients, header: Header) -> None:
        self._clients, self._header, self._admin = clients, header, clients.admin()
        self._topics, self._counts = Topics.of(clients.settings), self._admin.partition_counts()
        roles = self._topics._asdict()
        self._names = {name: roles[role] for role, name in header.names.items() if role in roles}
        now = self._admin.topic_ids(list(self._counts))
        # Topics that are still the same, such as the plant's own, may hold more than the backup has.
        same = {
            name for name, identity in header.identities.items() if identity and now.get(name) == identity
        }
        same -= {self._topics.state, self._topics.routed}
        self._kept = {name for name in same if self._names.get(name, name) == name}
        self._oldest: dict[str, int] = {}  # The earliest timestamp that each of the other topics will get.
        self._offsets: dict[PartitionKey, int] = {}  # Where the service goes on.
        self._refills: set[Origin] = set()  # The backup's records that go back into those topics.
        self._label_offsets: defaultdict[int, dict[int, int]] = defaultdict(dict)  # From old to new.
        self.written = Contents(header)

    def claim(self, records: Iterable[Inbound]) -> None:
        """Refuse topics that do not fit, and keep all else from using them until the restore is whole."""
        topics, settings, sizes = self._topics, self._clients.settings, self._header.partitions
        gone = self._survey(records)
        _refuse(self._problems(gone[topics.labels]))
        if settings.partitions and {*sizes.values()} != {settings.partitions}:
            numbers = " or ".join(map(str, sorted({*sizes.values()})))
            log.warning("--partitions does not apply: new topics get %s, as in the backup", numbers)
        self._counts = create_topics(self._admin, settings, sizes)
        self._largest = check_topics(self._admin, settings)
        _refuse(self._timestamp_problems())
        # What was routed since the backup is skipped: events are forwarded again, and commands are undone.
        self._offsets |= self._admin.log_ends((topics.routed, slot) for slot in range(self._header.slots))
        self._set_offsets(self._offsets)
        self._layout = Layout(self._clients, self._admin)
        self._layout.begin_restore()
        if kept := sorted(self._kept & set(topics)):
            log.warning("these topics were never deleted, and keep their records: %s", ", ".join(kept))
        for name, count in Counter(topic for topic, _, _ in self._refills).items():
            log.warning("%s gets back %d records that it has lost", name, count)
        if count := gone[topics.events]:
            log.warning("RECORDS LOST: %s has lost %d that were unread at the backup", topics.events, count)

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
        topic, slots, read = self._topics.state, self._header.slots, dict[PartitionKey, int]()
        writer = StateWriter(self._largest[topic])
        producer = self._clients.transactions(f"{topic}-restore", self._largest[topic], STATE_SECONDS)

        def records() -> Iterator[Inbound]:
            layout = SavedRecord(0, SLOT, LAYOUT, self._layout.record(slots))
            yield from pack(layout)  # Every start looks for it, so it comes first.
            for each in saved:
                self.written.add(each)
                if each.stream != SLOT:
                    yield from pack(each)
                    continue
                # A damaged stream is only set aside, but a slot's own record would stop the service.
                with suppress(StateError):
                    if each.name == OFFSETS:
                        read.update(saved_offsets(decode(each.name, each.value)))
                    elif each.name not in (LAYOUT, RESTORING):
                        yield from pack(each._replace(value=self._slot_record(each)))
            self._offsets |= self._moved_offsets(read)
            for slot in range(slots):
                offsets = {place: at for place, at in self._offsets.items() if place[1] % slots == slot}
                yield from pack(SavedRecord(slot, SLOT, OFFSETS, encode(offsets_snapshot(offsets))))

        def pack(each: SavedRecord) -> Iterator[Inbound]:
            for key, value, headers in writer.pack(each.stream, {each.name: each.value}):
                yield Inbound(topic, each.slot, 0, int(time.time() * 1000), key, value, headers)

        with producer.transaction():
            for batch in _batches(records()):
                producer.copy(batch)
            # The group may have outlived the topics, and be ahead of the backup.
            stale = self._admin.group_offsets(self._group, None).keys() - self._offsets.keys()
            self._set_offsets(self._offsets | self._clients.consumer().first_offsets(stale))
        if anew := sorted({name for name, _ in read} - self._kept - self._names.keys()):
            log.warning(
                "these topics are not the ones that were backed up, so the service reads them from their "
                "start: %s. If they are copies, first set the offsets of the group %s",
                ", ".join(anew),
                self._group,
            )

    def _survey(self, records: Iterable[Inbound]) -> Counter[str]:
        """Counts the records that kept topics have lost since the backup, and notes which can go back.

        In a compacted topic, that is the latest one of each key that is no longer there.
        """
        partitions, gone = self._partitions(self._kept & set(self._topics)), Counter[str]()
        firsts = self._clients.consumer().first_offsets(partitions) if partitions else {}
        ends = self._admin.log_ends(partitions) if partitions else {}
        latest: dict[tuple[str, int, bytes | None], Origin] = {}
        for record in records:
            if record.topic not in self._kept:
                name = self._names[record.topic]
                self._oldest[name] = min(record.timestamp, self._oldest.get(name, record.timestamp))
            elif (place := record[:2]) in ends and not firsts[place] <= record.offset < ends[place]:
                gone[record.topic] += 1
                if record.topic in (self._topics.verdicts, self._topics.status):
                    latest[*place, record.key] = record[:3]
        for place in {key[:2] for key in latest}:
            for record in read_range(self._clients, {}, {place: ends[place]}):
                latest.pop((*place, record.key), None)
        self._refills = set(latest.values())
        return gone

    def _problems(self, gone_labels: int) -> Iterator[str]:
        """All at once, each with the commands that fix it."""
        topics, tool = self._topics, partial(tool_command, "topics", self._clients.settings)
        needed = {
            name: self._header.partitions.get(role, 1)
            for role, name in topics._asdict().items()
            if name in self._counts and name not in (topics.events, *self._kept)
        }
        ends = self._admin.log_ends(self._partitions(needed)) if needed else {}
        if used := sorted({topic for (topic, _), end in ends.items() if end} - {topics.routed}):
            yield "These topics are in use. Use another --topic-prefix, or delete them with all they hold:"
            yield from (tool(f"--delete --topic {name}") for name in used)
        has_both = topics.events in self._oldest and topics.events in self._counts
        if has_both and any(self._admin.log_ends(self._partitions([topics.events])).values()):
            yield (
                f"{topics.events} is in use, and the backup's unread events would come after newer ones. To "
                f"keep both, restore with `--events-topic {topics.events}-unread`, run the service with that "
                "flag until it has caught up, and then without it. Or delete the newer events:"
            )
            yield tool(f"--delete --topic {topics.events}")
        if gone_labels:  # They cannot be added, as the service would take them for new answers.
            yield (
                f"{topics.labels} has lost {gone_labels:,} labels that the backup holds. Delete it to get "
                "them back. If it has labels from after the backup, copy those first, and send them again:"
            )
            yield tool(f"--delete --topic {topics.labels}")
        if small := [name for name in needed if name not in used and self._counts[name] < needed[name]]:
            yield "These topics have fewer partitions than in the backup:"
            yield from (tool(f"--alter --topic {name} --partitions {needed[name]}") for name in small)

    def _timestamp_problems(self) -> Iterator[str]:
        """Timestamps order verdicts and labels, and date the events that have no time of their own."""
        topics, tool = self._topics, partial(tool_command, "configs", self._clients.settings)
        found, filled = self._admin.topic_settings(topics), {*self._oldest, *(t for t, _, _ in self._refills)}
        for name in sorted(filled & {topics.events, topics.labels, topics.verdicts, topics.status}):
            if found[name].get("message.timestamp.type") == "LogAppendTime":
                yield f"{name} would replace the records' timestamps. You may change it back afterwards:"
                yield tool(f"--alter --topic {name} --add-config message.timestamp.type=CreateTime")
        if (oldest := self._oldest.get(name := topics.events, 0)) > 0:
            needed = int(time.time() * 1000) - oldest + CATCH_UP_MS
            if 0 <= int(found[name].get("retention.ms") or -1) < needed:
                yield f"{name} would soon delete the unread events. Change it back once they are read:"
                yield tool(f"--alter --topic {name} --add-config retention.ms={needed + 7 * DAY_MS}")

    @property
    def _group(self) -> str:
        return group_name(self._clients.settings)

    def _set_offsets(self, offsets: dict[PartitionKey, int]) -> None:
        if not self._admin.set_group_offsets(self._group, offsets):
            raise StreamALError(f"the service is running in the group {self._group}: stop it for the restore")

    def _partitions(self, topics: Iterable[str]) -> list[PartitionKey]:
        return [(topic, number) for topic in topics for number in range(self._counts[topic])]

    def _moved_offsets(self, saved: dict[PartitionKey, int]) -> dict[PartitionKey, int]:
        """Topics that are new get none, and are read from their start."""
        offsets = {}
        for (topic, number), at in saved.items():
            if topic in self._kept:
                offsets[topic, number] = at
            elif topic == self._header.names["labels"]:
                read = (new + 1 for old, new in self._label_offsets[number].items() if old < at)
                offsets[self._topics.labels, number] = max(read, default=0)
        return offsets

    def _slot_record(self, saved: SavedRecord) -> bytes:
        snapshot = decode(saved.name, saved.value)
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
        if topic in (self._topics.routed, self._topics.label_requests):  # Or they might expire at once.
            record = record._replace(timestamp=int(time.time() * 1000))
        if topic == self._topics.routed and (original := forwarded_record(record)):
            headers = forwarding_headers(Inbound._make((*self._origin(*original[:3]), *original[3:])))
        elif topic == self._topics.dead_letters and (facts := dict(headers)).keys() >= set(ORIGIN):
            origin = self._origin(facts["topic"].decode(), int(facts["partition"]), int(facts["offset"]))
            headers = list(
                (facts | {n: str(v).encode() for n, v in zip(ORIGIN, origin, strict=True)}).items()
            )
        return record._replace(topic=topic, partition=record.partition % self._counts[topic], headers=headers)


def _refuse(problems: Iterable[str]) -> None:
    if lines := list(problems):
        first = "nothing was restored. Stop the service and the console, fix this, and restore again."
        raise StreamALError("\n".join([first, *lines]))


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
