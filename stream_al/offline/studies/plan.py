"""The cheapest share of a shift's cases to label (Bachhuber 2020, 5.2)."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np
from pydantic import Field

from stream_al.arrays import Vector
from stream_al.config import Budget, StreamSettings
from stream_al.errors import StreamALError
from stream_al.names import split_cause
from stream_al.offline.studies.dataset import Dataset
from stream_al.offline.studies.engine_run import EngineRun, in_shifts
from stream_al.offline.studies.trials import (
    MakeLearner,
    OnProgress,
    StudySettings,
    learner_of,
    repeat,
    trial_seeds,
)
from stream_al.selection.pool import DEFAULT_SHIFT_STRATEGY
from stream_al.selection.pool.names import parse

log = logging.getLogger(__name__)

SHARES = (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)


class PlanSettings(StudySettings):
    label_cost: float = Field(default=1, ge=0, le=1e12)
    """what one label costs, in any unit"""
    error_cost: float = Field(default=9, ge=0, le=1e12)
    """what one wrong diagnosis costs, in the same unit; with --minute-cost, 0 unless it is given"""
    minute_cost: float = Field(default=0, ge=0, le=1e12)
    """what a wrong diagnosis costs for each minute that its stop lasted"""
    shift_size: int = Field(default=10, ge=2, le=2000)
    """cases in a shift"""
    shifts: int = Field(default=20, ge=2, le=1000)
    """how many shifts the costs are summed over"""
    strategy: str = DEFAULT_SHIFT_STRATEGY
    """the pool strategy that picks a shift's cases"""


class ShiftCurve(NamedTuple):
    """One trial. The vectors are measured on held-out cases, after each shift."""

    accuracy: Vector
    wrong_minutes: Vector  # The minutes of the wrongly diagnosed stops, over the number of all cases.
    extra_labels: int = 0  # Asked for by --ask-above, on top of the share.


@dataclass(frozen=True, kw_only=True)
class Option:
    """One share labelled. Costs are means over the repeats, summed over the shifts."""

    share: float
    labels_per_shift: int
    extra_labels: float  # Asked for by --ask-above, in all shifts.
    wrong_minutes: float  # Booked to a wrong cause, in all shifts.
    start_cost: float  # Of labelling the rest of the first shift. It is not part of `cost`.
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
    minute_cost: float
    ask_above: float | None
    shift_size: int
    shifts: int
    strategy: str
    learner: str
    repeats: int
    seed: int
    cases: int
    cases_in_8_hours: int | None  # If the file has times.
    has_reasons: bool  # Whether labels name reasons, which a diagnosis must then get right too.
    options: list[Option]


def centre_of_mass(accuracies: Vector) -> tuple[float, float]:
    """Of the area under a curve over shifts 1, 2, ...: a quick learner's is far left and high."""
    total = float(accuracies.sum()) or 1.0
    shifts = np.arange(1, len(accuracies) + 1)
    return float(shifts @ accuracies) / total, float(accuracies @ accuracies) / (2 * total)


def shift_trial(
    data: Dataset, study: PlanSettings, settings: StreamSettings, make: MakeLearner, count: int, seed: int
) -> ShiftCurve:
    """The first shift is labelled whole, and `count` cases of each other. With 0, no case at all."""
    order = np.random.default_rng(seed).permutation(len(data))
    size, played = study.shift_size, study.shift_size * study.shifts
    test = data[order[played:][: study.test_size]]
    # The small term keeps a rounding error from costing a shift one of its labels.
    budget = Budget(f"{count / size:%}", min(count / size + 1e-12, 1))
    update = {"budget": (budget,), "warm_up": size - count, "seed": seed}
    if not count:
        update |= {"warm_up": 0, "ask_above": None}
    run = EngineRun(
        data[order[:played]], in_shifts(settings, size, study.strategy).model_copy(update=update), make
    )
    mistakes = np.array([run.mistakes(test) for passed in run.play() if passed % size == 0])
    planned = size + count * (study.shifts - 1)
    return ShiftCurve(
        1 - mistakes.mean(axis=1), mistakes @ test.minutes / len(test), max(run.labels - planned, 0)
    )


