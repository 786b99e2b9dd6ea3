"""Traces each stop back to its suspects, and learns from the halts before it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from stream_al.arrays import Snapshot
from stream_al.layout import Layout
from stream_al.lines.graph.explanation import Explanation
from stream_al.lines.graph.halts import Halts
from stream_al.lines.graph.links import Links, Rates
from stream_al.lines.graph.order import Order
from stream_al.lines.graph.signals import Signals
from stream_al.lines.graph.suspects import find_suspects
from stream_al.lines.graph.topology import Topology
from stream_al.lines.machines.history import Span, StateHistory
from stream_al.lines.suspects import Suspects

LOOK_BACK = 900.0  # Seconds before a stop in which its cause is sought.
LEARNED = 700.0  # Seconds before a stop that are learned from. The rest only supplies their causes.
MEMORY = (20, 1000)  # In stops, at first and at most. What was counted early rests on poor guesses.
WELL_KNOWN, MOST_SKIPPED = 200, 6  # Stops.
SHORTEST_PHASE = 60.0  # Seconds.
SETTLING = 60.0  # Seconds that a restart may take to reach the lead.
MOST_PHASES = 4


class TracedPhase(NamedTuple):
    start: float
    end: float
    suspects: Suspects
    standing: frozenset[tuple[str, float]]  # The halts that go on, each by its machine and start.


class Tracer:
    """Machines are numbered as they appeared."""

    def __init__(self, layout: Layout, order: Order) -> None:
        """`order` is used where there is no layout."""
        self._order = order
        self._layout, self._topology = layout, Topology(layout, [])
        self._links, self._signals = Links(), Signals()
        self._rates: Rates | None = None
        self._seen = self._stops = 0  # All stops, and those that were learned from.
        self._learned_until: float | None = None

    @property
    def learns_next(self) -> bool:
        """To learn takes time, so a line that is well known learns only at some stops."""
        return self._seen % min(1 + self._seen // WELL_KNOWN, MOST_SKIPPED) == 0

    def learn_order(self, moments: list[list[str]]) -> None:
        self._order.learn(moments)
        self._rates = None

    def topology(self, histories: Sequence[StateHistory]) -> Topology:
        if len(self._topology.names) != len(histories):
            self._topology = Topology(self._layout, [history.name for history in histories])
            self._rates = None
        return self._topology

    def trace(
        self,
        histories: Sequence[StateHistory],
        spans: Sequence[list[Span]],
        lead: int,
        time: float,
        product: str | None,
    ) -> Suspects:
        """The suspects of the stop that began at this time."""
        explanation = self._explain(histories, Halts.of(histories, spans, lead))
        suspects = find_suspects(explanation, self._topology, lead, time, product)
        start = time - LEARNED
        if self._learned_until is not None and self._learned_until < time + LOOK_BACK:
            start = max(start, self._learned_until)
        learns, self._seen = self.learns_next, self._seen + 1
        if learns and start < time:
            self._stops, self._learned_until, self._rates = self._stops + 1, time, None
            kept = 1 - 1 / min(MEMORY[0] + self._stops / 2, MEMORY[1])
            explanation.teach(self._links, self._signals, start, time, self._stops, kept)
        return suspects

    def phases(
        self, histories: Sequence[StateHistory], lead: int, start: float, end: float, product: str | None
    ) -> tuple[TracedPhase, ...]:
        """A phase is a stretch in which the lead's state, and every fault, stay the same."""
        if end - start < 1.5 * SHORTEST_PHASE:
            return ()
        spans = [history.spans(start - SETTLING, end - 0.001) for history in histories]
        if not spans[lead] or spans[lead][0][1] > start:
            return ()
        halts = Halts.of(histories, spans, lead)
        is_fault = self._signals.meanings(self._signals.rows(halts))[1].sum(1) < 0.5
        rows = list(zip(halts.machine.tolist(), halts.start.tolist(), halts.end.tolist(), strict=True))
        telling = [
            row[1:] for row, fault in zip(rows, is_fault.tolist(), strict=True) if fault or row[0] == lead
        ]
        edges = sorted(
            {start, end, *(time for each in telling for time in each if start < time < end - 0.001)}
        )
        lengths = [until - since for since, until in pairwise(edges)]
        # After the last fault, the lead may only be waiting for the restart to reach it.
        lengths[-1] -= SETTLING * all(since != edges[-2] for since, _ in telling)
        longest = sorted(range(len(lengths)), key=lambda index: -lengths[index])[:MOST_PHASES]
        # Each of the lead's codes may name another reason, however many there are.
        coded = {row[1] for row, code in zip(rows, halts.codes, strict=True) if code and row[0] == lead}
        chosen = (index for index in range(1, len(lengths)) if index in longest or edges[index] in coded)
        long = [index for index in chosen if lengths[index] >= SHORTEST_PHASE]
        if not long:
            return ()
        explanation, names, phases = self._explain(histories, halts), self.topology(histories).names, []
        for index in long:
            time = (edges[index] + edges[index + 1]) / 2
            suspects = find_suspects(explanation, self._topology, lead, time, product).by_states_alone()
            standing = frozenset((names[each], since) for each, since, until in rows if since <= time < until)
            phases.append(TracedPhase(edges[index], edges[index + 1], suspects, standing))
        return tuple(phases)

    def snapshot(self) -> dict[str, Snapshot]:
        progress = {"seen": self._seen, "stops": self._stops, "learned_until": self._learned_until}
        return {"tracer": progress, "signals": self._signals.snapshot()} | self._links.snapshot()

    def restore(self, parts: Mapping[str, Snapshot]) -> None:
        self._stops, self._learned_until = parts["tracer"]["stops"], parts["tracer"]["learned_until"]
        self._seen = parts["tracer"]["seen"]
        self._signals.restore(parts["signals"])
        self._links.restore(parts)

    def _explain(self, histories: Sequence[StateHistory], halts: Halts) -> Explanation:
        prior = self.topology(histories).prior
        if self._rates is None:
            if not self._layout:
                prior = replace(prior, upstream=self._order.upstream(len(histories)))
            self._rates = self._links.rates(prior)
        return Explanation(halts, self._rates, self._signals)
