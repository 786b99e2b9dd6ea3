"""The drift level on streams in which nothing changes."""

from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.output import show
from benchmarks.reproduce.line import simulated_stops
from benchmarks.tables import Table, settings
from stream_al.config import StreamSettings
from stream_al.offline.simulation import LEAD
from stream_al.offline.studies.dataset import Dataset
from stream_al.offline.studies.engine_run import EngineRun
from stream_al.offline.studies.trials import learner_of

ROWS, STOPS, LINES = 5000, 2000, 5


def measure(tables: Sequence[Table]) -> None:
    """One run for each table, and for each of some simulated lines."""
    on_lines = [
        _levels(simulated_stops(STOPS, seed), settings(seed, budget="10%", lead=LEAD))
        for seed in range(LINES)
    ]
    on_tables = [_levels(_drawn_from(table, seed), settings(seed)) for seed, table in enumerate(tables)]
    show(
        "When nothing changes",
        ("stream", "answers a run", "mean level", "runs that reached 1", "alarms in all"),
        [("simulated line", *_summary(on_lines)), ("rows drawn from a table", *_summary(on_tables))],
    )


def _drawn_from(table: Table, seed: int) -> Dataset:
    rows = np.random.default_rng([seed, 3]).integers(len(table.labels), size=ROWS)
    return Dataset.of(table.features[rows], table.labels[rows])


def _levels(data: Dataset, chosen: StreamSettings) -> list[float]:
    """The level after each answer."""
    run, levels = EngineRun(data, chosen, learner_of(chosen)), list[float]()
    for _ in run.play():
        if run.labels > len(levels):
            levels.append(run._engine.status(history=False).drift)
    return levels


def _summary(runs: Sequence[list[float]]) -> Iterator[str]:
    alarms = [levels.count(1.0) for levels in runs]
    yield f"{np.mean([len(levels) for levels in runs]):.0f}"
    yield f"{np.mean([np.mean(levels) for levels in runs]):.2f}"
    yield f"{np.count_nonzero(alarms)} of {len(runs)}"
    yield str(sum(alarms))
