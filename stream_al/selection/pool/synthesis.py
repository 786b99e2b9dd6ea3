"""Query synthesis that snaps to the nearest real case (Wang 2015)."""

import numpy as np

from stream_al.arrays import Vector
from stream_al.selection.pool.base import Pool, Scorer


class QuerySynthesis(Scorer):
    """Halves the gap between the closest labels of different classes, then follows their boundary."""

    def score(self, pool: Pool) -> Vector:
        if not pool.knows_two_classes:
            return pool.ties()
        return -_distances_to(self.synthesise(pool), pool)

    def synthesise(self, pool: Pool) -> Vector:
        """The point of the pool's space that would be asked about, if any point could be."""
        gaps = pool.space.distances()[np.ix_(pool.labelled, pool.labelled)]
        gaps[pool.labels[:, None] == pool.labels] = np.inf
        one, other = pool.space.points[pool.labelled[list(np.unravel_index(gaps.argmin(), gaps.shape))]]
        middle, axis = (one + other) / 2, other - one
        if _distances_to(middle, pool).min() < np.linalg.norm(axis) / 2:
            return np.asarray(middle)
        # No case lies between the two. Step aside towards a real case: most directions hold none.
        step = pool.space.points[pool.random.choice(pool.unlabelled)] - middle
        step -= axis * (step @ axis) / (axis @ axis or 1.0)
        return np.asarray(middle + pool.random.random() * step)


def _distances_to(point: Vector, pool: Pool) -> Vector:
    return np.asarray(np.linalg.norm(pool.space.points[pool.unlabelled] - point, axis=1))
