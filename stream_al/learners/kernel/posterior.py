"""Gaussian-process regression on one-hot labels, for a fixed kernel (Rasmussen and Williams 2006)."""

import numpy as np
from scipy.linalg import blas

from stream_al.arrays import Indices, Matrix, Vector
from stream_al.learners.kernel.exact import as_factor
from stream_al.learners.kernel.forgetting import Forgetting
from stream_al.learners.kernel.kernel import SELF, Embeddings, Kernel
from stream_al.learners.kernel.training_set import NOISE, TrainingSet, invert, one_hot

WEAKEST_HINT = 0.1
PAIRS = 2**16  # Similarities worked out at a time, so that they stay in the processor's cache.
_LAST = np.array([-1.0])


class Posterior:
    """Scores are for the concept as it is at the latest label. A rule's hint is the prior mean."""

    def __init__(
        self,
        kernel: Kernel,
        forgetting: Forgetting,
        embeddings: Embeddings,
        training: TrainingSet,
        noise: Vector,
    ) -> None:
        self.kernel, self.forgetting, self.training = kernel, forgetting, training
        self.embeddings = embeddings
        self.inverse = invert(self.similarities(self.embeddings) * forgetting.age_similarity(training), noise)
        self._solve()

    def similarities(self, embeddings: Embeddings) -> Matrix:
        return self.kernel.between(embeddings, self.embeddings)

    def scores(self, similarities: Matrix, hints: Indices, classes: int) -> Matrix:
        votes: Matrix = similarities.astype(np.float64).dot(self._factor)
        if not self.trust and votes.shape[1] == classes:
            return votes
        scores = self.prior(hints, classes)
        scores[:, : votes.shape[1]] += votes[:, :classes]
        return scores

    def judge(self, embeddings: Embeddings, hints: Indices, classes: int) -> tuple[Matrix, Vector]:
        """Each row's scores, and the standard deviation that its most similar label alone would leave."""
        if len(hints) > (step := 1 + PAIRS // len(self.dual)):
            parts = (slice(start, start + step) for start in range(0, len(hints), step))
            scores, spreads = zip(*(self.judge(embeddings[p], hints[p], classes) for p in parts), strict=True)
            return np.concatenate(scores), np.concatenate(spreads)
        similarities = self.similarities(embeddings)
        own = self.scores(similarities, hints, classes)
        if self.forgetting:
            similarities *= self.freshness.astype(np.float32)
        nearest = np.maximum.reduce(similarities, 1)
        return own, np.sqrt(SELF - nearest * nearest / (SELF + NOISE))

    def prior(self, hints: Indices, classes: int) -> Matrix:
        return self.trust * one_hot(hints, classes)

    def possible(self, hints: Indices, classes: int) -> Matrix:
        """1 for each class that has a label or is the row's hint."""
        if len(labelled := self._labelled) != classes:
            labelled = np.append(labelled, np.zeros(classes))[:classes]
        return np.maximum(labelled, one_hot(hints, classes)) if self.trust else labelled

    def add(self, embedding: Embeddings, similarities: Vector, added: TrainingSet, noise: float) -> None:
        """Add one label, by extending the inverse with one row and column."""
        self.embeddings, self.training = self.embeddings + embedding, self.training + added
        column: Vector = similarities.astype(np.float64)
        if self.forgetting:
            ages = self.forgetting.ages(self.training)
            column *= np.exp(-np.abs(ages[:-1] - ages[-1]))
        border = np.concatenate([self.inverse.dot(column), _LAST])
        inverse = np.zeros((len(border), len(border)))
        inverse[:-1, :-1] = self.inverse
        variance = max(SELF - column.dot(border[:-1]), 0) + noise
        self.inverse = blas.dger(1 / variance, border, border, a=inverse.T, overwrite_a=True).T
        self._solve()

    def covariance(self, some: Embeddings, others: Embeddings) -> tuple[Matrix, Vector]:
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
        self._labelled = np.minimum(np.bincount(training.labels, minlength=classes), 1.0)
        self.dual: Matrix = self.inverse.dot(targets)
        self.trust = 0.0
        if hinted := np.count_nonzero(training.hints >= 0):
            # The strength with the least leave-one-out error, shrunk towards the share of right hints.
            hint_dual = self.inverse @ one_hot(training.hints, classes)
            hint_errors = hint_dual / self.inverse.diagonal()[:, None] ** 2
            held = (training.hints == training.labels).sum() / hinted
            trust = ((hint_errors * self.dual).sum() + held) / ((hint_errors * hint_dual).sum() + 1)
            self.trust = min(float(trust), 1.0) if trust >= WEAKEST_HINT else 0.0
            self.dual -= self.trust * hint_dual
        self.freshness = np.exp(-self.forgetting.ages(training))
        self._factor = as_factor(self.dual * self.freshness[:, None])
