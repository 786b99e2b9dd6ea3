"""Lowers the weight of old labels after concept drift, which is gradual (a fade) or abrupt (a break)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from stream_al.arrays import Indices, Matrix, Snapshot, Vector
from stream_al.learners.kernel.prequential import ConceptChange, probabilities
from stream_al.learners.kernel.training_set import TrainingSet, cholesky, median, noise, one_hot

BREAK_SIZES = (0.7, 5.0)
FADES = (0.5, 2.0, 6.0)  # Over the span of the labels held.
# Several are tried, or forgetting could win just by making the scores less confident.
SHARPNESSES = np.array([1.5, 3.0, 6.0])[:, None, None]
# What the previous label adds to its class's score. Without it, states that last would look like drift.
REPEATS = (0.0, 0.4, 1.0)
# Labels were requested where the current model was least sure, which favours any other model.
# So a change of concept must explain them better by this many nats, and by some more for each label.
BREAK_PRICE, FADE_PRICE, CONFIRMATION_PRICE, LABEL_PRICE = 3.0, 3.0, -0.5, 0.025
PARTIAL_BREAK_PRICE = 2.0  # Extra cost for a break that is small, and for one that affects only some classes.
CONFIRMATION_LABELS = 40  # After this many more labels, a break can no longer be undone.
FEWEST_LABELS = 12
MOST_BREAKS = 16
OLDEST = 30.0


class Break(NamedTuple):
    first: int  # The first case after the change.
    noticed: int  # The case at which the alarm came.
    size: float
    classes: tuple[int, ...]  # The classes whose earlier labels it ages. Empty for all.

    @property
    def partial_count(self) -> int:
        return bool(self.classes) + (self.size < max(BREAK_SIZES))

    def outdates(self, training: TrainingSet) -> NDArray[np.bool_]:
        earlier = training.numbers < self.first
        return earlier & (training.labels[:, None] == self.classes).any(1) if self.classes else earlier


@dataclass(frozen=True)
class Forgetting:
    """Gives each label an age. Two labels whose ages differ by d keep exp(-d) of their similarity."""

    fade: float = 0.0  # The age added per case.
    breaks: tuple[Break, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.fade or self.breaks)

    def ages(self, training: TrainingSet) -> Vector:
        if not self:
            return np.zeros(len(training.numbers))
        ages: Vector = self.fade * (training.numbers.max() - training.numbers)
        for step in self.breaks:
            ages += step.size * step.outdates(training)
        return np.minimum(ages, OLDEST)

    def age_similarity(self, training: TrainingSet) -> Matrix:
        if not self:
            return np.ones((1, 1), np.float32)
        ages = self.ages(training).astype(np.float32)
        age_similarity: Matrix = np.exp(-np.abs(ages[:, None] - ages))
        return age_similarity

    def eras(self, training: TrainingSet) -> Indices:
        """For each label, the number of breaks that have outdated it."""
        eras = np.zeros(len(training.labels), np.intp)
        for step in self.breaks:
            eras += step.outdates(training)
        return eras

    def revised(
        self, gram: Matrix, training: TrainingSet, prior: Matrix, change: ConceptChange | None
    ) -> "Forgetting":
        """The one that best predicts each label from the earlier ones. `training` is in case order."""
        numbers = training.numbers
        if len(numbers) < FEWEST_LABELS:
            return Forgetting()
        fits, classes = _judge(gram, training, prior), len(np.unique(training.labels))

        def best_break(
            before: Forgetting, step: Break, counted: NDArray[np.bool_], price: float
        ) -> Forgetting:
            def broken(step: Break) -> Forgetting:
                return replace(before, breaks=(*before.breaks, step))

            # Where most classes have changed, the rest probably have too.
            choices = sorted({(), step.classes if 2 * len(step.classes) <= classes else ()})
            steps = [step._replace(size=size, classes=some) for some in choices for size in BREAK_SIZES]
            best = broken(
                max(
                    steps,
                    key=lambda step: fits(broken(step)) @ counted - PARTIAL_BREAK_PRICE * step.partial_count,
                )
            )
            return best if (fits(best) - fits(before)) @ counted > price else before

        breaks = tuple(step for step in self.breaks if step.outdates(training).any())[-MOST_BREAKS:]
        best = replace(self, breaks=breaks)
        if breaks and 0 < (later := numbers > breaks[-1].noticed).sum() <= CONFIRMATION_LABELS:
            # The labels that raised the alarm may have been chance, so only later ones can confirm it.
            best = best_break(
                replace(self, breaks=breaks[:-1]),
                breaks[-1],
                later,
                CONFIRMATION_PRICE + LABEL_PRICE * later.sum(),
            )
        if change:
            step = Break(change.first, int(numbers[-1]), 0.0, change.classes)
            best = best_break(best, step, numbers >= change.first, BREAK_PRICE)
        steady = best = replace(best, fade=0.0)
        for fade in FADES:
            faster = replace(best, fade=fade / max(float(np.ptp(numbers)), 1))
            if fits(faster).sum() <= fits(best).sum():
                break
            best = faster
        return best if (fits(best) - fits(steady)).sum() > FADE_PRICE + LABEL_PRICE * len(numbers) else steady

    def snapshot(self) -> Snapshot:
        return {"fade": self.fade, "breaks": [[*step[:-1], list(step.classes)] for step in self.breaks]}

    @classmethod
    def restore(cls, saved: Snapshot) -> "Forgetting":
        steps = (Break(first, noticed, size, tuple(some)) for first, noticed, size, some in saved["breaks"])
        return cls(saved["fade"], tuple(steps))


def _judge(gram: Matrix, training: TrainingSet, prior: Matrix) -> Callable[[Forgetting], Vector]:
    """The log-likelihood of each label given the earlier ones, all from one Cholesky factor."""
    targets = one_hot(training.labels, prior.shape[1])
    possible, variances = (targets + prior).any(0).astype(float), noise(training.weights)
    repeats = np.array(REPEATS)[:, None, None, None] * np.roll(targets.T, 1, axis=1).copy()
    each = np.arange(len(targets))

    @cache
    def fit(forgetting: Forgetting) -> Vector:
        factor = cholesky(gram * forgetting.age_similarity(training), variances)
        errors = lapack.dtrtrs(factor, targets - prior, lower=True)[0]
        spreads = factor.diagonal()[:, None]
        # Just after a break the variance is high, so shrink the scores there.
        scores = (targets - errors * spreads) * (median(spreads) / spreads) ** 2
        chances = probabilities(scores.T + repeats, possible[:, None], SHARPNESSES, 0.1, axis=-2)
        fits = np.log(chances[..., training.labels, each]).reshape(-1, len(each))
        fits *= np.minimum(training.weights, 1)
        best: Vector = fits[fits.sum(1).argmax()]
        return best

    return fit
