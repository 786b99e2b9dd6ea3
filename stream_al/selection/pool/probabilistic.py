"""Strategies that count the labels near each case, and so account for how few they are."""

import numpy as np
from pydantic import Field

from stream_al.arrays import Matrix, Vector
from stream_al.selection.formulas import pal_gain
from stream_al.selection.pool.base import Pool, Scorer


class Probabilistic(Scorer):
    """The expected gain in accuracy from labels near a case, times the density there (Krempl 2015)."""

    def score(self, pool: Pool) -> Vector:
        density = pool.space.nearness.mean(axis=0)[pool.unlabelled]
        return np.asarray(density * pal_gain(_local_counts(pool)))


class TransductiveGain(Scorer):
    """The errors that a label is expected to save in this very pool, its own included (Kottke 2022)."""

    label_cost: float = Field(default=0, ge=0)
    error_cost: float = Field(default=1, gt=0)

    def score(self, pool: Pool) -> Vector:
        counts = _local_counts(pool).astype(np.float32)
        totals = counts.sum(axis=1) + pool.classes
        posterior = (counts + 1) / totals[:, None]
        nearness = pool.space.nearness[pool.unlabelled][:, pool.unlabelled]
        np.fill_diagonal(nearness, 0)
        behind = counts.max(axis=1, keepdims=True) - counts
        behind[np.arange(len(counts)), counts.argmax(axis=1)] = np.inf  # That prediction would stand.
        shrink = 1 / (totals + nearness)
        gains = 1 - posterior.max(axis=1)
        for label in range(pool.classes):
            overtaken = np.maximum(nearness - behind[:, label], 0)
            gains += posterior[:, label] * np.einsum("ij,ij->i", overtaken, shrink)
        return np.asarray(gains)

    def pays(self, best_score: float) -> bool:
        return best_score * self.error_cost >= self.label_cost


def _local_counts(pool: Pool) -> Matrix:
    nearness = pool.space.nearness[pool.labelled][:, pool.unlabelled]
    return np.asarray(nearness.T @ np.eye(pool.classes)[pool.labels])
