"""Two classes in the unit square, for seeing how strategies differ (Bachhuber 2020, 4.1)."""

from typing import Literal

import numpy as np

from stream_al.arrays import Indices, Matrix

Spread = Literal["uniform", "gaussian"]

CENTRE = 0.5
VARIANCE = 0.05
RADIUS = 0.3


def circle(count: int, spread: Spread, random: np.random.Generator) -> tuple[Matrix, Indices]:
    """Class 1 lies inside a circle around the centre."""
    points = _scatter(count, spread, random)
    return points, (np.linalg.norm(points - CENTRE, axis=1) < RADIUS).astype(np.int64)


def xor(count: int, spread: Spread, random: np.random.Generator) -> tuple[Matrix, Indices]:
    """Class 1 fills the upper left and the lower right quarter."""
    points = _scatter(count, spread, random)
    return points, ((points[:, 0] > CENTRE) != (points[:, 1] > CENTRE)).astype(np.int64)


def _scatter(count: int, spread: Spread, random: np.random.Generator) -> Matrix:
    if spread == "uniform":
        return random.random((count, 2))
    points = np.full((count, 2), np.inf)
    while (outside := np.abs(points - CENTRE) > CENTRE).any():
        points[outside] = random.normal(CENTRE, np.sqrt(VARIANCE), outside.sum())
    return points
