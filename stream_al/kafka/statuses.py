"""Publishes each stream's status and gauges when they change, at most once a second.

While nothing changes, one status is repeated now and then, so that consoles know that the service runs.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

from stream_al import limits
from stream_al.engine.engine import Engine
from stream_al.engine.storage.records import SavedSection
from stream_al.engines import Streams
from stream_al.kafka.faults import blaming
from stream_al.kafka.outbox import Outbox
from stream_al.kafka.slot import Slot
from stream_al.lines.model import as_line
from stream_al.messages import DoubtedLabel, Status, adapter
from stream_al.metrics import Metrics

DOUBTS = adapter(list[DoubtedLabel])
EVERY_SECONDS = 1.0
# Reports count a line's latest period up to the time of its status. So that time may lag by only this much.
LAG_SECONDS = {"halted": 5, "productive": 60, "planned": 60, "off": 60, "no_data": 60, "time_off": 60}


class Statuses:
    def __init__(self, streams: Streams, metrics: Metrics) -> None:
        self._streams, self._metrics = streams, metrics
        self._stale: set[str] = set()
        self._latest: dict[str, tuple[float, Status]] = {}
        self._wrote = 0.0

    def touch(self, streams: Iterable[str]) -> None:
        self._stale.update(streams)

    def publish(self, now: float, outbox: Outbox, slot_of: Callable[[str], Slot]) -> list[str]:
        """Returns the streams whose status was written."""
        written = []
        for stream in list(self._stale):
            then, former = self._latest.get(stream, (0.0, None))
            if 0 <= now - then < EVERY_SECONDS:
                continue
            self._stale.remove(stream)
            with blaming(stream):
                engine = self._streams.engines[stream]
                status, line = _status(engine, slot_of(stream).doubts), as_line(engine.model)
                self._metrics.show(status, line.source.silences() if line else {})
                if former is None or _is_news(status, former):
                    if line:
                        self._metrics.show_last_day(stream, *line.last_day())
                    outbox.publish([former := status])
                    written.append(stream)
                self._latest[stream] = now, former
        if written:
            self._wrote = now
        elif self._latest and abs(now - self._wrote) >= limits.HEARTBEAT_SECONDS:
            self._wrote = now
            outbox.publish([next(iter(self._latest.values()))[1]])
        return written

    def drop(self, stream: str) -> None:
        self._stale.discard(stream)
        self._latest.pop(stream, None)
        self._metrics.hide(stream)


def _status(engine: Engine, doubts: SavedSection) -> Status:
    """The doubts are saved until the next label, since finding them would take half of a restore."""
    if saved := doubts.get(engine.stream):
        return engine.status(doubted=DOUBTS.validate_json(saved["json"]))
    if (status := engine.status()).labels:
        doubts.put(engine.stream, {"json": DOUBTS.dump_json(status.doubted).decode()})
    return status


def _is_news(status: Status, former: Status) -> bool:
    if replace(former, timestamp=status.timestamp) != status:
        return True
    if not (status.periods and status.timestamp and former.timestamp):
        return False
    return (status.timestamp - former.timestamp).total_seconds() >= LAG_SECONDS[status.periods[-1].state]
