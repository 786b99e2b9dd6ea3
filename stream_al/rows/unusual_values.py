"""Which of a row's numbers are unusual, for the person who is asked about it."""

import numpy as np

from stream_al.arrays import Matrix, Vector
from stream_al.engine.case import Case
from stream_al.engine.predictor import Predictor
from stream_al.messages import Value

SHOWN = 8
FEWEST_OTHERS, MOST_OTHERS = 5, 200


class UnusualValues:
    def __init__(self, predictor: Predictor, recent_cases: int) -> None:
        self._predictor, self._store = predictor, predictor.store
        self._step = recent_cases // 2
        self._usual: tuple[tuple[int, int], Vector, Vector] | None = None

    def of(self, case: Case) -> list[dict[str, Value]]:
        """The numbers farthest from their usual values, in standard deviations."""
        if self._store.recent.end <= FEWEST_OTHERS:
            return []
        columns, values = self._predictor.columns.columns, self._predictor.columns.pad(case.features)
        usual, spread = self._baseline()
        # The small terms let a change in a constant stand out, without a division by zero.
        gaps = values - usual
        deviations = (gaps / (spread + 1e-3 * np.abs(gaps) + 1e-12)).tolist()
        sizes = {
            i: size for i, size in enumerate(map(abs, deviations)) if size >= 1 and type(columns[i]) is str
        }
        return [
            {
                "name": str(columns[i]),
                "value": values.item(i),
                "usual": usual.item(i),
                "deviations": deviations[i],
            }
            for i in sorted(sizes, key=sizes.__getitem__, reverse=True)[:SHOWN]
        ]

    def _baseline(self) -> tuple[Vector, Vector]:
        """From a window that moves in steps: cheap, and the same after a restore."""
        end = self._store.recent.end - 1
        end -= end % self._step if end > self._step else 0
        key = end, len(self._predictor.columns.columns)
        if self._usual is None or self._usual[0] != key:
            start = end - min(self._step, MOST_OTHERS)
            others = self._predictor.recent_rows(start, end).features
            usual = _known_mean(others)
            self._usual = key, usual, np.sqrt(_known_mean((others - usual) ** 2))
        return self._usual[1:]


def _known_mean(values: Matrix) -> Vector:
    """As `np.nanmean`, which is slow and warns of a column that has no value at all."""
    known = ~np.isnan(values)
    counts = known.sum(0)
    means: Vector = values.sum(0, where=known) / np.where(counts, counts, np.nan)
    return means
