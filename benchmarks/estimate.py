"""Whether the engine's own 90% interval holds its true accuracy."""

from collections.abc import Sequence

import numpy as np

from benchmarks.output import show, show_targets
from benchmarks.tables import Table, play

RUNS = 100


def measure(tables: Sequence[Table]) -> None:
    seeds = range(-(-RUNS // len(tables)))
    figures = np.array([np.mean([_judge(table, seed) for seed in seeds], 0) for table in tables])
    rows = [(table.name, *row) for table, row in zip(tables, figures, strict=True)]
    show("Estimate", ("table", "held", "width", "estimate less truth"), rows)
    held, width, _ = figures.mean(0)
    show_targets(
        "Estimate targets",
        [
            (f"share of {len(seeds) * len(tables)} intervals that hold the accuracy", held, "at least", 0.85),
            ("mean width", width, "at most", 0.2),
        ],
    )


def _judge(table: Table, seed: int) -> tuple[bool, float, float]:
    run = play(table, seed)
    truth, estimate = float(run.right.mean()), run.report.estimate
    return estimate.low <= truth <= estimate.high, estimate.high - estimate.low, estimate.accuracy - truth
