"""Automatic data enhancement, ADE (Zeng and Martinez 2001; Bachhuber 2020, algorithm 21)."""

import numpy as np

from stream_al.arrays import Indices, Matrix
from stream_al.learners.scaling import Scaling
from stream_al.offline.noisy_labels.pool import LabelPool
from stream_al.offline.noisy_labels.thesis.network import Network

MOST_UNITS = 10
MOST_ERAS, EPOCHS = 20, 50
NETWORK_RATE, LABEL_RATE = 0.01, 0.01
FIRST_BELIEF = 0.95
SETTLED = 1e-5


def correct(pool: LabelPool, random: np.random.Generator) -> Matrix:
    """Move soft labels towards a small network's predictions. Add units while the cost falls."""
    features = Scaling.of(pool.features).apply(pool.features).astype(np.float32)
    costs: list[float] = []
    best = pool.votes(pool.labels)
    for units in range(1, MOST_UNITS + 1):
        cost, beliefs = _enhance(pool, features, units, random)
        if cost < min(costs, default=np.inf):
            best = beliefs
        costs.append(cost)
        if len(costs) > 2 and costs[-3] < costs[-2] < costs[-1]:
            break
    return best


def _enhance(
    pool: LabelPool, features: Matrix, units: int, random: np.random.Generator
) -> tuple[float, Matrix]:
    network = Network((features.shape[1], units, pool.classes), "tanh", NETWORK_RATE, random)
    labels, weights = pool.labels, np.ones(len(features), np.float32)
    beliefs = np.where(pool.votes(labels), FIRST_BELIEF, (1 - FIRST_BELIEF) / (pool.classes - 1))
    rates = np.where(pool.trusted, 0, LABEL_RATE)[:, None]
    cost = np.inf
    for _ in range(MOST_ERAS):
        for _ in range(EPOCHS):
            beliefs += rates * (network.step(features, labels, weights) - beliefs)
            labels = beliefs.argmax(1)
        earlier, cost = cost, _cost(pool, network.predict(features), labels, units)
        if abs(cost - earlier) <= SETTLED:
            break
    return cost, beliefs


def _cost(pool: LabelPool, predicted: Matrix, labels: Indices, units: int) -> float:
    """The squared error, plus a price for hidden units and for shifting the classes' shares."""
    targets = pool.votes(labels)
    shifts = np.abs(targets.mean(0) - pool.votes(pool.labels).mean(0))
    price = 0.05 * (units - 1) + np.where(shifts < 0.05, 0.1, 1) @ shifts
    return float(((predicted - targets) ** 2).sum(1).mean() + (1 - 1 / pool.classes) * price)
