"""All that an engine remembers of one case."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from stream_al.arrays import Snapshot, Vector
from stream_al.interning import interned
from stream_al.learners.base import NO_HINT
from stream_al.lines.periods import LeadSpan
from stream_al.lines.suspects import Suspects
from stream_al.messages import RequestState, moment


class Answer(NamedTuple):
    label: int
    labeller: str | None


class TrainingLabel(NamedTuple):
    """The label that the model was trained with. A restore trains it with the same one."""

    label: int
    weight: float
    trusted: bool


class StopPart(NamedTuple):
    """A later part of a stop, which has a cause of its own."""

    offset: float  # Seconds from the stop's start.
    label: int
    suspects: Suspects


class Agreement(NamedTuple):
    """For each guess about a stop, the chance that a person's answer will agree with it."""

    cause: float
    place: float
    baseline_cause: float
    baseline_place: float


Likeliest = list[tuple[int, float]]  # The likeliest few classes with their probabilities, best first.


@dataclass(slots=True)
class Case:
    id: str
    number: int
    time: float | None
    features: Vector
    hint: int = NO_HINT  # The class that the case's prior suggests.
    suggestion: int | None = None
    confidence: float = 0.0
    chance: float = 0.0  # The probability with which its label was to be requested.
    duration: float | None = None
    chain: list[tuple[str, str]] | None = None
    draft: Snapshot | None = None  # The data for a request, kept until the shift or the stop ends.
    request: RequestState | None = None
    expires: float | None = None
    human: Answer | None = None
    answered: float | None = None  # When a person last sent a label, even "can't tell".
    channel: int | None = None  # The partition on which that label came.
    rule: Answer | None = None
    trained: TrainingLabel | None = None
    periods: list[LeadSpan] | None = None  # The lead's, from the stop before to this one.
    suspects: Suspects | None = None
    baseline: str | None = None  # The cause that is likeliest without any label.
    likeliest: Likeliest | None = None  # The model's latest. It is revised until a person labels the stop.
    codes: dict[str, str] | None = None
    parts: list[StopPart] | None = None
    agreement: Agreement | None = None

    @property
    def chance_right(self) -> float:
        return self.agreement.cause if self.agreement else self.confidence

    @property
    def timestamp(self) -> datetime | None:
        return None if self.time is None else moment(self.time)

    def merge_classes(self, into: Mapping[int, int]) -> bool:
        """Replace class numbers. Returns whether any was replaced."""
        before = self._classes()
        self.hint = into.get(self.hint, self.hint)
        if self.suggestion is not None:
            self.suggestion = into.get(self.suggestion, self.suggestion)
        for name in ("human", "rule", "trained"):
            if (given := getattr(self, name)) and given.label in into:
                setattr(self, name, given._replace(label=into[given.label]))
        if self.likeliest and any(label in into for label, _ in self.likeliest):
            merged = defaultdict[int, float](float)
            for label, chance in self.likeliest:
                merged[into.get(label, label)] += chance
            self.likeliest = sorted(merged.items(), key=lambda item: -item[1])
        if self.parts:
            self.parts = [part._replace(label=into.get(part.label, part.label)) for part in self.parts]
        return before != self._classes()

    def labels(self) -> set[int | None]:
        """The classes that its verdict names."""
        answers: tuple[Answer | StopPart, ...] = (*filter(None, (self.human, self.rule)), *(self.parts or ()))
        return {self.suggestion, *(each.label for each in answers), *dict(self.likeliest or ())}

    def _classes(self) -> tuple[object, ...]:
        return self.hint, self.suggestion, self.human, self.rule, self.trained, self.likeliest, self.parts


# Each field's name in the saved format. A field that is None for all of a record's cases is left out.
_SAVED_AS = {
    name: name
    for name in (
        *("id", "number", "time", "hint", "suggestion", "confidence", "chance", "duration", "chain", "draft"),
        *("request", "expires", "human", "answered", "channel", "rule", "periods"),
        *("suspects", "baseline", "likeliest", "codes", "parts", "agreement"),
    )
} | {"trained": "lesson"}


def pack(cases: list[Case]) -> Snapshot:
    columns = {key: [getattr(case, name) for case in cases] for name, key in _SAVED_AS.items()}
    columns = {name: values for name, values in columns.items() if values.count(None) < len(values)}
    if "suspects" in columns:
        columns["suspects"] = [each and each.snapshot() for each in columns["suspects"]]
    if "parts" in columns:
        columns["parts"] = [
            parts and [(offset, label, suspects.snapshot()) for offset, label, suspects in parts]
            for parts in columns["parts"]
        ]
    return columns | {
        "widths": [len(case.features) for case in cases],
        "features": np.concatenate([case.features for case in cases]),
    }


def unpack(snapshot: Snapshot) -> list[Case]:
    vectors = np.split(snapshot["features"], np.cumsum(snapshot["widths"])[:-1])
    columns: dict[str, Any] = {"time": [None] * len(vectors), "features": vectors}
    columns |= {name: snapshot[key] for name, key in _SAVED_AS.items() if key in snapshot}
    rows = zip(*columns.values(), strict=True)
    cases = [Case(**dict(zip(columns, row, strict=True))) for row in rows]
    for case in cases:
        case.human = case.human and Answer(*case.human)
        case.rule = case.rule and Answer(*case.rule)
        case.trained = case.trained and TrainingLabel(*case.trained)
        case.agreement = case.agreement and Agreement(*map(interned, case.agreement))
        case.chain = case.chain and [interned((machine, state)) for machine, state in case.chain]
        case.baseline = interned(case.baseline)
        case.codes = case.codes and {interned(place): interned(code) for place, code in case.codes.items()}
        case.periods = case.periods and [
            (interned(state), start, end, interned(product)) for state, start, end, product in case.periods
        ]
    for case, saved in zip(cases, snapshot.get("suspects", ()), strict=False):
        case.suspects = saved and Suspects.restore(saved)
        case.likeliest = case.likeliest and [(label, interned(chance)) for label, chance in case.likeliest]
    for case, saved in zip(cases, snapshot.get("parts", ()), strict=False):
        case.parts = saved and [
            StopPart(offset, label, Suspects.restore(each)) for offset, label, each in saved
        ]
    return cases
