"""From the traces of a stop to its few suspects."""

import math

import numpy as np

from stream_al.lines.graph.explanation import Explanation
from stream_al.lines.graph.halts import HALTED, OWN
from stream_al.lines.graph.roots import BEYOND, trace_roots
from stream_al.lines.graph.topology import Topology
from stream_al.lines.suspects import Suspect, Suspects

MOST_SUSPECTS = 6
UNTRACED = 0.001  # The chance that a fault is to blame although no trace leads to it.
LEAST_CHANCE = 2e-4
SIDES = ("before", "after")
LINKED = 0.05  # The strength from which a learned link counts.


def find_suspects(
    explanation: Explanation, topology: Topology, lead: int, time: float, product: str | None
) -> Suspects:
    halts = explanation.halts
    first = halts.of_machine_at(lead, time)
    roots = trace_roots(explanation, first, time)
    pauses = np.maximum(time - halts.end, 0)
    traced = (roots[0] + roots[1]) / 2
    chances = traced[:, :BEYOND].copy()
    lately = (halts.start < time + 30) / (1 + pauses / 60)
    chances[:, OWN] += UNTRACED * explanation.roles[:, OWN] * explanation.no_wait * lately
    # By wave and machine: whether it waits, or has just done so.
    waits, recent = np.zeros((2, len(topology.names))), (pauses < 20) & (halts.start < time + 60)
    waits[:, halts.machine[recent]] = explanation.waiting[recent].T

    items, features = list[Suspect](), list[list[float]]()
    for cell in (-chances).argsort(axis=None, kind="stable")[:MOST_SUSPECTS].tolist():
        halt, side = divmod(cell, BEYOND)
        if chances.item(cell) < LEAST_CHANCE and items:
            break
        machine, state, start = halts.machine.item(halt), halts.state.item(halt), halts.start.item(halt)
        name, code, own = topology.names[machine], halts.codes[halt], side == OWN
        places = [(name, "", 0.0)]
        if not own:
            beyond = traced.item(halt, BEYOND + side) > traced.item(halt, side) / 2
            places = _gaps(explanation, topology, machine, side, waits[1 - side].tolist(), beyond=beyond)
        by_starts, by_states = (
            roots.item(0, halt, side) / len(places),
            roots.item(1, halt, side) / len(places),
        )
        for place, gap, far_side_waits in places:
            items.append(Suspect(place, name, gap, HALTED[state], code, start))
            features.append(  # In the order of FEATURES.
                [
                    math.log(by_starts + 2 * UNTRACED),
                    math.log(by_states + 2 * UNTRACED),
                    math.log((by_starts + by_states) / 2 + UNTRACED),
                    far_side_waits,
                    math.log1p(pauses.item(halt) / 10),
                    math.log1p(max(min(halts.end.item(halt), time) - start, 0) / 10),
                ]
            )
    return Suspects(items, np.array(features), product)


def _gaps(
    explanation: Explanation,
    topology: Topology,
    machine: int,
    wave: int,
    opposite: list[float],
    *,
    beyond: bool,
) -> list[tuple[str, str, float]]:
    """The places on one side of a machine, each with whether the machine beyond waits the other way."""
    if silent := topology.silent[wave][machine]:
        return [(name, "", max((opposite[each] for each in far), default=0)) for name, far in silent]
    strengths = explanation.rates.strength[wave, :, machine]
    neighbour = int(strengths.argmax())
    if strengths[neighbour] < LINKED:
        return [(topology.names[machine], SIDES[wave], 0.0)]
    # Either the neighbour did not report its fault, or the machine called its own fault a wait.
    return [(topology.names[neighbour if beyond else machine], SIDES[wave], opposite[neighbour])]
