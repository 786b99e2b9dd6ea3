"""Why each halt around a stop happened: its role, and the halt that set it off."""

import numpy as np

from stream_al.arrays import Matrix
from stream_al.lines.graph.halts import OWN, Halts
from stream_al.lines.graph.links import Links, Pairs, Rates, look_up
from stream_al.lines.graph.signals import COLUMNS, EXPECTED, EXPLAINED, FOLLOWED, Signals

ROUNDS = 1  # A second round of messages costs time, and finds no more causes.
NEGLIGIBLE = 1e-7  # A hazard, for each second.
PROBES = 16  # The moments at which a stretch of time is looked at, to measure exposure.
GOLDEN = 0.6180339887


class Explanation:
    """The roles of neighbours must fit together, so they are found by belief propagation (Pearl 1988).

    A machine that says `lack` while the one before it goes into tailback has a fault of its own.
    """

    def __init__(self, halts: Halts, rates: Rates, signals: Signals) -> None:
        self.halts, self.rates = halts, rates
        self._rows = rows = signals.rows(halts)
        self.effects = signals.effects(rows)
        self.waiting = signals.waiting(halts, rows)
        self._continued, self._replaced = halts.continued(), halts.following(2)
        likelihoods = signals.likelihoods(halts, rows)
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
        """`weights` is by wave and pair; `alone` by halt and role, for a halt that no other sets off."""
        count, children, parents = len(self.halts), self.pairs.moment, self.pairs.halt
        of_child = np.concatenate([children, children + count])
        of_parent = np.concatenate([parents, parents + count])
        alone, blocked = alone.T.copy(), weights * (1 - turns)
        support = np.ones((3, count))  # How well each role of a halt explains the halts after it.
        sent = np.ones((3, len(parents)))  # The same, for each single pair.
        opposite = self.waiting.T[::-1].take(parents, 1)  # The chance that the parent waits the other way.
        for round_ in range(ROUNDS + 1):
            terms = weights - blocked * opposite
            causes = alone.copy()
            causes[:OWN] += np.bincount(of_child, terms.ravel(), 2 * count).reshape(2, count)
            beliefs = causes * support
            totals = beliefs.sum(0)
            if round_ == ROUNDS:
                break
            child_support = support[:OWN].take(children, 1)
            total = totals[children]
            rest = np.maximum(total - (terms * child_support).sum(0), 1e-9 * total)
            whole = rest + (weights * child_support).sum(0)
            sent[:OWN] = np.maximum(1 - (blocked * child_support)[::-1] / whole, 1e-6)
            support[:OWN] = np.exp(np.bincount(of_parent, np.log(sent[:OWN]).ravel(), 2 * count)).reshape(
                2, -1
            )
            views = (causes * support).take(parents, 1) / sent
            opposite = (views[:OWN] / views.sum(0))[::-1]
        self.roles: Matrix = (beliefs / totals).T
        self.unexplained: Matrix = (alone * support / totals).T
        scale = (support[:OWN] / totals).take(children, 1)
        self.shares: Matrix = terms * scale
        self._turned: Matrix = weights * turns * opposite * scale

    def teach(self, links: Links, signals: Signals, start: float, end: float, turn: int, kept: float) -> None:
        """Count the halts that began in this stretch of time: one step of online EM."""
        halts, pairs = self.halts, self.pairs
        new = (halts.start > start) & (halts.start <= end)
        from_running = new & ~self._continued
        shares = self.shares * from_running[pairs.moment]
        links.forget(kept)
        turned = self._turned * from_running[pairs.moment]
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
