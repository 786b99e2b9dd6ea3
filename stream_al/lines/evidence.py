"""All that is known of a stop without a label. It is raw, so that any later model can learn from it."""

import math
import re
import struct
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import asdict, replace

from stream_al.arrays import Matrix, Snapshot
from stream_al.interning import interned
from stream_al.lines.graph.halts import CODE_DELAY, HALTED, STATE_NUMBERS
from stream_al.lines.machines.history import Span, StateHistory
from stream_al.lines.suspects import Suspect, Suspects

# The columns of a stop's table, which has a row for each place. Times are in seconds, and a state is its
# position in HALTED plus 1, or 0 for none. First, the tracer's chances: that the place is the cause, and
# that the trace ends in it, just before it, or just after it.
BLAME, AT, BEFORE, AFTER = range(4)
# The machine's main halt: the one that the tracer suspects, or else its latest fault, or else its latest
# wait. START counts from the stop's start and END from its end. SPEED is a share of the usual speed.
STATE, START, LENGTH, END, SPEED = range(4, 9)
# Its standstill during the stop: in which state and when it began, and when the machine ran again.
STOOD, HALTED_AT, RESTARTED = range(9, 12)
COLUMNS = 12
FIRST_FAULT = 3  # The states from this one on are no waits.

RECENT_FAULT, RECENT_WAIT = 300.0, 60.0  # Seconds before a stop by which a main halt may have ended.
MOST_CODES = 5  # Of one machine: the first ones, and the last.
LARGEST = 60_000.0  # The table holds 16-bit numbers.

Signal = tuple[str, str]  # The traced place, and its first code without the numbers in an alarm text, or "".


class Course(NamedTuple):
    """What happened during a stop."""

    start: float
    end: float
    product: str | None  # At the restart.
    machines: Mapping[str, tuple[list[Span], list[tuple[float, str | None]]]]  # Halts, and changes of code.

    @classmethod
    def of(cls, histories: Sequence[StateHistory], start: float, end: float, product: str | None) -> "Course":
        machines = {}
        for history in histories:
            halts = [
                each for each in history.spans(start, end) if each[0] in STATE_NUMBERS and each[2] > start
            ]
            if halts:
                codes = history.readings.codes
                machines[history.name] = halts, codes.changes(start, end) if codes.times else []
        return cls(start, end, product, machines)


class Evidence(msgspec.Struct, array_like=True, gc=False):
    """It never changes once it is given out. Its fields are saved in their order, so add new ones last."""

    start: float
    places: tuple[str, ...]
    packed: bytes  # The table.
    codes: tuple[tuple[int, tuple[str, ...]], ...]  # By row: the codes of the main halt, in their order.
    traced: int  # The row with the most blame.
    product: str | None = None
    seconds: float | None = None  # None while the stop goes on.
    next_product: str | None = None
    gap: float | None = None  # Seconds since the lead's halt before this one, and the length of that halt.
    previous: float | None = None
    complete: bool = True  # A stop from a state of format 1 or 2 knows only the halts of its suspects.

    @property
    def table(self) -> Matrix:
        return np.frombuffer(self.packed, "<f2").reshape(-1, COLUMNS)

    @property
    def signal(self) -> Signal:
        return self.places[self.traced], without_numbers(self.code(self.traced)) if self.codes else ""

    @property
    def blame(self) -> float:
        """The traced place's."""
        blame: float = struct.unpack_from("<e", self.packed, 2 * (self.traced * COLUMNS + BLAME))[0]
        return blame

    def code(self, row: int) -> str:
        for each, codes in self.codes:
            if each == row:
                return codes[0]
        return ""

    def ended(self, seconds: float | None, course: Course | None) -> "Evidence":
        """`seconds` may be less than the course takes, since a stop can pause. With None, it goes on."""
        if course is None or not self.complete:
            return replace(self, seconds=seconds)
        rows, codes = self.table.tolist(), dict(self.codes)
        for number, (place, row) in enumerate(zip(self.places, rows, strict=True)):
            halts, changes = course.machines.get(place, ((), ()))
            start = self.start + row[START]
            end = start + row[LENGTH]
            if halts:
                state, halted, restarted = halts[0]
                for _, begins, ends in halts:
                    restarted = ends if begins <= restarted else restarted
                    if row[STATE] and begins <= start + 0.5 < ends:
                        end, row[LENGTH] = ends, ends - start
                row[STOOD:] = STATE_NUMBERS[state] + 1, halted - self.start, restarted - course.end
                until = end if row[STATE] >= FIRST_FAULT else math.inf
                if later := [
                    code for time, code in changes if code and max(start, self.start) < time < until
                ]:
                    codes[number] = _few([*codes.get(number, ()), *later])
            if row[STATE]:
                row[END] = end - course.end
        return replace(
            self, packed=_pack(rows), codes=_sparse(codes), seconds=seconds, next_product=course.product
        )

    def share_values(self) -> None:
        """After decoding, which makes a copy of each."""
        self.places, self.codes = interned(self.places), tuple(map(interned, self.codes))
        if self.product or self.next_product:
            self.product, self.next_product = interned(self.product), interned(self.next_product)

    def snapshot(self) -> Snapshot:
        """Plain JSON with names, for a file that people may read."""
        fields = {name: value for name, value in asdict(self).items() if value is not None}
        return fields | {"packed": b64encode(self.packed).decode()}

    @classmethod
    def restore(cls, snapshot: Snapshot) -> "Evidence":
        row = [snapshot.get(each.name, each.default) for each in msgspec.structs.fields(cls)]
        (evidence := msgspec.convert(row, cls)).share_values()
        return evidence


