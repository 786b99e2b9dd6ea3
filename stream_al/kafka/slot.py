"""The streams of one slot: feeds their engines, and puts what comes out into the outbox. No I/O."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from stream_al import limits
from stream_al.arrays import Snapshot
from stream_al.engine.engine import Engine
from stream_al.engine.storage.records import (
    Changes,
    NewerStateError,
    SavedSection,
    StateError,
    StoredRecords,
    decode,
    section,
)
from stream_al.engines import Streams
from stream_al.errors import Reason, RefusedError
from stream_al.inspection import salvage_labels
from stream_al.kafka.clients import KafkaError
from stream_al.kafka.early_labels import Early, EarlyLabels
from stream_al.kafka.envelopes import Command, Inbound, PartitionKey
from stream_al.kafka.faults import Faults, PoisonError, blaming
from stream_al.kafka.merge import Arrival, Merge
from stream_al.kafka.outbox import Outbox
from stream_al.kafka.progress import Progress
from stream_al.kafka.state_topic import SLOT, SlotState
from stream_al.lines.model import as_line
from stream_al.messages import Label, Output, Prediction, Rename, StateEvent

log = logging.getLogger(__name__)

OFFSETS = "offsets"
BEAT_EVENTS = 500
LABEL_GRACE_SECONDS = 2  # For a producer that sends a label a moment before its event.
LABEL_TIMEOUT_SECONDS = 120  # For a stop that is still undecided on a line that is never idle.


class Slot:
    def __init__(
        self,
        number: int,
        streams: Streams,
        state: SlotState,
        now: float,
        faults: Faults | None = None,
        beat: Callable[[], None] = lambda: None,
    ) -> None:
        """`state` is emptied, to free its memory. `beat` is called now and then during long work."""
        self.number = number
        records = dict(state.pop(SLOT, {}))
        self.names = set(state)  # The streams that have an engine.
        self.unreadable: dict[str, dict[str, bytes]] = {}  # Streams that could not be restored.
        self.merges: dict[str, Merge] = {}
        self.early = EarlyLabels()
        self.changed: set[str] = set()
        self.removed: list[str] = []  # For the session to take out of its metrics.
        self._streams, self._faults, self._beat = streams, faults or Faults(), beat
        self._heard = dict.fromkeys(self.names, now)
        self._stored = StoredRecords(records)
        self._changes: Changes = {}

        own = {name: decode(name, record) for name, record in records.items()}
        self.offsets = saved_offsets(own[OFFSETS]) if OFFSETS in own else {}
        self._imports = SavedSection("import/", own)
        self.inputs = SavedSection("input/", own)  # What the decoder has learned from earlier records.
        self.doubts = SavedSection("doubts/", own)  # Each stream's, while its labels stay as they are.
        self.early.restore(own, now)
        for stream in section(own, "merge/"):
            self.merges[stream] = Merge(stream)
            self.merges[stream].restore(own, now)
        for stream in sorted(self.names):
            self._restore(stream, dict(state.pop(stream)))
            beat()

    def is_aside(self, stream: str) -> bool:
        return stream in self._faults.aside or stream in self.unreadable

    def working(self) -> list[str]:
        return [stream for stream in self.names if stream not in self._faults.aside]

    def working_merges(self) -> list[Merge]:
        return [merge for stream, merge in self.merges.items() if not self.is_aside(stream)]

    def take_events(
        self,
        stream: str,
        arrivals: list[Arrival],
        progress: Progress,
        now: float,
        outbox: Outbox,
    ) -> None:
        try:
            self._check_working(stream)
            self._start(stream, now)
        except RefusedError as refusal:
            for _, record in arrivals:
                outbox.dead_letter(record, refusal)
            return
        self._heard[stream] = now
        with blaming(stream):
            is_line = self._streams.engines[stream].settings.lead is not None
            if (
                is_line
                and len(progress.marks) > 1
                and any(type(event) is StateEvent for event, _ in arrivals)
            ):
                arrivals = self.merges.setdefault(stream, Merge(stream)).hold_or_pass(arrivals, now)
            self._observe(stream, arrivals, outbox)
            self._release(stream, progress, outbox)

    def take_label(self, label: Label, record: Inbound, now: float, outbox: Outbox) -> None:
        engine, key = self._streams.engines.get(label.stream), (label.stream, label.id)
        if self.is_aside(label.stream):
            waits = label.source == "human"  # A rule's labels could fill the room that all streams share.
        else:
            waits = engine is None or not engine.knows(label.id) or key in self.early.waiting
        if waits and self.early.has_room(key):
            self.early.add(Early(label, record.abridged(), now))
        else:
            self._learn(label, record, outbox)

    def take_rename(self, message: Rename, outbox: Outbox) -> None:
        self._check_working(message.stream)
        if message.stream not in self.names:
            raise RefusedError(Reason.UNKNOWN_CLASS, f"there is no stream {message.stream!r}")
        outbox.publish(
            self._streams.engines[message.stream].rename(message.rename, message.to, undo=message.undo)
        )
        self.changed.add(message.stream)
        self.doubts.put(message.stream, None)

    def take_command(self, command: Command, record: Inbound, now: float, outbox: Outbox) -> None:
        stream = command.stream
        if command.action == "history":
            self._publish_history(command, outbox)
            return
        if (records := self._gather(command) if command.action == "import" else {}) is None:
            return
        self._faults.retry(stream, record)
        self.doubts.put(stream, None)
        if command.action in ("import", "reset", "remove") and stream not in self._faults.aside:
            self._replace(stream, records, now, outbox)
        self._check_working(stream)
        self._start(stream, now)
        if command.action == "take-back":
            outbox.publish(self._streams.take_back(stream, command.labels))
        elif command.action == "rename":
            outbox.publish(self._streams.engine(stream).rename(command.old, command.new))
        elif command.action == "learn":
            outbox.publish(
                self._streams.learn_from_sister(stream, command.lessons, is_first=not command.part)
            )
        elif command.action == "remove-stops":
            self._streams.withdraw(stream, [verdict.id for verdict in command.verdicts])
            outbox.publish(
                replace(each, withdrawn=True, copied=True, request=None) for each in command.verdicts
            )
        elif command.action == "remove":
            self._remove(stream, outbox)
        elif command.action in ("freeze", "unfreeze"):
            self._streams.engine(stream).freeze(command.action == "freeze")

    @property
    def waiting(self) -> bool:
        """Whether anything here waits for news of the partitions' progress."""
        lines = (self._streams.engines[stream].has_waiting_cases for stream in self.working())
        labels = (not self.is_aside(stream) for stream, _ in self.early.waiting)
        return any(labels) or any(map(len, self.working_merges())) or any(lines)

    def tick(self, progress: Progress, outbox: Outbox) -> None:
        """Go on with what waited for other partitions or for silence."""
        complete, undecided = progress.complete(), set()
        for stream in self.working():
            with blaming(stream):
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
            due = key[0] not in undecided or complete >= first.arrived + LABEL_TIMEOUT_SECONDS
            if due and not self.is_aside(key[0]):
                for early in self.early.pop(key):
                    self._learn(early.label, early.record, outbox)

    def save(self, offsets: dict[PartitionKey, int], outbox: Outbox) -> None:
        """The group's offsets expire while it is stopped, so the state keeps a copy."""
        changes, self._changes = self._changes | self.early.changes(), {}
        changes |= self._imports.changes() | self.inputs.changes() | self.doubts.changes()
        if offsets:
            self.offsets |= offsets
            changes[OFFSETS] = offsets_snapshot(self.offsets)
        while self.changed:
            with blaming(stream := self.changed.pop()):
                outbox.save(self.number, stream, self._streams.save(stream))
                if stream in self.merges:
                    changes |= self.merges[stream].changes()
        outbox.save(self.number, SLOT, self._stored.write(changes))

    def _restore(self, stream: str, records: dict[str, bytes]) -> None:
        try:
            self._streams.restore(stream, records)
        except NewerStateError:
            raise
        except Exception as error:
            self.names.remove(stream)
            self.unreadable[stream] = records
            log.exception("STREAM SET ASIDE, as it cannot be restored: %s", error, extra={"stream": stream})

    def _check_working(self, stream: str) -> None:
        if self.is_aside(stream):
            raise RefusedError(Reason.SET_ASIDE, f"the stream {stream!r} is set aside: the log says why")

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
        # Deciding many events and then encoding them is faster than taking turns, by the CPU's caches.
        # But a label that waits must be learned right after its case.
        size = 1 if self.early.waiting else BEAT_EVENTS
        for start in range(0, len(arrivals), size):
            decided, taken = [], 0
            try:
                for _, record in arrivals[start : start + size]:
                    if result := next(results):
                        decided.append((record, result))
                    taken += 1
                for record, result in decided:
                    if isinstance(result, RefusedError):
                        outbox.dead_letter(record, result)
                        taken -= 1
                    else:
                        self._publish(result, outbox)
            except (PoisonError, KafkaError):
                raise
            except Exception as error:
                raise PoisonError(record, stream) from error
            outbox.counts[stream].events += taken
            if not min(start + size, len(arrivals)) % BEAT_EVENTS:
                self._beat()  # One record can keep a slow learner busy for minutes.

    def _publish(self, outputs: Sequence[Output], outbox: Outbox) -> None:
        outbox.publish(outputs)
        for output in outputs if self.early.waiting else ():
            if isinstance(output, Prediction):
                for early in self.early.pop((output.stream, output.id)):
                    self._learn(early.label, early.record, outbox)

    def _learn(self, label: Label, record: Inbound, outbox: Outbox) -> None:
        if outbox.poisoned(record):
            return
        with outbox.refusing(record, label.stream):
            self._check_working(label.stream)
            if label.stream not in self.names:
                raise RefusedError(Reason.UNKNOWN_CASE, f"there is no stream {label.stream!r}")
            self.changed.add(label.stream)  # Even a label that is refused may have recalled an old stop.
            self.doubts.put(label.stream, None)
            outputs = self._streams.engines[label.stream].label(label, record.partition)
            outbox.publish(outputs)
            outbox.counts[label.stream].label(label, outputs)

    def _remove(self, stream: str, outbox: Outbox) -> None:
        if (merge := self.merges.pop(stream, None)) is not None:
            for queue in merge.queues.values():
                while queue.items:
                    queue.popleft()
            self._changes |= dict.fromkeys(merge.changes())
        outbox.save(self.number, stream, self._streams.remove(stream))
        self.names.remove(stream)
        self.changed.remove(stream)
        self.removed.append(stream)
        del self._heard[stream]

    def _publish_history(self, command: Command, outbox: Outbox) -> None:
        """Where the live stream has its own verdicts, they stay: people may have labelled those stops."""
        engine = self._streams.engines.get(command.stream)
        if engine or not self.is_aside(command.stream):
            since = _since(engine) if engine else math.inf
            outbox.publish(v for v in command.verdicts if v.timestamp and v.timestamp.timestamp() < since)

    def _gather(self, command: Command) -> dict[str, bytes] | None:
        """An import's records, once its last part has come."""
        stream = command.stream
        self._imports.put(f"{command.part}/{stream}", {"records": command.records})
        if command.part + 1 < command.parts:
            return None
        records: dict[str, bytes] = {}
        for number in range(command.parts):
            if (part := self._imports.get(f"{number}/{stream}")) is None:
                raise RefusedError(Reason.INVALID, "a part of the import is missing: send it again")
            self._imports.put(f"{number}/{stream}", None)
            for name, text in part["records"].items():  # A long record goes on in the next part.
                records[name] = records.get(name, b"") + text.encode()
        return records

    def _replace(self, stream: str, records: dict[str, bytes], now: float, outbox: Outbox) -> None:
        try:
            if stream not in self.unreadable:
                self._start(stream, now)
            outbox.publish(self._streams.replace(stream, records))
        except StateError as error:
            raise RefusedError(Reason.INVALID, str(error)) from error
        if old := self.unreadable.pop(stream, None):
            labels, lost = salvage_labels(old)
            outbox.save(self.number, stream, dict.fromkeys(old) | labels)
            if lost:
                log.error("LABELS LOST: %d cases could not be read", lost, extra={"stream": stream})


def saved_offsets(snapshot: Snapshot) -> dict[PartitionKey, int]:
    return {(topic, partition): offset for topic, partition, offset in snapshot["offsets"]}


def offsets_snapshot(offsets: dict[PartitionKey, int]) -> Snapshot:
    return {"offsets": [[*source, offset] for source, offset in offsets.items()]}


def _since(engine: Engine) -> float:
    """The earliest event time that the stream has told of, as far as it remembers."""
    line = as_line(engine.model)
    times = engine.first_time, line.since if line else None
    return min((time for time in times if time is not None), default=math.inf)
