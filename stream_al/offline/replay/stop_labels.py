"""Which of a log's labels belongs to which stop. Replay and the studies both follow this rule."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from typing import NamedTuple

from stream_al import limits
from stream_al.arrays import Snapshot
from stream_al.inputs.records import WaitingReason
from stream_al.messages import LabelPart, StateEvent, Verdict, stretches
from stream_al.names import fold, split_cause
from stream_al.offline.replay.stop_parts import LeadRow, label_parts

BUFFER_SECONDS = 180  # A halt that has ended can still stop the lead, as its gap travels along the line.
HALTS, STOPS = 4 * limits.MACHINES, 2 * limits.SHIFT_CASES
WAITING = ("lack", "tailback", "suspended")


class LabelAt(NamedTuple):
    label: str
    line: int


@dataclass(slots=True)
class LabelledHalt:
    machine: str
    label: str
    line: int
    waits: bool  # It waited for another machine, and so is less likely the cause.
    start: float
    end: float | None = None
    used: bool = False


class StopLabels:
    """A stop's label is on one of the lead's rows in it, or else on the row of the halt that caused it."""

    def __init__(self, wait: float) -> None:
        self.own: dict[str, LabelAt] = {}  # On the lead's rows, by the id of the stop.
        self.lists_downtimes = False  # Then a row's label holds for all of its time.
        self._rows: deque[LeadRow] = deque(maxlen=STOPS)  # The lead's, in the stops that have yet to end.
        self._unused_reason: int | None = None  # The line of a reason why another machine waited.
        self._ambiguous = 0  # Stops for which several halts with different labels were candidates.
        self._placeless: LabelledHalt | None = None  # One whose label may be only a reason.
        self._wait = wait
        self._stop: str | None = None  # The lead's stop that is going on.
        self._standing: deque[tuple[float, str | None]] = deque(maxlen=HALTS)  # Each change of `_stop`.
        self._failures: deque[str] = deque(maxlen=HALTS)  # Stops that began with the lead's own failure.
        self._halts: deque[LabelledHalt] = deque(maxlen=HALTS)
        self._running: dict[str, LabelledHalt] = {}

    def note(self, event: StateEvent, label: str | None, line: int, stop: str | None) -> None:
        """Take every report, in order. `stop` is the id of the stop that a report of the lead would begin."""
        if stop is None:
            if isinstance(label, WaitingReason):
                label, self._unused_reason = None, self._unused_reason or line
            if label is not None or self._running:
                self._note_other(event, label, line)
            return
        rows, time, was_stopped = self._rows, event.timestamp.timestamp(), bool(self._stop)
        if event.state in ("productive", "planned"):
            self._stop = None
        elif event.state not in (None, "unknown", "offline"):
            while not was_stopped and rows and rows[-1].time == time:  # It replaces a stop of no length.
                rows.pop()
                self.own.pop(stop, None)
            self._stop = self._stop or stop
            if event.state == "failure":
                self._failures.append(stop)
        if was_stopped != bool(self._stop):
            self._standing.append((time, self._stop))
        row = LeadRow(time, event.state, event.code, label and str(label))
        if self._stop and any(row[1:]) and not (was_stopped and rows and rows[-1][1:] == row[1:]):
            rows.append(row)
        if label is not None:
            self.own[stop] = LabelAt(label, line)
            self.own.setdefault(self._stop or stop, self.own[stop])
            while len(self.own) > STOPS:
                del self.own[next(iter(self.own))]

    def take(self, stop: str, start: float) -> LabelAt | None:
        """The label of a stop that has just become a case."""
        own = self.own.pop(stop, None)
        if not own and (began := self._halt_before(start)):  # It goes on from outside the schedule.
            own, stop = self.own.pop(began, None), began
        if (own and not isinstance(own.label, WaitingReason)) or stop in self._failures:
            return own and LabelAt(str(own.label), own.line)
        causes = (halt for halt in self._halts if not (own and halt.waits))
        ranked = [(rank, halt) for halt in causes if (rank := self._rank(halt, start))]
        if not ranked:
            return own and LabelAt(str(own.label), own.line)
        best = max(rank for rank, _ in ranked)
        halts = [halt for rank, halt in ranked if rank == best]
        self._ambiguous += len({fold(halt.label) for halt in halts}) > 1
        halt = min(halts, key=lambda halt: abs(halt.start - start))
        halt.used = True
        if not halt.waits and not split_cause(halt.label)[1] and fold(halt.label) != halt.machine:
            self._placeless = halt
        return LabelAt(halt.label, halt.line)

    def parts(self, verdict: Verdict, label: str | None) -> list[LabelPart]:
        """Call for each stop, in order, when it or the file has ended. `label` is what `take` gave."""
        rows, before = list[LeadRow](), 0.0
        pieces = stretches(verdict, 0, verdict.duration_seconds)
        first = pieces[0][0] - 1e-6  # A stop's times are cut to whole milliseconds.
        earlier = [row for row in self._rows if row.time < first]
        self._rows = deque((row for row in self._rows if row.time >= first), STOPS)
        if earlier and self._halt_before(first):
            self._rows.appendleft(earlier[-1]._replace(time=first + 1e-6))
        # The rows get their times within the stop, which leave out its pauses.
        since = first
        for start, seconds in pieces:
            end = math.inf if seconds is None else start + seconds - 1e-6
            within = (row for row in self._rows if since <= row.time < end)
            rows += (row._replace(time=round(before + max(row.time - start, 0), 3)) for row in within)
            since, before = end, before + (math.inf if seconds is None else seconds)
        return label_parts(sorted(rows, key=lambda row: row.time), before, label)

    def warnings(self) -> Iterator[str]:
        if line := self._unused_reason:
            yield (
                f"line {line}: a reason beside lack or tailback is used only on the lead's rows; "
                "for another machine, write it as `place / reason`"
            )
        if count := self._ambiguous:
            yield f"stops that began during several labelled halts got the nearest label: {count:,}"
        if halt := self._placeless:
            yield (
                f"line {halt.line}: the label {halt.label!r} stands on a fault of {halt.machine!r}, "
                "and is read as another place. If its column holds reasons, name it with --reason-column"
            )

    def snapshot(self) -> Snapshot:
        return {
            "stop": self._stop,
            "standing": list(self._standing),
            "failures": list(self._failures),
            "halts": list(map(astuple, self._halts)),
            "rows": list(map(tuple, self._rows)),
        }

    def restore(self, snapshot: Snapshot) -> None:
        self._stop = snapshot["stop"]
        self._rows.extend(LeadRow(*row) for row in snapshot.get("rows", ()))
        self._standing.extend(map(tuple, snapshot.get("standing", ())))
        self._failures.extend(snapshot["failures"])
        self._halts.extend(LabelledHalt(*halt) for halt in snapshot["halts"])
        self._running = {halt.machine: halt for halt in self._halts if halt.end is None}

    def _halt_before(self, start: float) -> str | None:
        """The id that the lead's halt would have had, if it began earlier than this stop."""
        time, began = next(
            (each for each in reversed(self._standing) if each[0] <= start + 1e-3), (start, None)
        )
        return began if time < start - 1e-3 else None

    def _note_other(self, event: StateEvent, label: str | None, line: int) -> None:
        machine, time = fold(event.machine), event.timestamp.timestamp()
        halt = self._running.get(machine)
        if halt and time >= halt.start and (event.state == "productive" or label is not None):
            if label == halt.label and event.state != "productive":
                return  # The same halt, reported again.
            self._running.pop(machine).end = time
        if label is not None and event.state != "productive" and machine not in self._running:
            self._running[machine] = LabelledHalt(machine, label, line, event.state in WAITING, time)
            self._halts.append(self._running[machine])

    def _rank(self, halt: LabelledHalt, start: float) -> tuple[bool, ...] | None:
        """None if this halt cannot have caused a stop that began at `start`."""
        end = math.inf if halt.end is None else halt.end
        goes_on = end > start
        if halt.start > start + self._wait or not (
            goes_on or (end >= start - BUFFER_SECONDS and not halt.used)
        ):
            return None
        return halt.start <= start, goes_on, not halt.waits
