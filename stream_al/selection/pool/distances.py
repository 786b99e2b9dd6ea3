"""Strategies that read only where the cases lie, so they work from the first label (Bachhuber 2020)."""

from typing import Literal

import numpy as np
from pydantic import Field

from stream_al.arrays import Vector
from stream_al.selection.pool.base import Among, Pool, Scorer
from stream_al.selection.pool.space import Norm

Goal = Literal["high", "low"]
SIGNS = {"high": 1, "low": -1}


class Representative(Scorer):
    """The share of some cases that lie nearby: within this `quantile` of all distances."""

    among: Among = "all"
    goal: Goal = "high"
    norm: Norm = "euclidean"
    quantile: float = Field(default=0.1, gt=0, lt=1)

    def score(self, pool: Pool) -> Vector:
        if not len(others := pool.among(self.among)):
            return pool.ties()
        near = pool.space.distances(self.norm)[others] <= pool.space.quantile(self.quantile, self.norm)
        return np.asarray(SIGNS[self.goal] * near.mean(axis=0)[pool.unlabelled])


class MeanDistance(Scorer):
    among: Among = "unlabelled"
    goal: Goal = "low"
    norm: Norm = "manhattan"

    def score(self, pool: Pool) -> Vector:
        if not len(others := pool.among(self.among)):
            return pool.ties()
        means = pool.space.distances(self.norm)[others].mean(axis=0, dtype=np.float64)
        return np.asarray(SIGNS[self.goal] * means[pool.unlabelled])


class NearestNeighbour(Scorer):
    """Minimises the sum of the distances from each unlabelled case to its nearest label."""

    def score(self, pool: Pool) -> Vector:
        distances = pool.space.distances()
        to_label = np.zeros(len(distances), distances.dtype)
        to_label[pool.unlabelled] = distances[pool.labelled].min(axis=0, initial=np.inf)[pool.unlabelled]
        return np.asarray(-np.minimum(distances, to_label).sum(axis=1)[pool.unlabelled])
