"""Logistic regression that discounts some untrusted labels (Liao 2005; Bachhuber 2020, section 3.3)."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, softmax

from stream_al.arrays import Mask, Matrix, Vector
from stream_al.offline.noisy_labels.pool import LabelPool

ERROR_RATE = 0.1
SLACK_PER_ERROR = 12
PENALTY = 1e-3
MOST_ROUNDS = 50
SETTLED = 1e-6


def correct(pool: LabelPool, random: np.random.Generator, error_rate: float = ERROR_RATE) -> Matrix:
    """One model for each class against the rest."""
    rows = np.column_stack([pool.features, np.ones(len(pool.labels))])
    scores = np.empty((len(rows), pool.classes))
    for label in range(pool.classes):
        signs = np.where(pool.labels == label, 1.0, -1.0)
        *_, (coefficients, _) = rounds(rows * signs[:, None], pool.trusted, error_rate)
        scores[:, label] = rows @ coefficients
    support: Matrix = softmax(log_expit(scores), axis=1)
    return support


def rounds(signed: Matrix, trusted: Mask, error_rate: float) -> Iterator[tuple[Vector, float]]:
    """The coefficients and the objective after each round. A row is (x, 1) times its label, which is ±1."""
    total = SLACK_PER_ERROR * error_rate * float((~trusted).sum())
    coefficients, slack, objective = np.zeros(signed.shape[1]), np.zeros(len(signed)), -np.inf
    for _ in range(MOST_ROUNDS):
        coefficients = minimize(_loss, coefficients, (signed, slack), "L-BFGS-B", jac=True).x
        slack[~trusted] = share_slack(signed[~trusted] @ coefficients, total)
        earlier, objective = objective, -_loss(coefficients, signed, slack)[0]
        yield coefficients, objective
        if objective - earlier < SETTLED:
            return


def share_slack(margins: Vector, total: float) -> Vector:
    """Raise the lowest margins to a common level (water-filling) until `total` is spent."""
    if not total:
        return np.zeros(len(margins))
    levels = (total + np.cumsum(np.sort(margins))) / np.arange(1, len(margins) + 1)
    slack: Vector = np.maximum(levels.min() - margins, 0)
    return slack


def _loss(coefficients: Vector, signed: Matrix, slack: Vector) -> tuple[float, Vector]:
    margins, slopes = signed @ coefficients + slack, np.append(coefficients[:-1], 0)
    loss = PENALTY * slopes @ slopes - log_expit(margins).sum()
    return float(loss), 2 * PENALTY * slopes - expit(-margins) @ signed
