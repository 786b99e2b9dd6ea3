"""This instance's membership of the consumer group: its partitions, and its offset in each."""

import logging
import re
import time
from collections import deque
from collections.abc import Iterable, Mapping
from itertools import islice

from stream_al.config import KafkaSettings
from stream_al.inputs import Decoder
from stream_al.kafka.clients import REBALANCE_SECONDS, Admin, Clients, Membership, NoAnswerError
from stream_al.kafka.envelopes import Inbound, PartitionKey
from stream_al.kafka.ownership import slot_assignor
from stream_al.kafka.progress import Committed, Progress
from stream_al.kafka.topics import Topics
from stream_al.metrics import Metrics

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1
JOIN_SECONDS = REBALANCE_SECONDS + 30  # A join waits for every member, and one may be restoring.
RECORD_BYTES = 50  # What a record counts for besides its value, so that empty ones are not free.


def group_name(settings: KafkaSettings) -> str:
    return settings.group or settings.topic_prefix


def event_sources(topics: Topics, decoder: Decoder, partitions: Mapping[str, int]) -> list[PartitionKey]:
    """Every partition of the events topic and of the plant's topics, which are never our own."""

    def is_source(topic: str) -> bool:
        named = topic in decoder.topics or any(re.fullmatch(p, topic) for p in decoder.topic_patterns)
        return topic == topics.events or (named and topic not in topics and not topic.startswith("__"))

    return [(topic, n) for topic in sorted(filter(is_source, partitions)) for n in range(partitions[topic])]


class Group:
    def __init__(
        self,
        clients: Clients,
        admin: Admin,
        sources: list[PartitionKey],
        labels: list[PartitionKey],
        slots: int,
        metrics: Metrics,
    ) -> None:
        settings = clients.settings
        self.progress, self.label_progress = Progress(sources), Progress(labels)
        self._labels = labels
        self.membership: Membership | None = None  # The membership for which `positions` is valid.
        self.positions: dict[PartitionKey, int] = {}  # Of the next records to handle.
        self._topics, self._name = Topics.of(settings), group_name(settings)
        self._admin, self._sources, self._slots, self._metrics = admin, sources, slots, metrics
        self._backlog: deque[Inbound] = deque()  # Polled, and not yet handled.
        self._committed: dict[PartitionKey, int] = {}
        self._record_times: dict[PartitionKey, str] = {}
        self._joining_since = time.monotonic()
        topics = sorted({self._topics.labels, self._topics.routed, *(topic for topic, _ in sources)})
        self._consumer = clients.member(self._name, topics, slot_assignor(slots))

    def poll(self) -> bool:
        """Fill the backlog if it is empty. False if the membership has changed: then `seek_to_committed`."""
        if self._backlog and not self._consumer.must_rejoin:
            self.keep_alive()
            return True
        records = self._consumer.poll_assigned(POLL_SECONDS)
        if records is not None and self.membership and self.membership == self._consumer.membership:
            # An answer should not wait behind a long row of events.
            self._backlog += sorted(records, key=lambda record: record.topic != self._topics.labels)
            return True
        self.rewind()
        if time.monotonic() - self._joining_since > JOIN_SECONDS:
            raise NoAnswerError(f"could not join the group within {JOIN_SECONDS} s")
        return False

    def rewind(self) -> None:
        """Forget what was polled, until `seek_to_committed`."""
        self._backlog.clear()
        if self.membership:
            self.membership, self._joining_since = None, time.monotonic()

    def keep_alive(self) -> None:
        self._consumer.keep_alive()

    def next_records(self, most_bytes: int) -> tuple[list[Inbound], int]:
        """The first of the backlog, up to the record that reaches this size, and their size."""
        count = size = 0
        for record in self._backlog:
            if size >= most_bytes:
                break
            count += 1
            size += RECORD_BYTES + len(record.value or b"")
        return list(islice(self._backlog, count)), size

    def note_handled(self, count: int) -> None:
        """Move on by this many of the backlog's first records."""
        handled = [self._backlog.popleft() for _ in range(count)]
        for partition, record in {record[:2]: record for record in handled}.items():
            self.positions[partition] = record.offset + 1
            self._record_times[partition] = str(record.timestamp)

    def joined(self) -> tuple[Membership, set[int]] | None:
        """The membership and its slots, once the group has settled."""
        if (membership := self._consumer.membership) is None:
            return None
        routed = (number for topic, number in self._consumer.assignment() if topic == self._topics.routed)
        return membership, {slot for slot in routed if slot < self._slots}

    def seek_to_committed(self, membership: Membership, saved: Mapping[PartitionKey, int]) -> None:
        """Seek to the group's offsets, else to the copy saved with the state, else to the beginning."""
        partitions = self._consumer.assignment()
        offsets = {**saved, **self._consumer.committed(partitions)}
        firsts, ends = self._consumer.first_offsets(partitions), self._admin.log_ends(partitions)
        self.positions, self._committed, self._record_times = {}, {}, {}
        for partition in partitions:
            offset = offsets.get(partition, firsts[partition])
            if not firsts[partition] <= offset <= ends[partition]:
                self._report_loss(partition, offset, firsts[partition])
                offset = firsts[partition]
            self.positions[partition] = offset
            self._consumer.seek(partition, offset)
        self.progress, self.label_progress = Progress(self._sources), Progress(self._labels)
        self.membership = membership
        self._metrics.lag.clear()

    def uncommitted(self) -> dict[PartitionKey, int]:
        return {p: offset for p, offset in self.positions.items() if offset != self._committed.get(p)}

    def offsets(self, partitions: Iterable[PartitionKey]) -> dict[PartitionKey, tuple[int, str]]:
        """Each carries its latest record's time, from which other instances see how far we are."""
        return {p: (self.positions[p], self._record_times.get(p, "")) for p in partitions}

    def note_commit(self, offsets: Mapping[PartitionKey, int]) -> None:
        self._committed |= offsets

    def refresh_progress(self) -> None:
        """Fetch the group's committed offsets and the log ends, to update progress and lag."""
        now, sources = time.time(), [*self._sources, *self._labels]
        ends = self._admin.log_ends({*sources, *self.positions})
        committed = {
            partition: Committed(offset, int(note) / 1000 if note.isdecimal() else 0)
            for partition, (offset, note) in self._admin.group_offsets(self._name, sources).items()
        }
        routed = self._admin.log_ends([p for p in self.positions if p[0] == self._topics.routed])
        for progress in (self.progress, self.label_progress):
            progress.sample(now, ends, committed, routed)
        unhandled = {record[:2] for record in self._backlog}
        for partition, position in self.positions.items():
            if partition not in unhandled:  # Transaction markers take offsets too.
                self.positions[partition] = max(position, self._consumer.position(partition))
            self._metrics.lag.labels(*partition).set(max(0, ends[partition] - self.positions[partition]))

    def pause_only(self, sources: set[PartitionKey]) -> None:
        """Stop reading these partitions, where they are ours, and read all the others."""
        wanted, paused = sources & self.positions.keys(), self._consumer.paused()
        self._consumer.pause(wanted - paused)
        self._consumer.resume(paused - wanted)

    def _report_loss(self, partition: PartitionKey, offset: int, first: int) -> None:
        place = {"topic": partition[0], "partition": partition[1], "offset": offset, "first": first}
        self._metrics.lost.inc(max(1, first - offset))
        if offset < first:
            log.error(
                "RECORDS LOST: the broker deleted %d before they were read", first - offset, extra=place
            )
        else:
            log.error(
                "RECORDS LOST: the topic was truncated or recreated; reading from the start", extra=place
            )
