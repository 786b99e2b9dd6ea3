"""The parts of a stop whose cause changed."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from stream_al.lines.evidence import START, Evidence
from stream_al.lines.new_stop import Phase
from stream_al.lines.stop import StopPart
from stream_al.messages import Part
from stream_al.names import fold, place_in, same_name, split_cause


class Stretch(NamedTuple):
    """It lasts until the next one begins, or the stop ends."""

    offset: float  # Seconds from the stop's start.
    label: str
    code: str | None = None
    answered: bool = False
    probabilities: Mapping[str, float] = {}
    goes_on: bool = False  # Only the code is new, so it has the cause of the stretch before.


def split(evidence: Evidence, phases: Sequence[Phase]) -> list[StopPart] | None:
    """The parts of a stop that has ended: where the trace leads to another halt, or to another code."""
    if not phases:
        return None
    place, code, parts = evidence.places[evidence.traced], evidence.code(evidence.traced), list[Phase]()
    start = evidence.start + evidence.table.item(evidence.traced, START)
    for phase in phases:
        suspect = phase.suspect
        is_new = suspect.place != place or (suspect.place == suspect.machine and suspect.code != code)
        # The table's times are rounded.
        goes_on = any(name == place and abs(since - start) < 1 for name, since in phase.standing)
        if is_new and (not goes_on or suspect.place == phase.lead):
            parts.append(phase)
            place, code, start = suspect.place, suspect.code, suspect.start
    ends = [*(each.offset for each in parts[1:]), evidence.seconds or 0]
    return [
        StopPart(each.offset, replace(each.evidence, seconds=round(end - each.offset, 3), complete=False))
        for each, end in zip(parts, ends, strict=False)
    ] or None


def parts_of(
    guessed: Sequence[Stretch],
    duration: float | None,
    answer: str | None = None,
    given: Sequence[tuple[float, str | None]] | None = None,
) -> list[Part] | None:
    """Neighbours that are alike are one part, and one part is none.

    `guessed` is the model's split. `answer` is a person's label, and `given` its parts by their offsets.
    """
    stretches = _as_given(guessed, given) if given else _answered(guessed, answer) if answer else guessed
    within = (each for each in stretches if duration is None or not each.offset or each.offset < duration)
    firsts = [next(run) for _, run in groupby(within, _kind)]
    ends = [*(each.offset for each in firsts[1:]), duration]
    parts = [
        Part(
            label=label,
            place=place,
            reason=reason,
            seconds=None if end is None else round(end - offset, 3),
            code=code,
            answered=answered,
            probabilities=dict(probabilities),
        )
        for (offset, label, code, answered, probabilities, _), end in zip(firsts, ends, strict=True)
        for place, reason in [split_cause(label)]
    ]
    # A lone part stays if the answer is about another, which would have begun after the stop's end.
    is_whole = len(parts) == 1 and (not answer or (parts[0].answered and same_name(parts[0].label, answer)))
    return None if is_whole else parts


def _answered(guessed: Sequence[Stretch], answer: str) -> list[Stretch]:
    """It holds for the first stretch at its place, or else the very first, and for those like that one."""
    meant = next((each for each in guessed if place_in(each.label) == place_in(answer)), guessed[0])
    stretches: list[Stretch] = []
    for each in guessed:
        if place_in(each.label) == place_in(meant.label) and each.code in (None, meant.code or each.code):
            stretches.append(each._replace(label=answer, code=meant.code, answered=True))
        elif each.goes_on and stretches[-1].label == answer:
            stretches.append(each._replace(label=answer, probabilities={answer: 1.0}))
        else:
            stretches.append(each)
    return stretches


def _as_given(guessed: Sequence[Stretch], given: Sequence[tuple[float, str | None]]) -> list[Stretch]:
    stretches = []
    for offset, label in given:
        guess = next(each for each in reversed(guessed) if each.offset <= offset + 1e-3)
        stretches.append(
            guess._replace(offset=offset, label=label, code=None, answered=True)
            if label
            else guess._replace(offset=offset)
        )
    return stretches


def _kind(stretch: Stretch) -> tuple[object, ...]:
    return fold(stretch.label), stretch.answered, stretch.code
