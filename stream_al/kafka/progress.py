"""How far this instance has received each event partition, directly or forwarded by another instance."""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import NamedTuple

from stream_al.kafka.envelopes import PartitionKey

SAMPLES = 64


class Watermark(NamedTuple):
    complete: float = 0.0  # Everything written to the partition before this wall-clock time has been handled.
    record_time: float = 0.0  # The timestamp of the latest record handled.


class Committed(NamedTuple):
    offset: int
    record_time: float


class Progress:
    """A record has reached us once the group has committed it and we have read what was forwarded."""

    def __init__(self, sources: list[PartitionKey]) -> None:
        self.marks = dict.fromkeys(sources, Watermark())
        self._ends: defaultdict[PartitionKey, deque[tuple[float, int]]] = defaultdict(
            lambda: deque(maxlen=SAMPLES)
        )
        self._forwarding: deque[tuple[dict[PartitionKey, int], dict[PartitionKey, Watermark]]] = deque()

    def sample(
        self,
        time: float,
        ends: Mapping[PartitionKey, int],
        committed: Mapping[PartitionKey, Committed],
        routed_ends: Mapping[PartitionKey, int],
    ) -> None:
        """Record one observation. The arguments must have been fetched in the order listed."""
        marks = {}
        for source, mark in self.marks.items():
            offset, record_time = committed.get(source, Committed(0, 0.0))
            samples, complete = self._ends[source], mark.complete
            if len(samples) == SAMPLES:
                samples.pop()  # Under a long lag, keep the old ones: they are the next to be reached.
            samples.append((time, ends[source]))
            while samples and samples[0][1] <= offset:
                complete = samples.popleft()[0]
            marks[source] = Watermark(complete, record_time)
        if len(self._forwarding) < SAMPLES:
            self._forwarding.append((dict(routed_ends), marks))

    def advance(self, positions: Mapping[PartitionKey, int]) -> bool:
        """Take the samples whose forwarded records have all been read. Returns whether there were any."""
        advanced = False
        while self._forwarding and all(positions[s] >= end for s, end in self._forwarding[0][0].items()):
            for source, mark in self._forwarding.popleft()[1].items():
                self.marks[source] = mark._replace(complete=max(mark.complete, self.marks[source].complete))
            advanced = True
        return advanced

    def complete(self) -> float:
        """The wall-clock time up to which all the sources are handled."""
        return min(mark.complete for mark in self.marks.values())
