"""river and scikit-activeml on the same terms: predict each row, then perhaps pay for its label."""

import hashlib
import json
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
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


def _last_label(table: Table, seed: int) -> Flags:
    """No model: it asks at even intervals, and repeats each answer until the next. The seed shifts them."""
    right, bought, answer = np.zeros(len(table.labels), bool), 0, None
    shift = 7 * seed % round(1 / SHARE)
    for case, label in enumerate(table.labels.tolist()):
        right[case] = answer == label
        if case < WARM_UP or _buys(max(case - shift, WARM_UP), bought, wanted=True):
            bought, answer = bought + 1, label
    return right


FOREST, NEIGHBOURS, LAST_LABEL = "scikit-activeml forest", "river neighbours", "last label"
PEERS: dict[str, Callable[[Table, int], Flags]] = {
    FOREST: _forest,
    "scikit-activeml Parzen": _parzen,
    NEIGHBOURS: partial(_river, _neighbours),
    "river forest": partial(_river, lambda seed: forest.ARFClassifier(seed=seed)),
    LAST_LABEL: _last_label,
}


class PeerRuns:
    """Runs the peers. They are slow, so a JSON file can keep each finished run for the next time.

    A stored run is used only for the same table contents, budget and library versions.
    Delete the file after changing how a peer is set up in this module.
    """

    def __init__(self, cache: Path | None = None) -> None:
        self._cache = cache
        self._runs = json.loads(cache.read_text()) if cache and cache.exists() else {}

    def right(self, peer: str, table: Table, seed: int) -> Flags:
        """Whether the peer predicted each row right."""
        key = f"{peer}, {table.name}, seed {seed}, {_fingerprint(table)}"
        if key not in self._runs:
            right = PEERS[peer](table, seed)
            self._runs[key] = {"accuracy": float(right.mean()), "right": np.packbits(right).tobytes().hex()}
            self._save()
        bits = np.frombuffer(bytes.fromhex(self._runs[key]["right"]), np.uint8)
        return np.unpackbits(bits, count=len(table.labels)).astype(bool)

    def _save(self) -> None:
        if self._cache:
            self._cache.parent.mkdir(parents=True, exist_ok=True)
            draft = self._cache.with_name(self._cache.name + ".new")
            draft.write_text(json.dumps(self._runs, indent=1))
            draft.replace(self._cache)  # An interrupted run leaves the old file whole.


def _fingerprint(table: Table) -> str:
    terms = SHARE, WARM_UP, *map(version, ("river", "scikit-activeml", "scikit-learn"))
    contents = table.features.tobytes() + table.labels.tobytes() + repr(terms).encode()
    return hashlib.sha256(contents).hexdigest()[:12]
