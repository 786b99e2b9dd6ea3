"""Separates random label errors from real overlap of classes, which must not be corrected."""

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import softmax

from stream_al.arrays import Indices, Mask, Matrix, Vector

SMOOTHING = 0.01
SHARPNESS, SHARPNESS_SPREAD = 3.0, 0.2  # The spread is of its logarithm.
ERROR_ODDS, ODDS_SPREAD = -2.0, 2.0  # The log-odds that a label is wrong.
PAIR_SPREAD = 1.5  # How far the log-odds of one pair of classes may differ from the other pairs'.
HARD_CLASS_BONUS = 0.03
MOST_ROWS = 10_000


def unmix(votes: Matrix, labels: Indices, untrusted: Mask) -> tuple[Matrix, Matrix]:
    """Each row's true class by its features alone, and by its features and its label.

    `votes` are the probabilities of a model that never saw the row's label. Errors are as common where
    that model is sure as elsewhere, and overlap is not: that is what tells them apart.
    """
    rows = np.flatnonzero(untrusted)
    rows = rows[:: 1 + len(rows) // MOST_ROWS]
    logs, given = np.log(votes + SMOOTHING), np.eye(votes.shape[1])[labels]
    sharpness, biases, transitions = _fit(logs[rows], labels[rows])
    truth = softmax(sharpness * logs + biases, axis=1)
    # A class that the features seldom identify may occur anywhere, so trust its labels more.
    missed = (given.T @ (votes.argmax(1) != labels) + 1) / (given.sum(0) + 1)
    joint = (truth + given * HARD_CLASS_BONUS * missed**2) * transitions.T[labels]
    return truth, joint / joint.sum(1, keepdims=True)


def _fit(logs: Matrix, labels: Indices) -> tuple[float, Vector, Matrix]:
    """The votes' sharpness, a bias for each class, and each true class's chance of each label."""
    classes = logs.shape[1]
    given, away = np.eye(classes)[labels], 1 - np.eye(classes)
    sizes = given.sum(0) + 1
    by_size = away * np.log(sizes / (away @ sizes)[:, None])

    def unpack(steps: Vector) -> tuple[float, Vector, Matrix]:
        """The steps are in standard deviations from the prior."""
        odds = ERROR_ODDS + ODDS_SPREAD * steps[1] + PAIR_SPREAD * steps[2 + classes :].reshape(away.shape)
        sharpness = SHARPNESS * np.exp(SHARPNESS_SPREAD * steps[0])
        return sharpness, steps[2 : 2 + classes], softmax(by_size + away * odds, axis=1)

    def loss(steps: Vector) -> tuple[float, Vector]:
        sharpness, biases, transitions = unpack(steps)
        truth = softmax(sharpness * logs + biases, axis=1)
        joint = truth * transitions.T[labels]
        chances = joint.sum(1, keepdims=True)
        beliefs = joint / chances
        errors, by_pair = truth - beliefs, away * (transitions * beliefs.sum(0)[:, None] - beliefs.T @ given)
        slopes = [SHARPNESS_SPREAD * sharpness * (errors * logs).sum(), ODDS_SPREAD * by_pair.sum()]
        gradient = np.concatenate([slopes, errors.sum(0), PAIR_SPREAD * by_pair.ravel()])
        return float(steps @ steps / 2 - np.log(chances).sum()), gradient + steps

    start = np.zeros(2 + classes + classes**2)
    bounds = Bounds(start - 8, start + 8)
    return unpack(minimize(loss, start, method="L-BFGS-B", jac=True, bounds=bounds, tol=1e-6).x)
