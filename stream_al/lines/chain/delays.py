"""How slowly lack and tailback spread on this line, learned without labels."""

import math
from collections import deque

import numpy as np

from stream_al.arrays import Snapshot
from stream_al.lines.chain.window import SOURCES, StopWindow
from stream_al.lines.machines.history import Span

# The delays are counted in bins that are 3 s wide around 0 and grow by a fifth each, up to a quarter hour.
BINS, ZERO_BIN, BINS_PER_UNIT, SCALE = 32, 6, 5, 15.0
EDGES = [SCALE * math.sinh((place - ZERO_BIN - 0.5) / BINS_PER_UNIT) for place in range(BINS + 1)]
PRIOR_COUNT = 20  # The prior (all orders of magnitude equally likely) weighs as much as this many delays.
MOST_COUNT = 1000  # Then the counts are halved, so that they follow a line that changes.
SKEW = 4.0  # Seconds by which an effect may well be stamped before its cause.
AGES = 100  # The lag is taken from so many stops.
LAG_QUANTILE = 0.7


class Delays:
    """The delays from each machine to its neighbours, and the line's lag.

    The lag is the time from the end of a failure to the stop of the lead that it causes. It is 0 where a
    restart spreads at once, and minutes on a line with long conveyors.
    """

    def __init__(self) -> None:
        self._counts: dict[tuple[str, str], list[int]] = {}  # By machine and state; the total comes last.
        self._ages = deque([0.0] * (AGES // 20), maxlen=AGES)
        self.lag = 0.0

    def density(self, machine: str, state: str, delay: float) -> float:
        """The chance per second that the machine enters this state so long after its neighbour stopped."""
        if delay < EDGES[0]:
            return 0.0
        prior = 0.3 / (SCALE + delay) if delay >= 0 else 0.3 / SCALE * math.exp(delay / SKEW)
        counts = self._counts.get((machine, state))
        if counts is None:
            return prior
        place = _bin(delay)
        seen = counts[place] / (EDGES[place + 1] - EDGES[place]) if 0 <= place < BINS else 0
        return (prior * 4 * PRIOR_COUNT + seen) / (4 * PRIOR_COUNT + counts[-1])

    def lingering(self, age: float) -> float:
        """The odds that a halt which ended `age` seconds before a stop helped to cause it."""
        if age <= 0:
            return 1.0
        return (2 + self.lag) / (20 + self.lag) / (1 + age / (30 + 5 * self.lag)) ** 2

    def outliving(self, gap: float) -> float:
        """The odds that lack or tailback arrives `gap` seconds after the neighbour has restarted."""
        return math.pow(1 + gap / (2 + self.lag / 3), -1.5) if gap > 0 else 1.0

    def learn(self, window: StopWindow) -> None:
        """Note the age of the latest failure, and each machine that now waits for a neighbour."""
        if step := SOURCES.get(window.halt[0]):
            side = window.halts[window.lead + 1 :] if step > 0 else window.halts[: window.lead]
            if ends := [end for halts in side for state, _, end in halts if state == "failure"]:
                self._ages.append(max(window.time - max(ends), 0.0))
                self._update_lag()
        for place, halts in enumerate(window.halts):
            if not halts or halts[-1][2] < window.time - self.lag or halts[-1][0] not in SOURCES:
                continue
            source = place + SOURCES[halts[-1][0]]
            if 0 <= source < len(window.halts):
                self._count(window.names[place], halts[-1], window.halts[source])

    def snapshot(self) -> Snapshot:
        counts = np.array(list(self._counts.values()), np.uint16)
        return {"links": list(self._counts), "counts": counts, "ages": np.array(self._ages)}

    def restore(self, snapshot: Snapshot) -> None:
        self._counts = dict(zip(map(tuple, snapshot["links"]), snapshot["counts"].tolist(), strict=True))
        self._ages = deque(snapshot["ages"].tolist(), maxlen=AGES)
        self._update_lag()

    def _update_lag(self) -> None:
        self.lag = sorted(self._ages)[int(LAG_QUANTILE * len(self._ages))]

    def _count(self, machine: str, halt: Span, neighbours: list[Span]) -> None:
        state, start, _ = halt
        earliest_end = start - 20 - self.lag
        delays = [
            start - its_start
            for its_state, its_start, its_end in neighbours
            if its_state in ("failure", state) and its_start < start + 2 * SKEW and its_end > earliest_end
        ]
        if not delays:
            return
        counts = self._counts.setdefault((machine, state), [0] * (BINS + 1))
        place = min(_bin(delays[-1]), BINS - 2)
        # Each delay counts four times, spread over three bins.
        for where, count in ((place - 1, 1), (place, 2), (place + 1, 1), (BINS, 4)):
            counts[where] += count
        if counts[-1] > 4 * MOST_COUNT:
            counts[:] = [count // 2 for count in counts]


def _bin(delay: float) -> int:
    return round(BINS_PER_UNIT * math.asinh(delay / SCALE)) + ZERO_BIN
