"""Which of the timeline's stoppages are cases, and what has been told of each."""

import math
from bisect import bisect_left, insort
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from stream_al.config import StreamSettings
from stream_al.lines.lead.timeline import LeadTimeline, Stoppage
from stream_al.lines.periods import LeadSpan

START = attrgetter("start")
WITHDRAWN = -1.0  # In place of a length.


class Told(NamedTuple):
    """A stop as it was last handed over."""

    start: float
    named: float  # The time in its id. A late report can move its start.
    seconds: float = math.inf  # Infinite while it goes on.
    paused: float = 0.0
    has_periods: bool = True  # Else the next stop carries them.

    @property
    def end(self) -> float:
        return self.start + max(self.seconds, 0) + self.paused

    @property
    def withdrawn(self) -> bool:
        return self.seconds == WITHDRAWN

    @property
    def duration(self) -> float | None:
        return None if self.seconds == math.inf else max(self.seconds, 0.0)

    def is_in(self, stoppage: Stoppage) -> bool:
        """Whether they overlap. If it was still running, how long it lasted is not known."""
        start, end = stoppage.start, stoppage.end
        return self.start == start or start < self.start < end or self.start < start < self.end < math.inf


class Change(NamedTuple):
    """A stop that is to be handed over, for the first time or again."""

    told: Told
    former: Told | None
    stoppage: Stoppage | None  # None if it is withdrawn.
    new_periods: bool


@dataclass(slots=True)
class HandedOver:
    stops: list[Told] = field(default_factory=list)
    open_from: float = math.inf  # The start of the first stop that waits, or has yet to end.


class Stoppages:
    """Each is first handed over when its wait is over, and again whenever the timeline has it otherwise."""

    def __init__(self, timeline: LeadTimeline, handed_over: HandedOver, settings: StreamSettings) -> None:
        self.due = -math.inf  # When `take` next has something to do, if the timeline stays as it is.
        self.handed_over, self._told = handed_over, handed_over.stops
        self._timeline, self._settings = timeline, settings

    @property
    def unsettled_from(self) -> float:
        """The earliest time of which more may have to be told."""
        return min(self.handed_over.open_from, self._timeline.changed)

    @property
    def last_start(self) -> float:
        return self._start_before(math.inf)

    def has_news(self, now: float) -> bool:
        """Whether `take` would give anything if no more reports were to come."""
        return bool(self._changes(now, final=True)[0])

    def take(self, now: float, *, final: bool) -> list[Change]:
        """In order of time. `final` ends all waits."""
        told = self._told
        changes, self.due, self.handed_over.open_from = self._changes(now, final=final)
        self._timeline.changed = math.inf
        for new, former, *_ in changes:
            if former:
                del told[told.index(former, bisect_left(told, former.start, key=START))]
            if new.has_periods or not new.withdrawn:
                insort(told, new)
        return changes

    def periods(self, stop: Told) -> list[LeadSpan]:
        """From the stop before to this one."""
        return self._timeline.periods(self._start_before(stop.start), stop.start) if stop.has_periods else []

    def running(self, now: float) -> list[tuple[float, Stoppage]]:
        """The stop that was handed over and has not ended, as it is by now, with the time in its id."""
        found = {each.start: each for each in self._timeline.stoppages(self.handed_over.open_from, now)}
        return [
            (told.named, stoppage._replace(end=min(stoppage.end, now)))
            for told in self._told
            if told.seconds == math.inf and (stoppage := found.get(told.start))
        ]

    def disown(self, start: float) -> None:
        """This stop has not become a case after all."""
        place = bisect_left(self._told, start, key=START)
        if place < len(self._told):
            self._told[place] = self._told[place]._replace(has_periods=False)

    def close(self, horizon: float) -> None:
        """Forget what no report can change any more."""
        until = self._timeline.final_until(min(horizon, self.unsettled_from))
        if until is not None:
            self._timeline.close(until, self._start_before(until))
            del self._told[: bisect_left(self._told, until, key=START)]

    def _start_before(self, time: float) -> float:
        """That of the stop after whose periods the next ones begin."""
        place = bisect_left(self._told, time, key=START) - 1
        while place >= 0 and not self._told[place].has_periods:
            place -= 1
        return self._told[place].start if place >= 0 else -math.inf

    def _changes(self, now: float, *, final: bool) -> tuple[list[Change], float, float]:
        """Also returns the new `due` and `open_from`."""
        timeline, settings = self._timeline, self._settings
        changes: list[Change] = []
        changed = max(timeline.changed, timeline.floor)
        # The timeline's later entries are read once the line's time has reached them.
        due = open_from = timeline.start_after(now)
        for stoppage, former in self._pairs(now):
            if stoppage:
                start, seconds = stoppage.start, stoppage.seconds
                waits_until = start + stoppage.paused + settings.min_stop + settings.wait
                if not (final or former or waits_until <= now):
                    due, open_from = min(due, waits_until), min(open_from, start)
                    continue
                may_merge_until = stoppage.end + settings.merge_gap
                if not (final or may_merge_until <= now or (former and former.seconds == seconds)):
                    due, seconds = min(due, may_merge_until), math.inf
                open_from = min(open_from, start if seconds == math.inf else math.inf)
                named, has_periods = (former.named, former.has_periods) if former else (start, True)
                new = Told(start, named, seconds, stoppage.paused, has_periods)
            elif former:
                # One that a wrong clock had put in the future gives its periods back.
                new = former._replace(
                    seconds=WITHDRAWN, paused=0.0, has_periods=former.has_periods and former.start <= now
                )
            if not former or (former.start, former.has_periods) != (new.start, new.has_periods):
                changed = min(changed, (former or new).start - 1e-4, new.start - 1e-4)
            if new != former or new.start > changed:
                changes.append(Change(new, former, stoppage, new_periods=new.start > changed))
        return changes, due, open_from

    def _pairs(self, now: float) -> list[tuple[Stoppage | None, Told | None]]:
        """The stoppages that may have changed, each with the stop that it was told as, in order of time."""
        since = self.unsettled_from
        if since == math.inf:
            return []
        place = bisect_left(self._told, since, key=START)
        if place and self._told[place - 1].end > since:
            since = self._told[place - 1].start
        stoppages = self._timeline.stoppages(since, now)
        told = self._told[bisect_left(self._told, min([since, *map(START, stoppages[:1])]), key=START) :]
        stoppages = list(filter(self._counts, stoppages))
        starts = set(map(START, stoppages))
        by_name = {each.named: each for each in told if each.named in starts}
        rest = [each for each in told if each.named not in starts]
        pairs: list[tuple[Stoppage | None, Told | None]] = []
        for stoppage in stoppages:
            former = by_name.get(stoppage.start)
            if not former and (former := next((each for each in rest if each.is_in(stoppage)), None)):
                rest.remove(former)
            pairs.append((stoppage, former))
        pairs += ((None, each) for each in rest)
        return sorted(pairs, key=lambda pair: START(pair[0] or pair[1]))

    def _counts(self, stoppage: Stoppage) -> bool:
        """A state and the planned flag come apart, so a moment's halt beside planned time is no stop."""
        seconds = stoppage.seconds
        return seconds >= self._settings.min_stop and not (
            stoppage.marginal and seconds <= self._settings.wait
        )
