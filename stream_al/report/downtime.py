"""The downtime report: stops and minutes, added up by cause, time or product."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from scipy.sparse import csr_array

from stream_al.arrays import Indices, Mask, Matrix, Vector
from stream_al.engine.precedence import is_in_question
from stream_al.errors import Reason, RefusedError
from stream_al.lines.booking import Key
from stream_al.messages import adapter
from stream_al.report.calendar import Segment
from stream_al.report.history.attributions import Booked
from stream_al.report.history.bookings import Bookings
from stream_al.report.history.leads import Lead, leads
from stream_al.report.intervals import Stops, bounds
from stream_al.report.ledger import HOURLY_UP_TO, Ledger, numbered
from stream_al.report.selection import Selection

Dimension = Literal["place", "reason", "category", "shift", "product", "day", "week", "line"]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)
OF_CAUSE = frozenset({"place", "reason", "category"})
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
    """docs/reference/report-keys.md explains each figure."""

    stream: str | None  # None for several lines.
    start: datetime
    end: datetime
    timezone: str
    day_starts: str
    filters: dict[str, str]
    by: list[Dimension]
    stops: int
    minutes: float
    low: float | None
    high: float | None
    labelled: int
    labelled_minutes: float
    availability: float | None
    producing_minutes: float
    planned_minutes: float
    other_minutes: float
    unscheduled_minutes: float
    no_data_minutes: float
    off_minutes: float  # The line was off: set aside without a schedule, and lost in its working time.
    has_schedule: bool
    unmeasured: int
    running: RunningStop | None
    rows: list[ReportRow]
    places: list[ReportRow]
    trend_by: Literal["hour", "day", "week", "month"]
    trend: list[ReportRow]
    choices: dict[str, list[str]]  # What the filters can be set to.
    lead_changes: dict[str, list[Lead]]  # For each line whose stops are of several leads.
    warnings: list[str] = field(default_factory=list)  # About the records that the figures come from.

    @property
    def columns(self) -> list[str]:
        """The keys of each row."""
        return [*self.by, *_figures([0.0] * 14, with_clock=OF_CAUSE.isdisjoint(self.by))]

    def to_json(self) -> bytes:
        return adapter(type(self)).dump_json(self)


def dimensions(text: str) -> list[Dimension]:
    known: dict[str, Dimension] = {name: name for name in DIMENSIONS}
    names = dict.fromkeys(name.strip().lower() for name in text.split(","))
    for name in names:
        if name not in known:
            raise RefusedError(Reason.INVALID, f"by: {name[:40]!r} is not one of {', '.join(DIMENSIONS)}")
    return [known[name] for name in names]


def downtime(
    selection: Selection, by: Sequence[Dimension], totals: "Totals | None" = None, span: float = 0
) -> Downtime:
    """Of one line. Lines that share a report share its `span` in seconds, which sets the trend's step."""
    history, calendar = selection.history, selection.calendar
    if history.attributions and not history.is_line:
        detail = f"the cases of {history.name!r} are feature rows: only a line's stops have minutes to report"
        raise RefusedError(Reason.INVALID, detail, "not-a-line")
    totals = totals or Totals(selection)
    ledger, (total,), choices = totals.ledger, totals.rows([]), selection.choices()
    rows = sorted(totals.rows(by), key=lambda row: row_order(row, by, choices["shift"]))
    trend_by, bar = _trend(selection, max(ledger.end - ledger.start, span))
    bookings, lost = ledger.bookings, ledger.lost
    selected = lost.booking[ledger.admitted[ledger.cause[lost.booking]]]
    return Downtime(
        stream=history.name,
        start=calendar.local(ledger.start),
        end=calendar.local(ledger.end),
        timezone=calendar.zone.key,
        day_starts=f"{calendar.day_starts:%H:%M}",
        filters={name: value for name in DIMENSIONS if (value := getattr(selection.filters, name, None))},
        by=list(by),
        **{name: total[name] for name in ("stops", "low", "high", "labelled", "labelled_minutes")},
        **{name: total[name] for name in ("availability", *(key.column for key in Key))},
        off_minutes=_minutes(ledger.off_seconds),
        has_schedule=ledger.off_is_lost,
        unmeasured=int(bookings.unmeasured[selected].sum()),
        running=_running(selection) if bookings.running[selected].any() else None,
        rows=rows,
        places=sorted(totals.rows(["place"]), key=lambda row: -row["minutes"]),
        trend_by=trend_by,
        trend=totals.rows([], lambda segment: (("start", bar(segment)),), intervals=False),
        choices=choices,
        lead_changes=_lead_changes(selection, ledger),
    )


