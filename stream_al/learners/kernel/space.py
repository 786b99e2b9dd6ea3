"""The directions in which distance is measured: those in which cases vary and classes differ."""

import numpy as np

from stream_al.arrays import Indices, Matrix, Vector
from stream_al.learners.kernel.exact import WHOLE_NORM, as_factor
from stream_al.learners.kernel.training_set import median

DIMENSIONS = 32
SHRINKAGE = 3.0  # The labels are few, so the spread within classes is trusted only a little.
TYPICAL_NORM = WHOLE_NORM / 6


def typical(distances: Matrix) -> float:
    """The median distance, kept from 0 where most cases are alike."""
    sample = distances[:: 1 + len(distances) // 32]
    return float(max(median(sample), sample.mean() / 2)) or 1.0


def relevance(rows: Matrix, targets: Matrix, age_similarity: Matrix) -> Vector:
    """Each column's mean squared gradient in a first, plain fit (after Radhakrishnan 2024)."""
    norms = (rows * rows).sum(1)
    distances = np.sqrt(np.maximum(norms[:, None] + norms - 2 * rows @ rows.T, 0))
    distances *= 1.5 / typical(distances)
    slopes = np.exp(-distances) * age_similarity
    gram = (1 + distances) * slopes + 0.1 * age_similarity + 0.05 * np.eye(len(rows), dtype=np.float32)
    squares = np.zeros(rows.shape[1])
    for dual in np.linalg.solve(gram, targets - targets.mean(0)).T.astype(np.float32):
        pulls = slopes * dual
        gradients = pulls.sum(1, keepdims=True) * rows - pulls @ rows
        squares += np.einsum("ij,ij->j", gradients, gradients)
    return squares


def principal_axes(sample: Matrix, weights: Vector, random: np.random.Generator) -> Matrix:
    """Weigh the columns, then keep about the leading components of the cases (Halko 2011)."""
    if len(weights) <= DIMENSIONS:
        return np.diag(weights)
    centred = (sample - sample.mean(0)) * weights
    axes = centred.T @ random.standard_normal((len(sample), min(DIMENSIONS, len(sample))), np.float32)
    weighted: Matrix = weights[:, None] * np.linalg.qr(centred.T @ (centred @ axes))[0]
    return weighted


def whitening(points: Matrix, groups: Indices) -> Matrix:
    """Shrinks the directions in which cases of one group differ, as discriminant analysis does."""
    members = groups[:, None] == np.unique(groups)
    residuals = points - members @ (members.T @ points / members.sum(0)[:, None])
    spreads, axes = np.linalg.eigh(residuals.T @ residuals)
    shrunk: Matrix = axes / np.sqrt(spreads.clip(0) / (spreads.mean() + 1e-9) + SHRINKAGE)
    return shrunk


def sized(projection: Matrix, sample: Matrix) -> Matrix:
    """Scale a projection so that whole numbers describe the sample's points finely enough."""
    norm = float(np.sqrt(((sample @ projection) ** 2).sum(1).mean()))
    return as_factor(projection * (TYPICAL_NORM / max(norm, 1e-3))).astype(np.float32)
