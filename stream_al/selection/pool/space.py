"""The geometry of a pool. Each part is worked out when first needed, and then kept."""

import warnings
from functools import cached_property
from typing import Literal

import numpy as np

from stream_al.arrays import Matrix
from stream_al.learners.scaling import Scaling
from stream_al.selection.formulas import squared_distances

Norm = Literal["euclidean", "manhattan", "maximum"]
QUANTILE_SAMPLE = 500


class Space:
    """Cases as points, standardised if `scale`. A missing value counts as its column's mean."""

    def __init__(self, features: Matrix, *, scale: bool = True) -> None:
        self._features = features if features.shape[1] else np.zeros((len(features), 1))
        self._scale = scale
        self._distances: dict[Norm, Matrix] = {}
        self._quantiles: dict[tuple[float, Norm], float] = {}
        self._centres: dict[int, Matrix] = {}

    @cached_property
    def points(self) -> Matrix:
        scaling = Scaling.of(self._features)
        return scaling.apply(self._features) if self._scale else scaling.fill(self._features)

    def distances(self, norm: Norm = "euclidean") -> Matrix:
        if norm not in self._distances:
            self._distances[norm] = _pairwise(self.points, norm).astype(np.float32)
        return self._distances[norm]

    def quantile(self, share: float, norm: Norm = "euclidean") -> float:
        """Of the distances between two cases."""
        if (share, norm) not in self._quantiles:
            step = 1 + len(self.points) // QUANTILE_SAMPLE
            sample = self.distances(norm)[::step, ::step]
            pairs = sample[np.triu_indices(len(sample), 1)]
            self._quantiles[share, norm] = float(np.quantile(pairs, share)) if len(pairs) else 0.0
        return self._quantiles[share, norm]

    @cached_property
    def nearness(self) -> Matrix:
        """A Gaussian kernel whose bandwidth is half the median distance."""
        bandwidth = self.quantile(0.5) / 2 or 1.0
        return np.exp(-0.5 * (self.distances() / bandwidth) ** 2)

    def centres(self, count: int, random: np.random.Generator) -> Matrix:
        if count not in self._centres:
            self._centres[count] = k_means(self.points, count, random)
        return self._centres[count]


def k_means(points: Matrix, count: int, random: np.random.Generator) -> Matrix:
    """The centres: `count` of them, or as many as there are points."""
    from sklearn.cluster import KMeans  # Slow to import, and most strategies do without.

    model = KMeans(min(count, len(points)), random_state=int(random.integers(2**32)))
    with warnings.catch_warnings(action="ignore"):  # Repeated rows make some centres coincide.
        return np.asarray(model.fit(points).cluster_centers_)


def _pairwise(points: Matrix, norm: Norm) -> Matrix:
    if norm == "euclidean":
        centred = points - points.mean(axis=0)
        distances = np.sqrt(squared_distances(centred, centred))
        np.fill_diagonal(distances, 0)
        return distances
    from scipy.spatial.distance import pdist, squareform

    return np.asarray(squareform(pdist(points, "cityblock" if norm == "manhattan" else "chebyshev")))
