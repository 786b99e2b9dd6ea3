"""Saved state as a file: what `replay --state` keeps, and what `state export` and `state import` move."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from stream_al.engine.storage.records import Records, StateError, decode, encode

FILE_NAME = "state.jsonl"
SavedStreams = dict[str, dict[str, bytes]]  # Stream, then record name.


def merged(records: Mapping[str, bytes], changes: Records) -> dict[str, bytes]:
    return {name: record for name, record in {**records, **changes}.items() if record is not None}


def read_state(path: Path) -> SavedStreams:
    """A header that counts the records, then one a line: [stream, name, record]."""
    path = path / FILE_NAME if path.is_dir() else path
    state: SavedStreams = {}
    with path.open("rb") as lines:
        try:
            expected = decode("header", lines.readline())["records"]
            for line in filter(bytes.strip, lines):
                stream, name, record = json.loads(line)
                state.setdefault(stream, {})[name] = json.dumps(record, separators=(",", ":")).encode()
        except (StateError, ValueError, TypeError, KeyError) as error:
            raise StateError(f"{path} is not a usable stream-al state: {error}") from error
    if (found := sum(map(len, state.values()))) != expected:
        raise StateError(f"{path} is cut short: it has {found} of its {expected} records")
    return state


def write_state(path: Path, state: SavedStreams) -> None:
    with replacing(path) as file:
        file.write(encode({"records": sum(map(len, state.values()))}) + b"\n")
        for stream, records in state.items():
            for name, record in records.items():
                file.write(b"[%s,%s,%s]\n" % (json.dumps(stream).encode(), json.dumps(name).encode(), record))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file all or nothing: an error or a crash leaves the former one as it was."""
    draft = path.with_name(f"{path.name}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
