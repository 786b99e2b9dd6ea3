"""The halts that may have caused a stop, each with the evidence against it."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from stream_al.arrays import Matrix, Snapshot, Vector
from stream_al.interning import interned

# What is measured of each suspect, and its weight in the log-odds before any label is known.
FEATURES = {
    "traced by starts": 0.15,
    "traced by states": 0.15,
    "traced either way": 0.7,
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
FORMAT_2_COLUMNS = 14


class Suspect(NamedTuple):
    """A halt of one machine, and the place that it points to: the machine, or a gap beside it."""

    place: str
    machine: str
    side: str  # "before" or "after" for a gap that the layout has no name for, else "".
    state: str
    code: str  # "" is none.
    start: float


class SuspectList:
    """A stop's suspects in little memory. All but their starts repeat from stop to stop, and are shared."""

    __slots__ = "_names", "_starts"

    def __init__(self, suspects: Sequence[Sequence[Any]]) -> None:
        self._names = tuple([interned(tuple(suspect[:-1])) for suspect in suspects])
        self._starts = array("d", [suspect[-1] for suspect in suspects])

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, index: int) -> Suspect:
        return Suspect._make((*self._names[index], self._starts[index]))

    def __iter__(self) -> Iterator[Suspect]:
        return map(self.__getitem__, range(len(self._names)))


@dataclass(slots=True, frozen=True, eq=False)
class Suspects:
    items: SuspectList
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

    def snapshot(self) -> Snapshot:
        features = self.features.tobytes().hex()
        return {
            "items": tuple(self.items),
            "features": features,
            "lead": self.lead_state,
            "product": self.product,
        }

    @classmethod
    def restore(cls, snapshot: Snapshot) -> "Suspects":
        items = SuspectList(snapshot["items"])
        stored = np.frombuffer(bytes.fromhex(snapshot["features"]), np.float16).reshape(len(items), -1)
        features = stored.copy()  # A view would need twice the memory.
        if stored.shape[1] == FORMAT_2_COLUMNS:
            # Column 3 was a correction to column 2, with the same weight. Adding it keeps the chances.
            features = np.delete(stored, 3, axis=1)
            features[:, 2] += stored[:, 3]
        return cls(items, features, interned(snapshot["lead"]), interned(snapshot["product"]))
