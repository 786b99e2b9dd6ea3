"""Which signal a tag carries, and which machine it belongs to, told from its name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from stream_al import limits

STATE_SIGNALS = ("state", "starved", "blocked", "planned")
DETAILS = ("code", "product", "speed")
SIGNALS = (*STATE_SIGNALS, *DETAILS)
SEPARATOR = re.compile(r"[./]")
# What OPC UA node ids and PLCs add to a name: ns=3;s="Filler"."Status"."Product"[0]
DECORATION = re.compile(r'^(?:nsu?=[^;]*;)?s=|"|\[0\]')
PACKTAG_GROUPS = re.compile(r"(?:(?:^|[./_])(?:pack_?tags|pack_?ml|status|sts|admin))+$", re.IGNORECASE)
DEEPEST = 8


class Tag(NamedTuple):
    signal: str
    location: list[str]  # The parts of the name before its ending.
    folder: str  # Those parts, joined by dots, without the groups of PackML's tags.

    @property
    def machine(self) -> str | None:
        return self.folder.rpartition(".")[2] or None


class TagNames:
    def __init__(self, endings: Mapping[str, Sequence[str]], standard: Mapping[str, Sequence[str]]) -> None:
        """For each signal: the endings that are whole parts of a name, and a standard's own names."""
        split = [
            (SEPARATOR.split(tag.casefold()), signal) for signal, tags in endings.items() for tag in tags
        ]
        self._endings = sorted(split, key=lambda ending: -len(ending[0]))
        self._standard = [(_loosely(tag), signal) for signal, tags in standard.items() for tag in tags]
        self.of_standard = lru_cache(maxsize=4096)(self._of_standard)
        self.of_any = lru_cache(maxsize=4096)(self._of_any)

    def _of_any(self, name: str) -> Tag | None:
        parts = SEPARATOR.split(name)
        folded = [part.casefold() for part in parts]
        standard = self._of_standard(name)  # EquipmentInterlock.Starved also ends in a plain `starved`.
        for ending, signal in self._endings:
            if folded[-len(ending) :] == ending and not (standard and standard.signal == signal):
                return _tag(signal, parts[: -len(ending)])
        return standard

    def _of_standard(self, name: str) -> Tag | None:
        name = DECORATION.sub("", name)
        for pattern, signal in self._standard:
            if found := pattern.search(name):
                return _tag(signal, SEPARATOR.split(name[: found.start()]) if found.start() else [])
        return None

    def within(self, node: dict[str, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[Tag, Any]]:
        """The standard's tags in an object, whether they are nested or have dotted names."""
        for key in node if self._standard and depth < DEEPEST else ():
            if len(name := prefix + key) > limits.ID_LENGTH:
                continue
            inner = dict.__getitem__(node, key)  # This does not mark the field as used: see `unread.py`.
            if isinstance(inner, list) and inner:
                inner = inner[0]
            if tag := self.of_standard(name):
                yield tag, node[key]
            elif isinstance(inner, dict):
                yield from self.within(inner, name + ".", depth + 1)


def _loosely(tag: str) -> re.Pattern[str]:
    """Gateways join the parts of a name with underscores too, and some add Weihenstephan's tag number."""
    return re.compile(r"(?:^|[./_])" + tag.replace(".", "[./_]") + r"(?:_[0-9]{5})?$", re.IGNORECASE)


def _tag(signal: str, parts: list[str]) -> Tag:
    # In a UMH name, the location ends at the first part that starts with an underscore.
    location = parts[: next((n for n, part in enumerate(parts) if part.startswith("_")), len(parts))]
    return Tag(signal, location, PACKTAG_GROUPS.sub("", ".".join(location)))
