"""From the machines' histories to a stop's features and suspect."""

import math
from collections.abc import Iterable

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.features.line.blame import blame
from stream_al.features.line.delays import Delays
from stream_al.features.line.history import STOPPED, History, Span
from stream_al.features.line.order import Order
from stream_al.features.line.rule import trace
from stream_al.features.line.scene import Scene
from stream_al.features.line.stop import Stop
from stream_al.messages import fold, moment

LOOK_BACK = 900.0  # Seconds before a stop in which its cause is sought.
HALTS = 3  # Of one machine, the latest that are weighed.


class Diagnosis:
    """Examines each stop, and learns from it how the line is built. It never sees a label."""

    def __init__(self, settings: StreamSettings) -> None:
        self._wait = settings.wait
        self._lead = fold(settings.lead or "")
        self._listed = [fold(machine) for machine in settings.machines]
        self._order = Order()
        self._delays = Delays()

    def examine(
        self, histories: dict[str, History], case_id: str, halt: Span, duration: float | None
    ) -> Stop:
        """`histories` has the machines by their folded names, as they appeared; `halt` is the lead's."""
        _, time, _ = halt
        line = [histories[key] for key in self._line_order(histories, time)]
        spans = {history.name: history.spans(time - LOOK_BACK, time + self._wait) for history in line}
        for history in histories.values():
            if history.name not in spans:
                spans[history.name] = history.spans(time - LOOK_BACK, time + self._wait)
        halts = {name: [span for span in each if span[0] in STOPPED][-HALTS:] for name, each in spans.items()}
        lead, names = histories[self._lead].name, [history.name for history in line]
        scene = Scene(
            time=time, names=names, halts=[halts[name] for name in names], lead=names.index(lead), halt=halt
        )

        chances = dict(zip(names, blame(scene, self._delays), strict=True))
        self._delays.learn(scene)
        features = {}
        for name in (history.name for history in histories.values()):
            features[f"{name}.blame"] = round(chances.get(name, 0.0), 3)
            features[f"{name}.standstill"] = round(_standstill(halts[name], time), 3)
        chain = [(names[place], state) for place, state in trace(scene)]
        return Stop(
            id=case_id,
            timestamp=moment(time),
            features=features,
            suspect=chain[-1][0],
            chain=chain if self._listed else None,
            duration=duration,
            lead=lead,
            spans=spans,
        )

    def snapshot(self) -> Snapshot:
        return {"order": self._order.snapshot(), "delays": self._delays.snapshot()}

    def restore(self, snapshot: Snapshot) -> None:
        self._order.restore(snapshot["order"])
        self._delays.restore(snapshot["delays"])

    def _line_order(self, histories: dict[str, History], time: float) -> list[str]:
        if self._listed:
            return [key for key in self._listed if key in histories]
        # The waves have spread furthest just before a restart, and the last one is known by now.
        earlier = histories[self._lead].spans(time - 4 * LOOK_BACK, time - 0.001)
        moments = [time + self._wait, *(start - 1 for _, start, _ in earlier[1:][-1:])]
        self._order.learn([[history.state_at(each) for history in histories.values()] for each in moments])
        keys = list(histories)
        return [keys[number] for number in self._order.machines]


def _standstill(halts: Iterable[Span], time: float) -> float:
    """How long the machine had stood at this time, as ln(1 + seconds / 10)."""
    return math.log1p(max((time - start for _, start, end in halts if start < time <= end), default=0) / 10)
