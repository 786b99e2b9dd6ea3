"""Notices when the model is wrong more often than it expects to be."""

import math

from stream_al.arrays import Snapshot


class DriftMonitor:
    """A cumulative sum (Page 1954) of the evidence that the model has lost its skill."""

    def __init__(self) -> None:
        self.level = 0.0
        self._evidence = 0.0

    def count(self, number: int, confidence: float) -> None:
        """Note a case, asked about or not."""

    def answer(self, number: int, confidence: float, chance: float, right: bool) -> None:
        expected = min(max(confidence, 0.05), 0.95)
        ratio = 0.5 if right else (1 - expected / 2) / (1 - expected)
        self._evidence = min(max(self._evidence + math.log(ratio), 0), 6)
        self.level = self._evidence / 6

    def snapshot(self) -> Snapshot:
        return {"evidence": self._evidence}

    def restore(self, snapshot: Snapshot) -> None:
        self._evidence = snapshot["evidence"]
        self.level = self._evidence / 6