@lru_cache(maxsize=8192)
def without_numbers(code: str) -> str:
    """An alarm text may hold a part's number or a measured value."""
    return re.sub(r"\d+([.,]\d+)?", "#", code) if " " in code else code


def gather(
    places: tuple[str, ...],
    machines: Sequence[tuple[StateHistory, list[Span]]],
    suspects: Suspects,
    start: float,
    *,
    is_part: bool = False,
) -> Evidence:
    """`machines` are the first of the places, each with its latest states.

    A later part of a stop is about the codes that hold in it, and not about the first of their halts.
    """
    rows, suspected = _blamed(places, suspects)
    codes = {}
    for number, ((history, spans), row) in enumerate(zip(machines, rows, strict=False)):
        for state, begins, ends in spans:
            if ends > start and state in STATE_NUMBERS:
                row[STOOD], row[HALTED_AT] = STATE_NUMBERS[state] + 1, begins - start
                break
        if halt := _main_halt(spans, suspect := suspected.get(history.name), start):
            state, begins, ends = halt
            begins, readings = suspect.start if suspect and is_part else begins, history.readings
            row[STATE:END] = STATE_NUMBERS[state] + 1, begins - start, ends - begins
            if readings.usual_speed:
                row[SPEED] = (readings.speeds.at(begins - CODE_DELAY) or 0) / readings.usual_speed
            if readings.codes.times:
                changes = readings.codes.changes(begins, max(ends, min(begins + CODE_DELAY, spans[-1][2])))
                if found := [code for _, code in changes if code]:
                    codes[number] = _few(found)
    return Evidence(start, places, _pack(rows), _sparse(codes), _traced(rows), suspects.product)


def from_suspects(suspects: Suspects, start: float, seconds: float | None) -> Evidence:
    """For a stop of which a saved state of format 1 or 2 holds nothing else."""
    names = {name for suspect in suspects.items for name in (suspect.place, suspect.machine)}
    rows, suspected = _blamed(places := interned(tuple(sorted(names))), suspects)
    codes = {}
    for name, suspect in suspected.items():
        number, before = places.index(name), suspect.start - start
        rows[number][STATE:END] = HALTED.index(suspect.state) + 1, before, max(-before, 0) + 1
        codes[number] = (suspect.code,) if suspect.code else ()
    packed, traced = _pack(rows), _traced(rows)
    return Evidence(start, places, packed, _sparse(codes), traced, suspects.product, seconds, complete=False)


def _blamed(places: tuple[str, ...], suspects: Suspects) -> tuple[list[list[float]], dict[str, Suspect]]:
    """The rows with the tracer's chances, and for each machine the likeliest halt that points to itself."""
    rows, suspected = [[0.0] * COLUMNS for _ in places], dict[str, Suspect]()
    for chance, suspect in sorted(
        zip(suspects.chances().tolist(), suspects.items, strict=True), reverse=True
    ):
        row = rows[places.index(suspect.place)]
        row[BLAME] += chance
        if suspect.side:
            rows[places.index(suspect.machine)][BEFORE if suspect.side == "before" else AFTER] += chance
        else:
            row[AT] += chance
        if suspect.place == suspect.machine:
            suspected.setdefault(suspect.machine, suspect)
    return rows, suspected


def _main_halt(spans: list[Span], suspect: Suspect | None, start: float) -> Span | None:
    if suspect:
        slow = suspect.state, suspect.start, max(suspect.start, start)  # Running slowly is no state.
        return next((s for s in reversed(spans) if s[1] <= suspect.start < s[2] and s[0] in HALTED), slow)
    wait = None
    for span in reversed(spans):
        if span[2] <= start - RECENT_FAULT:
            break
        if (state := STATE_NUMBERS.get(span[0], -1) + 1) >= FIRST_FAULT:
            return span
        if state and not wait and span[2] > start - RECENT_WAIT:
            wait = span
    return wait


def _traced(rows: list[list[float]]) -> int:
    return (blames := [row[BLAME] for row in rows]).index(max(blames))


def _few(codes: list[str]) -> tuple[str, ...]:
    codes = list(dict.fromkeys(codes))
    return (*codes[: MOST_CODES - 1], *codes[MOST_CODES - 1 :][-1:])


def _sparse(codes: Mapping[int, Sequence[str]]) -> tuple[tuple[int, tuple[str, ...]], ...]:
    return tuple([interned((row, tuple(each))) for row, each in sorted(codes.items()) if each])


def _pack(rows: list[list[float]]) -> bytes:
    values = np.fromiter(chain.from_iterable(rows), float, len(rows) * COLUMNS)
    return values.clip(-LARGEST, LARGEST).astype("<f2").tobytes()
