"""Logs of machine states that were exported newest first, machine by machine, or as intervals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import accumulate, chain, islice, pairwise

from stream_al.inputs.logs.intervals import ScheduleOf, changes
from stream_al.inputs.records import Entry, Interval, Rejected
from stream_al.inputs.values.times import EPOCH
from stream_al.messages import StateEvent
from stream_al.schedule import Schedule

SAMPLE = 5_000
LATE, MANY = timedelta(minutes=5), 0.3
FAR_APART, FEW = timedelta(days=90), 0.05


def in_time_order(
    entries: Iterable[Entry | Rejected], schedule_of: ScheduleOf = lambda _: Schedule()
) -> Iterator[Entry | Rejected]:
    """A log in its order of arrival streams through as it is. One in another order is sorted in memory."""
    entries = iter(entries)
    sample = list(islice(entries, 50))
    if not _reports(sample) and any(isinstance(entry, Entry) for entry in sample):
        yield from chain(sample, entries)
        return
    sample += islice(entries, SAMPLE - len(sample))
    has_intervals, more = any(isinstance(entry, Interval) for entry in sample), len(sample) == SAMPLE
    if not has_intervals and not any(_out_of_order(line, more=more) for line in _reports(sample).values()):
        # Past the sample, the line's own clock refuses such times.
        yield from chain(_without_strays(sample, more=more), entries)
        return
    everything = _without_strays([*sample, *entries], more=False)
    if has_intervals:
        intervals = [entry for entry in everything if isinstance(entry, Interval)]
        everything = [
            *changes(intervals, schedule_of),
            *(each for each in everything if not isinstance(each, Interval)),
        ]
    elif is_newest_first(sample):
        everything.reverse()  # So that reports of one instant keep their true order.
    yield from sorted(everything, key=_time)


def _without_strays(entries: list[Entry | Rejected], *, more: bool) -> list[Entry | Rejected]:
    """Reject a few rows that lie far from all others: the months between would count as production."""
    reasons: dict[int, str] = {}
    for stream, reports in _reports(entries).items():
        ordered = sorted(reports, key=lambda report: report.timestamp)
        few = max(FEW * len(ordered), min(3, len(ordered) // 6))
        for count, (before, after) in enumerate(pairwise(ordered), 1):
            if (gap := after.timestamp - before.timestamp) <= FAR_APART:
                continue
            if count <= few or before.timestamp.year == EPOCH.year:  # A clock that was never set.
                strays = ordered[:count]
            elif len(ordered) - count <= few and not (more and reports[-1].timestamp >= after.timestamp):
                strays = ordered[count:]
            else:
                continue
            problem = f"lies at least {gap.days} days from the other rows of {stream!r}; check its year"
            reasons |= {id(stray): f"timestamp: {stray.timestamp.date()} {problem}" for stray in strays}
    return [
        Rejected(entry.line, reason)
        if isinstance(entry, Entry) and (reason := reasons.get(id(entry.event)))
        else entry
        for entry in entries
    ]


def is_newest_first(entries: list[Entry | Rejected]) -> bool:
    events = (entry.event for entry in entries if isinstance(entry, Entry))
    times = [(event.stream, event.timestamp) for event in events if event.timestamp]
    times.sort(key=lambda pair: pair[0])
    steps = [(a, b) for (one, a), (other, b) in pairwise(times) if one == other]
    return sum(a > b for a, b in steps) > sum(a < b for a, b in steps)


def _reports(entries: list[Entry | Rejected]) -> dict[str, list[StateEvent]]:
    lines = defaultdict(list)
    for entry in entries:
        if isinstance(entry, Entry) and isinstance(entry.event, StateEvent):
            lines[entry.event.stream].append(entry.event)
    return lines


def _out_of_order(reports: list[StateEvent], *, more: bool) -> bool:
    if more and len(reports) > MANY * SAMPLE and len({report.machine for report in reports}) < 3:
        return True  # The other machines may come later in the file.
    times: list[datetime] = [report.timestamp for report in reports]
    # Time advances by the earlier of two neighbouring reports, so one wrong timestamp has no effect.
    reached = accumulate(map(min, pairwise(times)), max)
    late = sum(time < latest - LATE for time, latest in zip(times[1:], reached, strict=True))
    return late > MANY * len(times)


def _time(entry: Entry | Rejected) -> float:
    return entry.event.timestamp.timestamp() if isinstance(entry, Entry) and entry.event.timestamp else 0.0
