"""What speaks for and against each answer: the other answers, and the machines' own reports.

A model that learns from careless answers becomes unsure, and can then speak against none of them. The
reports do not depend on any answer, so they can check even a person who answers alone.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

import numpy as np

from stream_al.engine.reliability import Check, HeldOut
from stream_al.lines.classes import Causes
from stream_al.lines.evidence import BLAME, FIRST_FAULT, STATE, Evidence, Signal
from stream_al.lines.stop import Stop
from stream_al.names import fold, split_cause

SUSPECTED = 0.05  # The tracer's chance from which a place may be the cause, even without a fault of its own.
USUAL = 1 / 3  # A place is plausible if this share of the other answers to the same code name it.


def cross_check(
    answered: Sequence[tuple[Stop, Mapping[int, float]]],
    classes: Causes,
    places: Iterable[str],
    silent: Iterable[str],
) -> HeldOut | None:
    """Each stop comes with its classes' chances by the other answers. `places` are the line's own."""
    spelled = cache(lambda place: fold(classes.current_name(place)))
    own = set(map(spelled, places))
    answers = [(stop, stop.human.label, others) for stop, others in answered if stop.human]
    named = Counter(classes.place_of(label) for _, label, _ in answers)
    # Nothing can speak for or against the first label of a place that the line has not heard of.
    known = own | {place for place, count in named.items() if count > 1}
    if not (answers := [each for each in answers if classes.place_of(each[1]) in known]):
        return None
    stops, labels = [stop for stop, _, _ in answers], [label for _, label, _ in answers]
    counts, chances = Counter(labels), np.zeros((len(stops), len(classes.names)))
    bare = {number for number, name in enumerate(classes.names) if not split_cause(name)[1]}
    for row, (_, label, others) in zip(chances, answers, strict=True):
        row[list(others)] = list(others.values())
        # A place alone agrees with each of its reasons. As a guess, it stands for a reason that is new.
        for other in classes.at_place(classes.place_of(label)):
            if other != label and (label in bare or other in bare):
                row[label] += row[other] * (label in bare or counts[label] == 1)
                row[other] = 0
    # The tracer can name a machine that no other label has named.
    machines, given = own - set(map(spelled, silent)), list(map(classes.place_of, labels))
    pairs = zip(given, map(classes.place_of, chances.argmax(1)), strict=True)
    foreseeable = [place in machines and place != rival for place, rival in pairs]
    evidence = [stop.evidence for stop in stops if stop.evidence]
    return HeldOut(stops, chances, foreseeable, checks=checks(evidence, given, spelled))


def checks(stops: Sequence[Evidence], named: Sequence[str], place_of: Callable[[str], str]) -> list[Check]:
    """For each stop and the place that its answer names. `place_of` spells a machine as answers do.

    A machine is plausible if it had a fault, is a suspect, or is a usual answer to the stop's signal.
    Only machines that are known to report their faults can be ruled out, and only if some other reported one.
    """
    faulty = [_faulty(stop, place_of) for stop in stops]
    reporting, times = set().union(*faulty), Counter(named)
    by_signal = defaultdict[Signal, Counter[str]](Counter)
    for stop, place in zip(stops, named, strict=True):
        by_signal[stop.signal][place] += 1

    def check(stop: Evidence, place: str, faults: set[str]) -> Check:
        if not faults or place not in reporting:
            return Check()
        blames = zip(stop.places, stop.table[:, BLAME].tolist(), strict=True)
        plausible = faults | {place_of(each) for each, blame in blames if blame >= SUSPECTED}
        others = by_signal[stop.signal] - Counter([place])
        usual = USUAL * others.total() if stop.signal[1] else 1  # Without a code, causes may well differ.
        plausible |= {each for each, count in others.items() if count >= usual}
        # A wrong answer is likelier to name a machine that is often named.
        weight, total = (sum(times[each] + 1 for each in some) for some in (plausible & reporting, reporting))
        return Check(place in plausible, weight / total)

    return list(map(check, stops, named, faulty))


def _faulty(stop: Evidence, place_of: Callable[[str], str]) -> set[str]:
    states = enumerate(zip(stop.places, stop.table[:, STATE].tolist(), strict=True))
    return {place_of(place) for row, (place, state) in states if state >= FIRST_FAULT or stop.code(row)}
