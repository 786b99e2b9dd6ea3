"""The rules that turn the lead's reports into its timeline.

They decide only which halts are stops, so that nobody is asked about time off. booking.py books the minutes.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from stream_al.config import StreamSettings
from stream_al.lines.lead.shutdowns import Shutdowns
from stream_al.lines.lead.timeline import LONGEST, MOST_PAUSES, Kind, LeadTimeline
from stream_al.lines.machines.history import STOPPED
from stream_al.lines.machines.registry import Machines
from stream_al.lines.machines.reports import MEANINGS, OFF, OTHER, STATE_BITS

HOUR, DAY = 3600.0, 86400.0
# Without weekly hours, a lead that is off for so long is switched off. So is one that is in the
# state "other", with no code, for `UNEXPLAINED`, or sends only a run signal, or waits in a shutdown.
SWITCHED_OFF, UNEXPLAINED = 2 * HOUR, 6 * HOUR
WAITS = ("lack", "tailback")
RUN_EMPTY = HOUR  # If the lead produces for longer while a machine is off, it does not need that machine.
BETWEEN_OFF = 120.0  # Seconds, as of PackML's Resetting between Stopped and Idle.
LONG_PAUSE = 2 * HOUR  # After a longer one, only the lead's own failure is taken to be the same stop.
BLIP = 120.0  # Seconds without data, across which halts still touch.
KINDS = {"productive": Kind.PRODUCTIVE, "planned": Kind.PLANNED, "unknown": Kind.NO_DATA}
RUN_STATES = {
    total: {OFF: "off", OTHER: "other"}.get(total & STATE_BITS, "suspended") if state == "other" else state
    for total, state in MEANINGS.items()
}


class Run(NamedTuple):
    """A stretch in which the lead's state stays the same."""

    kind: Kind
    start: float
    end: float
    state: str  # As the history gives it, or else "off" or "suspended".


