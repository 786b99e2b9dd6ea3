"""The simulated operator."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from stream_al.offline.simulation.bottling import MACHINES


@dataclass(frozen=True, slots=True)
class Oracle:
    """Gives the true cause, or another one on `error_rate` of the cases. Repeatable for each case."""

    error_rate: float
    seed: int
    causes: Sequence[str] = MACHINES

    def answer(self, case_id: str, truth: str) -> str:
        # The salt keeps errors apart from the engine's coin, which hashes the same seed and id.
        random = Random(f"oracle:{self.seed}:{case_id}")
        if random.random() >= self.error_rate:
            return truth
        return random.choice([cause for cause in self.causes if cause != truth])
