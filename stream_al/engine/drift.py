"""Notices when the model is wrong more often than it expects to be."""

import math

from stream_al.arrays import Snapshot

MOST_CONFIDENCE = 0.95  # So that no single slip raises an alarm.
CALM, ALARM = 1.0, 4.0  # The log-odds of a change at which the level leaves 0, and at which it reaches 1.
CALMING = 0.9  # The share of an alarm that is left after each answer: relearning takes a while.


class DriftMonitor:
    """A cumulative sum (Page 1954) of the evidence that the model is right only half as often as it says."""

    def __init__(self) -> None:
        self.level = 0.0  # From 0 to 1.
        self._evidence = 0.0
        self._alarm = 0.0

    def count(self, number: int, confidence: float) -> None:
        """A case without an answer says nothing: a concept can change while the cases look the same."""

    def answer(self, number: int, confidence: float, chance: float, right: bool) -> None:
        expected = min(confidence, MOST_CONFIDENCE)
        odds = 0.5 if right else (1 - expected / 2) / (1 - expected)
        self._evidence = max(self._evidence + math.log(odds), 0.0)
        self._alarm *= CALMING
        if self._evidence >= ALARM:
            self._evidence, self._alarm = 0.0, 1.0
        self._set_level()

    def snapshot(self) -> Snapshot:
        return {"evidence": self._evidence, "alarm": self._alarm}

    def restore(self, snapshot: Snapshot) -> None:
        self._evidence, self._alarm = snapshot["evidence"], snapshot["alarm"]
        self._set_level()

    def _set_level(self) -> None:
        self.level = round(max((self._evidence - CALM) / (ALARM - CALM), self._alarm), 3)
