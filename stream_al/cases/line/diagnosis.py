"""From the machines' histories to a stop's features, prior and evidence."""

import math

from stream_al.arrays import Snapshot
from stream_al.cases.base import NewCase, Prior
from stream_al.cases.line.blame import blame
from stream_al.cases.line.delays import Delays
from stream_al.cases.line.evidence import StopEvidence
from stream_al.cases.line.history import STOPPED, Span, StateHistory
from stream_al.cases.line.order import Order
from stream_al.cases.line.rule import trace
from stream_al.cases.line.window import StopWindow
from stream_al.config import StreamSettings
from stream_al.names import fold

LOOK_BACK = 900.0  # Seconds before a stop in which its cause is sought.
HALTS = 3  # Of one machine, the latest that are weighed.


class Diagnosis:
    """Examines each stop, and learns from it how the line is built. It never sees a label."""

    def __init__(self, settings: StreamSettings) -> None:
        self._wait = settings.wait
        self._lead = fold(settings.lead or "")
        self._machines = settings.machines
        self._listed = [fold(machine) for machine in settings.machines]
        self._order = Order()
        self._delays = Delays()

    def examine(
        self, histories: dict[str, StateHistory], case_id: str, halt: Span, duration: float | None
    ) -> NewCase:
        """`histories` has the machines by their folded names, as they appeared; `halt` is the lead's."""
        _, time, _ = halt
        spans = {
            key: history.spans(time - LOOK_BACK, time + self._wait) for key, history in histories.items()
        }
        halts = {key: [span for span in each if span[0] in STOPPED][-HALTS:] for key, each in spans.items()}
        order = [key for key in self._listed if key in histories] or self._learn_order(histories, halts, time)
        names = [histories[key].name for key in order]
        window = StopWindow(
            time=time,
            names=names,
            halts=[halts[key] for key in order],
            lead=order.index(self._lead),
            halt=halt,
        )

        chances = dict(zip(order, blame(window, self._delays), strict=True))
        features: dict[str, float] = {}
        for key, history in histories.items():
            features |= self._features(history.name, chances.get(key, 0.0), halts[key], time)
        self._delays.learn(window)
        chain = [(names[place], state) for place, state in trace(window)]
        keys = dict.fromkeys([*order, *histories])
        prior = Prior(
            probabilities={histories[key].name: chances.get(key, 0.0) for key in keys},
            by_rule=chain[-1][0],
            listed=self._machines,
        )
        evidence = StopEvidence(
            time=time,
            chain=chain if self._listed else None,
            lead=names[window.lead],
            spans={histories[key].name: spans[key] for key in keys},
        )
        return NewCase(case_id, time, features, prior, evidence, duration)

    def snapshot(self) -> Snapshot:
        return {"order": self._order.snapshot(), "delays": self._delays.snapshot()}

    def restore(self, snapshot: Snapshot) -> None:
        self._order.restore(snapshot["order"])
        self._delays.restore(snapshot["delays"])

    def _learn_order(
        self, histories: dict[str, StateHistory], halts: dict[str, list[Span]], time: float
    ) -> list[str]:
        recent = time - 2 * self._delays.lag
        moments = [
            [each[-1][0] if each and each[-1][2] >= recent else "productive" for each in halts.values()]
        ]
        # The waves have spread furthest just before a restart, and the last one is known by now.
        earlier = histories[self._lead].spans(time - 4 * LOOK_BACK, time - 0.001)
        if len(earlier) > 1:
            _, restart, _ = earlier[-1]
            moments.append([history.state_at(restart - 1) for history in histories.values()])
        self._order.learn(moments)
        keys = list(histories)
        return [keys[number] for number in self._order.machines]

    def _features(self, name: str, chance: float, halts: list[Span], time: float) -> dict[str, float]:
        """Only three for each machine: a hundred labels are too few to learn from many features."""
        failure = standstill = 0.0
        for state, start, end in halts:
            if state == "failure":
                failure = self._delays.lingering(time - end)
            if start <= time <= end:
                standstill = math.log1p((time - start) / 10)
        return {
            f"{name}.blame": round(chance, 3),
            f"{name}.failure": round(failure, 3),
            f"{name}.standstill": round(standstill, 3),
        }
