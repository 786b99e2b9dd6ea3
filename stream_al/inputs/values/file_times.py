"""Times in a file, where the other rows can decide what one time alone leaves open."""

from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cache
from typing import Any

from stream_al.errors import RefusedError, StreamALError
from stream_al.inputs.records import ZoneOf
from stream_al.inputs.values.times import EPOCH, DateOrder, TimeReader, TimeUnit, ambiguous_date, proven_order

Texts = Callable[[], Iterable[str]]  # Reads the file again, and gives each cell or JSON string.

# In the repeated hour, a step back of over five minutes means that daylight saving time ended.
JITTER, RUN_GAP = timedelta(minutes=5), timedelta(hours=1)


class FileTimes(TimeReader):
    """In the hour that repeats as daylight saving time ends, the order of the rows decides a local time."""

    def __init__(
        self,
        zone_of: ZoneOf,
        unit: TimeUnit,
        order: DateOrder | None,
        texts: Texts,
        newest_first: Callable[[], bool],
    ) -> None:
        super().__init__(zone_of, unit, order)
        self._proven = cache(lambda: next(filter(None, map(proven_order, texts())), None))
        self._newest_first = cache(newest_first)
        self._start: datetime | None = None  # Of the interval whose end is being read.
        self.assumes_utc = 0  # How many times had no zone, while none is set.
        self.has_zoned = False
        self.restart()

    def restart(self) -> None:
        self._previous: datetime | None = None
        self._guesses: dict[datetime, set[bool]] = {}  # For each repeated hour, which of the two had rows.

    def read(self, value: Any, stream: str, near: float | None = None, *, local: bool = False) -> datetime:
        before = self.assumes_utc
        self._previous = super().read(value, stream, near, local=local)
        # A stray number among local times is read as 1970, and must not count as a time with a zone.
        self.has_zoned |= self.assumes_utc == before and self._previous.year > EPOCH.year
        return self._previous

    def read_end(self, value: Any, stream: str, start: datetime) -> datetime:
        self._start = start
        try:
            return super().read(value, stream)
        except RefusedError as error:
            raise RefusedError(error.reason, str(error).replace("timestamp:", "end:", 1)) from None
        finally:
            self._start = None

    def undecided_days(self) -> list[date]:
        """The days on which the rows passed through the repeated hour only once."""
        return [hour.date() for hour, taken in self._guesses.items() if len(taken) == 1]

    def _either(self, first: datetime, second: datetime, near: float | None) -> datetime:
        if self._start is not None:
            return first if first >= self._start else second
        if near is not None:
            return super()._either(first, second, near)
        previous = self._previous
        # A row far from the one before it begins another machine's rows.
        if self._newest_first():
            is_second = previous is None or not first - RUN_GAP < previous < second - JITTER
        else:
            is_second = previous is not None and first + JITTER < previous < second + RUN_GAP
        self._guesses.setdefault(first.replace(minute=0, second=0, microsecond=0), set()).add(is_second)
        return second if is_second else first

    def _unstated_zone(self, time: datetime) -> tzinfo:
        self.assumes_utc += 1
        return UTC

    def _unstated_order(self, date: str) -> DateOrder:
        if (order := self._proven()) is None:
            raise StreamALError(str(ambiguous_date(date)))  # Stops the whole file, not just this row.
        return order
