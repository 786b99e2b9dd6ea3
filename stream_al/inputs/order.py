"""Logs of machine states that were exported newest first, machine by machine, or as intervals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import accumulate, chain, islice, pairwise

from stream_al.inputs.intervals import changes
from stream_al.inputs.records import Entry, Interval, Rejected
from stream_al.messages import StateEvent

SAMPLE = 5_000
LATE, MANY = timedelta(minutes=5), 0.3


def in_time_order(entries: Iterable[Entry | Rejected]) -> Iterator[Entry | Rejected]:
    """A log in its order of arrival streams through as it is. One in another order is sorted in memory."""
    entries = iter(entries)
    sample = list(islice(entries, 50))
    if not _reports(sample) and any(isinstance(entry, Entry) for entry in sample):
        yield from chain(sample, entries)
        return
    sample += islice(entries, SAMPLE - len(sample))
    if any(isinstance(entry, Interval) for entry in sample):
        everything = [*sample, *entries]
        others = [entry for entry in everything if not isinstance(entry, Interval)]
        intervals = [entry for entry in everything if isinstance(entry, Interval)]
        yield from sorted([*changes(intervals), *others], key=_time)
        return
    lines = _reports(sample).values()
    if not any(_out_of_order(reports, more=len(sample) == SAMPLE) for reports in lines):
        yield from chain(sample, entries)
        return
    everything = [*sample, *entries]
    if is_newest_first(sample):
        everything.reverse()  # So that reports of one instant keep their true order.
    yield from sorted(everything, key=_time)


def is_newest_first(entries: list[Entry | Rejected]) -> bool:
    events = (entry.event for entry in entries if isinstance(entry, Entry))
    times = sorted(
        ((event.stream, event.timestamp) for event in events if event.timestamp), key=lambda pair: pair[0]
    )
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
    return sum(time < latest - LATE for time, latest in zip(times[1:], reached, strict=True)) > MANY * len(
        times
    )


def _time(entry: Entry | Rejected) -> float:
    return entry.event.timestamp.timestamp() if isinstance(entry, Entry) and entry.event.timestamp else 0.0
