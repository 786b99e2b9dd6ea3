"""When requests were made, in event time: what makes a rate a hard limit."""

from bisect import bisect_left, bisect_right, insort
from collections import deque

import numpy as np

from stream_al.arrays import Snapshot

CLOSED_SPANS = 64


class RequestTimes:
    """The times of the latest requests, which may come in any order.

    There is no "now" here, so one wrong timestamp affects no other window. Of older requests only the
    spans of time that they cover are remembered, and those count as full.
    """

    def __init__(self, memory: int, longest_period: float) -> None:
        self._memory = memory
        self._reach = longest_period
        self._arrivals: deque[float] = deque()
        self._sorted: list[float] = []
        self._closed: list[float] = []  # The start and end of each span, in order.

    def is_closed(self, time: float) -> bool:
        """Whether a window around this time may hold requests that are no longer counted one by one."""
        edges = bisect_left(self._closed, time - self._reach)
        return edges % 2 == 1 or edges < bisect_right(self._closed, time + self._reach)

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
        closed = self._closed
        edges = bisect_left(closed, time)
        if edges % 2 == 1:
            return
        if edges and time - closed[edges - 1] <= self._reach:
            closed[edges - 1] = time
        else:
            closed[edges:edges] = [time, time]
        if len(closed) > 2 * CLOSED_SPANS:
            gap = min(range(1, len(closed) - 1, 2), key=self._worth_of_gap)
            del closed[gap : gap + 2]

    def _worth_of_gap(self, gap: int) -> tuple[int, float]:
        """The gap that the stream is now in must stay open, even if a wrong time lies beyond it."""
        start, end = self._closed[gap : gap + 2]
        return bisect_left(self._sorted, end) - bisect_right(self._sorted, start), end - start

    def snapshot(self) -> Snapshot:
        return {"latest": np.array(self._arrivals), "closed": np.array(self._closed)}

    def restore(self, snapshot: Snapshot) -> None:
        self._arrivals = deque(snapshot["latest"].tolist())
        self._sorted = sorted(self._arrivals)
        self._closed = snapshot["closed"].tolist()
