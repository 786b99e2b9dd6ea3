"""Records on their way to a stream's owner: forwarded ones, and commands."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from stream_al import limits
from stream_al.messages import Verdict, from_json

Headers = list[tuple[str, bytes]]
PartitionKey = tuple[str, int]  # A topic and a partition.
Origin = tuple[str, int, int]  # A topic, a partition and an offset.

FORWARDED = "stream-al-forwarded"
COMMAND = "stream-al-command"
ABRIDGED: Headers = [("stream-al-abridged", b"")]


class Inbound(NamedTuple):
    """A record as its producer wrote it."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers

    def abridged(self) -> "Inbound":
        """A copy that is small enough to keep in memory. The full record stays in its topic."""
        if len(self.key or b"") + len(self.value or b"") <= limits.HELD_BYTES:
            return self._replace(headers=[]) if self.headers else self
        return self._replace(key=None, value=(self.value or b"")[: limits.HELD_BYTES], headers=ABRIDGED)


@dataclass(slots=True, kw_only=True)
class Command:
    """A change to a live stream. An import comes in numbered parts, and takes effect with the last."""

    stream: str
    action: Literal[
        "freeze",
        "unfreeze",
        "reset",
        "remove",
        "take-back",
        "rename",
        "import",
        "history",
        "learn",
        "remove-stops",
    ]
    labels: list[str] = field(default_factory=list)  # To take back, by their names in the archive.
    old: str = ""  # The class to rename, and its new name.
    new: str = ""
    records: dict[str, str] = field(default_factory=dict)
    verdicts: list[Verdict] = field(default_factory=list)  # The history behind an import, or stops to remove.
    lessons: list[dict[str, Any]] = field(default_factory=list)  # A sister line's labelled stops.
    part: int = 0
    parts: int = 1


def forwarding_headers(record: Inbound) -> Headers:
    """The key and value are forwarded unchanged, so that the owner can decode or dead-letter the original."""
    origin = json.dumps([record.topic, record.partition, record.offset, record.timestamp]).encode()
    return [*record.headers, (FORWARDED, origin)]


def unwrap(record: Inbound) -> Inbound | Command:
    """Raises ValueError for a record of the routed topic that stream-al did not write."""
    name, origin = record.headers[-1] if record.headers else ("", b"")
    if name == COMMAND:
        return from_json(Command, record.value or b"")
    if name != FORWARDED:
        raise ValueError("only stream-al may write to the routed topic")
    topic, partition, offset, timestamp = json.loads(origin)
    return Inbound(topic, partition, offset, timestamp, record.key, record.value, record.headers[:-1])


def forwarded_record(record: Inbound) -> Inbound | None:
    """The original of a record of the routed topic, unless it is a command or not ours."""
    original = unwrap(record) if FORWARDED in dict(record.headers[-1:]) else None
    return original if isinstance(original, Inbound) else None


def pack_record(record: Inbound) -> list[Any]:
    """A record in the form used in saved state."""
    headers = [(name, _pack(value)) for name, value in record.headers]
    place = record.topic, record.partition, record.offset, record.timestamp
    return [*place, _pack(record.key), _pack(record.value), headers]


def unpack_record(packed: list[Any]) -> Inbound:
    topic, partition, offset, timestamp, key, value, headers = packed
    headers = [(name, _unpack(content) or b"") for name, content in headers]
    return Inbound(topic, partition, offset, timestamp, _unpack(key), _unpack(value), headers)


def _pack(data: bytes | None) -> str | None:
    return None if data is None else data.decode("latin-1")


def _unpack(text: str | None) -> bytes | None:
    return None if text is None else text.encode("latin-1")
