"""The format of saved state: named JSON records, each stamped with its format version.

One with arrays or typed values is packed: its JSON holds MessagePack, compressed with LZ4, and a checksum.
"""

import base64
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar
from zlib import crc32

import lz4.block
import msgspec
import numpy as np
from pydantic_core import from_json

from stream_al import limits
from stream_al.arrays import Snapshot
from stream_al.errors import StreamALError

FORMAT = 3  # Earlier formats are read as they are: each part fills in the keys that they lack.
ARCHIVE = "archive/"  # Labels that no engine loads again, kept for export.
PAST = "past/"  # Pages of old stops, which the service reads only when it needs one.
PACKED = "packed"  # The key under which a snapshot holds typed values.
_PACKED_START = re.compile(rb'\{"format":\d+,"packed":')
_BINARY = {bytes, np.ndarray}
_ARRAY = " array"  # The key of an array in formats 1 and 2.

Changes = dict[str, Snapshot | None]  # None deletes a record.
Records = dict[str, bytes | None]
Typed = TypeVar("Typed")


class StateError(StreamALError):
    """Saved state cannot be read. Nothing has been changed."""


class NewerStateError(StateError):
    """Saved state is of a later format than this release reads."""


class _PackedRecord(msgspec.Struct):
    format: int
    packed: bytes
    crc: int


def pack(record: object) -> Snapshot:
    """For structs, dataclasses and plain values. An array in them must be a vector of 64-bit floats."""
    return {PACKED: _typed_to_msgpack(record)}


def unpack(kind: type[Typed], snapshot: Snapshot) -> Typed:
    """Raises ValueError unless every field fits its declared type."""
    try:
        return _decoder(kind).decode(snapshot[PACKED])  # type: ignore[arg-type, no-any-return]
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from error


def encode(snapshot: Snapshot) -> bytes:
    return record_of(_content(snapshot))


def content_of(record: bytes) -> bytes:
    """A packed record's MessagePack, and any other as it is. Raises ValueError."""
    if not is_packed(record):
        return record
    try:
        stored = _read_packed(record)
        _check_format(stored.format)
        if crc32(stored.packed) != stored.crc:
            raise ValueError("its checksum is wrong")
        check_size(int.from_bytes(stored.packed[:4], "little"))
        content: bytes = lz4.block.decompress(stored.packed)
    except (msgspec.DecodeError, lz4.block.LZ4BlockError) as error:
        raise ValueError(str(error)) from error
    return content


def record_of(content: bytes, version: int = FORMAT) -> bytes:
    """Undo `content_of`. No map in MessagePack begins with a brace."""
    if content.startswith(b"{"):
        return content
    return msgspec.json.encode(_PackedRecord(version, packed := lz4.block.compress(content), crc32(packed)))


def is_packed(record: bytes) -> bool:
    return bool(_PACKED_START.match(record))


def check_size(size: int) -> None:
    """Call with the size that compressed data declares, before it is expanded."""
    if not 0 <= size <= limits.SAVED_BYTES:
        raise ValueError(f"it declares {size:,} bytes, and the limit is {limits.SAVED_BYTES:,}")


def decode(name: str, record: bytes) -> Snapshot:
    try:
        if is_packed(record):
            return _from_msgpack(content_of(record))
        # Twice as fast as `json`, but it refuses half of a surrogate pair.
        envelope = json.loads(record) if b"\\" in record and b"\\ud" in record else from_json(record)
        _check_format(envelope["format"])
        return _with_arrays(dict(envelope["data"]), record.count(b'" array"'))
    except (ValueError, TypeError, KeyError, msgspec.DecodeError) as error:
        raise StateError(f"the saved record {name!r} is damaged: {error!r}") from error


def section(snapshots: Mapping[str, Snapshot], prefix: str) -> dict[str, Snapshot]:
    """The snapshots whose names begin with `prefix`, by the rest of their names."""
    return {name[len(prefix) :]: value for name, value in snapshots.items() if name.startswith(prefix)}


