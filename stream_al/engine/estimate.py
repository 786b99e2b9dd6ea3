"""How often the model is right, from the few cases that were asked about."""

import numpy as np

from stream_al.arrays import Snapshot
from stream_al.messages import Estimate

BANDS = 4


class AccuracyEstimate:
    """The mean confidence, corrected by the answers, each weighted by the inverse of its chance."""

    def __init__(self) -> None:
        # For each band of confidence: cases, confidence, weights, weighted surprise, squared weights.
        self._sums = [[0.0] * 5 for _ in range(BANDS)]
        self.saturated = False

    def count(self, number: int, confidence: float, chance: float, asked: bool) -> None:
        sums = self._sums[min(int(confidence * BANDS), BANDS - 1)]
        sums[0] += 1
        sums[1] += confidence

    def answer(self, number: int, confidence: float, chance: float, right: bool) -> None:
        self._add(confidence, chance, right, 1)

    def retract(self, number: int, confidence: float, chance: float, right: bool) -> None:
        self._add(confidence, chance, right, -1)

    def _add(self, confidence: float, chance: float, right: bool, sign: int) -> None:
        sums = self._sums[min(int(confidence * BANDS), BANDS - 1)]
        sums[2] += sign / chance
        sums[3] += sign * (right - confidence) / chance
        sums[4] += sign / chance**2

    def overall(self) -> Estimate:
        cases, confidence, weight, surprise, squares = np.array(self._sums).T
        total = max(cases.sum(), 1)
        middle = float((confidence + cases * surprise / np.maximum(weight, 1)).sum() / total)
        half = 1.645 * float(np.sqrt(((cases / total) ** 2 * 0.2 * (squares + 1) / (weight**2 + 1)).sum()))
        middle, half = min(max(middle, 0), 1), half if weight.sum() else 1
        return Estimate(accuracy=middle, low=max(middle - half, 0), high=min(middle + half, 1))

    def recent(self) -> Estimate:
        return self.overall()

    @property
    def effective_sample_size(self) -> float:
        totals = np.array(self._sums).sum(0)
        return float(totals[2] ** 2 / max(totals[4], 1))

    def snapshot(self) -> Snapshot:
        return {"sums": [list(sums) for sums in self._sums]}

    def restore(self, snapshot: Snapshot) -> None:
        self._sums = [list(sums) for sums in snapshot["sums"]]
