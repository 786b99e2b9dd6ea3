"""The kernel learner for river's users."""

from collections import deque
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from river import base

from stream_al import limits
from stream_al.arrays import Vector
from stream_al.errors import Reason, RefusedError, StreamALError
from stream_al.inputs.values.python import python_features
from stream_al.learners import make_learner
from stream_al.learners.base import NO_HINT, Example, Rows
from stream_al.learners.columns import Columns, stack

SEEN_ROWS = 256  # The latest rows, from which the learner takes the features' scales.


class KernelClassifier(base.Classifier):
    """stream-al's learner as a river classifier. It learns much from few labels, and follows drift.

    Features need no scaling. Text is a category, and a feature may be missing or appear late.

    Parameters
    ----------
    max_labels
        The most labels that it holds, from 20 to 2,000. Beyond that, it drops the least useful ones.
    seed
        Fixes every random choice. None is the same as 0.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> from stream_al import KernelClassifier
    >>> rows = datasets.ImageSegments().take(200)
    >>> evaluate.progressive_val_score(rows, KernelClassifier(), metrics.Accuracy()).get() > 0.7
    True
    """

    def __init__(self, max_labels: int = 500, seed: int | None = None) -> None:
        if not 20 <= max_labels <= 2000:
            raise StreamALError(f"max_labels must be from 20 to 2000, not {max_labels}")
        self.max_labels, self.seed = max_labels, seed
        self._learner = make_learner("kernel", capacity=max_labels, seed=seed or 0)
        self._columns = Columns()
        self._classes: dict[Hashable, int] = {}
        self._seen: deque[Vector] = deque(maxlen=SEEN_ROWS)
        self._count = 0

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Mapping[Any, Any], y: Hashable) -> None:
        if y not in self._classes and len(self._classes) >= limits.CLASSES:
            raise RefusedError(Reason.LIMIT, f"{y!r} would be more than {limits.CLASSES} classes")
        width = len(self._columns.columns)
        vector = stack([self._columns.add_and_encode(python_features(x))])[0]
        if len(vector) > width:
            self._learner.widen(self._columns.blanks(width))
        self._seen.append(vector)
        self._count += 1
        label = self._classes.setdefault(y, len(self._classes))
        self._learner.learn(Example(self._count - 1, vector, label), self._seen_rows)

    def predict_proba_one(self, x: Mapping[Any, Any], **kwargs: Any) -> dict[Any, float]:
        if not self._classes:
            return {}
        features = stack([self._columns.encode_known(python_features(x))])
        row = Rows(features, np.array([self._count]), np.array([NO_HINT]))
        probabilities = self._learner.predict(row, len(self._classes)).probabilities[0].astype(np.float64)
        return dict(zip(self._classes, (probabilities / probabilities.sum()).tolist(), strict=True))

    def _seen_rows(self) -> Rows:
        features = np.array([self._columns.pad(vector) for vector in self._seen])
        return Rows.consecutive(features, self._count - len(features))
