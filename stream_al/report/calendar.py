"""A line's days, weeks and shifts. They follow its clock, so a day can have 23 or 25 hours."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from stream_al.config import Roster
from stream_al.errors import Reason, RefusedError
from stream_al.names import fold
from stream_al.schedule import Reasons, Schedule

NamedPeriod = Literal[
    "shift",
    "last-shift",
    "today",
    "yesterday",
    "week",
    "last-week",
    "month",
    "last-month",
    "7-days",
    "30-days",
]
DAY = timedelta(days=1)
YEARS = range(1900, 9000)
EARLIEST, LATEST = -6e10, 2.5e11  # Seconds. A feature row can have a time that some zones cannot show.
MOST_DAYS = 40_000


class Segment(NamedTuple):
    """Time from `start` up to the next segment, all in one day and one shift."""

    start: float
    day: date
    shift: str | None

    @property
    def week(self) -> str:
        return f"{self.day:%G-W%V}"


@dataclass(frozen=True, slots=True)
class Calendar:
    """The settings by which a report reads a line's time."""

    zone: ZoneInfo
    roster: Roster
    schedule: Schedule = field(default_factory=Schedule)
    reasons: Reasons = field(default_factory=Reasons)

    @property
    def day_starts(self) -> time:
        """With a roster, days, weeks and months begin with the first shift, so that nights stay whole."""
        return self.roster.shifts[0][1] if self.roster else time.min

    def day_of(self, seconds: float) -> date:
        day = self.local(seconds).date()
        return day if seconds >= self.start_of(day) else day - DAY

    def start_of(self, day: date) -> float:
        return self._at(day, self.day_starts)

    def local(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(min(max(seconds, EARLIEST), LATEST), self.zone)

    def read(self, name: str, text: str) -> float:
        try:
            given = datetime.fromisoformat(text.strip())
        except ValueError:
            given = None
        if given is None or given.year not in YEARS:
            detail = (
                f"{name}: {text[:40]!r} is not a date such as 2026-03-01, or a time such as 2026-03-01T06:00"
            )
            raise RefusedError(Reason.INVALID, detail, "bad-date", text=text[:40])
        with suppress(ValueError):
            return self.start_of(date.fromisoformat(text.strip()))
        return given.replace(tzinfo=given.tzinfo or self.zone).timestamp()

    def period(self, name: NamedPeriod, now: float) -> tuple[float, float]:
        """The start and end of a period such as "last-week", as seen at `now`."""
        today = self.day_of(now)
        if name in ("shift", "last-shift"):
            self.need_roster()
            starts = [start for days in range(-3, 3) for start, _ in self._shifts(today + days * DAY)]
            running = sum(start <= now for start in starts) - (name == "last-shift")
            return starts[running - 1], starts[running]
        monday, first = today - today.weekday() * DAY, today.replace(day=1)
        start, end = {
            "today": (today, today + DAY),
            "yesterday": (today - DAY, today),
            "week": (monday, monday + 7 * DAY),
            "last-week": (monday - 7 * DAY, monday),
            "month": (first, (first + 31 * DAY).replace(day=1)),
            "last-month": ((first - DAY).replace(day=1), first),
            "7-days": (today - 6 * DAY, today + DAY),
            "30-days": (today - 29 * DAY, today + DAY),
        }[name]
        return self.start_of(start), self.start_of(end)

    def segments(self, start: float, end: float, *, hourly: bool = False) -> list[Segment]:
        """They cover the time from `start` to `end`. The first begins at `start`."""
        first, last = self.local(start).date(), self.local(end).date()
        if (last - first).days > MOST_DAYS:
            raise RefusedError(
                Reason.LIMIT,
                f"from {first} to {last} is over {MOST_DAYS:,} days: give from and to",
                "too-many-days",
                most=MOST_DAYS,
            )
        shift = self.roster.shifts[-1][0] if self.roster else None  # The last one runs past midnight.
        segments: dict[float, Segment] = {}
        for day in (first + days * DAY for days in range((last - first).days + 1)):
            midnight, next_midnight = self._at(day), self._at(day + DAY)
            changes: dict[float, str | None] = {midnight: None}
            if hourly:
                changes = dict.fromkeys(np.arange(midnight, next_midnight, 3600).tolist())
            booked = day - DAY if self.roster else day
            for at, name in sorted((changes | dict(self._shifts(day))).items()):
                if name:
                    shift, booked = name, day
                if at < end or at <= start:
                    segments[max(at, start)] = Segment(max(at, start), booked, shift)
        return list(segments.values())

    def spans_of(self, shift: str, start: float, end: float) -> list[tuple[float, float]]:
        """The times between `start` and `end` in which this shift works."""
        segments = self.segments(start, end)
        ends = [*(segment.start for segment in segments[1:]), end]
        return [(each.start, at) for each, at in zip(segments, ends, strict=True) if each.shift == shift]

    def shift_named(self, name: str) -> str:
        self.need_roster()
        names = [shift for shift, _ in self.roster.shifts]
        if found := next((shift for shift in names if fold(shift) == fold(name)), None):
            return found
        detail = f"there is no shift {name!r}; the roster has {', '.join(names)}"
        raise RefusedError(Reason.INVALID, detail, "unknown-shift", name=name)

    def need_roster(self) -> None:
        if not self.roster:
            detail = "shifts need a roster, such as --roster early=06:00,late=14:00,night=22:00"
            raise RefusedError(Reason.INVALID, detail, "no-roster")

    def _shifts(self, day: date) -> list[tuple[float, str]]:
        return sorted((self._at(day, start), name) for name, start in self.roster.shifts)

    def _at(self, day: date, clock: time = time.min) -> float:
        return datetime.combine(day, clock, self.zone).timestamp()
