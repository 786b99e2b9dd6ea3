"""The labels that a verdict does not show: those that the service has yet to read, or read too late."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from stream_al.errors import Reason
from stream_al.labels.causes import split_cause
from stream_al.labels.precedence import fits, reopens, same_label, standing
from stream_al.messages import Label, Verdict, stop_id


class StoredLabel(NamedTuple):
    label: Label
    written: float
    reason: str | None  # Why the service refused it.


def is_stop(verdict: Verdict) -> bool:
    """Earlier releases wrote no `place`. A stop of theirs is known by its id, which ends with its time."""
    if verdict.timestamp is None:
        return False
    if verdict.place is not None or verdict.duration_seconds is not None:
        return True
    return verdict.id.endswith(id_ending(verdict.timestamp))


def id_ending(start: datetime) -> str:
    return stop_id("", "", start)[1:]


def is_too_late(reason: str | None, verdict: Verdict) -> bool:
    """Whether a refused label still counts in reports: the service has only forgotten its stop."""
    return reason == Reason.UNKNOWN_CASE and is_stop(verdict)


def corrected(verdict: Verdict, answered: float, labels: Iterable[StoredLabel]) -> tuple[Verdict, bool]:
    """The verdict after these labels, oldest first, and whether the service has yet to read the last."""
    result, pending = verdict, False
    for label, written, reason in labels:
        if reason and not is_too_late(reason, verdict):
            continue
        # A later verdict has taken the label in, or has overruled it as `state take-back` does.
        if written <= answered:
            continue
        current = result.label if result.source == "human" else None
        is_new = not (label.label and same_label(label.label, current))
        if is_new and fits(label, current):
            result, pending = _labelled(verdict, label), not reason
    return result, pending and result != verdict


def relabelled(verdict: Verdict, name: str | None) -> Verdict:
    """The verdict with another label, which is also that of its first part."""
    if not is_stop(verdict):
        return replace(verdict, label=name)
    place, reason = split_cause(name) if name else (None, None)
    parts = verdict.parts
    if parts and name and place:
        parts = [replace(parts[0], label=name, place=place, reason=reason), *parts[1:]]
    return replace(verdict, label=name, place=place, reason=reason, parts=parts)


def _labelled(verdict: Verdict, label: Label) -> Verdict:
    human = None if label.label is None else (label.label, label.labeller)
    rule = (verdict.label, verdict.labeller) if verdict.source == "rule" and verdict.label else None
    name, source, labeller = standing(
        human, rule, verdict.label if verdict.source == "model" else verdict.suggestion
    )
    request = verdict.request and ("open" if reopens(label) else "answered")
    return replace(relabelled(verdict, name), source=source, labeller=labeller, request=request)
