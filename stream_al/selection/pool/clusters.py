"""Strategies built on k-means, with one centre for each class (Bachhuber 2020, algorithms 6 and 7)."""

import numpy as np

from stream_al.arrays import Vector
from stream_al.selection.formulas import squared_distances
from stream_al.selection.pool.base import Among, Pool, Scorer
from stream_al.selection.pool.space import k_means
from stream_al.selection.pool.uncertainty import MEASURES, Measure


class DensityWeightedUncertainty(Scorer):
    """Uncertainty times the Gaussian similarity to the case's own centre."""

    measure: Measure = "entropy"

    def score(self, pool: Pool) -> Vector:
        points = pool.space.points[pool.unlabelled]
        to_centre = squared_distances(points, k_means(points, pool.classes, pool.random)).min(axis=1)
        width = points.shape[1] * points.var() or 1.0
        return np.asarray(MEASURES[self.measure](pool.probabilities) * np.exp(-to_centre / width))


class ClusterMargin(Scorer):
    """Prefers cases that are about as far from their second centre as from their first."""

    among: Among = "all"

    def score(self, pool: Pool) -> Vector:
        points, clustered = pool.space.points, pool.among(self.among)
        if len(clustered) < 2:
            return pool.ties()
        if self.among == "all":
            centres = pool.space.centres(pool.classes, pool.random)
        else:
            centres = k_means(points[clustered], pool.classes, pool.random)
        distances = np.sqrt(np.sort(squared_distances(points[pool.unlabelled], centres), axis=1))
        return np.asarray(distances[:, 0] - distances[:, 1])
