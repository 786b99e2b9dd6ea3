"""Gaussian-process regression on one-hot labels, for a fixed kernel (Rasmussen and Williams 2006)."""

import numpy as np
from scipy.linalg import blas

from stream_al.arrays import Indices, Matrix, Vector
from stream_al.learners.kernel.ageing import Ageing
from stream_al.learners.kernel.exact import as_factor
from stream_al.learners.kernel.kernel import SELF, Kernel, Places
from stream_al.learners.kernel.training_set import NOISE, TrainingSet, invert, one_hot

WEAKEST_HINT = 0.1
PAIRS = 2**16  # Similarities worked out at a time, so that they stay in the processor's cache.


class Posterior:
    """Scores are for the concept as it is at the latest label. A rule's hint is the prior mean."""

    def __init__(
        self, kernel: Kernel, ageing: Ageing, places: Places, training: TrainingSet, noise: Vector
    ) -> None:
        self.kernel, self.ageing, self.training = kernel, ageing, training
        self.places = places
        self.inverse = invert(self.similarities(self.places) * ageing.age_similarity(training), noise)
        self._solve()

    def similarities(self, places: Places) -> Matrix:
        return self.kernel.between(places, self.places)

    def scores(self, similarities: Matrix, hints: Indices, classes: int) -> Matrix:
        return self._with_prior(similarities.astype(np.float64) @ self._factor, hints, classes)

    def judge(self, places: Places, hints: Indices, classes: int) -> tuple[Matrix, Vector]:
        """Each row's scores, and the standard deviation that its most similar label alone would leave."""
        count, step = len(hints), 1 + PAIRS // len(self.dual)
        votes, nearest = np.empty((count, self.dual.shape[1])), np.empty(count, np.float32)
        for start in range(0, count, step):
            part = slice(start, start + step)
            similarities = self.similarities(places[part] if count > step else places)
            votes[part] = similarities.astype(np.float64) @ self._factor
            if self.ageing:
                similarities *= self.freshness.astype(np.float32)
            nearest[part] = similarities.max(1)
        return self._with_prior(votes, hints, classes), np.sqrt(SELF - nearest * nearest / (SELF + NOISE))

    def _with_prior(self, votes: Matrix, hints: Indices, classes: int) -> Matrix:
        scores = self.prior(hints, classes) if self.trust else np.zeros((len(hints), classes))
        scores[:, : votes.shape[1]] += votes[:, :classes]
        return scores

    def prior(self, hints: Indices, classes: int) -> Matrix:
        return self.trust * one_hot(hints, classes)

    def possible(self, hints: Indices, classes: int) -> Matrix:
        """1 for each class that has a label or is the row's hint."""
        labelled = np.zeros(classes)
        labelled[: len(self._labelled)] = self._labelled[:classes]
        return np.maximum(labelled, one_hot(hints, classes)) if self.trust else labelled

    def add(self, place: Places, similarities: Vector, added: TrainingSet, noise: float) -> None:
        """Add one label, by extending the inverse with one row and column."""
        self.places, self.training = self.places + place, self.training + added
        column: Vector = similarities.astype(np.float64)
        if self.ageing:
            ages = self.ageing.ages(self.training)
            column *= np.exp(-np.abs(ages[:-1] - ages[-1]))
        border = np.append(self.inverse @ column, -1)
        inverse = np.zeros((len(border), len(border)))
        inverse[:-1, :-1] = self.inverse
        variance = max(SELF - column @ border[:-1], 0) + noise
        self.inverse = blas.dger(1 / variance, border, border, a=inverse.T, overwrite_a=True).T
        self._solve()

    def covariance(self, some: Places, others: Places) -> tuple[Matrix, Vector]:
        """The posterior covariance of two sets of cases, and the posterior variance of the first set."""
        links = self.similarities(some) * self.freshness
        solved = links @ self.inverse
        other_links = links if others is some else self.similarities(others) * self.freshness
        covariance = self.kernel.between(some, others) - solved @ other_links.T
        return covariance, np.maximum(SELF - (solved * links).sum(1), 0)

    def left_out(self) -> Matrix:
        """Each label's scores from all the others."""
        return (
            one_hot(self.training.labels, self.dual.shape[1]) - self.dual / self.inverse.diagonal()[:, None]
        )

    def _solve(self) -> None:
        training, classes = self.training, self.training.classes
        targets = one_hot(training.labels, classes)
        self._labelled = targets.max(0)
        self.dual = self.inverse @ targets
        self.trust = 0.0
        if hinted := int((training.hints >= 0).sum()):
            # The strength with the least leave-one-out error, shrunk towards the share of right hints.
            hint_dual = self.inverse @ one_hot(training.hints, classes)
            hint_errors = hint_dual / self.inverse.diagonal()[:, None] ** 2
            held = (training.hints == training.labels).sum() / hinted
            trust = ((hint_errors * self.dual).sum() + held) / ((hint_errors * hint_dual).sum() + 1)
            self.trust = min(float(trust), 1.0) if trust >= WEAKEST_HINT else 0.0
            self.dual -= self.trust * hint_dual
        self.freshness = np.exp(-self.ageing.ages(training))
        self._factor = as_factor(self.dual * self.freshness[:, None])