def plan(
    data: Dataset, study: PlanSettings, settings: StreamSettings, progress: OnProgress | None = None
) -> Plan:
    parse(study.strategy)  # A wrong name fails here, before any process is started.
    study = _fitted(study, data)
    counts = sorted({round(share * study.shift_size) for share in SHARES})
    trial = partial(shift_trial, data, study, settings, learner_of(settings))
    curves = repeat(trial, counts, trial_seeds(settings.seed, study.repeats), study.jobs, progress)
    options = price(curves, study)
    best = _best(options)
    return Plan(
        # Rounded up, so that the budget affords the labels that were priced.
        budget=f"{math.ceil(round(1000 * best.share, 6)) / 10:g}%",
        share=best.share,
        label_cost=study.label_cost,
        error_cost=study.error_cost,
        minute_cost=study.minute_cost,
        ask_above=settings.ask_above,
        shift_size=study.shift_size,
        shifts=study.shifts,
        strategy=study.strategy,
        learner=settings.learner,
        repeats=study.repeats,
        seed=settings.seed,
        cases=len(data),
        cases_in_8_hours=data.shift_size,
        has_reasons=bool(settings.lead) and any(split_cause(name)[1] for name in data.class_names),
        options=options,
    )


def price(curves: Mapping[int, Sequence[ShiftCurve]], study: PlanSettings) -> list[Option]:
    """From the curves of each number of labels a shift, one curve for each repeat."""
    size = study.shift_size

    def costs(count: int, curve: ShiftCurve) -> tuple[float, float]:
        for_errors = (
            study.error_cost * (1 - curve.accuracy) * size + study.minute_cost * curve.wrong_minutes * size
        )
        return study.label_cost * (count * study.shifts + curve.extra_labels), float(for_errors.sum())

    priced = {count: np.array([costs(count, curve) for curve in its]) for count, its in curves.items()}
    cheapest = min((its.sum(axis=1) for its in priced.values()), key=lambda totals: float(totals.mean()))
    options = []
    for count, its in curves.items():
        totals, (for_labels, for_errors) = priced[count].sum(axis=1), priced[count].mean(axis=0)
        accuracy = np.mean([curve.accuracy for curve in its], axis=0)
        options.append(
            Option(
                share=count / size,
                labels_per_shift=count,
                extra_labels=fmean(curve.extra_labels for curve in its),
                wrong_minutes=fmean(curve.wrong_minutes.sum() * size for curve in its),
                start_cost=study.label_cost * (size - count) if count else 0.0,
                cost=float(totals.mean()),
                label_cost=float(for_labels),
                error_cost=float(for_errors),
                excess_error=float((totals - cheapest).std()) / math.sqrt(max(len(its) - 1, 1)),
                accuracy=accuracy.tolist(),
                centre_of_mass=centre_of_mass(accuracy),
            )
        )
    return options


def _best(options: Sequence[Option]) -> Option:
    """The cheapest. But no labels at all are better, if the savings do not cover the first shift's."""
    cheapest = min(options, key=lambda option: option.cost)
    return min(options[0], cheapest, key=lambda option: option.cost + option.start_cost)


def _fitted(study: PlanSettings, data: Dataset) -> PlanSettings:
    """With no more shifts than the cases fill, once some are held out."""
    if study.minute_cost:
        if not data.minutes.any():
            raise StreamALError("--minute-cost needs the stops of a line: feature rows have no length")
        if "error_cost" not in study.model_fields_set:
            study = study.model_copy(update={"error_cost": 0.0})
    most = (len(data) - min(study.test_size, len(data) // 4)) // study.shift_size
    if most < 2:
        raise StreamALError(
            f"{len(data)} labelled cases are too few for two shifts of {study.shift_size} and a test set; "
            "give a smaller --shift-size"
        )
    if most < study.shifts:
        log.warning("the file's %s labelled cases fill only %s shifts and a test set", len(data), most)
    return study.model_copy(update={"shifts": min(most, study.shifts)})
