"""A network that learns how much each label counts (Bachhuber 2020, sections 3.4 and 5.3.1)."""

import numpy as np

from stream_al.arrays import Matrix, Vector
from stream_al.errors import StreamALError
from stream_al.learners.scaling import Scaling
from stream_al.offline.noisy_labels.pool import LabelPool
from stream_al.offline.noisy_labels.thesis.network import Adam, Network

HIDDEN_UNITS = 100
STEPS = 4000
NETWORK_RATE, WEIGHT_RATE = 1e-4, 5e-4
REWARD = 0.5  # λ₁: a label whose loss stays above this loses its weight.
PENALTY = 1e-4  # λ₂


class AdaptiveWeightMLP:
    """Minimises Σ w·loss − λ₁Σw + λ₂‖θ‖² by turns in θ and in w. A trusted row's weight stays 1."""

    def __init__(self, pool: LabelPool, random: np.random.Generator) -> None:
        self.weights = np.ones(len(pool.labels), np.float32)
        self._pool, self._scaling = pool, Scaling.of(pool.features)
        self._features = self._scaled(pool.features)
        shape = pool.features.shape[1], HIDDEN_UNITS, pool.classes
        self._network = Network(shape, "relu", NETWORK_RATE, random)
        self._optimiser = Adam(self.weights, WEIGHT_RATE)

    def train(self, steps: int) -> None:
        labels, rows = self._pool.labels, np.arange(len(self.weights))
        for _ in range(steps):
            chances = self._network.step(self._features, labels, self.weights, PENALTY)[rows, labels]
            self._optimiser.step(weight_gradient(chances) * ~self._pool.trusted)
            np.clip(self.weights, 0, 1, out=self.weights)
            if not self.weights.any():
                raise StreamALError("every label's weight fell to 0: the features do not predict the labels")

    def predict(self, features: Matrix) -> Matrix:
        return self._network.predict(self._scaled(features))

    def _scaled(self, features: Matrix) -> Matrix:
        return self._scaling.apply(features).astype(np.float32)


def weight_gradient(chances: Vector) -> Vector:
    """From the probability that the network gives each row's label."""
    gradient: Vector = -np.log(np.maximum(chances, 1e-30)) - REWARD
    return gradient


def correct(pool: LabelPool, random: np.random.Generator) -> Matrix:
    model = AdaptiveWeightMLP(pool, random)
    model.train(STEPS)
    return model.predict(pool.features)
