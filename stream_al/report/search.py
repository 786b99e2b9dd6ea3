"""The list of cases: filtered, searched and in pages."""

import json
import math
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal, NamedTuple

from pydantic import Field

from stream_al.errors import Reason, RefusedError
from stream_al.report.history.attributions import Attribution, Booked, folded
from stream_al.report.selection import Filters, Selection, Text

FEW_IDS = 10_000
END = "CASE WHEN verdict = :running THEN :now ELSE start + coalesce(seconds, 0) END"


class CaseFilters(Filters):
    search: Text | None = Field(
        default=None, description="words of a cause, code, product or labeller; or an id"
    )
    source: Literal["human", "rule", "model"] | None = None
    longer_than: float | None = Field(default=None, ge=0, description="minutes")


class Position(NamedTuple):
    """Of a case in the list. Unlike a page's number, it does not move when new cases come."""

    time: float
    number: int

    def __str__(self) -> str:
        return f"{self.time!r}_{self.number}"

    @classmethod
    def parse(cls, text: str) -> "Position":
        time, _, number = text.partition("_")
        try:
            if math.isfinite(float(time)) and 0 <= int(number) < 2**63:
                return cls(float(time), int(number))
        except ValueError:
            pass
        raise RefusedError(Reason.INVALID, f"before: {text[:40]!r} is not the `next` of an earlier page")


class Search:
    """A stop is listed if any of its time lies between the dates, and in the shift."""

    def __init__(self, selection: Selection, filters: CaseFilters) -> None:
        self._selection, self._history = selection, selection.history
        history = selection.history
        running, began = history.running or (0, math.inf)
        self._values: dict[str, Any] = {
            "stream": history.number,
            "start": selection.start,
            "earliest": min(selection.start - history.longest, began),
            "end": selection.end,
            "running": running,
            "now": history.now,
        }
        self._conditions = ["stream = :stream", "time >= :earliest", "time < :end", "start < :end"]
        if selection.start > -math.inf:
            self._conditions.append(f"(start >= :start OR {END} > :start)")
        if filters.longer_than:
            self._conditions.append(f"{END} - time > {self._bind(filters.longer_than * 60)}")
        if selection.products is not None:
            self._conditions.append(self._among("product", selection.products))
        if filters.source in ("model", "rule"):  # A person's label may be that of a later part.
            self._conditions.append(
                "part = 0 AND NOT EXISTS (SELECT 1 FROM bookings AS other WHERE other.chance IS NOT NULL "
                "AND (other.stream, other.time, other.verdict) = (:stream, bookings.time, bookings.verdict))"
            )
        if filters.source or selection.by_cause:
            chosen = [
                number
                for number, given in history.attributions.items()
                if filters.source in (None, given.source) and selection.admits(history.causes[number])
            ]
            self._conditions.append(self._among("attribution", chosen))
        self._conditions += map(self._search, (filters.search or "").split()[:10])

    def positions(self, beyond: Position | None = None, *, oldest_first: bool = False) -> Iterator[Position]:
        conditions, order = list(self._conditions), "" if oldest_first else "DESC"
        if beyond:
            time, number = map(self._bind, beyond)
            conditions.append(f"(time, verdict) {'>' if oldest_first else '<'} ({time}, {number})")
        rows: Iterator[Any] = self._history.execute(
            f"SELECT time, verdict, start, {END} FROM bookings WHERE {' AND '.join(conditions)} "
            f"ORDER BY time {order}, verdict {order}",
            self._values,
        )
        if self._selection.shift:
            rows = (row for row in rows if self._selection.seconds_of(*row[2:]) is not None)
        return (Position(*key) for key, _ in groupby(rows, itemgetter(0, 1)))

    def _search(self, word: str) -> str:
        """A word is looked for in ids only if nothing else has it: each stop's id holds the lead's name."""
        history, key = self._history, folded(word)
        causes = history.causes
        chosen = [n for n, given in history.attributions.items() if key in self._text(given, causes[n])]
        products = [number for number, name in history.products.items() if key in folded(name)]
        if chosen or products:
            return f"({self._among('attribution', chosen)} OR {self._among('product', products)})"
        query = f"FROM verdicts WHERE stream = :stream AND instr(id, {self._bind(word)})"
        found = history.execute(f"SELECT number, time {query} LIMIT {FEW_IDS}", self._values).fetchall()
        if len(found) == FEW_IDS:
            return f"verdict IN (SELECT number {query})"
        # Their times spare a look at every other stop.
        numbers, times = [number for number, _ in found], [time for _, time in found] or [0]
        span = f"time BETWEEN {self._bind(min(times))} AND {self._bind(max(times))}"
        return f"{span} AND {self._among('verdict', numbers)}"

    def _text(self, given: Attribution, cause: Booked) -> str:
        parts = () if self._history.hides(given) else (cause.label, given.code, given.labeller)
        return " ".join(folded(part) for part in parts if part)

    def _among(self, column: str, numbers: list[int]) -> str:
        return (
            f"{column} IN (SELECT value FROM json_each({self._bind(json.dumps(numbers))}))"
            if numbers
            else "0"
        )

    def _bind(self, value: Any) -> str:
        self._values[name := f"value{len(self._values)}"] = value
        return f":{name}"
