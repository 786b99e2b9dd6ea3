"""What the engine and the selectors need from a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stream_al.arrays import Indices, Matrix, Snapshot, Vector

NO_HINT = -1
_NO_HINTS = np.array([NO_HINT])


@dataclass(slots=True)
class Rows:
    """Cases without labels. NaN is a missing value."""

    features: Matrix
    numbers: Indices  # Each case's position in its stream. Learners use it in place of time.
    hints: Indices  # The class that a rule suspects, or NO_HINT.

    @classmethod
    def timeless(cls, features: Matrix) -> "Rows":
        """Rows of a pool, where order means nothing."""
        return cls(features, np.zeros(len(features), np.int64), np.full(len(features), NO_HINT))

    @classmethod
    def consecutive(cls, features: Matrix, first: int) -> "Rows":
        return cls(features, np.arange(first, first + len(features)), _NO_HINTS.repeat(len(features)))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: slice | Indices) -> "Rows":
        return Rows(self.features[which], self.numbers[which], self.hints[which])


@dataclass(frozen=True, slots=True)
class Example:
    """A labelled case. In a stream, its number identifies it."""

    number: int
    features: Vector
    label: int
    weight: float = 1.0
    hint: int = NO_HINT


@dataclass(slots=True)
class Scores:
    """A learner's predictions for some rows."""

    probabilities: Matrix  # One column a class. A class with no label and no hint has 0.
    utility: Vector  # How useful each row's label would be. Only the order matters.


def spread(count: int, most: int) -> Indices:
    """At most so many of the numbers below `count`, evenly spread."""
    return np.arange(count) if count <= most else np.linspace(0, count - 1, most).astype(np.intp)


class Learner(ABC):
    """A classifier over classes 0, 1, ..., whose number may grow at any time.

    The same calls in the same order give the same scores, also across `snapshot` and `restore`.
    """

    takes_weights: bool
    most_seen = 1000  # Of the latest cases, `learn` has use for no more than this many, evenly spread.
    is_users_own = False  # Another library's model, which the user has chosen.
    examples: list[Example]  # What the model holds now: never more than its capacity.
    failure: str | None = None  # Why another library's model cannot be used, though it has labels enough.
    row_failure: str | None = None  # What it last raised for a single row, if it works on others.

    @abstractmethod
    def fit(self, examples: Sequence[Example], seen: Rows) -> None:
        """Train from scratch. `seen` is a sample of the stream, to learn scales and shapes from."""

    @abstractmethod
    def learn(self, example: Example, seen: Callable[[], Rows]) -> None:
        """Add one label. `seen` costs time, so it is called only when needed."""

    @abstractmethod
    def forget(self, number: int, seen: Callable[[], Rows]) -> None:
        """Drop the label of this case, if the model holds one."""

    @abstractmethod
    def widen(self, blanks: Vector) -> None:
        """From now on rows have more columns; `blanks` is what earlier rows hold there."""

    @abstractmethod
    def predict(self, rows: Rows, classes: int) -> Scores:
        """Score rows independently of each other. Without examples, all classes are equally likely."""

    @abstractmethod
    def imagine(self, trials: Rows, targets: Rows, classes: int, weights: Vector) -> Matrix:
        """The targets' probabilities if one trial row were learned with its weight, for each of its labels.

        The axes are trial, trial's label, target, class. The model is unchanged. A learner that must refit
        may take a label that it all but rules out to change nothing.
        """

    @abstractmethod
    def snapshot(self) -> dict[str, Snapshot]:
        """All but the examples' contents, in named parts. Only a part that changed is written again."""

    @abstractmethod
    def restore(self, parts: Mapping[str, Snapshot], examples: Mapping[int, Example]) -> None:
        """Undo `snapshot`. `examples` holds at least those that the model held, at today's width."""

    def expect(self, first: int, features: Matrix) -> None:  # noqa: B027
        """These cases, numbered from `first`, will probably be scored next. This changes no score."""

    def name_columns(self, decode: Callable[[Vector], Mapping[str, float | str | None]]) -> None:  # noqa: B027
        """`decode` gives a row's features as they came, for a model that picks them by name."""

    def similar(self, row: Rows, count: int) -> list[Example]:
        """The examples most like this one row, nearest first, if the learner can tell."""
        return []

    def held_out(self) -> Matrix | None:
        """For each example, the class probabilities from the others alone, if the learner can tell."""
        return None

    def reweigh(self, examples: Sequence[Example], seen: Callable[[], Rows]) -> None:  # noqa: B027
        """The examples that it holds, with other weights. Only a learner with `held_out` needs it."""
