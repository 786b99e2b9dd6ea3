"""Strategies that work out what a label would do to the model (Bachhuber 2020, 2.1.4.9 and 2.1.4.11)."""

import numpy as np
from pydantic import Field

from stream_al.arrays import Vector
from stream_al.selection.pool.base import Pool, Scorer
from stream_al.selection.pool.uncertainty import MEASURES, Measure, gini

RIDGE = 1e-3  # Few labels leave the information matrix singular.
IMAGINED_AT_ONCE = 2_000_000  # Probabilities.


class FisherInformation(Scorer):
    """By how much the case would grow the determinant of a logistic model's information matrix."""

    def score(self, pool: Pool) -> Vector:
        points = np.column_stack([np.ones(len(pool.rows)), pool.space.points])
        labelled, candidates = points[pool.labelled], points[pool.unlabelled]
        known = np.full((len(labelled), pool.classes), 1 / pool.classes)
        if pool.knows_two_classes:
            known = pool.learner.predict(pool.rows[pool.labelled], pool.classes).probabilities
        # The labels span few directions, so this is much quicker than inverting the matrix.
        _, strengths, axes = np.linalg.svd(labelled * np.sqrt(gini(known).clip(0))[:, None], False)
        explained = (candidates @ axes.T) ** 2 @ (strengths**2 / (strengths**2 + RIDGE))
        return np.asarray(gini(pool.probabilities) * ((candidates**2).sum(axis=1) - explained) / RIDGE)


class ExpectedErrorReduction(Scorer):
    """Tries each label on some random `candidates`, and sums the uncertainty left in the other `targets`."""

    measure: Measure = "entropy"
    candidates: int = Field(default=50, ge=1)
    targets: int = Field(default=300, ge=1)

    def score(self, pool: Pool) -> Vector:
        if not pool.knows_two_classes:
            return pool.ties()
        sample = pool.random.permutation(len(pool.unlabelled))[: max(self.targets, self.candidates)]
        targets, tried = pool.candidates[sample], min(self.candidates, len(sample))
        step = max(1, IMAGINED_AT_ONCE // (len(sample) * pool.classes**2))
        scores = np.full(len(pool.unlabelled), -np.inf)
        for start in range(0, tried, step):
            trials = np.arange(start, min(start + step, tried))
            imagined = pool.learner.imagine(targets[trials], targets, pool.classes, np.ones(len(trials)))
            left = MEASURES[self.measure](imagined)
            left[np.arange(len(trials)), :, trials] = 0
            scores[sample[trials]] = -(pool.probabilities[sample[trials]] * left.sum(axis=-1)).sum(axis=-1)
        return scores
