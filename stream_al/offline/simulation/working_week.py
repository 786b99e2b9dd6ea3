"""A simulated line with nights, weekends and holidays off, and an outage of its gateway."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import groupby, pairwise

from stream_al.errors import StreamALError
from stream_al.messages import ReportedState, StateEvent, moment
from stream_al.schedule import Schedule

Report = tuple[StateEvent, str | None]  # With the true cause, if it stops the lead.

OUTAGE = 2 * 3600.0  # Seconds.
AHEAD = 370 * 86400.0  # How far the next working hours are sought.


class WorkingWeek:
    """The line's own time runs only in working hours. A stop at their end goes on when they begin again."""

    def __init__(
        self, schedule: Schedule, start: datetime, lead: str, outage_at: float | None = None
    ) -> None:
        """The gateway is dead for two hours from `outage_at` seconds after the start, and stores nothing."""
        self._schedule, self._start, self._lead = schedule, start.timestamp(), lead
        begins = math.inf if outage_at is None else self._start + outage_at
        self._outage = begins, begins + OUTAGE
        self._end = self._start  # Of the reports that were taken.
        self._truth: list[tuple[float, str]] = []  # Each of the lead's states.

    def reports(self, reports: Iterable[Report]) -> Iterator[Report]:
        for event, cause in self._through_gateway(self._in_working_hours(reports)):
            yield event, cause
            self._end = max(self._end, event.timestamp.timestamp())

    def minutes(self, min_stop: float = 0) -> dict[str, float]:
        """The report's six totals, up to the last report that was taken."""
        (dies, returns), spans = self._outage, list[tuple[float, str]]()
        for (start, state), (end, _) in pairwise(
            [*(each for each in self._truth if each[0] <= self._end), (self._end, "")]
        ):
            edges = sorted({start, end, *(edge for edge in self._outage if start < edge < end)})
            spans += ((b - a, "no_data" if dies <= a < returns else state) for a, b in pairwise(edges))
        milliseconds = Counter[str]()
        for produces, run in groupby(spans, lambda span: span[1] == "productive"):
            halted = 0.0
            for length, state in run:
                if produces or state in ("planned", "off", "no_data"):
                    milliseconds[state] += round(1000 * length)
                else:
                    halted += length
            milliseconds["lost" if halted >= min_stop else "short"] += round(1000 * halted)
        keys = {"productive": "producing_", "lost": "", "short": "other_", "planned": "planned_"}
        keys |= {"off": "unscheduled_", "no_data": "no_data_"}
        return {f"{key}minutes": round(milliseconds[state] / 60_000, 3) for state, key in keys.items()}

    def _in_working_hours(self, reports: Iterable[Report]) -> Iterator[Report]:
        latest: dict[str, StateEvent] = {}
        delay, opened = 0.0, self._start
        closes, opens = self._time_off(opened)
        for report, cause in reports:
            while (time := report.timestamp.timestamp() + delay) >= closes:
                yield from self._note(_all(latest, closes, "off"))
                yield from self._note(_all(latest, opens))
                delay, opened = delay + opens - closes, opens
                closes, opens = self._time_off(opened)
            # A report that was on its way, or whose clock is behind, would fall into the night.
            time = max(time, opened + 1e-3) if delay else time
            latest[report.machine] = replace(report, timestamp=moment(round(time, 3)))
            yield from self._note([(latest[report.machine], cause)])

    def _time_off(self, after: float) -> tuple[float, float]:
        for ahead in (9 * 86400, AHEAD):
            found = [
                span for span in self._schedule.time_off(after, after + ahead) if span[2] == "unscheduled"
            ]
            if found and found[0][1] < after + ahead:
                return found[0][:2]
        if found:
            raise StreamALError(f"the schedule has no working hours after {moment(found[0][0]).date()}")
        return math.inf, math.inf

    def _note(self, reports: list[Report]) -> list[Report]:
        events = (event for event, _ in reports if event.machine == self._lead)
        self._truth += ((event.timestamp.timestamp(), event.state or "") for event in events)
        return reports

    def _through_gateway(self, reports: Iterable[Report]) -> Iterator[Report]:
        latest: dict[str, StateEvent] = {}
        edges = list(self._outage)
        for event, cause in reports:
            while edges and event.timestamp.timestamp() >= edges[0]:
                yield from _all(latest, edges.pop(0), "offline" if edges else None)
            latest[event.machine] = event
            if not self._outage[0] <= event.timestamp.timestamp() < self._outage[1]:
                yield event, cause


def _all(latest: dict[str, StateEvent], time: float, state: ReportedState | None = None) -> list[Report]:
    """Every machine reports this state, or else its latest."""
    events = (replace(event, timestamp=moment(time), product=None) for event in latest.values())
    return [(replace(event, state=state, code=None) if state else event, None) for event in events]
