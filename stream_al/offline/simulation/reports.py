"""What the simulated line's machines report: late, sometimes wrong, and with breaks."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from random import Random

from pydantic import Field

from stream_al.config import Duration, Section
from stream_al.errors import StreamALError
from stream_al.messages import Name, State, StateEvent
from stream_al.offline.simulation.bottling import LEAD, MACHINES, BottlingLine
from stream_al.offline.simulation.plant.brewery import BREWERY, brewery, swap_weak_spots, worn
from stream_al.offline.simulation.plant.buffers import BufferedPlant
from stream_al.offline.simulation.plant.habits import Reporting
from stream_al.offline.simulation.plant.reporter import HALTED, Reporter

BREAK_EVERY = 8 * 3600.0
BREAK_LENGTH = 1200.0
VAGUE_AFTER_DRIFT = ("wash", "pack")  # They then report their failures as "other".


class LineSettings(Section):
    """Which line is simulated, and how it reports."""

    plant: bool = False
    """in place of the plain chain, a plant with twins, a loop, silent conveyors, codes and reasons"""
    stream: Name = "line-1"
    """the name of the simulated line"""
    misnamed: float = Field(default=0.08, ge=0, le=1)
    """the share of halts that a machine sends with the wrong state"""
    lateness: Duration = 4
    """the mean delay in the timestamps of all machines but the filler"""
    drift_at: int | None = Field(default=None, ge=1)
    """after this many stops, other machines fail most often, and two report their failures as other"""
    repair_after: Duration | None = None
    """on the plant, the packer's gripper is worn for this long, and fails six times as often"""

    @property
    def causes(self) -> Sequence[str]:
        return BREWERY.causes if self.plant else MACHINES

    @property
    def flags(self) -> str:
        """Those with which `run` or `replay` learns this line."""
        if self.plant:
            return f"--lead {LEAD} " + " ".join(f'--flow "{path}"' for path in BREWERY.flow)
        return f"--lead {LEAD} --machines {','.join(MACHINES)}"


def simulate(
    settings: LineSettings, *, seed: int, start: datetime
) -> Iterator[tuple[StateEvent, str | None]]:
    """Reports without end, in order of arrival. Those that stop the lead come with the true root cause."""
    if settings.repair_after is not None and not settings.plant:
        raise StreamALError("--repair-after needs --plant: the plain chain has no faults to repair")
    return (_plant if settings.plant else _chain)(settings, seed, start)


def _plant(settings: LineSettings, seed: int, start: datetime) -> Iterator[tuple[StateEvent, str | None]]:
    design, random = brewery(Random(f"brewery:design:{seed}")), Random(f"brewery:changes:{seed}")
    plant = BufferedPlant(worn(design) if settings.repair_after else design, random)
    reporting = Reporting(misnamed=settings.misnamed, lateness=settings.lateness)
    reporter = Reporter(
        design, reporting, Random(f"brewery:reports:{seed}"), stream=settings.stream, start=start
    )
    stops, repair_after = 0, settings.repair_after
    for event, stop in reporter.reports(plant.changes()):
        yield event, stop.cause if stop else None
        if repair_after and (event.timestamp - start).total_seconds() > repair_after:
            plant.change_faults(design, random)
            repair_after = None
        if stop and (stops := stops + 1) == settings.drift_at:
            plant.change_faults(swap_weak_spots(design), random)
            for machine in VAGUE_AFTER_DRIFT:
                reporter.habits[machine].renames = reporter.habits[machine].renames | {"failure": "other"}


def _chain(settings: LineSettings, seed: int, start: datetime) -> Iterator[tuple[StateEvent, str | None]]:
    line = BottlingLine(Random(f"line:{seed}"))
    random = Random(f"reports:{seed}")
    states: dict[str, State] = dict.fromkeys(MACHINES, "productive")
    stamps = dict.fromkeys(MACHINES, -1)

    def report(machine: str, state: State, time: float) -> StateEvent:
        if machine != LEAD:
            time += settings.lateness * random.uniform(0.25, 1.75)
        stamps[machine] = max(round(time * 1000), stamps[machine] + 1)
        timestamp = start + timedelta(milliseconds=stamps[machine])
        return StateEvent(stream=settings.stream, timestamp=timestamp, machine=machine, state=state)

    yield from ((report(machine, "productive", 0), None) for machine in MACHINES)
    stops = breaks = 0
    for change in line.changes():
        # In a break the whole line stands still, and afterwards goes on as it was.
        while change.time > (breaks + 1) * BREAK_EVERY:
            breaks += 1
            end = breaks * (BREAK_EVERY + BREAK_LENGTH)
            yield from ((report(machine, "planned", end - BREAK_LENGTH), None) for machine in MACHINES)
            yield from ((report(machine, states[machine], end), None) for machine in MACHINES)

        state = change.state
        drifted = settings.drift_at is not None and stops >= settings.drift_at
        if drifted and state == "failure" and change.machine in VAGUE_AFTER_DRIFT:
            state = "other"
        if state != "productive" and random.random() < settings.misnamed:
            state = random.choice([wrong for wrong in HALTED if wrong != state])
        stops_lead = change.machine == LEAD and states[LEAD] == "productive"
        states[change.machine] = state
        event = report(change.machine, state, change.time + breaks * BREAK_LENGTH)
        yield event, change.origin if stops_lead else None
        stops += stops_lead
        if stops_lead and stops == settings.drift_at:
            line.swap_weak_spots()
