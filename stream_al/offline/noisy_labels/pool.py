"""What every corrector takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stream_al.arrays import Indices, Mask, Matrix, draw_seed
from stream_al.learners import make_learner
from stream_al.learners.base import Example, Rows

KERNEL_LABELS = 2_000  # Its time grows with the cube of the labels.


@dataclass(frozen=True, slots=True)
class LabelPool:
    """Labelled rows with no missing value. Classes are 0, 1, ..., and each has a row."""

    features: Matrix
    labels: Indices
    trusted: Mask

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    def votes(self, labels: Indices) -> Matrix:
        """Full support for these labels, and none for any other."""
        return np.eye(self.classes)[labels]

    def decide(self, support: Matrix, labels: Indices) -> Indices:
        """The best supported classes. A trusted row keeps its label, and so does a tie."""
        stays = self.trusted | (support[np.arange(len(labels)), labels] >= support.max(1))
        return np.where(stays, labels, support.argmax(1))


# For each row, each class's share of the method's support. The pool is left as it was.
Corrector = Callable[[LabelPool, np.random.Generator], Matrix]


def classify(learner: str, pool: LabelPool, known: Mask, random: np.random.Generator) -> Matrix:
    """Every row's probabilities, by a learner that is trained on the known rows."""
    rows = random.permutation(np.flatnonzero(known))
    capacity = len(rows) if ":" in learner else KERNEL_LABELS
    model = make_learner(learner, capacity=capacity, seed=draw_seed(random))
    examples = [Example(0, pool.features[row], int(pool.labels[row])) for row in rows]
    model.fit(examples, Rows.timeless(pool.features))
    return model.predict(Rows.timeless(pool.features), pool.classes).probabilities
