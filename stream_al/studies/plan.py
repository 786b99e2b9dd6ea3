"""The cheapest share of a shift's cases to label (Bachhuber 2020, 5.2)."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import Field

from stream_al.arrays import Vector
from stream_al.config import Budget, StreamSettings
from stream_al.errors import StreamALError
from stream_al.selection.pool import DEFAULT_SHIFT_STRATEGY
from stream_al.selection.pool.names import parse
from stream_al.studies.dataset import Dataset
from stream_al.studies.engine_run import EngineRun, in_shifts
from stream_al.studies.trials import (
    MakeLearner,
    OnProgress,
    StudySettings,
    learner_of,
    repeat,
    trial_seeds,
)

log = logging.getLogger(__name__)

SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)


class PlanSettings(StudySettings):
    label_cost: float = Field(default=1, ge=0, le=1e12)
    """what one label costs, in any unit"""
    error_cost: float = Field(default=9, ge=0, le=1e12)
    """what one wrong diagnosis costs, in the same unit"""
    shift_size: int = Field(default=10, ge=2, le=2000)
    """cases in a shift"""
    shifts: int = Field(default=20, ge=2, le=1000)
    """how many shifts the costs are summed over"""
    strategy: str = DEFAULT_SHIFT_STRATEGY
    """the pool strategy that picks a shift's cases"""


@dataclass(frozen=True, kw_only=True)
class Option:
    """One share labelled. Costs are means over the repeats, summed over the shifts."""

    share: float
    labels_per_shift: int
    cost: float
    label_cost: float
    error_cost: float
    excess_error: float  # The standard error of this cost less the cheapest option's.
    accuracy: list[float]  # After each shift.
    centre_of_mass: tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Plan:
    budget: str  # As `--budget` takes it.
    share: float
    label_cost: float
    error_cost: float
    shift_size: int
    shifts: int
    strategy: str
    learner: str
    repeats: int
    seed: int
    cases: int
    options: list[Option]


def shift_cost(labels: float, accuracy: Vector, size: int, label_cost: float, error_cost: float) -> Vector:
    """Of a shift of `size` cases, for each accuracy that the model may have before it."""
    return label_cost * labels + error_cost * (1 - accuracy) * size


def centre_of_mass(accuracies: Vector) -> tuple[float, float]:
    """Of the area under a curve over shifts 1, 2, ...: a quick learner's is far left and high."""
    total = float(accuracies.sum()) or 1.0
    shifts = np.arange(1, len(accuracies) + 1)
    return float(shifts @ accuracies) / total, float(accuracies @ accuracies) / (2 * total)


def shift_trial(
    data: Dataset, study: PlanSettings, settings: StreamSettings, make: MakeLearner, count: int, seed: int
) -> Vector:
    """Held-out accuracy after each shift. The first is labelled whole, and `count` cases of each other."""
    order = np.random.default_rng(seed).permutation(len(data))
    size, played = study.shift_size, study.shift_size * study.shifts
    test = data[order[played:][: study.test_size]]
    # The small term keeps a rounding error from costing a shift one of its labels.
    budget = Budget(f"{count / size:%}", min(count / size + 1e-12, 1))
    update = {"budget": (budget,), "warm_up": size - count, "seed": seed}
    run = EngineRun(
        data[order[:played]], in_shifts(settings, size, study.strategy).model_copy(update=update), make
    )
    return np.array([run.accuracy(test) for passed in run.play() if passed % size == 0])


def plan(
    data: Dataset, study: PlanSettings, settings: StreamSettings, progress: OnProgress | None = None
) -> Plan:
    parse(study.strategy)  # A wrong name fails here, before any process is started.
    study = _fitted(study, data)
    counts = sorted({round(share * study.shift_size) for share in SHARES} - {0})
    trial = partial(shift_trial, data, study, settings, learner_of(settings))
    curves = repeat(trial, counts, trial_seeds(settings.seed, study.repeats), study.jobs, progress)
    options = price(curves, study)
    best = min(options, key=lambda option: option.cost)
    return Plan(
        # Rounded up, so that the budget affords the labels that were priced.
        budget=f"{math.ceil(round(1000 * best.share, 6)) / 10:g}%",
        share=best.share,
        label_cost=study.label_cost,
        error_cost=study.error_cost,
        shift_size=study.shift_size,
        shifts=study.shifts,
        strategy=study.strategy,
        learner=settings.learner,
        repeats=study.repeats,
        seed=settings.seed,
        cases=len(data),
        options=options,
    )


def price(curves: Mapping[int, Sequence[Vector]], study: PlanSettings) -> list[Option]:
    """From the accuracy curves of each number of labels a shift, one curve for each repeat."""
    size = study.shift_size
    costs = {
        count: shift_cost(count, np.array(its), size, study.label_cost, study.error_cost).sum(axis=1)
        for count, its in curves.items()
    }
    cheapest = min(costs.values(), key=lambda its: float(its.mean()))
    options = []
    for count, its in costs.items():
        mean, for_labels = np.mean(curves[count], axis=0), study.label_cost * count * study.shifts
        options.append(
            Option(
                share=count / size,
                labels_per_shift=count,
                cost=float(its.mean()),
                label_cost=for_labels,
                error_cost=float(shift_cost(0, mean, size, 0, study.error_cost).sum()),
                excess_error=float((its - cheapest).std()) / math.sqrt(max(len(its) - 1, 1)),
                accuracy=mean.tolist(),
                centre_of_mass=centre_of_mass(mean),
            )
        )
    return options


def _fitted(study: PlanSettings, data: Dataset) -> PlanSettings:
    """With no more shifts than the cases fill, once some are held out."""
    most = (len(data) - min(study.test_size, len(data) // 4)) // study.shift_size
    if most < 2:
        raise StreamALError(
            f"{len(data)} labelled cases are too few for two shifts of {study.shift_size} and a test set; "
            "give a smaller --shift-size"
        )
    if most < study.shifts:
        log.warning("the file's %s labelled cases fill only %s shifts and a test set", len(data), most)
    return study.model_copy(update={"shifts": min(most, study.shifts)})
