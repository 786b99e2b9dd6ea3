"""The downtime report: stops and minutes, added up by cause, time or product."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal, get_args

import numpy as np

from stream_al.arrays import Indices, Matrix, Vector
from stream_al.errors import Reason, RefusedError
from stream_al.messages import PERIOD_STATES, adapter
from stream_al.report.calendar import Segment
from stream_al.report.intervals import Unanswered, bounds
from stream_al.report.ledger import Ledger, numbered
from stream_al.report.selection import Selection

Dimension = Literal["place", "reason", "shift", "product", "day", "week"]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)
DEFAULT_DIMENSIONS = "place,reason"
ReportRow = dict[str, Any]  # The keys that it is grouped by, then its figures.

MOST_ROWS = 50_000
MOST_CELLS = 2_000_000  # Slices times causes.
MOST_BARS = 70  # In the trend.


@dataclass(slots=True, kw_only=True)
class RunningStop:
    id: str
    start: datetime
    minutes: float
    place: str | None
    reason: str | None


@dataclass(slots=True, kw_only=True)
class Downtime:
    """docs/report.md explains each figure."""

    stream: str
    start: datetime
    end: datetime
    timezone: str
    day_starts: str
    filters: dict[str, str]
    by: list[Dimension]
    stops: int
    minutes: float
    low: float
    high: float
    labelled: int
    labelled_minutes: float
    availability: float | None
    producing_minutes: float
    planned_minutes: float
    other_minutes: float
    unmeasured: int
    running: RunningStop | None
    rows: list[ReportRow]
    places: list[ReportRow]
    trend_by: Literal["hour", "day", "week", "month"]
    trend: list[ReportRow]
    choices: dict[str, list[str]]  # What the filters can be set to.
    warnings: list[str] = field(default_factory=list)  # About the records that the figures come from.

    @property
    def columns(self) -> list[str]:
        """The keys of each row."""
        return [*self.by, *_figures([0.0] * 10, with_clock=not {"place", "reason"} & set(self.by))]

    @property
    def is_measured(self) -> bool:
        """Whether no row depends on a cause, so that none needs an interval."""
        return not {"place", "reason"} & {*self.by, *self.filters}

    def to_json(self) -> bytes:
        return adapter(Downtime).dump_json(self)


def dimensions(text: str) -> list[Dimension]:
    known: dict[str, Dimension] = {name: name for name in DIMENSIONS}
    names = dict.fromkeys(name.strip().lower() for name in text.split(","))
    for name in names:
        if name not in known:
            raise RefusedError(Reason.INVALID, f"by: {name[:40]!r} is not one of {', '.join(DIMENSIONS)}")
    return [known[name] for name in names]


def downtime(selection: Selection, by: Sequence[Dimension]) -> Downtime:
    history, calendar = selection.history, selection.calendar
    if history.attributions and not history.is_line:
        detail = f"the cases of {history.name!r} are feature rows: only a line's stops have minutes to report"
        raise RefusedError(Reason.INVALID, detail, "not-a-line")
    if "shift" in by:
        calendar.need_roster()
    whole_shifts = "shift" in by or selection.shift is not None
    ledger = Ledger(selection, whole_shifts=whole_shifts)
    totals = _Totals(selection, ledger)
    (total,) = totals.rows([], lambda _: ())
    timed = [name for name in by if name in ("shift", "day", "week")]
    rows = totals.rows(by, lambda segment: tuple((name, _text(getattr(segment, name))) for name in timed))
    choices = selection.choices()
    rows.sort(key=lambda row: _order(row, by, choices["shift"]))
    trend_by, bar = _trend(selection, ledger)
    stops, (start, end) = ledger.stops, selection.dates(ledger.start, ledger.end)
    return Downtime(
        stream=history.name,
        start=start,
        end=end,
        timezone=calendar.zone.key,
        day_starts=f"{calendar.roster.shifts[0][1]:%H:%M}" if whole_shifts else "00:00",
        filters={name: value for name in DIMENSIONS if (value := getattr(selection.filters, name, None))},
        by=list(by),
        **{name: total[name] for name in ("stops", "minutes", "low", "high", "labelled", "availability")},
        **{name: total[name] for name in ("labelled_minutes", "producing_minutes", "planned_minutes")},
        other_minutes=_minutes(max(totals.seconds_in("halted") - stops.seconds.sum(), 0)),
        unmeasured=int(ledger.unmeasured[stops.span[totals.selected]].sum()),
        running=_running(selection) if ledger.running[stops.span[totals.selected]].any() else None,
        rows=rows,
        places=sorted(totals.rows(["place"], lambda _: ()), key=lambda row: -row["minutes"]),
        trend_by=trend_by,
        trend=totals.rows([], lambda segment: (("start", bar(segment)),), exact=True),
        choices=choices,
    )


class _Totals:
    def __init__(self, selection: Selection, ledger: Ledger) -> None:
        self._selection, self._ledger = selection, ledger
        self._admitted = np.array([selection.admits(cause) for cause in ledger.causes])
        self.selected = self._admitted[ledger.cause[ledger.stops.span]]

    def seconds_in(self, state: str) -> float:
        times = self._ledger.times
        return float(
            times.seconds[self._ledger.periods["state"][times.span] == PERIOD_STATES.index(state)].sum()
        )

    def rows(
        self, by: Sequence[Dimension], when: Callable[[Segment], Hashable], *, exact: bool = False
    ) -> list[ReportRow]:
        """`when` gives a segment's keys and their values. `exact` rows need no interval."""
        ledger, stops, times = self._ledger, self._ledger.stops, self._ledger.times
        slices, stop_slice, time_slice = self._slices(when, by_product="product" in by)
        # A reason has meaning only with its place, but can be added up across places on request.
        named = [name for name in ("place", "reason") if name in by]
        keys, target = numbered(
            tuple((name, getattr(cause, name)) for name in named) for cause in ledger.causes
        )
        target[~self._admitted] = -1
        if len(slices) * len(keys) > MOST_CELLS:
            raise _too_many()

        span = stops.span[self.selected]
        cell = stop_slice[self.selected] * len(keys) + target[ledger.cause[span]]
        begins = stops.first[self.selected] * (ledger.bookings["part"][span] == 0)
        answered, seconds = ledger.bookings["chance"][span] >= 0, stops.seconds[self.selected]
        columns = (
            begins,
            seconds,
            stops.first[self.selected] * ledger.labelled[span],
            seconds * answered,
            ledger.running[span],
            np.ones(len(span)),
        )
        sums = np.array([np.bincount(cell, column, len(slices) * len(keys)) for column in columns], float)
        states = len(PERIOD_STATES)
        clock = np.bincount(
            time_slice * states + ledger.periods["state"][times.span], times.seconds, len(slices) * states
        )
        # Without a cause, a day or product that had no stop still has a row.
        shown = np.flatnonzero(sums[-1]) if named else np.arange(len(slices))
        if len(shown) > MOST_ROWS:
            raise _too_many()
        sums, where = sums[:, shown], np.divmod(shown, len(keys))
        low = high = sums[1]
        if (named or self._selection.by_cause) and not exact:
            least, most = bounds(ledger.beliefs, self._unanswered(stop_slice), target, where)
            low, high = np.minimum(low, sums[3] + np.maximum(least, 0)), np.maximum(high, sums[3] + most)
        figures: Matrix = np.vstack([sums[:-1], low, high, clock.reshape(-1, states)[where[0]].T])
        rows = []
        for one, other, column in zip(*where, figures.T.tolist(), strict=True):
            values = slices[one] | dict(keys[other])
            rows.append({name: values[name] for name in by} | values | _figures(column, with_clock=not named))
        return rows

    def _slices(
        self, when: Callable[[Segment], Hashable], *, by_product: bool
    ) -> tuple[list[ReportRow], Indices, Indices]:
        """Each slice's keys, and the slice of each piece of a stop and of a period."""
        ledger, stops, times = self._ledger, self._ledger.stops, self._ledger.times
        keys: list[Any]
        keys, of_segment = numbered(map(when, ledger.segments))
        pieces = of_segment[np.concatenate([stops.segment, times.segment])]
        if by_product:
            products = [ledger.bookings["product"][stops.span], ledger.periods["product"][times.span]]
            pieces = pieces + len(keys) * np.concatenate(products)
        wanted = [self._selection.shift in (None, segment.shift) for segment in ledger.segments]
        empty = [] if by_product else of_segment[wanted] if keys != [()] else [0]
        found = np.unique(np.concatenate([pieces, empty]).astype(int))
        names = self._selection.history.products
        slices = [
            dict(keys[number % len(keys)])
            | ({"product": names.get(number // len(keys))} if by_product else {})
            for number in found.tolist()
        ]
        numbers = np.searchsorted(found, pieces)
        return slices, numbers[: len(stops.span)], numbers[len(stops.span) :]

    def _unanswered(self, stop_slice: Indices) -> Unanswered:
        """The pieces of one stop in one slice have the same cause, so they are joined again."""
        ledger, stops = self._ledger, self._ledger.stops
        chosen = (ledger.bookings["chance"][stops.span] < 0) & (stops.seconds > 0)
        slices = int(stop_slice.max(initial=0)) + 1
        joined, piece = np.unique(stops.span[chosen] * slices + stop_slice[chosen], return_inverse=True)
        span, of_slice = np.divmod(joined, slices)
        seconds: Vector = np.bincount(piece, stops.seconds[chosen]).astype(float)
        return Unanswered(ledger.guesses(ledger.bookings[span]), ledger.cause[span], of_slice, seconds)


def _figures(column: list[float], *, with_clock: bool) -> ReportRow:
    stops, seconds, labelled, labelled_seconds, running, low, high, productive, halted, planned, *_ = column
    figures = {
        "stops": int(stops),
        "minutes": _minutes(seconds),
        "low": _minutes(low),
        "high": _minutes(high),
        "labelled": int(labelled),
        "labelled_minutes": _minutes(labelled_seconds),
        "mean_minutes": _minutes(seconds / stops) if stops else None,
        "minutes_between": _minutes(productive / stops) if stops and productive else None,
        "running": bool(running),
    }
    if not with_clock:
        return figures
    return figures | {
        "producing_minutes": _minutes(productive),
        "planned_minutes": _minutes(planned),
        "availability": round(productive / (productive + halted), 4) if productive + halted else None,
    }


def _order(row: ReportRow, by: Sequence[Dimension], shifts: list[str]) -> tuple[Any, ...]:
    """In order of time, if that comes first among the keys. Then the most minutes come first."""
    leading: list[Any] = []
    for name in by:
        if name not in ("day", "week", "shift"):
            break
        leading.append(shifts.index(row[name]) if name == "shift" else row[name])
    return *leading, -row["minutes"], *(row[name] or "" for name in by)


def _trend(
    selection: Selection, ledger: Ledger
) -> tuple[Literal["hour", "day", "week", "month"], Callable[[Segment], str]]:
    """The finest step that gives few enough bars, and the name of a segment's bar."""
    days = (ledger.end - ledger.start) / 86400
    if ledger.hourly:
        local = selection.calendar.local
        return "hour", lambda segment: local(segment.start).replace(minute=0).isoformat(timespec="minutes")
    if days <= MOST_BARS:
        return "day", lambda segment: segment.day.isoformat()
    if days <= 7 * MOST_BARS:
        return "week", lambda segment: date.fromisoformat(segment.week).isoformat()
    return "month", lambda segment: segment.day.replace(day=1).isoformat()


def _running(selection: Selection) -> RunningStop | None:
    history = selection.history
    if not history.running:
        return None
    number, start = history.running
    verdict = history.case(number).verdict
    hidden = history.blind and verdict.request is not None and verdict.source != "human"
    return RunningStop(
        id=verdict.id,
        start=selection.calendar.local(start),
        minutes=_minutes(history.now - start),
        place=None if hidden else verdict.place,
        reason=None if hidden else verdict.reason,
    )


def _text(key: date | str | None) -> str | None:
    return key.isoformat() if isinstance(key, date) else key


def _minutes(seconds: float) -> float:
    return round(float(seconds) / 60, 3)


def _too_many() -> RefusedError:
    return RefusedError(
        Reason.LIMIT,
        "the report would have too many rows: group by less, or choose fewer days",
        "too-many-rows",
    )
