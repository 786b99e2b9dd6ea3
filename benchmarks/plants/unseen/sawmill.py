"""A softwood sawmill, from the log yard to the stacker. The canter is the lead."""

import math
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from benchmarks.plants.unseen.halts import FaultTable, Halt, draw_faults, overlay, repair_time
from stream_al.messages import State
from stream_al.offline.simulation.plant.design import Change, Design, Fault
from stream_al.offline.simulation.plant.habits import Reporting

REPORTING = Reporting(
    misnamed=0.03,
    lateness=1.5,
    generic=0.2,  # Operators stop a machine by hand before it notices anything.
    uncoded=0.12,
    codes_per_reason=(1, 2),
    code_format="F{}",
    lack_for_supply=0,
    failure_for_lack=0,
    without_tailback=1,
    vague=2,
    coded_waits=2,
    whole_seconds=True,
)
LEAD = "canter"
LINE = (
    *("log yard", "step feeder", "debarker", "log scanner", LEAD, "gang saw", "edger"),
    *("unscrambler", "trimmer", "sorter", "stacker"),
)
DECKS = (420, 50, 110, 8, 6, 35, 150, 25, 10, 600)  # Seconds of wood that fit after each place.
RESIDUES = ("waste conveyor", "chipper", "chip bin")
CUTTERS = (LEAD, "gang saw", "edger", "trimmer")  # They drop their waste on one conveyor.
LOCKOUT_ZONES = (("log scanner", LEAD, "gang saw"), ("unscrambler", "trimmer"))
FAULTS: FaultTable = {
    "log yard": {"loader away": (3, 420), "wrong log sort": (0.5, 500)},
    "step feeder": {"crossed logs": (16, 60), "double log": (7, 30), "hydraulic leak": (0.2, 1200)},
    "debarker": {"log stuck": (6, 110), "bark plug": (2, 260), "broken tip": (0.5, 700), "metal": (2, 130)},
    "log scanner": {"dirty lens": (3, 70), "no solution": (4, 20), "optimiser crash": (0.3, 420)},
    LEAD: {
        "log turned badly": (10, 30),
        "slab stuck": (6, 90),
        "photo eye": (5, 25),
        "knife change": (0.7, 720),
        "setworks": (0.6, 300),
        "feed roll drive": (0.15, 1500),
    },
    "gang saw": {"cant stuck": (5, 120), "saw change": (1, 660), "guide water": (0.6, 200)},
    "edger": {"skewed board": (14, 35), "edging in saw box": (4, 130), "saw change": (0.4, 540)},
    "unscrambler": {"cross-up": (18, 55), "chain off": (0.4, 800)},
    "trimmer": {"missed lug": (10, 25), "block jam": (4, 100), "belt broken": (0.3, 600)},
    "sorter": {"bins full": (3, 240), "board hung up": (7, 80), "diverter": (0.7, 330)},
    "stacker": {"sticks missing": (4, 200), "course fell": (3, 330), "forklift away": (2, 500)},
    "waste conveyor": {"pile-up": (1.6, 260), "spring broken": (0.1, 2000)},
    "chipper": {"spout plugged": (2.2, 300), "metal": (2.5, 110), "knife change": (0.4, 1000)},
    "chip bin": {"no truck": (0.4, 1100)},
}
PRODUCTS = ("small spruce", "large spruce", "pine")
WORSE_WITH = {"double log": "small spruce", "log stuck": "large spruce", "dirty lens": "pine"}
WORSE_IN_FROST = ("bark plug", "slab stuck", "saw change", "photo eye", "spout plugged")


def design(random: Random) -> Design:
    silent = {"log yard", "waste conveyor", "chip bin", random.choice(("unscrambler", "step feeder"))}
    return Design(
        paths=[[(place,) for place in LINE], [(place,) for place in (LEAD, *RESIDUES)]],
        silent=frozenset(silent),
        lead=LEAD,
        faults=[replace(each, product=WORSE_WITH.get(each.reason)) for each in draw_faults(FAULTS, random)],
        products=PRODUCTS,
    )


def changes(design: Design, random: Random) -> Iterator[Change]:
    return overlay(_Mill(design, random).episodes())


class _Mill:
    def __init__(self, design: Design, random: Random) -> None:
        self._design, self._random = design, random
        self._decks = [seconds * random.uniform(0.6, 1.5) for seconds in DECKS]
        self._left = [(0.0, 0.5)] * len(DECKS)  # When a stop last left each deck how full.

    def episodes(self) -> Iterator[tuple[float, list[Halt]]]:
        random, faults, time = self._random, self._design.faults, 60.0
        while True:
            rates = [self._rate(fault, time) for fault in faults]
            time += random.expovariate(sum(rates) / 86400)
            [fault] = random.choices(faults, rates)
            while True:
                seconds = repair_time(fault, random)
                yield time, list(self._halts(fault, time, time + seconds))
                # Most of the mill stands meanwhile, and what stands does not fail.
                time += seconds * random.uniform(0.85, 1)
                if seconds > 90 or random.random() > 0.25:
                    break
                time += 0.15 * seconds + random.uniform(8, 70)  # A jam cleared in haste comes back.

    def _rate(self, fault: Fault, time: float) -> float:
        frost = math.sin(time / 86400 * math.tau / 9) > 0.5 and fault.reason in WORSE_IN_FROST
        return fault.per_day * (3 if frost else 1) * (3 if fault.product == self._design.product(time) else 1)

    def _halts(self, fault: Fault, start: float, end: float) -> Iterator[Halt]:
        random, place = self._random, fault.place
        noticed = random.uniform(0, 12) if place != LEAD and random.random() < 0.4 else 0
        yield Halt(place, start + noticed, end, "failure", fault)
        if place in RESIDUES:
            start += RESIDUES.index(place) * random.uniform(15, 40)
            if place == "chip bin":
                yield Halt("chipper", start, end, "tailback", fault)
            # The interlock trips all cutters at once. They start one by one, from the last.
            for turn, cutter in enumerate(reversed(CUTTERS) if start < end else ()):
                yield Halt(cutter, start + random.random(), end + 7 * turn, "other", fault)
            yield from self._spread(fault, LINE.index(LEAD), -1, start, end)
            yield from self._spread(fault, LINE.index(CUTTERS[-1]), 1, start, end)
            return
        for zone in LOCKOUT_ZONES:
            if place in zone and end - start > 100:  # Somebody has to climb in.
                locked, freed = start + random.uniform(15, 50), end + random.uniform(5, 25)
                for other in zone:
                    if other != place:
                        origin, state = (fault, "other") if other == LEAD else (None, "failure")
                        yield Halt(other, locked, freed, state, origin)
        for step in (-1, 1):
            yield from self._spread(fault, LINE.index(place), step, start, end)

    def _spread(self, fault: Fault, index: int, step: int, start: float, end: float) -> Iterator[Halt]:
        """Decks fill before a halted place and empty after it, and take a while to recover."""
        state: State = "lack" if step > 0 else "tailback"
        while 0 <= index + step < len(LINE):
            deck, index = min(index, index + step), index + step
            when, left = self._left[deck]
            usual = self._random.betavariate(*((4, 2) if deck < LINE.index(LEAD) else (2, 4)))
            fill = usual + (left - usual) * math.exp(-max(start - when, 0) / (4 * self._decks[deck]))
            start += 1 + self._decks[deck] * (fill if step > 0 else 1 - fill)
            if start >= end:
                return
            end += self._random.uniform(2, 6) + 0.1 * self._decks[deck]
            self._left[deck] = end, float(step < 0)
            yield Halt(LINE[index], start, end, state, fault)