class TimelineRules:
    def __init__(
        self, machines: Machines, timeline: LeadTimeline, shutdowns: Shutdowns, settings: StreamSettings
    ) -> None:
        self._machines, self._lead, self._timeline = machines, machines.lead, timeline
        self._settings, self._schedule, self._shutdowns = settings, settings.working_time, shutdowns
        self._waited_until = math.inf  # The lead has had no long wait after this time.

    def apply(self, since: float, now: float) -> None:
        """Bring the timeline up to date with reports that have changed from this time on."""
        lead, first = self._lead, self._first_needed(since)
        self._timeline.outdated_at = math.inf
        self._waited_until = min(self._waited_until, lead.times[first] if first else lead.horizon)
        # The entries before that report stay. Their reports have not changed, or are gone.
        self._timeline.replace(lead.times[first] if first else lead.horizon, list(self._entries(first, now)))

    def _first_needed(self, since: float) -> int:
        """The last report before this time in steady production."""
        lead, end = self._lead, since
        if not self._timeline.tells_faults and any(
            MEANINGS[total] in STOPPED and total & STATE_BITS != OFF for total in set(lead.totals)
        ):
            self._timeline.tells_faults = True
            return 0  # So "off" has meant switched off all along.
        for place in range(bisect_left(lead.times, since) - 1, 0, -1):
            if lead.state(place) != "productive":
                end = lead.times[place]
            elif end - lead.times[place] >= max(self._settings.merge_gap, 1e-4):
                return place
        return 0

    def depends_on_others(self, since: float, now: float) -> bool:
        """Whether another machine's change at this time can change the timeline."""
        if since > self._waited_until or self._schedule.is_complete:
            return False
        return any(
            state in WAITS and (now if end == math.inf else end) >= start + UNEXPLAINED
            for state, start, end in self._lead.spans(since, math.inf, len(self._lead.times))
        )

    def _entries(self, first: int, now: float) -> Iterator[tuple[float, Kind]]:
        """Each change of kind from this report on, with its time."""
        runs = self._runs(first)
        if not self._schedule.is_complete:
            runs = list(self._with_shutdowns(self._with_switched_off(runs, now), now))
        if self._settings.schedule or self._settings.breaks:
            runs = [piece for run in runs for piece in self._with_time_off(run, now)]
        former: Kind | None = None
        halt: Run | None = None  # The latest, unless the lead has produced since.
        pauses, blind = 0, False
        for number, run in enumerate(runs):
            kind = run.kind
            if kind is Kind.PRODUCTIVE and self._is_merged(runs, number):
                continue
            if kind is Kind.HALTED:
                if former not in (Kind.HALTED, Kind.RESUMED):
                    resumes = halt and pauses <= MOST_PAUSES and self._resumes(halt, run, blind=blind)
                    former, pauses = (Kind.RESUMED, pauses) if resumes else (Kind.HALTED, 0)
                    yield run.start, former
                halt, blind = run, False
            elif kind is not former:
                yield run.start, (former := kind)
                halt = None if kind is Kind.PRODUCTIVE else halt
                pauses, blind = pauses + 1, blind or kind is Kind.NO_DATA

    def _runs(self, first: int) -> list[Run]:
        times, totals = self._lead.times, self._lead.totals
        starts: list[tuple[float, str]] = []
        for place in range(first, len(times)):
            state = RUN_STATES[totals[place]]
            if not starts or starts[-1][1] != state:
                starts.append((times[place], state))
        ends = [*(start for start, _ in starts[1:]), math.inf]
        runs = []
        for (start, state), end in zip(starts, ends, strict=False):
            is_absurd = LONGEST < end - start < math.inf
            runs.append(Run(KINDS.get(state, Kind.NO_DATA if is_absurd else Kind.HALTED), start, end, state))
        return runs

    def _with_switched_off(self, runs: list[Run], now: float) -> list[Run]:
        joined: list[Run] = []
        for run in runs:
            between = (
                [each.state for each in joined[-2:]] == ["off", "other"] if run.state == "off" else False
            )
            if between and run.start - joined[-1].start <= BETWEEN_OFF:
                run = run._replace(start=joined[-2].start)
                del joined[-2:]
            joined.append(run)
        halted_since = math.inf
        for number, run in enumerate(joined):
            halted_since = min(halted_since, run.start) if run.kind is Kind.HALTED else math.inf
            if (enough := self._switched_off_at(run)) is None:
                continue
            # A halt that begins by switching off becomes a stop only if it ends in time.
            begins_so = run.state == "off" and run.start - halted_since <= self._settings.wait
            if run.end < math.inf or now >= enough or (begins_so and self._timeline.tells_faults):
                joined[number], halted_since = run._replace(kind=Kind.OFF), math.inf
            else:
                self._timeline.outdated_at = enough
        return joined

    def _with_shutdowns(self, runs: list[Run], now: float) -> Iterator[Run]:
        produced = -math.inf
        for run in runs:
            start = run.start
            if run.kind is Kind.PRODUCTIVE:
                produced = run.end
            elif run.kind is Kind.HALTED and run.state in WAITS and self._is_long(start, run.end, now):
                self._waited_until, others = run.end, self._machines.others()
                for begins, ends in self._shutdowns.within(others, start, run.end, produced - RUN_EMPTY):
                    if self._is_long(begins, ends, now):
                        if begins > start:
                            yield run._replace(start=start, end=begins)
                        yield run._replace(kind=Kind.OFF, start=begins, end=ends)
                        start = ends
            if start < run.end or start == run.start:
                yield run if start == run.start else run._replace(start=start)

    def _is_long(self, start: float, end: float, now: float) -> bool:
        """Whether it has lasted for `UNEXPLAINED`. If it may yet, the timeline is outdated then."""
        enough = start + UNEXPLAINED
        if end == math.inf and now < enough:
            self._timeline.outdated_at = min(self._timeline.outdated_at, enough)
            return False
        return end >= enough

    def _switched_off_at(self, run: Run) -> float | None:
        """When this run has lasted long enough to be a line that is switched off, if it ever does."""
        if run.kind is not Kind.HALTED or run.state not in ("off", "other"):
            return None
        enough = run.start + (
            SWITCHED_OFF if run.state == "off" and self._timeline.tells_faults else UNEXPLAINED
        )
        return None if run.end < enough or (run.state == "other" and self._code(run)) else enough

    def _with_time_off(self, run: Run, now: float) -> Iterator[Run]:
        if run.kind is not Kind.HALTED:
            yield run
            return
        start, known = run.start, run.end
        kind = Kind.TIME_OFF if self._switched_off_at(run) is None else Kind.OFF
        if run.end == math.inf:
            known = min(max(now, start) + DAY, start + LONGEST)
            if known > now:
                self._timeline.outdated_at = min(self._timeline.outdated_at, known)
        for begins, ends, _ in self._schedule.time_off(start, max(known, start + 1e-3)):
            if begins > start:
                yield run._replace(start=start, end=begins)
            yield run._replace(kind=kind, start=begins, end=ends)
            start = ends
        if start < known or start == run.start:
            yield run._replace(start=start)

    def _is_merged(self, runs: list[Run], number: int) -> bool:
        """Whether this production is so brief that it belongs to the halts around it."""
        if runs[number].end - runs[number].start >= self._settings.merge_gap or not number:
            return False
        return runs[number - 1].kind is runs[number + 1].kind is Kind.HALTED

    def _resumes(self, before: Run, after: Run, *, blind: bool) -> bool:
        """Whether two halts with no production between them are one. `blind`: data is missing there."""
        codes = {self._code(before), self._lead.readings.codes.at(after.start)} - {None, ""}
        if blind and after.start - before.end <= BLIP:
            return True
        if before.state != after.state or len(codes) > 1:
            return False
        return after.start - before.end <= LONG_PAUSE or (after.state == "failure" and not blind)

    def _code(self, run: Run) -> str | None:
        """The lead's latest in this run."""
        return self._lead.readings.codes.at(max(run.start, run.end - 1e-4))
