"""Statistics of learning curves, against a baseline that met the same splits (Krempl 2024)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import wilcoxon

from stream_al.arrays import Matrix, Vector
from stream_al.offline.studies.trials import Curve

TARGET = 0.99  # Of the baseline's final mean accuracy.


@dataclass(frozen=True, kw_only=True)
class CurveSummary:
    """One strategy over all repeats. The lists have one entry for each step."""

    area: float  # Under the curve, over the range of the steps: the mean accuracy along the way.
    aulc: float  # That area less the baseline's.
    median_difference: float  # Of the areas, repeat by repeat.
    p_value: float
    dur: float | None  # Labels to reach the target, over the baseline's. None if it is never reached.
    labels: list[float]
    mean: list[float]
    lower_quartile: list[float]
    median: list[float]
    upper_quartile: list[float]


def summarise(curves: Sequence[Curve], baseline: Sequence[Curve]) -> CurveSummary:
    """The two hold one curve for each repeat, in the same order."""
    differences = areas(curves) - areas(baseline)
    target = TARGET * float(_accuracies(baseline)[:, -1].mean())
    needed, usual = labels_to_reach(curves, target), labels_to_reach(baseline, target)
    lower, median, upper = np.quantile(_accuracies(curves), [0.25, 0.5, 0.75], axis=0).tolist()
    return CurveSummary(
        area=float(areas(curves).mean()),
        aulc=float(differences.mean()),
        median_difference=float(np.median(differences)),
        p_value=p_value(differences),
        dur=needed / usual if needed is not None and usual else None,
        labels=_mean_labels(curves).tolist(),
        mean=_accuracies(curves).mean(axis=0).tolist(),
        lower_quartile=lower,
        median=median,
        upper_quartile=upper,
    )


def areas(curves: Sequence[Curve]) -> Vector:
    steps = curves[0].steps
    return np.asarray(np.trapezoid(_accuracies(curves), steps) / (steps[-1] - steps[0]))


def labels_to_reach(curves: Sequence[Curve], target: float) -> float | None:
    """The labels spent when the mean curve first reaches the target."""
    reached = _accuracies(curves).mean(axis=0) >= target
    return float(_mean_labels(curves)[reached.argmax()]) if reached.any() else None


def p_value(differences: Vector) -> float:
    """Wilcoxon's two-sided signed-rank test, on one difference for each repeat."""
    differences = differences.round(12)  # Equal areas can differ in their last bits.
    return float(wilcoxon(differences).pvalue) if differences.any() else 1.0


def _accuracies(curves: Sequence[Curve]) -> Matrix:
    return np.array([curve.accuracy for curve in curves])


def _mean_labels(curves: Sequence[Curve]) -> Vector:
    return np.asarray(np.mean([curve.labels for curve in curves], axis=0))
