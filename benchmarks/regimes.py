"""Streams on which an accuracy estimate is easily fooled, made from any table."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator

from benchmarks.tables import Flags, Floats, Ints, Table
from stream_al.config import StreamSettings
from stream_al.engines import new_engine
from stream_al.messages import FeatureEvent, Label, LabelRequest, NumericRow, Prediction, Status, moment

ROWS = 2000
START = 1_772_431_200


@dataclass(frozen=True)
class Scenario:
    table: Table
    settings: dict[str, Any] = field(default_factory=lambda: {"budget": "5%"})
    seconds_apart: float | None = None
    # Whether a request is answered, from the case's number and whether its prediction was right.
    answers: Callable[[int, bool], bool] = lambda _number, _right: True

    def play(self, seed: int) -> tuple[Ints, Status]:
        """Each case's predicted class, or -1, and the status at the end."""
        engine = new_engine("s", StreamSettings(seed=seed, **self.settings), explain=False, persistent=False)
        names, step = tuple(map(str, range(self.table.features.shape[1]))), self.seconds_apart
        events = [
            FeatureEvent(
                timestamp=moment(START + number * step) if step else None, features=NumericRow(names, row)
            )
            for number, row in enumerate(self.table.features)
        ]
        predicted = np.full(len(events), -1)
        for number, outputs in enumerate(engine.observe(events)):
            assert not isinstance(outputs, Exception)
            truth = int(self.table.labels[number])
            for output in outputs:
                if isinstance(output, Prediction) and output.label:
                    predicted[number] = int(output.label)
                elif isinstance(output, LabelRequest) and self.answers(number, predicted[number] == truth):
                    engine.label(Label(stream="s", id=output.id, label=str(truth)))
        return predicted, engine.status()


def ordinary(table: Table, _: Generator) -> Scenario:
    return Scenario(table)


def starved(table: Table, random: Generator) -> Scenario:
    """The default budgets, with rows 0.1 to 20 seconds apart: sorted by class, or in their own order."""
    rows = _by_class(table, random) if random.random() < 2 / 3 else _stretch(table, random)
    return Scenario(rows, {}, float(np.exp(random.uniform(np.log(0.1), np.log(20)))))


def sorted_by_class(table: Table, random: Generator) -> Scenario:
    return Scenario(_by_class(table, random), {"budget": str(random.choice(["1%", "2%", "5%"]))})


def drifting(table: Table, random: Generator) -> Scenario:
    """The classes change places, at once or over many rows; or one feature rises throughout."""
    table = _stretch(table, random)
    features, labels, kind = table.features, table.labels, random.integers(3)
    if kind == 2:
        order = np.argsort(features[:, random.choice(np.flatnonzero(features.std(0)))], kind="stable")
        features, labels = features[order], labels[order]
    else:
        delays: Floats = random.random(len(labels)) * 0.3 * kind
        changed = np.linspace(0, 1, len(labels)) > random.uniform(0.3, 0.95) + delays
        labels = np.where(changed, (labels + 1) % (labels.max() + 1), labels)
    return Scenario(Table(table.name, features, labels), {"budget": str(random.choice(["2%", "5%"]))})


def unanswered(table: Table, random: Generator) -> Scenario:
    """Few requests are answered, or none from some point on, or by day only, or seldom the hard ones."""
    table = _by_class(table, random) if random.random() < 1 / 3 else _stretch(table, random)
    luck, numbers = random.random(ROWS), np.arange(ROWS)
    habits: list[tuple[Flags, Flags]] = [  # Where the prediction is wrong, and where it is right.
        (few := luck < random.uniform(0.05, 0.5), few),
        (early := numbers < random.uniform(0, 0.6) * len(table.labels), early),
        (by_day := numbers % 600 < 300, by_day),
        (luck < 0.4, luck < 0.8),
    ]
    habit = habits[random.integers(len(habits))]
    return Scenario(table, answers=lambda number, right: bool(habit[int(right)][number]))


REGIMES = {
    "ordinary": ordinary,
    "starved": starved,
    "sorted": sorted_by_class,
    "drifting": drifting,
    "unanswered": unanswered,
}


def _stretch(table: Table, random: Generator) -> Table:
    first = random.integers(max(len(table.labels) - ROWS, 0) + 1)
    return Table(table.name, table.features[first : first + ROWS], table.labels[first : first + ROWS])


def _by_class(table: Table, random: Generator) -> Table:
    rows = np.sort(random.permutation(len(table.labels))[:ROWS])
    ranks = random.permutation(table.labels.max() + 1)[table.labels[rows]]
    rows = rows[np.argsort(ranks, kind="stable")]
    return Table(table.name, table.features[rows], table.labels[rows])
