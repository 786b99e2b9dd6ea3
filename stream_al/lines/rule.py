"""The rule that an engineer would write down: follow lack upstream, or tailback downstream, to a failure."""

from stream_al.lines.graph.halts import LACK, TAILBACK
from stream_al.lines.machines.history import Span

RECENT = 30.0  # Seconds before the stop in which a failure still counts.
WAVES = {"lack": LACK, "tailback": TAILBACK}

Chain = list[tuple[int, str]]


def trace(halts: list[list[Span]], sources: list[list[list[int]]], lead: int, halt: Span) -> Chain:
    """The machines and states from the lead to the nearest that failed, or else the furthest that waits.

    `sources` has, by wave and machine, the machines that it waits for.
    """
    waiting, time, _ = halt
    chains, seen = [[(lead, waiting)]], {lead}
    if waiting not in WAVES:
        return chains[0]
    for chain in chains:
        for machine in sources[WAVES[waiting]][chain[-1][0]]:
            if machine not in seen:
                seen.add(machine)
                states = [state for state, _, end in halts[machine] if end > time - RECENT]
                if "failure" in states:
                    return [*chain, (machine, "failure")]
                chains.append([*chain, (machine, states[-1] if states else "productive")])
    return next((chain for chain in reversed(chains[1:]) if chain[-1][1] == waiting), chains[:2][-1])
