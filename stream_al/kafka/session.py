"""One connected run: poll, handle, commit. After any failure it is thrown away, with all it learned since."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from kafka.structs import ConsumerGroupMetadata

from stream_al.engine import SettingsOf, Streams
from stream_al.errors import StreamALError
from stream_al.health import Health
from stream_al.inputs import Decoder
from stream_al.kafka.clients import Clients
from stream_al.kafka.envelopes import Inbound, Origin
from stream_al.kafka.group import Group, event_sources
from stream_al.kafka.outbox import Outbox
from stream_al.kafka.ownership import partition_of
from stream_al.kafka.router import Router
from stream_al.kafka.slot import Slot
from stream_al.kafka.state_topic import StateTopic
from stream_al.kafka.statuses import Statuses
from stream_al.kafka.throttle import Throttle
from stream_al.kafka.topics import Topics, check_state_topic, create_topics, largest_record, partition_counts
from stream_al.kafka.transactions import Transactions
from stream_al.metrics import Metrics

log = logging.getLogger(__name__)

URGENT_SURVEY_SECONDS, SURVEY_SECONDS, TOPIC_CHECK_SECONDS = 0.25, 2.0, 15.0


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What outlives a session."""

    settings_of: SettingsOf
    decoder: Decoder
    metrics: Metrics
    health: Health
    stopping: Callable[[], bool]
    poison: set[Origin] = field(default_factory=set)


class StoppedError(Exception):
    """The service was told to stop in the middle of a restore."""


