"""How far old labels still hold: the concept may wander slowly, or break at once."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from stream_al.arrays import Indices, Matrix, Vector
from stream_al.learners.kernel.lessons import Lessons, cholesky, noise, one_hot
from stream_al.learners.kernel.record import probabilities

BREAK_SIZES = (0.3, 1.0, 5.0)
FADES = (0.5, 2.0, 6.0)  # Over the span of the labels held.
# The labels asked for are those that the model in use found hardest, which flatters any other model.
# So a change of concept must explain them better by this many nats, and some more for each label.
BREAK_PRICE, FADE_PRICE, LABEL_PRICE = 2.0, 3.0, 0.02
SUSPICION = 2.0
FEWEST_LABELS = 12
OLDEST = 30.0


@dataclass(frozen=True)
class Ageing:
    """A clock of change. Labels whose readings differ by d have exp(-d) of their similarity."""

    fade: float = 0.0  # For each case.
    breaks: tuple[tuple[int, float], ...] = ()  # The first case of a new concept, and the size of the step.

    def ages(self, numbers: Indices) -> Vector:
        """How far the clock has moved from each of these cases to the last of them."""
        last = numbers.max()
        ages: Vector = self.fade * (last - numbers)
        for first, size in self.breaks:
            ages += size * ((numbers < first) & (first <= last))
        return np.minimum(ages, OLDEST)

    def kinship(self, numbers: Indices) -> Matrix:
        ages = self.ages(numbers).astype(np.float32)
        kinship: Matrix = np.exp(-np.abs(ages[:, None] - ages))
        return kinship

    def eras(self, numbers: Indices) -> Indices:
        return np.searchsorted(sorted(first for first, _ in self.breaks), numbers, side="right")

    def revised(self, gram: Matrix, lessons: Lessons, prior: Matrix, change: tuple[float, int]) -> "Ageing":
        """The clock that best foretells each label from those before it. The lessons are in order of number."""
        numbers = lessons.numbers
        if len(numbers) < FEWEST_LABELS:
            return Ageing()
        targets = one_hot(lessons.labels, prior.shape[1])
        possible, variances = (targets + prior).any(0).astype(float), noise(lessons.weights)
        merits: dict[Ageing, float] = {}

        def merit(clock: Ageing) -> float:
            if clock not in merits:
                factor = cholesky(gram * clock.kinship(numbers), variances)
                errors = solve_triangular(factor, targets - prior, lower=True, check_finite=False)
                chances = probabilities(targets - errors * factor.diagonal()[:, None], possible, 4.0, 0.1)
                fit = np.log((chances * targets).sum(1)) @ np.minimum(lessons.weights, 1)
                merits[clock] = float(fit) - clock._price(numbers)
            return merits[clock]

        best = replace(self, breaks=tuple(step for step in self.breaks if step[0] > numbers[0]))
        if best.breaks:
            best = max(replace(best, breaks=best.breaks[:-1])._with_break(best.breaks[-1][0]), key=merit)
        if change[0] >= SUSPICION:
            best = max(best._with_break(change[1]), key=merit)
        best = replace(best, fade=0.0)
        for fade in FADES:
            faster = replace(best, fade=fade / max(float(np.ptp(numbers)), 1))
            if merit(faster) + (0 if best.fade else faster._price(numbers) - best._price(numbers)) <= merit(
                best
            ):
                break
            best = faster
        return max(replace(best, fade=0.0), best, key=merit)

    def _with_break(self, first: int) -> list["Ageing"]:
        return [self, *(replace(self, breaks=(*self.breaks, (first, size))) for size in BREAK_SIZES)]

    def _price(self, numbers: Indices) -> float:
        fading = FADE_PRICE + LABEL_PRICE * len(numbers) if self.fade else 0.0
        return fading + sum(
            BREAK_PRICE + LABEL_PRICE * min(int((numbers >= first).sum()), int((numbers < first).sum()))
            for first, _ in self.breaks
        )
