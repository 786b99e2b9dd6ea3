"""All that an engine remembers of one case."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cache
from itertools import accumulate, pairwise, repeat
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from stream_al.arrays import Snapshot, Vector
from stream_al.learners.base import NO_HINT
from stream_al.messages import RequestState, Value, moment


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


_NAMED_TUPLES = {"human": Answer, "earlier": Answer, "rule": Answer, "lesson": TrainingLabel}
_with_classes = attrgetter("hint", "suggestion", "human", "earlier", "human_parts", "rule", "trained")


@dataclass(slots=True)
class Case:
    lasts: ClassVar[bool] = False  # Whether it has a duration, for which its question may wait.

    id: str
    number: int
    time: float | None
    features: Vector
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
    # These are None rather than False or 1, so that they take no room in saved state.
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

    def reset(self, columns: Snapshot) -> None:
        """Give some fields these saved values. The model's label follows the answer."""
        (saved,) = self.unpack(self.pack([self]) | columns)
        for name, key in self._saved_as().items():
            if key in columns and name != "trained":
                setattr(self, name, getattr(saved, name))
        if self.trained and (answer := self.human or self.rule):
            self.trained = self.trained._replace(label=answer.label)

    def labels(self) -> set[int | None]:
        """The classes that its verdict and its answers name."""
        answers = (answer.label for answer in (self.human, self.earlier, self.rule) if answer)
        return {self.suggestion, *answers, *(label for _, label in self.human_parts or ())}

    def size(self) -> int:
        """Roughly, in saved bytes."""
        given = 30 * len(self.human_parts or ()) + len(self.comment or "")
        return 200 + 11 * len(self.features) + given + (len(str(self.draft)) if self.draft else 0)

    @classmethod
    def pack(cls, cases: list[Self]) -> Snapshot:
        """One list for each field. A field that is None for all of the cases is left out."""
        names, unset = cls._saved_as(), (None,) * len(cases)
        rows = zip(names.values(), zip(*map(attrgetter(*names), cases), strict=True), strict=True)
        columns = {key: list(values) for key, values in rows if key != "features" and values != unset}
        vectors = [case.features for case in cases]
        return columns | {"widths": [*map(len, vectors)], "features": np.concatenate(vectors)}

    @classmethod
    def unpack(cls, snapshot: Snapshot) -> list[Self]:
        features, edges = snapshot["features"], accumulate(snapshot["widths"], initial=0)
        vectors = [features[start:end] for start, end in pairwise(edges)]
        columns = snapshot | {"features": vectors}
        for key, kind in _NAMED_TUPLES.items():
            if key in columns:
                columns[key] = [each and kind(*each) for each in columns[key]]
        if parts := columns.get("human_parts"):
            columns["human_parts"] = [each and [(at, label) for at, label in each] for each in parts]
        if any(type(column) is list and len(column) != len(vectors) for column in snapshot.values()):
            raise ValueError("the cases' fields differ in length")
        _, _, *others = map(columns.get, cls._saved_as().values(), cls._defaults())
        return list(map(cls, columns["id"], columns["number"], *others))

    @classmethod
    @cache
    def _saved_as(cls) -> dict[str, str]:
        """Each field's name in the saved format."""
        return {each.name: "lesson" if each.name == "trained" else each.name for each in fields(cls)}

    @classmethod
    @cache
    def _defaults(cls) -> list[Iterable[Any]]:
        """For each field, an endless column of its default."""
        return [repeat(None if each.name == "time" else each.default) for each in fields(cls)]
