"""Each machine's chance of having caused a stop, from the states and their timing.

A halt has one of three explanations: the machine failed, the machine before it had stopped (lack), or the
one after it had (tailback).

The reported state is good evidence, but no proof. The explanations of neighbours must fit together, so all
of them are summed in one pass from each end of the line to the lead.

A halt is one unplanned standstill of any machine. A wave is lack or tailback that spreads from machine to
machine. A place is a machine's position in the line.
"""

from collections import defaultdict
from dataclasses import dataclass

from stream_al.lines.chain.delays import Delays
from stream_al.lines.chain.window import SOURCES, StopWindow
from stream_al.lines.machines.history import Span

FAILURES = 2e-4  # For each machine and second.
STRAYS = 5e-5  # Lack or tailback that no neighbour explains, for each machine and second.
MISNAMED = 0.03  # The odds of one particular wrong state against the right one.
UNREPORTED = 0.1  # The odds that a wave passed a machine that reported no halt.
NEGLIGIBLE = 0.003  # A halt is ignored if its odds of being involved in the stop are below this.

Odds = dict[int, float]  # By the place of the machine that failed.


@dataclass(slots=True)
class Side:
    """All explanations of the machines from one end of the line up to some place, as odds."""

    window: StopWindow
    delays: Delays
    inward: str  # The wave that runs from this end towards the lead.
    outward: str
    # The latest machine's halts: if they send a wave inward, and if a wave from further in caused them.
    senders: tuple[tuple[Span, Odds], ...] = ()
    receivers: tuple[tuple[Span, float], ...] = ()

    def extend(self, place: int) -> None:
        """Take in the next machine."""
        total, receivers = 1.0, []
        # A strong wave may have passed this machine without a report.
        senders = [
            (halt, {cause: UNREPORTED * each for cause, each in odds.items()})
            for halt, odds in self.senders
            if sum(odds.values()) > 0.3
        ]
        for halt in self.window.halts[place]:
            state, _, end = halt
            lingering = self.delays.lingering(self.window.time - end)
            if lingering < NEGLIGIBLE:
                continue
            failed, inward, outward = (fit(state, each) for each in ("failure", self.inward, self.outward))
            # The odds are relative to the case that this halt is unrelated to all others.
            weight = lingering / (FAILURES * failed + STRAYS * (inward + outward))
            beyond = self.effects(place, halt)
            odds = self.causes(place, halt, weight * inward)
            odds[place] = weight * failed * FAILURES * beyond
            senders.append((halt, odds))
            receivers.append((halt, weight * outward * beyond))
            total += sum(odds.values()) + STRAYS * receivers[-1][1]
        # Scaled to a total of 1, or a long line would overflow.
        self.senders = tuple(
            (halt, {cause: each / total for cause, each in odds.items()}) for halt, odds in senders
        )
        self.receivers = tuple((halt, odds / total) for halt, odds in receivers)

    def causes(self, place: int, halt: Span, weight: float) -> Odds:
        """The odds that a wave from this side caused the halt."""
        odds: Odds = defaultdict(float)
        for sender, causes in self.senders:
            link = weight * self._link(sender, place, self.inward, halt)
            for cause, each in causes.items():
                odds[cause] += link * each
        return odds

    def effects(self, place: int, halt: Span) -> float:
        """How much likelier this side's states are if the halt sent a wave outward."""
        outer = place + SOURCES[self.inward]
        return 1 + sum(self._link(halt, outer, self.outward, other) * odds for other, odds in self.receivers)

    def _link(self, cause: Span, place: int, state: str, effect: Span) -> float:
        density = self.delays.density(self.window.names[place], state, effect[1] - cause[1])
        return density * self.delays.outliving(effect[1] - cause[2])


def fit(reported: str, true: str) -> float:
    return 1.0 if reported == true else MISNAMED


def blame(window: StopWindow, delays: Delays) -> list[float]:
    """The chances, in line order. They sum to 1."""
    lead, halt, count = window.lead, window.halt, len(window.names)
    upstream, downstream = Side(window, delays, "lack", "tailback"), Side(window, delays, "tailback", "lack")
    for place in range(lead):
        upstream.extend(place)
    for place in range(count - 1, lead, -1):
        downstream.extend(place)

    odds = [0.0] * count
    up, down = upstream.effects(lead, halt), downstream.effects(lead, halt)
    odds[lead] = FAILURES * fit(halt[0], "failure") * up * down
    for side, other_side in ((upstream, down), (downstream, up)):
        weight = fit(halt[0], side.inward) * other_side
        for cause, each in side.causes(lead, halt, weight).items():
            odds[cause] += each
        # With nothing else to go on, the neighbour on the side that the lead names is to blame.
        if 0 <= (neighbour := lead + SOURCES[side.inward]) < count:
            odds[neighbour] += weight * STRAYS * UNREPORTED / 2
    total = sum(odds)
    return [each / total for each in odds]
