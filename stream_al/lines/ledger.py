"""The ledger of the lead's time, in which each second has one kind. Stops and periods are read from it."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.lines.booking import LONGEST, MOST_PAUSES, Booking, Kind
from stream_al.lines.machines.history import StateHistory
from stream_al.lines.periods import MOST_WITH_PRODUCTS, LeadSpan, shortened
from stream_al.lines.shutdowns import Shutdowns
from stream_al.messages import PeriodState

# By kind.
STATES: tuple[PeriodState, ...] = ("productive", "halted", "halted", "planned", "off", "no_data", "time_off")
SET_ASIDE = (Kind.PLANNED, Kind.OFF, Kind.TIME_OFF)


class Stoppage(NamedTuple):
    """The lead's halted time from one start to the next production."""

    start: float
    end: float  # Infinite while it goes on.
    pauses: tuple[LeadSpan, ...]
    marginal: bool  # It borders on planned time or time off.

    @property
    def paused(self) -> float:
        return sum(end - start for _, start, end, _ in self.pauses)

    @property
    def seconds(self) -> float:
        return round(self.end - self.start - self.paused, 3)

    def pieces(self) -> list[tuple[float, float]]:
        edges = [self.start, *(edge for pause in self.pauses for edge in pause[1:3]), self.end]
        return list(zip(edges[::2], edges[1::2], strict=True))


