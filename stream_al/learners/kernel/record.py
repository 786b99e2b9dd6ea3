"""How the model fared on each label just before it learned it: the only scores that are honest."""

import numpy as np

from stream_al.arrays import Indices, Matrix, Snapshot, Vector

REMEMBERED = 128
MEMORY = 0.985
# Probabilities are a softmax of some sharpness, of which some share, the slack, is spread evenly.
SHARPNESS, SLACK = (grid.ravel() for grid in np.meshgrid(np.geomspace(2, 16, 10), [0.005, 0.04, 0.12, 0.3]))
PRIOR = -0.5 * (np.log(SHARPNESS / 6) / 0.4) ** 2 - 5 * SLACK
MOST_SURPRISE = 2.5


def probabilities(
    scores: Matrix, possible: Matrix, sharpness: Matrix | float, slack: Matrix | float
) -> Matrix:
    """`possible` is 1 for the classes that something speaks for, and 0 for the rest."""
    odds = np.exp(np.minimum(np.maximum(scores, -4), 4) * sharpness) * possible
    mixed: Matrix = odds * ((1 - slack) / odds.sum(-1, keepdims=True))
    mixed += possible * (slack / possible.sum(-1, keepdims=True))
    return mixed


class Record:
    """Calibrates the probabilities, and sums up the evidence that the concept has changed (Page 1954)."""

    def __init__(self, numbers: Indices | None = None, rows: Matrix | None = None) -> None:
        self._numbers = np.zeros(0, np.int64) if numbers is None else numbers
        # For each label: its log-likelihood under each calibration, then its log-odds for a change.
        self._rows = np.zeros((0, len(PRIOR) + 1), np.float32) if rows is None else rows
        self._calibrate()

    def note(self, number: int, scores: Vector, possible: Vector, label: int) -> None:
        row = np.zeros((1, len(PRIOR) + 1), np.float32)
        if possible[label]:  # A new class is no fault of the scores.
            chances = probabilities(scores, possible, SHARPNESS[:, None], SLACK[:, None])[:, label]
            # After a change, half of the labels are taken to be anyone's guess.
            surprise = np.log(0.5 + 0.5 / (possible.sum() * (self._beliefs @ chances)))
            row[0, :-1], row[0, -1] = np.log(chances), min(surprise, MOST_SURPRISE)
        self._numbers = np.concatenate([self._numbers[1 - REMEMBERED :], [number]])
        self._rows = np.concatenate([self._rows[1 - REMEMBERED :], row])
        self._calibrate()

    def forget(self, number: int) -> None:
        kept = self._numbers != number
        self._numbers, self._rows = self._numbers[kept], self._rows[kept]
        self._calibrate()

    def change(self) -> tuple[float, int]:
        """The log-odds that the latest labels follow another concept, and the case where it would begin."""
        if not len(self._rows):
            return 0.0, 0
        evidence = np.cumsum(self._rows[::-1, -1])
        length = int(evidence.argmax()) + 1
        return float(evidence[length - 1]), int(self._numbers[-length])

    def settle(self) -> None:
        """The evidence so far has been acted on."""
        self._rows = self._rows.copy()
        self._rows[:, -1] = 0

    def snapshot(self) -> Snapshot:
        return {"numbers": self._numbers, "rows": self._rows}

    def _calibrate(self) -> None:
        weights = MEMORY ** np.arange(len(self._rows))[::-1, None]
        fit = PRIOR + (weights * self._rows[:, :-1]).sum(0)
        beliefs = np.exp(fit - fit.max())
        self._beliefs = beliefs / beliefs.sum()
        self.sharpness, self.slack = float(self._beliefs @ SHARPNESS), float(self._beliefs @ SLACK)
