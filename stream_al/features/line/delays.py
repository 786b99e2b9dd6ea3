"""How long lack and tailback take to reach each machine from its neighbour, learned without labels."""

import math

import numpy as np

from stream_al.arrays import Snapshot
from stream_al.features.line.history import Span
from stream_al.features.line.scene import SOURCES, Scene

# The delays are counted in bins that are 3 s wide around 0 and grow by a fifth each, up to a quarter hour.
BINS, ZERO_BIN, BINS_PER_UNIT, SCALE = 32, 6, 5, 15.0
EDGES = [SCALE * math.sinh((place - ZERO_BIN - 0.5) / BINS_PER_UNIT) for place in range(BINS + 1)]
PRIOR_COUNT = 20  # So many delays weigh as much as the guess that any order of magnitude is as likely.
MOST_COUNT = 1000  # Then the counts are halved, so that they follow a line that changes.
SKEW = 4.0  # Seconds by which an effect may well be stamped before its cause.


class Delays:
    def __init__(self) -> None:
        self._counts: dict[tuple[str, str], list[int]] = {}  # By machine and state; the total comes last.

    def density(self, machine: str, state: str, delay: float) -> float:
        """The chance per second that the machine enters this state so long after its neighbour stopped."""
        prior = 0.3 / (SCALE + delay) if delay >= 0 else 0.3 / SCALE * math.exp(delay / SKEW)
        counts = self._counts.get((machine, state))
        if counts is None:
            return prior
        place = _bin(delay)
        seen = counts[place] / (EDGES[place + 1] - EDGES[place]) if 0 <= place < BINS else 0
        return (prior * 4 * PRIOR_COUNT + seen) / (4 * PRIOR_COUNT + counts[-1])

    def learn(self, scene: Scene) -> None:
        """Count each machine that now waits for a neighbour that stopped before it."""
        for place, halts in enumerate(scene.halts):
            if not halts or halts[-1][2] < scene.time or halts[-1][0] not in SOURCES:
                continue
            source = place + SOURCES[halts[-1][0]]
            if 0 <= source < len(scene.halts):
                self._count(scene.names[place], halts[-1], scene.halts[source])

    def snapshot(self) -> Snapshot:
        return {"links": list(self._counts), "counts": np.array(list(self._counts.values()), np.uint16)}

    def restore(self, snapshot: Snapshot) -> None:
        self._counts = dict(zip(map(tuple, snapshot["links"]), snapshot["counts"].tolist(), strict=True))

    def _count(self, machine: str, halt: Span, neighbours: list[Span]) -> None:
        state, start, _ = halt
        delays = [
            start - its_start
            for its_state, its_start, its_end in neighbours
            if its_state in ("failure", state) and its_start < start + 2 * SKEW and its_end > start - 20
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
