"""Records into a batch, in place of kafka-python's own loop, which takes four times as long."""

from functools import lru_cache
from itertools import islice
from typing import Any

from kafka.record.util import encode_varint

from stream_al.kafka.envelopes import Headers

Outgoing = tuple[bytes | None, bytes | None, Headers]  # Key, value, headers.


def fill(batch: Any, records: list[Outgoing], start: int) -> int:
    """Add records from `start` on to a batch that has its first, at that one's time. Returns the next index.

    This is record format 2, as Kafka's documentation gives it.
    """
    if batch.is_full():  # Also if it has been sent once.
        return start
    builder, parts, offset = batch._builder, [], batch._next_offset
    room = builder._batch_size - builder.size()
    keyed, head = None, _varint(-1)
    for key, value, headers in islice(records, start, None):
        if key is not keyed:  # A stream's predictions share their key.
            keyed, head = key, _varint(-1) if key is None else _varint(len(key)) + key
        size, tail = _varint(-1 if value is None else len(value)), _headers(headers) if headers else b"\0"
        # No attributes, and no time since the first record.
        body = b"".join((b"\0\0", _varint(offset), head, size, value or b"", tail))
        length = _varint(len(body))
        if (room := room - len(length) - len(body)) < 0:
            break
        parts.append(length + body)
        offset += 1
    builder._buffer += b"".join(parts)
    builder._num_records = batch._next_offset = offset
    builder._last_offset = offset - 1
    return start + len(parts)


def _headers(headers: Headers) -> bytes:
    fields = (field for name, value in headers for field in (name.encode(), value))
    return _varint(len(headers)) + b"".join(_varint(len(field)) + field for field in fields)


@lru_cache(maxsize=20_000)
def _varint(number: int) -> bytes:
    encoded = bytearray()
    encode_varint(number, encoded.append)
    return bytes(encoded)
