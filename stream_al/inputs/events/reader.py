"""From a parsed message to its events, by the sources or as one of our own shapes."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from stream_al import limits
from stream_al.engine.storage.records import SavedSection
from stream_al.errors import IgnoreReason, Reason, RefusedError
from stream_al.inputs.counts import WarnOnce
from stream_al.inputs.events.origins import Origins
from stream_al.inputs.events.shapes import ShapeReader
from stream_al.inputs.events.sources import SourceReader
from stream_al.inputs.events.unread import unread, watched
from stream_al.inputs.records import Ignored, Outcome, Record
from stream_al.inputs.settings import InputSettings
from stream_al.inputs.sparkplug import payload
from stream_al.inputs.sparkplug.births import Births, SparkplugMessage, names_in, span_of
from stream_al.inputs.sparkplug.nodes import Nodes
from stream_al.inputs.values.details import has_state
from stream_al.inputs.values.paths import ABSENT, Scope
from stream_al.inputs.values.states import StateTable
from stream_al.inputs.values.times import TimeReader
from stream_al.messages import DEFAULT_STREAM, FeatureEvent, StateEvent

BATCH_REFUSALS = 1_000  # After this many refused items, the rest of a batch is not read.


class Memory(NamedTuple):
    """What is kept from earlier records."""

    nodes: Nodes
    origins: Origins


class MessageReader:
    """Reads a message by the first source that finds events in it, else as one of our own."""

    def __init__(self, settings: InputSettings, times: TimeReader, table: StateTable) -> None:
        self.warn = WarnOnce()
        self.times = times
        self.shapes = ShapeReader(times, table, self.warn)
        self._births: Births | None = None
        self.memory: Memory | None = None
        self.missed: defaultdict[str, Counter[int]] = defaultdict(Counter)  # By edge node and partition.
        given = [source.model_dump(exclude_unset=True) for source in settings.sources]
        self._version = zlib.crc32(repr(given).encode())
        self.unread: dict[str, None] | None = None  # If set, it collects the fields that are not used.
        self._sources = [
            SourceReader(source, source.table(settings.state_table), times, self.warn)
            for source in settings.sources
        ]
        self._without_topic = [
            reader for reader in self._sources if not reader.source.topic and not reader.source.topic_pattern
        ]
        self.reads_sparkplug = any(source.preset == "sparkplug" for source in settings.sources)

    def memory_in(self, store: SavedSection, owns: Callable[[str], bool] = lambda _: True) -> Memory:
        return Memory(Nodes(store, self._version, owns), Origins(store, self._version, owns))

    def read_in_order(self) -> None:
        """From now on all records come here in their order, so this reader keeps its own memory."""
        self._births, self.memory = Births(store := SavedSection("", {})), self.memory_in(store)

    def sources_of(self, topic: str) -> list[SourceReader]:
        if not topic or not self._sources:
            return self._sources
        return [reader for reader in self._sources if reader.names_topic(topic)] or self._without_topic

    def expects_tombstones(self, topic: str) -> bool:
        return any(reader.source.ignore_tombstones for reader in self.sources_of(topic))

    def sparkplug_sources(self, topic: str) -> list[SourceReader]:
        return [reader for reader in self.sources_of(topic) if reader.source.preset == "sparkplug"]

    def read(self, message: Any, record: Record, memory: Memory | None = None) -> list[Outcome]:
        sources, memory = self.sources_of(record.topic), memory or self.memory
        batch = message if isinstance(message, list) and message else [message]
        return _limit_refusals(each for item in batch for each in self._read(item, record, sources, memory))

    def by_sources(self, message: Any, record: Record) -> list[Outcome]:
        """Empty if the message has no source's shape."""
        return _by_sources(message, record, self.sources_of(record.topic))

    def sparkplug(self, message: Any, record: Record) -> SparkplugMessage | None:
        """The device, aliases and sequence number of a message. None if it is no Sparkplug message."""
        sources = self.sparkplug_sources(record.topic)
        topic = Scope(record, message, message).find("$sparkplug") if sources else ABSENT
        if topic is ABSENT or len(topic) < 4 or not isinstance(message, dict):
            return None
        metrics = message["metrics"] if isinstance(message.get("metrics"), list) else []
        aliased = [(alias, metric) for metric in metrics if (alias := payload.alias_of(metric))]
        named = [metric for metric in metrics if isinstance(metric, dict)]
        declared = None
        if topic[2] in ("NBIRTH", "DBIRTH"):
            declared = {alias: metric["name"] for alias, metric in aliased if _is_read(metric, sources)}
            for tag in payload.tags(named, None):
                if (bits := payload.signed_bits(tag)) and _is_read(tag, sources):
                    declared[payload.BITS_OF + tag["name"]] = str(bits)
        stream = DEFAULT_STREAM
        with suppress(RefusedError):
            stream = sources[0].stream_of(Scope(record, message, message))
        return SparkplugMessage(
            "/".join([topic[1], *topic[3:5]])[: limits.ID_LENGTH],
            stream,
            min(payload.natural(message.get("timestamp")) or 0, 2**62),
            declared,
            [alias for alias, metric in aliased if not metric.get("name")],
            None if declared is None else span_of(alias for alias, _ in aliased),
            topic[2],
            None if (seq := payload.natural(message.get("seq"))) is None else seq % 256,
            next((payload.number_of(metric) for metric in named if metric.get("name") == "bdSeq"), None),
            declared is None and any((payload.number_of(metric) or 0) >= 2**31 for metric in named),
        )

    def _read(
        self, message: Any, record: Record, sources: list[SourceReader], memory: Memory | None
    ) -> list[Outcome]:
        found = None
        try:
            if self.reads_sparkplug and isinstance(message, dict) and self.sparkplug_sources(record.topic):
                if Scope(record, message, message).find("$sparkplug") is not ABSENT and "online" in message:
                    return [Ignored(IgnoreReason.COMMAND)]  # A host application's STATE.
                found = self.sparkplug(message, record) if memory else None
                message = self._with_tags(message, record, found)
            message = message if self.unread is None else watched(message)
            outcomes = _by_sources(message, record, sources) or [self.shapes.event(message, record)]
            if memory and sources:
                outcomes = list(map(memory.origins.checked, outcomes))
                outcomes = memory.nodes.follow(found, record, outcomes) if found else outcomes
        except RefusedError as error:
            return [error]
        if self.unread is not None and not any(isinstance(each, RefusedError) for each in outcomes):
            tags = [each.tag for each in outcomes if isinstance(each, Ignored) and each.tag]
            has_events = not all(isinstance(each, Ignored) for each in outcomes)
            self.unread |= dict.fromkeys([*(unread(message) if has_events or not tags else ()), *tags])
        return outcomes

    def _with_tags(
        self, message: dict[str, Any], record: Record, found: SparkplugMessage | None
    ) -> dict[str, Any]:
        names = names_in(record)
        if found and self._births and self.memory:
            self._births.learn(found, record)
            names = self._births.names(found, record)
            self.missed[found.node][record.partition] += self.memory.nodes.missed(found)
        if not isinstance(message.get("metrics"), list):
            return message
        return message | {"metrics": list(payload.tags(message["metrics"], names))}


def _is_read(metric: dict[str, Any], sources: list[SourceReader]) -> bool:
    if not isinstance(name := metric.get("name"), str) or not 0 < len(name) <= limits.ID_LENGTH:
        return False
    names = [tag["name"][-limits.ID_LENGTH :] for tag in payload.tags([metric], None)]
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
        if len(found) == len(best):  # Each item of a batch can be another source's.
            best = [max(both, key=_rank) for both in zip(best, found, strict=True)]
        else:
            best = max(best, found, key=lambda outcomes: max(map(_rank, outcomes), default=-1))
        if best and all(_rank(outcome) == 3 for outcome in best):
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
