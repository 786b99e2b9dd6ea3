"""From the machines' histories to a stop's evidence, and to what a person is shown of it."""

from collections.abc import Mapping

from stream_al.arrays import Snapshot
from stream_al.interning import interned
from stream_al.layout import Layout
from stream_al.lines.context import StopContext
from stream_al.lines.evidence import BLAME, Course, gather
from stream_al.lines.features import basic_features
from stream_al.lines.graph.order import Order
from stream_al.lines.graph.tracer import LOOK_BACK, Tracer
from stream_al.lines.machines.history import STOPPED, Span, StateHistory
from stream_al.lines.machines.registry import product_at
from stream_al.lines.new_stop import NewStop, Phase, Prior
from stream_al.lines.rule import trace
from stream_al.names import fold

HALTS = 3  # Of one machine, the latest that the rule looks at.
WEEK = 7 * 86400
RECENT = 60.0  # Seconds. A halt that ended so shortly before a stop still tells of the machines' order.


class Diagnosis:
    """Examines each stop, and learns from it how the line is built. It never sees a label."""

    def __init__(self, wait: float, lead: str, layout: Layout) -> None:
        """`lead` is folded."""
        self._wait, self._lead, self._layout = wait, lead, layout
        self._order = Order()
        self._known: tuple[list[str], tuple[str, ...]] = [], ()
        self._tracer = Tracer(self._layout, self._order)

    def examine(
        self,
        machines: dict[str, StateHistory],
        case_id: str,
        halt: Span,
        duration: float | None,
        product: str | None,
    ) -> NewStop:
        """`machines` has them by their folded names, as they appeared; `halt` is the lead's."""
        _, time, _ = halt
        histories, lead = list(machines.values()), list(machines).index(self._lead)
        topology = self._tracer.topology(histories)
        spans = [history.spans(time - LOOK_BACK, time + self._wait) for history in histories]
        halts = [[span for span in each if span[0] in STOPPED][-HALTS:] for each in spans]
        order = topology.order or self._learn_order(histories, lead, halts, time)

        suspects = self._tracer.trace(histories, spans, lead, time, product)
        evidence = gather(
            self._places(topology.names), list(zip(histories, spans, strict=True)), suspects, time
        )
        if before := [
            each for each in histories[lead].spans(time - WEEK, time - 0.001, 3) if each[0] in STOPPED
        ]:
            _, start, end = before[-1]
            evidence.gap, evidence.previous = round(time - end, 1), round(end - start, 1)
        features, blames = basic_features(evidence), evidence.table[:, BLAME].tolist()
        if duration is not None:
            evidence = evidence.ended(duration, self.course(machines, time, time + duration))

        sources = topology.sources if self._layout else _chain(order)
        chain = [(topology.names[number], state) for number, state in trace(halts, sources, lead, halt)]
        shown = list(dict.fromkeys([*order, *range(len(histories))]))
        prior = Prior(
            probabilities={topology.names[number]: blames[number] for number in shown},
            by_rule=chain[-1][0],
            listed=self._layout.places,
        )
        context = StopContext(
            time=time,
            chain=chain if self._layout else None,
            lead=topology.names[lead],
            layout=self._layout,
            product=product,
            machines=[(histories[number], spans[number]) for number in shown],
        )
        return NewStop(case_id, time, features, prior, context, duration, evidence)

    def phases(
        self, machines: dict[str, StateHistory], start: float, duration: float, product: str | None
    ) -> tuple[Phase, ...]:
        """The long stretches of a stop that has ended."""
        lead = list(machines).index(self._lead)
        histories, phases = list(machines.values()), []
        places = self._places([history.name for history in histories])
        for begins, ends, suspects, standing in self._tracer.phases(
            histories, lead, start, start + duration, product
        ):
            spans = [(history, history.spans(begins - RECENT, ends - 0.001)) for history in histories]
            evidence = gather(places, spans, suspects, begins, is_part=True)
            offset, (suspect, _) = round(begins - start, 3), suspects.likeliest()
            phases.append(
                Phase(offset=offset, evidence=evidence, suspect=suspect, standing=standing, lead=places[lead])
            )
        return tuple(phases)

    def course(self, machines: dict[str, StateHistory], start: float, end: float) -> Course:
        histories = list(machines.values())
        return Course.of(histories, start, end, product_at(end, machines[self._lead], histories))

    def snapshot(self) -> dict[str, Snapshot]:
        return {"diagnosis": {"order": self._order.snapshot()}} | self._tracer.snapshot()

    def restore(self, parts: Mapping[str, Snapshot]) -> None:
        self._known = [], ()
        self._order.restore(parts["diagnosis"]["order"])
        self._tracer = Tracer(self._layout, self._order)
        if "tracer" in parts:  # A state of format 1 has none, so its links are learned from now on.
            self._tracer.restore(parts)

    def _places(self, machines: list[str]) -> tuple[str, ...]:
        """The machines, and then the layout's places that have not reported."""
        if len(self._known[0]) != len(machines):
            reporting = set(map(fold, machines))
            silent = (place for place in self._layout.places if fold(place) not in reporting)
            self._known = machines, interned((*machines, *silent))
        return self._known[1]

    def _learn_order(
        self, histories: list[StateHistory], lead: int, halts: list[list[Span]], time: float
    ) -> list[int]:
        if not self._tracer.learns_next and len(self._order.machines) == len(halts):
            return self._order.machines
        recent = time - RECENT
        moments = [[each[-1][0] if each and each[-1][2] >= recent else "productive" for each in halts]]
        # The waves have spread furthest just before a restart, and the last one is known by now.
        earlier = histories[lead].spans(time - 4 * LOOK_BACK, time - 0.001, 2)
        if len(earlier) > 1:
            _, restart, _ = earlier[-1]
            moments.append([history.state_at(restart - 1) for history in histories])
        self._tracer.learn_order(moments)
        return self._order.machines


def _chain(order: list[int]) -> list[list[list[int]]]:
    """By wave and machine, the machine that it waits for."""
    positions = sorted(range(len(order)), key=order.__getitem__)
    return [[order[max(at - 1, 0) : at] for at in positions], [order[at + 1 : at + 2] for at in positions]]
