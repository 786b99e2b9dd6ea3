"""All machines' halts around one stop, as arrays."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stream_al.arrays import Indices, Vector
from stream_al.lines.machines.history import SPANS, Span, StateHistory
from stream_al.lines.machines.timeline import Timeline

# Why a machine halts: for a fault of its own, or because a wave of lack or tailback has reached it.
LACK, TAILBACK, OWN = range(3)
HALTED = ("lack", "tailback", "failure", "other", "planned", "slow")
STATE_NUMBERS = {state: number for number, state in enumerate(HALTED)}

CODE_DELAY = 3.0  # Seconds by which a code may come after its state.
BRIEFLY_SLOW = 15.0  # Seconds. A machine is slow for about this long whenever it starts.
MOST_HALTS = 10  # Of one machine, the latest that are weighed.

Halt = tuple[str, float, float, str]  # A state, its start, its end, and its code or "".


def with_codes(span: Span, codes: Timeline[str]) -> list[Halt]:
    """A new code begins a new halt. One that comes late, or is cleared early, holds for the whole halt."""
    state, start, end = span
    if not codes.times:
        return [(state, start, end, "")]
    code, halts = None, []
    for time, later in codes.changes(start, end):
        if later and code and later != code and time - start > CODE_DELAY:
            halts.append((state, start, time, code))
            start = time
        code = later or code
    return [*halts, (state, start, end, code or "")]


def halts_of(history: StateHistory, spans: list[Span]) -> list[Halt]:
    """Running slowly counts as a halt too."""
    codes, slow = history.readings.codes, history.readings.slow
    halts: list[Halt] = []
    for span in spans:
        state, start, end = span
        if state in STATE_NUMBERS:
            halts += with_codes(span, codes)
        elif state == "productive" and slow.times:
            changes = slow.changes(start, end)
            for (time, is_slow), (until, _) in zip(changes, [*changes[1:], (end, None)], strict=True):
                if is_slow and until - time > BRIEFLY_SLOW:
                    halts.append(("slow", time, until, codes.at(time + CODE_DELAY) or ""))
    return halts


@dataclass(slots=True)
class Halts:
    """By machine, and then by time. Machines are numbered as they appeared."""

    machine: Indices
    state: Indices
    start: Vector
    end: Vector
    codes: list[str]
    known_from: Vector  # For each machine, the time from which no halt is left out.

    @classmethod
    def of(cls, histories: Sequence[StateHistory], spans: Sequence[list[Span]], lead: int) -> "Halts":
        machines: list[int] = []
        rows: list[Halt] = []
        known_from = []
        for number, (history, its_spans) in enumerate(zip(histories, spans, strict=True)):
            halts = halts_of(history, its_spans)
            kept = halts[-(SPANS if number == lead else MOST_HALTS) :]
            cut = len(kept) < len(halts)
            known_from.append(kept[0][1] if cut else its_spans[0][1] if its_spans else np.inf)
            machines += [number] * len(kept)
            rows += kept
        states, starts, ends, codes = zip(*rows, strict=True)
        return cls(
            np.array(machines),
            np.array([STATE_NUMBERS[state] for state in states]),
            np.array(starts),
            np.array(ends),
            list(codes),
            np.array(known_from),
        )

    def __len__(self) -> int:
        return len(self.codes)

    def following(self, steps: int = 1) -> Vector:
        """When the same machine's next halt began, or the one after. Infinity if there is none."""
        later = self.start + np.inf
        np.copyto(later[:-steps], self.start[steps:], where=self.machine[steps:] == self.machine[:-steps])
        return later

    def continued(self) -> NDArray[np.bool_]:
        """Whether the machine already stood when the halt began."""
        continued = np.zeros(len(self), bool)
        continued[1:] = (self.machine[1:] == self.machine[:-1]) & (self.start[1:] <= self.end[:-1])
        return continued

    def of_machine_at(self, machine: int, time: float) -> int:
        """The machine's latest halt that had begun by then, or else its first."""
        machines = self.machine.tolist()
        first, after = bisect_left(machines, machine), bisect_right(machines, machine)
        return bisect_right(self.start.tolist(), time, first + 1, after) - 1
