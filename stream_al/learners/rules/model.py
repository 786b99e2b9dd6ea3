"""A model that predicts a rule's labels. Adding or removing one label is very cheap."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from stream_al.arrays import Indices, Matrix
from stream_al.learners.rules.trees import RuleForest, tally

SHARPNESS = 3  # Lets a leaf's majority outvote the rule's random errors.


class RuleModel:
    """Counts the labels in each leaf of a forest. The forest stays as it is, whichever labels come and go."""

    def __init__(self, forest: RuleForest, features: Matrix, labels: Mapping[int, int]) -> None:
        """`labels` has one entry for each row of `features`, under the number of its case."""
        self.forest = forest
        leaves, classes = forest.leaves(features), np.array(list(labels.values()), np.int64)
        self._counts = tally(leaves, classes[:, None], (len(forest.columns), classes.max(initial=-1) + 1))
        self._held = dict(zip(labels, zip(leaves, labels.values(), strict=True), strict=True))
        self._sizes = Counter(labels.values())

    @property
    def classes(self) -> int:
        return 1 + max(self.used_classes, default=0)

    @property
    def used_classes(self) -> set[int]:
        return {label for label, size in self._sizes.items() if size}

    def add(self, number: int, leaves: Indices, label: int) -> None:
        if (missing := label + 1 - self._counts.shape[1]) > 0:
            self._counts = np.pad(self._counts, ((0, 0), (0, missing)))
        self._counts[leaves, label] += 1
        self._held[number] = leaves, label
        self._sizes[label] += 1

    def remove(self, number: int) -> None:
        leaves, label = self._held.pop(number)
        self._counts[leaves, label] -= 1
        self._sizes[label] -= 1

    def predict(self, leaves: Indices, classes: int) -> Matrix:
        counts = self._counts.take(leaves, 0)[..., :classes]
        shares = np.zeros((len(leaves), classes))
        shares[:, : counts.shape[2]] = (counts / (counts.sum(2, keepdims=True) + 1)).sum(1)
        shares[~shares.any(1)] = 1  # Every label in these leaves has gone.
        shares **= SHARPNESS
        probabilities: Matrix = shares / shares.sum(1, keepdims=True)
        return probabilities