class Session:
    def __init__(self, clients: Clients, setup: Setup) -> None:
        self._clients, self._setup, self._metrics = clients, setup, setup.metrics
        self._topics, self._admin = Topics.of(clients.settings), clients.admin()
        self._partitions = create_topics(self._admin, clients.settings)
        self._state = StateTopic(clients, self._admin, self._topics.state)
        self._slot_count = self._lay_out()
        self._largest = {topic: largest_record(self._admin, topic) for topic in self._topics.written}
        self._sources = event_sources(self._topics, setup.decoder, self._partitions)
        for topic in sorted(set(setup.decoder.topics) - self._partitions.keys()):
            log.warning("a source's topic does not exist yet", extra={"topic": topic})
        labels = [(self._topics.labels, n) for n in range(self._partitions[self._topics.labels])]
        self._group = Group(clients, self._admin, self._sources, labels, self._slot_count, setup.metrics)
        self._streams = Streams(setup.settings_of)
        self._statuses = Statuses(self._streams, setup.metrics)
        self._slots: dict[int, Slot] = {}
        self._transactions: Transactions | None = None
        self._throttle = Throttle(self._group.progress, self._group.label_progress, time.time())
        self._former = ConsumerGroupMetadata()
        self._surveyed = self._topics_checked = time.monotonic()

    def run(self) -> None:
        """Returns when told to stop, or when there are new partitions of events to read."""
        try:
            while not self._setup.stopping():
                self._setup.health.beat()
                if (records := self._group.poll(self._throttle.batch)) is None:
                    self._rejoin()
                elif self._slots:
                    self._step(records)
                if self._sources_changed():
                    return
            if self._group.membership and self._slots:
                self._step([], last=True)
        finally:
            self._give_up(set(self._slots))

    def _lay_out(self) -> int:
        check_state_topic(self._admin, self._topics.state)
        fewest = min(self._partitions[self._topics.state], self._partitions[self._topics.routed])
        if (slots := self._state.slots()) is None:
            self._state.store_slots(slots := fewest)
        if fewest < slots:
            raise StreamALError(
                f"{self._topics.state} and {self._topics.routed} need {slots} partitions each"
            )
        return slots

    def _rejoin(self) -> None:
        self._setup.health.waiting_for = "joining the consumer group"
        if (joined := self._group.joined()) is None:
            return
        membership, numbers = joined
        started = time.monotonic()
        self._setup.health.waiting_for = "restoring state"
        # Across one generation nobody else can have owned a slot that stays ours.
        generations = membership.generation_id - self._former.generation_id
        unbroken = membership.member_id == self._former.member_id and generations <= 1
        self._give_up(self._slots.keys() - numbers if unbroken else set(self._slots))
        self._fence(numbers)
        states = self._state.read(numbers - self._slots.keys(), on_batch=self._still_going)
        while states:
            number, state = states.popitem()
            self._still_going()
            self._slots[number] = Slot(number, self._streams, state, time.time())
            self._statuses.touch(self._slots[number].names)
        self._group.seek_to_committed(
            membership, {s: o for slot in self._slots.values() for s, o in slot.offsets.items()}
        )
        self._former, self._surveyed = membership, -math.inf
        self._throttle = Throttle(self._group.progress, self._group.label_progress, time.time())
        if self._slots:
            self._step([])
        self._metrics.restore_seconds.set(seconds := time.monotonic() - started)
        self._setup.health.waiting_for = None
        facts = {
            "slots": sorted(numbers),
            "streams": len(self._streams.engines),
            "seconds": round(seconds, 2),
        }
        log.info("ready", extra=facts)

    def _fence(self, numbers: set[int]) -> None:
        """Take the transactional id of our first slot: a crashed holder's transaction then ends at once."""
        if self._transactions:
            self._clients.close(self._transactions.producer)
        self._transactions = None
        if numbers:
            name = f"{self._topics.state}-{min(numbers)}"
            self._transactions = Transactions(self._clients, name, min(self._largest.values()))

    def _give_up(self, numbers: set[int]) -> None:
        for number in numbers:
            for stream in self._slots.pop(number).names:
                self._statuses.drop(stream)
                self._streams.drop(stream)

    def _step(self, records: list[Inbound], *, last: bool = False) -> None:
        started, now, group = time.perf_counter(), time.time(), self._group
        outbox = Outbox(
            self._topics, self._partitions, self._setup.poison, self._largest[self._topics.dead_letters]
        )
        router = Router(self._topics, self._setup.decoder, self._slots, self._slot_count, outbox, now)
        router.route(records, group.progress)
        if self._survey_due():
            group.refresh_progress()
        group.label_progress.advance(group.positions)
        advanced = group.progress.advance(group.positions)
        for slot in self._slots.values():
            if advanced:
                slot.tick(group.progress, outbox)
            while slot.removed:
                self._statuses.drop(slot.removed.pop())
            self._statuses.touch(slot.changed)
        for stream in self._statuses.publish(math.inf if last else now, outbox):
            self._slots[partition_of(stream, self._slot_count)].changed.add(stream)
        moved = group.uncommitted()
        for number, slot in self._slots.items():
            slot.save({p: o for p, o in moved.items() if p.partition % self._slot_count == number}, outbox)
        if records:
            self._metrics.batch_seconds.observe(seconds := time.perf_counter() - started)
            self._throttle.pace(len(records), seconds)
        if records or advanced or self._throttle.labels_first:
            group.pause_only(self._throttle.paused(self._slots.values(), now))
        if outbox.records and self._transactions and group.membership:
            self._commit(outbox, self._transactions, group.membership)

    def _commit(self, outbox: Outbox, transactions: Transactions, membership: ConsumerGroupMetadata) -> None:
        moved = self._group.uncommitted()
        offsets = self._group.offsets(moved or [min(self._group.positions)])
        with self._metrics.commit_seconds.time():
            transactions.commit(outbox.records, offsets, membership)
        self._group.note_commit(moved)
        for stream, counts in outbox.counts.items():
            self._metrics.count(stream, counts)
        self._metrics.forwarded.inc(outbox.forwarded)
        examples = {refusal.reason: (record, refusal) for record, refusal in outbox.refusals}
        for reason, count in Counter(refusal.reason for _, refusal in outbox.refusals).items():
            record, refusal = examples[reason]
            self._metrics.dead_letters.labels(reason).inc(count)
            place = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
            log.warning("dead letter: %s", refusal, extra={"reason": reason, "count": count, **place})

    def _survey_due(self) -> bool:
        since = time.monotonic() - self._surveyed
        if since < URGENT_SURVEY_SECONDS:
            return False
        waiting = self._throttle.labels_first or any(slot.waiting for slot in self._slots.values())
        if since < SURVEY_SECONDS and not waiting:
            return False
        self._surveyed = time.monotonic()
        return True

    def _sources_changed(self) -> bool:
        if time.monotonic() - self._topics_checked < TOPIC_CHECK_SECONDS:
            return False
        self._topics_checked = time.monotonic()
        return (
            event_sources(self._topics, self._setup.decoder, partition_counts(self._admin)) != self._sources
        )

    def _still_going(self) -> None:
        self._setup.health.beat()
        if self._setup.stopping():
            raise StoppedError
