"""The base class that wraps another library's classifier as a learner."""

import warnings
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from stream_al.arrays import Indices, Matrix, Snapshot, Vector
from stream_al.errors import StreamALError
from stream_al.learners.base import Example, Learner, Rows, Scores
from stream_al.learners.scaling import Scaling

# What classifiers raise when the labels are too few or too alike. From ENOUGH_LABELS on, it is reported too.
TOO_LITTLE_DATA = (ValueError, ArithmeticError, IndexError)
ENOUGH_LABELS = 15
PROBES = 4  # Labelled rows, or parts of them, that are tried to tell a bad row from a broken model.
LEAST_IMAGINED = 0.005  # A label that is less likely than this is not worth a refit.
POSITIVE_SHIFT = 3.0  # Standard deviations, for the classifiers that take no negative feature.


class Adapter(Learner):
    """A learner whose model follows from its labels and its scaling alone, and so is never saved.

    The first `_batch_count` examples are learned as one batch, and each later one by an update. Whatever
    an update cannot do (forget, rescale, add a class) moves all examples into that batch, which is trained
    again when next needed. While it fails, the class frequencies are the prediction, and `failure` says why.
    A row on which it fails affects no other row, in a prediction or in training.
    """

    is_users_own = True

    _incremental: bool
    _takes_counts: bool
    _by_name = False  # Whether the model gets the features as they came, through `_decode`.

    def __init__(self, capacity: int, scale: bool) -> None:
        self.examples = []
        self._capacity = capacity
        self._scale = scale
        self._decode: Callable[[Vector], Mapping[str, float | str | None]] = _by_position
        self._scaling = Scaling(np.empty(0), np.empty(0))
        self._until_rescale = 0
        self._batch_count = 0
        self._model: Any = None
        self._in_model = 0

    @abstractmethod
    def _train(self, features: Matrix, labels: Indices, weights: Vector) -> Any:
        """A new model."""

    @abstractmethod
    def _update(self, model: Any, features: Matrix, labels: Indices, weights: Vector) -> None:
        """Teach the model more rows, of classes that it knows."""

    @abstractmethod
    def _probabilities(self, model: Any, features: Matrix, classes: int) -> Matrix:
        """One column a class. Rows need not sum to 1."""

    def name_columns(self, decode: Callable[[Vector], Mapping[str, float | str | None]]) -> None:
        self._decode = decode

    def fit(self, examples: Sequence[Example], seen: Rows) -> None:
        self.examples = _most_useful(examples, self._capacity)
        self._rescale(seen)

    def learn(self, example: Example, seen: Callable[[], Rows]) -> None:
        updatable = self._can_update(example.label)
        self.examples.append(example)
        self._until_rescale -= 1
        if len(self.examples) > self._capacity:
            # Dropping a label means training anew, so make room for many at once.
            self.fit(_most_useful(self.examples, self._capacity - self._capacity // 10), seen())
        elif self._until_rescale <= 0:
            self._rescale(seen())
        elif not updatable:
            self._reset_model()

    def forget(self, number: int, seen: Callable[[], Rows]) -> None:
        kept = [example for example in self.examples if example.number != number]
        if len(kept) < len(self.examples):
            self.examples = kept
            self._reset_model()

    def widen(self, blanks: Vector) -> None:
        self.examples = [replace(held, features=np.append(held.features, blanks)) for held in self.examples]
        means, spreads = self._scaling.means, self._scaling.spreads
        self._scaling = Scaling(
            np.append(means, np.nan_to_num(blanks)), np.append(spreads, np.ones(len(blanks)))
        )
        self._until_rescale = 0
        self._reset_model()

    def predict(self, rows: Rows, classes: int) -> Scores:
        with _quietly():
            probabilities = self._score(self._current_model(), self.examples, rows, classes)
        ordered = np.sort(probabilities, axis=1)
        return Scores(probabilities, ordered[:, -2] - ordered[:, -1] if classes > 1 else np.zeros(len(rows)))

    def imagine(self, trials: Rows, targets: Rows, classes: int, weights: Vector) -> Matrix:
        imagined = np.empty((len(trials), classes, len(targets), classes))
        if not self.examples:
            imagined[:] = np.eye(classes)[:, None]
            return imagined
        with _quietly():
            now = self._current_model()
            imagined[:] = self._score(now, self.examples, targets, classes)
            chances = self._score(now, self.examples, trials, classes)
            for trial, label in np.argwhere((chances >= LEAST_IMAGINED) | self._incremental).tolist():
                extra = Example(
                    int(trials.numbers[trial]), trials.features[trial], label, float(weights[trial])
                )
                examples = [*self.examples, extra]
                if self._can_update(label):
                    model = self._updated(deepcopy(now), examples)
                else:
                    model = self._trained(examples)
                imagined[trial, label] = self._score(model, examples, targets, classes)
        return imagined

    def snapshot(self) -> dict[str, Snapshot]:
        return {
            "scaling": {"means": self._scaling.means, "spreads": self._scaling.spreads},
            "examples": {
                "numbers": np.array([example.number for example in self.examples], np.int64),
                "settled": self._batch_count,
                "until_rescale": self._until_rescale,
            },
        }

    def restore(self, parts: Mapping[str, Snapshot], examples: Mapping[int, Example]) -> None:
        held = parts["examples"]
        self.examples = [examples[number] for number in held["numbers"].tolist()]
        self._scaling = Scaling(parts["scaling"]["means"], parts["scaling"]["spreads"])
        self._reset_model()
        self._batch_count, self._until_rescale = held["settled"], held["until_rescale"]

    def _can_update(self, label: int) -> bool:
        return self._incremental and any(example.label == label for example in self.examples)

    def _rescale(self, seen: Rows) -> None:
        self._scaling = Scaling.of(np.vstack([seen.features, *(held.features for held in self.examples)]))
        self._until_rescale = len(self.examples) // 2
        self._reset_model()

    def _reset_model(self) -> None:
        self._batch_count, self._model, self._in_model = len(self.examples), None, 0

    def _current_model(self) -> Any:
        if self._in_model < self._batch_count:
            self._model, self._in_model = self._trained(self.examples[: self._batch_count]), self._batch_count
        for count in range(self._in_model + 1, len(self.examples) + 1):
            self._model = self._updated(self._model, self.examples[:count])
        self._in_model = len(self.examples)
        return self._model

    def _updated(self, model: Any, examples: Sequence[Example]) -> Any:
        """`model` has all but the last example."""
        if model is None:
            return None
        with suppress(Exception):
            self._update(model, *self._arrays(examples[-1:]))
            return model
        return self._trained(examples)  # The update may have been left half done.

    def _trained(self, examples: Sequence[Example]) -> Any:
        if len({example.label for example in examples}) < 2:
            return None
        with self._noting_failure():
            return self._train(*self._arrays(examples))
        return self._trained_without_bad_rows(examples) if len(examples) >= ENOUGH_LABELS else None

    def _trained_without_bad_rows(self, examples: Sequence[Example]) -> Any:
        """A model of a part of the examples, if any part gives one, shows which rows it cannot take."""
        features, labels, weights = self._arrays(examples)
        for part in (slice(start, None, PROBES) for start in range(PROBES)):
            with suppress(Exception):
                model = self._train(features[part], labels[part], weights[part])
                good = self._usable_scores(model, examples, features, labels.max() + 1).any(axis=1)
                return None if good.all() else self._train(features[good], labels[good], weights[good])
        return None

    def _arrays(self, examples: Sequence[Example]) -> tuple[Matrix, Indices, Vector]:
        return (
            self._prepare(np.array([example.features for example in examples])),
            np.array([example.label for example in examples]),
            np.array([example.weight for example in examples], np.float64),
        )

    def _prepare(self, features: Matrix) -> Matrix:
        if self._by_name:
            return features
        if not self._scale:
            return self._scaling.fill(features)
        scaled = self._scaling.apply(features)
        return np.maximum(scaled + POSITIVE_SHIFT, 0) if self._takes_counts else scaled

    def _score(self, model: Any, examples: Sequence[Example], rows: Rows, classes: int) -> Matrix:
        if not examples:
            return np.full((len(rows), classes), 1 / max(classes, 1))
        shares = np.bincount([example.label for example in examples], minlength=classes) / len(examples)
        scores: Matrix = np.zeros((len(rows), classes))
        if model is not None:
            with self._noting_failure():
                scores = self._usable_scores(model, examples, self._prepare(rows.features), classes)
                self.failure = None
        totals = scores.sum(axis=1, keepdims=True)
        return np.where(totals > 0, scores / totals, shares)

    def _usable_scores(self, model: Any, examples: Sequence[Example], rows: Matrix, classes: int) -> Matrix:
        """Zeros for a row on which the model fails. Raises if it fails on the labelled rows too."""
        try:
            return self._checked(model, rows, classes)
        except Exception:
            for row in self._arrays(examples[:: 1 + len(examples) // PROBES])[0]:
                with suppress(Exception):
                    self._checked(model, row[None], classes)
                    return self._row_by_row(model, rows, classes)
            raise

    def _row_by_row(self, model: Any, rows: Matrix, classes: int) -> Matrix:
        scores = np.zeros((len(rows), classes))
        for place, row in enumerate(rows):
            try:
                scores[place] = self._checked(model, row[None], classes)[0]
            except Exception as error:
                self.row_failure = _described(error)
        return scores

    def _checked(self, model: Any, rows: Matrix, classes: int) -> Matrix:
        scores = self._probabilities(model, rows, classes)
        if not np.isfinite(scores).all():
            raise ValueError("its probabilities are not numbers")
        return scores

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        """Another's model must not stop the stream, whatever it raises."""
        try:
            yield
        except Exception as error:
            if len(self.examples) >= ENOUGH_LABELS or not isinstance(error, TOO_LITTLE_DATA):
                self.failure = _described(error)

    def _trial_run(self, weighted: bool = False) -> Matrix:
        """Train, update and predict on made-up rows. Nothing is caught, so a faulty classifier shows."""
        labels = np.arange(90) % 3
        features = np.random.default_rng(0).uniform(1, 3, (len(labels), 4)) + 0.5 * np.eye(4)[labels]
        weights = np.where(weighted & (labels == 0), 5.0, 1.0)
        with _quietly():
            model = self._train(features[:-1], labels[:-1], weights[:-1])
            if self._incremental:
                self._update(model, features[-1:], labels[-1:], weights[-1:])
            return self._probabilities(model, np.vstack([features[:20], 10 * features[0]]), 3)


@contextmanager
def refusing_failure(name: str) -> Iterator[None]:
    """A classifier may fail in any way; at start-up, each of them means that it cannot be used."""
    try:
        yield
    except Exception as error:
        raise StreamALError(f"cannot use the learner {name!r}: {str(error) or repr(error)}") from error


@contextmanager
def _quietly() -> Iterator[None]:
    """With a handful of labels, classifiers warn at every step."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


def _described(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]


def _by_position(row: Vector) -> dict[str, float]:
    return {str(place): value for place, value in enumerate(row.tolist()) if value == value}


def _most_useful(examples: Sequence[Example], count: int) -> list[Example]:
    """Keep `count`, in order. The oldest of the largest class go first."""
    later: Counter[int] = Counter()
    ranks = []
    for place in reversed(range(len(examples))):
        label = examples[place].label
        ranks.append((later[label], -place))
        later[label] += 1
    return [examples[place] for place in sorted(-rank[1] for rank in sorted(ranks)[:count])]
