"""Prequential scores: how well the model predicted each label just before it learned that label."""

import math
from typing import NamedTuple

import numpy as np

from stream_al.arrays import Matrix, Snapshot, Vector

REMEMBERED = 128
FADING = 0.985 ** np.arange(REMEMBERED)[::-1]  # The weight of each record, the latest last.
# Probabilities are a softmax of some sharpness, of which some share, the slack, is spread evenly.
SHARPNESS, SLACK = (grid.ravel() for grid in np.meshgrid(np.geomspace(2, 16, 10), [0.005, 0.04, 0.12, 0.3]))
PRIOR = -0.5 * (np.log(SHARPNESS / 6) / 0.4) ** 2 - 5 * SLACK
MOST_SURPRISE = 2.5  # So that one wrong label cannot raise an alarm.
SURVIVAL = 0.2  # The share of a changed class's predictions that are still right.
CLEAR = 0.7  # A prediction less sure than this says nothing about its class.
SUSPICION, ALARM, CERTAINTY = 1.2, 3.5, 7.0  # Log-odds of a change.
CHECKS = 5  # Confident cases needed to tell which classes have changed.

# The columns of a record. After them comes the label's log-likelihood under each calibration.
NUMBER, GUESS, LABEL, ALL_CHANGED, GUESS_CHANGED, FITS = range(6)


class ConceptChange(NamedTuple):
    """A change of concept that the latest labels point to."""

    first: int  # The case where it would begin.
    classes: tuple[int, ...]  # Those that have been mixed up since.


def probabilities(
    scores: Matrix, possible: Matrix, sharpness: Matrix | float, slack: Matrix | float, axis: int = -1
) -> Matrix:
    """`possible` is 1 for the classes that have a label or a hint, and 0 for the rest.

    The classes lie along `axis`. They are few, so numpy is quicker if that is not the last.
    """
    odds = np.exp(np.minimum(np.maximum(scores, -4), 4) * sharpness) * possible
    mixed: Matrix = odds * ((1 - slack) / np.add.reduce(odds, axis, keepdims=True))
    mixed += possible * (slack / np.add.reduce(possible, axis, keepdims=True))
    return mixed


class PrequentialScores:
    """Calibrates the probabilities, and sums up the evidence that the concept has changed (Page 1954)."""

    def __init__(self, rows: Matrix | None = None) -> None:
        self._keep(np.zeros((0, FITS + len(PRIOR))) if rows is None else rows)

    def note(self, number: int, scores: Vector, possible: Vector, label: int) -> None:
        if not possible[label]:  # The model could not have predicted a new class.
            return
        each = probabilities(scores[:, None], possible[:, None], SHARPNESS, SLACK, axis=0)
        chances: list[float] = each.dot(self._beliefs).tolist()
        guess = chances.index(max(chances))
        # If everything has changed, half of the labels are assumed to be uniformly random.
        all_changed = 0.5 + 0.5 / (np.count_nonzero(possible) * chances[label])
        guess_changed = SURVIVAL / chances[guess] if label == guess else (1 - SURVIVAL) / (1 - chances[guess])
        if chances[guess] < CLEAR:
            guess_changed = 1
        surprises = [min(math.log(odds), MOST_SURPRISE) for odds in (all_changed, guess_changed)]
        row = np.concatenate([[number, guess, label, *surprises], np.log(each[label])])
        self._keep(
            np.concatenate([self._rows[1 - REMEMBERED :], row[None]]), self._bound + max(*surprises, 0)
        )

    def forget(self, number: int) -> None:
        self._keep(self._rows[self._rows[:, NUMBER] != number])

    def settle(self, confirmed: bool) -> None:
        """Reset the evidence after a change was tested. If the change was rejected, keep half of it."""
        rows = self._rows.copy()
        rows[:, [ALL_CHANGED, GUESS_CHANGED]] *= 0.0 if confirmed else 0.5
        self._keep(rows)

    def snapshot(self) -> Snapshot:
        return {"rows": self._rows}

    def _keep(self, rows: Matrix, bound: float = math.inf) -> None:
        """No evidence of a change is above `bound`, so while that is low it need not be worked out."""
        self._rows, self._bound = rows, bound
        fit = PRIOR + np.einsum("i,ij->j", FADING[REMEMBERED - len(rows) :], rows[:, FITS:])
        beliefs = np.exp(fit - fit[fit.argmax()])
        self._beliefs = beliefs / np.add.reduce(beliefs)
        self.sharpness, self.slack = float(self._beliefs.dot(SHARPNESS)), float(self._beliefs.dot(SLACK))
        self.change: ConceptChange | None = None
        self.suspects: list[int] = []  # Classes whose clear cases should be checked.
        if len(rows) and bound > SUSPICION - 1e-6:
            self._weigh_changes(rows[::-1])

    def _weigh_changes(self, latest: Matrix) -> None:
        guessed = latest[:, GUESS] == np.arange(latest[:, GUESS].max() + 1)[:, None]
        # The evidence that each class, and last that all, changed so many labels ago.
        sums = np.concatenate([guessed * latest[:, GUESS_CHANGED], latest[None, :, ALL_CHANGED]]).cumsum(1)
        evidence = sums.max(1)
        self._bound = max(*evidence.tolist(), 0)
        if self._bound < SUSPICION:
            return
        since = latest[: sums[evidence.argmax()].argmax() + 1]
        clear = since[since[:, GUESS_CHANGED] != 0]
        failing = np.flatnonzero(evidence[:-1] >= SUSPICION).tolist()
        if self._bound < ALARM:
            # With two classes, half of the predictions stay right by chance, so neither class may stand out.
            self.suspects = failing or ([0, 1] if latest[:, LABEL].max() < 2 else [])
        elif len(clear) < CHECKS and self._bound < CERTAINTY:  # Have the other classes changed too?
            self.suspects = sorted(set(latest[:, LABEL].astype(int).tolist()) - set(failing)) or failing
        else:
            mixed = clear[clear[:, GUESS_CHANGED] > 0][:, [GUESS, LABEL]].astype(int)
            self.change = ConceptChange(int(since[-1, NUMBER]), tuple(np.unique(mixed).tolist()))
