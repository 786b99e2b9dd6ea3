"""One machine's recent reports, in order of time whatever the order of arrival."""

import math
from array import array
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from itertools import product
from typing import get_args

import numpy as np

from stream_al.arrays import Snapshot
from stream_al.lines.machines.readings import Readings
from stream_al.messages import ReportedState, State, StateEvent
from stream_al.names import as_place

Span = tuple[str, float, float]  # A state, its start and its end.

STOPPED = frozenset({"lack", "tailback", "failure", "other"})

CAPACITY = 512  # Changes of one machine.
SPANS = 40  # The most states of one machine that are looked at for one stop.
LEAST_KEPT = 64  # However old, so that a late report can still find its place.
UNTIDY = 32  # `tidy` runs after this many reports, and leaves this many of the latest untouched.

# A report is one small number: four bits for the state and two for each flag, 0 for a part not sent.
REPORTED: tuple[ReportedState | None, ...] = (
    None,
    *get_args(State),
    "unknown",
    "suspended",
    "off",
    "offline",
)
FLAG = (None, False, True)
CODES: dict[tuple[ReportedState | None, bool | None, bool | None, bool | None], int] = {
    (state, starved, blocked, planned): (
        REPORTED.index(state) | FLAG.index(starved) << 4 | FLAG.index(blocked) << 6 | FLAG.index(planned) << 8
    )
    for state, starved, blocked, planned in product(REPORTED, FLAG, FLAG, FLAG)
}
UNTOUCHED = {
    code: sum(bits for bits in (0xF, 0x30, 0xC0, 0x300) if not code & bits) for code in CODES.values()
}


def _meaning(state: str | None, starved: bool | None, blocked: bool | None, planned: bool | None) -> str:
    if planned:
        return "planned"
    if state == "suspended":
        return "lack" if starved else "tailback" if blocked else "other"
    return {"off": "other", "offline": "unknown", None: "unknown"}.get(state, state or "")


MEANINGS = {code: _meaning(*parts) for parts, code in CODES.items()}


@dataclass(slots=True)
class StateHistory:
    """`reports[i]` came for `times[i]`; `totals[i]` is all that the reports up to it say together."""

    name: str
    times: "array[float]" = field(default_factory=lambda: array("d"))
    reports: "array[int]" = field(default_factory=lambda: array("H"))
    totals: "array[int]" = field(default_factory=lambda: array("H"))
    horizon: float = -math.inf  # Reports up to this time have been let go.
    untidy: int = 0
    readings: Readings = field(default_factory=Readings)

    def add(self, time: float, event: StateEvent) -> range:
        """Store a report. Returns the indices at which the state may have changed."""
        times, reports, totals = self.times, self.reports, self.totals
        report = CODES[event.state, event.starved, event.blocked, event.planned]
        self.readings.add(time, event)
        place = len(times)
        if not place or time >= times[-1]:
            times.append(time)
            reports.append(report)
            totals.append(totals[-1] & UNTOUCHED[report] | report if place else report)
            self.untidy += 1
            return range(place, place + (not place or totals[-1] != totals[-2]))
        place = bisect_right(times, time)
        if time <= self.horizon or report in reports[bisect_left(times, time) : place]:
            return range(0)
        times.insert(place, time)
        reports.insert(place, report)
        totals.insert(place, 0)
        self.untidy += 1
        for later in range(place, len(times)):
            total = (totals[later - 1] if later else 0) & UNTOUCHED[reports[later]] | reports[later]
            if later > place and total == totals[later] and self.state(later) != "unknown":
                break
            totals[later] = total
        return range(place, later + 1)

    def snapshot(self) -> Snapshot:
        return {
            "name": self.name,
            "times": np.array(self.times),
            "reports": np.array(self.reports),
            "totals": np.array(self.totals),
            "horizon": self.horizon if self.horizon > -math.inf else None,
            "untidy": self.untidy,
            "readings": self.readings.snapshot(),
        }

    @classmethod
    def restore(cls, snapshot: Snapshot) -> "StateHistory":
        return cls(
            as_place(snapshot["name"]),
            array("d", snapshot["times"].tolist()),
            array("H", snapshot["reports"].tolist()),
            array("H", snapshot["totals"].tolist()),
            -math.inf if snapshot["horizon"] is None else snapshot["horizon"],
            snapshot["untidy"],
            Readings.restore(snapshot["readings"]) if "readings" in snapshot else Readings(),
        )

    def state(self, place: int) -> str:
        return MEANINGS[self.totals[place]]

    def state_at(self, time: float) -> str:
        place = bisect_right(self.times, time)
        return self.state(place - 1) if place else "unknown"

    def spans(self, start: float, end: float, most: int = SPANS) -> list[Span]:
        """The latest states that touch this period. Each keeps its true start; the last is cut at `end`."""
        times, totals = self.times, self.totals
        spans: list[Span] = []
        place = bisect_right(times, end) - 1
        while place >= 0 and end >= start and len(spans) < most:
            state = MEANINGS[totals[place]]
            while place and MEANINGS[totals[place - 1]] == state:
                place -= 1
            spans.append((state, times[place], end))
            end = times[place]
            place -= 1
        spans.reverse()
        return spans

    def latest_until(self, time: float) -> float:
        place = bisect_right(self.times, time)
        return self.times[place - 1] if place else -math.inf

    def drop_after(self, time: float) -> None:
        place = bisect_right(self.times, time)
        del self.times[place:], self.reports[place:], self.totals[place:]
        self.readings.drop_after(time)
        if self.horizon > time:
            self.horizon = -math.inf

    def tidy(self, needed_from: float) -> None:
        """Remove reports that only repeat a state, that are too old, or that exceed the capacity.

        The latest repeats stay because a late report may yet turn one of them into a change.
        """
        times, reports, totals = self.times, self.reports, self.totals
        for place in range(len(times) - UNTIDY - 1, 0, -1):
            # Keep a repeat with the same time as the next change: if both are resent, it shows their order.
            if totals[place] == totals[place - 1] and (
                times[place] < times[place + 1] or times[place] == times[place - 1]
            ):
                del times[place], reports[place], totals[place]
        self.untidy = 0
        self.readings.tidy(min(needed_from, *times[-LEAST_KEPT:][:1], math.inf), UNTIDY, CAPACITY)
        old = min(bisect_right(times, needed_from) - 2, len(times) - LEAST_KEPT)
        surplus = max(old, len(times) - CAPACITY)
        if surplus > 0:
            del times[:surplus], reports[:surplus], totals[:surplus]
            reports[0] = totals[0]
            self.horizon = times[0]
