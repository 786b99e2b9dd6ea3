"""Whether the machines' own reports bear out the place that an answer names.

A model that learns from careless answers becomes unsure, and can then speak against none of them. The
reports do not depend on any answer, so they can check even a person who answers alone.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from stream_al.engine.reliability import Check
from stream_al.lines.evidence import BLAME, FIRST_FAULT, STATE, Evidence

SUSPECTED = 0.05  # The tracer's chance from which a place may be the cause, even without a fault of its own.
USUAL = 1 / 3  # A place is plausible if this share of the other answers to the same code name it.


def checks(stops: Sequence[Evidence], named: Sequence[str], place_of: Callable[[str], str]) -> list[Check]:
    """For each stop and the place that its answer names. `place_of` spells a machine as answers do.

    A machine is plausible if it had a fault, is a suspect, or is a usual answer to the stop's signal.
    Only machines that are known to report their faults can be ruled out, and only if some other reported one.
    """
    faulty = [_faulty(stop, place_of) for stop in stops]
    reporting, times = set().union(*faulty), Counter(named)
    by_signal = defaultdict[tuple[str, str], Counter[str]](Counter)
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
