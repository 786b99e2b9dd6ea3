"""What the JSON API answers with."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

from stream_al.messages import Label, Status, Value, Verdict

SomeVerdict = TypeVar("SomeVerdict", bound=Verdict)


@dataclass(slots=True, kw_only=True)
class Refusal:
    """A label that Kafka took, but the service did not."""

    stream: str
    id: str
    timestamp: datetime | None  # Of the refusal.
    label: str | None
    labeller: str | None
    reason: str
    detail: str

    @classmethod
    def of(cls, label: Label, reason: str, detail: str) -> "Refusal":
        return cls(
            stream=label.stream,
            id=label.id,
            timestamp=label.timestamp,
            label=label.label,
            labeller=label.labeller,
            reason=reason,
            detail=detail,
        )


@dataclass(slots=True, kw_only=True)
class CaseView(Verdict):
    """A verdict, brought up to date with the labels that the service has yet to read."""

    pending: bool = False
    refusal: Refusal | None = None  # Of the latest label.


@dataclass(slots=True, kw_only=True)
class Question:
    """All that a person needs in order to label one case."""

    case: CaseView
    choices: list[str]
    choices_fixed: bool
    probabilities: dict[str, float]
    features: dict[str, Value]
    context: dict[str, Any]


@dataclass(slots=True, kw_only=True)
class Cause:
    label: str | None
    cases: int = 0
    minutes: float = 0.0
    labelled: int = 0  # By people.


@dataclass(slots=True, kw_only=True)
class Pareto:
    start: datetime | None
    end: datetime | None
    complete: bool  # Else the span asked for has earlier cases, which only the export holds.
    causes: list[Cause]


@dataclass(slots=True, kw_only=True)
class Overview:
    status: Status | None
    pareto: Pareto


@dataclass(slots=True, kw_only=True)
class StreamSummary:
    stream: str
    open_requests: int


@dataclass(slots=True, kw_only=True)
class ConsoleSummary:
    waiting_for: str | None
    waiting_code: str | None  # With the facts, as in an error.
    waiting_facts: dict[str, str | int]
    has_token: bool
    hide_suggestions: bool
    streams: list[StreamSummary]


def awaits_person(verdict: Verdict) -> bool:
    """Whether a requested label is still missing. A late answer also counts in the accuracy estimate."""
    return verdict.request is not None and verdict.source != "human"


def blinded(verdict: SomeVerdict) -> SomeVerdict:
    """The verdict without anything that could influence the person who is asked."""
    if not awaits_person(verdict):
        return verdict
    return replace(
        verdict,
        label=None,
        source="model",
        labeller=None,
        suggestion=None,
        confidence=None,
        chain=None,
        place=None,
        reason=None,
        probabilities={},
        codes={},
        parts=None,
        baseline=None,
    )
