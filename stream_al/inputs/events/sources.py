"""A plant's own message shape, read by the field mapping of one source."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from fnmatch import translate
from typing import Any

from stream_al import limits
from stream_al.errors import IgnoreReason, Reason, RefusedError
from stream_al.inputs.counts import WarnOnce
from stream_al.inputs.events.shapes import no_time, not_an_object, time_of
from stream_al.inputs.events.tags import DETAILS, SIGNALS, Tag, TagNames
from stream_al.inputs.records import Ignored, Outcome, Record
from stream_al.inputs.settings import Source
from stream_al.inputs.sparkplug.births import UNDECLARED
from stream_al.inputs.values import decimals
from stream_al.inputs.values.basic import features, invalid, key_text, name, optional_name, shown, whole
from stream_al.inputs.values.details import add_details, says_nothing
from stream_al.inputs.values.paths import ABSENT, Scope
from stream_al.inputs.values.quality import QualityStandard, is_good
from stream_al.inputs.values.states import OWN_STATES, StateTable, code_of, flag
from stream_al.inputs.values.times import TimeReader
from stream_al.messages import DEFAULT_STREAM, FeatureEvent, StateEvent
from stream_al.names import as_text, fold

Signals = dict[str, Any]

SPARKPLUG_KIND = "$sparkplug[2]"
COMMIT_TIME = "$message.source.ts_ms"  # When Debezium's database wrote the row.
ZONE_TOLERANCE = 300  # Seconds.
# What happens if a field is absent. That is no error, so a mistyped path needs a warning.
WITHOUT = {
    "quality": "all count as good",
    "timestamp": "the Kafka record's time is used",
    "stream": f"all go to the stream {DEFAULT_STREAM!r}",
    "id": "repeated rows are not recognised",
}
FILTERED, NO_VALUE = Ignored(IgnoreReason.FILTERED), Ignored(IgnoreReason.NO_VALUE)


def _wildcards(patterns: Iterable[object]) -> re.Pattern[str]:
    return re.compile("|".join(translate(code_of(pattern)) for pattern in patterns))


def _is_deletion(message: dict[str, Any]) -> bool:
    """A truncation may have no `after`, and Debezium's flattening marks a deleted row in a column."""
    truncates = message.get("op") == "t" and "source" in message
    return truncates or ("__deleted" in message and message["__deleted"] in (True, "true"))


