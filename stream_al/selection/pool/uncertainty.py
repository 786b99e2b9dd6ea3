"""The baseline, and strategies that read the learner's prediction alone (Bachhuber 2020, 2.1.4)."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from stream_al.arrays import Matrix, Vector
from stream_al.selection.formulas import entropy, margin
from stream_al.selection.pool.base import Pool, Scorer

Measure = Literal["entropy", "gini", "least-confident"]


def gini(probabilities: Matrix) -> Vector:
    return np.asarray((probabilities * (1 - probabilities)).sum(axis=-1))


def least_confident(probabilities: Matrix) -> Vector:
    return np.asarray(1 - probabilities.max(axis=-1))


MEASURES: dict[Measure, Callable[[Matrix], Vector]] = {
    "entropy": entropy,
    "gini": gini,
    "least-confident": least_confident,
}


class Random(Scorer):
    def score(self, pool: Pool) -> Vector:
        return pool.ties()


class Auto(Scorer):
    """What the learner itself expects from each label."""

    def score(self, pool: Pool) -> Vector:
        return pool.prediction.utility


class LeastConfident(Scorer):
    def score(self, pool: Pool) -> Vector:
        return least_confident(pool.probabilities)


class Gini(Scorer):
    def score(self, pool: Pool) -> Vector:
        return gini(pool.probabilities)


class Entropy(Scorer):
    def score(self, pool: Pool) -> Vector:
        return entropy(pool.probabilities)


class Margin(Scorer):
    def score(self, pool: Pool) -> Vector:
        return -margin(pool.probabilities)


class ClassBalance(Scorer):
    """Prefers cases that probably belong to a class with few labels."""

    def score(self, pool: Pool) -> Vector:
        shares = np.bincount(pool.labels, minlength=pool.classes) / max(len(pool.labels), 1)
        return pool.probabilities @ (1 - shares)
