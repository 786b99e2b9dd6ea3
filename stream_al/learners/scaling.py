"""Puts columns on one scale and fills their gaps."""

from dataclasses import dataclass

import numpy as np

from stream_al.arrays import Matrix, Vector

FARTHEST = 30.0  # Standard deviations. One outlier can permanently ruin a linear model.


@dataclass(frozen=True, slots=True)
class Scaling:
    """Each column's mean and standard deviation. A missing value counts as the mean."""

    means: Vector
    spreads: Vector

    @classmethod
    def of(cls, features: Matrix) -> "Scaling":
        known = ~np.isnan(features)
        counts = np.maximum(known.sum(axis=0), 1)
        means = np.where(known, features, 0).sum(axis=0, dtype=np.float64) / counts
        spreads = np.sqrt((np.where(known, features - means, 0) ** 2).sum(axis=0) / counts)
        return cls(means, np.where(spreads > 1e-12 * np.abs(means), spreads, 1.0))

    def fill(self, features: Matrix) -> Matrix:
        return np.where(np.isnan(features), self.means, features)

    def apply(self, features: Matrix) -> Matrix:
        return np.clip((self.fill(features) - self.means) / self.spreads, -FARTHEST, FARTHEST)
