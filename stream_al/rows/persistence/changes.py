"""What the order of a stream shows: whether it means anything, and when the features jump."""

import numpy as np

from stream_al.arrays import Indices, Matrix, Vector

SIGNIFICANCE = 3.0  # In standard deviations of a shuffled stream.
REPEATS = np.array([[0.5], [0.8]])  # Trial shares of the labels that merely repeat the one before.
REFUTED = -2.0  # The log-odds below which labels are taken not to last.
LARGEST_JUMP = 100.0  # One column counts for at most this many of its usual squared steps.


def usual_steps(features: Matrix) -> Vector:
    """Each column's mean squared step from row to row."""
    return _mean(np.diff(features, axis=0) ** 2)


def features_last(features: Matrix, steps: Vector) -> bool:
    """Whether neighbouring rows are more alike than others (von Neumann 1941)."""
    variances = _mean((features - _mean(features)) ** 2)
    varying = (variances > 0) & (steps > 0)
    correlations = 1 - steps[varying] / (2 * variances[varying])
    return bool(varying.any() and correlations.mean() * len(features) ** 0.5 > SIGNIFICANCE)


def labels_may_last(labels: Indices) -> bool:
    """False if the labels show that they repeat no more often than by chance."""
    shares = np.bincount(labels)[labels[1:]] / len(labels)
    odds = 1 - REPEATS + REPEATS * (labels[1:] == labels[:-1]) / shares
    return bool(np.log(odds).sum(1).max() > REFUTED)


def jumps(moves: Matrix, steps: Vector) -> Vector:
    """The size of each row's move, where 1 is usual. A missing value makes no move."""
    squares = np.fmax(moves * moves, 0)
    squares /= steps + squares / LARGEST_JUMP + 1e-300
    sizes: Vector = squares.sum(1) / max(np.count_nonzero(steps), 1)
    return sizes


def _mean(values: Matrix) -> Vector:
    """Of each column's known values, or 0."""
    means: Vector = values.sum(0) / max(len(values), 1)
    if np.isnan(means).any():
        known = ~np.isnan(values)
        means = np.where(known, values, 0).sum(0) / np.maximum(known.sum(0), 1)
    return means
