"""A packing line for tablets. The blister machine is the lead. Most machines send codes."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from benchmarks.plants.unseen.halts import FaultTable, Halt, draw_faults, overlay, repair_time
from stream_al.offline.simulation.plant.design import Change, Design, Fault
from stream_al.offline.simulation.plant.habits import Reporting

REPORTING = Reporting(
    misnamed=0.02,
    lateness=1,
    lost=0.003,
    generic=0.14,  # "Guard open" hides the first alarm.
    uncoded=0.04,
    codes_per_reason=(1, 3),
    code_format="M{}",
    lack_for_supply=0,
    failure_for_lack=0,
    without_tailback=1,
    vague=1,
    coded_waits=3,
)
LEAD = "blister machine"
PACKING = ("cartoner", "serialiser", "checkweigher", "bundler", "case packer", "pallet station")
BELTS = (14, 3, 3, 25, 60, 300)  # Seconds of goods that fit before each of these.
FAULTS: FaultTable = {
    "tablet feeder": {"track blocked": (11, 55), "hopper empty": (1.5, 240)},
    LEAD: {"forming reel": (9, 170), "lidding reel": (4, 200), "leak test": (6, 110), "heater": (0.15, 2100)}
    | {"bad pockets": (2, 260), "off register": (5, 95), "dirty seal": (2.5, 380), "punch jam": (3.5, 130)},
    "camera": {"false rejects": (4, 75)},
    "leaflet folder": {"paper jam": (12, 65), "magazine empty": (1.5, 45)},
    "cartoner": {"misfeed": (26, 28), "insertion jam": (15, 60), "open flap": (5, 70), "chain": (0.25, 1500)},
    "serialiser": {"code unreadable": (6, 85), "no serial numbers": (0.3, 900)},
    "checkweigher": {"reject not confirmed": (3, 50), "reject bin full": (1.2, 70)},
    "bundler": {"cartons toppled": (8, 60), "film change": (1.5, 240)},
    "case packer": {"case not erected": (6, 90), "aggregation mismatch": (2.5, 300)},
    "pallet station": {"pallet not collected": (1, 480)},
    "compressed air": {"low pressure": (0.15, 600)},
}
PRODUCTS = ("coated in PVC", "uncoated in PVC", "oblong in aluminium")
WORSE_WITH = {"track blocked": PRODUCTS[1], "false rejects": PRODUCTS[2], "insertion jam": PRODUCTS[2]}
REGULAR = ("forming reel", "lidding reel", "leak test", "film change")  # Due by running time.
# A check further on sees the bad packs, and its alarm stops the line.
CAUGHT_AS = {
    "track blocked": ("camera", "false rejects"),
    "bad pockets": ("camera", "false rejects"),
    "open flap": ("serialiser", "code unreadable"),
}


def design(random: Random) -> Design:
    paths = (("tablet feeder", LEAD, *PACKING), ("leaflet folder", "cartoner"))
    return Design(
        paths=[[(place,) for place in path] for path in (*paths, ("camera", LEAD), ("compressed air", LEAD))],
        silent=frozenset({"pallet station", "compressed air"}),
        lead=LEAD,
        faults=[replace(each, product=WORSE_WITH.get(each.reason)) for each in draw_faults(FAULTS, random)],
        products=PRODUCTS,
    )


def changes(design: Design, random: Random) -> Iterator[Change]:
    return overlay(_episodes(design, random))


def _episodes(design: Design, random: Random) -> Iterator[tuple[float, list[Halt]]]:
    faults = {(fault.place, fault.reason): fault for fault in design.faults}
    time = 60.0

    def life(fault: Fault) -> float:
        mean = 86400 / fault.per_day / (2.5 if fault.product == design.product(time) else 1)
        return mean * (random.uniform(0.85, 1.15) if fault.reason in REGULAR else random.expovariate(1))

    due = {key: life(fault) for key, fault in faults.items()}  # In seconds of running.
    while True:
        key = min(due, key=due.__getitem__)
        fault, ran = faults[key], due[key]
        time += ran
        due = {each: left - ran for each, left in due.items()} | {key: life(fault)}
        halts = list(_halts(fault, time, time + repair_time(fault, random), faults, random))
        yield time, halts
        time = max((halt.end for halt in halts if halt.place == LEAD and halt.end > halt.start), default=time)
        if fault.reason == "lidding reel" and random.random() < 0.3:  # The splice comes through.
            due[LEAD, "off register"] = random.uniform(10, 50)
        elif fault.reason not in REGULAR and random.random() < 0.18:  # It was reset, not put right.
            due[key] = random.uniform(8, 150)


def _halts(
    fault: Fault, start: float, end: float, faults: dict[tuple[str, str], Fault], random: Random
) -> Iterator[Halt]:
    place, stopped, resumed = fault.place, start, end + random.uniform(2, 8)
    if fault.reason in CAUGHT_AS and random.random() < 0.55:
        alarm = faults[CAUGHT_AS[fault.reason]]
        place = alarm.place
        yield Halt(place, start, end, "failure", alarm)
    else:
        by_hand = fault.reason == "leak test" or (fault.reason in REGULAR and random.random() < 0.5)
        yield Halt(place, start, end, "other" if by_hand else "failure", fault)
    if place == "leaflet folder":  # The cartoner stops after three cartons without a leaflet.
        place, stopped = "cartoner", start + random.uniform(1, 3)
        yield Halt(place, stopped, end + 2, random.choice(("lack", "failure")), None)
    elif place == "compressed air":
        for user in ("cartoner", "bundler", "case packer"):
            yield Halt(user, start + random.uniform(0, 25), end + random.uniform(5, 60), "failure", None)
    elif place == "case packer" and end - start > 400 and random.random() < 0.6:
        resumed = start + random.uniform(250, 400)  # The crew packs by hand meanwhile.

    index = PACKING.index(place) if place in PACKING else -1
    for before in range(index, -1, -1):
        stopped, resumed = stopped + BELTS[before] * random.uniform(0.4, 1), resumed + random.uniform(1, 4)
        yield Halt((LEAD, *PACKING)[before], stopped, resumed, "tailback", fault)
    if index < 0 and place != LEAD:
        stopped += random.uniform(20, 60) if fault.reason == "hopper empty" else random.uniform(0.2, 2)
        yield Halt(LEAD, stopped, resumed, "lack" if place == "tablet feeder" else "other", fault)
    if place != "tablet feeder":
        yield Halt("tablet feeder", stopped + random.uniform(1, 6), resumed, "tailback", fault)
    # The film that stood under the heaters is thrown out, so packing waits longer than the lead.
    empty, fed = (stopped, resumed + random.uniform(8, 25)) if index < 0 else (start, end)
    for after in PACKING[index + 1 :]:
        empty, fed = empty + random.uniform(4, 14), fed + random.uniform(3, 10)
        yield Halt(after, empty, fed, "lack", fault)
