"""Why each halt around a stop happened: its role, and the halt that set it off."""

import numpy as np

from stream_al.arrays import Matrix
from stream_al.lines.graph.halts import OWN, Halts
from stream_al.lines.graph.links import Links, Pairs, Rates, look_up
from stream_al.lines.graph.signals import COLUMNS, EXPECTED, EXPLAINED, FOLLOWED, Signals

NEGLIGIBLE = 1e-7  # A hazard, for each second.
PROBES = 16  # The moments at which a stretch of time is looked at, to measure exposure.
GOLDEN = 0.6180339887


class Explanation:
    """The roles of neighbours must fit together, so they are found by belief propagation (Pearl 1988).

    A machine that says `lack` while the one before it goes into tailback has a fault of its own.
    """

    def __init__(self, halts: Halts, rates: Rates, signals: Signals) -> None:
        self.halts, self.rates = halts, rates
        self._rows = signals.rows(halts)
        likelihoods, self.waiting, self.effects = signals.meanings(self._rows)
        self.no_wait = 1 - self.waiting.sum(1)
        self._continued, self._replaced = halts.continued(), halts.following(2)
        # A machine that stands already is not set off again, but it can still fail.
        likelihoods[self._continued & (halts.state >= OWN), :OWN] *= 0.1

        pairs = Pairs.of(halts.start, halts, self._replaced)
        parent, child = halts.machine[pairs.halt], halts.machine[pairs.moment]
        hazards = look_up(rates.ages, parent, pairs.age, child) * look_up(rates.pauses, parent, pairs.pause)
        hazards *= self.effects[pairs.halt]
        kept = (hazards.max(0) > NEGLIGIBLE).nonzero()[0]
        self.pairs = Pairs(pairs.moment[kept], pairs.halt[kept], pairs.age[kept], pairs.pause[kept])
        weights = hazards.take(kept, 1) * likelihoods.T[:OWN].take(self.pairs.moment, 1)
        turns = look_up(rates.turns, parent[kept], child[kept])
        turns *= halts.start[self.pairs.moment] > halts.start[self.pairs.halt]
        self._propagate(weights, turns, rates.base.take(halts.machine, 0) * likelihoods)

    def _propagate(self, weights: Matrix, turns: Matrix, alone: Matrix) -> None:
        """`weights` is by wave and pair; `alone` by halt and role, for a halt that no other sets off.

        A second round of messages would cost time, and find no more causes.
        """
        count, children, parents = len(self.halts), self.pairs.moment, self.pairs.halt
        of_child, of_parent = (np.concatenate([each, each + count]) for each in (children, parents))
        alone, blocked = alone.T.copy(), weights * (1 - turns)

        def causes_of(terms: Matrix) -> Matrix:
            causes = alone.copy()
            causes[:OWN] += np.bincount(of_child, terms.ravel(), 2 * count).reshape(2, count)
            return causes

        opposite = self.waiting.T[::-1].take(parents, 1)  # The chance that the parent waits the other way.
        causes = causes_of(terms := weights - blocked * opposite)
        total = causes.sum(0)[children]
        whole = np.maximum(total - terms[0] - terms[1], 1e-9 * total) + weights[0] + weights[1]
        sent = np.maximum(1 - blocked[::-1] / whole, 1e-6)  # How well each wave of a parent explains a child.
        support = np.ones((3, count))  # The same for each role of a halt, and all the halts after it.
        support[:OWN] = np.exp(np.bincount(of_parent, np.log(sent).ravel(), 2 * count)).reshape(2, count)
        views = (causes * support).take(parents, 1)
        views[:OWN] /= sent
        opposite = views[OWN - 1 :: -1] / views.sum(0)
        causes = causes_of(terms := weights - blocked * opposite)
        support /= (causes * support).sum(0)
        self.roles: Matrix = (causes * support).T
        self.unexplained: Matrix = (alone * support).T
        scale = support[:OWN].take(children, 1)
        self.shares: Matrix = terms * scale
        self._turned = weights, turns, opposite, scale  # Its factors, since only `teach` needs it.

    def teach(self, links: Links, signals: Signals, start: float, end: float, turn: int, kept: float) -> None:
        """Count the halts that began in this stretch of time: one step of online EM."""
        halts, pairs = self.halts, self.pairs
        new = (halts.start > start) & (halts.start <= end)
        from_running = new & ~self._continued
        shares = self.shares * from_running[pairs.moment]
        links.forget(kept)
        turned = np.prod(self._turned, axis=0) * from_running[pairs.moment]
        links.count_hits(halts, pairs, shares, turned, self.unexplained * from_running[:, None])

        step = (end - start) / PROBES
        times = start + step * (np.arange(PROBES) + turn * GOLDEN % 1)
        running: Matrix = step * (times[:, None] >= halts.known_from)
        moment, standing = np.nonzero((times[:, None] >= halts.start) & (times[:, None] < halts.end))
        running[moment, halts.machine[standing]] = 0
        probes = Pairs.of(times, halts, self._replaced)

        counts = np.empty((len(halts), COLUMNS))
        counts[:, :3] = self.roles * new[:, None]
        counts[:, EXPLAINED] = (self.roles - self.unexplained)[:, :OWN] * new[:, None]
        counts[:, FOLLOWED] = np.bincount(pairs.halt, shares.sum(0), len(halts))
        counts[:, EXPECTED] = links.count_exposure(
            halts, probes, running, self.roles, self.effects, self.rates
        )
        signals.learn(halts, self._rows, counts, kept)
