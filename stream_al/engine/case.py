"""All that an engine remembers of one case."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple, Self

import msgspec
import numpy as np

from stream_al.arrays import Snapshot, Vector
from stream_al.engine.storage.records import PACKED, unpack
from stream_al.learners.base import NO_HINT
from stream_al.messages import RequestState, Value, moment

NO_FEATURES = np.zeros(0)  # A case whose vector no learner reads gets one only when it is kept.


@dataclass(slots=True)
class NewCase:
    """A case as its source gives it out. A source never sees a label."""

    id: str | None  # Without one, the engine numbers the case.
    time: float | None  # Event time in seconds.
    features: Mapping[str, Value]


@dataclass(slots=True, kw_only=True)
class CaseEnd:
    """A case that was given out earlier has ended."""

    id: str
    duration: float | None  # None if it goes on after all.


class Answer(NamedTuple):
    label: int
    labeller: str | None


AnswerParts = list[tuple[float, int | None]]  # Each part's seconds from the case's start, and its class.


class TrainingLabel(NamedTuple):
    """The label that the model was trained with. A restore trains it with the same one."""

    label: int
    weight: float
    trusted: bool
    credit: float = 1.0  # Multiplies the weight, for a labeller who is less reliable than the others.


_with_classes = attrgetter("hint", "suggestion", "human", "earlier", "human_parts", "rule", "trained")


class Case(msgspec.Struct, omit_defaults=True, gc=False):
    """Its fields are saved by their names. None of them may refer back to a case."""

    lasts: ClassVar[bool] = False  # Whether it has a duration, for which its question may wait.

    id: str
    number: int
    time: float | None
    features: Vector = NO_FEATURES
    hint: int = NO_HINT  # The class that the case's prior suggests.
    suggestion: int | None = None
    confidence: float = 0.0
    chance: float = 0.0  # The probability with which its label was to be requested.
    duration: float | None = None
    draft: Snapshot | None = None  # The data for a request, kept until the shift or the case ends.
    request: RequestState | None = None
    expires: float | None = None
    human: Answer | None = None
    human_parts: AnswerParts | None = None  # If the person has split the case's duration.
    answered: float | None = None  # When a person last sent a label, even "can't tell".
    channel: int | None = None  # The partition on which that label came.
    rule: Answer | None = None
    trained: TrainingLabel | None = None
    marked: bool | None = None  # The latest label was given with the model's answer in view.
    earlier: Answer | None = None  # If so, the answer that the estimate counts in its place.
    batch: str | None = None  # The correction for many cases that gave it its answer.
    trust: float | None = None  # The chance that the answer is right.
    dismissed: bool | None = None
    comment: str | None = None

    @property
    def unaided(self) -> Answer | None:
        """The answer that judges the model."""
        return self.earlier if self.marked else self.human

    @property
    def predicted(self) -> int | None:
        """The model's latest answer. `suggestion` is its first."""
        return self.suggestion

    @property
    def chance_right(self) -> float:
        """The chance that a person's answer will agree with the suggestion."""
        return self.confidence

    @property
    def timestamp(self) -> datetime | None:
        return None if self.time is None else moment(self.time)

    def merge_classes(self, into: Mapping[int, int]) -> bool:
        """Replace class numbers. Returns whether any was replaced."""
        before = _with_classes(self)
        self.hint = into.get(self.hint, self.hint)
        if self.suggestion is not None:
            self.suggestion = into.get(self.suggestion, self.suggestion)
        for name in ("human", "earlier", "rule", "trained"):
            if (given := getattr(self, name)) and given.label in into:
                setattr(self, name, given._replace(label=into[given.label]))
        if parts := self.human_parts:
            self.human_parts = [(at, None if each is None else into.get(each, each)) for at, each in parts]
        return before != _with_classes(self)

    def labels(self) -> set[int | None]:
        """The classes that its verdict and its answers name."""
        answers = (answer.label for answer in (self.human, self.earlier, self.rule) if answer)
        return {self.suggestion, *answers, *(label for _, label in self.human_parts or ())}

    def size(self) -> int:
        """Roughly, in saved bytes."""
        given = 30 * len(self.human_parts or ()) + len(self.comment or "")
        return 150 + 11 * len(self.features) + given + (len(str(self.draft)) if self.draft else 0)

    @classmethod
    def unpack(cls, snapshot: Snapshot) -> list[Self | int]:
        """From a packed list. A number in it stands for a case that is saved elsewhere."""
        if PACKED in snapshot:
            cases: list[Self | int] = unpack(_list_of(cls), snapshot)
            return cases
        # Formats 1 and 2 have a list for each field.
        columns = {"time": [None] * len(snapshot["id"]), "trained": snapshot.get("lesson"), **snapshot}
        edges = pairwise(accumulate(snapshot["widths"], initial=0))
        columns["features"] = [snapshot["features"][start:end] for start, end in edges]
        columns = {name: column for name, column in columns.items() if type(column) is list}
        rows = zip(*columns.values(), strict=True)
        return [cls._of_old_fields(dict(zip(columns, row, strict=True))) for row in rows]

    @classmethod
    def unpack_one(cls, snapshot: Snapshot) -> Self:
        (case,) = cls.unpack(snapshot)
        if isinstance(case, int):
            raise TypeError("a number is saved in place of a case")
        return case

    @classmethod
    def _of_old_fields(cls, fields: Snapshot) -> Self:
        try:
            return msgspec.convert(fields, cls)
        except msgspec.ValidationError as error:
            raise ValueError(str(error)) from error


@cache
def _list_of(kind: type[Case]) -> Any:
    return list[kind | int]  # type: ignore[valid-type]