class SavedSection:
    """The snapshots under one prefix, and which of them have changed since the last save."""

    def __init__(self, prefix: str, snapshots: Mapping[str, Snapshot]) -> None:
        self._prefix, self._snapshots = prefix, section(snapshots, prefix)
        self._changes: Changes = {}

    def get(self, name: str) -> Snapshot | None:
        return self._snapshots.get(name)

    def put(self, name: str, snapshot: Snapshot | None) -> None:
        """None deletes it. A snapshot that was changed in place must be put again."""
        self._changes[self._prefix + name] = snapshot
        if snapshot is None:
            self._snapshots.pop(name, None)
        else:
            self._snapshots[name] = snapshot

    def changes(self) -> Changes:
        changes, self._changes = self._changes, {}
        return changes


class StoredRecords:
    """Knows what is stored, so that a commit writes only what differs."""

    def __init__(self, records: Mapping[str, bytes]) -> None:
        # The hash of each record or, once it has been saved again, of its content.
        self._stored = {name: hash(record) for name, record in records.items() if not name.startswith(PAST)}

    @property
    def names(self) -> list[str]:
        return list(self._stored)

    def write(self, changes: Changes) -> Records:
        records: Records = {}
        for name, snapshot in changes.items():
            if name.startswith((ARCHIVE, PAST)):
                records[name] = None if snapshot is None else encode(snapshot)
            elif snapshot is None:
                if self._stored.pop(name, None) is not None:
                    records[name] = None
            elif (stored := self._stored.get(name)) != hash(content := _content(snapshot)):
                self._stored[name] = hash(content)
                if stored != hash(record := record_of(content)):
                    records[name] = record
        return records


def _check_format(version: int) -> None:
    if version not in range(1, FORMAT + 1):
        raise NewerStateError(
            f"the saved state has format {version}, and this stream-al reads up to {FORMAT}: "
            "it was written by a newer release, so upgrade"
        )


def _content(snapshot: Snapshot) -> bytes:
    if _BINARY.isdisjoint(map(type, snapshot.values())):
        with suppress(TypeError):  # It has an array further down.
            return _to_json({"format": FORMAT, "data": snapshot}).encode()
    return _to_msgpack(snapshot)


def _number(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"a {type(value).__name__} cannot be saved")


def _vector(value: Any) -> Any:
    is_vector = isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype == float
    return value.tobytes() if is_vector else _number(value)


def _array(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return msgspec.msgpack.Ext(0, msgspec.msgpack.encode((value.dtype.str, value.shape, value.tobytes())))
    return _number(value)


def _read_array(dtype: str, shape: list[int], data: bytes) -> Any:
    return np.frombuffer(data, dtype).reshape(shape).copy()


@cache
def _decoder(kind: type) -> "msgspec.msgpack.Decoder[Any]":
    """Not strict, as nothing checks a record when it is packed: 1.0 may stand for 1."""
    return msgspec.msgpack.Decoder(kind, strict=False, dec_hook=lambda _, data: np.frombuffer(data).copy())


_to_json = json.JSONEncoder(default=_number, separators=(",", ":"), check_circular=False).encode
_to_msgpack = msgspec.msgpack.Encoder(enc_hook=_array).encode
_typed_to_msgpack = msgspec.msgpack.Encoder(enc_hook=_vector).encode
_from_msgpack = msgspec.msgpack.Decoder(
    dict[str, Any], ext_hook=lambda _, data: _read_array(*msgspec.msgpack.decode(data))
).decode
_read_packed = msgspec.json.Decoder(_PackedRecord).decode


def _with_arrays(snapshot: Snapshot, count: int) -> Snapshot:
    """Read this many arrays. Most are near the top, so the search goes level by level."""
    nodes: list[Any] = [snapshot]
    for node in nodes:
        if not count:
            break
        for key, value in node.items() if type(node) is dict else enumerate(node):
            if type(value) is dict and _ARRAY in value:
                dtype, shape, data = value[_ARRAY]
                node[key] = _read_array(dtype, shape, base64.b64decode(data))
                count -= 1
            elif type(value) is dict or type(value) is list:
                nodes.append(value)
    return snapshot
