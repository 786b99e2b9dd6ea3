"""What all studies share: their common settings, and running many trials on all cores."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import joblib  # type: ignore[import-untyped]
import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from stream_al.arrays import Indices, Vector
from stream_al.config import Section, StreamSettings
from stream_al.learners import Learner, make_learner
from stream_al.messages import Name
from stream_al.offline.studies.dataset import Dataset

Variant = TypeVar("Variant")
TrialResult = TypeVar("TrialResult")
OnProgress = Callable[[float], None]  # Is told the share that is done.
MakeLearner = Callable[..., Learner]  # Takes `seed`.


class StudySettings(Section):
    repeats: int = Field(default=10, ge=1, le=10_000)
    """how many times each trial is run, each time on other cases"""
    test_size: int = Field(default=500, ge=1)
    """most cases that are held out to measure accuracy"""
    of_stream: Name | None = None
    """the stream to study; without it, the file's largest"""
    jobs: int | None = Field(default=None, ge=1, le=256)
    """processes to use; without it, one for each core"""


class Curve(NamedTuple):
    """One trial's progress. Trials of one study share their steps."""

    steps: Indices  # Labels allowed in a pool, cases in a stream, or shifts.
    labels: Indices  # Spent by then.
    accuracy: Vector


def learner_of(settings: StreamSettings, labels: int = 0) -> MakeLearner:
    """The learner that the settings name, with room for at least these labels."""
    maker = partial(make_learner, settings.learner, capacity=max(settings.max_labels, labels))
    maker(seed=0)  # A wrong name fails here, before any process is started.
    return maker


def trial_seeds(seed: int, repeats: int) -> list[int]:
    """More repeats leave the first ones as they were."""
    return [int(child.generate_state(1)[0]) for child in np.random.SeedSequence(seed).spawn(repeats)]


def accuracy(learner: Learner, test: Dataset) -> float:
    predicted = learner.predict(test.rows, test.classes).probabilities.argmax(axis=1)
    return float((predicted == test.labels).mean())


def repeat(
    trial: Callable[[Variant, int], TrialResult],
    variants: Sequence[Variant],
    seeds: Sequence[int],
    jobs: int | None = None,
    progress: OnProgress | None = None,
) -> dict[Variant, list[TrialResult]]:
    """Run each variant with each seed. A trial has one thread, so the number of cores changes no result."""
    calls = [joblib.delayed(trial)(variant, seed) for seed in seeds for variant in variants]
    results = []
    with threadpool_limits(1), joblib.parallel_config("loky", inner_max_num_threads=1):
        parallel = joblib.Parallel(min(jobs or joblib.cpu_count(), len(calls)), return_as="generator")
        for result in parallel(calls):
            results.append(result)
            if progress:
                progress(len(results) / len(calls))
    return {variant: results[place :: len(variants)] for place, variant in enumerate(variants)}
