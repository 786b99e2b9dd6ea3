"""A stream's cases in the forms that learners and selectors take."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from stream_al.arrays import Matrix
from stream_al.engine.case import Case, TrainingLabel
from stream_al.engine.case_store import CaseStore
from stream_al.learners.base import Example, Rows, spread
from stream_al.learners.columns import Columns

SEEN_CASES, PENDING_CASES = 1000, 64


class CaseRows:
    """Every row has today's columns, also that of a case from before some of them."""

    def __init__(self, store: CaseStore[Any]) -> None:
        self.columns = Columns()
        self.store: CaseStore[Case] = store
        self._pending: tuple[tuple[int, int], Rows] | None = None

    @property
    def recent(self) -> range:
        return range(self.store.recent.first, self.store.recent.end)

    def recent_rows(self, first: int, end: int) -> Rows:
        """Those of these cases that are still known."""
        recent = self.store.recent
        return self.rows(
            recent.items[number - recent.first] for number in range(max(first, recent.first), end)
        )

    def seen(self, most: int = SEEN_CASES) -> Rows:
        cases = list(islice(reversed(self.store.recent.items), SEEN_CASES))[::-1]
        return self.rows(map(cases.__getitem__, spread(len(cases), most).tolist()))

    def unasked(self, count: int) -> Rows:
        cases = []
        for case in reversed(self.store.recent.items):
            if not case.request:
                cases.append(case)
                if len(cases) == count:
                    break
        return self.rows(cases[::-1])

    def pending(self) -> Rows:
        key = self.store.open_version, len(self.columns.columns)
        if self._pending is None or self._pending[0] != key:
            self._pending = (
                key,
                self.rows(list(islice(reversed(self.store.open.values()), PENDING_CASES))[::-1]),
            )
        return self._pending[1]

    def rows(self, cases: Iterable[Case]) -> Rows:
        cases = list(cases)
        return Rows(
            self._features(cases),
            np.array([case.number for case in cases], np.int64),
            np.array([case.hint for case in cases], np.int64),
        )

    def _features_of(self, numbers: Iterable[int]) -> Matrix:
        return self._features([self.store.kept[number] for number in numbers])

    def _features(self, cases: list[Case]) -> Matrix:
        vectors, width = [case.features for case in cases], len(self.columns.columns)
        if sum(map(len, vectors)) < width * len(cases):
            vectors = list(map(self.columns.pad, vectors))
        return np.concatenate(vectors or [np.zeros(0)]).reshape(len(cases), width)

    def _example(self, case: Case, trained: TrainingLabel) -> Example:
        features = self.columns.pad(case.features)
        return Example(case.number, features, trained.label, trained.weight * trained.credit, case.hint)
