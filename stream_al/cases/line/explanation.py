"""Why each halt around a stop happened: its role, and the halt that set it off."""

import numpy as np

from stream_al.arrays import Matrix, Vector
from stream_al.cases.line.halts import OWN, Halts
from stream_al.cases.line.links import Links, Pairs, Rates, pause_bins
from stream_al.cases.line.signals import COLUMNS, EXPECTED, EXPLAINED, FOLLOWED, Signals

ROUNDS = 3
NEGLIGIBLE = 1e-7  # A hazard, for each second.
PROBES = 16  # The moments at which a stretch of time is looked at, to measure exposure.
GOLDEN = 0.6180339887
STRAY_NOW = 0.01  # Against the strength of a link whose parent stands.
SKEW = 3.0  # Seconds by which a halt may be stamped too late.


class Explanation:
    """The roles of neighbours must fit together, so they are found by belief propagation (Pearl 1988).

    A machine that says `lack` while the one before it goes into tailback has a fault of its own.
    """

    def __init__(self, halts: Halts, rates: Rates, signals: Signals) -> None:
        self.halts, self.rates = halts, rates
        self._rows = rows = signals.rows(halts)
        self._effects = signals.effects(rows)
        self.waiting = signals.waiting(halts, rows)
        self._continued, self._replaced = halts.continued(), halts.following(2)
        likelihoods = signals.likelihoods(halts, rows)
        # A machine that stands already is not set off again, but it can still fail.
        likelihoods[self._continued & (halts.state >= OWN), :OWN] *= 0.1

        pairs = Pairs.of(halts.start, halts, self._replaced)
        parent, child = halts.machine[pairs.halt], halts.machine[pairs.moment]
        hazards = rates.ages[:, parent, pairs.age, child] * rates.pauses[:, parent, pairs.pause]
        hazards *= self._effects[pairs.halt]
        kept = np.flatnonzero(hazards.max(0) > NEGLIGIBLE)
        self._pairs = Pairs(pairs.moment[kept], pairs.halt[kept], pairs.age[kept], pairs.pause[kept])
        weights = hazards[:, kept] * likelihoods[self._pairs.moment, :OWN].T
        self._propagate(
            weights, rates.turns[:, parent[kept], child[kept]], rates.base[halts.machine] * likelihoods
        )

    def _propagate(self, weights: Matrix, turns: Matrix, alone: Matrix) -> None:
        """`weights` is by wave and pair; `alone` by halt and role, for a halt that no other sets off."""
        count, children, parents = len(self.halts), self._pairs.moment, self._pairs.halt
        of_child = (children + count * np.arange(2)[:, None]).ravel()
        of_parent = (parents + count * np.arange(3)[:, None]).ravel()
        alone, blocked = alone.T, weights * (1 - turns)
        support = np.ones((3, count))  # How well each role of a halt explains the halts after it.
        sent = np.ones((3, len(parents)))  # The same, for each single pair.
        opposite = self.waiting.T[::-1, parents]  # The chance that the parent waits in the other wave.
        for round_ in range(ROUNDS + 1):
            terms = weights - blocked * opposite
            causes = alone.copy()
            causes[:OWN] += np.bincount(of_child, terms.ravel(), 2 * count).reshape(2, count)
            beliefs = causes * support
            totals = beliefs.sum(0)
            if round_ == ROUNDS:
                break
            child_support = support[:OWN, children]
            total = totals[children]
            rest = np.maximum(total - (terms * child_support).sum(0), 1e-9 * total)
            whole = rest + (weights * child_support).sum(0)
            sent[:OWN] = np.maximum(1 - (blocked * child_support)[::-1] / whole, 1e-6)
            support = np.exp(np.bincount(of_parent, np.log(sent).ravel(), 3 * count)).reshape(3, count)
            views = (causes * support)[:, parents] / sent
            opposite = (views[:OWN] / views.sum(0))[::-1]
        self.roles: Matrix = (beliefs / totals).T
        self._unexplained: Matrix = (alone * support / totals).T
        scale = (support[:OWN] / totals)[:, children]
        self._shares: Matrix = terms * scale
        self._turned: Matrix = (weights - blocked) * opposite * scale

    def roots_by_starts(self, halt: int) -> Matrix:
        """Follow each halt back to the one that set it off. See `_roots`."""
        count, pairs = len(self.halts), self._pairs
        steps = np.zeros((2, count, count))
        steps[:, pairs.moment, pairs.halt] = self._shares
        return self._roots(halt, steps, self._unexplained)

    def roots_by_states(self, halt: int, time: float) -> Matrix:
        """Follow each halt to the neighbour that stands at this time, even if that one halted later."""
        halts, rates = self.halts, self.rates
        latest = np.flatnonzero((halts.start <= time + SKEW) & (halts.following() > time + SKEW))
        parent = halts.machine[latest]
        pauses = rates.pauses[:, parent, pause_bins(time, halts, latest)] * self._effects[latest]
        opposite = self.roles[latest, :OWN].T[::-1, :, None]
        weights = (
            rates.strength[:, parent] * pauses[..., None] * (1 - opposite * (1 - rates.turns[:, parent]))
        )
        weights = weights.transpose(0, 2, 1)[:, halts.machine]
        scale = self.roles[:, :OWN].T / (weights.sum(2) + STRAY_NOW)
        steps = np.zeros((2, len(halts), len(halts)))
        steps[:, :, latest] = weights * scale[..., None]
        return self._roots(halt, steps, np.column_stack([STRAY_NOW * scale.T, self.roles[:, OWN]]))

    def _roots(self, halt: int, steps: Matrix, unexplained: Matrix) -> Matrix:
        """The chance that the trace ends at each halt: in the gap before its machine, after it, or in it.

        A fourth column has the part of the first two in which the machine truly waited.
        """
        ends = unexplained.copy()
        ends[:, :OWN] += unexplained[:, OWN:] * self.waiting
        ends[:, OWN] *= 1 - self.waiting.sum(1)
        # Lack that seems to come from a machine in unexplained tailback comes from the gap between them.
        across = ends[:, :OWN].T[::-1]
        ends[:, :OWN] += np.einsum("wcp,wp->cw", steps, across)
        onward = np.einsum("wcp,wp->pc", steps, 1 - across)
        start = np.zeros(len(ends))
        start[halt] = 1
        visits = np.linalg.solve(np.eye(len(ends)) - 0.999 * onward, start)
        roots: Matrix = np.column_stack([ends, unexplained[:, :OWN]]) * np.maximum(visits, 0)[:, None]
        return roots / max(float(roots[:, :3].sum()), 1e-30)

    def teach(self, links: Links, signals: Signals, start: float, end: float, turn: int, kept: float) -> None:
        """Count the halts that began in this stretch of time: one step of online EM."""
        halts, pairs = self.halts, self._pairs
        new = (halts.start > start) & (halts.start <= end)
        from_running = new & ~self._continued
        shares = self._shares * from_running[pairs.moment]
        links.forget(kept)
        turned = self._turned * from_running[pairs.moment]
        links.count_hits(halts, pairs, shares, turned, self._unexplained * from_running[:, None])

        step = (end - start) / PROBES
        times = start + step * (np.arange(PROBES) + turn * GOLDEN % 1)
        running: Matrix = step * (times[:, None] >= halts.known_from)
        moment, standing = np.nonzero((times[:, None] >= halts.start) & (times[:, None] < halts.end))
        running[moment, halts.machine[standing]] = 0
        probes = Pairs.of(times, halts, self._replaced)

        counts = np.empty((len(halts), COLUMNS))
        counts[:, :3] = self.roles * new[:, None]
        counts[:, EXPLAINED] = (self.roles - self._unexplained)[:, :OWN] * new[:, None]
        counts[:, FOLLOWED] = np.bincount(pairs.halt, shares.sum(0), len(halts))
        counts[:, EXPECTED] = links.count_exposure(
            halts, probes, running, self.roles, self._effects, self.rates
        )
        signals.learn(halts, self._rows, counts, kept)

    @property
    def effects(self) -> Vector:
        return self._effects
