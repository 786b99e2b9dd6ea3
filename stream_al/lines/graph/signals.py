"""What each machine's states and codes really mean, learned without labels.

A machine may call its own fault `lack`, or an empty infeed `failure`. It shows in the timing: a signal
that only ever follows a neighbour's halt means waiting, whatever it is called.
"""

import numpy as np
from numpy.typing import NDArray

from stream_al import limits
from stream_al.arrays import Indices, Matrix, Snapshot, Vector
from stream_al.lines.graph.halts import HALTED, OWN, Halts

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

    def rows(self, halts: Halts) -> Indices:
        """Each halt's row. New signals are added."""
        keys = list(zip(halts.machine.tolist(), halts.state.tolist(), halts.codes, strict=True))
        if new := [key for key in dict.fromkeys(keys) if key not in self._rows]:
            self._add(new, keys)
        if missing := len(halts.known_from) - len(self._by_state):
            self._by_state = np.pad(self._by_state, ((0, missing), (0, 0), (0, 0)))
        return np.array([self._rows[key] for key in keys])

    def likelihoods(self, halts: Halts, rows: Indices) -> Matrix:
        """For each halt and role, the chance that the machine sends this signal in that role."""
        of_state, of_code = self._by_state[halts.machine, halts.state], self._table.take(rows, 0)[:, :3]
        state = of_state + STATE_WEIGHT * STATE_PRIOR.take(halts.state, 0)
        state /= self._by_state.sum(1).take(halts.machine, 0) + STATE_WEIGHT
        usual = (of_code.sum(1) + 0.3) / (of_state.sum(1) + 1)
        likelihoods: Matrix = state * (of_code + CODE_WEIGHT * usual[:, None]) / (of_state + CODE_WEIGHT)
        return likelihoods

    def waiting(self, halts: Halts, rows: Indices) -> Matrix:
        """For each halt and wave, from 0 to 1: whether this is the signal with which the machine waits."""
        counts, says = self._table.take(rows, 0), SAYS_WAVE.take(halts.state, 0)
        prior = np.array([0.1 if code else 1.0 for code in halts.codes])[:, None] * says
        shares = (counts[:, EXPLAINED] + prior) / (counts[:, : OWN + 1].sum(1, keepdims=True) + 1)
        odds = (shares / ENOUGH_EXPLAINED.take(halts.state, 0)) ** 3
        waiting: Matrix = odds / (1 + odds.sum(1, keepdims=True))
        return waiting

    def seem_faults(self, halts: Halts) -> NDArray[np.bool_]:
        """For each halt, by its signal alone."""
        faults: NDArray[np.bool_] = self.waiting(halts, self.rows(halts)).sum(1) < 0.5
        return faults

    def effects(self, rows: Indices) -> Vector:
        """How often each signal holds up other machines, against the average one. A warning never does."""
        counts = self._table.take(rows, 0)
        effects: Vector = (counts[:, FOLLOWED] + EFFECT_WEIGHT) / (counts[:, EXPECTED] + EFFECT_WEIGHT)
        return effects

    def learn(self, halts: Halts, rows: Indices, counts: Matrix, kept: float) -> None:
        """`counts` has a row of the table for each halt. Of the earlier counts, the share `kept` stays."""
        self._table *= kept
        self._by_state *= kept
        np.add.at(self._table, rows, counts)
        np.add.at(self._by_state, (halts.machine, halts.state), counts[:, :3])

    def snapshot(self) -> Snapshot:
        return {"signals": list(self._rows), "table": self._table.copy(), "states": self._by_state.copy()}

    def restore(self, snapshot: Snapshot) -> None:
        self._rows = {tuple(key): row for row, key in enumerate(snapshot["signals"])}
        self._table, self._by_state = snapshot["table"].copy(), snapshot["states"].copy()

    def _add(self, new: list[tuple[int, int, str]], in_use: list[tuple[int, int, str]]) -> None:
        keys = list(self._rows)
        if len(keys) + len(new) > limits.CODES:
            halts = self._table[:, :3].sum(1)
            halts[[self._rows[key] for key in in_use if key in self._rows]] = np.inf
            kept = np.sort(np.argsort(halts, kind="stable")[len(new) + limits.CODES // 10 :])
            keys, self._table = [keys[row] for row in kept], self._table[kept]
        self._rows = {key: row for row, key in enumerate([*keys, *new])}
        self._table = np.pad(self._table, ((0, len(new)), (0, 0)))
