"""Which of the lead machine's stops are cases, and when each ends."""

import math
from bisect import bisect_left, bisect_right, insort
from dataclasses import dataclass, field

from stream_al.config import StreamSettings
from stream_al.lines.machines.history import STOPPED, Span, StateHistory


@dataclass(slots=True)
class Stoppages:
    """Stops by their start. Each is judged only when its wait is over, on all the reports in by then."""

    lead: StateHistory
    settings: StreamSettings
    waiting: list[float] = field(default_factory=list)
    handed_over: list[float] = field(default_factory=list)
    unfinished: list[float] = field(default_factory=list)
    held_until: float | None = None

    def note_stops(self, changed: range, time: float | None) -> None:
        """Add each new stop among these reports to `waiting`. `time` is the line's time."""
        wait = self.settings.wait
        for place in changed:
            start = self.lead.times[place]
            if self._stops_lead(place) and not _holds(self.waiting, start, start):
                insort(self.waiting, start)
                # This stop was reported late. Other late reports may follow, so wait for them too.
                if time is not None and start + wait < time and time >= self._hold:
                    self.held_until = time + wait

    def due(self) -> float:
        """The line's time at which the first waiting stop can be judged."""
        return max(self._verdict_time(self.waiting[0]), self._hold) if self.waiting else math.inf

    def take(self) -> Span | None:
        """End the first waiting stop's wait; return its first halt if it is a case."""
        start = self.waiting.pop(0)
        times, settings = self.lead.times, self.settings
        place = self._place(start)
        if place is None:
            return None
        end, planned = self.end(start)
        if planned and end <= start + settings.wait:
            return None
        # A late report can move a known stop's start forward, or be a copy of it.
        if end - start < settings.min_stop or _holds(self.handed_over, start, max(start, end - 1e-4)):
            return None
        if settings.merge_gap and self._continues(place):
            return None
        del self.handed_over[: bisect_left(self.handed_over, times[0])]
        insort(self.handed_over, start)
        return self.lead.state(place), start, min(end, start + settings.wait)

    def end(self, start: float) -> tuple[float, bool]:
        """When this stop ended (infinity if it has not), and whether by turning into a planned one."""
        lead, gap = self.lead, self.settings.merge_gap
        first = self._place(start)
        end = math.inf
        for place in range(bisect_left(lead.times, start) if first is None else first, len(lead.times)):
            state, time = lead.state(place), lead.times[place]
            if time >= end + gap:
                break
            if state == "planned":
                return min(end, time), end == math.inf
            if state == "productive":
                end = min(end, time)
            elif state in STOPPED:
                end = math.inf
        return end, False

    def drop_after(self, time: float) -> None:
        for starts in (self.waiting, self.handed_over, self.unfinished):
            del starts[bisect_left(starts, time) :]
        self.held_until = None

    @property
    def _hold(self) -> float:
        return -math.inf if self.held_until is None else self.held_until

    def _verdict_time(self, start: float) -> float:
        settings = self.settings
        if not settings.min_stop:
            return start + settings.wait
        end, _ = self.end(start)
        long_enough = start + settings.min_stop
        return settings.wait + (long_enough if end >= long_enough else end + settings.merge_gap)

    def _place(self, start: float) -> int | None:
        """The report that stopped the lead at this time. Of several, which would share an id, the last."""
        times = self.lead.times
        places = range(bisect_left(times, start), bisect_right(times, start))
        return next(filter(self._stops_lead, reversed(places)), None)

    def _stops_lead(self, place: int) -> bool:
        if self.lead.state(place) not in STOPPED:
            return False
        for earlier in range(place - 1, -1, -1):
            if (state := self.lead.state(earlier)) != "unknown":
                return state == "productive"
        return False

    def _continues(self, place: int) -> bool:
        """Whether a stop that began earlier ended less than `merge_gap` ago."""
        lead = self.lead
        restart = lead.times[place]
        for earlier in range(place - 1, -1, -1):
            state = lead.state(earlier)
            if state == "productive":
                restart = lead.times[earlier]
            elif state != "unknown" and (state == "planned" or lead.times[earlier] < lead.times[place]):
                return state in STOPPED and lead.times[place] - restart < self.settings.merge_gap
        return False


def _holds(times: list[float], first: float, last: float) -> bool:
    place = bisect_left(times, first)
    return place < len(times) and times[place] <= last
