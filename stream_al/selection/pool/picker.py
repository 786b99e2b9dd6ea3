"""Chunk-wise selection: the best few of a shift's cases, each with a known chance of being asked."""

import numpy as np

from stream_al import limits
from stream_al.arrays import Indices, Snapshot, Vector
from stream_al.learners.base import Example, Learner, Rows
from stream_al.selection.base import Flip
from stream_al.selection.hashed_random import HashedRandom
from stream_al.selection.pool.base import Pool
from stream_al.selection.pool.combiners import Ticket
from stream_al.selection.pool.strategy import Strategy
from stream_al.selection.pool.uncertainty import Random

DEFAULT_SHIFT_STRATEGY = "auto"  # docs/methods/benchmarks.md has the measurements.
# The mean share of a batch drawn at random, so that accuracy can be estimated on all cases.
RANDOM_SHARE = 0.2
HORIZON = 100  # A stream has no last label, so the bandits look back this far.


class BatchPicker:
    """The same calls give the same picks, also across `snapshot` and `restore`."""

    def __init__(self, strategy: str, seed: int, stream: str) -> None:
        self._name = strategy
        self._strategy = Strategy(strategy, HORIZON)
        self._random = HashedRandom(seed, stream, "batch")
        self._tickets: dict[int, Ticket] = {}

    def pick(self, learner: Learner, cases: Rows, classes: int, count: int) -> list[Flip]:
        """One flip for each case, of which `count` ask. The learner is unchanged.

        The strategy's last few picks are replaced by a uniform draw from all the rest. A chance is a case's
        probability of being asked, given the strategy's order; it is 0 only where `count` is.
        """
        size = len(cases)
        if not 0 < count < size:
            return [Flip(count > 0, float(count > 0))] * size
        random = np.random.default_rng(int(self._random.uniform(str(cases.numbers.tolist())) * 2**48))
        picks, at_random = [], float(count)
        if self._strategy.members != [Random()]:
            picks = self._strategy.pick(Pool.beside(learner, cases, classes, random), count)
            at_random *= RANDOM_SHARE
        order = np.array([place for place, _ in picks], np.intp)
        fewer, odds = int(at_random), at_random % 1
        chances = (1 - odds) * _chances(order[: count - fewer], fewer, size)
        if odds:
            chances += odds * _chances(order[: count - fewer - 1], fewer + 1, size)

        drawn = fewer + int(random.random() < odds)
        asked = np.isin(np.arange(size), order[: count - drawn])
        asked[random.choice(np.flatnonzero(~asked), drawn, replace=False)] = True
        self._tickets |= {int(cases.numbers[at]): ticket for at, ticket in picks[: count - drawn] if ticket}
        self._tickets = dict(list(self._tickets.items())[-limits.OPEN_REQUESTS :])
        return list(map(Flip, asked.tolist(), chances.clip(0, 1).tolist()))

    def answer(self, learner: Learner, example: Example, was_right: bool) -> None:
        """A label has been learned. Only the first for each of the strategy's own picks counts."""
        if ticket := self._tickets.pop(example.number, None):
            self._strategy.reward(ticket, example.number, learner, was_right)

    def snapshot(self) -> Snapshot:
        tickets = self._tickets.values()
        return {
            "name": self._name,
            "strategy": self._strategy.snapshot(),
            "numbers": np.array(list(self._tickets), np.int64),
            "tickets": {
                field: np.array([getattr(one, field) for one in tickets]) for field in Ticket._fields
            },
        }

    def restore(self, snapshot: Snapshot) -> None:
        """Undo `snapshot`. After a change of strategy, the new one starts afresh."""
        if snapshot["name"] == self._name:
            self._strategy.restore(snapshot["strategy"])
            saved = snapshot["tickets"]
            tickets = map(Ticket, saved["importance"].tolist(), saved["credit"], saved["bonus"])
            self._tickets = dict(zip(snapshot["numbers"].tolist(), tickets, strict=True))


def _chances(sure: Indices, drawn: int, size: int) -> Vector:
    chances = np.full(size, drawn / (size - len(sure)))
    chances[sure] = 1
    return chances
