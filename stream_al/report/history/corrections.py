"""The labels that a verdict does not show: those that the service has yet to read, or read too late."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from stream_al.engine.precedence import RecordPosition, SentLabel, apply_labels
from stream_al.errors import RefusedError
from stream_al.lines.parts import Stretch, parts_of
from stream_al.messages import Because, Part, Status, Verdict, offsets, stop_id
from stream_al.names import split_cause


class StoredLabel(NamedTuple):
    sent: SentLabel
    old: bool  # If the service refused it, its dead letter has expired.


class Correction(NamedTuple):
    verdict: Verdict
    pending: bool  # The service has yet to read the label that it shows.
    conflicts: dict[RecordPosition, RefusedError]  # Of the labels that came too late.


def is_stop(verdict: Verdict) -> bool:
    """Earlier releases wrote no `place`. A stop of theirs is known by its id, which ends with its time."""
    if verdict.timestamp is None:
        return False
    if verdict.place is not None or verdict.duration_seconds is not None:
        return True
    return verdict.id.endswith(id_ending(verdict.timestamp))


def id_ending(start: datetime) -> str:
    return stop_id("", "", start)[1:]


def corrected(verdict: Verdict, answered: float, labels: Sequence[StoredLabel]) -> Correction:
    """Only a stop's label counts if the service will never take it in."""
    old = {each.sent.position for each in labels if each.old}
    outcome = apply_labels(
        verdict, answered, (sent for sent, is_old in labels if is_stop(verdict) or not is_old)
    )
    latest, verdict = outcome.noted or outcome.last, replace(verdict, **outcome.notes)
    pending = latest is not None and not latest.too_late and latest.position not in old
    if outcome.last is None:
        return Correction(verdict, pending, outcome.conflicts)
    label, source, labeller = outcome.standing
    # The service cannot ask again about a stop that it has forgotten.
    request = "expired" if outcome.request == "open" != verdict.request and not pending else outcome.request
    result = replace(verdict, label=label, source=source, labeller=labeller, request=request)
    if is_stop(verdict):
        result = with_cause(result, label)
    if label and ((sent := outcome.last.label.parts) or verdict.parts):
        given = list(zip(offsets(sent), (part.label for part in sent), strict=True)) if sent else None
        answer = label if source == "human" else None
        result.parts = parts_of(_guessed(verdict, label), verdict.duration_seconds, answer, given)
    return Correction(result, pending, outcome.conflicts)


def _guessed(verdict: Verdict, fallback: str) -> list[Stretch]:
    """The model's split, as far as a verdict shows it. A former answer gives way to the likeliest cause."""
    guess = verdict.label if verdict.source == "model" else next(iter(verdict.probabilities), None)
    guess, parts = guess or fallback, verdict.parts or []
    return [
        Stretch(offset, guess if part.answered or not offset else part.label, part.code)
        for offset, part in zip(offsets(parts), parts, strict=True)
    ] or [Stretch(0.0, guess)]


def with_cause(verdict: Verdict, label: str | None) -> Verdict:
    place, reason = split_cause(label) if label else (None, None)
    return replace(verdict, label=label, place=place, reason=reason)


def has_renames(status: Status) -> bool:
    """One that changes only the letter case leaves no former name behind."""
    return bool(status.renamed or status.renames)


def respelled(verdict: Verdict, current_name: Callable[[str], str]) -> Verdict:
    """With today's names. After a rename, the service sends anew only the verdicts that it remembers."""
    verdict = replace(
        verdict,
        label=verdict.label and current_name(verdict.label),
        suggestion=verdict.suggestion and current_name(verdict.suggestion),
        baseline=verdict.baseline and current_name(verdict.baseline),
        probabilities=_merged(verdict.probabilities, current_name),
        because=verdict.because and _respelled_because(verdict.because, current_name),
        parts=verdict.parts and [_respelled_part(part, current_name) for part in verdict.parts],
        codes={_place(name, current_name): code for name, code in verdict.codes.items()},
        chain=verdict.chain and [(_place(name, current_name), state) for name, state in verdict.chain],
        hand_split=verdict.hand_split
        and [replace(part, label=part.label and current_name(part.label)) for part in verdict.hand_split],
    )
    return with_cause(verdict, verdict.label) if verdict.place else verdict


def _place(name: str, current_name: Callable[[str], str]) -> str:
    return split_cause(current_name(name))[0]


def _merged(probabilities: dict[str, float], current_name: Callable[[str], str]) -> dict[str, float]:
    merged = defaultdict[str, float](float)
    for name, chance in probabilities.items():
        merged[current_name(name)] += chance
    return dict(merged)


def _respelled_part(part: Part, current_name: Callable[[str], str]) -> Part:
    place, reason = split_cause(label := current_name(part.label))
    chances = _merged(part.probabilities, current_name)
    return replace(part, label=label, place=place, reason=reason, probabilities=chances)


def _respelled_because(because: Because, current_name: Callable[[str], str]) -> Because:
    similar = [replace(each, label=current_name(each.label)) for each in because.similar]
    facts = [replace(each, place=each.place and _place(each.place, current_name)) for each in because.facts]
    label, text = because.label and current_name(because.label), because.text
    names = [(because.label, label), *((a.place, b.place) for a, b in zip(because.facts, facts, strict=True))]
    if changed := {old: new for old, new in names if old and new}:
        text = re.sub(rf"(?<!\w)({'|'.join(map(re.escape, changed))})(?!\w)", lambda m: changed[m[0]], text)
    return replace(because, text=text, label=label, facts=facts, similar=similar)
