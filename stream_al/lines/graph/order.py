"""The order of the machines, learned from their states alone."""

import numpy as np

from stream_al.arrays import Matrix, Snapshot

# Around a failure, the machines upstream are in tailback and those downstream in lack.
SIDES = {"tailback": -1.0, "failure": 0.0, "lack": 1.0}
MEMORY = 0.999  # What is left of a vote after one more stop.
MOVES = 3  # Machines that look for a better place at each stop.


class Order:
    """Counts how often two machines' states put one upstream of the other, and sorts by these votes."""

    def __init__(self) -> None:
        self.machines: list[int] = []  # Numbered as they appeared; from the line's start to its end.
        self._votes = np.zeros((0, 0), np.float32)
        self._turn = 0

    def learn(self, moments: list[list[str]]) -> None:
        """Take the states of all machines, by their numbers, at a few moments."""
        count, known = len(moments[0]), len(self.machines)
        if count > known:
            self._votes = np.pad(self._votes, (0, count - known))
            self.machines += range(known, count)
        sides = np.array([[SIDES.get(state, np.nan) for state in states] for states in moments])
        self._votes *= MEMORY
        self._votes += (sides[:, :, None] < sides[:, None]).sum(axis=0)
        for _ in range(MOVES):
            self._turn = (self._turn + 1) % count
            self._move(self._turn)

    def upstream(self, count: int) -> Matrix:
        """For each two machines, the share of the votes by which the first comes before the second."""
        votes = (
            self._votes if len(self._votes) == count else np.pad(self._votes, (0, count - len(self._votes)))
        )
        shares: Matrix = (votes + 1) / (votes + votes.T + 2)
        return shares

    def snapshot(self) -> Snapshot:
        return {"machines": self.machines.copy(), "votes": self._votes.copy(), "turn": self._turn}

    def restore(self, snapshot: Snapshot) -> None:
        self.machines, self._turn = list(snapshot["machines"]), snapshot["turn"]
        self._votes = np.array(snapshot["votes"], np.float32)

    def _move(self, machine: int) -> None:
        """Put one machine where most votes agree with its place."""
        self.machines.remove(machine)
        downstream = (self._votes[:, machine] - self._votes[machine]).tolist()
        place, best, agreement = 0, 0.0, 0.0
        for passed, other in enumerate(self.machines, 1):
            agreement += downstream[other]
            if agreement > best:
                place, best = passed, agreement
        self.machines.insert(place, machine)
