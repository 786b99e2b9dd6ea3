"""Which stops a report or a list is about."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from copy import copy
from datetime import datetime
from functools import cached_property
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from stream_al import limits
from stream_al.config import StreamSettings
from stream_al.errors import Reason, RefusedError
from stream_al.report.calendar import Calendar, NamedPeriod
from stream_al.report.history import StreamHistory
from stream_al.report.history.attributions import Booked, folded
from stream_al.report.history.bookings import read_minor_causes

NONE = "-"  # As a filter: the stops that have no place, reason or product.
NAMES_SHOWN = 20
DAY_SECONDS = 86400

Text = Annotated[str, StringConstraints(max_length=limits.ID_LENGTH)]


class Filters(BaseModel):
    """As they stand in an address or on the command line. An empty one is no filter."""

    model_config = ConfigDict(extra="forbid", populate_by_name=True, allow_inf_nan=False)

    start: Text | None = Field(default=None, alias="from", description="a date or time, in the line's zone")
    end: Text | None = Field(default=None, alias="to", description="likewise; it is not included")
    period: NamedPeriod | None = Field(default=None, description="in place of from and to")
    place: Text | None = None
    reason: Text | None = None
    category: Text | None = None
    product: Text | None = None
    shift: Text | None = None


def calendar_of(history: StreamHistory, settings: StreamSettings) -> Calendar:
    """Each setting as it is given, or else as the line's service runs with it."""
    given = settings.model_fields_set | ({"roster"} if settings.named_shifts else set())
    for name in ("timezone", "roster", "schedule", "breaks", "planned_reasons", "categories"):
        if name not in given and (told := getattr(history.status, name, None)):
            with suppress(ValueError):
                parsed = getattr(StreamSettings.model_validate({name: told}), name)
                settings = settings.model_copy(update={name: parsed})
    return Calendar(settings.timezone, settings.named_shifts, settings.working_time, settings.reasons)


class Selection:
    """Filters, checked against one stream. Raises RefusedError for one that cannot be meant."""

    def __init__(
        self, history: StreamHistory, calendar: Calendar, filters: Filters, now: float | None = None
    ) -> None:
        """A period such as "today" is seen from `now`, and by default from the stream's own time."""
        self.history, self.calendar, self.filters = history, calendar, filters
        self.now = now if now is not None and filters.period else history.now
        self.start, self.end = dates_of(filters, calendar, self.now)
        self.shift = calendar.shift_named(filters.shift) if filters.shift else None
        self._worked: tuple[float, float, list[tuple[float, float]]] = math.inf, math.inf, []
        self.products: list[int] | None = None
        if filters.product:
            _check("product", filters.product, history.products.values())
            self.products = [0] if filters.product == NONE else history.product_numbers(filters.product)
        if filters.place:
            _check("place", filters.place, self._places())
        if filters.reason:
            _check("reason", filters.reason, self._reasons(None))
        if filters.category:
            _check("category", filters.category, calendar.reasons.categories)

    @property
    def by_cause(self) -> bool:
        return bool(self.filters.place or self.filters.reason or self.filters.category)

    @property
    def has_own_dates(self) -> bool:
        return (self.start, self.end) == dates_of(self.filters, self.calendar, self.history.now)

    @cached_property
    def minor_causes(self) -> dict[Booked, Booked]:
        return read_minor_causes(self.history)

    def between(self, start: float, end: float) -> Self:
        other = copy(self)
        other.start, other.end = start, end
        return other

    def admits(self, cause: Booked) -> bool:
        filters, category = self.filters, self.calendar.reasons.category(*cause)
        return all(map(_matches, (filters.place, filters.reason, filters.category), (*cause, category)))

    def seconds_of(self, start: float, end: float) -> float | None:
        """How much of a span lies between the dates and in the shift. None if it does not reach them."""
        spans = [(self.start, self.end)]
        if self.shift:
            if not self._worked[0] <= start <= end < self._worked[1]:  # Stops are asked about in order.
                around = start - DAY_SECONDS, end + DAY_SECONDS
                self._worked = *around, self.calendar.spans_of(self.shift, *around)
            spans = [(max(first, self.start), min(last, self.end)) for first, last in self._worked[2]]
        seconds = [
            min(end, last) - max(start, first)
            for first, last in spans
            if first < last and start < last and (end > first or start >= first)
        ]
        return sum(seconds) if seconds else None

    def dates(self, first: float, last: float) -> tuple[datetime, datetime]:
        """The dates that were asked for. `first` and `last` stand in for one that was left open."""
        start = first if math.isinf(self.start) else self.start
        end = last if math.isinf(self.end) else self.end
        return self.calendar.local(start), self.calendar.local(end)

    def choices(self) -> dict[str, list[str]]:
        """What each filter can be set to."""
        return {
            "place": self._places(),
            "reason": self._reasons(self.filters.place),
            "category": list(self.calendar.reasons.categories),
            "product": sorted(self.history.products.values()),
            "shift": list(dict.fromkeys(name for name, _ in self.calendar.roster.shifts)),
        }

    def _places(self) -> list[str]:
        known = self.history.status.places if self.history.status else {}
        booked = (cause.place for cause in self.history.causes.values() if cause.place)
        return list(dict.fromkeys([*known, *sorted(booked)]))

    def _reasons(self, place: str | None) -> list[str]:
        known = self.history.status.places if self.history.status else {}
        causes = {Booked(name, reason) for name, reasons in known.items() for reason in reasons}
        causes.update(set(self.history.causes.values()).difference(self.minor_causes if place else ()))
        return sorted({c.reason for c in causes if c.reason and _matches(place, c.place)})


