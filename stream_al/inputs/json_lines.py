"""The lines of a JSON Lines file as events."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from stream_al.errors import RefusedError, StreamALError
from stream_al.inputs.decoder import MessageReader
from stream_al.inputs.grids import ROW_ROLES, unreadable
from stream_al.inputs.records import NO_RECORD, Entry, RawRecord, Rejected
from stream_al.inputs.values import file_label, parse_json

KCAT_KEYS = frozenset(["topic", "partition", "offset", "payload"])
SAMPLE = 20


class JsonLine(NamedTuple):
    number: int
    message: Any
    record: RawRecord = NO_RECORD


def parsed(lines: Iterator[str]) -> Iterator[JsonLine | Rejected]:
    for number, text in enumerate(lines, 1):
        if problem := unreadable(text):
            yield Rejected(number, problem)
        elif text.strip():
            try:
                line = _out_of_dump(number, parse_json(text.rstrip(", ").encode()))
            except RefusedError as error:
                yield Rejected(number, str(error))
            else:
                batch = line.message if isinstance(line.message, list) and line.message else [line.message]
                yield from (JsonLine(number, message, line.record) for message in batch)


def _out_of_dump(number: int, message: Any) -> JsonLine:
    """`kcat -J` writes each record with its topic, key and headers, which some sources need."""
    if not isinstance(message, dict) or not message.keys() >= KCAT_KEYS:
        return JsonLine(number, message)
    key, payload, time, flat = (message.get(name) for name in ("key", "payload", "ts", "headers"))
    pairs = zip(flat[::2], flat[1::2], strict=False) if isinstance(flat, list) else ()
    record = RawRecord(
        None,
        key.encode() if isinstance(key, str) else None,
        str(message["topic"]),
        [(str(name), value.encode()) for name, value in pairs if isinstance(value, str)],
        time if isinstance(time, int) and 0 <= time < 2**63 else None,
    )
    return JsonLine(number, parse_json(payload.encode()) if isinstance(payload, str) else payload, record)


def entries(lines: Iterator[str], reader: MessageReader) -> Iterator[tuple[Entry, Any] | Rejected]:
    """Each entry with the message that it came from."""
    items = parsed(lines)
    head = list(islice(items, SAMPLE))
    sample = [line for line in head if isinstance(line, JsonLine) and isinstance(line.message, dict)]
    # Decided once for the file, so that a broken event is not mistaken for a row of features.
    flat = 2 * sum(_is_flat_row(line, reader) for line in sample) > len(sample)
    for line in chain(head, items):
        if isinstance(line, Rejected):
            yield line
            continue
        try:
            yield from _read(line, reader, flat)
        except RefusedError as error:
            yield Rejected(line.number, str(error))
        except StreamALError as error:
            raise StreamALError(f"line {line.number}: {error}") from None


def _read(line: JsonLine, reader: MessageReader, flat: bool) -> Iterator[tuple[Entry, Any] | Rejected]:
    message, label = line.message, None
    if isinstance(message, dict):
        label = file_label(message.get("label"))
        if flat and "features" not in message:
            message = {key: message[key] for key in ROW_ROLES if key in message} | {
                "features": {key: value for key, value in message.items() if key not in ROW_ROLES}
            }
    for event in reader.events(message, line.record):
        if isinstance(event, RefusedError):
            yield Rejected(line.number, str(event))
        else:
            yield Entry(line.number, event, label), message


def _is_flat_row(line: JsonLine, reader: MessageReader) -> bool:
    keys = line.message.keys()
    if "features" in keys or keys >= {"machine", "state"} or not keys - set(ROW_ROLES):
        return False
    return line.record is NO_RECORD and reader.by_sources(line.message, line.record) is None
