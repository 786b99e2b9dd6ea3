"""What goes into this package, and what comes out of a file."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol
from zoneinfo import ZoneInfo

from stream_al.messages import Event

ZoneOf = Callable[[str], ZoneInfo]  # The zone of a stream's zoneless times.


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


class RawRecord(NamedTuple):
    value: bytes | None
    key: bytes | None = None
    topic: str = ""  # Empty for a line of a file, which any source may read.
    headers: Sequence[tuple[str, bytes | None]] = ()
    timestamp: int | None = None  # Epoch milliseconds.


NO_RECORD = RawRecord(None)


class Entry(NamedTuple):
    """An event of a file, with the label that stands on its line."""

    line: int
    event: Event
    label: str | None


class Rejected(NamedTuple):
    line: int
    reason: str


class Row(NamedTuple):
    """An entry with its cells as written, one for each column of the header."""

    line: int
    cells: list[str]
    entry: Entry
