"""Paths that pick one value out of a record, such as `tags.machine`, `id[-2]` or `$headers.quality`."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from stream_al.inputs.records import Record
from stream_al.inputs.values.basic import key_text

ABSENT: Any = object()  # Not the same as null, which a gateway sends for a value that it cannot read.
ROOTS = ("$message", "$topic", "$key", "$topic+key", "$headers", "$location", "$sparkplug")
SYNTAX = re.compile(r"[^\[\]]+(?:\[-?[0-9]{1,6}\](?:\.[^\[\]]+)?)*")
STEP = re.compile(r"\[(-?[0-9]+)\]|\.?([^\[\]]+)")


def parts(text: str) -> list[str]:
    """The parts of a topic or a tag's name: between slashes if it has any, else between dots."""
    return text.split("/" if "/" in text else ".")


@dataclass(slots=True)
class Scope:
    """All that a path can reach."""

    record: Record
    message: Any
    item: Any  # The message, or one item of its batch.
    location: list[str] | None = None  # The parts of a tag's full name that say where it is.
    folder: str = ""  # The same, as `Tag.folder`.

    def find(self, path: str) -> Any:
        root, steps = parse_path(path)
        value = self._root(root) if root else self.item
        for step in steps:
            value = _member(value, step) if isinstance(step, str) else _part(value, step)
        return value

    def first(self, paths: tuple[str, ...], default: Any = ABSENT) -> Any:
        """The value at the first of these paths that the record has."""
        for path in paths:
            if (value := self.find(path)) is not ABSENT:
                return value
        return default

    def _root(self, name: str) -> Any:
        record = self.record
        match name:
            case "$message":
                return self.message
            case "$topic":
                return record.topic or ABSENT
            case "$key":
                return key_text(record.key) or ABSENT
            case "$topic+key":
                return f"{record.topic}.{key_text(record.key)}" if record.key else ABSENT
            case "$headers":
                return {name: value.decode(errors="replace") for name, value in record.headers if value}
            case "$location":
                return self.location or ABSENT
            case _:
                return self._sparkplug_topic()

    def _sparkplug_topic(self) -> Any:
        """Bridges put the MQTT topic in the key, in a header or in the Kafka topic's name."""
        record = self.record
        for place in (record.key, *(value for _, value in record.headers), record.topic.encode()):
            if place and (start := place.find(b"spBv1.0")) >= 0:
                rest = place[start + len(b"spBv1.0/") :].decode(errors="replace").rstrip('"}')
                return ["spBv1.0", *parts(rest)]
        return ABSENT


@cache  # Paths come only from the settings, so they are few.
def parse_path(text: str) -> tuple[str | None, tuple[str | int, ...]]:
    """Its root, if it names one, and its steps from there."""
    if not SYNTAX.fullmatch(text):
        raise ValueError(f"{text!r} is not a path such as tags.machine or id[-2]")
    root = re.split(r"[.\[]", text)[0] if text.startswith("$") else None
    if root and root not in ROOTS:
        raise ValueError(f"{root!r} is none of {', '.join(ROOTS)}")
    steps = STEP.findall(text.removeprefix(root or ""))
    return root, tuple(int(index) if index else name for index, name in steps)


def _member(value: Any, dotted: str) -> Any:
    """A dot either leads into an object or is part of a name, as in `EquipmentInterlock.Starved`."""
    while isinstance(value, dict):
        if dotted in value:
            return value[dotted]
        head, dot, dotted = dotted.partition(".")
        value = value.get(head) if dot else None
    return ABSENT


def _part(value: Any, index: int) -> Any:
    items = parts(value) if isinstance(value, str) else value
    return items[index] if isinstance(items, list) and -len(items) <= index < len(items) else ABSENT
