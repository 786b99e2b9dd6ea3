"""Labelled tables, and what the engine makes of them."""

import csv
import gc
import gzip
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction import DictVectorizer

from stream_al.config import StreamSettings
from stream_al.inputs import Entry, InputSettings, Rejected, read_file
from stream_al.messages import FeatureEvent, NumericRow, Prediction
from stream_al.offline.replay.oracle import Delay
from stream_al.offline.replay.replay import ReplayReport, replay

SHARE, WARM_UP = 0.05, 10

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Table:
    name: str
    features: Floats
    labels: Ints

    @classmethod
    def read(cls, path: Path) -> "Table":
        """A gzipped CSV file whose last column is the label. Text becomes one column a category."""
        with gzip.open(path, "rt", newline="") as file:
            rows = list(csv.reader(file))[1:]
        *columns, labels = zip(*rows, strict=True)
        features = np.column_stack([_numbers(column) for column in columns])
        return cls(path.name.split(".")[0], features, np.unique(labels, return_inverse=True)[1])

    def entries(self, answers: Ints | None = None) -> Iterator[Entry]:
        names = tuple(map(str, range(self.features.shape[1])))
        labels = self.labels if answers is None else answers
        for line, (row, label) in enumerate(zip(self.features, labels.tolist(), strict=True)):
            yield Entry(line, FeatureEvent(features=NumericRow(names, row)), str(label))


def _numbers(column: tuple[str, ...]) -> Floats:
    try:
        return np.array(column, float)
    except ValueError:
        return np.asarray(DictVectorizer(sparse=False).fit_transform({"is": cell} for cell in column))


@dataclass(frozen=True)
class Run:
    """One replay, case by case."""

    right: Flags
    confidence: Floats
    asked: Flags
    report: ReplayReport

    @property
    def calibration_error(self) -> float:
        """The mean gap between confidence and accuracy, over ten equal bins of confidence."""
        bins = np.minimum(self.confidence * 10, 9).astype(int)
        return float(np.abs(np.bincount(bins, self.right - self.confidence)).sum() / len(bins))


def settings(seed: int, **more: Any) -> StreamSettings:
    return StreamSettings.model_validate({"budget": f"{SHARE:.0%}", "warm_up": WARM_UP, "seed": seed} | more)


def play(table: Table, seed: int, *, delay: int = 0, answers: Ints | None = None, **more: Any) -> Run:
    """`answers` are what the oracle says, where that is not the truth."""
    chosen = settings(seed, **more)
    made: list[Prediction] = []
    report = replay(
        table.entries(answers),
        lambda _: chosen,
        label_delay=Delay(delay),
        on_prediction=lambda prediction, _: made.append(prediction),
    )
    return Run(
        np.array([p.label == str(label) for p, label in zip(made, table.labels.tolist(), strict=True)]),
        np.array([max(p.probabilities.values(), default=0.0) for p in made]),
        np.array([p.asked for p in made]),
        report,
    )


def replay_seconds(path: Path, seed: int) -> float:
    """Processor time of a replay as the command does it, from opening the file."""
    gc.freeze()  # As the command does. The peers and their tables are no part of a replay.
    chosen, started = settings(seed), time.process_time()
    entries: Iterable[Entry | Rejected] = read_file(path, InputSettings(), lambda _: ZoneInfo("UTC"))
    replay(entries, lambda _: chosen)
    return time.process_time() - started
