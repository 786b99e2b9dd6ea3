"""This instance's membership of the consumer group: its partitions, and its offset in each."""

import logging
import re
import time
from collections.abc import Iterable, Mapping
from functools import partial

from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import KafkaTimeoutError, NoOffsetForPartitionError, OffsetOutOfRangeError
from kafka.structs import ConsumerGroupMetadata, MemberState, OffsetAndMetadata

from stream_al.config import KafkaSettings
from stream_al.inputs import Decoder
from stream_al.kafka.clients import CALL_SECONDS, Clients, bounded, log_ends
from stream_al.kafka.envelopes import Inbound, PartitionKey
from stream_al.kafka.ownership import slot_assignor
from stream_al.kafka.progress import Committed, Progress
from stream_al.kafka.topics import Topics
from stream_al.metrics import Metrics

log = logging.getLogger(__name__)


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
        admin: KafkaAdminClient,
        sources: list[PartitionKey],
        labels: list[PartitionKey],
        slots: int,
        metrics: Metrics,
    ) -> None:
        settings = clients.settings
        self.progress, self.label_progress = Progress(sources), Progress(labels)
        self._labels = labels
        self.membership: ConsumerGroupMetadata | None = None  # The membership for which `positions` is valid.
        self.positions: dict[TopicPartition, int] = {}
        self._topics, self._name = Topics.of(settings), group_name(settings)
        self._admin, self._sources, self._slots, self._metrics = admin, sources, slots, metrics
        self._committed: dict[TopicPartition, int] = {}
        self._record_times: dict[TopicPartition, str] = {}
        self._joining_since, self._join_seconds = time.monotonic(), settings.session_timeout + CALL_SECONDS
        self._consumer = clients.consumer(
            group_id=self._name,
            auto_offset_reset="none",  # Any other value would skip lost records without an error.
            partition_assignment_strategy=[slot_assignor(slots)],
            session_timeout_ms=int(settings.session_timeout * 1000),
            heartbeat_interval_ms=min(1000, int(settings.session_timeout * 250)),
            metadata_max_age_ms=30_000,
        )
        self._consumer.subscribe(sorted({self._topics.labels, self._topics.routed, *(t for t, _ in sources)}))

    def poll(self, most: int) -> list[Inbound] | None:
        """The next records, or None if the membership has changed: then call `seek_to_committed`."""
        try:
            # A join that completes between two polls is lost, so poll for longer until we have joined.
            batches = bounded(lambda: self._consumer.poll(100 if self.membership else 500, most))
        except (NoOffsetForPartitionError, OffsetOutOfRangeError):
            batches = None
        if batches is None or self._consumer.group_metadata() != self.membership:
            if self.membership:
                self.membership, self._joining_since = None, time.monotonic()
            # A client can wait for a dead coordinator for ever; a new one finds its successor.
            if time.monotonic() - self._joining_since > self._join_seconds:
                raise KafkaTimeoutError(f"could not join the group within {self._join_seconds:g} s")
            return None
        for partition, records in batches.items():
            self.positions[partition] = records[-1].offset + 1
            self._record_times[partition] = str(records[-1].timestamp)
        return [record for records in batches.values() for record in records]

    def joined(self) -> tuple[ConsumerGroupMetadata, set[int]] | None:
        """The membership and its slots, once the group has settled."""
        membership = self._consumer.group_metadata()
        if membership.state != MemberState.STABLE or membership.generation_id <= 0:
            return None
        routed = (p.partition for p in self._consumer.assignment() if p.topic == self._topics.routed)
        return membership, {slot for slot in routed if slot < self._slots}

    def seek_to_committed(self, membership: ConsumerGroupMetadata, saved: Mapping[PartitionKey, int]) -> None:
        """Seek to the group's offsets, else to the copy saved with the state, else to the beginning."""
        consumer, timeout = self._consumer, CALL_SECONDS * 1000
        partitions = sorted(consumer.assignment())
        firsts = bounded(lambda: consumer.beginning_offsets(partitions, timeout)) if partitions else {}
        ends = log_ends(self._admin, partitions)
        self.positions, self._committed, self._record_times = {}, {}, {}
        for partition in partitions:
            # Under read_committed this waits for a former owner's open transaction.
            offset = bounded(partial(consumer.committed, partition, timeout_ms=timeout))
            offset = saved.get(partition) if offset is None else offset
            if offset is not None and not firsts[partition] <= offset <= ends[partition]:
                self._report_loss(partition, offset, firsts[partition])
                offset = None
            self.positions[partition] = firsts[partition] if offset is None else offset
            consumer.seek(partition, self.positions[partition])
        self.progress, self.label_progress = Progress(self._sources), Progress(self._labels)
        self.membership = membership
        self._metrics.lag.clear()

    def uncommitted(self) -> dict[TopicPartition, int]:
        return {p: offset for p, offset in self.positions.items() if offset != self._committed.get(p)}

    def offsets(self, partitions: Iterable[TopicPartition]) -> dict[TopicPartition, OffsetAndMetadata]:
        """Each carries its latest record's time, from which other instances see how far we are."""
        return {
            p: OffsetAndMetadata(self.positions[p], self._record_times.get(p, ""), -1) for p in partitions
        }

    def note_commit(self, offsets: Mapping[TopicPartition, int]) -> None:
        self._committed |= offsets

    def refresh_progress(self) -> None:
        """Fetch the group's committed offsets and the log ends, to update progress and lag."""
        now, sources = time.time(), [TopicPartition(*source) for source in (*self._sources, *self._labels)]
        ends = log_ends(self._admin, {*sources, *self.positions})
        group = bounded(lambda: self._admin.list_group_offsets({self._name: sources}))[self._name]
        committed = {
            partition: Committed(
                max(at.offset, 0), int(at.metadata) / 1000 if (at.metadata or "").isdecimal() else 0
            )
            for partition, at in group.items()
        }
        routed = log_ends(self._admin, [p for p in self.positions if p.topic == self._topics.routed])
        for progress in (self.progress, self.label_progress):
            progress.sample(now, ends, committed, routed)
        for partition, position in self.positions.items():
            if position < routed.get(partition, ends[partition]):  # Transaction markers take offsets too.
                self.positions[partition] = max(position, self._consumer.position(partition, 1000) or 0)
            self._metrics.lag.labels(*partition).set(max(0, ends[partition] - self.positions[partition]))

    def pause_only(self, sources: set[PartitionKey]) -> None:
        """Stop reading these partitions, where they are ours, and read all the others."""
        wanted, paused = {p for p in self.positions if p in sources}, self._consumer.paused()
        self._consumer.pause(*(wanted - paused))
        self._consumer.resume(*(paused - wanted))

    def _report_loss(self, partition: TopicPartition, offset: int, first: int) -> None:
        place = {"topic": partition.topic, "partition": partition.partition, "offset": offset, "first": first}
        self._metrics.lost.inc(max(1, first - offset))
        if offset < first:
            log.error(
                "RECORDS LOST: the broker deleted %d before they were read", first - offset, extra=place
            )
        else:
            log.error(
                "RECORDS LOST: the topic was truncated or recreated; reading from the start", extra=place
            )
