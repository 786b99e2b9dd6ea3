"""From intervals to changes of state. Between its intervals, a machine is productive."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import accumulate, zip_longest
from typing import NamedTuple

from stream_al.inputs.logs.odd_rows import named_lines
from stream_al.inputs.records import Entry, Implied, Interval, Rejected
from stream_al.messages import ReportedState, StateEvent
from stream_al.names import fold, same_name
from stream_al.schedule import Schedule

log = logging.getLogger(__name__)

NEVER = datetime.max.replace(tzinfo=UTC)
LEAD_IN = timedelta(seconds=1)
# A gap between downtimes is not production if it is this long, and this many times the median of enough gaps.
LONG_GAP, UNUSUAL, ENOUGH = timedelta(hours=8), 50, 30

ScheduleOf = Callable[[str], Schedule]  # By stream.


class Period(NamedTuple):
    start: datetime
    end: datetime
    event: StateEvent
    entry: Interval


def changes(intervals: list[Interval], schedule_of: ScheduleOf) -> Iterator[Entry | Rejected]:
    """Each interval's own entry and the changes that its end implies, in order for each machine."""
    lines: defaultdict[str, list[Period]] = defaultdict(list)
    for entry in intervals:
        if isinstance(event := entry.event, StateEvent):
            lines[event.stream].append(Period(event.timestamp, entry.end or NEVER, event, entry))
    for stream, periods in lines.items():
        # Of two that start together, one of no length comes first; else the shorter lies within the longer.
        periods.sort(key=lambda period: (period.start, period.end > period.start, NEVER - period.end))
        silences = _silences(periods, schedule_of(stream))
        machines: defaultdict[str, list[Period]] = defaultdict(list)
        for period in periods:
            machines[fold(period.event.machine)].append(period)
        for rows in machines.values():
            own = []
            for period, later in zip_longest(rows, rows[1:]):
                if later and period.entry.may_be_mistyped and later.start < period.end:
                    problem = f"before the start, and line {later.entry.line} shows it is not the next day's"
                    yield Rejected(period.entry.line, f"end: {problem}")
                else:
                    own.append(period)
            if own[0].event.state != "productive":  # Else its first downtime would be no stop.
                yield _implied(own[0], periods[0].start - LEAD_IN)
            yield from _of_machine(_with_ends(own))
            for start, end in silences:
                yield _implied(own[0], start + LEAD_IN, "offline")
                yield _implied(own[0], end - LEAD_IN)


def _silences(periods: list[Period], schedule: Schedule) -> list[tuple[datetime, datetime]]:
    """The long gaps in which nobody kept the list of downtimes, as at night or on days off."""
    if not all(period.entry.is_stop for period in periods):
        return []
    ends = accumulate((period.start if period.end == NEVER else period.end for period in periods), max)
    gaps = [(end, later.start) for end, later in zip(ends, periods[1:], strict=False) if later.start > end]
    if len(gaps) < ENOUGH:
        return []
    usual = sorted(end - start for start, end in gaps)[len(gaps) // 2]
    limit = max(LONG_GAP, UNUSUAL * usual)
    silences, nights = [], list[tuple[datetime, datetime]]()
    for start, end in (gap for gap in gaps if gap[1] - gap[0] > limit):
        off = [
            (datetime.fromtimestamp(begins, UTC), datetime.fromtimestamp(ends, UTC))
            for begins, ends, kind in schedule.time_off(start.timestamp(), end.timestamp())
            if kind == "unscheduled"
        ]
        if end - start - sum((ends - begins for begins, ends in off), timedelta()) > limit:
            silences.append((start, end))
        else:  # In its scheduled hours, the line simply ran without a stop.
            nights += ((max(begins - LEAD_IN, start), min(ends + LEAD_IN, end)) for begins, ends in off)
    if silences:
        log.warning(
            "%d gaps of over %.0f hours between downtimes count as no data, not as production",
            *(len(silences), limit / timedelta(hours=1)),
        )
    return silences + [(start, end) for start, end in nights if end - start > 2 * LEAD_IN]


def _with_ends(periods: list[Period]) -> list[Period]:
    """In a list of only downtimes, the next row does not tell when a stop without an end was over."""
    unended = [period.entry.line for period in periods[:-1] if period.end == NEVER]
    if not unended or any(period.event.state == "productive" for period in periods):
        return periods
    log.warning(
        "machine %r: %d downtimes have no end, and count as stops of no length (%s)",
        *(periods[0].event.machine, len(unended), named_lines(unended)),
    )
    return [
        *(each._replace(end=each.start) if each.end == NEVER else each for each in periods[:-1]),
        periods[-1],
    ]


def _of_machine(periods: list[Period]) -> Iterator[Entry]:
    """Where intervals overlap, the one that began later holds, and then the other goes on.

    Between two rows of a list of downtimes, the machine restarts for no time, so that they are two stops.
    """
    running: list[Period] = []
    overlaps = []
    for period, following in zip_longest(periods, periods[1:]):
        yield from _ends_before(period.start, running)
        is_copy = bool(running) and _same(running[-1], period)
        # Rows that start together need no restart, which would look like a clock that stands still.
        if running and period.entry.is_stop and running[-1].start < period.start:
            yield _implied(running[-1], period.start)
        running = [other for other in running if period.start < other.end < NEVER]
        if running and running[-1].event.state != "productive" and not is_copy:
            overlaps.append(period.entry.line)
        running.append(period)
        is_covered = following and following.start == period.start and following.end < period.end
        # A covered row gets its label when it resumes. Here, the covering row would take that label.
        yield period.entry._replace(label=None) if is_covered and period.entry.is_stop else period.entry
    yield from _ends_before(NEVER, running)
    if overlaps:
        log.warning(
            "machine %r: %d intervals begin within an earlier one, which does not count meanwhile (%s)",
            *(periods[0].event.machine, len(overlaps), named_lines(overlaps)),
        )


def _same(one: Period, other: Period) -> bool:
    return one[:3] == other[:3] and same_name(one.entry.label or "", other.entry.label or "")


def _ends_before(time: datetime, running: list[Period]) -> Iterator[Entry]:
    # An interval of no length ends even if the next one begins at that time.
    while running and (running[-1].end < time or running[-1].start == running[-1].end == time):
        ended = running.pop()
        while running and running[-1].end <= ended.end:
            running.pop()
        if running:
            _, _, event, entry = running[-1]
            if entry.is_stop:
                yield _implied(ended, ended.end)
            yield Implied(entry.line, replace(event, timestamp=ended.end), entry.label)
        elif ended.event.state != "productive" or ended.event.planned:
            yield _implied(ended, ended.end)


def _implied(after: Period, time: datetime, state: ReportedState = "productive") -> Implied:
    old = after.event
    event = StateEvent(stream=old.stream, timestamp=time, machine=old.machine, state=state)
    event.planned = False if old.planned else None
    return Implied(after.entry.line, event, None)
