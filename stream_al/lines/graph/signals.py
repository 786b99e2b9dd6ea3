"""What each machine's states and codes really mean, learned without labels.

A machine may call its own fault `lack`, or an empty infeed `failure`. It shows in the timing: a signal
that only ever follows a neighbour's halt means waiting, whatever it is called.
"""

import numpy as np

from stream_al import limits
from stream_al.arrays import Indices, Matrix, Snapshot, Vector
from stream_al.lines.graph.halts import HALTED, Halts

# Before anything is learned: the chance of each state in HALTED, for lack, for tailback and for a fault.
STATE_PRIOR = np.array(
    [
        [0.90, 0.02, 0.02, 0.04, 0.001, 0.02],
        [0.02, 0.90, 0.02, 0.04, 0.001, 0.02],
        [0.03, 0.03, 0.80, 0.08, 0.050, 0.01],
    ]
).T
STATE_WEIGHT, CODE_WEIGHT = 10.0, 1.0  # The priors weigh as much as this many halts.
EFFECT_WEIGHT = 4.0
# By state and wave: a signal means waiting if neighbours explain this share of its halts. For a state that
# says so itself a little is enough, since a silent belt that jams often leaves the rest unexplained.
ENOUGH_EXPLAINED = np.array([[0.12, 0.45], [0.45, 0.12], *[[0.45, 0.45]] * (len(HALTED) - 2)])
SAYS_WAVE = np.eye(len(HALTED), 2)
# The columns of the table, after the three roles: the halts that a neighbour explained, by wave;
# the halts that followed this signal; and those that would have followed an average one.
EXPLAINED, FOLLOWED, EXPECTED, COLUMNS = slice(3, 5), 5, 6, 7


class Signals:
    """A signal is a machine, a state and a code."""

    def __init__(self) -> None:
        self._rows: dict[tuple[int, int, str], int] = {}
        self._table = np.zeros((0, COLUMNS))
        self._by_state = np.zeros((0, len(HALTED), 3))
        self._meanings: Matrix | None = None

    def rows(self, halts: Halts) -> Indices:
        """Each halt's row. New signals are added."""
        keys = list(zip(halts.machine.tolist(), halts.state.tolist(), halts.codes, strict=True))
        if not all(map(self._rows.__contains__, keys)):
            self._add([key for key in dict.fromkeys(keys) if key not in self._rows], keys)
        if missing := len(halts.known_from) - len(self._by_state):
            self._by_state = np.pad(self._by_state, ((0, missing), (0, 0), (0, 0)))
        return np.array([*map(self._rows.__getitem__, keys)])

    def meanings(self, rows: Indices) -> tuple[Matrix, Matrix, Vector]:
        """By role, the chance that the machine sends the signal in that role. By wave, from 0 to 1, whether
        the machine waits with it. And how often it holds up others, against the average signal.
        """
        if self._meanings is None:  # They seldom change, so those of all signals are kept.
            machines, states, codes = zip(*self._rows, strict=True)
            machine, state, counts = np.array(machines), np.array(states), self._table
            of_state, of_code = self._by_state[machine, state], counts[:, :3]
            chance = of_state + STATE_WEIGHT * STATE_PRIOR[state]
            chance /= self._by_state.sum(1)[machine] + STATE_WEIGHT
            halts = of_code.sum(1, keepdims=True)
            usual = (halts + 0.3) / (of_state.sum(1, keepdims=True) + 1)
            likelihoods = chance * (of_code + CODE_WEIGHT * usual) / (of_state + CODE_WEIGHT)
            prior = np.array([0.1 if code else 1.0 for code in codes])[:, None] * SAYS_WAVE[state]
            odds = ((counts[:, EXPLAINED] + prior) / (halts + 1) / ENOUGH_EXPLAINED[state]) ** 3
            effects = (counts[:, FOLLOWED] + EFFECT_WEIGHT) / (counts[:, EXPECTED] + EFFECT_WEIGHT)
            self._meanings = np.column_stack([likelihoods, odds / (1 + odds.sum(1, keepdims=True)), effects])
        return (found := self._meanings.take(rows, 0))[:, :3], found[:, 3:5], found[:, 5]

    def learn(self, halts: Halts, rows: Indices, counts: Matrix, kept: float) -> None:
        """`counts` has a row of the table for each halt. Of the earlier counts, the share `kept` stays."""
        self._meanings = None
        self._table *= kept
        self._by_state *= kept
        np.add.at(self._table, rows, counts)
        np.add.at(self._by_state, (halts.machine, halts.state), counts[:, :3])

    def snapshot(self) -> Snapshot:
        return {"signals": list(self._rows), "table": self._table.copy(), "states": self._by_state.copy()}

    def restore(self, snapshot: Snapshot) -> None:
        self._rows = {tuple(key): row for row, key in enumerate(snapshot["signals"])}
        self._table, self._by_state = snapshot["table"].copy(), snapshot["states"].copy()
        self._meanings = None

    def _add(self, new: list[tuple[int, int, str]], in_use: list[tuple[int, int, str]]) -> None:
        keys = list(self._rows)
        if len(keys) + len(new) > limits.CODES:
            halts = self._table[:, :3].sum(1)
            halts[[self._rows[key] for key in in_use if key in self._rows]] = np.inf
            kept = np.sort(np.argsort(halts, kind="stable")[len(new) + limits.CODES // 10 :])
            keys, self._table = [keys[row] for row in kept], self._table[kept]
        self._rows = {key: row for row, key in enumerate([*keys, *new])}
        self._table, self._meanings = np.concatenate([self._table, np.zeros((len(new), COLUMNS))]), None
