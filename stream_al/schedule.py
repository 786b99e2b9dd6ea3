"""When a line is meant to work, and which reasons for a stop are planned."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import accumulate
from typing import Literal, NamedTuple

from stream_al.names import SEPARATOR, fold, join_cause

TimeOff = Literal["unscheduled", "break"]
Span = tuple[float, float]  # In seconds since 1970.

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY = timedelta(days=1)
# Dates with so many working days are a roster, and a gap of up to so many days between them is off.
ROSTER_DAYS, DAYS_OFF = 5, 4
EXAMPLES = '"mon-fri 06:00-22:00", "2026-03-07 06:00-14:00" or "2026-12-24..2026-12-31 off"'

_CLOCK = r"(\d\d?):(\d\d)(?::00)?"
_HOURS = re.compile(rf"{_CLOCK}-{_CLOCK}")
_DATES = re.compile(r"(\d{4}-\d\d-\d\d)(?:(?:\.\.|-)(\d{4}-\d\d-\d\d))?")


class Entry(NamedTuple):
    """Some hours on some days. Without hours, those days are off."""

    weekdays: frozenset[int]
    dates: tuple[tuple[date, date], ...]  # The first and last day of each range.
    hours: tuple[tuple[timedelta, timedelta], ...]  # On the clock, from the midnight at which the day begins.

    @classmethod
    def parse(cls, text: str) -> "Entry":
        words = re.sub(r" ?(-|–|\.\.| to ) ?", lambda dash: ".." if dash[1] == ".." else "-", fold(text))
        weekdays, dates, hours, off = set[int](), [], [], False
        try:
            for word in words.replace(",", " ").split():
                if word == "off":
                    off = True
                elif ":" in word:
                    hours.append(_hours(word))
                elif word[0].isdigit():
                    dates.append(_dates(word))
                elif hours:
                    raise ValueError("the days come before the hours, and other days need another entry")
                else:
                    weekdays.update(_weekdays(word))
            if off == bool(hours):
                raise ValueError("give either hours or the word off")
            if (weekdays and dates) or (off and not weekdays and not dates):
                raise ValueError("give either weekdays or dates")
        except ValueError as error:
            raise ValueError(f"{text[:80]!r}: {error}. Write entries such as {EXAMPLES}") from None
        return cls(frozenset(weekdays or (() if dates else range(7))), tuple(dates), tuple(hours))


class Schedule:
    """Working hours and breaks on the line's clock. Hours past midnight belong to the day before.

    It `is_complete` if it gives hours for weekdays. Otherwise the line may work on any day that is not named.
    """

    def __init__(self, schedule: Iterable[str] = (), breaks: Iterable[str] = (), zone: tzinfo = UTC) -> None:
        self._zone = zone
        self._work, self._breaks = list(map(Entry.parse, schedule)), list(map(Entry.parse, breaks))
        if any(end - start > DAY / 2 for entry in self._breaks for start, end in entry.hours):
            raise ValueError("a break lasts over 12 hours: are its start and end swapped?")
        worked = {dates for entry in self._work if entry.hours for dates in entry.dates}
        for first, _ in worked & {dates for entry in self._work if not entry.hours for dates in entry.dates}:
            raise ValueError(f"{first} has working hours, and is off too")
        self.is_complete = any(entry.weekdays and entry.hours for entry in self._work)
        self._stated = list(self._work)
        if self._work and not self.is_complete:
            self._work += [Entry.parse("00:00-24:00"), Entry(frozenset(), _days_off(sorted(worked)), ())]

    def stated_hours(self, start: float, end: float) -> list[Span]:
        """The working time that an entry gives, with its breaks. A line that is off in it loses it."""
        return self._spans(self._stated, start, end)

    def time_off(self, start: float, end: float) -> list[tuple[float, float, TimeOff]]:
        """The unscheduled time and the breaks between two moments, in order. They do not overlap."""
        worked = self._spans(self._work, start, end) if self._work else [(start, end)]
        edges = [start, *(edge for span in worked for edge in span), end]
        gaps = [span for span in zip(edges[::2], edges[1::2], strict=True) if span[0] < span[1]]
        found: list[tuple[float, float, TimeOff]] = [(*span, "unscheduled") for span in gaps]
        found += ((*pause, "break") for span in worked for pause in self._spans(self._breaks, *span))
        return sorted(found)

    def _spans(self, entries: list[Entry], start: float, end: float) -> list[Span]:
        if not entries:
            return []
        first, last = (datetime.fromtimestamp(moment, self._zone).date() for moment in (start, end))
        spans: list[Span] = []
        for day in (first + days * DAY for days in range(-1, (last - first).days + 1)):
            midnight = datetime.combine(day, time.min, self._zone)
            for opens, closes in _hours_on(day, entries):
                # Python adds on the wall clock, so these hold across a change of the clocks.
                begin, finish = (midnight + opens).timestamp(), (midnight + closes).timestamp()
                begin, finish = max(begin, start), min(finish, end)
                if spans and begin <= spans[-1][1]:
                    spans[-1] = spans[-1][0], max(spans[-1][1], finish)
                elif begin < finish:
                    spans.append((begin, finish))
        return spans


class Reasons:
    """Which causes are planned, and their categories. A name is a reason, or a whole `place / reason`."""

    def __init__(self, planned: Iterable[str] = (), categories: Mapping[str, Sequence[str]] | None = None):
        self.planned, self.categories = tuple(planned), dict(categories or {})
        self._planned = set(map(fold, self.planned))
        self._category: dict[str, str] = {}
        for category, names in self.categories.items():
            for name in names:
                if (other := self._category.setdefault(fold(name), category)) != category:
                    raise ValueError(f"{name!r} is in two categories, {other!r} and {category!r}")

    def is_planned(self, place: str | None, reason: str | None) -> bool:
        return not self._planned.isdisjoint(_names(place, reason))

    def category(self, place: str | None, reason: str | None) -> str | None:
        return next(filter(None, map(self._category.get, _names(place, reason))), None)


def _names(place: str | None, reason: str | None) -> list[str]:
    """What a setting may call a cause, the most specific first."""
    levels = reversed((reason or "").split(SEPARATOR))  # Of a reason that is made of several columns.
    return [fold(name) for name in (place and join_cause(place, reason), reason, *levels) if name]


def _days_off(worked: list[tuple[date, date]]) -> tuple[tuple[date, date], ...]:
    """The short gaps in a roster of dates. A few extra days say nothing of the days between them."""
    if sum((last - first).days + 1 for first, last in worked) < ROSTER_DAYS:
        return ()
    gaps = zip(
        accumulate((last for _, last in worked), max), (first for first, _ in worked[1:]), strict=False
    )
    return tuple((last + DAY, first - DAY) for last, first in gaps if 0 < (first - last).days - 1 <= DAYS_OFF)


def _hours_on(day: date, entries: list[Entry]) -> list[tuple[timedelta, timedelta]]:
    """A date overrules a longer range of dates, and both overrule the weekdays."""
    dated = [(last - first, each) for each in entries for first, last in each.dates if first <= day <= last]
    shortest = min((length for length, _ in dated), default=None)
    chosen = [each for length, each in dated if length == shortest]
    chosen = chosen or [each for each in entries if day.weekday() in each.weekdays]
    return sorted(span for each in chosen for span in each.hours) if all(e.hours for e in chosen) else []


def _hours(word: str) -> tuple[timedelta, timedelta]:
    if not (match := _HOURS.fullmatch(word)):
        raise ValueError(f"{word[:40]!r} is not a start and an end such as 06:00-22:00")
    start, end = (timedelta(hours=int(match[n]), minutes=int(match[n + 1])) for n in (1, 3))
    if start >= DAY or end > DAY or max(int(match[2]), int(match[4])) > 59:
        raise ValueError(f"{word!r} has a time that no clock shows")
    return start, end if end > start else end + DAY


def _dates(word: str) -> tuple[date, date]:
    if not (match := _DATES.fullmatch(word)):
        raise ValueError(f"{word[:40]!r} is neither a date such as 2026-03-07 nor hours such as 06:00-22:00")
    first, last = date.fromisoformat(match[1]), date.fromisoformat(match[2] or match[1])
    if last < first:
        raise ValueError("the last date is before the first")
    return first, last


def _weekdays(word: str) -> list[int]:
    def number(name: str) -> int:
        found = [n for n, day in enumerate(WEEKDAYS) if len(name) > 1 and day.startswith(name)]
        if not found:
            raise ValueError(f"{name[:40]!r} is not one of {', '.join(day[:3] for day in WEEKDAYS)}")
        return found[0]

    first, dash, last = ("mon-sun" if word == "daily" else word).partition("-")
    start, end = number(first), number(last if dash else first)
    return [(start + days) % 7 for days in range((end - start) % 7 + 1)]