class Totals:
    """Adds up one line's ledger. A row is a slice of time, and some causes."""

    def __init__(self, selection: Selection) -> None:
        self.selection, self.ledger = selection, Ledger(selection)

    def rows(
        self,
        by: Sequence[Dimension],
        when: Callable[[Segment], Hashable] | None = None,
        *,
        intervals: bool = True,
    ) -> list[ReportRow]:
        """`when` gives a segment's keys and their values, in place of those in `by`."""
        ledger, pieces, bookings = self.ledger, self.ledger.pieces, self.ledger.bookings
        slices, of_piece = self.slices(by, when)
        named = [name for name in by if name in OF_CAUSE]
        keys, target, members = self.targets(by)
        if len(slices) * len(keys) > MOST_CELLS:
            raise _too_many()

        lost, of_lost = ledger.lost, of_piece[pieces.key == Key.LOST]
        by_booking = csr_array((lost.seconds, (of_lost, lost.booking)), (len(slices), len(ledger.cause)))
        seconds = (by_booking @ (ledger.shares @ members)).toarray().ravel()
        # Minutes are shared among causes, but a stop is counted under its label alone.
        cause = ledger.cause[lost.booking]
        counts = (
            lost.first,
            lost.first_answered,
            lost.seconds * bookings.answered[lost.booking],
            bookings.running[lost.booking],
        )
        cell = of_lost * len(keys) + target[cause]
        sums = np.array(
            [seconds, *(np.bincount(cell, each * ledger.admitted[cause], len(seconds)) for each in counts)]
        )
        # Without a cause, a day or product that had no stop still has a row.
        shown = np.flatnonzero(sums.max(axis=0) > 1e-3) if named else np.arange(len(slices))
        if len(shown) > MOST_ROWS:
            raise _too_many()
        sums, where = sums[:, shown], np.divmod(shown, len(keys))

        low = high = sums[0]
        if intervals and (named or self.selection.by_cause or ledger.planned.any()):
            least, most = bounds(bookings, self._answers, self._stops(of_piece), members, where)
            low, high = np.minimum(low, least), np.maximum(high, most)
            undefined = self._lacks_cause(named, members)[where[1]] & (sums[0] > sums[3] + 1e-3)
            low[undefined] = high[undefined] = np.nan
        clock = np.bincount(of_piece * len(Key) + pieces.key, pieces.seconds, len(slices) * len(Key))
        recorded = np.bincount(of_piece, pieces.state >= 0, len(slices))
        clock = np.column_stack([clock.reshape(-1, len(Key)), recorded])
        figures: Matrix = np.vstack([sums, low, high, clock[where[0]].T])
        rows = []
        for one, other, column in zip(*where, figures.T.tolist(), strict=True):
            values = slices[one] | dict(keys[other])
            rows.append({name: values[name] for name in by} | values | _figures(column, with_clock=not named))
        return rows

    @cached_property
    def _answers(self) -> Bookings:
        return Bookings.requested(self.selection.history, self.ledger.end)

    def _lacks_cause(self, named: Sequence[str], members: csr_array) -> Mask:
        """Which groups hold only time whose cause has yet to be named. Such a row has no true minutes."""
        causes = self.ledger.causes
        unnamed = np.array([cause.place is None for cause in causes])
        without_reason = np.array([cause.reason is None for cause in causes])
        by_reason = "reason" in named or self.selection.filters.reason
        if by_reason and 2 * without_reason[self._answers.cause].sum() < len(self._answers.cause):
            unnamed = without_reason  # People give reasons here, so a place alone is only half an answer.
        lacking: Mask = (~unnamed @ members == 0) & bool(named or self.selection.by_cause)
        return lacking

    def _keys(self, cause: Booked, names: Sequence[str]) -> tuple[tuple[str, str | None], ...]:
        """A reason has meaning only with its place, but can be added up across places on request."""
        values = cause._asdict() | {"category": self.selection.calendar.reasons.category(*cause)}
        return tuple((name, values[name]) for name in names)

    def targets(self, by: Sequence[Dimension]) -> tuple[list[Any], Indices, csr_array]:
        """The keys of each group of causes, each cause's group, and a 1 for each cause that counts in one."""
        named, admitted = [name for name in by if name in OF_CAUSE], np.flatnonzero(self.ledger.admitted)
        keys, target = numbered(self._keys(cause, named) for cause in self.ledger.causes)
        members = csr_array((np.ones(len(admitted)), (admitted, target[admitted])), (len(target), len(keys)))
        return keys, target, members

    def slices(
        self, by: Sequence[Dimension], when: Callable[[Segment], Hashable] | None = None
    ) -> tuple[list[ReportRow], Indices]:
        """Each slice's keys, and the slice of each piece."""
        ledger, by_product = self.ledger, "product" in by
        timed = [name for name in by if name in ("shift", "day", "week")]
        if "shift" in by:
            self.selection.calendar.need_roster()
        when = when or (lambda segment: tuple((name, _text(getattr(segment, name))) for name in timed))
        keys: list[Any]
        keys, of_segment = numbered(map(when, ledger.segments))
        pieces = of_segment[ledger.pieces.segment] + by_product * len(keys) * ledger.pieces.product
        wanted = [self.selection.shift in (None, segment.shift) for segment in ledger.segments]
        empty = [] if by_product else of_segment[wanted] if keys != [()] else [0]
        found = np.unique(np.concatenate([pieces, empty]).astype(int))
        names = self.selection.history.products
        slices = [
            dict(keys[number % len(keys)])
            | ({"line": self.selection.history.name} if "line" in by else {})
            | ({"product": names.get(number // len(keys))} if by_product else {})
            for number in found.tolist()
        ]
        return slices, np.searchsorted(found, pieces)

    def _stops(self, of_piece: Indices) -> Stops:
        """The pieces of one stop in one slice have the same cause, so they are joined again.

        A stop that was predicted as planned is among them, as it may truly be a loss.
        """
        pieces = self.ledger.pieces
        chosen, slices = pieces.booking >= 0, int(of_piece.max(initial=0)) + 1
        whole = self.ledger.bookings.whole[pieces.booking[chosen]]
        joined, piece = np.unique(whole * slices + of_piece[chosen], return_inverse=True)
        seconds: Vector = np.bincount(piece, pieces.seconds[chosen]).astype(float)
        return Stops(*np.divmod(joined, slices), seconds)


def _figures(column: list[float], *, with_clock: bool) -> ReportRow:
    seconds, stops, labelled, labelled_seconds, running, low, high, *clock, recorded = column
    producing = clock[Key.PRODUCING]
    figures = {
        "stops": int(stops),
        "minutes": _minutes(seconds),
        "low": None if math.isnan(low) else _minutes(low),
        "high": None if math.isnan(high) else _minutes(high),
        "labelled": int(labelled),
        "labelled_minutes": _minutes(labelled_seconds),
        "mean_minutes": _minutes(seconds / stops) if stops else None,
        "minutes_between": _minutes(producing / stops) if stops and producing else None,
        "running": bool(running),
    }
    if not with_clock:
        return figures
    working = producing + clock[Key.LOST] + clock[Key.OTHER]
    return (
        figures
        | {key.column: _minutes(clock[key]) for key in Key if key is not Key.LOST}
        | {"availability": round(producing / working, 4) if working and recorded else None}
    )


def row_order(row: ReportRow, by: Sequence[Dimension], shifts: list[str]) -> tuple[Any, ...]:
    """In order of time, if that comes first among the keys. Then the most minutes come first."""
    leading: list[Any] = []
    for name in by:
        if name not in ("day", "week", "shift"):
            break
        leading.append(shifts.index(row[name]) if name == "shift" else row[name])
    return *leading, -row["minutes"], *(row[name] or "" for name in by)


def _trend(
    selection: Selection, seconds: float
) -> tuple[Literal["hour", "day", "week", "month"], Callable[[Segment], str]]:
    """The finest step that gives few enough bars, and the name of a segment's bar."""
    days = seconds / 86400
    if seconds <= HOURLY_UP_TO:
        local = selection.calendar.local
        return "hour", lambda segment: local(segment.start).replace(minute=0).isoformat(timespec="minutes")
    if days <= MOST_BARS:
        return "day", lambda segment: segment.day.isoformat()
    if days <= 7 * MOST_BARS:
        return "week", lambda segment: date.fromisoformat(segment.week).isoformat()
    return "month", lambda segment: segment.day.replace(day=1).isoformat()


def _lead_changes(selection: Selection, ledger: Ledger) -> dict[str, list[Lead]]:
    found = leads(selection.history, ledger.start, ledger.end, selection.calendar.local)
    return {selection.history.name: found} if len(found) > 1 else {}


def _running(selection: Selection) -> RunningStop | None:
    history = selection.history
    if not history.running:
        return None
    number, start = history.running
    case = history.case(number)
    verdict = case.verdict
    hidden = history.blind and is_in_question(verdict)
    return RunningStop(
        id=verdict.id,
        start=selection.calendar.local(start),
        minutes=_minutes(case.running_seconds or 0),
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
