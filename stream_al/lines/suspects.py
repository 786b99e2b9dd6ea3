"""The halts that may have caused a stop, each with the evidence against it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stream_al.arrays import Matrix, Snapshot, Vector

# What is measured of each suspect, and its weight in the log-odds.
FEATURES = {
    "traced by starts": 0.15,
    "traced by states": 0.15,
    "traced either way": 0.7,
    "far side waits": 1.0,
    "time since its end": -0.1,
    "length": 0.1,
}
PRIOR_WEIGHTS = np.array(list(FEATURES.values()))
FORMAT_2_COLUMNS = [0, 1, 2, 6, 7, 8]


class Suspect(NamedTuple):
    """A halt of one machine, and the place that it points to: the machine, or a gap beside it."""

    place: str
    machine: str
    side: str  # "before" or "after" for a gap that the layout has no name for, else "".
    state: str
    code: str  # "" is none.
    start: float


@dataclass(slots=True, frozen=True, eq=False)
class Suspects:
    items: list[Suspect]
    features: Matrix  # A row for each suspect.
    product: str | None

    def chances(self) -> Vector:
        odds: Vector = np.exp(self.features @ PRIOR_WEIGHTS)
        odds /= odds.sum()
        return odds

    def likeliest(self) -> tuple[Suspect, float]:
        chances = self.chances()
        return self.items[best := int(chances.argmax())], chances.item(best)

    def by_states_alone(self) -> "Suspects":
        """For a moment within a stop, when it no longer counts which halt set off which."""
        features = self.features.copy()
        features[:, 0] = features[:, 2] = features[:, 1]
        return replace(self, features=features)

    @classmethod
    def of_format_2(cls, snapshot: Snapshot) -> "Suspects":
        items = list(map(Suspect._make, snapshot["items"]))
        stored = np.frombuffer(bytes.fromhex(snapshot["features"]), np.float16).reshape(len(items), -1)
        features = stored[:, FORMAT_2_COLUMNS].astype(float)
        features[:, 2] += stored[:, 3]  # A correction to that column, with the same weight.
        return cls(items, features, snapshot["product"])
