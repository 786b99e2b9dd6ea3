"""river and scikit-activeml on the same terms: predict each row, then perhaps pay for its label."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from river import active, forest, neighbors, preprocessing
from skactiveml.classifier import ParzenWindowClassifier
from skactiveml.stream.budgetmanager import SplitBudgetManager, VariableUncertaintyBudgetManager
from sklearn.ensemble import RandomForestClassifier

from benchmarks.tables import SHARE, WARM_UP, Flags, Table

MOST_UNSPENT = 10  # Beyond this the next label is bought for the peer, so that none starves itself.
AHEAD = 64  # Rows that a batch classifier predicts in one call.


def _buys(case: int, bought: int, wanted: bool) -> bool:
    credit = WARM_UP + SHARE * (case + 1) - bought
    return case < WARM_UP or credit >= (1 if wanted else 1 + MOST_UNSPENT)


def _river(make: Callable[[int], Any], table: Table, seed: int) -> Flags:
    model = make(seed)
    sampler: Any = active.EntropySampler(model, seed=seed)
    right, bought = np.zeros(len(table.labels), bool), 0
    for case, label in enumerate(table.labels.tolist()):
        row = dict(enumerate(table.features[case].tolist()))
        try:
            guess, wanted = sampler.predict_one(row)
        except (ValueError, ZeroDivisionError):  # Its entropy is undefined while it knows one class.
            guess, wanted = model.predict_one(row), True
        right[case] = guess == label
        if _buys(case, bought, wanted):
            sampler.learn_one(row, label)
            bought += 1
    return right


def _refitted(model: Any, manager: Any, table: Table) -> Flags:
    """A batch classifier on standardised features, fitted anew after each label."""
    features, labels = table.features, table.labels
    right = np.zeros(len(labels), bool)
    bought: list[int] = []
    forecasts: list[Any] = []
    mean = spread = features[0]
    for case in range(len(labels)):
        wanted = False
        if bought:
            forecasts = forecasts or list(
                model.predict_proba((features[case : case + AHEAD] - mean) / spread)
            )
            chances = forecasts.pop(0)
            right[case] = model.classes_[chances.argmax()] == labels[case]
            picks = manager.query_by_utility(1 - chances.max(keepdims=True))
            manager.update(features[case : case + 1], picks)
            wanted = len(picks) > 0
        if _buys(case, len(bought), wanted):
            bought.append(case)
            mean, spread = features[: case + 1].mean(0), features[: case + 1].std(0)
            spread, forecasts = np.where(spread > 1e-9, spread, np.inf), []
            with warnings.catch_warnings(action="ignore"):  # Of many classes among few labels.
                model.fit((features[bought] - mean) / spread, labels[bought])
    return right


def _forest(table: Table, seed: int) -> Flags:
    manager = SplitBudgetManager(budget=SHARE, random_state=seed)
    return _refitted(RandomForestClassifier(50, random_state=seed), manager, table)


def _parzen(table: Table, seed: int) -> Flags:
    width = {"gamma": 4 / table.features.shape[1]}
    model = ParzenWindowClassifier(classes=np.unique(table.labels), metric_dict=width, random_state=seed)
    return _refitted(model, VariableUncertaintyBudgetManager(budget=SHARE), table)


def _neighbours(seed: int) -> Any:
    search = neighbors.LazySearch(window_size=500)
    return preprocessing.StandardScaler() | neighbors.KNNClassifier(3, engine=search)


FOREST, NEIGHBOURS = "scikit-activeml forest", "river neighbours"
PEERS: dict[str, Callable[[Table, int], Flags]] = {
    FOREST: _forest,
    "scikit-activeml Parzen": _parzen,
    NEIGHBOURS: partial(_river, _neighbours),
    "river forest": partial(_river, lambda seed: forest.ARFClassifier(seed=seed)),
}
