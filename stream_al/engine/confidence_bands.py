"""Sums over a run of cases, and the accuracy that they imply. docs/learning.md gives the method."""

from enum import IntEnum

import numpy as np
from scipy.special import betaincinv, expit, logit

from stream_al.arrays import Matrix
from stream_al.messages import Estimate

# Cases are counted by confidence. The first band holds the null predictions, which are known to be wrong.
BAND_EDGES = (1e-9, 0.45, 0.6, 0.75, 0.88, 0.96)


class Sum(IntEnum):
    CASES = 0
    CONFIDENCE = 1
    UNCOVERED = 2  # Cases that could not be asked about, and those that unanswered requests represent.
    ANSWERS = 3
    RIGHT = 4
    WEIGHT = 5
    WEIGHT_RIGHT = 6
    WEIGHT_SQUARED = 7


def _prior(offsets: Matrix, spread: float) -> Matrix:
    """Student's t with 3 degrees of freedom: most models are nearly calibrated, and some far from it."""
    return (1 + (offsets / spread) ** 2 / 3) ** -2


# In each band, the log-odds of being right are those of its confidence plus an offset. The offsets scatter
# around one that all bands share, so a band with few answers borrows from the others.
SHARED = np.linspace(-4, 4, 33)
OFFSETS = np.linspace(-8, 8, 161)
SHARED_PRIOR = _prior(SHARED, 0.7)
OFFSET_PRIOR = _prior(OFFSETS[:, None] - SHARED, 0.5)
UNCOVERED_SPREAD = 0.3  # The standard deviation of the accuracy on cases that nothing is known of.
DESIGN_EFFECT = 1.3  # Mistakes come in bursts, which the bands do not see.


def empty() -> list[list[float]]:
    return [[0.0] * len(Sum) for _ in range(len(BAND_EDGES) + 1)]


def accuracy(sums: Matrix) -> Estimate:
    """Answered cases are counted exactly. The others are estimated from the weighted answers."""
    total = sums[:, Sum.CASES].sum()
    if not total:
        return Estimate(accuracy=0.5, low=0.0, high=1.0)
    cases, confidence, uncovered, answers, right, weight, weight_right, weight_squared = sums[1:].T[..., None]
    # Each band's answers count as its effective sample size (Kish 1965) at the weighted share of right ones.
    worth = np.where(answers > 0, weight / np.maximum(weight_squared, 1e-12), 0)
    chances = expit(logit((confidence / np.maximum(cases, 1)).clip(0.03, 0.98)) + OFFSETS)
    fits = worth * (weight_right * np.log(chances) + (weight - weight_right) * np.log1p(-chances))
    likelihood = np.exp(fits - fits.max(1, keepdims=True))
    evidence = likelihood @ OFFSET_PRIOR
    beliefs = SHARED_PRIOR * (evidence / OFFSET_PRIOR.sum(0)).prod(0)
    beliefs /= beliefs.sum()
    means, squares = ((likelihood * chances**power) @ OFFSET_PRIOR / evidence for power in (1, 2))

    unknown = np.maximum(cases - answers, 0)
    counts = (unknown * means).sum(0)
    scatter = (unknown**2 * (squares - means**2) + unknown * (means - squares)).sum(0)
    expected = beliefs @ counts
    variance = DESIGN_EFFECT * beliefs @ (scatter + (counts - expected) ** 2) / total**2
    variance += UNCOVERED_SPREAD**2 * min(max(uncovered.sum() / total, 0), 1) ** 3
    known = right.sum() / total
    return _interval(known + expected / total, variance, known, known + unknown.sum() / total)


def _interval(mean: float, variance: float, least: float, most: float) -> Estimate:
    """The central 90% of a beta distribution between the lowest and highest possible accuracy."""
    room = most - least
    if room <= 0:
        return Estimate(accuracy=float(least), low=float(least), high=float(least))
    share = min(max((mean - least) / room, 1e-6), 1 - 1e-6)
    size = max(share * (1 - share) * room**2 / variance - 1, 1)
    low, high = least + room * betaincinv(share * size, (1 - share) * size, [0.05, 0.95])
    return Estimate(accuracy=float(mean), low=float(min(low, mean)), high=float(min(max(high, mean), 1)))
