"""When requests were made, in event time: what makes a rate a hard limit."""

from bisect import bisect_left, bisect_right, insort
from collections import deque

import numpy as np

from stream_al.arrays import Snapshot

CLOSED_SPANS = 16


class RequestTimes:
    """The times of the latest requests, which may come in any order.

    There is no "now" here, so one wrong timestamp touches no other window. Of older requests only the
    busiest spans of time are remembered, and those count as full.
    """

    def __init__(self, memory: int, longest_period: float) -> None:
        self._memory = memory
        self._reach = longest_period
        self._arrivals: deque[float] = deque()
        self._sorted: list[float] = []
        self._closed: list[tuple[float, float, int]] = []  # Start, end and requests.

    def is_closed(self, time: float) -> bool:
        """Whether a window around this time may hold requests that are no longer counted one by one."""
        return any(start - self._reach <= time <= end + self._reach for start, end, _ in self._closed)

    def busiest(self, time: float, period: float) -> int:
        """The most requests in any window of this length that holds `time`, both ends included."""
        times = self._sorted
        first, after = bisect_left(times, time - period), bisect_right(times, time)
        most = after - first
        for last in range(after, bisect_right(times, time + period)):
            most = max(most, last + 1 - bisect_left(times, times[last] - period))
        return most

    def add(self, time: float) -> None:
        self._arrivals.append(time)
        insort(self._sorted, time)
        while len(self._arrivals) > self._memory:
            oldest = self._arrivals.popleft()
            del self._sorted[bisect_left(self._sorted, oldest)]
            self._close(oldest)

    def _close(self, time: float) -> None:
        for place, (start, end, requests) in enumerate(self._closed):
            if start - self._reach <= time <= end + self._reach:
                self._closed[place] = (min(start, time), max(end, time), requests + 1)
                return
        if len(self._closed) == CLOSED_SPANS:
            self._closed.remove(min(self._closed, key=lambda span: span[2]))
        self._closed.append((time, time, 1))

    def snapshot(self) -> Snapshot:
        return {"latest": np.array(self._arrivals), "closed": list(self._closed)}

    def restore(self, snapshot: Snapshot) -> None:
        self._arrivals = deque(snapshot["latest"].tolist())
        self._sorted = sorted(self._arrivals)
        self._closed = [(start, end, requests) for start, end, requests in snapshot["closed"]]
