"""What the engine passes to the coin, and what the coin returns."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from stream_al.arrays import Vector
from stream_al.learners.base import Learner, Rows


@dataclass(slots=True)  # Quicker to make than a frozen one, and there is one for every case.
class Candidate:
    """A case that has just been predicted."""

    id: str
    number: int  # Counts from 0.
    time: float | None  # Event time in seconds; not always in order, nor always right.
    features: Vector
    hint: int
    probabilities: list[float]
    utility: float
    seconds: float | None = None  # How long it has lasted, if it is a case that lasts.


class Flip(NamedTuple):
    asked: bool
    chance: float  # The true probability of `asked`: 0 where the budget left no room.


class SelectorContext(Protocol):
    """What a selector may look at besides the candidate, which is not yet part of it."""

    @property
    def learner(self) -> Learner: ...

    @property
    def drift(self) -> float:
        """From 0 to 1: how sure the engine is that the concept has just changed."""

    @property
    def persistence(self) -> float:
        """From 0 to 1: how much the predictions rely on states that last."""

    @property
    def open_requests(self) -> int: ...

    def seen(self) -> Rows:
        """The latest cases, asked about or not, oldest first."""

    def unasked(self, count: int) -> Rows:
        """The latest `count` cases that nobody was asked about."""

    def pending(self) -> Rows:
        """The cases of the latest open requests, oldest first."""
