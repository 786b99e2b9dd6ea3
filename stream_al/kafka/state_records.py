"""How a saved record becomes records of the state topic, and back.

A record's key is the JSON array [stream, name], and as a rule its value is the record itself. Two kinds of
record need more keys:

- One that is too large for the topic is cut into pieces, named piece/N/NAME. After them, the usual key gets
  no data, and their number in a header.
- One that has changed only a little is followed by patches, named patch/N/NAME. A patch is the next version's
  content, compressed by Zstandard with the one before as its dictionary.

Pieces and patches are JSON with a format, as every saved record is, so that an older release refuses them.
"""

import base64
import json
import re
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import lz4.block
import msgspec
import zstandard

from stream_al.engine.storage.records import (
    FORMAT,
    PAST,
    Records,
    StateError,
    check_size,
    content_of,
    is_packed,
    record_of,
)
from stream_al.kafka.clients import Outgoing
from stream_al.kafka.envelopes import Inbound

PIECE, PATCH = "piece", "patch"
PIECES_HEADER = "stream-al-pieces"
FRAME_BYTES = 200  # What Kafka adds to a record, with room to spare.
PATCHED_SIZES = range(600, 200_000)
MOST_PATCHES = 100  # Then the record is written whole again, so that a restore stays quick.
REMEMBERED_BYTES = 20_000_000

Name = tuple[str, str]  # A stream, and the name of one of its records.

_PART = re.compile(rf"({PIECE}|{PATCH})/(\d+)/(.*)", re.DOTALL)
_BASE64 = re.compile(rb'"([A-Za-z0-9+/]{200,})=*"\]\}')


def state_key(stream: str, name: str) -> bytes:
    return json.dumps([stream, name]).encode()


def whole_name(name: str) -> str:
    """That of the record to which a piece belongs. Any other name is returned as it is."""
    return name.split("/", 2)[2] if name.startswith(f"{PIECE}/") else name


class _Data(msgspec.Struct):
    value: bytes = msgspec.field(name="bytes")


class _Part(msgspec.Struct):
    format: int
    data: _Data


_read_part = msgspec.json.Decoder(_Part).decode


class Written(NamedTuple):
    content: bytes
    patches: int


