"""From a Kafka record to events or a label."""

import json
from collections import Counter
from contextlib import suppress
from typing import Any, Self
from zoneinfo import ZoneInfo

from stream_al.errors import IgnoreReason, Reason, RefusedError
from stream_al.inputs.counts import EXPLANATIONS
from stream_al.inputs.events.fast_path import FastPath
from stream_al.inputs.events.reader import Memory, MessageReader
from stream_al.inputs.events.shapes import read_label
from stream_al.inputs.events.sources import SPARKPLUG_KIND, SourceReader
from stream_al.inputs.records import Ignored, Outcome, RawRecord, Record, ZoneOf
from stream_al.inputs.settings import InputSettings
from stream_al.inputs.sparkplug import payload
from stream_al.inputs.sparkplug.births import DEATHS, SparkplugMessage
from stream_al.inputs.values.basic import parse_json
from stream_al.inputs.values.paths import Scope
from stream_al.inputs.values.states import TABLES
from stream_al.inputs.values.times import TimeReader
from stream_al.messages import Event, Label, Rename

HOST_STATES = (b"ONLINE", b"OFFLINE")  # Before Sparkplug 3, STATE is plain text.
PATIENCE = 1_000  # Records that a source may ignore, before its first event, without a warning.


class Decoder:
    """Reads records. While the registry is away, that raises UnavailableError.

    `topics` and `topic_patterns` (regular expressions for a whole name) are what the sources name,
    to be read besides the events topic.
    """

    def __init__(self, settings: InputSettings, zone_of: ZoneOf) -> None:
        times = TimeReader(zone_of, settings.time_unit, settings.date_order)
        # Labels are ordered by their records' times, so one is not refused for a time without a zone.
        self._label_times = TimeReader(
            lambda stream: zone_of(stream) or ZoneInfo("UTC"), settings.time_unit, settings.date_order
        )
        self.messages = MessageReader(settings, times, TABLES[settings.state_table])
        self._plain_event = FastPath(self.messages.shapes, times).event
        self._registry = None
        if settings.schema_registry_url:
            from stream_al.inputs.formats.registry import Registry  # HTTP and TLS are slow to load.

            self._registry = Registry(settings)
        self._has_sources = bool(settings.sources)
        self._working: set[SourceReader] = set()  # Those that have given an event.
        self._in_vain: Counter[SourceReader] = Counter()
        self.topics = list(dict.fromkeys(topic for source in settings.sources for topic in source.topic))
        self.topic_patterns = [source.topic_pattern for source in settings.sources if source.topic_pattern]

    @classmethod
    def without_registry(cls, settings: InputSettings, zone_of: ZoneOf) -> Self:
        """For readers of labels that must not wait. They learn of a binary label from its verdict."""
        return cls(settings.model_copy(update={"schema_registry_url": ()}), zone_of)

    def read(self, record: Record, memory: Memory | None = None) -> list[Outcome]:
        """For a record, or each item of its batch: its event, or why it is refused or ignored."""
        data, messages = record.value, self.messages
        sources = messages.sources_of(record.topic) if self._has_sources else ()
        if sources and data in HOST_STATES and messages.sparkplug_sources(record.topic):
            return [Ignored(IgnoreReason.COMMAND)]
        try:
            if self._registry:
                record = self._with_plain_key(record)
            is_plain = not sources and messages.unread is None
            if data and is_plain and (event := self._plain_event(data, record)):
                return [event]
            message = None if data is None else self._parse(data, record)
        except RefusedError as error:
            return [error]
        if message is not None:
            outcomes = messages.read(message, record, memory)
            if sources:
                self._watch(sources[0], record.topic, outcomes)
            return outcomes
        return [Ignored(IgnoreReason.DELETED) if messages.expects_tombstones(record.topic) else _tombstone()]

    def events(self, record: Record) -> list[Event | RefusedError]:
        """As `read`, without what is ignored."""
        return [outcome for outcome in self.read(record) if not isinstance(outcome, Ignored)]

    def sparkplug(self, record: Record) -> SparkplugMessage | None:
        """None if it is no Sparkplug message, or one that `read` will refuse."""
        if record.value and self.messages.sparkplug_sources(record.topic):
            with suppress(RefusedError):
                return self.messages.sparkplug(self._parse(record.value, record), record)
        return None

    def concerns_all(self, record: Record) -> bool:
        """Whether every stream needs it: a Sparkplug death names no stream, and nor does a node's birth."""
        kind = Scope(record, None, None).find(SPARKPLUG_KIND)
        return kind in ("NBIRTH", *DEATHS) and bool(self.messages.sparkplug_sources(record.topic))

    def label(self, record: Record) -> Label | Rename:
        """Raises RefusedError."""
        if record.value is None:
            raise _tombstone()
        message = self._parse(record.value, record, may_be_sparkplug=False)
        return read_label(message, self._with_plain_key(record), self._label_times)

    def _watch(self, source: SourceReader, topic: str, outcomes: list[Outcome]) -> None:
        """A wrong tag name or filter ignores a whole feed, and nothing is dead-lettered."""
        if source in self._working:
            return
        ignored = [outcome for outcome in outcomes if isinstance(outcome, Ignored)]
        if any(not isinstance(outcome, Ignored | RefusedError) for outcome in outcomes):
            self._working.add(source)
        elif ignored:
            self._in_vain[source] += 1
            if self._in_vain[source] == PATIENCE:
                reason = ignored[0].reason
                self.messages.warn(
                    f"the source of topic {topic!r}",
                    f"its first {PATIENCE:,} records were all ignored ({reason}: {EXPLANATIONS[reason]}). "
                    "If some should have been used, `stream-al check` shows how they are read",
                )

    def _parse(self, data: bytes, record: Record, *, may_be_sparkplug: bool = True) -> Any:
        if self._registry and (message := self._registry.framed(data, record, "value")):
            return self._registry.decode(message)
        is_binary = may_be_sparkplug and self.messages.reads_sparkplug and data[:1] in payload.FIRST_BYTES
        if is_binary and self.messages.sparkplug_sources(record.topic):
            return payload.decode(data)
        return parse_json(data)

    def _with_plain_key(self, record: Record) -> Record:
        """Most keys are not needed, so one that cannot be read is refused only when it is used."""
        if self._registry and record.key and (message := self._registry.framed(record.key, record, "key")):
            with suppress(RefusedError):
                key = json.dumps(self._registry.decode(message)).encode()
                return RawRecord(
                    record.value, key, record.topic, record.headers, record.timestamp, record.partition
                )
        return record


def _tombstone() -> RefusedError:
    return RefusedError(Reason.TOMBSTONE, "the record has no value")
