"""Extremely randomised trees (Geurts 2006), which sort rows into leaves of rows that are labelled alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from stream_al.arrays import Indices, Mask, Matrix, Vector, draw_seed
from stream_al.learners.scaling import Scaling

BAG = 0.7  # The share of the rows that a tree grows on,
MOST_IN_A_BAG = 6_000  # and the most that it does.
LEVELS_AT_A_TIME = 4  # Between two checks whether every row has reached a leaf.


def grow(
    features: Matrix, labels: Indices, count: int, leaf: int, random: np.random.Generator
) -> Iterator[tuple[Any, Mask]]:
    """scikit-learn's trees, each with the rows that it saw. The features are float32, and none is missing."""
    from sklearn import config_context  # A stream without rule labels starts sooner without scikit-learn.
    from sklearn.tree import ExtraTreeClassifier

    rows, columns = features.shape
    tried = max(round(columns**0.5), min((columns + 1) // 2, 16))
    state = np.random.RandomState()  # Seeding it again is ten times as quick as making one for each tree.
    for _ in range(count):
        bag = random.permutation(rows) < min(max(round(BAG * rows), 1), MOST_IN_A_BAG)
        state.seed(draw_seed(random))
        tree = ExtraTreeClassifier(min_samples_leaf=leaf, max_features=tried, random_state=state)
        with config_context(skip_parameter_validation=True):
            tree.fit(features[bag], labels[bag], check_input=False)
        yield tree.tree_, bag


def tally(leaves: Indices, labels: Indices, shape: tuple[int, int]) -> Indices:
    """How many labels of each class each node holds."""
    return np.bincount((leaves * shape[1] + labels).ravel(), minlength=shape[0] * shape[1]).reshape(shape)


@dataclass(frozen=True, slots=True)
class RuleForest:
    """Trees as plain arrays, which can be saved. The nodes of all are numbered together."""

    means: Vector  # What stands in for a missing value. Columns that came later are ignored.
    roots: Indices
    columns: Indices
    thresholds: Vector
    children: Indices  # Left and right. A leaf is its own child.

    @classmethod
    def grown(
        cls, features: Matrix, labels: Indices, count: int, leaf: int, random: np.random.Generator
    ) -> Self:
        features = features if features.shape[1] else np.zeros((len(features), 1))
        scaling = Scaling.of(features)
        trees = [
            tree for tree, _ in grow(scaling.fill(features).astype(np.float32), labels, count, leaf, random)
        ]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.concatenate(
            [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
        )
        children = np.where(
            children < 0, np.arange(sum(sizes))[:, None], children + np.repeat(roots, sizes)[:, None]
        )
        return cls(
            scaling.means,
            roots,
            np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int16),
            np.concatenate([tree.threshold for tree in trees]).astype(np.float32),
            children.astype(np.int32),
        )

    def leaves(self, features: Matrix) -> Indices:
        """One row a case, one column a tree."""
        known = (
            features[:, : len(self.means)] if features.shape[1] else self.means[None].repeat(len(features), 0)
        )
        values = np.where(np.isnan(known), self.means, known).astype(np.float32).ravel()
        starts = np.arange(len(features))[:, None] * len(self.means)
        nodes: Indices = np.tile(self.roots, (len(features), 1))
        while True:
            for _ in range(LEVELS_AT_A_TIME):
                above = nodes
                right = values.take(starts + self.columns.take(nodes)) > self.thresholds.take(nodes)
                nodes = self.children.take(nodes + nodes + right)
            if (nodes == above).all():
                return nodes
