"""Naive Bayes on whole stretches of rows.

The rows between two equal labels are very likely of that class too. They are many times as many as the
labels, so they can show a difference that is smaller than the noise.
"""

from functools import cached_property

import numpy as np

from stream_al.arrays import Indices, Matrix, Vector

COLUMNS = 128  # Later ones are left out, which bounds the time and the saved state.
MEMORY = 0.998  # With each new row of a class, the earlier ones keep this share of their weight.
POOLING = 100.0  # A class's variance is shrunk towards that of all classes, as if by this many rows.
FREEDOM = 8.0  # Of Student's t, whose heavy tails forgive an outlier.


class Profiles:
    """`moments` holds counts, means and summed squared deviations, each by class and column."""

    def __init__(self, moments: Matrix | None = None) -> None:
        self.moments = np.zeros((3, 0, 0)) if moments is None else moments

    def with_rows(self, features: Matrix, label: int) -> "Profiles":
        features, (_, classes, columns) = features[:, :COLUMNS], self.moments.shape
        moments = np.zeros((3, max(classes, label + 1), features.shape[1]))
        moments[:, :classes, :columns] = self.moments
        counts, means, squares = moments[:, label]
        known, kept = ~np.isnan(features), MEMORY ** len(features)
        deviations = np.where(known, features - means, 0)
        counts = counts * kept + known.sum(0)
        moved = deviations.sum(0) / np.maximum(counts, 1e-9)
        squares = squares * kept + (deviations * (deviations - moved)).sum(0)
        moments[:, label] = counts, means + moved, np.maximum(squares, 0)
        return Profiles(moments)

    def without(self, label: int) -> "Profiles":
        moments = self.moments.copy()
        moments[:, label : label + 1] = 0
        return Profiles(moments)

    def probabilities(self, features: Matrix, classes: Indices) -> Matrix:
        """Among these classes."""
        means, precisions, constants = (part.take(classes, 0, mode="clip") for part in self._shapes)
        squares = (features[:, None, : means.shape[1]] - means) ** 2 * precisions
        logs = constants - (FREEDOM + 1) / 2 * np.log1p(np.fmax(squares, 0)).sum(2)
        odds: Matrix = np.exp(logs - logs.max(1, keepdims=True))
        odds /= odds.sum(1, keepdims=True)
        return odds

    @cached_property
    def _shapes(self) -> tuple[Matrix, Matrix, Vector]:
        """The last class is one without rows, which is given the mean of all."""
        counts, means, squares = np.concatenate([self.moments, np.zeros((3, 1, self.moments.shape[2]))], 1)
        total = counts.sum(0) + 1e-9
        centre, within = (counts * means).sum(0) / total, squares.sum(0) / total
        between = (counts * (means - centre) ** 2).sum(0) / total
        variances = (squares + POOLING * (within + between / 100)) / (counts + POOLING)
        # A constant column has only rounding errors for a variance.
        varying = within + between > 1e-16 * centre**2 + 1e-100
        precisions = np.divide(1 / FREEDOM, variances, out=np.zeros(variances.shape), where=varying)
        constants = np.log(np.where(varying, precisions, 1)).sum(1) / 2
        return np.where(counts > 0, means, centre), precisions, constants
