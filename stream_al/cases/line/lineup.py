"""From the traces of a stop to its few suspects."""

import math

import numpy as np

from stream_al.arrays import Matrix
from stream_al.cases.line.explanation import Explanation
from stream_al.cases.line.halts import HALTED, OWN
from stream_al.cases.line.wiring import Wiring
from stream_al.cases.suspects import Suspect, Suspects

MOST_SUSPECTS = 6
UNTRACED = 0.001  # The chance that a fault is to blame although no trace leads to it.
LEAST_CHANCE = 2e-4
SIDES = ("before", "after")
LINKED = 0.05  # The strength from which a learned link counts.


class Lineup:
    def __init__(self, explanation: Explanation, wiring: Wiring, lead: int, time: float) -> None:
        self._explanation, self._wiring, self._lead, self._time = explanation, wiring, lead, time
        halts = explanation.halts
        self.halt = halts.of_machine_at(lead, time)
        self._pauses = np.maximum(time - halts.end, 0)
        # For each machine and wave: whether it waits, or has just done so.
        self._waits = np.zeros((len(wiring.names), 2))
        recent = (self._pauses < 20) & (halts.start < time + 60)
        np.maximum.at(self._waits, halts.machine[recent], explanation.waiting[recent])

    def suspects(
        self, by_starts: Matrix, by_states: Matrix, blames: list[float] | None, product: str | None
    ) -> Suspects:
        explanation, halts = self._explanation, self._explanation.halts
        faults = explanation.roles[:, OWN] * (1 - explanation.waiting.sum(1))
        chances = (by_starts[:, :3] + by_states[:, :3]) / 2
        chances[:, OWN] += UNTRACED * faults * (halts.start < self._time + 30) / (1 + self._pauses / 60)
        best = np.argsort(-chances, axis=None, kind="stable")[:MOST_SUSPECTS].tolist()
        items, clues = list[Suspect](), []
        for halt, side in (divmod(cell, 3) for cell in best):
            if items and chances[halt, side] < LEAST_CHANCE:
                break
            machine, state = int(halts.machine[halt]), int(halts.state[halt])
            start, code, own = float(halts.start[halt]), halts.codes[halt], side == OWN
            starts, states = float(by_starts[halt, side]), float(by_states[halt, side])
            waited = not own and by_starts[halt, 3 + side] + by_states[halt, 3 + side] > (starts + states) / 2
            places = [(self._wiring.names[machine], "", 0.0)] if own else self._gaps(machine, side, waited)
            for place, gap, far_side in places:
                share = 1 / len(places)
                items.append(Suspect(place, self._wiring.names[machine], gap, HALTED[state], code, start))
                clues.append(
                    (
                        math.log(starts * share + 0.002),
                        math.log(states * share + 0.002),
                        math.log((starts + states) / 2 * share + UNTRACED),
                        math.log((blames[machine] if blames else (starts + states) / 2) + 0.01),
                        bool(gap),
                        not own and not gap,
                        far_side,
                        math.log1p(self._pauses[halt] / 10),
                        math.log1p(max(min(halts.end[halt], self._time) - start, 0) / 10),
                        own and bool(code),
                        own and machine == self._lead,
                        math.log(explanation.effects[halt]),
                        state >= OWN,
                        faults[halt],
                    )
                )
        return Suspects(tuple(items), np.array(clues, np.float16), HALTED[halts.state[self.halt]], product)

    def _gaps(self, machine: int, wave: int, waited: bool) -> list[tuple[str, str, float]]:
        """The places on one side of a machine, each with whether the machine beyond waits the other way."""
        wiring, far_side = self._wiring, self._waits[:, 1 - wave]
        if silent := wiring.silent[wave][machine]:
            return [(name, "", far_side[beyond].max(initial=0)) for name, beyond in silent]
        strengths = self._explanation.rates.strength[wave, :, machine]
        neighbour = int(strengths.argmax())
        if strengths[neighbour] < LINKED:
            return [(wiring.names[machine], SIDES[wave], 0.0)]
        # Either the neighbour did not report its fault, or the machine called its own fault a wait.
        return [(wiring.names[neighbour if waited else machine], SIDES[wave], far_side[neighbour])]
