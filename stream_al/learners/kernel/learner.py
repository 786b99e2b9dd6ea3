"""Which labels the model holds, and when it is tuned again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np
from scipy.special import softmax

from stream_al.arrays import Matrix, Snapshot, Vector
from stream_al.learners.base import Example, Learner, Rows, Scores
from stream_al.learners.kernel.exact import on_grid
from stream_al.learners.kernel.tuning import BIAS, Kernel, tune

SHARPNESS = 6


class KernelLearner(Learner):
    takes_weights = True

    def __init__(self, capacity: int, seed: int) -> None:
        self.examples = []
        self._capacity = capacity
        self._due = 0

    def fit(self, examples: Sequence[Example], seen: Rows) -> None:
        kept = sorted(examples, key=lambda example: example.trusted)[-self._capacity :]
        self.examples = kept
        self._due = len(kept) // 4
        if kept:
            labels = np.array([example.label for example in kept])
            self._kernel = tune(self._rows(), np.eye(labels.max() + 1)[labels], seen)
            self._solve()

    def learn(self, example: Example, seen: Callable[[], Rows]) -> None:
        self.examples.append(example)
        self._due -= 1
        if self._due < 0 or len(self.examples) > self._capacity:
            self.fit(self.examples, seen())
        else:
            self._solve()

    def forget(self, number: int, seen: Callable[[], Rows]) -> None:
        kept = [example for example in self.examples if example.number != number]
        if len(kept) < len(self.examples):
            self.fit(kept, seen())

    def widen(self, blanks: Vector) -> None:
        self.examples = [replace(e, features=np.append(e.features, blanks)) for e in self.examples]
        self._due = 0

    def predict(self, rows: Rows, classes: int) -> Scores:
        if not self.examples:
            return Scores(np.full((len(rows), classes), 1 / max(classes, 1)), np.zeros(len(rows)))
        scores = self._scores(rows, classes)
        top = np.sort(np.pad(scores, ((0, 0), (1, 0))), 1)
        return Scores(self._probabilities(scores), top[:, -2] - top[:, -1])

    def imagine(self, trials: Rows, targets: Rows, classes: int, weights: Vector) -> Matrix:
        if not self.examples:
            return np.tile(np.eye(classes)[None, :, None], (len(trials), 1, len(targets), 1))
        kernel, links = self._kernel, self._links(trials)
        solved = links @ self._inverse
        a, b = kernel.embed(trials.features), kernel.embed(targets.features)
        shared = kernel.between(a, trials.numbers, b, targets.numbers) - solved @ self._links(targets).T
        gain = shared / (1 + BIAS + kernel.noise / weights - (solved * links).sum(1))[:, None]
        surprise = np.eye(classes) - self._scores(trials, classes)[:, None]
        scores = self._scores(targets, classes) + gain[:, None, :, None] * surprise[:, :, None]
        return np.asarray(softmax(SHARPNESS * scores, -1))

    def snapshot(self) -> dict[str, Snapshot]:
        parts: dict[str, Snapshot] = {
            "held": {"numbers": [e.number for e in self.examples], "due": self._due}
        }
        return parts | {"kernel": asdict(self._kernel)} if self.examples else parts

    def restore(self, parts: Mapping[str, Snapshot], examples: Mapping[int, Example]) -> None:
        self.examples = [examples[number] for number in parts["held"]["numbers"]]
        self._due = parts["held"]["due"]
        if self.examples:
            self._kernel = Kernel(**parts["kernel"])
            self._solve()

    def _rows(self) -> Rows:
        fields = zip(*((e.features, e.number, e.hint) for e in self.examples), strict=True)
        return Rows(*map(np.array, fields))

    def _solve(self) -> None:
        rows, labels = self._rows(), np.array([example.label for example in self.examples])
        self._points, self._times = self._kernel.embed(rows.features), rows.numbers
        noise = self._kernel.noise / np.array([example.weight for example in self.examples])
        self._inverse = np.linalg.inv(self._links(rows) + np.diag(noise))
        targets = np.eye(labels.max() + 1)[labels]
        self._labelled = np.unique(labels)
        self._dual = on_grid(self._inverse @ targets)

    def _links(self, rows: Rows) -> Matrix:
        return self._kernel.between(
            self._kernel.embed(rows.features), rows.numbers, self._points, self._times
        )

    def _scores(self, rows: Rows, classes: int) -> Matrix:
        return np.pad(self._links(rows) @ self._dual, ((0, 0), (0, classes - self._dual.shape[1])))

    def _probabilities(self, scores: Matrix) -> Matrix:
        probabilities = np.zeros_like(scores)
        probabilities[:, self._labelled] = softmax(SHARPNESS * scores.take(self._labelled, 1), 1)
        return probabilities
