"""A plant's own message shape, read by the field mapping of one source."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import translate
from typing import Any

from stream_al import limits
from stream_al.errors import RefusedError
from stream_al.inputs.paths import ABSENT, FieldPath, Scope, first
from stream_al.inputs.records import Record
from stream_al.inputs.settings import Source
from stream_al.inputs.shapes import no_time, not_an_object, time_of
from stream_al.inputs.states import OWN_STATES, StateTable, code_of, flag
from stream_al.inputs.times import TimeReader
from stream_al.inputs.values import features, invalid, key_text, name, optional_name
from stream_al.messages import DEFAULT_STREAM, Event, FeatureEvent, StateEvent
from stream_al.names import as_text, fold

SIGNALS = ("state", "starved", "blocked", "planned")
SEPARATOR = re.compile(r"[./]")
SPARKPLUG_KIND = FieldPath.parse("$sparkplug[2]")


def _paths(texts: Iterable[str]) -> tuple[FieldPath, ...]:
    return tuple(map(FieldPath.parse, texts))


def _wildcards(patterns: Iterable[object]) -> re.Pattern[str]:
    return re.compile("|".join(translate(code_of(pattern)) for pattern in patterns))


class SourceReader:
    def __init__(self, source: Source, table: StateTable, times: TimeReader) -> None:
        self.source = source
        self.table = table
        self._times = times
        fields = source.fields
        self._stream, self._timestamp = _paths(fields.stream), _paths(fields.timestamp)
        self._tag, self._value = _paths(fields.tag), _paths(fields.value)
        self._quality, self._id = _paths(fields.quality), _paths(fields.id)
        self._features = _paths(fields.features)
        self._machine_paths = fields.machine or (("$location[-1]",) if fields.tag else ("machine", "unit"))
        self._machine = _paths(self._machine_paths)
        self._batch = _paths([source.batch] if source.batch else [])
        self._readings = _paths([source.signals] if source.signals else [])
        self._where = [(FieldPath.parse(path), _wildcards(wanted)) for path, wanted in source.where.items()]
        self._good = _wildcards(source.good_quality)
        self._rename = {fold(theirs): ours for theirs, ours in source.rename.items()}
        prefix = f"{source.signals}." if source.signals else ""
        names = {
            signal: getattr(fields, signal) or [prefix + tag for tag in (*table.tags.get(signal, ()), signal)]
            for signal in SIGNALS
        }
        self._signals = {signal: _paths(tags) for signal, tags in names.items()}
        endings = [(SEPARATOR.split(tag.casefold()), signal) for signal in SIGNALS for tag in names[signal]]
        self._tag_endings = sorted(endings, key=lambda ending: -len(ending[0]))

    def names_topic(self, topic: str) -> bool:
        pattern = self.source.topic_pattern
        return topic in self.source.topic or bool(pattern and re.fullmatch(pattern, topic))

    def read(self, message: dict[str, Any], record: Record) -> Iterator[Event | RefusedError | None]:
        """Yields None for an item that is ignored, and nothing if the message has another shape."""
        whole = Scope(record, message, message)
        kind = SPARKPLUG_KIND.find(whole) if self.source.preset == "sparkplug" else None
        if kind == "DDEATH" and self._wanted(whole) and self._machine_of(whole) is not None:
            yield self._state_event(whole, {"state": None})
            return
        batch = first(self._batch, whole, message)
        # A Sparkplug command holds a requested state, not the actual one.
        if batch is None or batch == [] or kind in ("NCMD", "DCMD", "NDEATH", "DDEATH"):
            yield None
            return
        for item in batch if isinstance(batch, list) else [batch]:
            try:
                if not isinstance(item, dict):
                    raise not_an_object(item)
                found = self._read_item(Scope(record, message, item))
            except RefusedError as error:
                yield error
            else:
                if found is not None:
                    yield found[0] if found else None

    def _wanted(self, scope: Scope) -> bool:
        return all(wanted.match(code_of(path.find(scope))) for path, wanted in self._where)

    def _read_item(self, scope: Scope) -> list[Event] | None:
        if self._features:
            return self._read_row(scope)
        signals = self._tagged_signal(scope) if self._tag else self._named_signals(scope)
        if signals is None:
            return None
        if not signals or not self._wanted(scope):
            return []
        if self._is_bad(scope):
            signals = {"state": None} if "state" in signals else {}
        if "state" not in signals and all(value is None for value in signals.values()):
            return []
        return [self._state_event(scope, signals)]

    def _is_bad(self, scope: Scope) -> bool:
        quality = first(self._quality, scope, None)
        return quality is not None and not self._good.match(code_of(quality))

    def _named_signals(self, scope: Scope) -> dict[str, Any] | None:
        found = {signal: first(paths, scope) for signal, paths in self._signals.items()}
        signals = {signal: value for signal, value in found.items() if value is not ABSENT}
        if signals:
            return signals
        # Other readings are ignored, but a row in our own format may name a machine too.
        readings = first(self._readings, scope, self._machine_of(scope))
        return None if readings is None or "features" in scope.item else {}

    def _tagged_signal(self, scope: Scope) -> dict[str, Any] | None:
        tags = [tag for path in self._tag if (tag := as_text(path.find(scope)))]
        for tag in tags:
            parts = SEPARATOR.split(self.source.aliases.get(tag, tag))
            folded = [part.casefold() for part in parts]
            for ending, signal in self._tag_endings:
                if folded[-len(ending) :] == ending:
                    scope.location = _location(parts[: -len(ending)])
                    return {signal: self._tag_value(scope)}
        ours = "features" in scope.item or ("machine" in scope.item and "state" in scope.item)
        return {} if tags and not ours else None

    def _tag_value(self, scope: Scope) -> Any:
        if scope.item.get("is_null") is True or scope.item.get("isNull") is True:
            return None
        value = first(self._value, scope)
        if value is ABSENT and not self._is_bad(scope):
            raise invalid("value", f"nothing at {' or '.join(self.source.fields.value)}")
        return value

    def _machine_of(self, scope: Scope) -> Any:
        return self.source.machine or first(self._machine, scope, None)

    def _stream_of(self, scope: Scope) -> str:
        stream = self.source.stream or optional_name(first(self._stream, scope, None), "stream")
        # A plant's key is a machine or a tag; only in a message of our own shape is it the stream.
        if not stream and "machine" in scope.message and code_of(scope.message.get("state")) in OWN_STATES:
            stream = optional_name(key_text(scope.record.key), "key")
        return stream or DEFAULT_STREAM

    def _state_event(self, scope: Scope, signals: dict[str, Any]) -> StateEvent:
        if (found := self._machine_of(scope)) is None:
            raise invalid("machine", f"nothing at {' or '.join(self._machine_paths)}")
        machine = name(found, "machine")
        stream = self._stream_of(scope)
        time = time_of(first(self._timestamp, scope, None), scope.record, stream, self._times)
        if time is None:
            raise no_time()
        event = StateEvent(
            stream=stream,
            timestamp=time,
            machine=self._rename.get(fold(machine), machine),
            starved=flag(signals.get("starved"), "starved"),
            blocked=flag(signals.get("blocked"), "blocked"),
            planned=self.table.planned(signals.get("planned")),
        )
        if "state" in signals:
            event.state = "unknown" if signals["state"] is None else self.table.state(signals["state"])
        return event

    def _read_row(self, scope: Scope) -> list[Event] | None:
        found = zip(self.source.fields.features, (path.find(scope) for path in self._features), strict=True)
        row = {text: value for text, value in found if value is not ABSENT}
        if not row:
            return None
        if not self._wanted(scope):
            return []
        if len(self._features) == 1 and isinstance(only := next(iter(row.values())), dict):
            row = {key: value for key, value in only.items() if key != "label"}
        stream = self._stream_of(scope)
        return [
            FeatureEvent(
                stream=stream,
                id=optional_name(first(self._id, scope, None), "id", limits.ID_LENGTH),
                timestamp=time_of(first(self._timestamp, scope, None), scope.record, stream, self._times),
                features=features(dict.fromkeys(row) if self._is_bad(scope) else row),
            )
        ]


def _location(parts: list[str]) -> list[str]:
    """In a UMH name, the location ends at the first part that starts with an underscore."""
    end = next((index for index, part in enumerate(parts) if part.startswith("_")), len(parts))
    return parts[:end]
