"""Which of a case's labels stands."""

import heapq
from collections.abc import Iterable
from itertools import groupby, takewhile
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from stream_al.errors import Reason, RefusedError
from stream_al.messages import UNSTATED, Label, LabelSource, RequestState, Verdict
from stream_al.names import fold

Value = TypeVar("Value")


class Standing(NamedTuple, Generic[Value]):
    label: Value | None
    source: LabelSource | Literal["model"]
    labeller: str | None


def standing(
    human: tuple[Value, str | None] | None, rule: tuple[Value, str | None] | None, suggestion: Value | None
) -> Standing[Value]:
    """A person's label beats a rule's, which beats the model's. Each is given with its labeller."""
    if human:
        return Standing(human[0], "human", human[1])
    return Standing(rule[0], "rule", rule[1]) if rule else Standing(suggestion, "model", None)


def is_outdated(
    time: float | None, partition: int | None, standing_time: float | None, standing_partition: int | None
) -> bool:
    """Whether a label that has just arrived was given before the one that stands.

    Within one partition, the order of arrival decides. Partitions share no order, so there the times do.
    """
    return time is not None and partition != standing_partition and time < (standing_time or 0)


def awaits_answer(request: RequestState | None) -> bool:
    """An expired request has left the operator's list, but still takes its answer."""
    return request in ("open", "expired")


def is_in_question(verdict: Verdict) -> bool:
    """Whether a person is asked about the case, or may yet be. They should not see the model's view."""
    return verdict.source != "human" and (verdict.request == "open" or verdict.undecided)


def same_label(one: str | None, other: str | None) -> bool:
    return fold(one or "") == fold(other or "")


def fits(label: Label, current: str | None) -> bool:
    """Whether the label's sender saw the current label of its source, or does not say what they saw."""
    return label.replaces is UNSTATED or same_label(label.replaces, current)


def is_repeat(label: Label, current: str | None, labeller: str | None) -> bool:
    """Whether a label that does not fit is the current one again: its sender missed the confirmation."""
    same_sender = current is None or same_label(label.labeller, labeller)
    return not fits(label, current) and same_label(label.label, current) and same_sender


def conflict(current: str | None, labeller: str | None) -> RefusedError:
    """The refusal of a label that does not fit, and is no repeat."""
    if current is None:
        return RefusedError(Reason.CONFLICT, "the label that this one replaces has been taken back")
    return RefusedError(Reason.CONFLICT, f"{labeller or 'somebody'} has answered {current!r} meanwhile")


def reopens(label: Label) -> bool:
    """Whether the label opens its request again, where a plain null says "can't tell"."""
    return label.label is None and (isinstance(label.replaces, str) if label.reopen is None else label.reopen)


def is_marked(label: Label) -> bool:
    """Whether the model's answer was in view. Cases for one correction are picked from a list of verdicts."""
    return label.suggestion_shown or label.batch is not None


def human_label(verdict: Verdict) -> str | None:
    return verdict.label if verdict.source == "human" else None


def human_answer(verdict: Verdict) -> tuple[str | None, bool]:
    """What people have said of a case. A duration or a revised guess leaves it as it is."""
    return human_label(verdict), verdict.request == "answered"


class RecordPosition(NamedTuple):
    partition: int
    offset: int


class SentLabel(NamedTuple):
    """A person's label in the labels topic."""

    label: Label
    position: RecordPosition
    too_late: bool = False  # The service had forgotten its stop, so no verdict will ever show it.

    @property
    def at(self) -> float:
        return self.label.timestamp.timestamp() if self.label.timestamp else 0.0


def in_order(labels: Iterable[SentLabel]) -> list[SentLabel]:
    """One case's labels as the service ranks them: by offset within a partition, else by time."""
    partitions = groupby(sorted(labels, key=lambda sent: sent.position), key=lambda sent: sent.position[0])
    return list(heapq.merge(*(list(each) for _, each in partitions), key=lambda sent: sent.at))


class Outcome(NamedTuple):
    standing: Standing[str]
    request: RequestState | None
    last: SentLabel | None  # The last label that changed anything. None if the verdict stands as it is.
    conflicts: dict[RecordPosition, RefusedError]  # Of the labels that came too late.
    notes: dict[str, Any]  # The verdict's other fields that change, such as its comment.
    noted: SentLabel | None  # The last label that was applied, if there are notes.


def apply_labels(verdict: Verdict, answered: float, labels: Iterable[SentLabel]) -> Outcome:
    """A case as it is after the labels that its verdict does not show, by the engine's rules.

    `answered` is when its `human_answer` last changed. Leave out the labels that the service has refused.
    """
    given = human_label(verdict)
    current, labeller, request = given, verdict.labeller, verdict.request
    last = noted = None
    conflicts: dict[RecordPosition, RefusedError] = {}
    notes: dict[str, Any] = {}

    def is_unread(sent: SentLabel) -> bool:
        """A later verdict has taken the label in, or has overruled it, as `state take-back` does."""
        return awaits_answer(verdict.request) or sent.at >= answered or (sent.too_late and given is None)

    # The service reads in order. So a label before one that it has read is read, whatever its clock says.
    for sent in reversed(list(takewhile(is_unread, reversed(in_order(labels))))):
        label = sent.label
        if label.keep_answer or fits(label, current):
            notes, noted = notes | _notes(label, current), sent
            if not label.keep_answer:
                current, labeller, last = label.label, label.labeller, sent
                request = request and ("open" if reopens(label) else "answered")
        elif sent.too_late and not is_repeat(label, current, labeller):
            conflicts[sent.position] = conflict(current, labeller)
    if same_label(current, given):
        notes.pop("trust", None)
    notes = {name: value for name, value in notes.items() if value != getattr(verdict, name)}
    noted = noted if notes else None
    if awaits_answer(request) == awaits_answer(verdict.request):
        request = verdict.request
    has_new_parts = last and last.too_late and last.label.parts is not None
    if same_label(current, given) and (given is None or labeller == verdict.labeller) and not has_new_parts:
        unchanged = Standing(verdict.label, verdict.source, verdict.labeller)
        return Outcome(
            unchanged, request, last if request != verdict.request else None, conflicts, notes, noted
        )
    human = None if current is None else (current, labeller)
    return Outcome(standing(human, None, verdict.suggestion), request, last, conflicts, notes, noted)


def _notes(label: Label, current: str | None) -> dict[str, Any]:
    notes: dict[str, Any] = {}
    answer = current if label.keep_answer else label.label
    if not same_label(answer, current):
        notes = {"suggestion_shown": bool(answer) and is_marked(label), "batch": answer and label.batch}
        notes |= {"trust": None, "dismissed": False}
    if label.comment is not None:
        notes["comment"] = label.comment or None
    if label.dismiss is not None and answer:
        notes["dismissed"] = label.dismiss
    return notes