class SourceReader:
    def __init__(self, source: Source, table: StateTable, times: TimeReader, warn: WarnOnce) -> None:
        self.source = source
        self.table = table
        self._times, self._warn = times, warn
        fields = self._fields = source.fields
        self._unchecked = {field for field in WITHOUT if source.sets_path(field)}
        self._is_first_row = True
        self._machine = fields.machine or (() if fields.tag else ("machine", "unit"))
        self._where = [(path, _wildcards(wanted)) for path, wanted in source.where.items()]
        self._good = _wildcards(source.good_quality) if source.good_quality else None
        # OPC UA calls its quality a status code.
        is_status = any("status" in path.lower() for path in fields.quality)
        self._standard: QualityStandard = source.quality_standard or ("opc-ua" if is_status else "opc-da")
        self._rename = {fold(theirs): ours for theirs, ours in source.rename.items()}
        given = {signal: texts for signal in SIGNALS if (texts := getattr(fields, signal))}
        self._usual = [signal for signal in SIGNALS if signal not in given]
        self._mapped = {} if fields.tag else given
        self.tags = TagNames(
            # Any drive has a tag called Speed, so a detail's tag counts only if it is named.
            given | {signal: [signal] for signal in self._usual if signal not in DETAILS},
            {signal: table.tags[signal] for signal in self._usual if signal in table.tags},
        )

    def names_topic(self, topic: str) -> bool:
        pattern = self.source.topic_pattern
        return topic in self.source.topic or bool(pattern and re.fullmatch(pattern, topic))

    def read(self, message: dict[str, Any], record: Record) -> Iterator[Outcome]:
        """Yields nothing if the message has another shape."""
        scope = Scope(record, message, message)
        kind = scope.find(SPARKPLUG_KIND) if self.source.preset == "sparkplug" else None
        if kind == "DDEATH" and self._wanted(scope) and self._machine_of(scope) is not None:
            death = self._state_event(scope, {})
            death.state, death.origin = "offline", ""
            yield death
            return
        # A Sparkplug command holds a requested state, not the actual one.
        if kind in ("NCMD", "DCMD", "NDEATH", "DDEATH"):
            yield Ignored(IgnoreReason.COMMAND)
            return
        if self.source.preset == "debezium" and _is_deletion(message):
            yield Ignored(IgnoreReason.DELETED)
            return
        batch = scope.first((self.source.batch,), message) if self.source.batch else message
        if batch is None or batch == []:
            yield Ignored(IgnoreReason.DELETED) if message.get("op") in ("d", "t") else NO_VALUE
            return
        for item in batch if isinstance(batch, list) else [batch]:
            try:
                if not isinstance(item, dict):
                    raise not_an_object(item)
                yield from self._read_item(Scope(record, message, item))
            except RefusedError as error:
                yield error

    def stream_of(self, scope: Scope) -> str:
        stream = self.source.stream or optional_name(scope.first(self._fields.stream, None), "stream")
        # A plant's key is a machine or a tag; only in a message of our own shape is it the stream.
        if not stream and "machine" in scope.message and code_of(scope.message.get("state")) in OWN_STATES:
            stream = optional_name(key_text(scope.record.key), "key")
        return stream or DEFAULT_STREAM

    def _wanted(self, scope: Scope) -> bool:
        return all(wanted.match(code_of(scope.find(path))) for path, wanted in self._where)

    def _read_item(self, scope: Scope) -> Iterable[Outcome]:
        if self._fields.features:
            return self._read_row(scope)
        return self._read_tag(scope) if self._fields.tag else self._read_signals(scope)

    def _read_tag(self, scope: Scope) -> list[Outcome]:
        """An item that is one tag."""
        names = [text for path in self._fields.tag if (text := as_text(whole(scope.find(path))))]
        for text in names:
            if tag := self.tags.of_any(self.source.aliases.get(text, text)[-limits.ID_LENGTH :]):
                scope.location, scope.folder = tag.location, tag.folder
                if not self._wanted(scope):
                    return [FILTERED]
                signals = {tag.signal: self._tag_value(scope)}
                return [self._report(scope, signals, self._machine_of(scope, tag))]
        if not names or "features" in scope.item or ("machine" in scope.item and "state" in scope.item):
            return []
        if self.source.preset == "sparkplug" and len(names) == 1 and names[0].isdecimal():
            if self.source.aliases:  # They are listed by hand, so the others are of no interest.
                return [Ignored(IgnoreReason.UNKNOWN_ALIAS, f"alias {names[0]}")]
            problem = "no birth of its device has been read; have the edge node send one (a rebirth)"
            raise invalid(f"alias {shown(names[0])}", problem)
        if names[0].startswith(UNDECLARED):
            device = shown(self._machine_of(scope) or self.stream_of(scope))
            self._warn(f"device {device}", f"it sends the {names[0]}; have its edge node send a rebirth")
            return [Ignored(IgnoreReason.UNKNOWN_ALIAS, names[0])]
        return [Ignored(IgnoreReason.OTHER_TAG, names[0])]

    def _tag_value(self, scope: Scope) -> Any:
        if scope.item.get("is_null") is True or scope.item.get("isNull") is True:
            return None
        value = scope.first(self._fields.value)
        if value is ABSENT and not self._is_bad(scope):
            raise invalid("value", f"nothing at {' or '.join(self._fields.value)}")
        return whole(value)

    def _read_signals(self, scope: Scope) -> Iterator[Outcome]:
        """An item that holds signals under their names: of one machine, or of several by their full tags."""
        readings = scope.first((self.source.signals,), None) if self.source.signals else scope.item
        named = readings if isinstance(readings, dict) else {}
        own = {signal: named[signal] for signal in self._usual if signal in named}
        for signal, paths in self._mapped.items():
            if (value := scope.first(paths)) is not ABSENT:
                own[signal] = value
        elsewhere: dict[str, tuple[Tag, Signals]] = {}
        for tag, value in self.tags.within(named):
            signals = own if tag.machine is None else elsewhere.setdefault(tag.folder, (tag, {}))[1]
            signals[tag.signal] = value
        machine = self._machine_of(scope)
        if elsewhere and "state" not in own and (machine is None or len(elsewhere) > 1):
            for tag, signals in elsewhere.values():
                scope.location, scope.folder = tag.location, tag.folder
                try:
                    yield self._report(scope, own | signals, tag.machine) if self._wanted(scope) else FILTERED
                except RefusedError as error:
                    yield RefusedError(error.reason, f"machine {shown(tag.machine)}: {error}")
            return
        if elsewhere and "state" not in own:
            ((scope.folder, (_, signals)),) = elsewhere.items()
            own |= signals
        # A row in our own format may name a machine too, and other messages may have a speed.
        if own.keys() <= set(DETAILS) and ("features" in scope.item or machine is None):
            if self.source.signals and readings is not None and "features" not in scope.item:
                yield Ignored(IgnoreReason.OTHER_TAG)
        elif not own:
            yield Ignored(IgnoreReason.OTHER_TAG)
        else:
            yield self._report(scope, own, machine) if self._wanted(scope) else FILTERED

    def _report(self, scope: Scope, signals: Signals, machine: Any) -> Outcome:
        if self._is_bad(scope):
            if "state" not in signals:
                return Ignored(IgnoreReason.BAD_QUALITY)
            signals = {"state": None}
        if "state" not in signals and all(value is None for value in signals.values()):
            if "code" not in signals:
                return NO_VALUE
            signals = {"code": ""}
        if machine is None and signals.keys() <= set(DETAILS):
            return Ignored(IgnoreReason.OTHER_TAG)
        event = self._state_event(scope, signals, machine)
        return NO_VALUE if says_nothing(event) else event

    def _check_paths(self, scope: Scope, *fields: str) -> None:
        """Warn if the first item that needs one of the user's own paths has nothing there."""
        for field in fields:
            if field in self._unchecked:
                self._unchecked.remove(field)
                texts = getattr(self._fields, field)
                if scope.first(texts) is ABSENT:
                    self._warn(
                        f"the {field} at {' or '.join(texts)}",
                        f"no record so far has it, so {WITHOUT[field]}; "
                        f"the keys are {shown(list(scope.item))}",
                    )

    def _is_bad(self, scope: Scope) -> bool:
        self._check_paths(scope, "quality")
        quality = scope.first(self._fields.quality)
        if quality is ABSENT or quality is None or quality == "":
            return False
        return not (self._good.match(code_of(quality)) if self._good else is_good(quality, self._standard))

    def _machine_of(self, scope: Scope, tag: Tag | None = None) -> Any:
        of_tag = tag.machine if tag and not self._machine else None
        return self.source.machine or scope.first(self._machine, of_tag)

    def _state_event(self, scope: Scope, signals: Signals, found: Any = None) -> StateEvent:
        if found is None and (found := self._machine_of(scope)) is None:
            raise invalid("machine", f"nothing at {' or '.join(self._machine) or '$location[-1]'}")
        machine = name(found, "machine")
        stream = self.stream_of(scope)
        time = self._time_of(scope, stream)
        if time is None:
            paths = " or ".join(self._fields.timestamp)
            raise RefusedError(Reason.BAD_TIME, f"{no_time()}; nothing at {paths}")
        self._check_paths(scope, "stream", "timestamp")
        get = signals.get
        # A machine may have several folders. One that `rename` names is no second machine.
        by_folder = self._rename.get(fold(scope.folder)) if self._rename and scope.folder != machine else None
        event = StateEvent(
            stream=stream,
            timestamp=time,
            machine=by_folder or (self._rename.get(fold(machine), machine) if self._rename else machine),
            origin="" if by_folder else self._origin_of(scope, machine),
            historical=scope.item.get("is_historical") is True or scope.item.get("isHistorical") is True,
            starved=flag(get("starved"), "starved"),
            blocked=flag(get("blocked"), "blocked"),
            planned=self.table.planned(get("planned")),
        )
        if "state" in signals:
            event.state = "unknown" if signals["state"] is None else self.table.state(signals["state"])
        if "code" in signals or "product" in signals or "speed" in signals:
            add_details(event, get("code"), get("product"), get("speed"), self._warn)
            if event.code == "0" and "code" in self.table.tags:  # The standards' word for "no fault".
                event.code = ""
        return event

    def _origin_of(self, scope: Scope, machine: str) -> str:
        """The tag's folder, then the source's other marks. Names that `rename` joins are one machine."""
        folder = scope.folder
        if ours := self._rename and self._rename.get(fold(machine)):
            folder = folder.replace(machine, ours)
        marks = (as_text(scope.find(path)) for path in self._fields.origin)
        within = "/".join(ours if ours and mark == machine else mark for mark in marks if mark)
        return " in ".join(filter(None, (folder, within)))[: limits.ID_LENGTH]

    def _time_of(self, scope: Scope, stream: str) -> datetime | None:
        may_be_local = self.source.local_time or self.source.preset == "debezium"
        for path in self._fields.timestamp:
            if (value := scope.find(path)) is ABSENT:
                continue
            if not path.startswith("$") and value not in (None, "") and may_be_local:
                return self._row_time(value, scope, stream)
            return time_of(value, scope.record, stream, self._times)
        return time_of(None, scope.record, stream, self._times)

    def _row_time(self, value: Any, scope: Scope, stream: str) -> datetime:
        """Debezium writes a database's time without a zone as if it were in UTC."""
        written = scope.find(COMMIT_TIME)
        near = written if type(written) is int and 0 < written < 2**53 else scope.record.timestamp
        time = self._times.read(value, stream, near, local=self.source.local_time)
        if near:
            ahead, offset = time.timestamp() - near / 1000, self._times.offset(time, stream).total_seconds()
            if "local_time" not in self.source.model_fields_set:
                # With no zone set, a time that is whole hours later than its commit looks local.
                suspect = offset or 3600 * max(round(ahead / 3600), 0) * (near is written)
                if suspect and abs(ahead - suspect) < ZONE_TOLERANCE:
                    raise RefusedError(
                        Reason.BAD_TIME,
                        f"timestamp: it lies {suspect / 3600:+g} h from the time of writing, as a local time "
                        "would. If so, set local_time = true in the source, and --timezone; else false",
                    )
            elif self.source.local_time and not offset and abs(ahead) > ZONE_TOLERANCE:
                self._warn(
                    f"the times of stream {stream!r}",
                    f"they are read as UTC, and lie {ahead / 60:+.0f} minutes from the time of writing. "
                    "With local_time = true, set the plant's timezone too",
                )
        return time

    def _read_row(self, scope: Scope) -> list[Outcome]:
        row = {path: value for path in self._fields.features if (value := scope.find(path)) is not ABSENT}
        if not row:
            return []
        if not self._wanted(scope):
            return [FILTERED]
        if self._is_first_row and (lacking := [path for path in self._fields.features if path not in row]):
            self._warn(
                f"the features at {', '.join(lacking)}",
                f"the first row has nothing there; the keys are {shown(list(scope.item))}",
            )
        self._is_first_row = False
        only = next(iter(row.values()))
        if len(self._fields.features) == 1 and isinstance(only, dict) and not decimals.has_own_scale(only):
            row = {key: value for key, value in only.items() if key != "label"}
        if self.source.decimals or self.source.preset == "debezium":
            row = {column: self._number(column, value) for column, value in row.items()}
        self._check_paths(scope, "stream", "timestamp", "id")
        stream = self.stream_of(scope)
        return [
            FeatureEvent(
                stream=stream,
                id=optional_name(scope.first(self._fields.id, None), "id", limits.ID_LENGTH),
                timestamp=self._time_of(scope, stream),
                features=features(dict.fromkeys(row) if self._is_bad(scope) else row),
            )
        ]

    def _number(self, column: str, value: Any) -> Any:
        if column in self.source.decimals:
            return decimals.decimal(value, self.source.decimals[column])
        if decimals.looks_encoded(value):
            self._warn(
                f"feature {shown(column)}",
                f"{shown(value)} looks like a decimal in base64, and is read as a category. Give its scale "
                "in the source's `decimals`, or set decimal.handling.mode=double in Debezium",
            )
        return value
