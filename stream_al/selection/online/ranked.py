"""Turns a utility of any scale into a query score, by its rank among the latest ones."""

from bisect import bisect_left, bisect_right
from collections import deque

import numpy as np

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.selection.online.selector import Selector

WINDOW = 200
TOP_CHANCE = 0.6  # About the chance of the best case of all, which sets how steep the curve is.
STEEPEST = 40.0


class RankingSelector(Selector):
    """A selector that spends the whole budget, mostly on the cases of highest utility."""

    fills_budget = True

    def __init__(self, settings: StreamSettings, stream: str) -> None:
        super().__init__(settings, stream)
        self._latest: deque[float] = deque()
        self._sorted: list[float] = []

    def _score_by_rank(self, utility: float, case_id: str, share: float, steepness: float = 1.0) -> float:
        """A power of the rank, whose mean over all ranks is 1."""
        ordered = self._sorted
        below, place = bisect_left(ordered, utility), 0.5
        if below < len(ordered) and ordered[below] == utility:
            place = self._random.uniform(case_id) * (bisect_right(ordered, utility, below) - below + 1)
        ordered.insert(below, utility)
        rank = (below + place) / len(ordered)
        self._latest.append(utility)
        if len(ordered) > WINDOW:
            del ordered[bisect_left(ordered, self._latest.popleft())]
        power = TOP_CHANCE / share if share > TOP_CHANCE / STEEPEST else STEEPEST
        power *= steepness
        query_score: float = (power + 1) * rank**power
        return query_score

    def snapshot(self) -> Snapshot:
        return {"utilities": np.array(self._latest)}

    def restore(self, snapshot: Snapshot) -> None:
        self._latest = deque(snapshot["utilities"].tolist())
        self._sorted = sorted(self._latest)
