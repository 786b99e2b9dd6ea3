"""A learner joined to one stream's cases, columns and classes."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from stream_al import limits
from stream_al.arrays import Matrix, Snapshot, Vector
from stream_al.config import StreamSettings
from stream_al.engine.case import Case, Lesson
from stream_al.engine.casebook import Casebook
from stream_al.engine.classes import Classes
from stream_al.engine.drift import DriftMonitor
from stream_al.engine.saved import Changes, section
from stream_al.features.columns import Columns
from stream_al.learners import make_learner
from stream_al.learners.base import NO_HINT, Example, Rows
from stream_al.messages import Value

SEEN_CASES = 1000
RULE_CONFIDENCE = 0.8  # What a rule's suspect gets until there is a label to judge the rule by.


class Guess(NamedTuple):
    label: int | None  # None while there is nothing to go on.
    probabilities: list[float]
    utility: float


class Model:
    """Also the `Scene` that selectors look at."""

    def __init__(self, settings: StreamSettings, book: Casebook) -> None:
        self.learner = make_learner(settings.learner, capacity=settings.max_labels, seed=settings.seed)
        self.columns = Columns()
        self.classes = Classes(settings.classes)
        self.monitor = DriftMonitor()
        self.version = 0  # Grows whenever earlier guesses no longer hold.
        self._settings, self._book = settings, book
        self._saved_version = -1
        self._pending: tuple[tuple[int, int], Rows] | None = None

    @property
    def drift(self) -> float:
        return self.monitor.level

    def seen(self) -> Rows:
        recent = self._book.recent.items
        return self.rows(islice(recent, max(0, len(recent) - SEEN_CASES), None))

    def unasked(self, count: int) -> Rows:
        latest = islice((case for case in reversed(self._book.recent.items) if not case.request), count)
        return self.rows(reversed(list(latest)))

    def pending(self) -> Rows:
        key = self._book.open_version, len(self.columns.columns)
        if self._pending is None or self._pending[0] != key:
            self._pending = key, self.rows(self._book.open.values())
        return self._pending[1]

    def rows(self, cases: Iterable[Case]) -> Rows:
        cases = list(cases)
        features = np.array([self.columns.pad(case.features) for case in cases])
        return Rows(
            features.reshape(len(cases), len(self.columns.columns)),
            np.array([case.number for case in cases], np.int64),
            np.array([case.hint for case in cases], np.int64),
        )

    def admit(self, features: Mapping[str, Value]) -> list[str]:
        """Make room for new features. Returns the text features that can take no more categories."""
        width = len(self.columns.columns)
        full = self.columns.admit(features)
        self.learner.widen(self.columns.blanks(width))
        self.version += 1
        return full

    @staticmethod
    def stack(vectors: Sequence[Vector]) -> Matrix:
        matrix = np.array(vectors)
        matrix[np.abs(matrix) > limits.MAGNITUDE] = np.nan
        return matrix

    def guess(self, features: Matrix, hint: int = NO_HINT) -> list[Guess]:
        """Guesses for the next cases, in their order."""
        count, classes = len(features), len(self.classes.names)
        if not self.learner.examples:
            return [self._guess_without_labels(hint)] * count
        first = self._book.recent.end
        scores = self.learner.predict(
            Rows(features, np.arange(first, first + count), np.full(count, hint)), classes
        )
        # Rounded, so that messages are short and the last bits of a matrix product cannot show.
        probabilities = scores.probabilities.astype(np.float64).round(8)
        return list(
            map(Guess, probabilities.argmax(1).tolist(), probabilities.tolist(), scores.utility.tolist())
        )

    def teach(self, case: Case, lesson: Lesson | None) -> None:
        """Replace what the learner knows of a case."""
        if case.lesson:
            self.learner.forget(case.number, self.seen)
        case.lesson = lesson
        if lesson:
            self.learner.learn(self._example(case, lesson), self.seen)
        self._book.keep(case)
        self.version += 1

    def changes(self) -> Changes:
        changes: Changes = {"classes": {"names": self.classes.names}}
        if self._saved_version != self.version:
            self._saved_version = self.version
            parts = self.learner.snapshot()
            changes["columns"] = {"columns": self.columns.columns}
            changes["learner"] = {"setup": self._setup, "parts": list(parts)}
            changes |= {f"learner/{name}": part for name, part in parts.items()}
        return changes

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        self.columns = Columns(snapshots["columns"]["columns"])
        self.classes = Classes(self._settings.classes, snapshots["classes"]["names"])
        examples = {n: self._example(case, case.lesson) for n, case in self._book.kept.items() if case.lesson}
        if snapshots["learner"]["setup"] == self._setup:
            parts = section(snapshots, "learner/")
            self.learner.restore({name: parts[name] for name in snapshots["learner"]["parts"]}, examples)
        elif examples:
            self.learner.fit(list(examples.values()), self.seen())
        else:
            self.learner.widen(self.columns.blanks(0))

    @property
    def _setup(self) -> list[str | int]:
        """The settings under which a learner's snapshot holds. Under others, the labels are learned anew."""
        return [self._settings.learner, self._settings.max_labels, self._settings.seed]

    def _example(self, case: Case, lesson: Lesson) -> Example:
        features = self.columns.pad(case.features)
        return Example(case.number, features, lesson.label, lesson.weight, case.hint, lesson.trusted)

    def _guess_without_labels(self, hint: int) -> Guess:
        classes = len(self.classes.names)
        if hint == NO_HINT:
            return Guess(None, [1 / max(classes, 1)] * classes, 0.0)
        probabilities = [(1 - RULE_CONFIDENCE) / classes] * classes
        probabilities[hint] += RULE_CONFIDENCE
        return Guess(hint, probabilities, 0.0)
