"""Which of the lead machine's stops are cases, and when each ends."""

import math
from bisect import bisect_left, insort
from dataclasses import dataclass, field

from stream_al.config import StreamSettings
from stream_al.features.line.history import STOPPED, History


@dataclass(slots=True)
class Stoppages:
    """Stops by their start. Each is judged only when its wait is over, on all the reports in by then."""

    lead: History
    settings: StreamSettings
    waiting: list[float] = field(default_factory=list)
    handed_over: list[float] = field(default_factory=list)
    unfinished: list[float] = field(default_factory=list)

    def notice(self, changed: range) -> None:
        """Let every new stop among these reports wait."""
        for place in changed:
            start = self.lead.times[place]
            if self._running_since(place) is not None and not _holds(self.waiting, start, start):
                insort(self.waiting, start)

    def due(self) -> float:
        """The line's time at which the first waiting stop can be judged."""
        return self._verdict_time(self.waiting[0]) if self.waiting else math.inf

    def take(self) -> float | None:
        """End the first waiting stop's wait; return its start if it is a case."""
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
        return start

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

    def _verdict_time(self, start: float) -> float:
        settings = self.settings
        if not settings.min_stop:
            return start + settings.wait
        end, _ = self.end(start)
        long_enough = start + settings.min_stop
        return settings.wait + (long_enough if end >= long_enough else end + settings.merge_gap)

    def _place(self, start: float) -> int | None:
        """The report that stopped the lead at this time."""
        times = self.lead.times
        place = bisect_left(times, start)
        while place < len(times) and times[place] == start:
            if self._running_since(place) is not None:
                return place
            place += 1
        return None

    def _running_since(self, place: int) -> int | None:
        """If this report stops a running lead: the place of the last report that it ran."""
        if self.lead.state(place) not in STOPPED:
            return None
        for earlier in range(place - 1, -1, -1):
            if (state := self.lead.state(earlier)) != "unknown":
                return earlier if state == "productive" else None
        return None

    def _continues(self, place: int) -> bool:
        """Whether the stop before this one ended less than `merge_gap` ago."""
        lead = self.lead
        restart = lead.times[place]
        for earlier in range(place - 1, -1, -1):
            state = lead.state(earlier)
            if state == "productive":
                restart = lead.times[earlier]
            elif state != "unknown":
                return state in STOPPED and lead.times[place] - restart < self.settings.merge_gap
        return False


def _holds(times: list[float], first: float, last: float) -> bool:
    place = bisect_left(times, first)
    return place < len(times) and times[place] <= last
