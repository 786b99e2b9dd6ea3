"""When the lead produced, stood still or had planned time. Reports need it for the availability.

Each stop's verdict carries the periods since the stop before, and the status those since the latest.
Both topics are compacted, so the whole time stays on record.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable

from stream_al.arrays import Snapshot
from stream_al.lines.source import LineSource
from stream_al.messages import Period, PeriodState, StateEvent, moment

LeadSpan = tuple[PeriodState, float, float, str | None]  # A state, its start and end, and the product.

MOST_PERIODS = 32  # In one message, unless they are of many products.
MOST_WITH_PRODUCTS = 400
UNSETTLED = 24  # The lead's latest reports, which a late one may still change. The line keeps twice as many.
DAY = 86400
LONGEST = 366 * DAY  # Seconds. Only a wrong clock makes a longer period.
STATES: dict[str, PeriodState | None] = {"productive": "productive", "planned": "planned", "unknown": None}


class LeadPeriods:
    def __init__(self, line: LineSource) -> None:
        self.first: float | None = None  # Where the first period began.
        self._line = line
        self._until = -math.inf  # The time before this is in `_settled`, or has been given out.
        self._settled: list[LeadSpan] = []
        self._products: list[tuple[float, str]] = []  # Each change, from the one in force at `_until`.
        self._interrupted = False

    def follow(self, event: StateEvent) -> None:
        """Call after the line has taken the report."""
        if event.product is not None:
            self._note_product(event)
        times = self._line.lead.times
        if len(times) > 2 * UNSETTLED and times[-2 * UNSETTLED] > self._until and self._line.time is not None:
            self._settle(min(times[-UNSETTLED], self._line.time))

    def take(self, until: float) -> list[LeadSpan] | None:
        """The periods up to a stop's start, which are given out only once."""
        self._settle(until)
        taken, self._settled = self._settled, []
        return taken or None

    def latest(self) -> list[Period]:
        """Those that no stop has taken. One that goes on has no end, so that it does not change with time."""
        last = self._line.lead.latest_until(self._line.latest_trusted)
        if last == -math.inf:
            return []
        now = self._line.time or -math.inf
        spans = _joined([*self._settled, *self._spans(max(now, last) + 1e-3)])
        if spans and now < last and spans[-1][1] < last < spans[-1][2]:
            # The line's time waits for a second machine. This cut shows that the period has lasted so long.
            state, start, end, name = spans.pop()
            spans += (state, start, last, name), (state, last, end, name)
        return [
            as_period(state, start, None if end > max(now, last) else end, name)
            for state, start, end, name in spans
        ]

    def interrupt(self) -> None:
        """Nothing is known from now until the lead's next report, as after the end of an imported file."""
        if self._line.time is not None:
            self._settle(self._line.time)
            self._interrupted = True

    def snapshot(self) -> Snapshot:
        return {
            "first": self.first,
            "until": None if self._until == -math.inf else self._until,
            "settled": list(self._settled),
            "products": list(self._products),
            "interrupted": self._interrupted,
        }

    def restore(self, snapshot: Snapshot | None) -> None:
        """Earlier releases saved none. Then the periods begin with the reports that the line still holds."""
        snapshot = snapshot or LeadPeriods(self._line).snapshot()
        self.first, self._interrupted = snapshot["first"], snapshot["interrupted"]
        self._until = -math.inf if snapshot["until"] is None else snapshot["until"]
        self._settled = [tuple(span) for span in snapshot["settled"]]
        self._products = [tuple(change) for change in snapshot["products"]]

    def _note_product(self, event: StateEvent) -> None:
        """The line says which product runs, as it does for a stop."""
        products, time = self._products, round(event.timestamp.timestamp() * 1e6) // 1000 / 1000
        if products and products[-1][0] <= time and products[-1][1] == event.product:
            return
        position = bisect_left(products, time, key=lambda change: change[0])
        later, products[position:] = products[position:], []  # A late report can change them.
        for at, former in [(time, None), *later]:
            name = self._line.product(at) or former
            if name and (not products or products[-1][1] != name):
                products.append((at, name))
        del products[:-MOST_WITH_PRODUCTS]

    def _settle(self, until: float) -> None:
        if self._until > max(self._line.time or until, until) + DAY:  # The line's clock has leapt back.
            self._until = until
        if until <= self._until:
            return
        self._settled = _joined([*self._settled, *(spans := self._spans(until))])
        if spans:
            self.first, self._interrupted = self.first or spans[0][1], False
        self._until = until
        del self._products[: max(bisect_right(self._products, until, key=lambda change: change[0]) - 1, 0)]

    def _spans(self, until: float) -> list[LeadSpan]:
        lead, spans = self._line.lead, list[LeadSpan]()
        times = lead.times
        first = bisect_right(times, self._until) - (not self._interrupted)
        for index in range(max(first, 0), bisect_right(times, until)):
            start = max(times[index], self._until)
            end = min(times[index + 1], until) if index + 1 < len(times) else until
            if (state := STATES.get(lead.state(index), "halted")) is None or end - start > LONGEST:
                continue
            product = None
            for time, name in self._products:
                if start < time < end:
                    spans.append((state, start, time, product))
                    start = time
                product = name if time <= start else product
            if end > start:
                spans.append((state, start, end, product))
        return spans


def as_period(state: PeriodState, start: float, end: float | None, product: str | None) -> Period:
    return Period(state=state, start=moment(start), end=None if end is None else moment(end), product=product)


def _joined(spans: Iterable[LeadSpan]) -> list[LeadSpan]:
    """Neighbours that are alike become one. If too many remain, some are sorted by state and product.

    That keeps their totals, and loses only their order.
    """
    joined: list[LeadSpan] = []
    for state, start, end, product in spans:
        if joined and (joined[-1][0], joined[-1][2], joined[-1][3]) == (state, start, product):
            start = joined.pop()[1]
        joined.append((state, start, end, product))
    size = MOST_PERIODS // 2
    while len(joined) > MOST_PERIODS:
        # The stretch that takes the least time, so that little of it can move to another shift.
        stretches = (
            (joined[n + size - 1][2] - joined[n][1], n)
            for n in range(len(joined) - size)
            if len({(span[0], span[3]) for span in joined[n : n + size]}) <= size // 2
        )
        if shortest := min(stretches, default=None):
            first = shortest[1]
            joined[first : first + size] = _sorted(joined[first : first + size])
        elif len(joined) > MOST_WITH_PRODUCTS:  # No product is better than a wrong one.
            joined[:size] = _sorted([(state, start, end, None) for state, start, end, _ in joined[:size]])
        else:
            break
    return joined


def _sorted(spans: list[LeadSpan]) -> list[LeadSpan]:
    totals = Counter[tuple[PeriodState, str | None]]()
    for state, start, end, product in spans:
        totals[state, product] += round((end - start) * 1000)
    start = spans[0][1]
    return [
        (state, start, start := start + milliseconds / 1000, product)
        for (state, product), milliseconds in totals.items()
    ]
