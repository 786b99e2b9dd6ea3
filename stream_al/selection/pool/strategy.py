"""Runs a named strategy: picks cases, and updates the combiner when their labels arrive."""

from collections import deque

import numpy as np

from stream_al.arrays import Indices, Snapshot, Vector
from stream_al.learners.base import Learner, Rows
from stream_al.selection.pool.base import Pool
from stream_al.selection.pool.combiners import Outcome, Round, Ticket
from stream_al.selection.pool.names import parse

NEAR_DUPLICATE = 0.15  # Of the root-mean-square distance between two unlabelled cases.


class Strategy:
    """`horizon` is the number of labels that the bandits plan for, and judge the model by."""

    def __init__(self, name: str, horizon: int) -> None:
        self.combiner, self.members = parse(name)
        self.memory = self.combiner.start(len(self.members))
        self._horizon = horizon
        self._rounds = 0
        self._drawn: deque[tuple[int, float]] = deque(maxlen=horizon)  # Example's number, importance.

    def pick(self, pool: Pool, count: int, *, may_stop: bool = False) -> list[tuple[int, Ticket | None]]:
        """Places in `pool.unlabelled`, most wanted first. Near-duplicates come only when no other is left.

        With `may_stop`, there are none once a member says that no label is worth its cost.
        """
        scores = [member.score(pool) for member in self.members]
        if may_stop and not all(m.pays(its.max()) for m, its in zip(self.members, scores, strict=True)):
            return []
        orders = np.array([np.lexsort((pool.random.random(len(its)), -its)) for its in scores])
        spacing = _Spacing(pool)
        picks: list[tuple[int, Ticket | None]] = []
        for _ in range(min(count, len(pool.unlabelled))):
            places = spacing.open_after(picks[-1][0]) if picks else np.arange(len(pool.unlabelled))
            now = Round(_ranks(orders, places), len(pool.rows), self._horizon, pool.random)
            column, ticket = self.combiner.draw(self.memory, now)
            picks.append((int(places[column]), ticket))
        return picks

    def reward(self, ticket: Ticket, number: int, learner: Learner, was_right: bool) -> None:
        """The learner now holds the label of a picked case, as the example of this number."""
        self._rounds += 1
        if ticket.importance:
            self._drawn.append((number, ticket.importance))
        outcome = Outcome(self._weighted_hits(learner) / self._horizon, was_right, self._rounds)
        self.memory = self.combiner.learn(self.memory, ticket, outcome)

    def _weighted_hits(self, learner: Learner) -> float:
        importances = dict(self._drawn)
        if not (held := [example for example in learner.examples if example.number in importances]):
            return 0.0
        numbers, hints, labels = np.array([(one.number, one.hint, one.label) for one in held]).T
        rows = Rows(np.array([example.features for example in held]), numbers, hints)
        classes = 1 + max(max(example.label, example.hint) for example in learner.examples)
        right = learner.predict(rows, classes).probabilities.argmax(axis=1) == labels
        return sum(importances[number] for number in numbers[right].tolist())

    def snapshot(self) -> Snapshot:
        return {"memory": self.memory, "rounds": self._rounds, "drawn": list(self._drawn)}

    def restore(self, snapshot: Snapshot) -> None:
        self.memory, self._rounds = snapshot["memory"], snapshot["rounds"]
        self._drawn = deque(map(tuple, snapshot["drawn"]), maxlen=self._horizon)


class _Spacing:
    """Keeps near-duplicates out of a batch."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._to_batch: Vector = np.full(len(pool.unlabelled), np.inf)
        self._radius: float | None = None

    def open_after(self, picked: int) -> Indices:
        """The places that may be picked next."""
        space, unlabelled = self._pool.space, self._pool.unlabelled
        if self._radius is None:
            self._radius = NEAR_DUPLICATE * float(np.sqrt(2 * space.points[unlabelled].var(axis=0).sum()))
        self._to_batch = np.minimum(self._to_batch, space.distances()[unlabelled[picked], unlabelled])
        self._to_batch[picked] = -1
        if (farthest := float(self._to_batch.max())) < self._radius:
            self._radius = farthest / 2
        return np.flatnonzero(self._to_batch >= self._radius)


def _ranks(orders: Indices, places: Indices) -> Indices:
    """Each member's ranks among these places alone, from its order of all."""
    is_open = np.zeros(orders.shape[1], bool)
    is_open[places] = True
    ranks = np.empty_like(orders)
    np.put_along_axis(ranks, orders, is_open[orders].cumsum(axis=1), axis=1)
    return ranks[:, places]
