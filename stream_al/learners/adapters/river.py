"""Any river classifier as a learner."""

from collections.abc import Mapping
from importlib import import_module
from inspect import isabstract
from typing import Any, Self

import numpy as np
from river import base, compose, multiclass, naive_bayes, neighbors, tree

from stream_al.arrays import Indices, Matrix, Vector
from stream_al.learners.adapters.adapter import Adapter, refusing_failure
from stream_al.learners.adapters.names import required, resolve

PACKAGES = (
    *("drift", "dummy", "ensemble", "facto", "forest", "imblearn"),
    *("linear_model", "multiclass", "naive_bayes", "neighbors", "tree"),
)


class RiverLearner(Adapter):
    """Learns one label at a time. A classifier for two classes is run one against the rest.

    The estimator is a template and stays untrained. Each `seed` that it leaves open takes ours.
    Without `scale`, features reach it as they are, but for missing values.
    """

    _incremental = True

    def __init__(self, estimator: Any, capacity: int, seed: int, *, scale: bool = True) -> None:
        super().__init__(capacity, scale)
        self._template = estimator.clone(_seeded(estimator._get_params(), seed))
        self._takes_counts = isinstance(estimator, naive_bayes.MultinomialNB | naive_bayes.ComplementNB)
        if not estimator._multiclass:
            self._template = multiclass.OneVsRestClassifier(self._template)
        self.takes_weights = True
        self.takes_weights = self._weights_matter(estimator)

    @classmethod
    def named(cls, call: str, capacity: int, seed: int) -> Self:
        """From text such as `ARFClassifier(n_models=5)`. An ensemble that needs a model gets a tree."""
        classifier, parameters = resolve("river", call, _classifiers())
        for name in required(classifier) & {"model", "classifier"}:
            parameters.setdefault(name, tree.HoeffdingTreeClassifier())
        if classifier is neighbors.KNNClassifier:
            # The default search is approximate, and has a window of its own.
            parameters.setdefault("engine", neighbors.LazySearch(window_size=capacity))
        with refusing_failure(f"river:{call}"):
            learner = cls(classifier(**parameters), capacity, seed)
            learner._trial_run()
        return learner

    def _weights_matter(self, estimator: Any) -> bool:
        """Some models refuse a weight and others silently ignore it, so we test for it."""
        try:
            return not np.array_equal(self._trial_run(), self._trial_run(weighted=True))
        except (TypeError, LookupError):
            return False

    def _row(self, model: Any, row: Vector) -> Mapping[Any, Any]:
        return dict(enumerate(row.tolist()))

    def _train(self, features: Matrix, labels: Indices, weights: Vector) -> Any:
        model = self._template.clone()
        self._update(model, features, labels, weights)
        return model

    def _update(self, model: Any, features: Matrix, labels: Indices, weights: Vector) -> None:
        for row, label, weight in zip(features, labels.tolist(), weights.tolist(), strict=True):
            model.learn_one(self._row(model, row), label, **({"w": weight} if self.takes_weights else {}))

    def _probabilities(self, model: Any, features: Matrix, classes: int) -> Matrix:
        probabilities = np.zeros((len(features), classes))
        for place, row in enumerate(features):
            for label, probability in _predict_one(model, self._row(model, row)).items():
                probabilities[place, int(label)] = probability
        return probabilities


class PipelineLearner(RiverLearner):
    """A pipeline prepares the features itself, so it gets them as they came: by name, with text as text.

    One that takes only numbers gets each text as a feature "name=text" with the value 1.
    """

    _by_name = True

    def _weights_matter(self, estimator: Any) -> bool:
        # Made-up rows lack the names that the earlier steps may need.
        return RiverLearner(estimator._last_step, self._capacity, 0).takes_weights

    def _row(self, model: Any, row: Vector) -> Mapping[Any, Any]:
        features = self._decode(row)
        if model.takes_text:
            return features
        return dict((f"{n}={v}", 1.0) if isinstance(v, str) else (n, v) for n, v in features.items())

    def _train(self, features: Matrix, labels: Indices, weights: Vector) -> Any:
        def trained(takes_text: bool) -> Any:
            model = self._template.clone()
            model.takes_text = takes_text
            self._update(model, features, labels, weights)
            return model

        try:
            return trained(takes_text=True)
        except (TypeError, ValueError):
            return trained(takes_text=False)


def from_object(estimator: Any, capacity: int, seed: int) -> Adapter:
    is_pipeline = isinstance(estimator, compose.Pipeline)
    if not isinstance(estimator._last_step if is_pipeline else estimator, base.Classifier):
        raise TypeError("it is no classifier")
    return (PipelineLearner if is_pipeline else RiverLearner)(estimator, capacity, seed)


def _predict_one(model: Any, row: Mapping[Any, Any]) -> Any:
    """Probabilities by class; from a model that has none, its one vote."""
    try:
        return model.predict_proba_one(row)
    except NotImplementedError:
        return {model.predict_one(row): 1.0}


def _classifiers() -> list[type]:
    packages = [import_module(f"river.{name}") for name in PACKAGES]
    # Some releases list a name that they lack.
    members = [getattr(package, name, None) for package in packages for name in package.__all__]
    classes = [member for member in members if isinstance(member, type) and not isabstract(member)]
    return [member for member in classes if issubclass(member, base.Classifier)]


def _seeded(parameters: Any, seed: int) -> Any:
    """river's nested description of an estimator, with every open seed filled in."""
    if isinstance(parameters, tuple):
        return tuple(_seeded(part, seed) for part in parameters)
    if not isinstance(parameters, dict):
        return parameters
    return {
        name: seed if name == "seed" and value is None else _seeded(value, seed)
        for name, value in parameters.items()
    }
