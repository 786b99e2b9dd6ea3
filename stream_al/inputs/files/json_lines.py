"""The messages of a JSON Lines or Avro file as events."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

from stream_al.errors import IgnoreReason, RefusedError, StreamALError
from stream_al.inputs.events.reader import MessageReader
from stream_al.inputs.events.shapes import not_an_object
from stream_al.inputs.files.grids import ROW_ROLES, unreadable
from stream_al.inputs.logs.columns import renamed, roles_by_column
from stream_al.inputs.logs.rows import Item, ItemWithRow, LogRows
from stream_al.inputs.records import NO_RECORD, Ignored, RawRecord, Rejected
from stream_al.inputs.settings import InputSettings
from stream_al.inputs.values.basic import parse_json, shown
from stream_al.messages import StateEvent

KCAT_KEYS = frozenset(["topic", "partition", "offset", "payload"])
SAMPLE = 20


class FileMessage(NamedTuple):
    number: int  # Its line, or its place in an Avro file.
    message: Any
    record: RawRecord = NO_RECORD


def parsed(lines: Iterator[str]) -> Iterator[FileMessage | Rejected]:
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
                yield from (FileMessage(number, message, line.record) for message in batch)


def _out_of_dump(number: int, message: Any) -> FileMessage:
    """`kcat -J` writes each record with its topic, key and headers, which some sources need."""
    if not isinstance(message, dict) or not message.keys() >= KCAT_KEYS:
        return FileMessage(number, message)
    key, payload, time, flat = (message.get(name) for name in ("key", "payload", "ts", "headers"))
    pairs = zip(flat[::2], flat[1::2], strict=False) if isinstance(flat, list) else ()
    record = RawRecord(
        None,
        key.encode() if isinstance(key, str) else None,
        str(message["topic"]),
        [(str(name), value.encode()) for name, value in pairs if isinstance(value, str)],
        time if isinstance(time, int) and 0 <= time < 2**63 else None,
        message["partition"] if type(message["partition"]) is int else 0,
    )
    return FileMessage(number, parse_json(payload.encode()) if isinstance(payload, str) else payload, record)


class MessageFile:
    def __init__(
        self, settings: InputSettings, reader: MessageReader, log_rows: Callable[[tuple[str, ...]], LogRows]
    ) -> None:
        self._settings, self._reader, self._named = settings, reader, settings.named_columns
        self._log_rows = lru_cache(maxsize=256)(log_rows)
        self._flat = self._downtimes = False

    def entries(self, lines: Iterator[FileMessage | Rejected]) -> Iterator[ItemWithRow]:
        """Decides once what the file holds, so that a broken event is not mistaken for a row of features."""
        lines = map(self._renamed, lines) if self._named else lines
        head = list(islice(lines, SAMPLE))
        sample = [line for line in head if isinstance(line, FileMessage) and isinstance(line.message, dict)]
        others = [line for line in sample if self._has_no_shape(line)]
        self._downtimes = 2 * sum(self._is_downtime(line) for line in others) > len(sample)
        self._flat = 2 * len(others) > len(sample) and not self._downtimes
        return self._each(chain(head, lines))

    def _each(self, lines: Iterator[FileMessage | Rejected]) -> Iterator[ItemWithRow]:
        unseen = {role: self._named[role] for role in roles_by_column(self._named).values()}
        for line in lines:
            if isinstance(line, Rejected):
                yield line, None
                continue
            if unseen and isinstance(line.message, dict):
                unseen = {role: column for role, column in unseen.items() if role not in line.message}
            try:
                for item in self._read(line):
                    yield item, line.message
            except RefusedError as error:
                yield Rejected(line.number, str(error)), None
            except StreamALError as error:
                raise StreamALError(f"line {line.number}: {error}") from None
        for column in unseen.values():
            self._reader.warn(shown(column), "no record of the file has this key")

    def _renamed(self, line: FileMessage | Rejected) -> FileMessage | Rejected:
        if isinstance(line, Rejected) or not isinstance(line.message, dict):
            return line
        keys = renamed(list(line.message), self._named)
        pairs = zip(keys, line.message.values(), strict=True)
        return line._replace(message={key: value for key, value in pairs if key})

    def _read(self, line: FileMessage) -> list[Item]:
        number, message, record = line
        if message is None and self._reader.expects_tombstones(record.topic):
            return [Ignored(IgnoreReason.DELETED, line=number)]
        if not isinstance(message, dict):
            raise not_an_object(message)
        if self._flat and "features" not in message:
            features = {key: value for key, value in message.items() if key not in ROW_ROLES}
            message = {key: message[key] for key in ROW_ROLES if key in message} | {"features": features}
        rows = self._log_rows(("label",) if "features" in message else tuple(message))
        if self._downtimes:
            rows.assume_the_rest()
        if record is not NO_RECORD:  # Its key or its time may count too.
            return rows.read(number, rows.message(message), record)
        return rows.read_once(number, message, lambda: rows.read(number, rows.message(message), record))

    def _has_no_shape(self, line: FileMessage) -> bool:
        keys = line.message.keys()
        if "features" in keys or keys >= {"machine", "state"} or not keys - set(ROW_ROLES):
            return False
        found = self._reader.by_sources(line.message, line.record)
        stateless = all(
            isinstance(each, Ignored | RefusedError) or (isinstance(each, StateEvent) and not each.state)
            for each in found
        )
        return line.record is NO_RECORD and (not found or (stateless and self._is_downtime(line)))

    def _is_downtime(self, line: FileMessage) -> bool:
        return self._log_rows(tuple(line.message)).is_partial_log
