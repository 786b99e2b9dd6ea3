"""Takes each record to its stream: into one of our slots, or on through the routed topic."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

from stream_al import limits
from stream_al.errors import Reason, RefusedError, UnavailableError
from stream_al.inputs import Decoder, Ignored
from stream_al.inputs.events.reader import Memory
from stream_al.inputs.sparkplug.births import NAMES_HEADER, SparkplugMessage
from stream_al.kafka.aliases import Aliases, Marks
from stream_al.kafka.envelopes import Command, Inbound, unwrap
from stream_al.kafka.faults import internal_refusal
from stream_al.kafka.merge import Arrival
from stream_al.kafka.outbox import Outbox
from stream_al.kafka.ownership import partition_of
from stream_al.kafka.progress import Progress
from stream_al.kafka.slot import Slot
from stream_al.kafka.topics import Topics
from stream_al.messages import Label, Rename, moment

log = logging.getLogger(__name__)


class Router:
    """Routes one batch of records."""

    def __init__(
        self,
        topics: Topics,
        decoder: Decoder,
        slots: Mapping[int, Slot],
        slot_count: int,
        outbox: Outbox,
        now: float,
    ) -> None:
        self._topics, self._decoder, self._slots, self._count = topics, decoder, slots, slot_count
        self._outbox, self._now = outbox, now
        self.handled = 0  # The records that are done with, from the start of the batch.
        self._marks: Marks = {}
        self._memories = {number: self._memory(number) for number in slots}
        self._events: defaultdict[str, list[Arrival]] = defaultdict(list)

    def route(self, records: Iterable[Inbound], progress: Progress) -> None:
        """Handle the batch's labels first, then give each engine all of its events in one call.

        After an UnavailableError, the first `handled` records are done with, and the rest are untouched.
        """
        self._marks = progress.marks
        try:
            self._sort(records)
        except UnavailableError:
            self._feed(progress, self._now)
            raise
        self._feed(progress, self._now)

    def release(self, progress: Progress) -> None:
        """Go on with the Sparkplug data that waited for its births. Call it before the slots tick."""
        arrived = 0.0
        with suppress(UnavailableError):
            for number, slot in self._slots.items():
                for record, time in Aliases(slot.inputs).release(progress.marks):
                    self._event(record, number, first=True)
                    arrived = max(arrived, time)
        self._feed(progress, arrived)  # It has waited already, and must not fall behind later reports.

    def _memory(self, slot: int) -> Memory:
        count = self._count  # A reference to `self` would keep each batch in memory until a collection.
        inputs = self._slots[slot].inputs
        return self._decoder.messages.memory_in(inputs, lambda stream: partition_of(stream, count) == slot)

    def _sort(self, records: Iterable[Inbound]) -> None:
        take = self._sparkplug if self._decoder.messages.reads_sparkplug else self._event
        for record in records:
            slot = record.partition % self._count
            if record.topic == self._topics.routed:
                self._routed(record, slot)
            elif record.topic == self._topics.labels:
                self._label(record, slot)
            else:
                take(record, slot, first=True)
            self.handled += 1

    def _feed(self, progress: Progress, arrived: float) -> None:
        for stream, arrivals in self._events.items():
            slot = partition_of(stream, self._count)
            self._slots[slot].take_events(stream, arrivals, progress, arrived, self._outbox)

    def _routed(self, record: Inbound, slot: int) -> None:
        try:
            content = unwrap(record)
        except (ValueError, TypeError) as error:
            self._outbox.dead_letter(record, RefusedError(Reason.INVALID, str(error)))
            return
        if isinstance(content, Command):
            if not self._outbox.poisoned(record):
                with self._outbox.refusing(record):
                    self._slots[slot].take_command(content, record, self._now, self._outbox)
        elif content.topic == self._topics.labels:
            self._label(content, slot)
        elif self._decoder.messages.reads_sparkplug and NAMES_HEADER not in dict(content.headers):
            self._sparkplug(content, slot, first=False)
        else:
            self._event(content, slot, first=False)

    def _sparkplug(self, record: Inbound, slot: int, *, first: bool) -> None:
        """A device's births and data meet in one slot, mostly their stream's, and are read there."""
        if self._outbox.poison and self._outbox.poisoned(record):
            return
        named = None
        with self._outbox.refusing(record):
            message = self._decoder.sparkplug(record)
            if message and first and self._has_whole_node(record, message):
                self._outbox.missed += self._memories[slot].nodes.missed(message)
            if message is None:
                named = record
            elif first and (home := partition_of(message.stream, self._count)) != slot:
                self._forward(record, home)
            else:
                named = Aliases(self._slots[slot].inputs).take(message, record, self._marks, self._now)
                first = True
        if named:
            self._event(named, slot, first=first)

    def _has_whole_node(self, record: Inbound, message: SparkplugMessage) -> bool:
        """Whether all messages of its edge node come by this partition. An MQTT topic as key spreads them."""
        is_keyed_by_node = record.key and message.kind.encode() not in record.key
        is_only = (record.topic, 1) not in self._marks
        return bool(is_keyed_by_node or is_only) and message.kind not in record.topic

    def _event(self, record: Inbound, slot: int, *, first: bool) -> None:
        """A batch of values can be for several slots. Each gets the whole record, and takes its own part.

        The slot that reads it `first` forwards it, and accounts for the items that nobody takes.
        """
        if self._outbox.poison and self._outbox.poisoned(record):
            return
        try:
            outcomes = self._decoder.read(record, self._memories.get(slot))
        except UnavailableError:
            raise
        except Exception:  # Decoding changes no engine, so no restore is needed.
            log.exception("a record could not be decoded", extra={"origin": record[:3]})
            outcomes = [internal_refusal()]
        served: tuple[int, ...] = ()
        if first and self._decoder.messages.reads_sparkplug and self._decoder.concerns_all(record):
            served = tuple(other for other in range(self._count) if other != slot)
            for other in served:
                self._forward(record, other)
        for outcome in outcomes:
            if isinstance(outcome, RefusedError):
                if first or outcome.reason is Reason.CONFLICT:  # Only a stream's own slot sees that.
                    self._outbox.dead_letter(record, outcome)
            elif isinstance(outcome, Ignored):
                self._outbox.ignored[outcome.reason] += first
            elif (owner := partition_of(outcome.stream, self._count)) == slot:
                self._events[outcome.stream].append((outcome, record))
            elif first and owner not in served:
                served += (owner,)
                self._forward(record, owner)

    def _label(self, record: Inbound, slot: int) -> None:
        if not self._outbox.poisoned(record):
            with self._outbox.refusing(record):
                self._deliver(self._decoder.label(record), record, slot)

    def _deliver(self, label: Label | Rename, record: Inbound, slot: int) -> None:
        if (owner := partition_of(label.stream, self._count)) != slot:
            self._forward(record, owner)
        elif isinstance(label, Rename):
            self._slots[slot].take_rename(label, self._outbox)
        else:
            # Labels are ordered by when they were written. A clock that is ahead must not block corrections.
            label.timestamp = moment(
                min(record.timestamp / 1000, self._now) if record.timestamp > 0 else self._now
            )
            self._slots[slot].take_label(label, record, self._now, self._outbox)

    def _forward(self, record: Inbound, slot: int) -> None:
        if len(record.key or b"") + sum(len(value) for _, value in record.headers) > limits.MESSAGE_BYTES:
            self._outbox.dead_letter(record, RefusedError(Reason.LIMIT, "the key and headers are too large"))
        else:
            self._outbox.forward(record, slot)
