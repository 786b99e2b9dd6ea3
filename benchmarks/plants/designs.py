"""Random layouts with their faults. No name tells where a place is, or what it does."""

from dataclasses import replace
from random import Random

from stream_al.offline.simulation.plant.design import Design, Fault, Stage

REASONS = ("jam", "sensor", "drive", "temperature", "pressure", "guide rail", "vacuum", "timing")
PRODUCTS = ("P1", "P2", "P3", "P4")
CAUSES = 28


def random_design(random: Random, more_machines: int = 0) -> Design:
    """11 to 13 machines with one or two pairs of twins, two or three silent conveyors, and a loop."""
    names = iter(f"M{number}" for number in random.sample(range(10, 100), 30))
    length = random.randint(9, 10) + more_machines
    middle = random.randint(3, length - 4)
    twins = random.sample([n for n in range(2, length - 2) if n != middle], random.choice((1, 1, 2)))
    machines: list[Stage] = [tuple(next(names) for _ in range(1 + (n in twins))) for n in range(length)]
    loop = [machines[random.choice((0, 1, 1))], (next(names),), machines[random.choice((-2, -2, -1))]]
    gaps = random.sample(range(max(middle - 2, 1), middle + 4), random.randint(2, 3))
    belts = {gap: f"belt {number}" for number, gap in enumerate(gaps, 1)}
    main = [s for n, stage in enumerate(machines) for s in ([(belts[n],), stage] if n in belts else [stage])]
    design = Design(
        paths=[main, loop],
        silent=frozenset(belts.values()),
        lead=machines[middle][0],
        faults=[],
        products=PRODUCTS[: random.randint(2, 4)],
    )
    return replace(design, faults=_faults(design, random))


def _faults(design: Design, random: Random) -> list[Fault]:
    main = list(design.paths[0])
    reporting = [stage for stage in design.stages if stage[0] not in design.silent]
    counts = dict.fromkeys(reporting, 1) | {(design.lead,): 2}
    while len(design.silent) + sum(len(stage) * n for stage, n in counts.items()) < CAUSES:
        counts[random.choice([stage for stage in reporting if counts[stage] < 3])] += 1

    faults = []
    for stage in design.stages:
        # Far from the lead, only long repairs are felt.
        distance = abs(main.index(stage) - main.index((design.lead,))) if stage in main else 4
        repair = (35 + 25 * distance) * (1.5 if len(stage) > 1 else 1)
        if stage not in counts:
            per_day = 33 / len(design.silent) * random.uniform(0.7, 1.3)
            faults.append(Fault(stage[0], "jam", per_day, repair * random.uniform(0.9, 1.3)))
            continue
        for number, reason in enumerate(random.sample(REASONS, counts[stage])):
            supply = number == 1 and random.random() < 0.6
            product = random.choice(design.products) if random.random() < 0.2 else None
            per_day = 4 * random.lognormvariate(0, 0.6) * (2 if product else 1) / len(stage)
            seconds = repair * random.lognormvariate(0, 0.35)
            name = "out of material" if supply else reason
            faults += [
                Fault(p, name, per_day * random.uniform(0.7, 1.3), seconds, supply, product) for p in stage
            ]
    return faults
