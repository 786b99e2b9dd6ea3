"""How alike two cases are: by distance, by the leaves that they share, and by the cases that link them."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from stream_al.arrays import Matrix, Snapshot
from stream_al.learners.kernel.exact import as_anchors, as_points, on_grid, squared_distances
from stream_al.learners.kernel.forest import Forest, Leaves, shared_leaves
from stream_al.learners.kernel.graph import Graph
from stream_al.learners.kernel.scales import LARGEST, Scales

# What any two cases have in common. It also keeps similarities to 28 bits, for `exact.as_factor`.
BIAS = 0.25
SELF = 1 + BIAS
GRAPH_WEIGHT = 0.2


@dataclass(slots=True)
class Embeddings:
    """Cases in the kernel's three forms: projected points, forest leaves and graph coordinates."""

    points: Matrix
    leaves: Leaves
    links: Matrix
    _anchors: Matrix | None = None

    @property
    def anchors(self) -> Matrix:
        if self._anchors is None:
            self._anchors = as_anchors(self.points)
        return self._anchors

    def __getitem__(self, which: slice) -> "Embeddings":
        return Embeddings(self.points[which], self.leaves[:, which], self.links[which])

    def __add__(self, other: "Embeddings") -> "Embeddings":
        return Embeddings(
            np.concatenate([self.points, other.points]),
            np.concatenate([self.leaves, other.leaves], axis=1),
            np.concatenate([self.links, other.links]),
        )


def with_a_column(features: Matrix) -> Matrix:
    """A stream may have no feature yet; one missing value stands in for them."""
    return features if features.shape[1] else np.full((len(features), 1), np.nan)


def project(scaled: Matrix, projection: Matrix) -> Matrix:
    return as_points(on_grid(scaled, LARGEST, 20) @ projection)


@dataclass(frozen=True)
class Kernel:
    """Each row's result has the same bits whatever else is in the batch."""

    scales: Scales
    projection: Matrix
    forest: Forest
    graph: Graph | None
    reach: float = 1.0  # The distance scale.
    forest_weight: float = 0.0  # The distance part has weight 1.

    @cached_property
    def _projection(self) -> Matrix:
        return self.projection.astype(np.float64)

    def embed(self, features: Matrix) -> Embeddings:
        return self.embed_scaled(self.scales.apply(with_a_column(features)))

    def embed_scaled(self, scaled: Matrix) -> Embeddings:
        points = project(scaled, self._projection)
        return Embeddings(
            points, self.forest.leaves(scaled), self.graph.locate(points) if self.graph else points[:, :0]
        )

    def between(self, some: Embeddings, others: Embeddings) -> Matrix:
        smooth = self.smooth(some, others)
        if not self.forest.trees:  # Then there is no graph either.
            smooth += BIAS
            return smooth
        return self.blend(smooth, shared_leaves(some.leaves, others.leaves))

    def smooth(self, some: Embeddings, others: Embeddings) -> Matrix:
        """A Matérn 3/2 kernel of the distance, plus the graph's part."""
        exponents = squared_distances(some.points, others.anchors)
        np.sqrt(exponents, out=exponents)
        exponents *= -1 / self.reach
        similarity: Matrix = np.exp(exponents)
        similarity *= np.subtract(1, exponents, out=exponents)
        if self.graph:
            similarity += GRAPH_WEIGHT * some.links.dot(others.links.T)
        return similarity

    def blend(self, smooth: Matrix, shared: Matrix | Leaves) -> Matrix:
        """Between 1/16 and SELF. `shared` counts leaves in common."""
        total = 1 + self.forest_weight + (GRAPH_WEIGHT if self.graph else 0)
        similarity: Matrix = shared.astype(np.float32)
        similarity *= self.forest_weight / self.forest.trees
        similarity += smooth
        similarity *= 1 / total
        similarity += BIAS
        return similarity

    def snapshot(self) -> Snapshot:
        parts = {
            name: _plain(part) for name in ("scales", "forest", "graph") if (part := getattr(self, name))
        }
        return _plain(self) | parts

    @classmethod
    def restore(cls, saved: Snapshot) -> "Kernel":
        graph = saved["graph"] and Graph(**saved["graph"])
        scales, forest = Scales(**saved["scales"]), Forest(**saved["forest"])
        return cls(scales, saved["projection"], forest, graph, saved["reach"], saved["forest_weight"])


def _plain(part: "Kernel | Scales | Forest | Graph") -> Snapshot:
    return {field.name: getattr(part, field.name) for field in fields(part)}
