"""The list of cases: filtered, searched, sorted and added up."""

import json
import math
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from stream_al.errors import Reason, RefusedError
from stream_al.names import fold
from stream_al.report.history.attributions import Attribution, Booked, folded
from stream_al.report.ledger import Ledger
from stream_al.report.selection import Filters, Selection, Text

FEW_IDS = 10_000
MOST_WORDS = 10
IN_REACH = "stream = :stream AND time >= :earliest AND time < :end"
END = "CASE WHEN verdict = :running THEN :now ELSE start + coalesce(seconds, 0) END"

Order = Literal["time", "length", "minutes"]


class CaseFilters(Filters):
    search: Text | None = Field(
        default=None, description="words of a cause, code, product, labeller or comment; or an id"
    )
    source: Literal["human", "rule", "model"] | None = None
    longer_than: float | None = Field(default=None, ge=0, description="minutes")
    shares: bool = Field(default=False, description="also the stops of other causes that count in part")

    @property
    def narrows_report(self) -> bool:
        """Whether it has a filter that a report lacks."""
        return bool(self.search or self.source or self.longer_than)


class Total(NamedTuple):
    """Together, these are the report's minutes under the same filters."""

    minutes: float  # Of the listed stops.
    shared_minutes: float  # Of stops that are booked under other causes, and so not listed.
    off_minutes: float  # Of working time in which the line was off, which belongs to no stop.


class Position(NamedTuple):
    """Of a case in the list. Unlike a page's number, it does not move when new cases come."""

    key: float  # Its time, or what else the list is sorted by.
    number: int

    def __str__(self) -> str:
        return f"{self.key!r}_{self.number}"

    @classmethod
    def parse(cls, text: str) -> "Position":
        key, _, number = text.partition("_")
        try:
            if math.isfinite(float(key)) and 0 <= int(number) < 2**63:
                return cls(float(key), int(number))
        except ValueError:
            pass
        raise RefusedError(Reason.INVALID, f"before: {text[:40]!r} is not the `next` of an earlier page")


