"""Whether the engine's own 90% interval holds its true accuracy."""

from collections.abc import Sequence

import numpy as np

from benchmarks.output import show, with_spread
from benchmarks.tables import Table, play


def measure(tables: Sequence[Table], seeds: range) -> None:
    figures = np.array([[_judge(table, seed) for seed in seeds] for table in tables])
    held, width, error = np.moveaxis(figures, 2, 0)  # Each is tables by seeds.
    rows = [
        (table.name, f"{held[i].sum():.0f} of {len(seeds)}", with_spread(width[i]), with_spread(error[i]))
        for i, table in enumerate(tables)
    ]
    total = f"{held.sum():.0f} of {held.size}", with_spread(width.mean(0)), with_spread(error.mean(0))
    header = "table", "intervals that hold the true accuracy", "width", "estimate minus true accuracy"
    show("The accuracy estimate", header, [*rows, ("**all**", *total)])


def _judge(table: Table, seed: int) -> tuple[bool, float, float]:
    run = play(table, seed)
    truth, estimate = float(run.right.mean()), run.report.estimate
    return estimate.low <= truth <= estimate.high, estimate.high - estimate.low, estimate.accuracy - truth
