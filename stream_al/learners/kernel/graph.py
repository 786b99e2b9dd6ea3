"""A neighbour graph of unlabelled cases. Cases that it links tend to share a class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream_al.arrays import Matrix
from stream_al.learners.kernel.exact import as_anchors, as_factor, on_grid, squared_distances

FEWEST_LANDMARKS, MOST_LANDMARKS = 40, 256
NEIGHBOURS = 6
DIMENSIONS = 24
BITS = 11  # Products of unit vectors of this precision are exact in a float32.


@dataclass(frozen=True)
class Graph:
    """Landmarks, each with its place in a diffusion map (Coifman and Lafon 2006)."""

    landmarks: Matrix
    places: Matrix

    @classmethod
    def of(cls, landmarks: Matrix, random: np.random.Generator) -> "Graph":
        walk = _closeness(landmarks, as_anchors(landmarks))
        walk /= walk.sum(1, keepdims=True)
        walk = walk + walk.T
        walk /= walk.sum(1, keepdims=True)
        basis: Matrix = random.standard_normal((len(landmarks), DIMENSIONS), np.float32)
        for _ in range(4):
            basis = walk @ basis
        return cls(landmarks, as_factor(walk @ (walk @ np.linalg.qr(basis)[0])))

    @cached_property
    def _anchors(self) -> Matrix:
        return as_anchors(self.landmarks)

    def locate(self, points: Matrix) -> Matrix:
        """Unit vectors, whose dot product says how well two cases are linked."""
        places = on_grid(_closeness(points, self._anchors), 1, 24) @ self.places
        places /= np.sqrt((places * places).sum(1, keepdims=True)) + 1e-12
        return on_grid(places, 0.5, BITS).astype(np.float32)


def _closeness(points: Matrix, anchors: Matrix) -> Matrix:
    """1 for the two nearest landmarks, as a landmark is its own nearest, and falling quickly after."""
    squares = squared_distances(points, anchors)
    ordered = np.sort(squares, axis=1)
    near, far = ordered[:, 1:2], ordered[:, NEIGHBOURS : NEIGHBOURS + 1]
    squares -= near
    squares *= -2 / (far - near + 1)
    closeness: Matrix = np.exp(squares.clip(-20, 0, out=squares), out=squares)
    return closeness
