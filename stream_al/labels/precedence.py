"""Which of a case's labels stands."""

from typing import Generic, Literal, NamedTuple, TypeVar

from stream_al.messages import LabelSource, RequestState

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
