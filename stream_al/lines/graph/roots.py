"""Follows the lead's halt back, from halt to halt, to where the stop began."""

import numpy as np

from stream_al.arrays import Matrix
from stream_al.lines.graph.explanation import Explanation
from stream_al.lines.graph.halts import OWN
from stream_al.lines.graph.links import look_up, pause_bins

NOBODY_STANDS = 0.02  # Against the strength of a link whose parent stands.
SKEW = 3.0  # Seconds by which a halt may be stamped too late.
BEYOND = 3  # The first of the two last columns of the roots.


def trace_roots(explanation: Explanation, halt: int, time: float) -> Matrix:
    """The chance that the trace ends at each halt: in the gap before its machine, in that after, or in it.

    Two more columns have the parts of the first two that lie beyond the machine, which truly waited.
    The first axis has two traces. One follows each halt to the one that set it off. The other follows it
    to the neighbour that stands at this time, and so finds a fault that prolongs a halt.
    """
    count, pairs, waiting = len(explanation.halts), explanation.pairs, explanation.waiting
    steps, ends = np.zeros((2, 2, count, count)), np.empty((2, count, BEYOND + 2))
    steps[0][:, pairs.moment, pairs.halt] = explanation.shares
    latest, weights = _standing_neighbours(explanation, time)
    scale = 1 / (weights.sum(2) + NOBODY_STANDS)
    nobody = NOBODY_STANDS * scale
    # A wave can outlive its cause. So where no neighbour stands, the second trace follows the first.
    np.multiply(steps[0], nobody[..., None], out=steps[1])
    steps[1][:, :, latest] += weights * (scale * explanation.roles[:, :OWN].T)[..., None]

    strays, own = explanation.unexplained[:, :OWN], explanation.unexplained[:, OWN]
    ends[0, :, BEYOND:], ends[1, :, BEYOND:] = strays, strays * nobody.T
    ends[:, :, :OWN] = ends[:, :, BEYOND:] + own[:, None] * waiting
    ends[:, :, OWN] = own * explanation.no_wait
    # Lack that seems to come from a machine in unexplained tailback comes from the gap between them.
    across = ends[:, :, OWN - 1 :: -1].transpose(0, 2, 1).copy()
    turned = (steps @ across[..., None])[..., 0].transpose(0, 2, 1)
    ends[:, :, :OWN] += turned
    ends[:, :, BEYOND:] += turned
    steps *= 1 - across[:, :, None]
    system = (steps[:, 0] + steps[:, 1]) * -0.999
    system.reshape(2, -1)[:, :: count + 1] += 1
    start = np.zeros((2, count, 1))
    start[:, halt] = 1
    roots: Matrix = ends * np.maximum(np.linalg.solve(system.transpose(0, 2, 1), start), 0)
    roots /= roots[:, :, :BEYOND].sum((1, 2), keepdims=True) + 1e-30
    return roots


def _standing_neighbours(explanation: Explanation, time: float) -> tuple[np.ndarray, Matrix]:
    """Each machine's latest halt; and by wave, halt and latest halt, how well that one holds up this one."""
    halts, rates, pairs = explanation.halts, explanation.rates, explanation.pairs
    latest = ((halts.start <= time + SKEW) & (halts.following() > time + SKEW)).nonzero()[0]
    parent, machines = halts.machine[latest], len(rates.base)
    pauses = look_up(rates.pauses, parent, pause_bins(time, halts, latest)) * explanation.effects[latest]
    opposite = explanation.roles.T[OWN - 1 :: -1].take(latest, 1)[..., None]
    weights = rates.strength.take(parent, 1) * pauses[..., None]
    weights *= 1 - opposite * (1 - rates.turns.take(parent, 1))
    # The trace does not turn back to the machine that it came from.
    cells = pairs.moment * machines + halts.machine[pairs.halt]
    set_off_by = np.bincount(cells, explanation.shares.sum(0), len(halts) * machines).reshape(-1, machines)
    weights *= np.maximum(1 - set_off_by.take(latest, 0), 0.01)
    return latest, weights.transpose(0, 2, 1).take(halts.machine, 1)
