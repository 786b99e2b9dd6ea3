"""The simulated operator."""

from dataclasses import dataclass
from random import Random

from stream_al.simulation.bottling import MACHINES


@dataclass(frozen=True, slots=True)
class Oracle:
    """Gives the true cause, or another machine on `error_rate` of the cases. Repeatable for each case."""

    error_rate: float
    seed: int

    def answer(self, case_id: str, truth: str) -> str:
        # The salt keeps errors apart from the engine's coin, which hashes the same seed and id.
        random = Random(f"oracle:{self.seed}:{case_id}")
        if random.random() >= self.error_rate:
            return truth
        return random.choice([machine for machine in MACHINES if machine != truth])
