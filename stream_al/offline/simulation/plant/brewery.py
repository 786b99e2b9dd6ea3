"""The plant of `simulate --plant` and the demo: returnable bottles, 15 places and 28 causes."""

from dataclasses import replace
from random import Random

from stream_al.offline.simulation.plant.design import Design, Fault

LABELLERS = ("label1", "label2")
WORN, WEAR = "pack / gripper", 6  # Until its repair, this fault is so many times as frequent.

BREWERY = Design(
    paths=[
        [
            *[
                (place,)
                for place in ("depal", "unpack", "sort", "wash", "belt 1", "inspect", "fill", "belt 2")
            ],
            LABELLERS,
            *[(place,) for place in ("belt 3", "pack", "check", "pal")],
        ],
        [("unpack",), ("cratewash",), ("pack",)],
    ],
    silent=frozenset({"belt 1", "belt 2", "belt 3"}),
    lead="fill",
    products=("pils-050", "wheat-050", "radler-033"),
    faults=[
        Fault("depal", "crooked pallet", 4, 230),
        Fault("depal", "no pallets", 3, 280, supply=True),
        Fault("unpack", "gripper", 6, 140),
        Fault("unpack", "broken crate", 4, 160),
        Fault("sort", "foreign bottles", 12, 110, product="wheat-050"),
        Fault("sort", "pusher", 3, 130),
        Fault("wash", "jam at the infeed", 9, 80),
        Fault("wash", "caustic temperature", 3, 260),
        Fault("wash", "label screen", 3, 120),
        Fault("belt 1", "fallen bottle", 15, 65),
        Fault("inspect", "dirty camera", 5, 70),
        Fault("inspect", "reject bin full", 4, 50),
        Fault("fill", "burst bottle", 6, 30),
        Fault("fill", "foam", 9, 45, product="wheat-050"),
        Fault("fill", "no caps", 3, 70, supply=True),
        Fault("belt 2", "fallen bottle", 11, 50),
        *[Fault(place, "magazine empty", 3, 130, supply=True) for place in LABELLERS],
        *[Fault(place, "glue", 6, 140, product="radler-033") for place in LABELLERS],
        Fault("belt 3", "jam", 9, 110),
        Fault("pack", "gripper", 7, 120),
        Fault("pack", "crate not in place", 5, 100),
        Fault("check", "incomplete crate", 6, 130),
        Fault("pal", "layer pattern", 4, 210),
        Fault("pal", "no pallets", 3, 240, supply=True),
        Fault("cratewash", "crate stuck", 6, 130),
        Fault("cratewash", "pump", 2, 260),
    ],
)


def brewery(random: Random) -> Design:
    """With its own weak spots."""
    faults = [replace(f, per_day=f.per_day * random.lognormvariate(0, 0.35)) for f in BREWERY.faults]
    return replace(BREWERY, faults=faults)


def worn(design: Design) -> Design:
    faults = [replace(f, per_day=f.per_day * WEAR) if f.cause == WORN else f for f in design.faults]
    return replace(design, faults=faults)


def swap_weak_spots(design: Design) -> Design:
    """The faults that were rarest become the most frequent."""
    ranked = sorted(design.faults, key=lambda fault: fault.per_day)
    faults = [replace(f, per_day=other.per_day) for f, other in zip(ranked, reversed(ranked), strict=True)]
    return replace(design, faults=faults)
