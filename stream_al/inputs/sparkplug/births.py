"""What Sparkplug's aliases stand for. Only a device's birth message tells, and a new birth can change it."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from stream_al.arrays import Snapshot
from stream_al.engine.storage.records import SavedSection
from stream_al.errors import Reason, RefusedError
from stream_al.inputs.records import Record
from stream_al.inputs.sparkplug.payload import BITS_OF

Names = dict[str, str]  # Tags by alias, and the sizes of the signed ones.

DEVICES, ALIASES = 5_000, 1_000
BIRTHS_KEPT = 8  # In a backlog, births can be read well before the data that came between them.
NAMES_HEADER = "stream-al-aliases"
DEATHS = ("NDEATH", "DDEATH")
UNDECLARED = "undeclared alias "  # Begins the name of an alias outside its birth's range of aliases.


class SparkplugMessage(NamedTuple):
    device: str  # Its group, edge node and name.
    stream: str  # As far as the topic and the settings tell it.
    time: float  # By the edge node's clock.
    declared: Names | None  # In a birth: the aliases of the tags that the sources read.
    unnamed: list[str]  # The aliases that it uses without their names.
    span: list[int] | None = None  # In a birth: the lowest and the highest of all its aliases.
    kind: str = ""  # Such as DDATA.
    seq: int | None = None
    session: int | None = None  # The bdSeq of a node's birth or death.
    may_be_negative: bool = False  # It has a value whose sign only the birth can tell.

    @property
    def node(self) -> str:
        return "/".join(self.device.split("/")[:2])

    @property
    def needs_birth(self) -> bool:
        return bool(self.unnamed) or self.may_be_negative or self.kind in DEATHS


class Births:
    def __init__(self, store: SavedSection) -> None:
        self._store = store

    def learn(self, message: SparkplugMessage, record: Record) -> None:
        """Raises RefusedError past the limits."""
        if message.declared is None:
            return
        if max(Counter(key.startswith(BITS_OF) for key in message.declared).values(), default=0) > ALIASES:
            raise RefusedError(
                Reason.LIMIT, f"the birth has more than {ALIASES} aliases of tags that are read"
            )
        births = self._of(message)
        if not births:
            count = (self._store.get("births") or {"devices": 0})["devices"]
            if count >= DEVICES:
                raise RefusedError(Reason.LIMIT, f"more than {DEVICES} Sparkplug devices")
            self._store.put("births", {"devices": count + 1})
        birth = {"names": message.declared, "span": message.span, "channel": _channel(record)}
        if births and birth.items() <= births[-1].items():
            return
        births = [*births, birth | {"sent": _sent(message, record), "offset": getattr(record, "offset", 0)}]
        self._store.put(f"births/{message.device}", {"births": births[-BIRTHS_KEPT:]})

    def names(self, message: SparkplugMessage, record: Record) -> Names | None:
        """By the latest birth before this message. None if the device has had none."""
        if not (births := self._of(message)):
            return None
        channel, sent, offset = _channel(record), _sent(message, record), getattr(record, "offset", 0)

        def is_earlier(birth: Snapshot) -> bool:
            same_channel = channel and birth["channel"] == channel
            return bool(birth["offset"] <= offset if same_channel else birth["sent"] <= sent)

        before = list(filter(is_earlier, births))
        # A bridge with several threads may have written the data just before its birth.
        before = before or [birth for birth in births if 0 < birth["sent"][1] <= message.time]
        if not before:
            return None
        latest = max(reversed(before), key=lambda birth: birth["sent"])
        names, (lowest, highest) = latest["names"], latest["span"] or (0, -1)
        outside = {
            str(n): f"{UNDECLARED}{n}" for n in _numbers(message.unnamed) if not lowest <= n <= highest
        }
        sizes = {key: bits for key, bits in names.items() if key.startswith(BITS_OF)}
        return outside | sizes | {alias: names[alias] for alias in message.unnamed if alias in names}

    def follows_birth(self, message: SparkplugMessage, record: Record) -> bool:
        """Whether it has the topic and key of its births. Then no birth can wait on another partition."""
        births, channel = self._of(message), _channel(record)
        return bool(births and channel and births[-1]["channel"] == channel)

    def _of(self, message: SparkplugMessage) -> list[Snapshot]:
        return list((self._store.get(f"births/{message.device}") or {"births": []})["births"])


def span_of(aliases: Iterable[str]) -> list[int] | None:
    return [min(numbers), max(numbers)] if (numbers := _numbers(aliases)) else None


def names_header(names: Names | None) -> tuple[str, bytes]:
    """With this header, a record can be read anywhere, without its birth."""
    return NAMES_HEADER, json.dumps(names).encode()


def names_in(record: Record) -> Names | None:
    name, value = record.headers[-1] if record.headers else ("", None)
    try:
        names = json.loads(value) if name == NAMES_HEADER and value else None
    except ValueError:
        return None
    return names if isinstance(names, dict) else None


def _numbers(aliases: Iterable[str]) -> list[int]:
    return [int(alias) for alias in aliases if alias.isdecimal() and len(alias) <= 20]


def _channel(record: Record) -> str | None:
    """Records of one topic, partition and key keep their order."""
    key = (record.key or b"")[:500].decode("latin-1")
    return f"{record.topic} {record.partition} {key}" if key else None


def _sent(message: SparkplugMessage, record: Record) -> list[float]:
    """The bridge's clock comes first, as an edge node may restart with a wrong one."""
    return [record.timestamp or 0, message.time]
