"""The selected stops and periods as arrays, cut at each midnight and each change of shift."""

import math
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from stream_al.arrays import Indices
from stream_al.messages import PERIOD_STATES
from stream_al.report.calendar import Pieces, cut
from stream_al.report.history.attributions import UNKNOWN, folded
from stream_al.report.history.recorder import GUESSES
from stream_al.report.intervals import UNNAMED, Beliefs, Guesses
from stream_al.report.selection import Selection

Key = TypeVar("Key", bound=Hashable)

HOURLY_UP_TO = 2 * 86400 + 3600  # Seconds. A report this short has a trend by the hour.
ANSWERS_BEFORE, ANSWERS_AFTER = 1500, 500  # Around a report's end: those that correct the model.

_BOOKING_COLUMNS = (
    "verdict, part, start, coalesce(seconds, -1), attribution, product, coalesce(chance, -1), guesses"
)
_GUESS = np.dtype([("attribution", "<i4"), ("probability", "<f4")])
_BOOKING = np.dtype(
    [
        *(("verdict", int), ("part", int), ("start", float), ("seconds", float), ("attribution", int)),
        *(("product", int), ("chance", float), ("guesses", bytes, GUESSES * _GUESS.itemsize)),
    ]
)
_PERIOD = np.dtype([("start", float), ("seconds", float), ("state", int), ("product", int)])


def numbered(keys: Iterable[Key]) -> tuple[list[Key], Indices]:
    """The distinct keys in order of appearance, and each key's number among them."""
    numbers: dict[Key, int] = {}
    indices = [numbers.setdefault(key, len(numbers)) for key in keys]
    return list(numbers), np.array(indices, int)


class Ledger:
    """It holds the stops of every cause, as any of them may truly belong to the selected one."""

    def __init__(self, selection: Selection, *, whole_shifts: bool) -> None:
        self._selection, self._history = selection, selection.history
        history = selection.history
        known = sorted(history.attributions)
        self._index = np.zeros(max(known, default=0) + 1, int)  # Of each attribution; 0 stands for none.
        self._index[known] = range(1, len(known) + 1)
        self.causes, self._cause = numbered([UNKNOWN, *(history.causes[number] for number in known)])
        self.causes.append(UNNAMED)
        codes = ["", *(folded(history.attributions[number].code or "") for number in known)]
        self._groups, self._group = numbered(zip(self._cause.tolist(), codes, strict=True))
        self._is_stop = np.array([False, *(history.attributions[number].is_stop for number in known)])

        bookings, periods = self._read_bookings(), self._read_periods()
        self.running = bookings["verdict"] == (history.running[0] if history.running else -1)
        self.running &= bookings["seconds"] < 0  # Its earlier parts have ended.
        answered = np.flatnonzero(bookings["chance"] >= 0)
        self.labelled = np.zeros(len(bookings), bool)  # An answer counts once, though it names two parts.
        self.labelled[answered[np.unique(bookings["verdict"][answered], return_index=True)[1]]] = True
        self.unmeasured = (bookings["seconds"] < 0) & ~self.running
        seconds = np.maximum(np.where(self.running, history.now - bookings["start"], bookings["seconds"]), 0)
        starts = np.concatenate([bookings["start"], periods["start"]])
        ends = starts + np.concatenate([seconds, periods["seconds"]])

        first, last = (starts.min(), ends.max()) if len(starts) else (history.now, history.now)
        self.end = float(min(max(last, selection.start), selection.end))
        self.start = float(min(max(first, selection.start), self.end))
        self.hourly = self.end - self.start <= HOURLY_UP_TO
        self.segments = selection.calendar.segments(
            self.start, self.end, hourly=self.hourly, whole_shifts=whole_shifts
        )
        self.bookings, self.periods = bookings, periods
        self.cause = self._cause[self._index[bookings["attribution"]]]
        self.stops = self._pieces(bookings, ends[: len(bookings)])
        self.times = self._pieces(periods, ends[len(bookings) :])

    @cached_property
    def beliefs(self) -> Beliefs:
        query = (
            f"SELECT {_BOOKING_COLUMNS} FROM bookings INDEXED BY requested_answers "
            "WHERE stream = ? AND chance > 0"
        )
        around = self._history.number, self.end
        answers = np.concatenate(
            [
                self._read(
                    _BOOKING, f"{query} AND time <= ? ORDER BY time DESC LIMIT {ANSWERS_BEFORE}", around
                ),
                self._read(_BOOKING, f"{query} AND time > ? ORDER BY time LIMIT {ANSWERS_AFTER}", around),
            ]
        )
        asked, truth = self.guesses(answers), self._cause[self._index[answers["attribution"]]]
        return Beliefs(self.causes, len(self._groups), asked, truth, answers["chance"])

    def guesses(self, bookings: NDArray[Any]) -> Guesses:
        guesses = bookings["guesses"].copy().view(_GUESS).reshape(-1, GUESSES)
        guessed, probabilities = self._index[guesses["attribution"]], guesses["probability"].astype(float)
        given = self._index[bookings["attribution"]]
        probabilities[self._cause[given] == 0] = 0  # A hidden suggestion must not show in the intervals.
        group = self._group[np.where(bookings["chance"] < 0, given, guessed[:, 0])]
        return Guesses(group, self._cause[guessed], probabilities)

    def _pieces(self, spans: NDArray[Any], ends: NDArray[Any]) -> Pieces:
        selection = self._selection
        pieces = cut(spans["start"], ends, self.segments, selection.end)
        chosen = np.array([selection.shift in (None, segment.shift) for segment in self.segments])[
            pieces.segment
        ]
        if selection.products is not None:
            chosen &= np.isin(spans["product"][pieces.span], selection.products)
        return Pieces(
            pieces.span[chosen], pieces.segment[chosen], pieces.seconds[chosen], pieces.first[chosen]
        )

    def _read_bookings(self) -> NDArray[Any]:
        history, selection = self._history, self._selection
        earliest = min(selection.start - history.longest, history.running[1] if history.running else math.inf)
        bookings = self._read(
            _BOOKING,
            f"SELECT {_BOOKING_COLUMNS} FROM bookings WHERE stream = ? AND time >= ? AND time < ?",
            (history.number, earliest, selection.end),
        )
        return bookings.compress(self._is_stop[self._index[bookings["attribution"]]])

    def _read_periods(self) -> NDArray[Any]:
        history, selection = self._history, self._selection
        periods = self._read(
            _PERIOD,
            "SELECT start, seconds, state, product FROM periods WHERE stream = :stream AND start < :end "
            "AND start >= coalesce("
            "(SELECT max(start) FROM periods WHERE stream = :stream AND start <= :start), :start)",
            {"stream": history.number, "start": selection.start, "end": selection.end},
        )
        # The periods since the latest stop began are in the status only. It may be older than that stop.
        last = history.execute(
            "SELECT start + seconds FROM periods WHERE stream = ? ORDER BY start DESC LIMIT 1",
            (history.number,),
        ).fetchone()
        latest = []
        for period in history.status.periods if history.status else ():
            start = max(period.start.timestamp(), last[0] if last else -math.inf)
            end = period.end.timestamp() if period.end else history.now if history.running else history.time
            product = history.product_numbers(period.product or "") or [0]
            if end > start:
                latest.append((start, end - start, PERIOD_STATES.index(period.state), product[0]))
        return np.concatenate([periods, np.array(latest, _PERIOD)])

    def _read(self, kind: np.dtype[Any], query: str, parameters: Any) -> NDArray[Any]:
        return np.fromiter(self._history.execute(query, parameters), kind)
