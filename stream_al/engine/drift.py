"""Notices when the model is wrong more often than it expects to be."""

import math

from stream_al.arrays import Snapshot

MOST_CONFIDENCE = 0.95  # So that no single wrong label raises an alarm.
SURVIVAL = 0.5  # After a drift, we assume that this share of the right predictions stays right.
MEMORY = 0.99  # With each new answer, the earlier ones keep this share of their weight.
CALM, ALARM = 1.5, 5.0  # The log-odds of a change at which the level leaves 0, and at which it reaches 1.
CALMING = 0.9  # The share of an alarm that is left after each answer: relearning takes a while.


class DriftMonitor:
    """A cumulative sum (Page 1954) of the evidence that the model is right only half as often as usual.

    The usual accuracy is the model's confidence, reduced by as much as that has been too high so far.
    """

    def __init__(self) -> None:
        self.level = 0.0  # From 0 to 1.
        self._evidence = 0.0
        self._alarm = 0.0
        self._right = self._claimed = 10.0  # Fading sums. At first its confidence is trusted.

    def answer(self, number: int, confidence: float, chance: float, right: bool) -> None:
        usual = self._right / self._claimed if self._right < self._claimed else 1
        expected = min(confidence, MOST_CONFIDENCE) * usual
        self._right, self._claimed = MEMORY * self._right + right, MEMORY * self._claimed + confidence
        odds = SURVIVAL if right else (1 - SURVIVAL * expected) / (1 - expected)
        self._evidence = max(self._evidence + math.log(odds), 0.0)
        self._alarm *= CALMING
        if self._evidence >= ALARM:
            self._evidence, self._alarm = 0.0, 1.0
        self._set_level()

    def snapshot(self) -> Snapshot:
        return {"evidence": self._evidence, "alarm": self._alarm, "usual": [self._right, self._claimed]}

    def restore(self, snapshot: Snapshot) -> None:
        self._evidence, self._alarm = snapshot["evidence"], snapshot["alarm"]
        self._right, self._claimed = snapshot["usual"]
        self._set_level()

    def _set_level(self) -> None:
        self.level = round(max((self._evidence - CALM) / (ALARM - CALM), self._alarm), 3)
