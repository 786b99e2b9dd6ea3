"""A backup is JSON Lines in gzip, whose checksum shows any damage: a header, and then one entry a line."""

import errno
import gzip
import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import msgspec

from stream_al.engine.storage.records import NewerStateError, StateError, decode, encode
from stream_al.engine.storage.state_file import replacing
from stream_al.inputs.events.shapes import STOP_ID
from stream_al.kafka.envelopes import Inbound, pack_record, unpack_record
from stream_al.kafka.state_topic import SLOT
from stream_al.report.history.gaps import missing_stops

VERSION = 1  # Raise it for a change that an earlier release must not overlook.
MOST_NAMED = 5
UNREADABLE = (
    *(gzip.BadGzipFile, EOFError, zlib.error),
    *(StateError, msgspec.ValidationError, ValueError, TypeError, KeyError),
)


@dataclass(frozen=True, kw_only=True)
class Header:
    """Every released backup must open: a new field needs a default, and a new topic's role may be missing."""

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
    """Counts the entries, so that people can see what a backup holds, and what it lacks."""

    def __init__(self, header: Header) -> None:
        self._names, self._counts, self.streams = header.names, Counter[str](), set[str]()
        self.cases, self._lines = dict[str, int](), set[str]()
        self.earlier: dict[str, int] = {}  # The cases before each stream's last reset or import.
        self.damaged: list[tuple[str, str]] = []  # Streams, and the names of their records.
        self.stops = defaultdict[str, set[int]](set)  # Hashes of their ids, which take less memory.

    def add(self, entry: Entry) -> None:
        if isinstance(entry, Inbound):
            self._counts[entry.topic] += 1
            if entry.topic == self._names["verdicts"]:
                stream, _, case_id = (entry.key or b"").decode(errors="replace").partition("/")
                if (stream := unquote(stream)) in self._lines or STOP_ID.search(case_id):
                    self.stops[stream].add(hash(case_id))
            return
        self.streams |= {entry.stream} - {SLOT}
        try:
            snapshot = decode(entry.name, entry.value)
        except StateError:
            self.damaged.append((entry.stream, entry.name))
            return
        if entry.name.startswith("line/machine/"):
            self._lines.add(entry.stream)
        elif entry.name == "engine":
            self.cases[entry.stream] = snapshot.get("cases", 0)
            self.earlier[entry.stream] = snapshot.get("earlier_cases", 0)

    def damage(self) -> str:
        return _some([_record_name(*each) for each in self.damaged])

    def gaps(self) -> list[str]:
        """The stops that a line's state has counted, and that have no verdict."""
        counts = ((line, self.cases.get(line, 0), len(self.stops[line])) for line in sorted(self._lines))
        return [missing_stops(line, cases - held, cases) for line, cases, held in counts if held < cases]

    def beyond(self, other: "Contents") -> list[str]:
        """What only this one holds."""
        found = [f"the stream {name}" for name in sorted(self.streams - other.streams)]
        for name in sorted(self.cases.keys() & other.cases.keys()):
            if self.cases[name] > other.cases[name] or self.earlier[name] != other.earlier[name]:
                found.append(f"the model of {name} from before a reset or an import")
        for line in sorted(self.stops):
            if stops := len(self.stops[line] - other.stops[line]):
                found.append(f"{stops:,} stops of {line}")
        if (labels := self.count("labels") - other.count("labels")) > 0:
            found.append(f"{labels:,} labels")
        spoiled = (each for each in other.damaged if each[0] in {SLOT, *self.streams})
        return found + [f"an undamaged {_record_name(*e)}" for e in spoiled if e not in self.damaged]

    def __str__(self) -> str:
        labels, verdicts, events = map(self.count, ("labels", "verdicts", "events"))
        counts = f"labels: {labels}, verdicts: {verdicts}, unread events: {events}"
        return f"streams: {len(self.streams)}, {counts}, stops: {sum(map(len, self.stops.values()))}"

    def count(self, role: str) -> int:
        return self._counts[self._names[role]]


def _record_name(stream: str, name: str) -> str:
    return f"record {name!r} of {stream or 'the service'}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + f" and {len(names) - MOST_NAMED:,} more" * (
        len(names) > MOST_NAMED
    )


def write_backup(path: Path, header: Header, entries: Iterable[Entry]) -> Contents:
    """All or nothing: a failure leaves the former file as it was. So does a plant that holds less."""
    former, contents = None, Contents(header)
    try:
        former = _former(path)
        with replacing(path) as file:
            with gzip.GzipFile("", "wb", 3, file) as lines:
                lines.write(encode({"backup": asdict(header), "version": VERSION}) + b"\n")
                for entry in entries:
                    contents.add(entry)
                    lines.write(json.dumps(_pack(entry), separators=(",", ":")).encode() + b"\n")
            if former and (more := former.beyond(contents)):
                raise StateError(
                    f"{path} is not replaced, because it holds what the plant no longer has: {_some(more)}. "
                    "Bring that back with `stream-al state restore`, or back up under another name"
                )
    except OSError as error:
        why = error.strerror if error.errno != errno.ENOENT else f"there is no folder {path.parent}"
        safe = ". The former backup there is unchanged" if former else ""
        raise StateError(f"cannot write {path}: {why or error}{safe}") from error
    return contents


def _former(path: Path) -> Contents | None:
    """An empty file, such as `mktemp` makes, holds nothing to lose."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return None
    if not path.is_file():
        raise StateError(f"{path} is not a file: name one, such as plant.backup")
    try:
        return check_backup(path)[1]
    except StateError as error:
        raise StateError(f"{error}. It is not replaced: choose another name, or delete it") from error


def check_backup(path: Path) -> tuple[Header, Contents]:
    """Reads the whole file, so that a restore never begins with a damaged one."""
    try:
        with gzip.open(path) as lines:
            first = decode("header", lines.readline())
        if first["version"] > VERSION:
            raise NewerStateError(f"{path} was written by a newer release of stream-al, so upgrade")
        contents = Contents(header := msgspec.convert(first["backup"], Header))
        for entry in read_entries(path):
            contents.add(entry)
    except NewerStateError:
        raise
    except UNREADABLE as error:
        raise StateError(f"{path} is not a whole file from `stream-al state backup`: {error}") from error
    except OSError as error:
        raise StateError(f"cannot read {path}: {error.strerror}") from error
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
