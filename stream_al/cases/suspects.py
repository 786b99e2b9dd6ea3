"""The halts that may have caused a stop, each with the evidence against it."""

from dataclasses import dataclass, replace
from sys import intern
from typing import NamedTuple

import numpy as np

from stream_al.arrays import Matrix, Snapshot, Vector

# What is measured of each suspect, and its weight in the log-odds before any label is known.
FEATURES = {
    "traced by starts": 0.15,
    "traced by states": 0.15,
    "traced either way": 0.7,
    "blame": 0.7,
    "is a gap": 0.0,
    "is a silent place": 0.0,
    "far side waits": 1.0,
    "time since its end": -0.1,
    "length": 0.1,
    "has a code": 0.0,
    "is the lead": 0.0,
    "holds up others": 0.0,
    "reports a fault": 0.0,
    "own fault": 0.0,
}
PRIOR_WEIGHTS = np.array(list(FEATURES.values()))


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
    items: tuple[Suspect, ...]
    features: Matrix  # A row for each suspect.
    lead_state: str
    product: str | None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Suspects) and self.snapshot() == other.snapshot()

    def chances(self) -> Vector:
        """Without any label."""
        odds: Vector = np.exp(self.features @ PRIOR_WEIGHTS)
        odds /= odds.sum()
        return odds

    def likeliest(self) -> tuple[Suspect, float]:
        chances = self.chances()
        return self.items[best := int(chances.argmax())], chances.item(best)

    def by_place(self) -> dict[str, float]:
        places: dict[str, float] = {}
        for suspect, chance in zip(self.items, self.chances().tolist(), strict=True):
            places[suspect.place] = places.get(suspect.place, 0.0) + chance
        return places

    def by_states_alone(self) -> "Suspects":
        """For a moment within a stop, when it no longer counts which halt set off which."""
        features = self.features.copy()
        features[:, 0] = features[:, 2] = features[:, 1]
        return replace(self, features=features)

    def most_traced(self) -> str:
        return self.items[int(self.features[:, 2].argmax())].place

    def snapshot(self) -> Snapshot:
        features = self.features.tobytes().hex()
        return {"items": self.items, "features": features, "lead": self.lead_state, "product": self.product}

    @classmethod
    def restore(cls, snapshot: Snapshot) -> "Suspects":
        items = tuple(Suspect._make((*map(intern, item[:-1]), item[-1])) for item in snapshot["items"])
        flat, product = np.frombuffer(bytes.fromhex(snapshot["features"]), np.float16), snapshot["product"]
        features = flat.reshape(len(items), len(FEATURES)).copy()  # A view would need twice the memory.
        return cls(items, features, intern(snapshot["lead"]), product and intern(product))
