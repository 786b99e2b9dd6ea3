"""Ways to make one choice from several strategies' rankings (Bachhuber 2020, 2.1.5).

A combiner is only its constants and formulas. What it has learned is an array, its `memory`.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from stream_al.arrays import Indices, Matrix, Vector
from stream_al.config import Section


class Round(NamedTuple):
    ranks: Indices  # One row a member, one column a case; 1 is best.
    pool_size: int
    horizon: int  # How many labels will be asked for in all.
    random: np.random.Generator


class Ticket(NamedTuple):
    """What is stored about a draw until its label arrives, to compute the bandit's reward."""

    importance: float  # The case's weight in the reward.
    credit: Vector  # Each member's part in the draw.
    bonus: Vector  # What each member gains whatever the reward.


class Outcome(NamedTuple):
    reward: float  # The model's importance-weighted accuracy on the cases drawn so far.
    was_right: bool  # Of the prediction before the label.
    rounds: int  # Labels that have come, this one included.


class Combiner(Section, ABC):
    usual_members: ClassVar[str] = "random+entropy+nearest-neighbour"

    def start(self, members: int) -> Matrix:
        """Unless a combiner says otherwise, its memory is the logarithm of each member's weight."""
        return np.zeros(members)

    @abstractmethod
    def draw(self, memory: Matrix, now: Round) -> tuple[int, Ticket | None]:
        """A column of the ranks, and a ticket if there is something to learn from its label."""

    def learn(self, memory: Matrix, ticket: Ticket, outcome: Outcome) -> Matrix:
        grown = memory + outcome.reward * ticket.credit + ticket.bonus
        return np.asarray(grown - grown.max())


class Rank(Combiner):
    """The best sum of ranks; or of e^(-alpha × rank), which lets one member's top case win."""

    usual_members: ClassVar[str] = "entropy+nearest-neighbour"
    sum: Literal["linear", "exp"] = "linear"
    alpha: float = Field(default=0.1, gt=0, le=10)

    def draw(self, memory: Matrix, now: Round) -> tuple[int, None]:
        merits = (np.exp(-self.alpha * now.ranks) if self.sum == "exp" else -now.ranks).sum(axis=0)
        return int(now.random.choice(np.flatnonzero(merits == merits.max()))), None


class Albl(Combiner):
    """Active learning by learning (Hsu and Lin 2015): a bandit draws among the members' top cases."""

    delta: float = Field(default=0.1, gt=0, lt=1)

    def chances(self, memory: Vector, horizon: int) -> tuple[Vector, float]:
        """Each member's chance to be followed, and the least that any can have."""
        members = len(memory)
        least = min(math.sqrt(math.log(members) / (members * horizon)), 1 / members)
        return (1 - members * least) * _normalised(memory) + least, least

    def draw(self, memory: Matrix, now: Round) -> tuple[int, Ticket]:
        chances, least = self.chances(memory, now.horizon)
        top_cases = now.ranks.argmin(axis=1)
        place = int(now.random.choice(top_cases, p=chances))
        named = top_cases == place
        chance = float(chances[named].sum())
        optimism = math.sqrt(math.log(len(memory) / self.delta) / (len(memory) * now.horizon))
        return place, Ticket(
            1 / (now.pool_size * chance), least / 2 * named / chance, least / 2 * optimism / chances
        )


class Deal(Combiner):
    """Dynamic ensemble active learning (Pang 2018): a bandit mixes soft rankings, and often starts afresh."""

    alpha: float = Field(default=0.1, gt=0, le=10)
    beta: float = Field(default=10, gt=0, le=1000)
    gamma: float = Field(default=0.1, gt=0, le=1)
    reset: int = Field(default=10, ge=1)

    def chances(self, memory: Vector, ranks: Indices) -> tuple[Vector, Matrix]:
        """Each case's chance to be drawn, and each member's advice."""
        advice = _normalised(self.beta * np.exp(-self.alpha * ranks))
        return (1 - self.gamma) * _normalised(memory) @ advice + self.gamma / ranks.shape[1], advice

    def draw(self, memory: Matrix, now: Round) -> tuple[int, Ticket]:
        chances, advice = self.chances(memory, now.ranks)
        place = int(now.random.choice(len(chances), p=chances))
        importance = self.gamma / (len(chances) * float(chances[place]))
        return place, Ticket(importance, importance * advice[:, place], np.zeros(len(memory)))

    def learn(self, memory: Matrix, ticket: Ticket, outcome: Outcome) -> Matrix:
        if outcome.rounds % self.reset == 0:
            return self.start(len(memory))
        return super().learn(memory, ticket, outcome)


class Thompson(Combiner):
    """Follows the member likeliest to find a wrong prediction. The memory is a Beta distribution for each."""

    greedy: bool = False

    def start(self, members: int) -> Matrix:
        return np.ones((2, members))

    def draw(self, memory: Matrix, now: Round) -> tuple[int, Ticket]:
        hits, misses = memory
        hit_rates = hits / (hits + misses) if self.greedy else now.random.beta(hits, misses)
        member = now.random.choice(np.flatnonzero(hit_rates == hit_rates.max()))
        return int(now.ranks[member].argmin()), Ticket(0.0, np.eye(len(hits))[member], np.zeros(len(hits)))

    def learn(self, memory: Matrix, ticket: Ticket, outcome: Outcome) -> Matrix:
        return memory + np.outer([not outcome.was_right, outcome.was_right], ticket.credit)


def _normalised(logarithms: Matrix) -> Matrix:
    weights = np.exp(logarithms - logarithms.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
