"""Avro: single messages behind a schema registry, and container files."""

import base64
import io
import json
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import IO, Any

import fastavro

from stream_al import limits
from stream_al.errors import StreamALError

PRIMITIVES = (str, int, float, type(None))

# fastavro leaves this type a plain number, which would be read as UTC.
fastavro.read.LOGICAL_READERS.setdefault(
    "long-local-timestamp-nanos",
    lambda nanos, *_: datetime(1970, 1, 1) + timedelta(microseconds=nanos // 1000),
)


def message_reader(text: str, referenced: Sequence[str]) -> Callable[[bytes], Any]:
    """`referenced` holds the schemas that this one names, each after those that it needs itself."""
    named: dict[str, Any] = {}
    for other in referenced:
        fastavro.parse_schema(json.loads(other), named)
    schema = fastavro.parse_schema(json.loads(text), named)
    _check(schema, named, {})

    def read(data: bytes) -> Any:
        message = fastavro.schemaless_reader(body := io.BytesIO(data), schema, None)
        if body.tell() < len(data):
            raise ValueError("bytes are left over")
        return _plain(message)

    return read


def file_messages(file: IO[bytes]) -> Iterator[Any]:
    count = 0
    try:
        reader, named = fastavro.reader(file), dict[str, Any]()
        _check(fastavro.parse_schema(json.loads(reader.metadata["avro.schema"]), named), named, {})
        for message in reader:
            yield _plain(message)
            count += 1
    except Exception as error:  # fastavro passes on whatever its codecs and parsers raise.
        raise StreamALError(f"the Avro file cannot be read after {count} records ({error!r})") from None


def _check(schema: Any, named: dict[str, Any], sizes: dict[str, bool], depth: int = 0) -> bool:
    """Refuse a schema under which a few bytes could take endless work. Returns whether it takes bytes."""
    if depth > 2 * limits.NESTING:
        raise ValueError(f"the schema is recursive, or nested more than {limits.NESTING} deep")
    if isinstance(schema, str):
        if schema in named and schema not in sizes:
            sizes[schema] = _check(named[schema], named, sizes, depth + 1)
        return sizes.get(schema, schema != "null")
    if isinstance(schema, list):
        return bool([_check(branch, named, sizes, depth + 1) for branch in schema])
    match schema["type"]:
        case "record" | "error":
            filled = [_check(field["type"], named, sizes, depth + 1) for field in schema["fields"]]
            return any(filled)
        case "array" if not _check(schema["items"], named, sizes, depth + 1):
            raise ValueError("the schema has an array of items that are always empty")
        case "map":
            _check(schema["values"], named, sizes, depth + 1)
    return bool(schema["type"] != "null" and schema.get("size") != 0)


def _plain(value: Any) -> Any:
    if isinstance(value, PRIMITIVES):
        return value
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_plain(inner) for inner in value]
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return float(value) if isinstance(value, Decimal) else str(value)
