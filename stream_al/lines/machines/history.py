"""One machine's recent reports, in order of time whatever the order of arrival."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from itertools import groupby

from stream_al.lines.machines.heartbeat import Heartbeat
from stream_al.lines.machines.readings import Readings
from stream_al.lines.machines.reports import (
    CODES,
    MEANINGS,
    OFFLINE,
    PRODUCTIVE,
    SILENT,
    STATE_BITS,
    UNKNOWN,
    UNTOUCHED,
)
from stream_al.messages import StateEvent

Span = tuple[str, float, float]  # A state, its start and its end.

STOPPED = frozenset({"lack", "tailback", "failure", "other"})

CAPACITY = 512  # Changes of one machine.
SPANS = 40  # The most states of one machine that are looked at for one stop.
LEAST_KEPT = 64  # However old, so that a late report can still find its place.
UNTIDY = 32  # `tidy` runs after this many reports, and leaves this many of the latest untouched.


@dataclass(slots=True)
class StateHistory:
    """`reports[i]` came for `times[i]`; `totals[i]` is all that the reports up to it say together."""

    name: str
    times: list[float] = field(default_factory=list)
    reports: list[int] = field(default_factory=list)
    totals: list[int] = field(default_factory=list)
    horizon: float = -math.inf  # Reports up to this time have been let go.
    untidy: int = 0
    readings: Readings = field(default_factory=Readings)
    heartbeat: Heartbeat = field(default_factory=Heartbeat)
    stored: tuple[float, float] | None = None  # The first and last time of its recent historical reports.

    def add(self, time: float, event: StateEvent, now: float = -math.inf) -> float:
        """Store a report. Returns the time from which the states may have changed, or else infinity.

        `now` is the line's time.
        """
        times, totals, heartbeat = self.times, self.totals, self.heartbeat
        report = CODES[event.state, event.starved, event.blocked, event.planned]
        self.readings.add(time, event)
        self.untidy += 1
        former = totals[-1] if totals else SILENT
        if former & STATE_BITS >= OFFLINE or time < times[-1] or time - heartbeat.last > heartbeat.limit:
            return self._add_out_of_turn(time, report, now, historical=event.historical)
        total = former & UNTOUCHED[report] | report
        times.append(time)
        self.reports.append(report)
        totals.append(total)
        if event.state:
            heartbeat.follow(time, now, total == former, report & STATE_BITS != PRODUCTIVE)
        return math.inf if total == former else time

    def note_stored(self, time: float) -> None:
        """Call for each historical report."""
        first, last = self.stored or (time, time)
        self.stored = min(first, time), max(last, time)

    @property
    def deadline(self) -> float:
        """The line's time after which it is silent, if it is not so already."""
        return math.inf if self.heartbeat.limit == math.inf or self.has_no_data else self.heartbeat.deadline

    @property
    def has_no_data(self) -> bool:
        return bool(self.totals) and self.totals[-1] & STATE_BITS in (UNKNOWN, OFFLINE, SILENT)

    def fall_silent(self, time: float | None = None) -> float:
        """Nothing is known from this time on; by default from the first beat that is missing. Returns it."""
        if time is None:
            time = round(self.heartbeat.last + self.heartbeat.interval, 3)
        self._insert(bisect_right(self.times, time), time, SILENT)
        return time

    def go_offline(self, time: float) -> None:
        """As if the death of its connection had been reported for this time."""
        self._insert(bisect_right(self.times, time), time, OFFLINE)

    def _add_out_of_turn(self, time: float, report: int, now: float, *, historical: bool) -> float:
        """A report that is late, or that follows a gap in the data. It may shorten or close that gap."""
        times, heartbeat, state = self.times, self.heartbeat, report & STATE_BITS
        if times and time <= self.horizon and time < times[-1]:
            return math.inf
        changed = math.inf
        if time - heartbeat.last > heartbeat.limit and not self.has_no_data:
            changed = self.fall_silent()
        place = bisect_right(times, time)
        if (
            state == OFFLINE
            and self.stored
            and place < len(times)
            and self.stored[0] <= times[place] <= self.stored[1]
        ):
            return changed  # The reports that cancel it have overtaken it.
        is_copy = place < len(times) and report in self.reports[bisect_left(times, time) : place]
        in_gap = False
        if state != OFFLINE and (state or historical):
            in_gap, since = self._close_gap(time, historical=historical)
            changed, place = min(changed, since), bisect_right(times, time)
        if not is_copy and self._insert(place, time, report):
            changed = min(changed, time)
        place = bisect_right(times, time)
        if state and time >= heartbeat.last:
            repeats = place > 1 and self.totals[place - 1] == self.totals[place - 2]
            heartbeat.follow(time, now, repeats, state != PRODUCTIVE)
        elif (
            in_gap and place < len(times) and times[place] - time > heartbeat.limit_after(state != PRODUCTIVE)
        ):
            changed = min(changed, self.fall_silent(round(time + heartbeat.interval, 3)))
        return changed

    def _close_gap(self, time: float, *, historical: bool) -> tuple[bool, float]:
        """Remove the start of a gap that a report at this time disproves.

        Returns whether the report is in or just before a gap, and the time of what was removed.
        """
        times, reports, heartbeat = self.times, self.reports, self.heartbeat
        after = bisect_right(times, time)
        if after < len(times) and reports[after] == SILENT and times[after] < time + heartbeat.interval:
            return True, self._remove(after)
        # Reports without a state, and copies of this one, may stand between it and the start of the gap.
        place = after - 1
        while place > 0 and (
            not reports[place] & STATE_BITS
            or (times[place] == time and reports[place] & STATE_BITS < OFFLINE)
        ):
            place -= 1
        if place <= 0 or (state := reports[place] & STATE_BITS) < OFFLINE:
            return False, math.inf
        limit = heartbeat.limit_after(self.totals[place - 1] & STATE_BITS != PRODUCTIVE)
        is_near = time - times[place] + heartbeat.interval <= limit
        disproved = is_near and (
            historical if state == OFFLINE else times[place] > times[place - 1] and limit < math.inf
        )
        return True, self._remove(place) if disproved else math.inf

    def _insert(self, place: int, time: float, report: int) -> bool:
        """Returns whether it changed anything."""
        self.times.insert(place, time)
        self.reports.insert(place, report)
        self.totals.insert(place, self.totals[place - 1] if place else 0)
        return self._add_up(place) or not place

    def _remove(self, place: int) -> float:
        time = self.times[place]
        del self.times[place], self.reports[place], self.totals[place]
        self._add_up(place)
        return time

    def _add_up(self, first: int) -> bool:
        reports, totals = self.reports, self.totals
        for place in range(first, len(totals)):
            total = (totals[place - 1] if place else 0) & UNTOUCHED[reports[place]] | reports[place]
            if total == totals[place]:
                return place > first
            totals[place] = total
        return first < len(totals)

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
        while place >= 0 and end >= start and most:
            state = MEANINGS[totals[place]]
            while place and MEANINGS[totals[place - 1]] == state:
                place -= 1
            spans.append((state, begins := times[place], end))
            end, place, most = begins, place - 1, most - 1
        spans.reverse()
        return spans

    @property
    def last_report(self) -> float:
        return self.times[-2 if self.reports[-1] == SILENT and len(self.times) > 1 else -1]

    @property
    def last_productive(self) -> float:
        """The time of its latest such report, or else of its first."""
        place = len(self.times) - 1
        while place > 0 and MEANINGS[self.totals[place]] != "productive":
            place -= 1
        return self.times[place] if self.times else math.inf

    def halt_at(self, time: float) -> str:
        """The state in which it stopped at this time, even if it restarted in the same instant."""
        states = map(self.state, range(bisect_left(self.times, time), bisect_right(self.times, time)))
        halts = [next(run) for stands, run in groupby(states, STOPPED.__contains__) if stands]
        return halts[-1] if halts else self.state_at(time)

    def latest_until(self, time: float) -> float:
        place = bisect_right(self.times, time)
        return self.times[place - 1] if place else -math.inf

    def drop_after(self, time: float) -> None:
        place = bisect_right(self.times, time)
        del self.times[place:], self.reports[place:], self.totals[place:]
        self.readings.drop_after(time)
        if max(self.heartbeat.last, self.heartbeat.heard) > time:
            self.heartbeat = Heartbeat()
        if self.horizon > time:
            self.horizon = -math.inf

    def tidy(self, needed_from: float, least: int = LEAST_KEPT, most: int = CAPACITY) -> None:
        """Remove reports that only repeat a state, that are too old, or that exceed the capacity.

        The latest repeats stay because a late report may yet turn one of them into a change.
        """
        times, reports, totals = self.times, self.reports, self.totals
        # More historical reports may come, and the first report after them shows how long they can hold.
        birth = bisect_right(times, self.stored[1]) if self.stored else 0
        for place in range(len(times) - UNTIDY - 1, 0, -1):
            # Keep a repeat with the same time as the next change: if both are resent, it shows their order.
            if (
                totals[place] == totals[place - 1]
                and place != birth
                and (times[place] < times[place + 1] or times[place] == times[place - 1])
            ):
                del times[place], reports[place], totals[place]
        self.untidy = 0
        self.readings.tidy(min(needed_from, *times[-least:][:1], math.inf), UNTIDY, most)
        old = min(bisect_right(times, needed_from) - 2, len(times) - least)
        surplus = max(old, len(times) - most)
        if surplus > 0:
            del times[:surplus], reports[:surplus], totals[:surplus]
            reports[0] = totals[0]
            self.horizon = times[0]
