"""Strategies side by side, with the same learner and the same splits."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from stream_al.config import StreamSettings
from stream_al.errors import StreamALError
from stream_al.offline.studies.curves import CurveSummary, summarise
from stream_al.offline.studies.dataset import Dataset
from stream_al.offline.studies.pool_trial import PoolProtocol, pool_trial
from stream_al.offline.studies.stream_trial import StreamProtocol, stream_trial, with_strategy
from stream_al.offline.studies.trials import OnProgress, StudySettings, learner_of, repeat, trial_seeds
from stream_al.selection.pool.names import parse, split


def _listed(value: Any) -> list[str]:
    texts = value if isinstance(value, list | tuple) else [value]
    return [name for text in texts for name in split(str(text), ",") if name]


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names or len(set(names)) < len(names):
        raise ValueError("name one strategy or more, each once")
    return names


Strategies = Annotated[tuple[str, ...], BeforeValidator(_listed), AfterValidator(_distinct)]


class CompareSettings(StudySettings):
    strategies: Strategies = ("random", "auto", "entropy", "deal")
    """as A,B,C; the others are tested against the first"""
    mode: Literal["pool", "stream"] = "pool"
    """choose from all cases at once, or as they pass"""
    labels: int = Field(default=100, ge=1, le=2000)
    """pool: labels to ask for, after the start labels"""
    start_labels: int | None = Field(default=None, ge=1, le=2000)
    """pool: random labels to begin with; without it, one of each class"""
    batch: int = Field(default=1, ge=1)
    """pool: labels asked for at a time"""
    pool_size: int = Field(default=1000, ge=2)
    """pool: most cases to choose from"""
    cases: int = Field(default=1000, ge=2)
    """stream: most cases that one repeat plays"""
    chunk: int = Field(default=50, ge=1, le=2000)
    """stream: cases that a pool strategy chooses from at a time"""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    mode: str
    learner: str
    repeats: int
    seed: int
    cases: int
    protocol: dict[str, float]
    baseline: str
    steps: list[int]  # Labels allowed in a pool, cases in a stream.
    strategies: dict[str, CurveSummary]


def check_names(study: CompareSettings, settings: StreamSettings) -> None:
    """Fail now on what would fail in the first trial."""
    for name in study.strategies:
        if study.mode == "pool":
            parse(name)
        else:
            with_strategy(settings, name, study.chunk)


def compare(
    data: Dataset, study: CompareSettings, settings: StreamSettings, progress: OnProgress | None = None
) -> Comparison:
    check_names(study, settings)
    protocol: dict[str, float]
    seeds = trial_seeds(settings.seed, study.repeats)
    if study.mode == "pool":
        pool = pool_protocol(data, study)
        trial = partial(pool_trial, data, pool, learner_of(settings, pool.start + pool.questions))
        protocol = {"pool": pool.pool, "test": pool.test, "start_labels": pool.start, "batch": pool.batch}
    else:
        stream = StreamProtocol(cases=min(study.cases, len(data)), chunk=study.chunk, settings=settings)
        seeds[0] = settings.seed  # So that the first repeat can be checked with `replay`.
        trial = partial(stream_trial, data, stream, learner_of(settings))
        protocol = {"share": stream.share, "warm_up": settings.warm_up, "chunk": stream.chunk}
    curves = repeat(trial, study.strategies, seeds, study.jobs, progress)
    baseline = curves[study.strategies[0]]
    return Comparison(
        mode=study.mode,
        learner=settings.learner,
        repeats=study.repeats,
        seed=settings.seed,
        cases=len(data),
        protocol=protocol,
        baseline=study.strategies[0],
        steps=baseline[0].steps.tolist(),
        strategies={name: summarise(its, baseline) for name, its in curves.items()},
    )


def pool_protocol(data: Dataset, study: CompareSettings) -> PoolProtocol:
    pool = min(study.pool_size, len(data) - min(study.test_size, len(data) // 3))
    start = study.start_labels or len(set(data.labels.tolist()))
    if start >= pool:
        raise StreamALError(f"{start} start labels leave nothing to ask for in a pool of {pool} cases")
    return PoolProtocol(
        pool=pool,
        test=min(study.test_size, len(data) - pool),
        start=start,
        questions=min(study.labels, pool - start),
        batch=study.batch,
    )
