"""Any scikit-learn classifier as a learner."""

from importlib import import_module
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.utils import all_estimators, get_tags
from sklearn.utils.validation import has_fit_parameter

from stream_al.arrays import Indices, Matrix, Vector
from stream_al.learners.adapters.adapter import Adapter, refusing_failure
from stream_al.learners.adapters.names import required, resolve


class SklearnLearner(Adapter):
    """Learns a label by `partial_fit` where the classifier has it, else by a refit.

    The estimator is a template and stays unfitted. Each `random_state` that it leaves open takes `seed`.
    Without `scale`, features reach it as they are, but for missing values.
    """

    def __init__(self, estimator: Any, capacity: int, seed: int, *, scale: bool = True) -> None:
        super().__init__(capacity, scale)
        open_seeds = {
            name: seed
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        }
        # A score for each pair of classes names no class. The model is the same with either shape.
        shapes = {name: "ovr" for name in estimator.get_params() if name.endswith("decision_function_shape")}
        self._template = clone(estimator).set_params(**open_seeds, **shapes)
        self._incremental = hasattr(estimator, "partial_fit")
        self._takes_counts = get_tags(estimator).input_tags.positive_only
        step, final = estimator.steps[-1] if isinstance(estimator, Pipeline) else ("", estimator)
        self._weight_keyword = f"{step}__sample_weight" if step else "sample_weight"
        self.takes_weights = has_fit_parameter(final, "sample_weight")

    @classmethod
    def named(cls, call: str, capacity: int, seed: int) -> Self:
        """From text such as `SVC(kernel='linear')`. A wrapper that needs an estimator gets a linear one."""
        classifier, parameters = resolve("sklearn", call, dict(all_estimators("classifier")).values())
        if "estimator" in required(classifier):
            parameters.setdefault("estimator", LogisticRegression())
        with refusing_failure(f"sklearn:{call}"):
            learner = cls(classifier(**parameters), capacity, seed)
            learner._trial_run()
        return learner

    def _weighing(self, weights: Vector) -> dict[str, Vector]:
        return {self._weight_keyword: weights} if self.takes_weights else {}

    def _train(self, features: Matrix, labels: Indices, weights: Vector) -> Any:
        return clone(self._template).fit(features, labels, **self._weighing(weights))

    def _update(self, model: Any, features: Matrix, labels: Indices, weights: Vector) -> None:
        model.partial_fit(features, labels, **self._weighing(weights))

    def _probabilities(self, model: Any, features: Matrix, classes: int) -> Matrix:
        if hasattr(model, "predict_proba"):
            known = model.predict_proba(features)
        elif hasattr(model, "decision_function"):
            scores = model.decision_function(features)
            known = softmax(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores, axis=1)
        else:
            known = model.predict(features)[:, None] == model.classes_
        probabilities = np.zeros((len(features), classes))
        probabilities[:, model.classes_] = known
        return probabilities


class FrameLearner(SklearnLearner):
    """For a pipeline that picks its columns by name, which needs a pandas frame."""

    _by_name = True

    def __init__(self, estimator: Any, capacity: int, seed: int) -> None:
        super().__init__(estimator, capacity, seed)
        self._frame = import_module("pandas").DataFrame

    def _train(self, features: Matrix, labels: Indices, weights: Vector) -> Any:
        return super()._train(self._frame(map(self._decode, features)), labels, weights)

    def _probabilities(self, model: Any, features: Matrix, classes: int) -> Matrix:
        frame = self._frame(map(self._decode, features), columns=model.feature_names_in_)
        return super()._probabilities(model, frame, classes)


def from_object(estimator: Any, capacity: int, seed: int) -> Adapter:
    """A pipeline prepares the features itself, so it gets them unscaled."""
    if not is_classifier(estimator):
        raise TypeError("it is no classifier")
    parts = [estimator, *estimator.get_params().values()]
    if any(isinstance(part, ColumnTransformer) and _picks_by_name(part) for part in parts):
        return FrameLearner(estimator, capacity, seed)
    return SklearnLearner(estimator, capacity, seed, scale=not any(isinstance(p, Pipeline) for p in parts))


def _picks_by_name(transformer: Any) -> bool:
    return any(
        callable(columns) or np.asarray(columns).dtype.kind == "U" for *_, columns in transformer.transformers
    )
