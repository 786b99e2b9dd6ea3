"""From a Kafka record to events or a label."""

from collections.abc import Iterable
from typing import Any, TypeVar

from stream_al.errors import Reason, RefusedError
from stream_al.inputs.records import Record, ZoneOf
from stream_al.inputs.settings import InputSettings
from stream_al.inputs.shapes import read_event, read_label, read_plain_event
from stream_al.inputs.sources import SourceReader
from stream_al.inputs.states import TABLES, StateTable
from stream_al.inputs.times import TimeReader
from stream_al.inputs.values import parse_json
from stream_al.messages import Event, Label

Decoded = TypeVar("Decoded")
BATCH_REFUSALS = 1_000  # After this many refused items, the rest of a batch is not read.


class MessageReader:
    """Reads a parsed message by the first source that finds events in it, else as one of our own."""

    def __init__(self, settings: InputSettings, times: TimeReader, table: StateTable) -> None:
        self._times, self._table = times, table
        self._sources = [
            SourceReader(source, source.table(settings.state_table), times) for source in settings.sources
        ]
        self._without_topic = [
            reader for reader in self._sources if not reader.source.topic and not reader.source.topic_pattern
        ]

    def sources_of(self, topic: str) -> list[SourceReader]:
        if not topic or not self._sources:
            return self._sources
        return [reader for reader in self._sources if reader.names_topic(topic)] or self._without_topic

    def events(self, message: Any, record: Record) -> list[Event | RefusedError]:
        sources = self.sources_of(record.topic)
        batch = message if isinstance(message, list) and message else [message]
        return _limit_refusals(event for item in batch for event in self._read(item, record, sources))

    def by_sources(self, message: Any, record: Record) -> list[Event | RefusedError] | None:
        """None if the message has no source's shape."""
        return _by_sources(message, record, self.sources_of(record.topic))

    def _read(self, message: Any, record: Record, sources: list[SourceReader]) -> list[Event | RefusedError]:
        events = _by_sources(message, record, sources)
        try:
            return [read_event(message, record, self._times, self._table)] if events is None else events
        except RefusedError as error:
            return [error]


def _by_sources(
    message: Any, record: Record, sources: list[SourceReader]
) -> list[Event | RefusedError] | None:
    understood = False
    refusals: list[Event | RefusedError] = []
    for reader in sources if isinstance(message, dict) else ():
        try:
            found = _limit_refusals(reader.read(message, record))
        except RefusedError as error:
            found = [error]
        understood |= bool(found)
        events = [event for event in found if event is not None]
        if not all(isinstance(event, RefusedError) for event in events):
            return events
        refusals = refusals or events
    return refusals if understood else None


def _limit_refusals(items: Iterable[Decoded | RefusedError]) -> list[Decoded | RefusedError]:
    taken: list[Decoded | RefusedError] = []
    refusals = 0
    for item in items:
        refusals += isinstance(item, RefusedError)
        if refusals > BATCH_REFUSALS:
            detail = f"more than {BATCH_REFUSALS} items of the batch were refused; the rest was not read"
            return [*taken, RefusedError(Reason.LIMIT, detail)]
        taken.append(item)
    return taken


class Decoder:
    """Stateless: the same record always gives the same result.

    `topics` and `topic_patterns` (regular expressions for a whole name) are what the sources name,
    to be read besides the events topic.
    """

    def __init__(self, settings: InputSettings, zone_of: ZoneOf) -> None:
        self._times = TimeReader(zone_of, settings.time_unit, settings.date_order)
        self._table = TABLES[settings.state_table]
        self._messages = MessageReader(settings, self._times, self._table)
        self._has_sources = bool(settings.sources)
        self.topics = list(dict.fromkeys(topic for source in settings.sources for topic in source.topic))
        self.topic_patterns = [source.topic_pattern for source in settings.sources if source.topic_pattern]

    def events(self, record: Record) -> list[Event | RefusedError]:
        """Each event in a record, or why it is refused. Empty if the record holds nothing of interest."""
        data = record.value
        sources = self._messages.sources_of(record.topic) if self._has_sources else ()
        try:
            if data and not sources and (event := read_plain_event(data, record, self._times, self._table)):
                return [event]
            message = None if data is None else parse_json(data)
        except RefusedError as error:
            return [error]
        if message is None:
            return [] if any(reader.source.ignore_tombstones for reader in sources) else [_tombstone()]
        return self._messages.events(message, record)

    def label(self, record: Record) -> Label:
        """Raises RefusedError."""
        if record.value is None:
            raise _tombstone()
        return read_label(parse_json(record.value), record, self._times)


def _tombstone() -> RefusedError:
    return RefusedError(Reason.TOMBSTONE, "the record has no value")
