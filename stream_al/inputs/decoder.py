"""From a Kafka record to events or a label."""

from typing import Any

from stream_al.errors import Reason, RefusedError
from stream_al.inputs.records import Record, ZoneOf
from stream_al.inputs.settings import InputSettings
from stream_al.inputs.shapes import read_event, read_label
from stream_al.inputs.sources import SourceReader
from stream_al.inputs.states import TABLES
from stream_al.inputs.times import DateOrder, TimeReader, ambiguous_date
from stream_al.inputs.values import parse_json
from stream_al.messages import Event, Label


class Decoder:
    """Stateless: the same record always gives the same result.

    `topics` and `topic_patterns` (regular expressions for a whole name) are what the sources name,
    to be read besides the events topic.
    """

    def __init__(self, settings: InputSettings, zone_of: ZoneOf, times: TimeReader | None = None) -> None:
        self._date_order = settings.date_order
        self._times = times or TimeReader(zone_of, settings.time_unit, self._order_of)
        self._table = TABLES[settings.state_table]
        self._sources = [
            SourceReader(source, source.table(settings.state_table), self._times)
            for source in settings.sources
        ]
        self.topics = list(dict.fromkeys(topic for source in settings.sources for topic in source.topic))
        self.topic_patterns = [source.topic_pattern for source in settings.sources if source.topic_pattern]

    def events(self, record: Record) -> list[Event | RefusedError]:
        """Each event in a record, or why it is refused. Empty if the record holds nothing of interest."""
        try:
            message = None if record.value is None else parse_json(record.value)
        except RefusedError as error:
            return [error]
        if message is None:
            ignored = any(reader.source.ignore_tombstones for reader in self._sources_of(record.topic))
            return [] if ignored else [_tombstone()]
        if type(message) is list and message:
            return [event for item in message for event in self.events_in(item, record)]
        return self.events_in(message, record)

    def events_in(self, message: Any, record: Record) -> list[Event | RefusedError]:
        """As `events`, for a message that is parsed already."""
        try:
            if self._sources and type(message) is dict:
                understood = False
                for reader in self._sources_of(record.topic):
                    if events := reader.read(message, record):
                        return events
                    understood |= events is not None
                if understood:
                    return []
            return [read_event(message, record, self._times, self._table)]
        except RefusedError as error:
            return [error]

    def label(self, record: Record) -> Label:
        """Raises RefusedError."""
        if record.value is None:
            raise _tombstone()
        return read_label(parse_json(record.value), record, self._times)

    def _sources_of(self, topic: str) -> list[SourceReader]:
        if not topic:
            return self._sources
        return [reader for reader in self._sources if reader.names_topic(topic)] or [
            reader for reader in self._sources if not reader.source.topic and not reader.source.topic_pattern
        ]

    def _order_of(self, date: str) -> DateOrder:
        # Even a date that proves its order is refused: its feed would otherwise work only after the 12th.
        if self._date_order is None:
            raise ambiguous_date(date)
        return self._date_order


def _tombstone() -> RefusedError:
    return RefusedError(Reason.TOMBSTONE, "the record has no value")
