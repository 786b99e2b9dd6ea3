"""The order of the machines, learned from their states alone."""

import numpy as np

from stream_al.arrays import Snapshot

# Around a failure, the machines upstream are in tailback and those downstream in lack.
SIDES = {"tailback": -1.0, "failure": 0.0, "lack": 1.0}
MEMORY = 0.999  # What is left of a vote after one more stop.


class Order:
    """Counts, for each pair of machines, how often their states put the first upstream of the second."""

    def __init__(self) -> None:
        self._votes = np.zeros((0, 0), np.float32)

    def learn(self, states: list[str]) -> None:
        """Take the states of all machines at one moment. New machines come last."""
        if len(states) > len(self._votes):
            self._votes = np.pad(self._votes, (0, len(states) - len(self._votes)))
        sides = np.array([SIDES.get(state, np.nan) for state in states])
        self._votes *= MEMORY
        self._votes += sides[:, None] < sides

    def places(self) -> list[int]:
        """The machines' numbers, from the start of the line to its end."""
        votes = self._votes
        downstream = ((votes.T - votes) / (votes + votes.T + 2)).sum(axis=1)
        return list(downstream.argsort(kind="stable").tolist())

    def snapshot(self) -> Snapshot:
        return {"votes": self._votes.copy()}

    def restore(self, snapshot: Snapshot) -> None:
        self._votes = np.array(snapshot["votes"], np.float32)
