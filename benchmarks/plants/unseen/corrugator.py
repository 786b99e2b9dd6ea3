"""A corrugator for single-wall board. The double backer is the lead. Few machines send codes."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from benchmarks.plants.unseen.halts import FaultTable, Halt, draw_faults, overlay, repair_time
from stream_al.messages import State
from stream_al.offline.simulation.plant.design import Change, Design, Fault
from stream_al.offline.simulation.plant.habits import Reporting

REPORTING = Reporting(
    misnamed=0.03,
    lateness=2,
    lost=0.008,
    generic=0.25,
    uncoded=0.2,
    codes_per_reason=(1, 2),
    code_format="E{}",
    lack_for_supply=0,
    failure_for_lack=0,
    without_tailback=1,
    vague=1,
    coded_waits=0,
    whole_seconds=True,
)
LEAD = "double backer"
WET = ("facer splicer", "single facer")
DRY = ("slitter", "cut-off knife", "stacker")
WEB = ("liner splicer", "glue machine", LEAD, *DRY)  # One taut web ties these together.
CODED = (LEAD, "cut-off knife")  # The rest have only contacts for running, waiting and fault.
FAULTS: FaultTable = {
    "facer splicer": {"missed splice": (3, 260), "paper break": (3.5, 300), "reel not ready": (0.8, 200)},
    "single facer": {"wrap-up": (1, 620), "loose flutes": (1.2, 210), "pressure belt": (0.05, 5000)},
    "bridge": {"web torn": (1, 380)},
    "liner splicer": {"missed splice": (1.6, 280), "paper break": (1.2, 330)},
    "glue machine": {"dry streaks": (0.9, 190), "web folded": (0.5, 300)},
    LEAD: {"edges misaligned": (1, 110), "belt tracking": (0.3, 520), "drive trip": (0.25, 330)},
    "slitter": {"order change failed": (4.5, 85), "trim chute blocked": (4, 120), "blade": (0.4, 560)},
    "cut-off knife": {"jam": (3, 180), "length lost": (0.8, 75)},
    "stacker": {"sheets skewed": (7, 80), "stack not discharged": (2.2, 95), "lift": (0.15, 1300)},
    "takeaway": {"floor full": (1.6, 420), "transfer car": (0.7, 360)},
    "starch kitchen": {"no starch": (0.25, 900)},
    "boiler": {"low steam": (0.2, 1200)},
}
PRODUCTS = ("light recycled", "standard", "heavy kraft")
WORSE_WITH = {"paper break": PRODUCTS[0], "sheets skewed": PRODUCTS[0], "loose flutes": PRODUCTS[2]}
SEEN_BY_CREW = ("loose flutes", "dry streaks", "edges misaligned", "trim chute blocked")  # No sensor.


def design(random: Random) -> Design:
    paths = (
        (*WET, "bridge", *WEB[1:], "takeaway"),
        ("liner splicer", LEAD),
        *(("starch kitchen", user) for user in ("single facer", "glue machine")),
        *(("boiler", user) for user in ("single facer", LEAD)),
    )
    return Design(
        paths=[[(place,) for place in path] for path in paths],
        silent=frozenset({"bridge", "takeaway", random.choice(("starch kitchen", "boiler"))}),
        lead=LEAD,
        faults=[replace(each, product=WORSE_WITH.get(each.reason)) for each in draw_faults(FAULTS, random)],
        products=PRODUCTS,
    )


def changes(design: Design, random: Random) -> Iterator[Change]:
    return overlay(_episodes(design, random))


def _episodes(design: Design, random: Random) -> Iterator[tuple[float, list[Halt]]]:
    faults = {fault.reason: fault for fault in design.faults}
    time, sequel = 60.0, None
    while True:
        product = design.product(time)
        rates = [fault.per_day * (2.5 if fault.product == product else 1) for fault in design.faults]
        time += random.uniform(25, 90) if sequel else random.expovariate(sum(rates) / 86400)
        fault = sequel or random.choices(design.faults, rates)[0]
        halts = [
            halt if halt.place in CODED else halt._replace(origin=None)
            for halt in _halts(fault, time, time + repair_time(fault, random), random)
        ]
        yield time, halts
        stood = max((halt.end - halt.start for halt in halts if halt.place == LEAD), default=0)
        time = max(halt.end for halt in halts)
        # Board that stood on the hot plates is warped, and soon reaches the dry end.
        warped = stood > 240 and random.random() < 0.25
        sequel = faults[random.choice(("jam", "sheets skewed", "sheets skewed"))] if warped else None


def _halts(fault: Fault, start: float, end: float, random: Random) -> Iterator[Halt]:
    place, stopped, resumed = fault.place, start + random.uniform(1, 5), end + random.uniform(5, 20)
    by_hand = fault.reason in SEEN_BY_CREW or (place in DRY and random.random() < 0.2)
    state: State = "tailback" if place in (*DRY, "takeaway") else "lack"
    if not by_hand:
        yield Halt(place, start, end, "failure", fault)
    elif place == LEAD or random.random() < 0.65:  # Somebody stops the line, and then opens the machine.
        yield Halt(
            place, start + (0 if place in (LEAD, *WET) else random.uniform(8, 30)), end, "other", fault
        )

    if place in WET:
        for other in WET:
            yield Halt(other, start + 1, end, "lack" if other == "single facer" else "tailback", fault)
        # The double backer slows down and lives on the bridge, which must fill again afterwards.
        stopped, resumed = start + random.uniform(20, 100), resumed + random.uniform(10, 30)
        if stopped > end:
            return
    elif place in ("takeaway", "starch kitchen", "boiler"):  # Room, glue and heat last a while.
        stopped = start + random.uniform(60, 200 if place == "takeaway" else 420)
        if stopped > end:
            return
        if place == "takeaway":
            yield Halt("stacker", stopped - random.uniform(3, 15), end, "tailback", fault)
        else:
            state = "other"
            yield Halt("single facer", stopped - random.uniform(0, 40), end, "other", fault)
    elif by_hand or place == "bridge":
        state = "other"
    elif fault.reason == "jam" and random.random() < 0.5:  # Board piles up back into the slitter.
        yield Halt("slitter", start + random.uniform(0, 3), end - random.uniform(0, 30), "failure", None)

    for each in WEB:  # They only follow the line's speed, and know no reason. The last sheets run out.
        late = random.uniform(4, 12) if each == "stacker" else random.uniform(0, 1.5)
        if each != LEAD or place != LEAD:
            shown = state if each == LEAD else "lack" if each in DRY else "tailback"
            yield Halt(each, stopped + late, (end if place == LEAD else resumed) + late, shown, fault)
    full = stopped + random.uniform(8, 40)  # The single facer runs until the bridge is full.
    for each in WET if place not in WET else ():
        yield Halt(each, full + random.random(), resumed + random.uniform(-10, 10), "tailback", fault)
