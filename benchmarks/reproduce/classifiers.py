"""The thesis' classifiers, as learners."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from stream_al.arrays import Indices, Matrix, Vector
from stream_al.learners import Learner
from stream_al.learners.adapters.adapter import Adapter
from stream_al.learners.adapters.sklearn import SklearnLearner
from stream_al.selection.formulas import squared_distances

CAPACITY = 500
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


def forest(*, seed: int) -> Learner:
    return SklearnLearner(RandomForestClassifier(10), CAPACITY, seed, scale=False)
