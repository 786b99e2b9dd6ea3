"""What the JSON API answers with."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, TypeVar

from stream_al.engine.precedence import is_in_question
from stream_al.messages import Label, OmittedIfFalse, Rename, Status, Value, Verdict

SomeCase = TypeVar("SomeCase", bound="CaseView")

# A verdict's key is taken to tell the model's view unless it is named here, so that a new one cannot leak.
_TELLING = {each.name for each in fields(Verdict)} - {
    *("stream", "id", "timestamp", "request", "undecided", "duration_seconds", "product", "comment"),
    *("periods", "pauses", "withdrawn"),
}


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
    keep_answer: OmittedIfFalse = False  # It was only a comment or a dismissal.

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
            keep_answer=label.keep_answer,
        )


@dataclass(slots=True, kw_only=True)
class CaseView(Verdict):
    """A verdict, brought up to date with the labels that the service has yet to read."""

    pending: bool = False
    refusal: Refusal | None = None  # Of the latest label.
    hidden: OmittedIfFalse = False  # The model's view is left out until a person has answered.


@dataclass(slots=True, kw_only=True)
class Question:
    """All that a person needs in order to label one case."""

    case: CaseView
    choices: list[str]
    choices_fixed: bool
    categories: dict[str, list[str]]  # The company's reasons.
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
    written: datetime | None  # When the service wrote the status.
    pareto: Pareto


@dataclass(slots=True, kw_only=True)
class StreamSummary:
    stream: str
    is_rows: bool  # Its cases are feature rows, so it has no report.
    open_requests: int
    silent_machines: dict[str, datetime]
    feed_silent_since: datetime | None
    renames: list[tuple[str, str]]  # As in its status.
    renaming: Rename | None  # The service has yet to carry it out.


@dataclass(slots=True, kw_only=True)
class ConsoleSummary:
    waiting_for: str | None
    waiting_code: str | None  # With the facts, as in an error.
    waiting_facts: dict[str, str | int]
    service_silent_since: datetime | None
    has_token: bool
    hide_suggestions: bool
    streams: list[StreamSummary]


def blinded(case: SomeCase) -> SomeCase:
    """The case without anything that could influence the person who is asked."""
    if not is_in_question(case):
        return case
    kept = {each.name: getattr(case, each.name) for each in fields(case) if each.name not in _TELLING}
    kept["hidden"] = True
    return type(case)(**kept, label=None, source="model", suggestion=None, confidence=None)
