"""A backup is JSON Lines in gzip, whose checksum shows any damage: a header, and then one entry a line."""

import gzip
import json
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from stream_al.engine.storage.records import NewerStateError, StateError, decode, encode
from stream_al.kafka.envelopes import Inbound, pack_record, unpack_record
from stream_al.kafka.state_topic import SLOT


@dataclass(frozen=True, kw_only=True)
class Header:
    slots: int
    names: dict[str, str]  # Of our topics, by role.
    partitions: dict[str, int]  # By role.
    identities: dict[str, str | None]  # By name. A topic that is made again has another.


class SavedRecord(NamedTuple):
    """One of a stream's records, put together from the state topic."""

    slot: int
    stream: str
    name: str
    value: bytes


Entry = SavedRecord | Inbound


class Contents:
    """Counts the entries, so that people can see what a backup holds."""

    def __init__(self, header: Header) -> None:
        self._names, self._counts, self._streams = header.names, Counter[str](), set[str]()

    def add(self, entry: Entry) -> None:
        if isinstance(entry, Inbound):
            self._counts[entry.topic] += 1
        elif entry.stream != SLOT:
            self._streams.add(entry.stream)

    def __str__(self) -> str:
        labels, verdicts, events = (self._counts[self._names[r]] for r in ("labels", "verdicts", "events"))
        return (
            f"streams: {len(self._streams)}, labels: {labels}, verdicts: {verdicts}, unread events: {events}"
        )


def write_backup(path: Path, header: Header, entries: Iterable[Entry]) -> Contents:
    """All or nothing: a failure leaves the former file as it was."""
    draft, contents = path.with_name(f"{path.name}.draft"), Contents(header)
    try:
        with draft.open("wb") as file:
            with gzip.GzipFile("", "wb", 3, file) as lines:
                lines.write(encode({"backup": asdict(header)}) + b"\n")
                for entry in entries:
                    contents.add(entry)
                    lines.write(json.dumps(_pack(entry), separators=(",", ":")).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return contents


def check_backup(path: Path) -> tuple[Header, Contents]:
    """Reads the whole file, so that a restore never begins with a damaged one."""
    try:
        with gzip.open(path) as lines:
            header = Header(**decode("header", lines.readline())["backup"])
        contents = Contents(header)
        for entry in read_entries(path):
            contents.add(entry)
    except NewerStateError:
        raise
    except (StateError, gzip.BadGzipFile, EOFError, zlib.error, ValueError, TypeError, KeyError) as error:
        raise StateError(f"{path} is not a whole file from `stream-al state backup`: {error}") from error
    return header, contents


def read_entries(path: Path) -> Iterator[Entry]:
    with gzip.open(path) as lines:
        lines.readline()
        for line in filter(bytes.strip, lines):
            if "record" in (entry := json.loads(line)):
                yield unpack_record(entry["record"])
            else:
                slot, stream, name, value = entry["state"]
                yield SavedRecord(slot, stream, name, value.encode("latin-1"))


def _pack(entry: Entry) -> dict[str, object]:
    if isinstance(entry, Inbound):
        return {"record": pack_record(entry)}
    return {"state": [entry.slot, entry.stream, entry.name, entry.value.decode("latin-1")]}
