"""Publishes each stream's status and gauges when they change, at most once a second."""

from collections.abc import Iterable
from dataclasses import replace

from stream_al.engine import Streams
from stream_al.kafka.faults import blaming
from stream_al.kafka.outbox import Outbox
from stream_al.messages import Status
from stream_al.metrics import Metrics

EVERY_SECONDS = 1.0


class Statuses:
    def __init__(self, streams: Streams, metrics: Metrics) -> None:
        self._streams, self._metrics = streams, metrics
        self._stale: set[str] = set()
        self._latest: dict[str, tuple[float, Status]] = {}

    def touch(self, streams: Iterable[str]) -> None:
        self._stale.update(streams)

    def publish(self, now: float, outbox: Outbox) -> list[str]:
        """Returns the streams whose status was written."""
        written = []
        for stream in list(self._stale):
            then, former = self._latest.get(stream, (0.0, None))
            if 0 <= now - then < EVERY_SECONDS:
                continue
            self._stale.remove(stream)
            with blaming(stream):
                engine = self._streams.engines[stream]
                status = engine.status()
                self._latest[stream] = now, status
                self._metrics.show(status, engine.silences())
                if former is None or replace(former, timestamp=status.timestamp) != status:
                    outbox.publish([status])
                    written.append(stream)
        return written

    def drop(self, stream: str) -> None:
        self._stale.discard(stream)
        self._latest.pop(stream, None)
        self._metrics.hide(stream)
