"""What goes into this package, and what comes out of a file."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol
from zoneinfo import ZoneInfo

from stream_al.errors import IgnoreReason, RefusedError
from stream_al.messages import Event

ZoneOf = Callable[[str], ZoneInfo | None]  # The zone of a stream's zoneless times, if the user has set one.


class Record(Protocol):
    """A Kafka record, as kafka-python and `RawRecord` both give it."""

    @property
    def value(self) -> bytes | None: ...
    @property
    def key(self) -> bytes | None: ...
    @property
    def topic(self) -> str: ...
    @property
    def headers(self) -> Sequence[tuple[str, bytes | None]]: ...
    @property
    def timestamp(self) -> int | None: ...
    @property
    def partition(self) -> int: ...


class RawRecord(NamedTuple):
    value: bytes | None
    key: bytes | None = None
    topic: str = ""  # Empty for a line of a file, which any source may read.
    headers: Sequence[tuple[str, bytes | None]] = ()
    timestamp: int | None = None  # Epoch milliseconds.
    partition: int = 0


NO_RECORD = RawRecord(None)


class Entry(NamedTuple):
    """An event of a file, with the label that stands on its line."""

    line: int
    event: Event
    label: str | None


class Interval(Entry):
    """An entry whose state lasts until `end`, or without one until the machine's next row."""

    end: datetime | None = None
    is_stop = False  # A row of a list of downtimes, which is a stop of its own.
    has_duration = False  # The row gives its length, and not its end.
    may_be_mistyped = False  # Its end is a time of day a little before its start, read as the next day's.


class WaitingReason(str):
    """A label made of the reason on a row of lack or tailback. Another machine's fault may explain it."""

    __slots__ = ()


class Implied(Entry):
    """A change of state that follows from a log's intervals, and has no row of its own."""


class Rejected(NamedTuple):
    line: int
    reason: str


class Ignored(NamedTuple):
    """A sound record, or item of a batch, that holds nothing to use."""

    reason: IgnoreReason
    tag: str = ""
    line: int = 0  # In a file.


Outcome = Event | RefusedError | Ignored


class Row(NamedTuple):
    """An entry with its cells as written, one for each column of the header."""

    line: int
    cells: list[str]
    entry: Entry
