"""Whether a line that reports only changes was quiet, or its feed was dead. Only what follows can tell.

Machines that were merely quiet go on from the states that they had. After an outage, they repeat a state
or make an unusual change, because the changes in between are missing.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from heapq import nlargest
from itertools import pairwise
from typing import NamedTuple

from stream_al.lines.machines.history import StateHistory
from stream_al.lines.machines.registry import Machines
from stream_al.lines.machines.reports import STATE_BITS

# An outage lasts so many seconds, and so many times the line's third-longest silence in production.
SHORTEST_OUTAGE, UNUSUAL = 900.0, 4
# If all machines merely repeat their states, that may be a routine snapshot, so it takes more.
SHORTEST_UNCHANGED, VERY_UNUSUAL = 3600.0, 10
ENOUGH = 20  # Silences in production, to know how long they are.
EVIDENCE_WAIT = 300.0  # Seconds after a silence, in which the machines' first reports count.
SNAPSHOT = 3.0  # Seconds in which a gateway that is back sends all states.
COMMON = 0.25  # The share of a machine's reports after a state from which a next state is its habit.
STOPS = ("failure", "lack", "tailback")

Stretch = tuple[float, float]  # The times of its first and last report.


class FirstReport(NamedTuple):
    """A machine's, after a silence."""

    time: float
    before: str
    after: str
    share: float  # How often the one state has followed the other.
    keeps_code: bool
    has_news: bool  # It names another product or speed.


def activity(machines: Machines, known: Iterable[Stretch], since: float) -> list[Stretch]:
    """The stretches in which reports came, with a silence that may be an outage between any two.

    `known` is an earlier result, which still counts the repeats that the histories have dropped since.
    """
    reports = ((time, time) for time in _times(machines.senders(), since, math.inf))
    stretches: list[Stretch] = []
    for first, last in sorted([*(each for each in known if each[1] >= since), *reports]):
        if stretches and first - stretches[-1][1] < SHORTEST_OUTAGE:
            stretches[-1] = stretches[-1][0], max(last, stretches[-1][1])
        else:
            stretches.append((first, last))
    return stretches


def is_outage(machines: Machines, start: float, end: float) -> bool | None:
    """None if it looks like one, but only the lead's next report can tell."""
    lead, until = machines.lead, end + EVIDENCE_WAIT
    if (state := lead.state_at(start)) == "unknown":
        return False
    known = [each for each in machines.histories.values() if each.state_at(start) != "unknown"]
    reports = [report for each in known if (report := _first_report(each, start, until))]
    if _run_lasted(reports) if state == "productive" else _halt_lasted(reports, len(known)):
        return False
    gaps = pairwise(_times(machines.senders(), lead.horizon, start))
    usual = [later - time for time, later in gaps if lead.state_at(time) == "productive"]
    if len(usual) < ENOUGH:
        return False
    only_repeats, quiet = all(each.before == each.after for each in reports), nlargest(3, usual)[-1]
    if end - start <= (max(VERY_UNUSUAL * quiet, SHORTEST_UNCHANGED) if only_repeats else UNUSUAL * quiet):
        return False
    if _first_report(lead, start, until):
        # A new halt of the lead would have reached other machines too.
        return state == "productive" or not (only_repeats and len(reports) == 1 < len(known))
    if state == "productive":
        return not only_repeats
    # During a long repair, other machines repeat their states or are tried out.
    if report := _first_report(lead, start, math.inf):
        return _vote(report) < 1
    return True if lead.has_no_data else None


def _run_lasted(reports: Sequence[FirstReport]) -> bool:
    for _, before, after, share, _, has_news in reports:
        # A machine that often repeats itself while it runs would not have been silent.
        if before == after == "productive" and (share >= COMMON or not has_news):
            return False
        if before == after and not (share or has_news):
            return False
    return sum(map(_vote, reports)) >= 0


def _halt_lasted(reports: Sequence[FirstReport], machines: int) -> bool:
    repeats, times = [each for each in reports if each.before == each.after], [each.time for each in reports]
    missed = [each for each in repeats if each.share < COMMON and not each.has_news]
    if 1 < machines == len(reports) and max(times) - min(times) <= SNAPSHOT and missed:
        return len(repeats) == machines  # Only if the line is found in the very stop in which it was left.
    if any(each.before == "productive" for each in missed):
        return False
    votes = list(map(_vote, reports))
    return sum(votes) > 0 or -1 not in votes


def _vote(report: FirstReport) -> int:
    """1 if it shows that the machine has stood all along, and -1 if it speaks against that."""
    if report.before == "productive":
        return 0
    goes_on = report.keeps_code if report.after == report.before else report.after not in STOPS
    return 1 if goes_on or report.share >= COMMON else 0 if report.share else -1


def _first_report(history: StateHistory, start: float, until: float) -> FirstReport | None:
    times, readings, first = history.times, history.readings, bisect_right(history.times, start)
    before = history.state(first - 1)

    def tells_state(place: int) -> bool:
        """A flag that comes apart from its state does not, unless it changes what the state means."""
        is_repeat = history.totals[place] == history.totals[place - 1] and history.reports[place] & STATE_BITS
        return bool(is_repeat) or history.state(place) != history.state(place - 1)

    place = next(filter(tells_state, range(first, bisect_right(times, until))), None)
    if place is None or (after := history.state(place)) == "unknown":
        return None
    earlier = (at for at in range(1, first) if history.state(at - 1) == before and tells_state(at))
    followers, time, code = Counter(map(history.state, earlier)), times[place], readings.codes.at(start)
    return FirstReport(
        time,
        before,
        after,
        share=followers[after] / max(followers.total(), 1),
        keeps_code=bool(code) and code == readings.codes.at(time),
        has_news=any(each.at(start) != each.at(time) for each in (readings.products, readings.speeds)),
    )


def _times(histories: Iterable[StateHistory], since: float, until: float) -> list[float]:
    """Those of all reports, in order."""
    times = (
        each.times[bisect_left(each.times, since) : bisect_right(each.times, until)] for each in histories
    )
    return sorted(set().union(*times))
