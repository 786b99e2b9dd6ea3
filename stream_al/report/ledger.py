"""The booked time of one selection, read from the history and cut at its days, shifts and products."""

import math
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from stream_al.arrays import Indices, Vector
from stream_al.lines.booking import OFF, TIME_OFF, Key, book, pick, share_out
from stream_al.report.history.attributions import Booked
from stream_al.report.history.bookings import NO_STOP, Bookings, read_periods
from stream_al.report.selection import Selection

Name = TypeVar("Name", bound=Hashable)

HOURLY_UP_TO = 2 * 86400 + 3600  # Seconds. A report this short has a trend by the hour.
FAR = 400 * 86400  # A date this far from all that is on record stands for no limit.


class Pieces(NamedTuple):
    """Stretches of time in which nothing changes. Each is a position in all of these arrays."""

    start: Vector
    seconds: Vector
    segment: Indices
    product: Indices
    key: Indices
    booking: Indices  # The part of a stop that it belongs to. -1 for none, and outside working time.
    state: Indices  # Among SPAN_STATES, or -1 if none is on record.
    first: NDArray[np.bool_]  # Its stop's lost time begins with it.
    first_answered: NDArray[np.bool_]  # Likewise for the time that a person has answered for.

    def where(self, chosen: NDArray[Any]) -> "Pieces":
        return Pieces._make(column[chosen] for column in self)


class Share(NamedTuple):
    """The minutes that a report counts for one cause of one part of a stop, in one day and shift."""

    verdict: int  # Its number in the history. NO_STOP if the line was off in working time.
    start: float
    cause: Booked
    minutes: float


def numbered(keys: Iterable[Name]) -> tuple[list[Name], Indices]:
    """The distinct keys in order of appearance, and each key's number among them."""
    numbers: dict[Name, int] = {}
    indices = [numbers.setdefault(key, len(numbers)) for key in keys]
    return list(numbers), np.array(indices, int)


