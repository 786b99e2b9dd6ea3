"""Families of simulated plants. Each moves its goods by another principle, and each seed is another plant."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from random import Random

from benchmarks.plants.crates import CratePlant
from benchmarks.plants.designs import random_design
from benchmarks.plants.ticks import TickPlant
from benchmarks.plants.unseen import bar_mill, blister_line, corrugator, sawmill
from benchmarks.plants.waves import WavePlant
from stream_al.messages import StateEvent, stop_id
from stream_al.offline.simulation.plant.brewery import brewery
from stream_al.offline.simulation.plant.buffers import BufferedPlant
from stream_al.offline.simulation.plant.design import Change, Design
from stream_al.offline.simulation.plant.habits import Reporting
from stream_al.offline.simulation.plant.reporter import Reporter, TrueStop

START = datetime(2026, 3, 2, 6, tzinfo=UTC)
STREAM = "line-1"


@dataclass(frozen=True)
class Family:
    design: Callable[[Random], Design]
    changes: Callable[[Design, Random], Iterator[Change]]
    reporting: Reporting


FAMILIES = {
    "brewery": Family(brewery, lambda *both: BufferedPlant(*both).changes(), Reporting()),
    "buffers": Family(
        random_design,
        lambda *both: BufferedPlant(*both).changes(),
        Reporting(misnamed=0.06, lateness=3, codes_per_reason=(2, 3), failure_for_lack=2, code_format="{}"),
    ),
    "waves": Family(
        random_design,
        lambda *both: WavePlant(*both).changes(),
        Reporting(
            misnamed=0.05,
            lateness=2,
            generic=0.08,
            without_tailback=2,
            coded_waits=6,
            code_format="A-{}",
            grouped_codes=True,
        ),
    ),
    "ticks": Family(
        random_design,
        lambda *both: TickPlant(*both).changes(),
        Reporting(misnamed=0.05, generic=0.1, codes_per_reason=(1, 2), whole_seconds=True),
    ),
    # Held out: no constant of the model may be chosen on this family.
    "crates": Family(
        random_design,
        lambda *both: CratePlant(*both).changes(),
        Reporting(
            misnamed=0.04,
            lateness=2,
            lost=0.01,
            codes_per_reason=(1, 4),
            lack_for_supply=3,
            vague=2,
            whole_seconds=True,
        ),
    ),
}
# Written without knowledge of the model. Only the last two had no influence on it.
UNSEEN = {
    name: Family(kind.design, kind.changes, kind.REPORTING)
    for name, kind in (
        ("sawmill", sawmill),
        ("bar mill", bar_mill),
        ("blister line", blister_line),
        ("corrugator", corrugator),
    )
}


@dataclass(frozen=True)
class PlantLog:
    design: Design
    log: list[
        tuple[StateEvent, str | None]
    ]  # In order of arrival. A report that stops the lead has the cause.
    stops: dict[str, TrueStop]  # By the id of the case.


def record(family: str, seed: int, stops: int = 2000, design: Design | None = None) -> PlantLog:
    """Up to, but without, the stop after the last one wanted. So every stop has ended."""
    kind = (FAMILIES | UNSEEN)[family]
    design = design or kind.design(Random(f"{family}:design:{seed}"))
    reporter = Reporter(
        design, kind.reporting, Random(f"{family}:reports:{seed}"), stream=STREAM, start=START
    )
    result = PlantLog(design, [], {})
    for event, stop in reporter.reports(kind.changes(design, Random(f"{family}:changes:{seed}"))):
        if stop:
            if len(result.stops) == stops:
                break
            result.stops[stop_id(STREAM, event.machine, event.timestamp)] = stop
        result.log.append((event, stop.cause if stop else None))
    return result
