"""A line's stops and periods, read from the history as arrays."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stream_al.lines.booking import LATEST_STOPS, PERIOD, minor_causes
from stream_al.lines.periods import SPAN_STATES, state_number
from stream_al.messages import PeriodState
from stream_al.report.history.attributions import UNKNOWN, Booked
from stream_al.report.history.recorder import REACHING_PERIODS
from stream_al.report.history.stream_history import StreamHistory

NO_STOP = -1
ANSWERS_BEFORE, ANSWERS_AFTER = 400, 100  # Around a report's end: those by which the model is judged.

_COLUMNS = (
    "verdict, piece, start, coalesce(seconds, -1), attribution, product, coalesce(chance, -1), trust, guesses"
)
_BOOKING = np.dtype(
    [
        *(("verdict", int), ("piece", int), ("start", float), ("seconds", float), ("attribution", int)),
        *(("product", int), ("chance", float), ("trust", float), ("guesses", object)),
    ]
)
_GUESS = np.dtype([("attribution", "<i4"), ("probability", "<f8")])


class Bookings:
    """Stops, cut where their cause changed and at their pauses. A cause is its position in `causes`."""

    def __init__(self, history: StreamHistory, rows: NDArray[Any]) -> None:
        self.causes = list(dict.fromkeys([UNKNOWN, *history.causes.values()]))
        positions = {cause: position for position, cause in enumerate(self.causes)}
        cause_of = np.zeros(max(history.causes, default=0) + 1, int)
        cause_of[list(history.causes)] = [positions[cause] for cause in history.causes.values()]

        self.verdict, self.product, self.cause = (
            rows["verdict"],
            rows["product"],
            cause_of[rows["attribution"]],
        )
        self.whole = np.arange(len(rows)) - rows["piece"]  # The first piece of the same part.
        self.chance = rows["chance"]  # Of being asked: 0 if it is unknown, and -1 without an answer.
        self.answered, self.trust = self.chance >= 0, rows["trust"]
        self.running = (rows["seconds"] < 0) & (self.verdict == (history.running or [0])[0])
        self.unmeasured = (rows["seconds"] < 0) & ~self.running
        seconds = np.maximum(np.where(self.running, history.time - rows["start"], rows["seconds"]), 0)
        # Whole milliseconds, so that one span ends just where the next begins.
        self.start, self.end = rows["start"].round(3), (rows["start"] + seconds).round(3)

        count, shape = len(rows), (len(rows), len(self.causes))
        guesses = np.frombuffer(b"".join(rows["guesses"]), _GUESS)
        row = np.repeat(np.arange(count), np.fromiter(map(len, rows["guesses"]), int) // _GUESS.itemsize)
        hidden = [number for number, given in history.attributions.items() if history.hides(given)]
        shown = guesses["probability"] * ~np.isin(rows["attribution"], hidden)[row]
        # What the model believed without the stop's own answer. The rest of each row is not explained.
        self.guesses = csr_array((shown, (row, cause_of[guesses["attribution"]])), shape)
        rules = [number for number, given in history.attributions.items() if given.source == "rule"]
        self.ruled = np.isin(rows["attribution"], rules)
        labelled = self.answered | self.ruled
        labels = csr_array((labelled.astype(float), (np.arange(count), self.cause)), shape)
        self.probabilities = labels + csr_array(self.guesses.multiply(~labelled[:, None]))

    @classmethod
    def between(cls, history: StreamHistory, start: float, end: float) -> Self:
        """All of each stop that reaches into this time.

        The periods "off" and "time_off" are added, with the verdict NO_STOP and no cause.
        """
        earliest = min(start - history.longest, history.running[1] if history.running else math.inf)
        rows = _read(
            history,
            "WHERE stream = ? AND time >= ? AND time < ? ORDER BY time, verdict, part, piece",
            earliest,
            end,
        )
        running = rows["verdict"] == (history.running or [0])[0]
        reaches = (rows["start"] >= start) | (rows["start"] + rows["seconds"] > start) | running
        stops = [number for number, given in history.attributions.items() if given.is_stop]
        chosen = np.isin(rows["verdict"], rows["verdict"][reaches]) & np.isin(rows["attribution"], stops)
        off = [
            *read_periods(history, start, end, "off").tolist(),
            *read_periods(history, start, end, "time_off").tolist(),
        ]
        unexplained = [
            (NO_STOP, 0, first, last - first, 0, product, -1, 1, b"") for first, last, _, product in off
        ]
        return cls(history, np.concatenate([rows[chosen], np.array(unexplained, _BOOKING)]))

    @classmethod
    def requested(cls, history: StreamHistory, around: float) -> Self:
        """The answers to requests, whose chance of being asked is known."""
        query = "INDEXED BY requested_answers WHERE stream = ? AND chance > 0 AND piece = 0 AND time"
        before = _read(history, f"{query} <= ? ORDER BY time DESC LIMIT {ANSWERS_BEFORE}", around)
        after = _read(history, f"{query} > ? ORDER BY time LIMIT {ANSWERS_AFTER}", around)
        return cls(history, np.concatenate([before, after]))


def read_minor_causes(history: StreamHistory) -> dict[Booked, Booked]:
    """Those that get no row, each with the cause that takes its minutes. No dates or filters change them."""
    booked = history.execute(
        "SELECT number FROM attributions WHERE stream = ? "
        "AND EXISTS (SELECT 1 FROM bookings WHERE attribution = number)",
        (history.number,),
    )
    named = {history.causes[number] for (number,) in booked}
    if not history.is_line or named.issuperset(history.causes.values()):
        return {}
    latest = Bookings(history, _read(history, f"WHERE stream = ? ORDER BY time DESC LIMIT {LATEST_STOPS}"))
    seconds = latest.end - latest.start
    totals = zip(latest.causes, (seconds @ latest.probabilities).tolist(), strict=True)
    minor = minor_causes(dict(totals), seconds.sum(), named)
    return {Booked(*cause): Booked(*shown) for cause, shown in minor.items()}


def read_periods(
    history: StreamHistory, start: float, end: float, only: PeriodState | None = None
) -> NDArray[Any]:
    """The lead's states that reach into this time."""
    state = f" AND state = {SPAN_STATES.index(only)}" if only else ""
    latest = _latest_periods(history)
    rows = history.execute(
        f"SELECT start, min(end, :told), state, product FROM periods WHERE {REACHING_PERIODS}{state}",
        {
            "stream": history.number,
            "start": float(start),
            "end": min(end, told := latest[0][0] if latest else math.inf),
            "told": told,
        },
    )
    latest = [each for each in latest if only in (None, SPAN_STATES[each[2]])]
    periods = np.concatenate([np.fromiter(rows, PERIOD), np.array(latest, PERIOD)])
    periods["start"], periods["end"] = periods["start"].round(3), periods["end"].round(3)
    return periods


def _latest_periods(history: StreamHistory) -> list[tuple[float, float, int, int]]:
    """Those since the latest stop began are in the status only. It may be older than that stop."""
    (since,) = history.execute(
        "SELECT max(time) FROM bookings WHERE stream = ?", (history.number,)
    ).fetchone()
    latest = []
    for period in history.status.periods if history.status else ():
        start = max(period.start.timestamp(), -math.inf if since is None else since)
        end = period.end.timestamp() if period.end else history.time
        product = history.product_numbers(period.product or "") or [0]
        if end > start:
            latest.append((start, end, state_number(period), product[0]))
    return latest


def _read(history: StreamHistory, condition: str, *values: float) -> NDArray[Any]:
    rows = history.execute(f"SELECT {_COLUMNS} FROM bookings {condition}", (history.number, *values))
    return np.fromiter(rows, _BOOKING)
