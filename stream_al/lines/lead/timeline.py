"""The lead's timeline, in which each second has one kind. Stops and periods are read from it."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import zip_longest
from operator import itemgetter
from typing import NamedTuple

from stream_al.lines.periods import IMPLIED, MOST_WITH_PRODUCTS, LeadSpan, SpanState, shortened

LONGEST = 366 * 86400.0  # Only a wrong clock makes a state last longer.
MOST_PAUSES = 24  # In one stop.
TIME = itemgetter(0)


class Kind(IntEnum):
    PRODUCTIVE = 0
    HALTED = 1
    RESUMED = 2  # Halted, and the halt before the pause goes on.
    PLANNED = 3
    OFF = 4
    NO_DATA = 5
    TIME_OFF = 6  # Halted in a break or outside the schedule, which a later report may have otherwise.


# By kind.
STATES: tuple[SpanState, ...] = ("productive", "halted", "halted", "planned", "off", "no_data", "time_off")
SET_ASIDE = (Kind.PLANNED, Kind.OFF, Kind.TIME_OFF)


class Stoppage(NamedTuple):
    """The lead's halted time from one start to the next production."""

    start: float
    end: float  # Infinite while it goes on.
    pauses: tuple[LeadSpan, ...]
    marginal: bool  # It borders on planned time or time off.

    @property
    def paused(self) -> float:
        return sum(end - start for _, start, end, _ in self.pauses) if self.pauses else 0.0

    @property
    def seconds(self) -> float:
        return round(self.end - self.start - self.paused, 3)

    def pieces(self) -> list[tuple[float, float]]:
        edges = [self.start, *(edge for pause in self.pauses for edge in pause[1:3]), self.end]
        return list(zip(edges[::2], edges[1::2], strict=True))


