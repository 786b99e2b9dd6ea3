"""One connected run: poll, handle, commit. After any failure it is thrown away, with all it learned since."""

import gc
import logging
import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from stream_al.engine.storage.records import ARCHIVE, PAST
from stream_al.engines import SettingsOf, Streams
from stream_al.errors import UnavailableError
from stream_al.health import Health
from stream_al.inputs import Decoder
from stream_al.kafka.aliases import is_waiting
from stream_al.kafka.clients import Clients, Membership, Transactions
from stream_al.kafka.faults import Faults, PoisonError
from stream_al.kafka.group import Group, event_sources
from stream_al.kafka.layout import Layout
from stream_al.kafka.outbox import Outbox
from stream_al.kafka.ownership import partition_of
from stream_al.kafka.past_pages import PastPages
from stream_al.kafka.router import Router
from stream_al.kafka.slot import Slot
from stream_al.kafka.state_records import StateWriter
from stream_al.kafka.state_topic import StateTopic
from stream_al.kafka.statuses import Statuses
from stream_al.kafka.throttle import STEP_SECONDS, Throttle
from stream_al.kafka.topics import Topics, check_topics, create_topics
from stream_al.lines.model import as_line
from stream_al.metrics import Metrics

log = logging.getLogger(__name__)

URGENT_SURVEY_SECONDS, SURVEY_SECONDS, TOPIC_CHECK_SECONDS = 0.25, 2.0, 15.0
ROUTED_BYTES = 1_000_000  # A step looks at the clock each time it has routed this much.
UNAVAILABLE_SECONDS = 1


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What outlives a session."""

    settings_of: SettingsOf
    decoder: Decoder
    metrics: Metrics
    health: Health
    stopping: Callable[[], bool]
    faults: Faults = field(default_factory=Faults)


class StoppedError(Exception):
    """The service was told to stop in the middle of a restore."""


class Session:
    def __init__(self, clients: Clients, setup: Setup, transaction_seconds: int) -> None:
        self._transaction_seconds = transaction_seconds
        self._clients, self._setup, self._metrics = clients, setup, setup.metrics
        self._topics, self._admin = Topics.of(clients.settings), clients.admin()
        Layout(clients, self._admin).check()  # Before a deleted topic is made again.
        self._partitions = create_topics(self._admin, clients.settings)
        self._identities = self._admin.topic_ids(list(self._topics))
        self._state = StateTopic(clients, self._admin, self._topics.state)
        self._largest = check_topics(self._admin, clients.settings)
        self._writer = StateWriter(self._largest[self._topics.state])
        self._slot_count = (layout := Layout(clients, self._admin).check()).establish()
        layout.log_deletions()
        self._sources = event_sources(self._topics, setup.decoder, self._partitions)
        for topic in sorted(set(setup.decoder.topics) - self._partitions.keys()):
            log.warning("a source's topic does not exist yet", extra={"topic": topic})
        labels = [(self._topics.labels, n) for n in range(self._partitions[self._topics.labels])]
        self._group = Group(clients, self._admin, self._sources, labels, self._slot_count, setup.metrics)
        self._pages = PastPages(clients, self._admin, self._topics.state, self._slot_count)
        self._streams = Streams(setup.settings_of, fetch=self._pages.fetch)
        self._statuses = Statuses(self._streams, setup.metrics)
        self._slots: dict[int, Slot] = {}
        self._transactions: Transactions | None = None
        self._throttle = Throttle(self._group.progress, self._group.label_progress, time.time())
        self._former = Membership("", -1, "")
        self._surveyed = self._topics_checked = time.monotonic()
        self._survey_seconds = 0.0
        self._aside: set[str] | None = None  # As the metrics show them.

    def run(self) -> None:
        """Returns when told to stop, or when the topics have changed."""
        try:
            while not self._setup.stopping():
                self._setup.health.beat()
                gc.disable()  # What a step makes is in use until its end, so a search would find nothing.
                try:
                    if not self._group.poll():
                        self._rejoin()
                    elif self._slots:
                        self._step()
                except PoisonError as fault:
                    self._recover(fault)
                finally:
                    gc.enable()
                if self._topics_changed():
                    return
            if self._group.membership and self._slots:
                self._step(last=True)
        finally:
            self._give_up(set(self._slots))

    def _recover(self, fault: PoisonError) -> None:
        """Go back to the last commit. We stay in the group, or the fault would travel to other instances."""
        self._setup.health.waiting_for = "recovering from a fault"
        self._setup.faults.note(fault, time.time())
        self._metrics.restarts.inc()
        self._give_up(set(self._slots))
        self._streams = Streams(self._setup.settings_of, fetch=self._pages.fetch)
        self._statuses = Statuses(self._streams, self._metrics)
        self._group.rewind()

    def _rejoin(self) -> None:
        self._setup.health.waiting_for = "joining the consumer group"
        if (joined := self._group.joined()) is None:
            return
        membership, numbers = joined
        started = time.monotonic()
        self._setup.health.waiting_for = "restoring state"
        # Across one generation nobody else can have owned a slot that stays ours.
        generations = membership.generation - self._former.generation
        unbroken = membership.member == self._former.member and generations <= 1
        unchanged = unbroken and numbers == self._slots.keys()
        self._give_up(self._slots.keys() - numbers if unbroken else set(self._slots))
        if not unchanged:
            gc.unfreeze()
            gc.collect()  # Engines refer to themselves, and dropped ones would stay beside the restored ones.
        self._fence(numbers)
        states = self._state.read(
            numbers - self._slots.keys(),
            skip=(ARCHIVE, PAST),
            on_batch=self._still_going,
            writer=self._writer,
            pages=self._pages,
        )
        while states:
            number, state = states.popitem()
            self._still_going()
            self._slots[number] = Slot(
                number, self._streams, state, time.time(), self._setup.faults, self._beat
            )
            self._statuses.touch(self._slots[number].working())
        self._group.seek_to_committed(
            membership, {s: o for slot in self._slots.values() for s, o in slot.offsets.items()}
        )
        self._former, self._surveyed = membership, -math.inf
        self._throttle = Throttle(self._group.progress, self._group.label_progress, time.time())
        self._show_aside()
        if self._slots:
            self._step()
        gc.freeze()  # The restored engines are no garbage, and going through them would take seconds.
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
            self._transactions.close()
        self._transactions = None
        if numbers:
            name = f"{self._topics.state}-{min(numbers)}"
            largest = min(self._largest.values())
            self._transactions = self._clients.transactions(name, largest, self._transaction_seconds)
            self._transactions.while_throttled(self._beat)

    def _give_up(self, numbers: set[int]) -> None:
        for number in numbers:
            for stream in self._slots.pop(number).names:
                self._statuses.drop(stream)
                self._streams.drop(stream)

    def _step(self, *, last: bool = False) -> None:
        started, now, group = time.perf_counter(), time.time(), self._group
        self._setup.faults.retry_due(now)
        outbox = Outbox(
            self._topics, self._partitions, self._largest, self._writer, self._setup.faults.records
        )
        size = 0 if last else self._handle(outbox, now)
        handling = time.perf_counter() - started
        self._survey()
        group.label_progress.advance(group.positions)
        if advanced := group.progress.advance(group.positions):
            self._router(outbox, now).release(group.progress)
        for slot in self._slots.values():
            if advanced:
                slot.tick(group.progress, outbox)
            while slot.removed:
                self._statuses.drop(slot.removed.pop())
            self._statuses.touch(slot.changed)
        for stream in self._statuses.publish(math.inf if last else now, outbox, self._slot_of):
            self._slot_of(stream).changed.add(stream)
        moved = group.uncommitted()
        for number, slot in self._slots.items():
            slot.save({p: o for p, o in moved.items() if p[1] % self._slot_count == number}, outbox)
        handled = time.perf_counter()
        if size:
            self._metrics.batch_seconds.observe(handled - started)
        if size or advanced or self._throttle.labels_first:
            group.pause_only(self._throttle.paused(self._slots.values(), now))
        if outbox.records and self._transactions and group.membership:
            self._commit(outbox, self._transactions, group.membership)
        if size:
            self._throttle.pace(size, handling, time.perf_counter() - handled)
        self._show_aside()

    def _handle(self, outbox: Outbox, now: float) -> int:
        """Handle records until the step has had its share of bytes or of time. Returns their size."""
        group, health, total = self._group, self._setup.health, 0
        deadline = time.perf_counter() + STEP_SECONDS
        while time.perf_counter() < deadline:
            records, size = group.next_records(min(ROUTED_BYTES, self._throttle.step_bytes - total))
            if not records:
                break
            router = self._router(outbox, now)
            try:
                router.route(records, group.progress)
            except UnavailableError as error:
                if health.waiting_for != str(error):
                    log.warning("%s", error)
                health.waiting_for = str(error)
                time.sleep(UNAVAILABLE_SECONDS)
                break
            finally:
                group.note_handled(router.handled)
            health.waiting_for = None
            total += size
        return total

    def _slot_of(self, stream: str) -> Slot:
        return self._slots[partition_of(stream, self._slot_count)]

    def _router(self, outbox: Outbox, now: float) -> Router:
        return Router(self._topics, self._setup.decoder, self._slots, self._slot_count, outbox, now)

    def _commit(self, outbox: Outbox, transactions: Transactions, membership: Membership) -> None:
        moved = self._group.uncommitted()
        offsets = self._group.offsets(moved or [min(self._group.positions)])
        with self._metrics.commit_seconds.time():
            written = transactions.commit(outbox.records, offsets, membership)
        for partition, first_offset in written.items():
            if partition[0] == self._topics.state:
                self._pages.note_commit(outbox.records[partition], first_offset)
        self._group.note_commit(moved)
        for stream, counts in outbox.counts.items():
            self._metrics.count(stream, counts)
            if (engine := self._streams.engines.get(stream)) and (line := as_line(engine.model)):
                outbox.ignored.update(line.take_unused())
        for why, count in outbox.ignored.items():
            self._metrics.ignored.labels(why).inc(count)
        self._metrics.forwarded.inc(outbox.forwarded)
        self._metrics.missed.inc(outbox.missed)
        examples = {refusal.reason: (record, refusal) for record, refusal in outbox.refusals}
        for reason, count in Counter(refusal.reason for _, refusal in outbox.refusals).items():
            record, refusal = examples[reason]
            self._metrics.dead_letters.labels(reason).inc(count)
            place = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
            log.warning("dead letter: %s", refusal, extra={"reason": reason, "count": count, **place})

    def _survey(self) -> None:
        """Under a quota a survey is slow, and must leave most of the time to the work."""
        since = (started := time.monotonic()) - self._surveyed
        if since < max(URGENT_SURVEY_SECONDS, min(2 * self._survey_seconds, TOPIC_CHECK_SECONDS)):
            return
        slots = self._slots.values()
        waiting = self._throttle.labels_first or any(s.waiting or is_waiting(s.inputs) for s in slots)
        if waiting or since >= SURVEY_SECONDS:
            self._group.refresh_progress()
            self._surveyed = time.monotonic()
            self._survey_seconds = self._surveyed - started

    def _show_aside(self) -> None:
        aside = {s for s in self._setup.faults.aside if partition_of(s, self._slot_count) in self._slots}
        aside.update(*(slot.unreadable for slot in self._slots.values()))
        if aside != self._aside:
            self._aside = aside
            self._metrics.set_aside.clear()
            for stream in aside:
                self._metrics.set_aside.labels(stream).set(1)

    def _topics_changed(self) -> bool:
        """This also notices an outage while we wait to join, or have no slots."""
        if time.monotonic() - self._topics_checked < TOPIC_CHECK_SECONDS:
            return False
        counts = self._admin.partition_counts()
        self._topics_checked = time.monotonic()
        if event_sources(self._topics, self._setup.decoder, counts) != self._sources:
            return True
        if any(counts.get(topic) != self._partitions[topic] for topic in self._topics):
            return True
        if self._admin.topic_ids(list(self._topics)) != self._identities:
            return True
        return check_topics(self._admin, self._clients.settings) != self._largest

    def _beat(self) -> None:
        """During long work: we are neither stuck nor gone from the group."""
        self._setup.health.beat()
        self._group.keep_alive()

    def _still_going(self) -> None:
        self._beat()
        if self._setup.stopping():
            raise StoppedError
