"""Which of a case's labels stands."""

import heapq
from collections.abc import Iterable
from itertools import groupby, takewhile
from typing import Generic, Literal, NamedTuple, TypeVar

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


def apply_labels(verdict: Verdict, answered: float, labels: Iterable[SentLabel]) -> Outcome:
    """A case as it is after the labels that its verdict does not show, by the engine's rules.

    `answered` is when its `human_answer` last changed. Leave out the labels that the service has refused.
    """
    given = human_label(verdict)
    current, labeller, request = given, verdict.labeller, verdict.request
    last, conflicts = None, {}

    def is_unread(sent: SentLabel) -> bool:
        """A later verdict has taken the label in, or has overruled it, as `state take-back` does."""
        return awaits_answer(verdict.request) or sent.at >= answered or (sent.too_late and given is None)

    # The service reads in order. So a label before one that it has read is read, whatever its clock says.
    for sent in reversed(list(takewhile(is_unread, reversed(in_order(labels))))):
        label = sent.label
        if is_repeat(label, current, labeller):
            continue
        if fits(label, current):
            current, labeller, last = label.label, label.labeller, sent
            request = request and ("open" if reopens(label) else "answered")
        elif sent.too_late:
            conflicts[sent.position] = conflict(current, labeller)
    if awaits_answer(request) == awaits_answer(verdict.request):
        request = verdict.request
    has_new_parts = last and last.too_late and last.label.parts
    if same_label(current, given) and (given is None or labeller == verdict.labeller) and not has_new_parts:
        unchanged = Standing(verdict.label, verdict.source, verdict.labeller)
        return Outcome(unchanged, request, last if request != verdict.request else None, conflicts)
    human = None if current is None else (current, labeller)
    return Outcome(standing(human, None, verdict.suggestion), request, last, conflicts)
