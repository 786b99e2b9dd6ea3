"""Rounding that makes matrix products exact.

A linear-algebra library adds in an order that depends on the shape of the batch, and so do its last bits.
A sum of products of short binary fractions has no rounding error, so it is the same in any order.
"""

import math

import numpy as np

from stream_al.arrays import Matrix

WHOLE_NORM = 2000.0  # Squared distances between whole-numbered points of this norm fit a float32.


def on_grid(values: Matrix, largest: float, bits: int) -> Matrix:
    """Round to multiples of 2**-bits times the power of two above `largest`, as float64."""
    shift = math.ldexp(1.5, math.frexp(largest)[1] - bits + 52)  # Pushes the unwanted bits off the end.
    rounded: Matrix = np.add(values, shift, dtype=np.float64)
    rounded -= shift
    return rounded


def as_factor(values: Matrix) -> Matrix:
    """Round a matrix so that any row of 28 bits or fewer multiplies it exactly."""
    return on_grid(values, max(np.add.reduce(np.abs(values)).tolist(), default=0), 24)


def as_points(values: Matrix) -> Matrix:
    """Whole-numbered rows for `squared_distances`, pulled in to WHOLE_NORM, with two columns for the norm."""
    points = np.empty((len(values), values.shape[1] + 2), np.float32)
    norms = np.sqrt(np.add.reduce(values * values, 1, keepdims=True))
    whole = np.rint(values * (WHOLE_NORM / np.maximum(norms, WHOLE_NORM)))
    points[:, :-2], points[:, -2], points[:, -1] = whole, np.vecdot(whole, whole), 1
    return points


def as_anchors(points: Matrix) -> Matrix:
    """The other side of `squared_distances`: one column a point."""
    anchors = np.multiply(points.T, -2, order="C")
    anchors[-2], anchors[-1] = points[:, -1], points[:, -2]
    return anchors


def squared_distances(points: Matrix, anchors: Matrix) -> Matrix:
    """|a - b|² = a·(-2b) + |a|² + |b|², as one product."""
    distances: Matrix = points.dot(anchors)
    return distances
