"""Each machine's own way of reporting. It is drawn once for a plant, and then always the same."""

from dataclasses import dataclass, field
from random import Random

from stream_al.messages import State
from stream_al.offline.simulation.plant.design import Design, Fault


@dataclass(frozen=True, kw_only=True)
class Reporting:
    """How badly a plant reports. Shares are of reports; counts are of stages."""

    misnamed: float = 0.08
    lateness: float = 4.0  # Mean seconds by which a timestamp is late, except at the lead.
    lost: float = 0.003
    held_up: float = 0.01  # Arrive up to a minute late.
    generic: float = 0.06  # Faults with the code that stands for any reason, such as "door open".
    uncoded: float = 0.02
    codes_per_reason: tuple[int, int] = (1, 3)
    code_format: str = "E{}"
    grouped_codes: bool = False  # The codes of one reason have neighbouring numbers.
    lack_for_supply: int = 2
    failure_for_lack: int = 1
    without_tailback: int = 1
    vague: int = 1
    coded_waits: int = 3
    early_clock: tuple[float, float] = (8, 20)
    whole_seconds: bool = False


@dataclass(slots=True)
class Habits:
    codes: dict[str, list[str]]  # By reason, the most frequent first.
    generic_code: str
    waiting_codes: dict[State, str] = field(default_factory=dict)
    renames: dict[State, State] = field(default_factory=dict)
    lack_for_supply: bool = False
    clock: float = 0.0  # Seconds that it adds to the true time.
    idles_as: State | None = None  # At the ends of the line: it often halts, with no fault behind that.

    def tell(
        self, state: State, fault: Fault | None, reporting: Reporting, random: Random
    ) -> tuple[State, str | None]:
        """The state and the code that the machine reports."""
        told = self.renames.get(state, state)
        if state != "failure" or fault is None:
            return told, self.waiting_codes.get(state)
        if fault.supply and self.lack_for_supply:
            told = "lack"
        draw, codes = random.random(), self.codes[fault.reason]
        if draw < reporting.uncoded + reporting.generic:
            return told, None if draw < reporting.uncoded else self.generic_code
        return told, random.choices(codes, [1 / rank for rank in range(1, len(codes) + 1)])[0]


def draw_habits(design: Design, reporting: Reporting, random: Random) -> dict[str, Habits]:
    """By machine. Twins are of one make, so they share all but their clocks."""
    stages = [stage for stage in design.stages if stage[0] not in design.silent]
    first, last = design.paths[0][0], design.paths[0][-1]
    inner = [stage for stage in stages if stage not in (first, last, (design.lead,))]
    supplied = [s for s in stages if any(fault.supply and fault.place in s for fault in design.faults)]
    numbers = [reporting.code_format.format(number) for number in random.sample(range(100, 1000), 24)]

    lack_for_supply = random.sample(supplied, min(reporting.lack_for_supply, len(supplied)))
    coded_waits = random.sample(stages, reporting.coded_waits)
    renames: list[dict[State, State]] = []
    renames += [{"lack": "failure"}] * reporting.failure_for_lack
    renames += [{"tailback": "productive"}] * reporting.without_tailback
    renames += [{"failure": "other"}] * reporting.vague
    renamed = dict(zip(random.sample(inner, len(renames)), renames, strict=True))
    early = random.choice(random.choice(inner))

    habits = {}
    for stage in stages:
        free = random.sample(numbers, len(numbers))  # Every make uses the same few numbers in its own way.
        reasons = dict.fromkeys(fault.reason for fault in design.faults if fault.place in stage)
        codes = {r: [free.pop() for _ in range(random.randint(*reporting.codes_per_reason))] for r in reasons}
        if reporting.grouped_codes:
            codes = {r: [f"{its[0]}{n}" for n in range(len(its))] for r, its in codes.items()}
        generic, waiting = free.pop(), dict[State, str]()
        if stage in coded_waits or "lack" in renamed.get(stage, {}):
            waiting = {"lack": free.pop(), "tailback": free.pop()}
        idles_as: State | None = "lack" if stage == first else "tailback" if stage == last else None
        for place in stage:
            clock = -random.uniform(*reporting.early_clock) if place == early else random.uniform(-1, 1)
            habits[place] = Habits(
                codes,
                generic,
                waiting,
                renamed.get(stage, {}),
                stage in lack_for_supply,
                0 if place == design.lead else clock,
                idles_as,
            )
    return habits
