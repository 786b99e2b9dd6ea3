"""How a saved record becomes records of the state topic, and back.

A record's key is the JSON array [stream, name], and as a rule its value is the record itself. Two kinds of
record need more keys:

- One that is too large for the topic is cut into pieces. All but the last come first, under
  [stream, name, "piece", N]. The last has the usual key, and the number of the others in a header.
- One that has changed only a little is followed by patches, under [stream, name, "patch", N]. A patch is the
  next version, compressed by Zstandard with the one before as its dictionary.
"""

import base64
import json
import re
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import zstandard

from stream_al.kafka.clients import Outgoing
from stream_al.kafka.envelopes import Inbound
from stream_al.storage.records import Records

PIECE, PATCH = "piece", "patch"
FRAME_BYTES = 200  # What Kafka adds to a record, with room to spare.
PATCHED_SIZES = range(600, 200_000)
MOST_PATCHES = 100  # Then the record is written whole again, so that a restore stays quick.
REMEMBERED_BYTES = 20_000_000

Name = tuple[str, str]  # A stream, and the name of one of its records.

_BASE64 = re.compile(rb'"([A-Za-z0-9+/]{200,})=*"\]\}')


def state_key(stream: str, name: str, *part: str | int) -> bytes:
    return json.dumps([stream, name, *part]).encode()


class Written(NamedTuple):
    record: bytes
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
            self._latest_bytes -= len(before.record)
        if record is None:
            return [(key, None, []), *self._trim(stream, name, PIECE, 0), *self._trim(stream, name, PATCH, 0)]
        room = max(self._largest - len(key) - FRAME_BYTES, FRAME_BYTES)
        if len(record) in PATCHED_SIZES:
            if before and before.patches < MOST_PATCHES:
                compressor = zstandard.ZstdCompressor(
                    dict_data=_dictionary(before.record), write_checksum=True
                )
                if len(patch := compressor.compress(record)) < min(len(record) // 3, room):
                    self._remember(stream, name, Written(record, before.patches + 1))
                    in_use = self._parts.get((stream, name, PATCH), 0)
                    self._parts[stream, name, PATCH] = max(in_use, before.patches + 1)
                    return [(state_key(stream, name, PATCH, before.patches), patch, [])]
            self._remember(stream, name, Written(record, 0))
        # Older patches need no deleting: they come before this record, and their keys will be used again.
        *pieces, last = (record[start : start + room] for start in range(0, len(record), room))
        return [
            *((state_key(stream, name, PIECE, n), piece, []) for n, piece in enumerate(pieces)),
            (key, last, [(PIECE, b"%d" % len(pieces))] if pieces else []),
            *self._trim(stream, name, PIECE, len(pieces)),
        ]

    def _trim(self, stream: str, name: str, kind: str, count: int) -> list[Outgoing]:
        """Note that `count` keys of this kind are in use, and delete any others."""
        former = self._parts.pop((stream, name, kind), 0)
        if count:
            self._parts[stream, name, kind] = count
        return [(state_key(stream, name, kind, n), None, []) for n in range(count, former)]

    def _remember(self, stream: str, name: str, written: Written) -> None:
        self._latest[stream, name] = written
        self._latest_bytes += len(written.record)
        while self._latest_bytes > REMEMBERED_BYTES:
            self._latest_bytes -= len(self._latest.popitem(last=False)[1].record)


@dataclass(slots=True)
class _Stored:
    whole: bytes
    patches: list[bytes] = field(default_factory=list)


class StateReader:
    """Takes a slot's records in the topic's order. Compaction may have removed any that were overwritten."""

    def __init__(self) -> None:
        self.parts: dict[tuple[str, str, str], int] = {}
        self._stored: dict[Name, _Stored] = {}
        self._pieces: dict[tuple[str, str, int], bytes] = {}

    def take(self, stream: str, name: str, part: list[str | int], record: Inbound) -> None:
        value = record.value
        if part:
            self._take_part(stream, name, str(part[0]), int(part[1]), value)
        elif value is None:
            self._stored.pop((stream, name), None)
        else:
            count = int(dict(record.headers).get(PIECE, 0))
            pieces = (self._pieces.pop((stream, name, n), b"") for n in range(count))
            self._stored[stream, name] = _Stored(b"".join([*pieces, value]))

    def streams(self) -> dict[str, dict[str, bytes]]:
        streams: dict[str, dict[str, bytes]] = defaultdict(dict)
        for (stream, name), stored in self._stored.items():
            record = stored.whole
            try:
                for patch in stored.patches:
                    record = zstandard.ZstdDecompressor(dict_data=_dictionary(record)).decompress(patch)
            except (zstandard.ZstdError, ValueError):
                record = b"a patch does not fit"  # Whoever decodes it reports it as damaged.
            streams[stream][name] = record
        return dict(streams)

    def _take_part(self, stream: str, name: str, kind: str, number: int, value: bytes | None) -> None:
        in_use = self.parts.pop((stream, name, kind), 0)
        if in_use := min(in_use, number) if value is None else max(in_use, number + 1):
            self.parts[stream, name, kind] = in_use
        if value is not None and kind == PIECE:
            self._pieces[stream, name, number] = value
        elif value is not None and (stored := self._stored.get((stream, name))):
            stored.patches.append(value)


def _dictionary(record: bytes) -> zstandard.ZstdCompressionDict:
    """Part of the saved format: a patch opens only with the very same bytes.

    An array that has moved along by one number is spelled quite differently in base64. So the dictionary
    also has the two other ways to spell each array.
    """
    arrays = [base64.b64decode(text[: len(text) // 4 * 4]) for text in _BASE64.findall(record)]
    shifted = [base64.b64encode(array[shift:]) for array in arrays for shift in (1, 2)]
    return zstandard.ZstdCompressionDict(b"".join([*shifted, record]), zstandard.DICT_TYPE_RAWCONTENT)
