"""Pool-based active learning for a user with an array."""

from collections.abc import Hashable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stream_al import limits
from stream_al.arrays import Matrix
from stream_al.errors import StreamALError
from stream_al.learners import Learner, make_learner
from stream_al.learners.base import Rows
from stream_al.selection.pool.loop import PoolLoop
from stream_al.selection.pool.picker import HORIZON
from stream_al.selection.pool.space import Space
from stream_al.selection.pool.strategy import Strategy

CAPACITY = 2_000

Class = TypeVar("Class", bound=Hashable)


class ActivePool(Generic[Class]):
    """Says which rows to label next, and learns from the answers.

    `features` has one row a case, with NaN for a missing value. `learner` is a name, as for `--learner`,
    or a scikit-learn classifier, which is copied and given standardised features.

    >>> pool = ActivePool([[0], [1], [2], [8], [9], [10]], strategy="nearest-neighbour")
    >>> for _ in range(2):
    ...     for row in pool.ask():
    ...         pool.tell(row, "low" if row < 3 else "high")
    >>> pool.predict([[0.5], [9.5]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self, features: ArrayLike, strategy: str = "auto", learner: str | Any = "kernel", seed: int = 0
    ) -> None:
        self.classes: list[Class] = []  # In the order of their first labels.
        self._features = _matrix(features)
        self._learner = _learner(learner, seed)
        self._loop = PoolLoop(
            Rows.timeless(self._features),
            self._learner,
            Strategy(strategy, HORIZON),
            np.random.default_rng(seed),
            Space(self._features),
        )

    def ask(self, count: int = 1) -> list[int]:
        """The numbers of the rows to label next, best first; none once the pool or the strategy is done."""
        return self._loop.ask(count, len(self.classes))

    def tell(self, row: int, label: Class) -> None:
        """Learn the label of any row, asked for or not. It replaces an earlier one."""
        if not 0 <= row < len(self._features):
            raise StreamALError(f"there is no row {row}: the pool has rows 0 to {len(self._features) - 1}")
        if label is None or label != label:
            raise StreamALError(
                f"{label} is not a class; do not call `tell` for a row whose label is unknown"
            )
        if label not in self.classes:
            if len(self.classes) == limits.CLASSES:
                raise StreamALError(f"{label!r} would make more than {limits.CLASSES} classes")
            self.classes.append(label)
        self._loop.tell(int(row), self.classes.index(label), len(self.classes))

    def predict_proba(self, features: ArrayLike) -> Matrix:
        """One column for each of `classes`."""
        matrix, width = _matrix(features), self._features.shape[1]
        if matrix.shape[1] != width:
            raise StreamALError(f"these rows have {matrix.shape[1]} columns, but the pool's have {width}")
        if not self.classes:
            raise StreamALError("there is nothing to predict from yet: `tell` a label first")
        return self._learner.predict(Rows.timeless(matrix), len(self.classes)).probabilities

    def predict(self, features: ArrayLike) -> NDArray[Any]:
        """The labels as they were told. Those of mixed kinds come in an array of objects."""
        best = self.predict_proba(features).argmax(axis=1)
        kinds = {np.asarray(label).dtype.kind if np.isscalar(label) else "O" for label in self.classes}
        # Not always objects: scikit-learn's metrics refuse numbers in such an array.
        plain = len(kinds) == 1 and kinds != {"O"}
        labels: NDArray[Any] = (np.array(self.classes) if plain else np.fromiter(self.classes, object))[best]
        return labels


def _matrix(features: ArrayLike) -> Matrix:
    try:
        matrix = np.array(features, np.float64)
    except (TypeError, ValueError) as error:
        raise StreamALError(f"features must be numbers, in rows of one length: {error}") from error
    if matrix.ndim != 2 or not matrix.size:
        raise StreamALError(f"features must have rows and columns, but their shape is {matrix.shape}")
    matrix[np.abs(matrix) > limits.MAGNITUDE] = np.nan
    return matrix


def _learner(learner: Any, seed: int) -> Learner:
    if isinstance(learner, str):
        return make_learner(learner, capacity=CAPACITY, seed=seed)
    if isinstance(learner, type) or not hasattr(learner, "get_params"):
        raise StreamALError(f"the learner must be a name or a scikit-learn classifier, not {learner!r}")
    from stream_al.learners.adapters.sklearn import SklearnLearner

    return SklearnLearner(learner, CAPACITY, seed)
