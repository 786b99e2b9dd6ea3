"""Sums over a run of cases, and the accuracy that they imply. docs/methods/estimate.md gives the method."""

import math
from enum import IntEnum

import numpy as np
from scipy.special import betaincinv, expit, logit

from stream_al.arrays import Matrix
from stream_al.messages import Estimate

# Cases are counted by confidence. The first band holds the null predictions, which are known to be wrong.
BAND_EDGES = (1e-9, 0.45, 0.6, 0.75, 0.88, 0.96)
# Each other band is there twice: cases with at least this chance of being asked are counted apart,
# so that their many answers do not speak for the cases that are seldom asked about.
HIGH_CHANCE = 0.1
BANDS = 2 * len(BAND_EDGES) + 1
UNKNOWN = Estimate(accuracy=0.5, low=0.0, high=1.0)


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
    density: Matrix = (1 + (offsets / spread) ** 2 / 3) ** -2
    density /= density.sum(0)
    return density


# In each band, the log-odds of being right are those of its confidence plus an offset. The offsets scatter
# around one that all bands share, so a band with few answers borrows from the others.
SHARED = np.linspace(-7.2, 3.6, 28)
OFFSETS = np.linspace(-8.8, 6, 38)
OVERCONFIDENT = 0.2  # The prior chance that the model's confidence is too high by any amount.
SHARED_PRIOR = (1 - OVERCONFIDENT) * _prior(SHARED, 0.7) + OVERCONFIDENT * (SHARED < 0) / (SHARED < 0).sum()
OFFSET_PRIOR = _prior(OFFSETS[:, None] - SHARED, 0.5)
POWERS = np.arange(3)[:, None, None]
RESOLVED_ANSWERS = 20  # The grid of offsets is too coarse for more answers in one band.
UNCOVERED_SPREAD = 0.3  # The standard deviation of the accuracy on cases that could not be asked about.
# A run without answers is normal up to this share of the cases. From twice that, it is wholly unchecked.
USUAL_GAP = 0.12
USUAL_SHORTFALL = 0.45  # The answers' weights add up to the unanswered cases only on average.
DESIGN_EFFECT = 1.05  # Mistakes come in bursts, which the bands do not see.


def empty() -> list[list[float]]:
    return [[0.0] * len(Sum) for _ in range(BANDS)]


def unchecked_share(sums: Matrix, longest_gap: int) -> float:
    """The share of the unanswered cases that no answer speaks for. `longest_gap` counts cases."""
    cases, _, _, answers, _, weight, *_ = sums[1:].sum(0).tolist()
    if (unknown := cases - answers) <= 0:
        return 0.0
    unrepresented = (max(1 - weight / unknown - USUAL_SHORTFALL, 0) / (1 - USUAL_SHORTFALL)) ** 2
    in_gap = longest_gap / unknown * min(longest_gap / sums[:, Sum.CASES].sum() / USUAL_GAP - 1, 1)
    return float(min(max(unrepresented, in_gap), 1))


def answer_worth(weight: Matrix, weight_squared: Matrix, unknown: Matrix) -> Matrix:
    """What turns weights into effective answers (Kish 1965): fewer, if they stand for only some cases."""
    worth: Matrix = (
        weight / np.maximum(weight_squared, 1e-9) * np.minimum(weight / np.maximum(unknown, 1e-9), 1)
    )
    return np.where(weight > 1e-6, worth, 0)


def accuracy(sums: Matrix, longest_gap: int = 0) -> Estimate:
    """Answered cases are counted exactly. The others are estimated from the weighted answers."""
    total, _, _, answers, right, *_ = sums.sum(0).tolist()
    if not total or answers < 1:
        return UNKNOWN
    cases, _, uncovered, answers, *_ = sums[1:].sum(0).tolist()
    right, unknown = min(max(right, 0), answers), cases - answers
    if unknown <= 0:
        return Estimate(accuracy=right / total, low=right / total, high=right / total)
    mean, variance = _share_right(sums[1:][sums[1:, Sum.CASES] > 0])
    variance += UNCOVERED_SPREAD**2 * min(max(uncovered / unknown, 0), 1) ** 3
    low, high = central_interval(np.array(mean), np.array(variance)).tolist()
    # The cases that no answer speaks for may be all wrong or all right. At most half are expected right.
    unchecked = unchecked_share(sums, longest_gap)
    mean, low, high = (
        mean + unchecked * min(0.5 - mean, 0),
        low - unchecked * low,
        high + unchecked * (1 - high),
    )
    # Whole cases are right or wrong, which matters while there are few.
    low, high = math.floor(low * unknown) + right, math.ceil(high * unknown) + right
    expected = mean * unknown + right
    return Estimate(
        accuracy=expected / total, low=min(low, expected) / total, high=min(max(high, expected) / total, 1)
    )


def central_interval(mean: Matrix, variance: Matrix) -> Matrix:
    """The central 90% of beta distributions. Low and high are a new last axis."""
    mean = np.minimum(np.maximum(mean, 1e-9), 1 - 1e-9)[..., None]
    size = np.maximum(mean * (1 - mean) / (variance[..., None] + 1e-18) - 1, 1)
    ends: Matrix = betaincinv(mean * size, (1 - mean) * size, (0.05, 0.95))
    return ends


def _share_right(bands: Matrix) -> tuple[float, float]:
    """The mean and the variance of the share of the unanswered cases that were predicted right."""
    cases, confidence, _, answers, _, weight, weight_right, weight_squared = bands.T[..., None]
    unknown = np.maximum(cases - answers, 0)
    size = weight * answer_worth(weight, weight_squared, unknown)
    share = np.minimum(np.maximum(weight_right / np.maximum(weight, 1e-9), 0), 1)
    resolved = RESOLVED_ANSWERS / np.maximum(size, RESOLVED_ANSWERS)
    log_odds = logit(np.minimum(np.maximum(confidence / cases, 0.03), 0.98)) + OFFSETS
    chances = expit(log_odds)
    likelihood = np.exp(size * resolved * (np.log(chances) - (1 - share) * log_odds))
    evidence, firsts, seconds = (likelihood * chances**POWERS) @ OFFSET_PRIOR
    beliefs = SHARED_PRIOR * evidence.prod(0)
    beliefs /= beliefs.sum()
    means = firsts / evidence
    variances = resolved * (seconds / evidence - means * means)
    means = share + resolved * (means - share)  # The answers beyond the resolved ones count in full.

    counts = (unknown * means).sum(0)
    scatter = (unknown * (unknown * variances + means * (1 - means) - variances)).sum(0)
    expected, total = beliefs @ counts, unknown.sum()
    return float(expected / total), float(
        DESIGN_EFFECT * beliefs @ (scatter + (counts - expected) ** 2) / total**2
    )
