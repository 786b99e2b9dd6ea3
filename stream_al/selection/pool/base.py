"""What a strategy looks at, and what it must give."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from stream_al.arrays import Indices, Matrix, Vector
from stream_al.config import Section
from stream_al.learners.base import Learner, Rows, Scores
from stream_al.selection.pool.space import Space

Among = Literal["labelled", "unlabelled", "all"]


@dataclass(kw_only=True)
class Pool:
    """The cases at one moment. `labelled` and `unlabelled` are places in `rows` and in `space`."""

    learner: Learner
    rows: Rows
    space: Space
    labelled: Indices
    labels: Indices
    unlabelled: Indices
    classes: int
    random: np.random.Generator

    def __post_init__(self) -> None:
        self.classes = max(self.classes, 2)  # With fewer known, another is yet to be found.

    @classmethod
    def beside(cls, learner: Learner, cases: Rows, classes: int, random: np.random.Generator) -> Self:
        """These unlabelled cases, and the learner's examples after them."""
        held = learner.examples
        rows = Rows(
            np.vstack([cases.features, *(example.features for example in held)]),
            np.array([*cases.numbers, *(example.number for example in held)], np.int64),
            np.array([*cases.hints, *(example.hint for example in held)], np.int64),
        )
        return cls(
            learner=learner,
            rows=rows,
            space=Space(rows.features),
            labelled=np.arange(len(cases), len(rows)),
            labels=np.array([example.label for example in held], np.int64),
            unlabelled=np.arange(len(cases)),
            classes=classes,
            random=random,
        )

    @property
    def knows_two_classes(self) -> bool:
        return bool((self.labels != self.labels[:1]).any())

    @cached_property
    def candidates(self) -> Rows:
        return self.rows[self.unlabelled]

    @cached_property
    def prediction(self) -> Scores:
        """For the unlabelled cases. Until two classes have labels, each is fully uncertain."""
        if self.knows_two_classes:
            return self.learner.predict(self.candidates, self.classes)
        return Scores(np.full((len(self.unlabelled), self.classes), 1 / self.classes), self.ties())

    @property
    def probabilities(self) -> Matrix:
        return self.prediction.probabilities

    def among(self, which: Among) -> Indices:
        if which == "all":
            return np.arange(len(self.rows))
        return self.labelled if which == "labelled" else self.unlabelled

    def ties(self) -> Vector:
        """Equal scores, for a strategy that has no information yet."""
        return np.zeros(len(self.unlabelled))


class Scorer(Section, ABC):
    """One way to judge cases. Its fields are the options in its name, as in `eer(candidates=20)`."""

    @abstractmethod
    def score(self, pool: Pool) -> Vector:
        """One number for each unlabelled case: the higher, the more its label is wanted."""

    def pays(self, best_score: float) -> bool:
        """Whether the best case is still worth its label."""
        return True