class Ledger:
    """`kinds[i]` holds from `starts[i]` until the next start. Entries after `now` are not yet trusted."""

    def __init__(self, lead: StateHistory, settings: StreamSettings, shutdowns: Shutdowns) -> None:
        self.starts, self.kinds = array("d"), array("B")
        self.now = -math.inf
        self.changed = math.inf  # The earliest time that has changed since the reader last reset this.
        self.first: float | None = None  # Where the first period began.
        self._lead, self._booking = lead, Booking(lead, settings, shutdowns)
        self.floor = -math.inf  # The time before this is final,
        self._settled: list[LeadSpan] = []  # and these are its periods since the last stop.
        self._products: list[tuple[float, str]] = []  # Each change.

    @property
    def due(self) -> float:
        """When the ledger may next change without a report of the lead."""
        return min(self._booking.due, self.start_after(self.now))

    @property
    def outdated_at(self) -> float:
        return self._booking.due

    def start_after(self, time: float) -> float:
        place = bisect_right(self.starts, time)
        return self.starts[place] if place < len(self.starts) else math.inf

    def advance(self, now: float) -> None:
        self.now = max(self.now, now)
        if self.now >= self._booking.due:
            self.rebook(self._lead.latest_until(self.now))

    def depends_on_others(self, since: float) -> bool:
        return self._booking.depends_on_others(since, self.now)

    def rebook(self, since: float) -> None:
        """The lead's reports have changed from this time on."""
        times, starts, kinds = self._lead.times, self.starts, self.kinds
        first = self._booking.first_needed(since)
        entries = list(self._booking.entries(first, self.now))
        # The entries up to this time stay. Their reports have not changed, or are gone.
        fixed = max(times[first] if first else self._lead.horizon, self.floor)
        place, known = bisect_right(starts, fixed), bisect_right(entries, (fixed, math.inf))
        entries[:known] = [(fixed, entries[known - 1][1])] if known and not place else []
        for old, new in zip(
            [*zip(starts[place:], kinds[place:], strict=True), None], [*entries, None], strict=False
        ):
            if old != new:
                self.changed = min(self.changed, *(each[0] for each in (old, new) if each))
                break
        starts[place:] = array("d", [start for start, _ in entries])
        kinds[place:] = array("B", [kind for _, kind in entries])
        if starts and self.floor == -math.inf:
            self.first = starts[len(starts) > 1 and starts[1] - starts[0] > LONGEST]

    def note_product(self, time: float, name: str, running_at: Callable[[float], str | None]) -> bool:
        """A machine has named a product. Returns whether that may have changed the line's."""
        products = self._products
        if products and products[-1][0] <= time and products[-1][1] == name:
            return False
        position = bisect_left(products, time, key=lambda change: change[0])
        later, products[position:] = products[position:], []  # A late report can change them.
        for at, former in [(time, None), *later]:
            running = running_at(at) or former
            if running and (not products or products[-1][1] != running):
                products.append((at, running))
        if changed := products[position:] != later:
            self.changed = min(self.changed, time)
        del products[:-MOST_WITH_PRODUCTS]
        return changed

    def stoppages(self, since: float, now: float) -> list[Stoppage]:
        """Those that reach to `since` or begin later, as of `now`. Of several with one start, the last."""
        starts, kinds, last = self.starts, self.kinds, bisect_right(self.starts, now) - 1
        place = max(bisect_left(starts, since) - 1, 0)
        while place and kinds[place] not in (Kind.PRODUCTIVE, Kind.HALTED):
            place -= 1
        found: dict[float, Stoppage] = {}
        stoppage, ended = None, 0
        for index in range(place, last + 1):
            if kinds[index] not in (Kind.HALTED, Kind.RESUMED):
                continue
            end = starts[index + 1] if index < last else math.inf
            borders = index < last and kinds[index + 1] in SET_ASIDE
            if kinds[index] == Kind.RESUMED and stoppage:
                between = (at for at in range(ended, index) if starts[at] < starts[at + 1])
                pauses = tuple((STATES[kinds[at]], starts[at], starts[at + 1], None) for at in between)
                stoppage = Stoppage(
                    stoppage.start, end, stoppage.pauses + pauses, stoppage.marginal or borders
                )
            else:
                stoppage = Stoppage(
                    starts[index], end, (), borders or (index > 0 and kinds[index - 1] in SET_ASIDE)
                )
            found[stoppage.start], ended = stoppage, index + 1
        return list(found.values())

    def periods(self, since: float, until: float) -> list[LeadSpan]:
        starts, products = self.starts, self._products
        spans = [span for span in self._settled if since <= span[1] and span[2] <= until]
        for index in range(max(bisect_right(starts, since) - 1, 0), bisect_left(starts, until)):
            start = max(starts[index], since)
            end = min(starts[index + 1], until) if index + 1 < len(starts) else until
            if end - start > LONGEST:
                continue
            first = bisect_right(products, start, key=lambda change: change[0]) if products else 0
            state, product = STATES[self.kinds[index]], products[first - 1][1] if first else None
            for time, name in products[first:]:
                if time >= end:
                    break
                spans.append((state, start, time, product))
                start, product = time, name
            spans.append((state, start, end, product))
        return shortened(span for span in spans if span[2] > span[1])

    def final_until(self, horizon: float) -> float | None:
        """The latest start before `horizon` at which no stop is cut in two."""
        last = bisect_left(self.starts, horizon) - 1
        for place in range(last, max(last - 2 * MOST_PAUSES - 2, -1), -1):
            if self.kinds[place] in (Kind.PRODUCTIVE, Kind.HALTED):
                return self.starts[place]
        return self.starts[last] if last > 0 else None

    def close(self, until: float, last_stop: float) -> None:
        """No report can change the time before `until` any more. `last_stop` began last in it."""
        self._settled, self.floor = self.periods(last_stop, until), until
        place = bisect_left(self.starts, until)
        del self.starts[:place], self.kinds[:place]
        del self._products[: max(bisect_right(self._products, until, key=lambda change: change[0]) - 1, 0)]

    def snapshot(self) -> Snapshot:
        moments = {"changed": self.changed, "floor": self.floor, "due": self._booking.due}
        return {
            "starts": np.array(self.starts),
            "kinds": np.array(self.kinds),
            "first": self.first,
            "tells_faults": self._booking.tells_faults,
            "settled": list(self._settled),
            "products": list(self._products),
        } | {name: time for name, time in moments.items() if math.isfinite(time)}

    def restore(self, snapshot: Snapshot, now: float | None) -> None:
        self.first, self.floor = snapshot.get("first"), snapshot.get("floor", -math.inf)
        self.now, self.changed = -math.inf if now is None else now, snapshot.get("changed", math.inf)
        self._settled = [tuple(span) for span in snapshot.get("settled", ())]
        self._products = [tuple(change) for change in snapshot.get("products", ())]
        self._booking.tells_faults = snapshot.get("tells_faults", False)
        if "starts" in snapshot:
            self.starts, self.kinds = (
                array("d", snapshot["starts"].tolist()),
                array("B", snapshot["kinds"].tolist()),
            )
            self._booking.due = snapshot.get("due", math.inf)
        else:
            self.rebook(-math.inf)
