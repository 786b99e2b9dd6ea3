"""Whether the engine's own 90% intervals hold the truth, also on streams that are made to fool them."""

from collections.abc import Sequence

import numpy as np

from benchmarks.output import show
from benchmarks.regimes import REGIMES, Scenario
from benchmarks.tables import Table


def measure(tables: Sequence[Table], seeds: range) -> None:
    rows = []
    for kind, (name, regime) in enumerate(REGIMES.items()):
        runs = [
            _judge(regime(table, np.random.default_rng([seed, index, kind])), seed)
            for index, table in enumerate(tables)
            for seed in seeds
        ]
        truth, estimate, low, high = np.array([accuracy for accuracy, _ in runs]).T
        rows.append(
            (
                name,
                f"{((low <= truth) & (truth <= high)).sum()} of {len(runs)}",
                f"{(truth < low).sum()}",
                f"{(high - low).mean():.3f}",
                f"{(estimate - truth).mean():+.3f} ± {(estimate - truth).std():.3f}",
                f"{np.mean([each for _, held in runs for each in held]):.0%}",
            )
        )
    header = (
        "streams",
        "hold the accuracy",
        "too high",
        "width",
        "estimate minus truth",
        "hold recall, precision",
    )
    show("The accuracy estimate", header, rows)


def _judge(scenario: Scenario, seed: int) -> tuple[list[float], list[bool]]:
    """The true accuracy and its estimate; and for each recall and precision, whether its interval holds."""
    predicted, status = scenario.play(seed)
    labels, estimate = scenario.table.labels, status.estimate
    right = predicted == labels
    held = [
        interval.low - 1e-9 <= right[classes == int(each.label)].mean() <= interval.high + 1e-9
        for each in status.per_class
        for interval, classes in ((each.recall, labels), (each.precision, predicted))
        if interval
    ]
    return [float(right.mean()), estimate.accuracy, estimate.low, estimate.high], held
