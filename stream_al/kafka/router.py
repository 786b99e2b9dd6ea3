"""Takes each record to its stream: into one of our slots, or on through the routed topic."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from stream_al import limits
from stream_al.errors import Reason, RefusedError, UnavailableError
from stream_al.inputs import Decoder
from stream_al.kafka.envelopes import Command, Inbound, unwrap
from stream_al.kafka.merge import Arrival
from stream_al.kafka.outbox import Outbox
from stream_al.kafka.ownership import partition_of
from stream_al.kafka.progress import Progress
from stream_al.kafka.slot import PoisonError, Slot, refusing
from stream_al.kafka.topics import Topics
from stream_al.messages import Label, moment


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
        self._events: defaultdict[str, list[Arrival]] = defaultdict(list)

    def route(self, records: Iterable[Inbound], progress: Progress) -> None:
        """Handle the batch's labels first, then give each engine all of its events in one call.

        After an UnavailableError, the first `handled` records are done with, and the rest are untouched.
        """
        try:
            self._sort(records)
        except UnavailableError:
            self._feed(progress)
            raise
        self._feed(progress)

    def _sort(self, records: Iterable[Inbound]) -> None:
        for record in records:
            slot = record.partition % self._count
            if record.topic == self._topics.routed:
                self._routed(record, slot)
            elif record.topic == self._topics.labels:
                self._label(record, slot)
            else:
                self._event(record, slot)
            self.handled += 1

    def _feed(self, progress: Progress) -> None:
        for stream, arrivals in self._events.items():
            slot = partition_of(stream, self._count)
            self._slots[slot].take_events(stream, arrivals, progress, self._now, self._outbox)

    def _routed(self, record: Inbound, slot: int) -> None:
        try:
            content = unwrap(record)
        except (ValueError, TypeError) as error:
            self._outbox.dead_letter(record, RefusedError(Reason.INVALID, str(error)))
            return
        if isinstance(content, Command):
            if not self._outbox.poisoned(record):
                with refusing(record, self._outbox):
                    self._slots[slot].take_command(content, self._now, self._outbox)
        elif content.topic == self._topics.labels:
            self._label(content, slot)
        else:
            self._event(content, slot, forwarded=True)

    def _event(self, record: Inbound, slot: int, *, forwarded: bool = False) -> None:
        """A batch of values can be for several slots. Each gets the whole record, and takes its own part."""
        if self._outbox.poison and self._outbox.poisoned(record):
            return
        try:
            events = self._decoder.events(record)
        except UnavailableError:
            raise
        except Exception as error:
            raise PoisonError(record) from error
        served = {slot}
        for event in events:
            if isinstance(event, RefusedError):
                if not forwarded:
                    self._outbox.dead_letter(record, event)
            elif (owner := partition_of(event.stream, self._count)) == slot:
                self._events[event.stream].append((event, record))
            elif not forwarded and owner not in served:
                served.add(owner)
                self._forward(record, owner)

    def _label(self, record: Inbound, slot: int) -> None:
        if not self._outbox.poisoned(record):
            with refusing(record, self._outbox):
                self._deliver(self._decoder.label(record), record, slot)

    def _deliver(self, label: Label, record: Inbound, slot: int) -> None:
        # Labels are ordered by when they were written; a clock that runs ahead must not block corrections.
        label.timestamp = moment(
            min(record.timestamp / 1000, self._now) if record.timestamp > 0 else self._now
        )
        if (owner := partition_of(label.stream, self._count)) == slot:
            self._slots[slot].take_label(label, record, self._now, self._outbox)
        else:
            self._forward(record, owner)

    def _forward(self, record: Inbound, slot: int) -> None:
        if len(record.key or b"") + sum(len(value) for _, value in record.headers) > limits.MESSAGE_BYTES:
            self._outbox.dead_letter(record, RefusedError(Reason.LIMIT, "the key and headers are too large"))
        else:
            self._outbox.forward(record, slot)