class Search:
    """A stop is listed if any of its time lies between the dates, and in the shift."""

    def __init__(self, selection: Selection, filters: CaseFilters) -> None:
        self.selection, self._history, self._filters = selection, selection.history, filters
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
        self._conditions = [IN_REACH, "start < :end"]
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
        if filters.source:
            chosen = [n for n, given in history.attributions.items() if given.source == filters.source]
            self._conditions.append(self._among("attribution", chosen))
        self._conditions += self._searches(filters.search or "")

    @cached_property
    def ledger(self) -> Ledger | None:
        return Ledger(self.selection) if self._history.is_line else None

    @cached_property
    def counted(self) -> dict[int, float]:
        """The minutes that the report counts for each stop, by its number."""
        return self.ledger.counted_minutes() if self.ledger else {}

    @cached_property
    def shares(self) -> dict[int, float]:
        """Of each stop's lost minutes, the share that counts for the chosen cause, if there is one."""
        if not (self.ledger and self.selection.by_cause):
            return {}
        lost = self.ledger.lost
        numbers, of_piece = np.unique(self.ledger.bookings.verdict[lost.booking], return_inverse=True)
        minutes = zip(numbers.tolist(), (np.bincount(of_piece, lost.seconds) / 60).tolist(), strict=True)
        return {number: self.counted.get(number, 0.0) / whole for number, whole in minutes if whole}

    def positions(
        self, beyond: Position | None = None, *, oldest_first: bool = False, shares: bool = False
    ) -> Iterator[Position]:
        conditions, order = list(self._conditions), "" if oldest_first else "DESC"
        if self.selection.by_cause:
            chosen = [
                number for number, cause in self._history.causes.items() if self.selection.admits(cause)
            ]
            sharing = list(self.counted) if shares or self._filters.shares else []
            conditions.append(self._any(attribution=chosen, verdict=sharing))
        if beyond:
            time, number = map(self._bind, beyond)
            conditions.append(f"(time, verdict) {'>' if oldest_first else '<'} ({time}, {number})")
        rows: Iterator[Any] = self._history.execute(
            f"SELECT time, verdict, start, {END} FROM bookings WHERE {' AND '.join(conditions)} "
            f"ORDER BY time {order}, verdict {order}",
            self._values,
        )
        if self.selection.shift:
            rows = (row for row in rows if self.selection.seconds_of(*row[2:]) is not None)
        return (Position(*key) for key, _ in groupby(rows, itemgetter(0, 1)))

    def sorted_by(self, order: Order, beyond: Position | None) -> Iterator[Position]:
        """The newest or the largest first."""
        if order == "time":
            return self.positions(beyond)
        lengths = f"SELECT verdict, sum({END} - start) FROM bookings WHERE {IN_REACH} GROUP BY verdict"
        keys = self.counted if order == "minutes" else dict(self._history.execute(lengths, self._values))
        found = (Position(keys.get(number, 0.0), number) for _, number in self.positions())
        return iter(sorted((each for each in found if beyond is None or each < beyond), reverse=True))

    def total(self) -> Total:
        listed, whole = (
            sum(self.counted.get(number, 0.0) for _, number in self.positions(shares=shares))
            for shares in (False, True)
        )
        ledger = self.ledger
        is_lost = ledger and ledger.off_is_lost and not self._filters.narrows_report
        off = ledger.off_seconds / 60 if ledger and is_lost and ledger.admitted[0] else 0.0
        return Total(listed, whole - listed, off)

    def exceeds(self, count: int) -> bool:
        """Whether more cases than this lie between the dates."""
        query = f"SELECT 1 FROM bookings WHERE {IN_REACH} LIMIT 1 OFFSET {count}"
        return self._history.execute(query, self._values).fetchone() is not None

    def _searches(self, text: str) -> list[str]:
        """Words that name a cause mean that cause: "belt 3" is not any belt with a 3 in its code."""
        words = folded(text).replace("/", " ").split()[:MOST_WORDS]
        if len(words) > 1:
            phrase = _whole(r"[\s/]+".join(map(re.escape, words)))
            causes = self._history.causes.items()
            if named := [number for number, cause in causes if phrase.search(folded(cause.label or ""))]:
                return [self._any(attribution=named, verdict=_having(phrase, self._comments))]
        return [self._search(word) for word in text.split()[:MOST_WORDS] if word != "/"]

    def _search(self, word: str) -> str:
        """As a whole word, so that "pack" is not "unpack"; else as a part of one.

        It is looked for in ids only if nothing else has it: each stop's id holds the lead's name.
        """
        history, key = self._history, re.escape(folded(word))
        texts = {n: self._text(given, history.causes[n]) for n, given in history.attributions.items()}
        products = {number: folded(name) for number, name in history.products.items()}
        columns = {"attribution": texts, "product": products, "verdict": self._comments}
        for pattern in (_whole(key), re.compile(key)):
            chosen = {column: _having(pattern, each) for column, each in columns.items()}
            if any(chosen.values()):
                return self._any(**chosen)
        query = f"FROM verdicts WHERE stream = :stream AND instr(id, {self._bind(word)})"
        found = history.execute(f"SELECT number, time {query} LIMIT {FEW_IDS}", self._values).fetchall()
        if len(found) == FEW_IDS:
            return f"verdict IN (SELECT number {query})"
        # Their times spare a look at every other stop.
        numbers, times = [number for number, _ in found], [time for _, time in found] or [0]
        span = f"time BETWEEN {self._bind(min(times))} AND {self._bind(max(times))}"
        return f"{span} AND {self._among('verdict', numbers)}"

    @cached_property
    def _comments(self) -> dict[int, str]:
        """Folded, by the number of the case."""
        rows = self._history.execute(
            "SELECT number, json_extract(CAST(coalesce(corrected, message) AS TEXT), '$.comment') "
            "FROM verdicts INDEXED BY commented_verdicts "
            """WHERE stream = :stream AND instr(coalesce(corrected, message), '"comment":')""",
            self._values,
        )
        return {number: fold(comment) for number, comment in rows if comment}

    def _text(self, given: Attribution, cause: Booked) -> str:
        parts = () if self._history.hides(given) else (cause.label, given.code, given.labeller)
        return " ".join(folded(part) for part in parts if part)

    def _any(self, **columns: list[int]) -> str:
        return f"({' OR '.join(self._among(column, numbers) for column, numbers in columns.items())})"

    def _among(self, column: str, numbers: list[int]) -> str:
        return (
            f"{column} IN (SELECT value FROM json_each({self._bind(json.dumps(numbers))}))"
            if numbers
            else "0"
        )

    def _bind(self, value: Any) -> str:
        self._values[name := f"value{len(self._values)}"] = value
        return f":{name}"


def _having(pattern: re.Pattern[str], texts: dict[int, str]) -> list[int]:
    return [number for number, text in texts.items() if pattern.search(text)]


def _whole(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){pattern}(?!\w)")
