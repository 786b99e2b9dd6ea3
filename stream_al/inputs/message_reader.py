"""From a parsed message to its events, by the sources or as one of our own shapes."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from stream_al import limits
from stream_al.errors import IgnoreReason, Reason, RefusedError
from stream_al.inputs.account import WarnOnce
from stream_al.inputs.births import Births, SparkplugMessage, names_in, span_of
from stream_al.inputs.details import has_state
from stream_al.inputs.formats import sparkplug
from stream_al.inputs.paths import ABSENT, Scope
from stream_al.inputs.records import Ignored, Outcome, Record
from stream_al.inputs.settings import InputSettings
from stream_al.inputs.shapes import ShapeReader
from stream_al.inputs.sources import SourceReader
from stream_al.inputs.states import StateTable
from stream_al.inputs.times import TimeReader
from stream_al.inputs.unread import unread, watched
from stream_al.inputs.values import whole
from stream_al.messages import DEFAULT_STREAM, FeatureEvent, StateEvent

BATCH_REFUSALS = 1_000  # After this many refused items, the rest of a batch is not read.


class MessageReader:
    """Reads a message by the first source that finds events in it, else as one of our own."""

    def __init__(self, settings: InputSettings, times: TimeReader, table: StateTable) -> None:
        self.warn = WarnOnce()
        self.shapes = ShapeReader(times, table, self.warn)
        self.births: Births | None = None  # Where records come in order, aliases are learned on the way.
        self.unread: dict[str, None] | None = None  # If set, it collects the fields that are not used.
        self._sources = [
            SourceReader(source, source.table(settings.state_table), times, self.warn)
            for source in settings.sources
        ]
        self._without_topic = [
            reader for reader in self._sources if not reader.source.topic and not reader.source.topic_pattern
        ]
        self.reads_sparkplug = any(source.preset == "sparkplug" for source in settings.sources)

    def sources_of(self, topic: str) -> list[SourceReader]:
        if not topic or not self._sources:
            return self._sources
        return [reader for reader in self._sources if reader.names_topic(topic)] or self._without_topic

    def sparkplug_sources(self, topic: str) -> list[SourceReader]:
        return [reader for reader in self.sources_of(topic) if reader.source.preset == "sparkplug"]

    def read(self, message: Any, record: Record) -> list[Outcome]:
        sources = self.sources_of(record.topic)
        batch = message if isinstance(message, list) and message else [message]
        return _limit_refusals(outcome for item in batch for outcome in self._read(item, record, sources))

    def by_sources(self, message: Any, record: Record) -> list[Outcome]:
        """Empty if the message has no source's shape."""
        return _by_sources(message, record, self.sources_of(record.topic))

    def sparkplug(self, message: Any, record: Record) -> SparkplugMessage | None:
        """What a message has to do with aliases. None if it is no Sparkplug message."""
        sources = self.sparkplug_sources(record.topic)
        topic = Scope(record, message, message).root("$sparkplug") if sources else ABSENT
        if topic is ABSENT or len(topic) < 4 or not isinstance(message, dict):
            return None
        metrics = message["metrics"] if isinstance(message.get("metrics"), list) else []
        aliased = [(alias, metric) for metric in metrics if (alias := sparkplug.alias_of(metric))]
        declared = None
        if topic[2] in ("NBIRTH", "DBIRTH"):
            declared = {alias: metric["name"] for alias, metric in aliased if _is_read(metric, sources)}
        stream = DEFAULT_STREAM
        with suppress(RefusedError):
            stream = sources[0].stream_of(Scope(record, message, message))
        time = whole(message.get("timestamp"))
        return SparkplugMessage(
            "/".join([topic[1], *topic[3:5]])[: limits.ID_LENGTH],
            stream,
            int(time) if str(time).isdecimal() and len(str(time)) < 20 else 0,
            declared,
            [alias for alias, metric in aliased if not metric.get("name")],
            None if declared is None else span_of(alias for alias, _ in aliased),
        )

    def _read(self, message: Any, record: Record, sources: list[SourceReader]) -> list[Outcome]:
        try:
            if self.reads_sparkplug and isinstance(message, dict) and self.sparkplug_sources(record.topic):
                if Scope(record, message, message).root("$sparkplug") is not ABSENT and "online" in message:
                    return [Ignored(IgnoreReason.COMMAND)]  # A host application's STATE.
                message = self._with_tags(message, record)
            message = message if self.unread is None else watched(message)
            outcomes = _by_sources(message, record, sources) or [self.shapes.event(message, record)]
        except RefusedError as error:
            return [error]
        if self.unread is not None and not any(isinstance(each, RefusedError) for each in outcomes):
            tags = [each.tag for each in outcomes if isinstance(each, Ignored) and each.tag]
            has_events = not all(isinstance(each, Ignored) for each in outcomes)
            self.unread |= dict.fromkeys([*(unread(message) if has_events or not tags else ()), *tags])
        return outcomes

    def _with_tags(self, message: dict[str, Any], record: Record) -> dict[str, Any]:
        if not isinstance(message.get("metrics"), list):
            return message
        names = names_in(record)
        if self.births and (found := self.sparkplug(message, record)):
            self.births.learn(found, record)
            names = self.births.names(found, record)
        return message | {"metrics": list(sparkplug.tags(message["metrics"], names))}


def _is_read(metric: dict[str, Any], sources: list[SourceReader]) -> bool:
    if not isinstance(name := metric.get("name"), str) or not 0 < len(name) <= limits.ID_LENGTH:
        return False
    names = [tag["name"][-limits.ID_LENGTH :] for tag in sparkplug.tags([metric], None)]
    return any(reader.tags.of_any(name) for reader in sources for name in names)


def _by_sources(message: Any, record: Record, sources: list[SourceReader]) -> list[Outcome]:
    best: list[Outcome] = []
    for reader in sources if isinstance(message, dict) else ():
        try:
            found = _limit_refusals(reader.read(message, record))
        except RefusedError as error:
            found = [error]
        if len(sources) == 1:
            return found
        best = max(best, found, key=lambda outcomes: max(map(_rank, outcomes), default=-1))
        if any(_rank(outcome) == 3 for outcome in best):
            break
    return best


def _rank(outcome: Outcome) -> int:
    """A message with only a speed or a product may well be another source's row, so that ranks lower."""
    if isinstance(outcome, StateEvent):
        return 2 + has_state(outcome)
    return 3 if isinstance(outcome, FeatureEvent) else isinstance(outcome, RefusedError)


def _limit_refusals(outcomes: Iterable[Outcome]) -> list[Outcome]:
    taken: list[Outcome] = []
    refusals = 0
    for outcome in outcomes:
        refusals += isinstance(outcome, RefusedError)
        if refusals > BATCH_REFUSALS:
            detail = f"more than {BATCH_REFUSALS} items of the batch were refused; the rest was not read"
            return [*taken, RefusedError(Reason.LIMIT, detail)]
        taken.append(outcome)
    return taken
