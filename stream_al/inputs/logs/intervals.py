"""From intervals to changes of state. Between its intervals, a machine is productive."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate, islice, zip_longest
from typing import NamedTuple

from stream_al.inputs.logs.odd_rows import named_lines
from stream_al.inputs.records import Entry, Implied, Interval, Rejected
from stream_al.messages import FromInterval, ReportedState, StateEvent
from stream_al.names import fold, same_name
from stream_al.schedule import Schedule

log = logging.getLogger(__name__)

NEVER = datetime.max.replace(tzinfo=UTC)
# A gap between downtimes is not production if it is this long, and this many times the median of enough gaps.
LONG_GAP, UNUSUAL, ENOUGH = timedelta(hours=8), 50, 30

ScheduleOf = Callable[[str], Schedule]  # By stream.


class Period(NamedTuple):
    start: datetime
    end: datetime
    event: StateEvent
    entry: Interval


class _Covered(Entry):
    """A downtime that begins together with a shorter one."""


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
            own, mistyped = _without_mistyped(rows)
            yield from mistyped
            # The machine produces for no time before a downtime that follows no data, so that it is a stop.
            entries: list[Entry] = [_implied(own[0], end) for _, end in silences]
            if own[0].event.state != "productive":
                entries.append(_implied(own[0], periods[0].start))
            entries += _from_when_they_count(list(_of_machine(_with_ends(own))))
            entries += (_implied(own[0], start, "offline") for start, _ in silences)
            plain = FromInterval(lists_downtimes=all(each.event.state != "productive" for each in own))
            for _, change, _ in entries:
                if isinstance(change, StateEvent):
                    change.interval = change.interval or plain
            yield from sorted(entries, key=lambda entry: entry.event.timestamp or NEVER)


def _without_mistyped(rows: list[Period]) -> tuple[list[Period], list[Rejected]]:
    """An end a little before its start is the next day's, unless a later row begins in that time."""
    kept, rejected = [], []
    for number, row in enumerate(rows):
        later = (each for each in islice(rows, number + 1, None) if each.start > row.start)
        if row.entry.may_be_mistyped and (other := next(later, None)) and other.start < row.end:
            problem = f"before the start, and line {other.entry.line} begins before that time on the next day"
            rejected.append(Rejected(row.entry.line, f"end: {problem}"))
        else:
            kept.append(row)
    if lines := [row.entry.line for row in kept if row.entry.may_be_mistyped]:
        problem = "the end is before the start, so it is taken as the next day's: over 12 hours"
        log.warning("%s: %s", named_lines(lines), problem)
    return kept, rejected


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
    silences = []
    for start, end in (gap for gap in gaps if gap[1] - gap[0] > limit):
        off = schedule.time_off(start.timestamp(), end.timestamp())
        unscheduled = sum(ends - begins for begins, ends, kind in off if kind == "unscheduled")
        if end - start - timedelta(seconds=unscheduled) > limit:  # Else its working hours just had no stops.
            silences.append((start, end))
    if silences:
        log.warning(
            "%d gaps of over %.0f hours between downtimes count as no data, not as production",
            *(len(silences), limit / timedelta(hours=1)),
        )
    return silences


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
    A row that goes on says since when it was interrupted, so that it remains one.
    """
    running: list[Period] = []
    overlaps, copies = [], []
    interrupted: dict[int, float] = {}  # By a row's `id`, when another last took its place.
    for period, following in zip_longest(periods, periods[1:]):
        yield from _ends_before(period.start, running, interrupted)
        is_copy = bool(running) and _same(running[-1], period)
        # Rows that start together need no restart, which would look like a clock that stands still.
        if running and period.entry.is_stop and running[-1].start < period.start:
            yield _implied(running[-1], period.start)
            interrupted[id(running[-1])] = period.start.timestamp()
        running = [other for other in running if period.start < other.end < NEVER]
        if is_copy:
            copies.append(period.entry.line)
        elif running and running[-1].event.state != "productive":
            overlaps.append(period.entry.line)
        running.append(period)
        is_covered = following and following.start == period.start and following.end < period.end
        # A covered row gets its label when it resumes. Here, the covering row would take that label.
        is_hidden = is_covered and period.entry.is_stop
        yield _Covered(period.entry.line, period.event, None) if is_hidden else period.entry
    yield from _ends_before(NEVER, running, interrupted)
    if copies:
        log.warning("%s: the same as an earlier row, so counted as a repeat", named_lines(copies))
    if overlaps:
        log.warning(
            "machine %r: %d intervals begin within an earlier one, which does not count meanwhile (%s)",
            *(periods[0].event.machine, len(overlaps), named_lines(overlaps)),
        )


def _from_when_they_count(entries: list[Entry]) -> list[Entry]:
    """Move each covered row to the time at which it resumes. At its start, it would count as a repeat."""
    moved: list[Entry | None] = list(entries)
    covered: dict[int, int] = {}  # By a row's line, its position.
    for position, entry in enumerate(entries):
        if type(entry) is _Covered:
            covered[entry.line] = position
        elif entry.line in covered and isinstance(entry.event, StateEvent) and entry.event.interval:
            moved[covered.pop(entry.line)], moved[position] = None, Entry(*entry)
    return [entry for entry in moved if entry]


def _same(one: Period, other: Period) -> bool:
    return one[:3] == other[:3] and same_name(one.entry.label or "", other.entry.label or "")


def _ends_before(time: datetime, running: list[Period], interrupted: dict[int, float]) -> Iterator[Entry]:
    # An interval of no length ends even if the next one begins at that time.
    while running and (running[-1].end < time or running[-1].start == running[-1].end == time):
        ended = running.pop()
        while running and running[-1].end <= ended.end:
            running.pop()
        if running:
            _, _, event, entry = running[-1]
            resumed = event.at(ended.end)
            if entry.is_stop:
                yield _implied(ended, ended.end)
                resumed.interval = FromInterval(True, interrupted.get(id(running[-1])))
            yield Implied(entry.line, resumed, entry.label)
        elif ended.event.state != "productive" or ended.event.planned:
            yield _implied(ended, ended.end)


def _implied(after: Period, time: datetime, state: ReportedState = "productive") -> Implied:
    old = after.event
    event = StateEvent(stream=old.stream, timestamp=time, machine=old.machine, state=state)
    event.planned = False if old.planned else None
    return Implied(after.entry.line, event, None)
