"""The thesis' classifiers, as learners."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn import config_context
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from stream_al.arrays import Indices, Matrix, Vector
from stream_al.learners.adapters.adapter import Adapter
from stream_al.selection.formulas import squared_distances

CAPACITY = 500
TREES, KEPT_TREES = 10, 10_000
SLOPE = 2.0  # Gives a case on the margin a chance of 0.88.


class Svm(Adapter):
    """One against one. Probabilities couple a fixed sigmoid of each pair's decision (Price 1995).

    Fitting that sigmoid by cross-validation, as libsvm does, takes five times as long.
    """

    takes_weights = True
    _incremental = _takes_counts = False

    def __init__(self, kernel: Callable[[Matrix, Matrix], Matrix], *, seed: int, scale: bool = False) -> None:
        super().__init__(CAPACITY, scale)
        self._kernel, self._seed = kernel, seed

    def _train(self, features: Matrix, labels: Indices, weights: Vector) -> Any:
        svm = SVC(kernel="precomputed", decision_function_shape="ovo", random_state=self._seed)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return svm.fit(self._kernel(features, features), labels, weights), features

    def _update(self, model: Any, features: Matrix, labels: Indices, weights: Vector) -> None:
        raise NotImplementedError("an SVM is always trained anew")

    def _probabilities(self, model: Any, features: Matrix, classes: int) -> Matrix:
        svm, known = model
        decisions, count = svm.decision_function(self._kernel(features, known)), len(svm.classes_)
        wins = expit(SLOPE * (-decisions[:, None] if count == 2 else decisions)).clip(1e-12, 1 - 1e-12)
        odds_against, (first, second) = np.zeros((len(features), count, count)), np.triu_indices(count, 1)
        odds_against[:, first, second], odds_against[:, second, first] = (1 - wins) / wins, wins / (1 - wins)
        probabilities = np.zeros((len(features), classes))
        probabilities[:, svm.classes_] = 1 / (1 + odds_against.sum(axis=2))
        return probabilities


linear_svm = partial(Svm, lambda some, others: some @ others.T)
rbf_svm = partial(Svm, lambda some, others: np.exp(-15 * squared_distances(some, others)))
cubic_svm = partial(Svm, lambda some, others: (1 + some @ others.T / some.shape[1]) ** 3, scale=True)


class Forest(Adapter):
    """A random forest of scikit-learn's trees, for `eer`, which refits it many thousand times.

    `RandomForestClassifier` spends most of such a fit on checks. Here a row's count in a tree's sample
    is also fixed by its position (Oza and Russell 2001), so a tree whose sample lacks the new row is kept.
    """

    takes_weights = True
    _incremental = _takes_counts = False

    def __init__(self, *, seed: int) -> None:
        super().__init__(CAPACITY, scale=False)
        self._counts = np.random.default_rng(seed).poisson(1, (TREES, CAPACITY + 1))
        self._grown: dict[tuple[int, bytes], Any] = {}

    def _train(self, features: Matrix, labels: Indices, weights: Vector) -> Any:
        if len(self._grown) > KEPT_TREES:
            self._grown.clear()
        fingerprints = np.vecdot(features, np.sqrt(np.arange(features.shape[1]) + np.pi))
        rows, classes, trees = features.astype(np.float32), int(labels.max()) + 1, []
        for number, counts in enumerate(self._counts[:, : len(labels)]):
            sample = weights * (counts if counts.any() else 1)
            key = number, np.array([fingerprints, labels, sample])[:, sample > 0].tobytes()
            if key not in self._grown:
                self._grown[key] = self._grow(rows, labels, classes, sample, number)
            trees.append(self._grown[key])
        return trees

    def _grow(self, rows: Matrix, labels: Indices, classes: int, sample: Vector, number: int) -> Any:
        """Squared error on one-hot labels is the Gini impurity, and a regressor makes fewer checks."""
        random = np.random.RandomState(np.random.PCG64([number, *self._counts[number, :16].tolist()]))
        tree = DecisionTreeRegressor(max_features="sqrt", random_state=random)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return tree.fit(rows, np.eye(classes)[labels], sample, check_input=False)

    def _update(self, model: Any, features: Matrix, labels: Indices, weights: Vector) -> None:
        raise NotImplementedError("a forest is always trained anew")

    def _probabilities(self, model: Any, features: Matrix, classes: int) -> Matrix:
        rows, votes = features.astype(np.float32), np.zeros((len(features), classes))
        for tree in model:
            votes[:, : tree.n_outputs_] += tree.predict(rows, check_input=False)
        return votes
