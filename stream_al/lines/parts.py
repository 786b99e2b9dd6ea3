"""The parts of a stop whose cause changed."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from stream_al.messages import Part
from stream_al.names import fold, split_cause


def parts_of(stretches: Sequence[tuple[str, float]], answer: str | None = None) -> list[Part] | None:
    """From each stretch's cause and seconds. Neighbours of one cause are one part, and one part is none.

    A person's `answer` holds for every stretch at its place or, if there is none, for the first.
    """
    if answer:
        meant = [n for n, (label, _) in enumerate(stretches) if _place(label) == _place(answer)] or [0]
        stretches = [
            (answer if n in meant else label, seconds) for n, (label, seconds) in enumerate(stretches)
        ]
    parts = [
        Part(label=label, place=place, reason=reason, seconds=round(sum(seconds for _, seconds in run), 3))
        for label, run in groupby(stretches, itemgetter(0))
        for place, reason in [split_cause(label)]
    ]
    return parts if len(parts) > 1 else None


def _place(label: str) -> str:
    return fold(split_cause(label)[0])
