"""Short ways to decode a message and to read a file."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from stream_al.errors import RefusedError
from stream_al.inputs import Decoder, Entry, InputSettings, RawRecord, read_file

RECORD_MS = 1_773_133_300_000
CASES = Path(__file__).parent / "cases"


def at(milliseconds):
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=milliseconds)


def record(message, key=None, topic="events", headers=(), timestamp=RECORD_MS):
    value = message if isinstance(message, bytes | None) else json.dumps(message).encode()
    return RawRecord(value, key, topic, list(headers), timestamp)


def decoder(zone="UTC", **settings):
    return Decoder(InputSettings(**settings), lambda _: zone and ZoneInfo(zone))


def event(message, settings=None, **parts):
    (only,) = decoder(**settings or {}).events(record(message, **parts))
    return only


def refusal(message, settings=None, **parts):
    error = event(message, settings, **parts)
    assert isinstance(error, RefusedError), error
    return f"{error.reason}: {error}"


def read(path, zone="UTC", **settings):
    return list(read_file(path, InputSettings(**settings), lambda _: zone and ZoneInfo(zone)))


def rows(items):
    return [(dict(item.event.features), item.label) for item in items if isinstance(item, Entry)]


def rejected(items):
    return {item.line: item.reason for item in items if not isinstance(item, Entry)}