@dataclass(slots=True)
class LeadTimeline:
    """`kinds[i]` holds from `starts[i]` until the next start."""

    starts: list[float] = field(default_factory=list)
    kinds: list[Kind] = field(default_factory=list)
    changed: float = math.inf  # The earliest time that has changed since the reader last reset this.
    outdated_at: float = math.inf  # From this time on, the latest entries may be others with no new report.
    tells_faults: bool = False  # Else the lead has sent only a run signal, which is off in every stop.
    first: float | None = None  # Where the first period began.
    floor: float = -math.inf  # The time before this is final,
    settled: list[LeadSpan] = field(default_factory=list)  # and these are its periods since the last stop.
    products: list[tuple[float, str]] = field(default_factory=list)  # Each change.
    listed: tuple[float, float] = math.inf, -math.inf  # The time that a list of downtimes covers.
    # When a row of such a list went on, and when another row had interrupted it.
    interrupted: dict[float, float] = field(default_factory=dict)

    def start_after(self, time: float) -> float:
        place = bisect_right(self.starts, time)
        return self.starts[place] if place < len(self.starts) else math.inf

    def replace(self, after: float, entries: list[tuple[float, Kind]]) -> None:
        """Those of `entries` that begin after this time take the place of the present ones."""
        starts, kinds, fixed = self.starts, self.kinds, max(after, self.floor)
        place, known = bisect_right(starts, fixed), bisect_right(entries, fixed, key=TIME)
        entries[:known] = [(fixed, entries[known - 1][1])] if known and not place else []
        for old, new in zip_longest(zip(starts[place:], kinds[place:], strict=True), entries):
            if old != new:
                self.changed = min(self.changed, (old or new)[0], (new or old)[0])
                break
        starts[place:], kinds[place:] = [start for start, _ in entries], [kind for _, kind in entries]
        if starts and self.floor == -math.inf:
            self.first = starts[len(starts) > 1 and starts[1] - starts[0] > LONGEST]

    def note_product(self, time: float, name: str, running_at: Callable[[float], str | None]) -> None:
        """A machine has named a product, which may change the line's."""
        products = self.products
        if products and products[-1][0] <= time and products[-1][1] == name:
            return
        position = bisect_left(products, time, key=TIME)
        later, products[position:] = products[position:], []  # A late report can change them.
        for at, former in [(time, None), *later]:
            running = running_at(at) or former
            if running and (not products or products[-1][1] != running):
                products.append((at, running))
        if products[position:] != later:
            self.changed = min(self.changed, time)
        del products[:-MOST_WITH_PRODUCTS]

    def stoppages(self, since: float, now: float) -> list[Stoppage]:
        """Those that reach to `since` or begin later, as of `now`. Of several with one start, the last."""
        starts, kinds, last = self.starts, self.kinds, bisect_right(self.starts, now) - 1
        found: dict[float, Stoppage] = {}
        stoppage, ended = None, 0
        before_restart: dict[float, Stoppage] = {}  # By the time at which the lead produced again.
        interrupted = None  # The stoppage that the next halt continues.
        for index in range(self._first_entry(since), last + 1):
            kind, start = kinds[index], starts[index]
            if kind is Kind.PRODUCTIVE and self.interrupted:
                if stoppage:
                    before_restart.setdefault(start, stoppage)
                stoppage, interrupted = None, before_restart.get(self.interrupted.get(start, math.nan))
            if kind is not Kind.HALTED and kind is not Kind.RESUMED:
                continue
            end = starts[index + 1] if index < last else math.inf
            borders = index < last and kinds[index + 1] in SET_ASIDE
            if interrupted and start < end:
                pause: LeadSpan = "halted", interrupted.end, start, None
                pauses: tuple[LeadSpan, ...] = (pause,) if interrupted.end < start else ()
                stoppage, interrupted = (
                    interrupted._replace(end=end, pauses=interrupted.pauses + pauses),
                    None,
                )
            elif kind is Kind.RESUMED and stoppage:
                between = (at for at in range(ended, index) if starts[at] < starts[at + 1])
                pauses = tuple((STATES[kinds[at]], starts[at], starts[at + 1], None) for at in between)
                stoppage = Stoppage(
                    stoppage.start, end, stoppage.pauses + pauses, stoppage.marginal or borders
                )
            else:
                stoppage = Stoppage(start, end, (), borders or (index > 0 and kinds[index - 1] in SET_ASIDE))
            found[stoppage.start], ended = stoppage, index + 1
        return list(found.values())

    def _first_entry(self, since: float) -> int:
        """The last one before this time at which no stop is cut in two."""
        starts, place = self.starts, max(bisect_left(self.starts, since) - 1, 0)
        begins = (Kind.PRODUCTIVE,) if self.interrupted else (Kind.PRODUCTIVE, Kind.HALTED)
        while place and self.kinds[place] not in begins:
            place -= 1
        if place and (cut := [at for until, at in self.interrupted.items() if at <= starts[place] <= until]):
            return self._first_entry(min(cut))
        return place

    def periods(self, since: float, until: float) -> list[LeadSpan]:
        starts, products = self.starts, self.products
        spans = [span for span in self.settled if since <= span[1] and span[2] <= until]
        for index in range(max(bisect_right(starts, since) - 1, 0), bisect_left(starts, until)):
            start = max(starts[index], since)
            end = min(starts[index + 1], until) if index + 1 < len(starts) else until
            if end - start > LONGEST:
                continue
            first = bisect_right(products, start, key=TIME) if products else 0
            state, product = STATES[self.kinds[index]], products[first - 1][1] if first else None
            if self.listed[0] <= start <= self.listed[1]:
                # The time after the list's last row is no gap between its rows.
                state = (
                    IMPLIED.get(state, state) if state == "productive" or start < self.listed[1] else state
                )
            for time, name in products[first:]:
                if time >= end:
                    break
                spans.append((state, start, time, product))
                start, product = time, name
            spans.append((state, start, end, product))
        return shortened(span for span in spans if span[2] > span[1])

    def final_until(self, horizon: float) -> float | None:
        """The latest start before `horizon` at which no stop is cut in two."""
        if self.interrupted and (place := self._first_entry(horizon)):
            return self.starts[place]
        last = bisect_left(self.starts, horizon) - 1
        for place in range(last, max(last - 2 * MOST_PAUSES - 2, -1), -1):
            if self.kinds[place] in (Kind.PRODUCTIVE, Kind.HALTED):
                return self.starts[place]
        return self.starts[last] if last > 0 else None

    def close(self, until: float, last_stop: float) -> None:
        """No report can change the time before `until` any more. `last_stop` began last in it."""
        self.settled, self.floor = self.periods(last_stop, until), until
        place = bisect_left(self.starts, until)
        del self.starts[:place], self.kinds[:place]
        del self.products[: max(bisect_right(self.products, until, key=TIME) - 1, 0)]
        self.interrupted = {resumed: at for resumed, at in self.interrupted.items() if at >= until}
