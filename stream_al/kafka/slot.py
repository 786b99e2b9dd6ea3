"""The streams of one slot: feeds their engines, and puts what comes out into the outbox. No I/O."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from stream_al import limits
from stream_al.engine import Streams
from stream_al.errors import Reason, RefusedError, UnavailableError
from stream_al.kafka.early_labels import Early, EarlyLabels
from stream_al.kafka.envelopes import Command, Inbound, PartitionKey
from stream_al.kafka.merge import Arrival, Merge
from stream_al.kafka.outbox import Outbox
from stream_al.kafka.progress import Progress
from stream_al.kafka.state_topic import SLOT, SlotState
from stream_al.messages import Label, Output, Prediction, StateEvent
from stream_al.storage.records import Changes, SavedSection, StateError, StoredRecords, decode, section

log = logging.getLogger(__name__)

LABEL_GRACE_SECONDS = 2  # For a producer that sends a label a moment before its event.
LABEL_TIMEOUT_SECONDS = 120  # For a stop that is still undecided on a line that is never idle.


class PoisonError(Exception):
    """A fault of ours, met on one record. The engine may be half changed, so it must be restored."""

    def __init__(self, record: Inbound) -> None:
        self.origin = record.topic, record.partition, record.offset


class Slot:
    def __init__(self, number: int, streams: Streams, state: SlotState, now: float) -> None:
        self.number = number
        self.names = set(state) - {SLOT}
        self.merges: dict[str, Merge] = {}
        self.early = EarlyLabels()
        self.changed: set[str] = set()
        self.removed: list[str] = []  # For the session to take out of its metrics.
        self._streams = streams
        self._heard = dict.fromkeys(self.names, now)
        self._stored = StoredRecords(state.get(SLOT, {}))
        self._changes: Changes = {}

        own = {name: decode(name, record) for name, record in state.get(SLOT, {}).items()}
        self.offsets: dict[PartitionKey, int] = {
            (t, p): o for t, p, o in own.get("offsets", {}).get("offsets", [])
        }
        self._imports = SavedSection("import/", own)
        self.inputs = SavedSection("input/", own)  # What the decoder has learned from earlier records.
        self.early.restore(own, now)
        for stream in section(own, "merge/"):
            self.merges[stream] = Merge(stream)
            self.merges[stream].restore(own, now)
        for stream in self.names:
            streams.restore(stream, state[stream])

    def take_events(
        self,
        stream: str,
        arrivals: list[Arrival],
        progress: Progress,
        now: float,
        outbox: Outbox,
    ) -> None:
        try:
            self._start(stream, now)
        except RefusedError as refusal:
            for _, record in arrivals:
                outbox.dead_letter(record, refusal)
            return
        self._heard[stream] = now
        is_line = self._streams.engines[stream].settings.lead is not None
        if (
            is_line
            and len(progress.marks) > 1
            and any(isinstance(event, StateEvent) for event, _ in arrivals)
        ):
            arrivals = self.merges.setdefault(stream, Merge(stream)).hold_or_pass(arrivals, now)
        self._observe(stream, arrivals, outbox)
        self._release(stream, progress, outbox)

    def take_label(self, label: Label, record: Inbound, now: float, outbox: Outbox) -> None:
        engine = self._streams.engines.get(label.stream)
        known = engine is not None and engine.knows(label.id)
        if known or not self.early.has_room((label.stream, label.id)):
            self._learn(label, record, outbox)
        else:
            self.early.add(Early(label, record.abridged(), now))

    def take_command(self, command: Command, now: float, outbox: Outbox) -> None:
        stream = command.stream
        self._start(stream, now)
        if command.action == "import":
            self._import(command, outbox)
        elif command.action == "reset":
            outbox.publish(self._streams.replace(stream, {}))
        elif command.action == "take-back":
            outbox.publish(self._streams.take_back(stream, command.labels))
        elif command.action == "remove":
            self._remove(stream, outbox)
        else:
            self._streams.engine(stream).freeze(command.action == "freeze")

    @property
    def waiting(self) -> bool:
        """Whether anything here waits for news of the partitions' progress."""
        lines = (self._streams.engines[stream].has_waiting_cases for stream in self.names)
        return bool(self.early.waiting) or any(map(len, self.merges.values())) or any(lines)

    def tick(self, progress: Progress, outbox: Outbox) -> None:
        """Go on with what waited for other partitions or for silence."""
        complete, undecided = progress.complete(), set()
        for stream in self.names:
            self._release(stream, progress, outbox)
            engine, merge = self._streams.engines[stream], self.merges.get(stream)
            holding = merge is not None and len(merge) > 0
            if not holding and (silence := complete - self._heard[stream]) >= max(0, engine.idle_timeout):
                self.changed.add(stream)
                self._publish(engine.on_idle(silence), outbox)
            if engine.has_waiting_cases:
                undecided.add(stream)
        for key, (first, *_) in list(self.early.waiting.items()):
            if complete < first.arrived + LABEL_GRACE_SECONDS:
                break
            if key[0] not in undecided or complete >= first.arrived + LABEL_TIMEOUT_SECONDS:
                for early in self.early.pop(key):
                    self._learn(early.label, early.record, outbox)

    def save(self, offsets: dict[PartitionKey, int], outbox: Outbox) -> None:
        """The group's offsets expire while it is stopped, so the state keeps a copy."""
        changes, self._changes = self._changes | self.early.changes(), {}
        changes |= self._imports.changes() | self.inputs.changes()
        if offsets:
            self.offsets |= offsets
            changes["offsets"] = {"offsets": [[*source, offset] for source, offset in self.offsets.items()]}
        while self.changed:
            stream = self.changed.pop()
            outbox.save(self.number, stream, self._streams.save(stream))
            if stream in self.merges:
                changes |= self.merges[stream].changes()
        outbox.save(self.number, SLOT, self._stored.write(changes))

    def _start(self, stream: str, now: float) -> None:
        self._streams.engine(stream)
        self.names.add(stream)
        self.changed.add(stream)
        self._heard.setdefault(stream, now)

    def _release(self, stream: str, progress: Progress, outbox: Outbox) -> None:
        merge = self.merges.get(stream)
        if merge is None or not (count := len(merge)):
            return
        if count > limits.HELD_RECORDS:
            log.error(
                "too many reports wait for a slow partition; going on without it", extra={"stream": stream}
            )
        if released := merge.release(progress.marks):
            self.changed.add(stream)
            self._observe(stream, [(held.event, held.record) for held in released], outbox)

    def _observe(self, stream: str, arrivals: list[Arrival], outbox: Outbox) -> None:
        if outbox.poison:
            arrivals = [(event, record) for event, record in arrivals if not outbox.poisoned(record)]
        results = self._streams.engines[stream].observe([event for event, _ in arrivals])
        taken = 0
        for _, record in arrivals:
            try:
                result = next(results)
            except Exception as error:
                raise PoisonError(record) from error
            if isinstance(result, RefusedError):
                outbox.dead_letter(record, result)
                continue
            taken += 1
            if result:
                self._publish(result, outbox)
        outbox.counts[stream].events += taken

    def _publish(self, outputs: Sequence[Output], outbox: Outbox) -> None:
        outbox.publish(outputs)
        for output in outputs if self.early.waiting else ():
            if isinstance(output, Prediction):
                for early in self.early.pop((output.stream, output.id)):
                    self._learn(early.label, early.record, outbox)

    def _learn(self, label: Label, record: Inbound, outbox: Outbox) -> None:
        if outbox.poisoned(record):
            return
        with refusing(record, outbox):
            if label.stream not in self.names:
                raise RefusedError(Reason.UNKNOWN_CASE, f"there is no stream {label.stream!r}")
            outputs = self._streams.engines[label.stream].label(label, record.partition)
            self.changed.add(label.stream)
            outbox.publish(outputs)
            outbox.counts[label.stream].label(label, outputs)

    def _remove(self, stream: str, outbox: Outbox) -> None:
        if (merge := self.merges.pop(stream, None)) is not None:
            for queue in merge.queues.values():
                while queue.items:
                    queue.popleft()
            self._changes |= dict.fromkeys(merge.changes())
        outbox.publish(self._streams.replace(stream, {}))
        outbox.save(self.number, stream, self._streams.remove(stream))
        self.names.remove(stream)
        self.changed.remove(stream)
        self.removed.append(stream)
        del self._heard[stream]

    def _import(self, command: Command, outbox: Outbox) -> None:
        name = f"{command.part}/{command.stream}"
        self._imports.put(name, {"records": command.records})
        if command.part + 1 < command.parts:
            return
        records: dict[str, str] = {}
        for name in (f"{part}/{command.stream}" for part in range(command.parts)):
            if (part := self._imports.get(name)) is None:
                raise RefusedError(Reason.INVALID, "a part of the import is missing: send it again")
            records |= part["records"]
            self._imports.put(name, None)
        try:
            outbox.publish(self._streams.replace(command.stream, {n: r.encode() for n, r in records.items()}))
        except StateError as error:
            raise RefusedError(Reason.INVALID, str(error)) from error


@contextmanager
def refusing(record: Inbound, outbox: Outbox) -> Iterator[None]:
    """Whatever goes wrong in the block is this record's fault, and must not stop the others."""
    try:
        yield
    except RefusedError as refusal:
        outbox.dead_letter(record, refusal)
    except UnavailableError:
        raise
    except Exception as error:
        raise PoisonError(record) from error
