"""Sparkplug's edge nodes: the machines that a death takes offline, and the messages that went missing."""

from collections.abc import Callable, Iterator

from stream_al.arrays import Snapshot
from stream_al.engine.storage.records import SavedSection
from stream_al.errors import Reason, RefusedError
from stream_al.inputs.records import Outcome, Record
from stream_al.inputs.sparkplug.births import BIRTHS_KEPT, DEATHS, DEVICES, SparkplugMessage
from stream_al.inputs.values.details import has_state
from stream_al.inputs.values.times import LATEST_MILLISECONDS
from stream_al.messages import StateEvent, moment

SEQ_RANGE = 256


class Nodes:
    """Follows the machines of the streams that it `owns`. Times are in milliseconds."""

    def __init__(self, store: SavedSection, version: int, owns: Callable[[str], bool]) -> None:
        self._store, self._version, self._owns = store, version, owns

    def follow(self, message: SparkplugMessage, record: Record, outcomes: list[Outcome]) -> list[Outcome]:
        """The message's outcomes. Those of a death become one report for each of its machines."""
        if message.kind in ("NCMD", "DCMD"):
            return outcomes
        node, sent = self._node(message), record.timestamp or 0
        if message.kind in DEATHS:
            if offline := list(_offline(node, message, sent)):
                died = round(1000 * offline[0].timestamp.timestamp())
                self._store.put(f"nodes/{message.node}", node | {"died": died})
            return [*offline] or outcomes
        died = node.get("died", 0) if message.kind in ("NBIRTH", "DBIRTH") else 0
        for event in outcomes:
            # A birth can give a value the time of its last change, which would leave its machine offline.
            if (
                isinstance(event, StateEvent)
                and not event.historical
                and 0 < died < message.time < LATEST_MILLISECONDS
                and event.timestamp <= moment(died / 1000)
            ):
                event.timestamp = moment(message.time / 1000)
            if isinstance(event, StateEvent) and has_state(event) and self._owns(event.stream):
                member = [message.device, event.stream, event.machine]
                if member not in node["machines"] and len(node["machines"]) < DEVICES:
                    node["machines"].append(member)
        if message.kind == "NBIRTH":
            node["births"] = [*node["births"], [sent, message.time, message.session]][-BIRTHS_KEPT:]
        if message.time:
            node["heard"] = max(node["heard"], [sent, message.time])
        self._store.put(f"nodes/{message.node}", node)
        return outcomes

    def missed(self, message: SparkplugMessage) -> int:
        """How many messages lie between this one and the last. A node's must all come, and in order."""
        if message.seq is None or message.kind in ("NCMD", "DCMD", "NDEATH"):
            return 0
        node = self._node(message)
        seq, time = node["latest"] or (message.seq - 1, 0)
        gap = 0 if message.kind == "NBIRTH" else (message.seq - seq - 1) % SEQ_RANGE
        if gap == SEQ_RANGE - 1 or (gap > SEQ_RANGE // 2 and message.time <= time):
            return 0  # It was sent again.
        self._store.put(f"nodes/{message.node}", node | {"latest": [message.seq, message.time]})
        return gap

    def _node(self, message: SparkplugMessage) -> Snapshot:
        if (node := self._store.get(f"nodes/{message.node}")) is None:
            if (count := (self._store.get("nodes") or {"count": 0})["count"]) >= DEVICES:
                raise RefusedError(Reason.LIMIT, f"more than {DEVICES} Sparkplug edge nodes")
            self._store.put("nodes", {"count": count + 1})
            node = {"version": self._version, "machines": [], "births": [], "heard": [0, 0], "latest": None}
            self._store.put(f"nodes/{message.node}", node)
        # Other settings may give the machines other names.
        return node if node["version"] == self._version else node | {"version": self._version, "machines": []}


def _offline(node: Snapshot, death: SparkplugMessage, sent: int) -> Iterator[StateEvent]:
    births = [birth for birth in node["births"] if birth[0] <= sent]
    session = max(reversed(births), key=lambda birth: birth[0])[2] if births else None
    if death.kind == "NDEATH" and None not in (session, death.session) and session != death.session:
        return  # The broker has only now noticed the end of an earlier connection.
    earlier = [mark[:2] for mark in (*births, node["heard"]) if mark[0] <= sent]
    last_sent, last_time = max(earlier, default=(0, 0))
    # An NDEATH is mostly an MQTT will, which was written when the node connected. Then the record's
    # time counts, moved to the node's clock.
    is_current = death.time > last_time if last_time else death.kind == "DDEATH" and death.time
    time = death.time if is_current else last_time + max(sent - last_sent, 1) if last_time else sent
    for device, stream, machine in node["machines"] if 0 < time < LATEST_MILLISECONDS else ():
        if death.kind == "NDEATH" or device == death.device:
            yield StateEvent(stream=stream, timestamp=moment(time / 1000), machine=machine, state="offline")