class StateWriter:
    """Valid while every record that it gives out is committed, and nobody else writes to these streams."""

    def __init__(self, largest: int) -> None:
        self._largest = largest
        self._parts: dict[tuple[str, str, str], int] = {}  # How many keys of each kind a record has in use.
        self._latest: OrderedDict[Name, Written] = OrderedDict()
        self._latest_bytes = 0

    def take_over(self, reader: "StateReader") -> None:
        """Go on from what another owner may have written."""
        self._parts |= reader.parts
        self._latest.clear()
        self._latest_bytes = 0

    def pack(self, stream: str, records: Records) -> list[Outgoing]:
        return [each for name, record in records.items() for each in self._pack(stream, name, record)]

    def _pack(self, stream: str, name: str, record: bytes | None) -> list[Outgoing]:
        key = state_key(stream, name)
        if before := self._latest.pop((stream, name), None):
            self._latest_bytes -= len(before.content)
        if record is None:
            return [(key, None, []), *self._trim(stream, name, PIECE, 0), *self._trim(stream, name, PATCH, 0)]
        room = max(self._largest - len(key) - FRAME_BYTES, FRAME_BYTES)
        if content := _patchable(name, record):
            if before and before.patches < MOST_PATCHES:
                compressor = zstandard.ZstdCompressor(1, _dictionary(before.content), write_checksum=True)
                if len(patch := _wrap(compressor.compress(content))) < min(len(record) // 2, room):
                    self._remember(stream, name, Written(content, before.patches + 1))
                    in_use = self._parts.get((stream, name, PATCH), 0)
                    self._parts[stream, name, PATCH] = max(in_use, before.patches + 1)
                    return [(_part_key(stream, name, PATCH, before.patches), patch, [])]
            self._remember(stream, name, Written(content, 0))
        # Older patches need no deleting: they come before this record, and their keys will be used again.
        if len(record) <= room:
            return [(key, record, []), *self._trim(stream, name, PIECE, 0)]
        size = room * 3 // 4 - 50  # In base64, and with its format, it fills the room.
        pieces = [_wrap(record[start : start + size]) for start in range(0, len(record), size)]
        return [
            *((_part_key(stream, name, PIECE, n), piece, []) for n, piece in enumerate(pieces)),
            (key, _wrap(b""), [(PIECES_HEADER, b"%d" % len(pieces))]),
            *self._trim(stream, name, PIECE, len(pieces)),
        ]

    def _trim(self, stream: str, name: str, kind: str, count: int) -> list[Outgoing]:
        """Note that `count` keys of this kind are in use, and delete any others."""
        former = self._parts.pop((stream, name, kind), 0)
        if count:
            self._parts[stream, name, kind] = count
        return [(_part_key(stream, name, kind, n), None, []) for n in range(count, former)]

    def _remember(self, stream: str, name: str, written: Written) -> None:
        self._latest[stream, name] = written
        self._latest_bytes += len(written.content)
        while self._latest_bytes > REMEMBERED_BYTES:
            self._latest_bytes -= len(self._latest.popitem(last=False)[1].content)


@dataclass(slots=True)
class _Stored:
    value: bytes
    is_compressed: bool  # Plain JSON is, or all streams' would be in memory beside the restored engines.
    pieces: list[bytes]
    patches: list[bytes]

    def record(self) -> bytes:
        try:
            if self.pieces:
                record = b"".join(_read_part(piece).data.value for piece in self.pieces)
            else:
                record = lz4.block.decompress(self.value) if self.is_compressed else self.value
            return _patched(record, [*map(_read_part, self.patches)]) if self.patches else record
        except (zstandard.ZstdError, msgspec.DecodeError, ValueError):
            return b"its pieces or patches do not fit"  # Whoever decodes this reports it as damaged.


class StoredStream(Mapping[str, bytes]):
    """A stream's records by name. Each is put together when it is asked for."""

    def __init__(self) -> None:
        self.stored: dict[str, _Stored] = {}

    def __getitem__(self, name: str) -> bytes:
        return self.stored[name].record()

    def __iter__(self) -> Iterator[str]:
        return iter(self.stored)

    def __len__(self) -> int:
        return len(self.stored)


class StateReader:
    """Takes a slot's records in the topic's order. Compaction may have removed any that were overwritten."""

    def __init__(self) -> None:
        self.parts: dict[tuple[str, str, str], int] = {}
        self._stored: dict[Name, _Stored] = {}
        self._pieces: dict[tuple[str, str, int], bytes] = {}

    def take(self, stream: str, name: str, record: Inbound) -> None:
        if part := _PART.fullmatch(name):
            self._take_part(stream, part[3], part[1], int(part[2]), record.value)
        elif record.value is None:
            self._stored.pop((stream, name), None)
        else:
            count = int(dict(record.headers).get(PIECES_HEADER, 0))
            pieces = [self._pieces.pop((stream, name, n), b"") for n in range(count)]
            is_plain = not is_packed(record.value)
            value = lz4.block.compress(record.value) if is_plain else record.value
            self._stored[stream, name] = _Stored(value, is_plain, pieces, [])

    def streams(self) -> dict[str, Mapping[str, bytes]]:
        streams: dict[str, StoredStream] = defaultdict(StoredStream)
        for (stream, name), stored in self._stored.items():
            streams[stream].stored[name] = stored
        return dict(streams)

    def _take_part(self, stream: str, name: str, kind: str, number: int, value: bytes | None) -> None:
        in_use = self.parts.pop((stream, name, kind), 0)
        if in_use := min(in_use, number) if value is None else max(in_use, number + 1):
            self.parts[stream, name, kind] = in_use
        if value is not None and kind == PIECE:
            self._pieces[stream, name, number] = value
        elif value is not None and (stored := self._stored.get((stream, name))):
            stored.patches.append(value)


def _patchable(name: str, record: bytes) -> bytes | None:
    """Its content. A page is read by itself, and a damaged record from a backup is stored as it is."""
    with suppress(ValueError, StateError):
        if len(record) in PATCHED_SIZES and not name.startswith(PAST):
            return content_of(record)
    return None


def _part_key(stream: str, name: str, kind: str, number: int) -> bytes:
    return state_key(stream, f"{kind}/{number}/{name}")


def _wrap(data: bytes) -> bytes:
    return msgspec.json.encode(_Part(FORMAT, _Data(data)))


def _dictionary(content: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(content, zstandard.DICT_TYPE_RAWCONTENT)


def _patched(record: bytes, patches: list[_Part]) -> bytes:
    frames = [patch.data.value for patch in patches]
    for frame in frames:
        check_size(zstandard.frame_content_size(frame))
    if (version := patches[0].format) > 2:
        first = zstandard.compress(content_of(record), -9)
        content = zstandard.ZstdDecompressor().decompress_content_dict_chain([first, *frames])
        return record_of(content, version)
    for frame in frames:  # In format 2, the dictionary also has the two other spellings of each array.
        arrays = [base64.b64decode(text[: len(text) // 4 * 4]) for text in _BASE64.findall(record)]
        shifted = [base64.b64encode(array[shift:]) for array in arrays for shift in (1, 2)]
        dictionary = _dictionary(b"".join([*shifted, record]))
        record = zstandard.ZstdDecompressor(dict_data=dictionary).decompress(frame)
    return record
