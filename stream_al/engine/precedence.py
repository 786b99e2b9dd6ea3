"""Which of a case's labels stands."""

import heapq
from collections.abc import Iterable, Sequence
from itertools import groupby, takewhile
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from stream_al.errors import Reason, RefusedError
from stream_al.messages import UNSTATED, Label, LabelPart, LabelSource, RequestState, Verdict, offsets
from stream_al.names import fold

Value = TypeVar("Value")
SAME_MOMENT = 0.1  # Seconds. A verdict rounds the lengths of parts.


class Standing(NamedTuple, Generic[Value]):
    label: Value | None
    source: LabelSource | Literal["model"]
    labeller: str | None


def standing(
    human: tuple[Value, str | None] | None, rule: tuple[Value, str | None] | None, suggestion: Value | None
) -> tuple[Value | None, LabelSource | Literal["model"], str | None]:
    """A person's label beats a rule's, which beats the model's. Returns the fields of a `Standing`."""
    if human:
        return human[0], "human", human[1]
    return (rule[0], "rule", rule[1]) if rule else (suggestion, "model", None)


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


class Current(NamedTuple):
    """What a new label would replace."""

    label: str | None
    labeller: str | None
    parts: Sequence[LabelPart] | None
    comment: str | None

    @classmethod
    def of(cls, verdict: Verdict) -> "Current":
        return cls(human_label(verdict), verdict.labeller, verdict.hand_split, verdict.comment)


def is_new(label: Label, current: Current) -> bool:
    """False for a label that stands already, and that its sender repeats for lack of a confirmation.

    Raises RefusedError if it would replace an answer, a split or a comment that its sender has not seen.
    """
    who, changes_comment = current.labeller or "somebody", label.comment not in (None, current.comment or "")
    is_guarded = label.replaces is not UNSTATED or label.replaces_comment is not None
    if changes_comment and is_guarded and (label.replaces_comment or "") != (current.comment or ""):
        raise RefusedError(Reason.CONFLICT, f"the comment has become {current.comment or ''!r} meanwhile")
    saw_label = label.replaces is UNSTATED or same_label(label.replaces, current.label)
    if label.keep_answer or (saw_label and _saw_parts(label, current)):
        return True
    same_sender = current.label is None or same_label(label.labeller, current.labeller)
    if same_sender and not changes_comment and _is_same_answer(label, current):
        return False
    if current.label is None:
        raise RefusedError(Reason.CONFLICT, "the label that this one replaces has been taken back")
    done = "changed the stop's split" if saw_label else f"answered {current.label!r}"
    raise RefusedError(Reason.CONFLICT, f"{who} has {done} meanwhile")


def _saw_parts(label: Label, current: Current) -> bool:
    """A sender who names the label that it saw, but no parts, has seen no split by hand."""
    if label.replaces_parts is not None:
        return _same_parts(label.replaces_parts, current.parts)
    keeps_them = label.parts is None and same_label(label.label, current.label)
    return label.replaces is UNSTATED or keeps_them or len(current.parts or ()) < 2


def _is_same_answer(label: Label, current: Current) -> bool:
    same_parts = label.parts is None or _same_parts(label.parts, current.parts)
    return same_parts and same_label(label.label, current.label)


def _same_parts(some: Sequence[LabelPart] | None, others: Sequence[LabelPart] | None) -> bool:
    some, others = some or (), others or ()
    pairs = zip(some, others, offsets(some), offsets(others), strict=True)
    return len(some) == len(others) and all(
        same_label(one.label, other.label) and abs(start - other_start) < SAME_MOMENT
        for one, other, start, other_start in pairs
    )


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
    given, now, request = human_label(verdict), Current.of(verdict), verdict.request
    last = noted = None
    conflicts: dict[RecordPosition, RefusedError] = {}
    notes: dict[str, Any] = {}

    def is_unread(sent: SentLabel) -> bool:
        """A later verdict has taken the label in, or has overruled it, as `state take-back` does."""
        return awaits_answer(verdict.request) or sent.at >= answered or (sent.too_late and given is None)

    # The service reads in order. So a label before one that it has read is read, whatever its clock says.
    for sent in reversed(list(takewhile(is_unread, reversed(in_order(labels))))):
        label = sent.label
        try:
            if not is_new(label, now):
                continue
        except RefusedError as conflict:
            conflicts |= {sent.position: conflict} if sent.too_late else {}
            continue
        notes, noted = notes | _notes(label, now.label), sent
        now = now._replace(
            parts=notes.get("hand_split", now.parts), comment=notes.get("comment", now.comment)
        )
        if not label.keep_answer:
            now, last = now._replace(label=label.label, labeller=label.labeller), sent
            request = request and ("open" if reopens(label) else "answered")
    current, labeller = now.label, now.labeller
    if same_label(current, given):
        notes.pop("trust", None)
    if _same_parts(now.parts, verdict.hand_split):
        notes.pop("hand_split", None)
    notes = {name: value for name, value in notes.items() if value != getattr(verdict, name)}
    noted = noted if notes else None
    if awaits_answer(request) == awaits_answer(verdict.request):
        request = verdict.request
    has_new_parts = "hand_split" in notes
    if same_label(current, given) and (given is None or labeller == verdict.labeller) and not has_new_parts:
        unchanged = Standing(verdict.label, verdict.source, verdict.labeller)
        return Outcome(
            unchanged, request, last if request != verdict.request else None, conflicts, notes, noted
        )
    human = None if current is None else (current, labeller)
    return Outcome(
        Standing(*standing(human, None, verdict.suggestion)), request, last, conflicts, notes, noted
    )


def _notes(label: Label, current: str | None) -> dict[str, Any]:
    notes: dict[str, Any] = {}
    answer = current if label.keep_answer else label.label
    if not same_label(answer, current):
        notes = {"suggestion_shown": bool(answer) and is_marked(label), "batch": answer and label.batch}
        notes |= {"trust": None, "dismissed": False, "hand_split": None}
    if label.parts is not None and not label.keep_answer:
        notes["hand_split"] = label.parts or None
    if label.comment is not None:
        notes["comment"] = label.comment or None
    if label.dismiss is not None and answer:
        notes["dismissed"] = label.dismiss
    return notes