class Ledger:
    """The selected dates, shift and product. It holds the stops of every cause, and `admitted` chooses."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        history, calendar = selection.history, selection.calendar
        bookings = Bookings.between(history, selection.start, selection.end)
        self.bookings = bookings
        self.causes = [selection.minor_causes.get(cause, cause) for cause in bookings.causes]
        periods = read_periods(history, bookings.start.min(initial=selection.start), selection.end)
        self.start, self.end = self._dates(
            np.concatenate([bookings.start, periods["start"]]), np.concatenate([bookings.end, periods["end"]])
        )
        self.hourly = self.end - self.start <= HOURLY_UP_TO
        self.segments = calendar.segments(self.start, self.end, hourly=self.hourly)

        self.planned = np.array([calendar.reasons.is_planned(*cause) for cause in bookings.causes])
        self.admitted = np.array([selection.admits(cause) for cause in self.causes]) & ~self.planned
        self._is_planned, self.shares = share_out(bookings.probabilities, self.causes, self.planned)
        self.cause = np.where(self.planned[bookings.cause], 0, bookings.cause)  # Where each stop is counted.

        self.pieces = self._selected(self._cut(periods))
        self.lost = self.pieces.where(self.pieces.key == Key.LOST)

    @property
    def off_is_lost(self) -> bool:
        """Whether `off_seconds` are a loss, or else set aside."""
        return self._selection.calendar.schedule.is_complete or self._off_seconds(Key.LOST) > 0

    @property
    def off_seconds(self) -> float:
        """How long the line was switched off, where no schedule foresaw it."""
        return self._off_seconds(Key.LOST if self.off_is_lost else Key.UNSCHEDULED)

    def _off_seconds(self, key: Key) -> float:
        pieces, states = self.pieces, (OFF, TIME_OFF) if key is Key.LOST else (OFF,)
        return float(pieces.seconds[np.isin(pieces.state, states) & (pieces.key == key)].sum())

    def counted_minutes(self) -> dict[int, float]:
        """What each stop adds to the selection's minutes, by the number of its verdict.

        To list a row's stops, give its keys as filters. A stop that counts in no figure is left out.
        """
        lost = self.lost
        share = (self.shares @ self.admitted.astype(float))[lost.booking]
        chosen = (share > 0) | self.admitted[self.cause[lost.booking]]
        chosen &= self.bookings.verdict[lost.booking] != NO_STOP
        verdicts, of_piece = np.unique(self.bookings.verdict[lost.booking[chosen]], return_inverse=True)
        minutes = np.bincount(of_piece, (share * lost.seconds)[chosen] / 60, len(verdicts))
        return dict(zip(verdicts.tolist(), minutes.tolist(), strict=True))

    def counted_shares(self) -> Iterator[Share]:
        """The same minutes by cause, in order of time."""
        lost = self.lost.where(np.argsort(self.lost.start, kind="stable"))
        segment = numbered((each.day, each.shift) for each in self.segments)[1][lost.segment]
        begins = (np.diff(lost.booking, prepend=-1) != 0) | (np.diff(segment, prepend=-1) != 0)
        seconds = np.bincount(np.cumsum(begins) - 1, lost.seconds)
        booking, start = lost.booking[begins], lost.start[begins]
        shares = self.shares[booking].tocoo()
        chosen = self.admitted[shares.col]
        piece, cause = shares.row[chosen], shares.col[chosen]
        return map(
            Share,
            self.bookings.verdict[booking[piece]].tolist(),
            start[piece].tolist(),
            (self.causes[number] for number in cause.tolist()),
            (shares.data[chosen] * seconds[piece] / 60).tolist(),
        )

    def _dates(self, starts: Vector, ends: Vector) -> tuple[float, float]:
        """Those that were asked for, without the time that is yet to come."""
        selection, history = self._selection, self._selection.history
        start, end = selection.start, selection.end
        first, last = starts.min(initial=min(history.now, end)), ends.max(initial=-math.inf)
        is_behind = history.is_silent or history.now < selection.now
        last = max(last, selection.now) if is_behind or not len(ends) else last
        is_to_come = (selection.filters.period and end > selection.now) or end > (history.wall or math.inf)
        if is_to_come or end > max(last, start) + FAR:
            end = min(end, max(last, start))
        return float(start if start >= first - FAR else min(first, end)), float(end)

    def _cut(self, periods: NDArray[Any]) -> Pieces:
        """They begin with the first stop, as one that began before the dates is not counted again."""
        bookings, days = self.bookings, np.array([segment.start for segment in self.segments])
        edges = np.array([bookings.start.min(initial=self.start), *days, self.end])
        start, seconds, key, booking, period, state, works = book(
            (bookings.start, bookings.end, self._is_planned),
            periods,
            self._selection.calendar.schedule,
            edges,
            instants=np.flatnonzero(
                (bookings.start == bookings.end) & (bookings.start < self._selection.end)
            ),
        )
        product = np.where(booking >= 0, pick(bookings.product, booking), pick(periods["product"], period, 0))
        verdict = np.where(key == Key.LOST, pick(bookings.verdict, booking), -1)
        answered = np.where(pick(bookings.answered, booking) == 1, verdict, -1)
        segment = np.searchsorted(days, start, "right") - 1
        firsts = _firsts(verdict, start), _firsts(answered, start)
        return Pieces(start, seconds, segment, product, key, np.where(works, booking, -1), state, *firsts)

    def _selected(self, pieces: Pieces) -> Pieces:
        selection = self._selection
        in_shift = np.array([selection.shift in (None, segment.shift) for segment in self.segments])
        chosen = (pieces.segment >= 0) & in_shift[pieces.segment]
        if selection.products is not None:
            chosen &= np.isin(pieces.product, selection.products)
        return pieces.where(chosen)


def _firsts(numbers: Indices, starts: Vector) -> NDArray[np.bool_]:
    """Marks the earliest piece with each number but -1."""
    order, first = np.argsort(starts, kind="stable"), np.zeros(len(numbers), bool)
    first[order[np.unique(numbers[order], return_index=True)[1]]] = True
    return first & (numbers >= 0)
