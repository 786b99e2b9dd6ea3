"""The thesis' data sets and splits, and how hard to work on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_iris, load_wine

from stream_al.offline.studies.dataset import Dataset
from stream_al.offline.studies.pool_trial import PoolProtocol
from stream_al.offline.studies.trials import trial_seeds


@dataclass(frozen=True, kw_only=True)
class Effort:
    tables: Path
    thesis: bool
    jobs: int | None
    eer_runs: int  # For the slow cells of `eer`, in the quick form.

    def seeds(self, quick: int, thesis: int) -> list[int]:
        return trial_seeds(0, thesis if self.thesis else quick)


class Setup(NamedTuple):
    name: str
    data: Dataset
    protocol: PoolProtocol
    runs: int  # The thesis' own.
    eer_runs: int


def find_tables(folder: Path) -> Path | None:
    return next(
        (place for place in (folder, folder / "tables") if (place / "mnist_2k.csv.gz").exists()), None
    )


def whole_pool(pool: int, test: int, start: int, *, scale: bool = False) -> PoolProtocol:
    return PoolProtocol(pool=pool, test=test, start=start, questions=pool - start, scale=scale)


@cache
def benchmark_sets(tables: Path) -> list[Setup]:
    """A sample may hold under 400 pictures of two classes; then their test set is a little short."""
    digits, fashion = (
        np.loadtxt(tables / f"{name}_2k.csv.gz", str, delimiter=",", skiprows=1)
        for name in ("mnist", "fashion")
    )

    def pictures(table: np.ndarray, *classes: str) -> Dataset:
        table = table[np.isin(table[:, -1], classes)] if classes else table
        return Dataset.of(table[:, :-1].astype(float), table[:, -1])

    return [
        Setup("Iris", Dataset.of(*load_iris(return_X_y=True)), whole_pool(100, 50, 3), 200, 50),
        Setup("Wine", Dataset.of(*load_wine(return_X_y=True)), whole_pool(100, 78, 3), 75, 20),
        Setup("Digits", pictures(digits), whole_pool(150, 300, 25), 75, 20),
        Setup("Fashion", pictures(fashion), whole_pool(150, 300, 25), 75, 20),
        Setup("3 vs 5", pictures(digits, "digit_3", "digit_5"), whole_pool(100, 300, 2), 100, 50),
        Setup("Dress vs coat", pictures(fashion, "dress", "coat"), whole_pool(100, 300, 2), 100, 50),
    ]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, each row as soon as it is known."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
