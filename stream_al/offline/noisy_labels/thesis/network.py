"""A network with one hidden layer, whose labels and sample weights may change at every step."""

from typing import Literal

import numpy as np

from stream_al.arrays import Indices, Matrix, Vector


class Adam:
    """Moves one array in place (Kingma and Ba 2015)."""

    def __init__(self, values: Matrix, rate: float) -> None:
        self._values, self._rate, self._steps = values, rate, 0
        self._mean, self._square = np.zeros_like(values), np.zeros_like(values)

    def step(self, gradient: Matrix) -> None:
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.001 * (gradient * gradient - self._square)
        size = np.sqrt(self._square / (1 - 0.999**self._steps)) + 1e-8
        self._values -= self._rate / (1 - 0.9**self._steps) * self._mean / size


class Network:
    """Softmax outputs, trained on all rows at once by cross-entropy."""

    def __init__(
        self,
        shape: tuple[int, int, int],  # Inputs, hidden units and classes.
        activation: Literal["tanh", "relu"],
        rate: float,
        random: np.random.Generator,
    ) -> None:
        def glorot(inputs: int, outputs: int) -> Matrix:
            bound = np.sqrt(6 / (inputs + outputs))
            return random.uniform(-bound, bound, (inputs, outputs)).astype(np.float32)

        self._activation = activation
        self._inner, self._outer = glorot(*shape[:2]), glorot(*shape[1:])
        self._inner_bias, self._outer_bias = np.zeros(shape[1], np.float32), np.zeros(shape[2], np.float32)
        self._optimisers = [
            Adam(values, rate) for values in (self._inner, self._inner_bias, self._outer, self._outer_bias)
        ]

    def predict(self, features: Matrix) -> Matrix:
        return self._forward(features)[1]

    def step(self, features: Matrix, labels: Indices, weights: Vector, penalty: float = 0.0) -> Matrix:
        """Lower Σ weight·loss + penalty·‖θ‖². Returns the probabilities from before the step."""
        hidden, probabilities = self._forward(features)
        errors = probabilities.copy()
        errors[np.arange(len(labels)), labels] -= 1
        errors *= weights[:, None]
        back = errors @ self._outer.T
        back *= 1 - hidden * hidden if self._activation == "tanh" else hidden > 0
        ones = np.ones(len(labels), np.float32)  # A product is several times quicker than `sum` here.
        gradients = (
            features.T @ back + 2 * penalty * self._inner,
            ones @ back,
            hidden.T @ errors + 2 * penalty * self._outer,
            ones @ errors,
        )
        for optimiser, gradient in zip(self._optimisers, gradients, strict=True):
            optimiser.step(gradient)
        return probabilities

    def _forward(self, features: Matrix) -> tuple[Matrix, Matrix]:
        hidden = features @ self._inner
        hidden += self._inner_bias
        hidden = np.tanh(hidden) if self._activation == "tanh" else np.maximum(hidden, 0, out=hidden)
        # One row a class, as numpy is slow along a short last axis.
        scores = self._outer.T @ hidden.T + self._outer_bias[:, None]
        odds = np.exp(scores - scores.max(0))
        return hidden, (odds / odds.sum(0)).T
