"""Measures that stream selectors and pool strategies share. Classes lie along the last axis."""

from functools import cache
from itertools import combinations_with_replacement
from math import factorial, prod

import numpy as np

from stream_al.arrays import Indices, Matrix, Vector

PAL_CLASSES = 12  # The gain looks at this many leading classes: its cost grows with their cube.


def entropy(probabilities: Matrix) -> Vector:
    """In nats."""
    logs = np.log(np.where(probabilities > 0, probabilities, 1))
    return np.asarray(-(probabilities * logs).sum(axis=-1))


def margin(probabilities: Matrix) -> Vector:
    """The top probability minus the second; 0 while there are not two classes to tell apart."""
    if probabilities.shape[-1] < 2:
        return np.zeros(probabilities.shape[:-1])
    ordered = np.sort(probabilities, axis=-1)
    return ordered[..., -1] - ordered[..., -2]


def expected_error(probabilities: Matrix, imagined: Matrix, own_targets: Indices) -> Vector:
    """For each trial, the entropy left in the other targets once its label is known (Roy and McCallum 2001).

    `probabilities` are the trials' own, `imagined` comes from `Learner.imagine`, and `own_targets` gives
    each trial's place among the targets.
    """
    left = entropy(imagined)
    in_others = left.sum(axis=-1) - left[np.arange(len(left)), :, own_targets]
    return np.asarray((probabilities * in_others).sum(axis=-1))


def pal_gain(counts: Matrix, most_labels: int = 3) -> Vector:
    """For each row of local label counts, the best expected gain in accuracy per label (Krempl 2015).

    The best is taken over buying 1 to `most_labels` further labels at that place.
    """
    counts = -np.sort(-counts, axis=1)[:, :PAL_CLASSES]
    classes = counts.shape[1]
    total = counts.sum(axis=1) + classes
    steps = np.arange(most_labels)
    rising = np.ones((*counts.shape, most_labels + 1))
    rising[..., 1:] = np.cumprod(counts[..., None] + 1 + steps, axis=-1)
    best = np.zeros(len(counts))
    for labels in range(1, most_labels + 1):
        outcomes, orders = _outcomes(classes, labels)
        # The Dirichlet-multinomial law, in rising factorials.
        chances = orders * rising[:, np.arange(classes), outcomes].prod(axis=-1)
        chances /= (total[:, None] + steps[:labels]).prod(axis=1, keepdims=True)
        after = counts[:, None] + outcomes
        gains = (chances * (after.max(axis=-1) - after[..., 0])).sum(axis=1)
        best = np.maximum(best, gains / (labels * (total + labels)))
    return best


@cache
def _outcomes(classes: int, labels: int) -> tuple[Indices, Indices]:
    """Every way that some labels can fall on the classes, and in how many orders each can come."""
    draws = combinations_with_replacement(range(classes), labels)
    outcomes = np.array([np.bincount(draw, minlength=classes) for draw in draws])
    return outcomes, np.array([factorial(labels) // prod(map(factorial, row)) for row in outcomes])


def squared_distances(rows: Matrix, others: Matrix) -> Matrix:
    """Euclidean, from each of `rows` to each of `others`."""
    lengths = (rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1)
    return np.asarray(np.maximum(lengths - 2 * rows @ others.T, 0))


def distance_quantile(rows: Matrix, quantile: float) -> float:
    """A quantile of the distances between two or more rows."""
    pairs = squared_distances(rows, rows)[np.triu_indices(len(rows), 1)]
    return float(np.quantile(np.sqrt(pairs), quantile))
