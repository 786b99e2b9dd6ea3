"""Joins the anomaly scores of a rare class and the learner's own view in one logistic model."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from stream_al.arrays import Matrix, Snapshot, Vector
from stream_al.rows.rare.anomaly_scores import ODD, AnomalyScores, Flags

# The prior of the weights: for the scores in their order, the learner's log-odds, and a constant.
WITHOUT_LABELS = np.array([0.0, 0.0, 0.0, 0.45, 0.45, 0.0, -3.8])
WITH_LABELS = np.array([1.05, 0.65, 0.5, 0.05, 0.1, 1.0, -6.1])
HALFWAY_LABELS = 1.5  # With this many labels of the rare class, the prior is halfway between the two.
SPREADS = np.array([0.3, 0.3, 0.3, 0.3, 0.3, 0.3, 0.4])
NEUTRAL = -3.0  # The learner's log-odds for a row that it knows nothing special of.
SUSPECT = 0.25  # An unlabelled row that is this likely to be rare is no example of the usual.
COMMON = (
    0.12,
    0.25,
)  # Between these shares of the stream, the class stops being rare and the learner takes over.


@dataclass(frozen=True)
class RareDetector:
    """`views` are the learner's probabilities of the rare class: 0 while it has no label of it."""

    anomaly_scores: AnomalyScores
    weights: Vector
    mixture_weight: float  # From 0 to 1: this model's share in the log-odds, against the learner's.

    @classmethod
    def fit(
        cls,
        features: Matrix,
        views: Vector,
        *,
        rare: Flags,
        labelled: Flags,
        stream: Flags,
        former: "RareDetector | None",
        random: np.random.Generator,
    ) -> "RareDetector":
        """`stream` marks an even sample of the stream. A labelled row's view is from before its label."""
        suspect = views > 0.5
        if former and rare.any():
            suspect |= former.judge(features, views)[0] > SUSPECT
        anomaly_scores, values = AnomalyScores.fit(
            features, rare, ~rare & (labelled | ~suspect), stream, random
        )
        mixture_weight = np.interp((views[stream] > 0.5).mean(), COMMON, (1, 0))
        return cls(
            anomaly_scores, _weights(_inputs(values, views)[labelled], rare[labelled]), float(mixture_weight)
        )

    def judge(self, features: Matrix, views: Vector) -> tuple[Vector, Vector]:
        """Each row's probability of being rare, and how odd it is, as a standard score."""
        values = self.anomaly_scores.of(features)
        log_odds = (_inputs(values, views) * self.weights).cumsum(1)[:, -1]  # Added in a fixed order.
        log_odds = self.mixture_weight * log_odds + (1 - self.mixture_weight) * logit(
            views.clip(1e-8, 1 - 1e-8)
        )
        return expit(log_odds), values[:, ODD].max(1)

    def snapshot(self) -> Snapshot:
        return {"signs": self.anomaly_scores.snapshot(), "weights": self.weights, "say": self.mixture_weight}

    @classmethod
    def restore(cls, saved: Snapshot) -> "RareDetector":
        return cls(AnomalyScores.restore(saved["signs"]), saved["weights"], saved["say"])


def _inputs(values: Matrix, views: Vector) -> Matrix:
    log_odds = np.where(views > 0, logit(views.clip(0.005, 0.995)) - NEUTRAL, 0)
    return np.column_stack([values, log_odds, np.ones(len(views))])


def _weights(inputs: Matrix, rare: Flags) -> Vector:
    """The most probable weights, by Newton's method. No score may count against the rare class."""
    prior: Vector = WITHOUT_LABELS + (WITH_LABELS - WITHOUT_LABELS) * rare.sum() / (
        rare.sum() + HALFWAY_LABELS
    )
    if rare.sum() == 1:  # Left out, the one rare row leaves nothing to judge it by.
        return prior
    weights = prior.copy()
    for _ in range(6):
        chances = expit(inputs @ weights)
        curvature = (inputs.T * np.maximum(chances * (1 - chances), 0.02)) @ inputs + np.diag(SPREADS**-2)
        weights -= np.linalg.solve(curvature, inputs.T @ (chances - rare) + (weights - prior) / SPREADS**2)
        weights[:-1] = weights[:-1].clip(0)
    return weights