def select(
    histories: Sequence[StreamHistory], settings_of: Callable[[str], StreamSettings], filters: Filters
) -> list[Selection]:
    """One period for all lines. Those that lack the place, product or shift are left out, unless all do."""
    now = max((history.now for history in histories if history.is_line), default=None)
    found, refusal = [], None
    for history in histories:
        try:
            calendar = calendar_of(history, settings_of(history.name))
            found.append(Selection(history, calendar, filters, now if history.is_line else None))
        except RefusedError as error:
            refusal = error
    if refusal and not found:
        raise refusal
    return found


def choices_of(selections: Iterable[Selection]) -> dict[str, list[str]]:
    """What each filter can be set to on any of these streams."""
    choices: dict[str, list[str]] = {}
    for selection in selections:
        for name, values in selection.choices().items():
            choices[name] = list(dict.fromkeys([*choices.get(name, ()), *values]))
    return choices


def dates_of(filters: Filters, calendar: Calendar, now: float) -> tuple[float, float]:
    if filters.period and (filters.start or filters.end):
        raise RefusedError(Reason.INVALID, "give either a period, or from and to", "period-and-dates")
    if filters.period:
        return calendar.period(filters.period, now)
    start = calendar.read("from", filters.start) if filters.start else -math.inf
    end = calendar.read("to", filters.end) if filters.end else math.inf
    if end <= start:
        detail = f"to ({filters.end}) must be later than from ({filters.start}), as it is not included"
        raise RefusedError(Reason.INVALID, detail, "dates-reversed")
    return start, end


def _matches(wanted: str | None, name: str | None) -> bool:
    return not wanted or folded(wanted) == folded(name or NONE)


def _check(kind: str, wanted: str, known: Iterable[str]) -> None:
    names = list(known)
    if wanted != NONE and folded(wanted) not in map(folded, names):
        listed = ", ".join(names[:NAMES_SHOWN]) + ", …" * (len(names) > NAMES_SHOWN)
        detail = f"there is no {kind} {wanted!r}; known so far: {listed or 'none'}"
        raise RefusedError(Reason.INVALID, detail, f"unknown-{kind}", name=wanted)
