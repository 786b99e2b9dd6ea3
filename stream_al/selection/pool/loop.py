"""The pool loop (Bachhuber 2020, algorithm 2): ask about the best case, learn its label, and again."""

import numpy as np

from stream_al.learners.base import Example, Learner, Rows
from stream_al.selection.pool.base import Pool
from stream_al.selection.pool.combiners import Ticket
from stream_al.selection.pool.space import Space
from stream_al.selection.pool.strategy import Strategy

MOST_CANDIDATES = 3_000  # Distances take the square of this, so a larger pool is sampled for each question.
SEEN_ROWS = 1_000


class PoolLoop:
    """Cases are known by their place in `rows`. Their order means nothing to the learner."""

    def __init__(
        self, rows: Rows, learner: Learner, strategy: Strategy, random: np.random.Generator, space: Space
    ) -> None:
        self._rows = Rows(rows.features, np.zeros_like(rows.numbers), rows.hints)
        self._learner, self._strategy, self._random, self._space = learner, strategy, random, space
        self._seen = self._rows[:: 1 + (len(rows) - 1) // SEEN_ROWS]
        self._unasked = np.ones(len(rows), bool)
        self._tickets: dict[int, Ticket | None] = {}
        self._labelled: dict[int, Example] = {}
        self._learned = 0

    def ask(self, count: int, classes: int) -> list[int]:
        """No case comes twice. There are fewer than `count` at the pool's end, or by a stopping rule."""
        unasked = np.flatnonzero(self._unasked)
        if not len(unasked):
            return []
        if len(self._rows) > MOST_CANDIDATES:
            unasked = self._random.permutation(unasked)[:MOST_CANDIDATES]
            pool = Pool.beside(self._learner, self._rows[unasked], classes, self._random)
        else:
            pool = Pool(
                learner=self._learner,
                rows=self._rows,
                space=self._space,
                labelled=np.array(list(self._labelled), np.intp),
                labels=np.array([example.label for example in self._labelled.values()], np.intp),
                unlabelled=unasked,
                classes=classes,
                random=self._random,
            )
        picks = {int(unasked[at]): ticket for at, ticket in self._strategy.pick(pool, count, may_stop=True)}
        self._tickets |= picks
        self._unasked[list(picks)] = False
        return list(picks)

    def tell(self, place: int, label: int, classes: int) -> None:
        """Learn a label, asked for or not. It replaces an earlier one."""
        row, learner = self._rows[place : place + 1], self._learner
        ticket = self._tickets.pop(place, None)
        was_right = ticket is not None and learner.predict(row, classes).probabilities.argmax() == label
        if earlier := self._labelled.get(place):
            learner.forget(earlier.number, lambda: self._seen)
        example = Example(self._learned, row.features[0], label, hint=int(row.hints[0]))
        learner.learn(example, lambda: self._seen)
        self._labelled[place], self._unasked[place] = example, False
        self._learned += 1
        if ticket:
            self._strategy.reward(ticket, example.number, learner, bool(was_right))
