"""Which of a case's labels stands."""

from typing import Generic, Literal, NamedTuple, TypeVar

from stream_al.errors import Reason, RefusedError
from stream_al.messages import UNSTATED, Label, LabelSource, RequestState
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
    """Whether the label undoes an answer, where a plain null says "can't tell"."""
    return label.label is None and (label.reopen or isinstance(label.replaces, str))
