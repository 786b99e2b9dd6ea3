"""Examples as arrays, and the arithmetic on class scores that the other files share."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from scipy.linalg import lapack

from stream_al.arrays import Indices, Matrix, Vector
from stream_al.learners.base import Example

NOISE = 0.13  # The variance of a label of weight 1.
LEAST_NOISE = 1e-3
TOLERATED_GAP = 0.25
DISTRUST = 2.0
CLOSE = 0.9  # A label this like another contradicts it fully.

_fields = attrgetter("number", "label", "hint", "weight")


@dataclass(slots=True)
class TrainingSet:
    numbers: Indices
    labels: Indices
    hints: Indices
    weights: Vector
    classes: int

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "TrainingSet":
        numbers, labels, hints, weights = zip(*map(_fields, examples), strict=True)
        classes = int(max(*labels, *hints)) + 1
        return cls(np.array(numbers), np.array(labels), np.array(hints), np.array(weights, float), classes)

    def __add__(self, other: "TrainingSet") -> "TrainingSet":
        return TrainingSet(
            np.concatenate([self.numbers, other.numbers]),
            np.concatenate([self.labels, other.labels]),
            np.concatenate([self.hints, other.hints]),
            np.concatenate([self.weights, other.weights]),
            max(self.classes, other.classes),
        )


def one_hot(classes: Indices, count: int) -> Matrix:
    """NO_HINT gives a row of zeros."""
    return np.equal(classes[..., None], np.arange(count)).astype(np.float64)


def median(values: Matrix) -> float:
    """Several times as quick as `np.median`."""
    ordered = np.sort(values, axis=None)
    return float((ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2)


def gaps(scores: Matrix, labels: Indices) -> Vector:
    """How far each label's score is behind the best."""
    behind: Vector = scores.max(1) - scores[np.arange(len(labels)), labels]
    return behind


def contradiction(scores: Matrix, labels: Indices, likeness: Matrix, others: Indices) -> Vector:
    """How strongly the other labels speak against each label. `likeness` to them is from 0 to 1.

    A label with no close rival is more likely the first of a new region than a mistake.
    """
    closest = (likeness * (others != labels[:, None])).max(1)
    return np.asarray(gaps(scores, labels) * np.minimum(closest / CLOSE, 1) ** 2)


def noise(weights: Vector, gap: Vector | float = 0.0) -> Vector:
    """Each label's noise variance. A label that the others contradict may be wrong, so it gets more."""
    variance = NOISE + DISTRUST * np.maximum(gap - TOLERATED_GAP, 0)
    floored: Vector = np.maximum(variance / np.maximum(weights, 1e-9), LEAST_NOISE)
    return floored


def cholesky(gram: Matrix, variances: Vector) -> Matrix:
    """The lower factor of `gram` with `variances` added on its diagonal."""
    noisy = gram.astype(np.float64)
    noisy.flat[:: len(noisy) + 1] += variances
    factor: Matrix = lapack.dpotrf(noisy.T, lower=True, overwrite_a=True)[0]
    return factor


def invert(gram: Matrix, variances: Vector) -> Matrix:
    lower = lapack.dpotri(cholesky(gram, variances), lower=True, overwrite_c=True)[0]
    inverse: Matrix = np.add(lower, lower.T, order="C")
    inverse.flat[:: len(inverse) + 1] /= 2
    return inverse
