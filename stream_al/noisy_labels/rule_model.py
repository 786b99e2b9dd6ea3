"""A model that predicts a rule's labels. Adding or removing one label is very cheap."""

from collections.abc import Mapping

import numpy as np

from stream_al.arrays import Indices, Matrix
from stream_al.noisy_labels.trees import RuleForest

SHARPNESS = 3  # Lets a leaf's majority outvote the rule's random errors.


class RuleModel:
    """Counts the labels in each leaf of a forest. The forest stays as it is, whichever labels come and go."""

    def __init__(self, forest: RuleForest, features: Matrix, labels: Mapping[int, int]) -> None:
        """`labels` has one entry for each row of `features`, under the number of its case."""
        self.forest = forest
        self._counts = np.zeros((len(forest.columns), 0), np.int32)
        self._held: dict[int, tuple[Indices, int]] = {}
        for (number, label), leaves in zip(labels.items(), forest.leaves(features), strict=True):
            self.add(number, leaves, label)

    @property
    def classes(self) -> int:
        return 1 + max((label for _, label in self._held.values()), default=0)

    def add(self, number: int, leaves: Indices, label: int) -> None:
        if (missing := label + 1 - self._counts.shape[1]) > 0:
            self._counts = np.pad(self._counts, ((0, 0), (0, missing)))
        self._counts[leaves, label] += 1
        self._held[number] = leaves, label

    def remove(self, number: int) -> None:
        self._counts[self._held.pop(number)] -= 1

    def predict(self, leaves: Indices, classes: int) -> Matrix:
        counts = self._counts[leaves, :classes]
        shares = np.zeros((len(leaves), classes))
        shares[:, : counts.shape[2]] = (counts / (counts.sum(2, keepdims=True) + 1)).sum(1)
        shares[~shares.any(1)] = 1  # Every label in these leaves has gone.
        shares **= SHARPNESS
        probabilities: Matrix = shares / shares.sum(1, keepdims=True)
        return probabilities
