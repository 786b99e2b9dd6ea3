"""Labelled stops that resemble each other: to show beside a question, and to find wrong labels."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

from stream_al.lines.causes.model import LabelledStop
from stream_al.lines.causes.places import signal, site
from stream_al.lines.suspects import Suspects
from stream_al.names import split_cause

LEAST_OVERLAP = 0.2
CLEAR = 0.8  # The chance from which a stop is taken to have one suspect.
LEAST_VOTES, MAJORITY = 2, 0.75


def similar(labelled_stops: Sequence[LabelledStop], suspects: Suspects, count: int) -> list[LabelledStop]:
    """Those with the same signal come first, then those at the same place. Of equals, the latest."""
    chances = defaultdict[Hashable, float](float)
    for suspect, chance in zip(suspects.items, suspects.chances().tolist(), strict=True):
        chances[site(suspect)] += chance
        chances[signal(suspect)] += chance
    overlaps = []
    for stop in labelled_stops:
        suspect, _ = stop.suspects.likeliest()
        overlaps.append((chances[site(suspect)] + chances[signal(suspect)], stop.number, stop))
    overlaps.sort(key=lambda each: each[:2], reverse=True)
    return [stop for overlap, _, stop in overlaps[:count] if overlap >= LEAST_OVERLAP]


def doubted(labelled_stops: Sequence[LabelledStop]) -> Iterator[tuple[LabelledStop, str, float]]:
    """Each label that stands alone against the others of its signal, with their label and its chance."""
    groups = defaultdict[Hashable, list[LabelledStop]](list)
    for stop in labelled_stops:
        suspect, chance = stop.suspects.likeliest()
        if chance >= CLEAR:
            groups[signal(suspect)].append(stop)
    for group in groups.values():
        counts = Counter(stop.label for stop in group)
        [(usual, votes)] = counts.most_common(1)
        if votes >= max(LEAST_VOTES, MAJORITY * (len(group) - 1)):
            for stop in group:
                if counts[stop.label] == 1 and _contradict(stop.label, usual):
                    yield stop, usual, votes / len(group)


def _contradict(one: str, other: str) -> bool:
    """A place alone agrees with each of its reasons."""
    return split_cause(one)[0] != other and split_cause(other)[0] != one
