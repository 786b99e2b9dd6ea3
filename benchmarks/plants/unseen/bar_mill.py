"""A hot rolling mill for steel bars, from the billet yard to the crane. The roughing mill is the lead."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from benchmarks.plants.unseen.halts import FaultTable, Halt, draw_faults, overlay, repair_time
from stream_al.offline.simulation.plant.design import Change, Design, Fault
from stream_al.offline.simulation.plant.habits import Reporting

REPORTING = Reporting(
    misnamed=0.02,
    lateness=1,
    lost=0.005,
    generic=0.15,  # "Not ready to roll".
    uncoded=0.08,
    codes_per_reason=(1, 3),
    code_format="{}0",
    lack_for_supply=0,
    failure_for_lack=0,
    without_tailback=2,
    vague=1,
    coded_waits=4,
)
LEAD = "roughing mill"
HOT = (
    *("furnace", "descaler", LEAD, "crop shear", "intermediate mill", "finishing mill"),
    *("quench box", "dividing shear", "cooling bed"),
)
COLD = ("cold shear", "bundler", "crane")
SERVES = {
    "water plant": (LEAD, "intermediate mill", "finishing mill", "quench box"),
    "hydraulics": ("furnace", LEAD, "cooling bed"),
}
FAULTS: FaultTable = {
    "billet yard": {"no billets": (0.7, 900), "bent billet": (1.5, 420)},
    "furnace": {
        "billet too cold": (2.5, 300),
        "discharge door": (1.5, 110),
        "billet skewed": (1.2, 330),
        "burner trip": (0.3, 900),
    },
    "descaler": {"low pressure": (0.8, 150), "nozzles blocked": (0.25, 500)},
    LEAD: {
        "billet not bitten": (3, 100),
        "cobble": (0.35, 1500),
        "drive trip": (0.6, 260),
        "pass change": (0.3, 1100),
        "spindle broken": (0.04, 5400),
    },
    "crop shear": {"crop stuck": (1.6, 140), "hot metal detector": (2, 70), "blade change": (0.2, 900)},
    "intermediate mill": {
        "cobble": (0.8, 1000),
        "guide adjustment": (3, 130),
        "looper": (1.2, 120),
        "pass change": (0.5, 800),
        "bearing hot": (0.1, 2400),
    },
    "finishing mill": {
        "cobble": (1.5, 780),
        "guide adjustment": (4, 120),
        "size check": (5, 65),
        "pass change": (1.2, 600),
        "roll broken": (0.12, 2000),
    },
    "quench box": {"cobble": (0.4, 700), "valve": (0.6, 180)},
    "dividing shear": {"cobble": (0.5, 600), "wrong cut": (1.2, 110), "pinch roll": (0.6, 240)},
    "cooling bed": {"bars tangled": (3, 200), "apron stuck": (1, 260), "rake drive": (0.15, 1300)},
    "cold shear": {"layer askew": (7, 170), "blade change": (0.6, 900), "gauge stop": (1, 350)},
    "bundler": {"tie wire": (8, 200), "miscount": (5, 140), "chain transfer": (0.6, 800)},
    "crane": {"busy loading": (3, 700), "magnet": (0.2, 1800)},
    "water plant": {"pump trip": (0.35, 420), "filter blocked": (0.25, 700)},
    "hydraulics": {"hose burst": (0.2, 1500), "oil hot": (0.3, 500)},
}
BILLET_SECONDS = {"10 mm": 75, "16 mm": 55, "25 mm": 45}  # From one billet to the next.
WORSE_WITH = {"cobble": "10 mm", "bars tangled": "10 mm", "miscount": "10 mm", "billet too cold": "25 mm"}
BY_HAND = ("guide adjustment", "size check", "pass change", "blade change")  # No alarm precedes these.


def design(random: Random) -> Design:
    return Design(
        paths=[[(place,) for place in ("billet yard", *HOT, *COLD)]]
        + [[(utility,), (LEAD,)] for utility in SERVES],
        silent=frozenset({"billet yard", "hydraulics", random.choice(("descaler", "quench box"))}),
        lead=LEAD,
        faults=[replace(each, product=WORSE_WITH.get(each.reason)) for each in draw_faults(FAULTS, random)],
        products=tuple(BILLET_SECONDS),
    )


def changes(design: Design, random: Random) -> Iterator[Change]:
    return overlay(_episodes(design, random))


def _episodes(design: Design, random: Random) -> Iterator[tuple[float, list[Halt]]]:
    faults = {(fault.place, fault.reason): fault for fault in design.faults}
    time, sequel = 60.0, None
    while True:
        product = design.product(time)
        rates = [fault.per_day * (2.5 if fault.product == product else 1) for fault in design.faults]
        time += random.uniform(40, 200) if sequel else random.expovariate(sum(rates) / 86400)
        fault = sequel or random.choices(design.faults, rates)[0]
        halts = list(_halts(fault, time, BILLET_SECONDS[product], faults, random))
        yield time, halts
        stood = max((halt.end for halt in halts if halt.place == LEAD), default=time) - time
        time += stood
        # The first bars after work on a stand are the risky ones, and a furnace on hold has cooled.
        sequel = None
        if fault.reason in ("pass change", "cobble") and random.random() < 0.4:
            sequel = faults.get((fault.place, random.choice(("guide adjustment", "size check", "cobble"))))
        elif stood > 1200 and random.random() < 0.5:
            sequel = faults[random.choice((("furnace", "billet too cold"), (LEAD, "billet not bitten")))]


def _halts(
    fault: Fault, start: float, billet: float, faults: dict[tuple[str, str], Fault], random: Random
) -> Iterator[Halt]:
    """Hot steel cannot wait. So whatever is wrong, the furnace holds back the next billet."""
    place, seconds = fault.place, repair_time(fault, random)
    end, held = start + seconds, start
    if fault.reason in BY_HAND and place in HOT:
        start += billet + random.uniform(10, 40)  # The mill is run empty first.
        end = start + seconds
        if place == LEAD or random.random() < 0.7:
            yield Halt(place, start, end, "other", fault)
    else:
        yield Halt(place, start, end, "failure", fault)

    if place in COLD:  # The cooling bed and the transfers take what still comes.
        for before in reversed((HOT[-1], *COLD[: COLD.index(place)])):
            held += random.uniform(60, 330)
            yield Halt(before, held, end + random.uniform(5, 30), "tailback", fault)
    elif place == "billet yard":  # The gap reaches the furnace's door much later.
        delay = random.uniform(300, 1200)
        held, end = held + delay, end + delay - random.uniform(100, 400)
    elif place in SERVES:
        for user in SERVES[place]:
            tripped = start + random.uniform(1, 8)
            yield Halt(user, tripped, end, *(("other", fault) if user == LEAD else ("failure", None)))
    elif fault.reason == "cobble":
        # The bar fails to arrive at the next place, which may notice first. The shear chops up the rest.
        after = HOT[HOT.index(place) + 1]
        if random.random() < 0.6:
            yield Halt(after, start, start + seconds / 3, "failure", faults.get((after, "cobble")))
        if place != LEAD:
            yield Halt("crop shear", start + 1, start + billet, "failure", faults["crop shear", "crop stuck"])
    if held >= end:
        return

    resumed = end + random.uniform(10, 40) + (0.12 * seconds if seconds > 900 else 0)  # It heats up again.
    yield Halt("furnace", held + 1, resumed, "lack" if place == "billet yard" else "tailback", fault)
    # The last bar runs out, so the places before the fault lack steel just as those after it do.
    empty = held + random.uniform(0.2, 1) * billet
    for each in (*HOT[1:], *COLD):
        travel = random.uniform(120, 300) if each == COLD[0] else random.uniform(3, 9)
        empty, resumed = empty + travel, resumed + travel
        if not (place in COLD and each in COLD):
            yield Halt(each, empty, resumed, "lack", fault)
