"""From the machines' histories to a stop's features and suspect."""

import math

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
        order = self._line_order(histories, time)
        spans = {
            histories[key].name: histories[key].spans(time - LOOK_BACK, time + self._wait)
            for key in dict.fromkeys([*order, *histories])  # Machines that are not listed come last.
        }
        halts = {name: [span for span in each if span[0] in STOPPED][-HALTS:] for name, each in spans.items()}
        lead, names = histories[self._lead].name, [histories[key].name for key in order]
        scene = Scene(
            time=time, names=names, halts=[halts[name] for name in names], lead=names.index(lead), halt=halt
        )

        chances = dict(zip(names, blame(scene, self._delays), strict=True))
        self._delays.learn(scene)
        features: dict[str, float] = {}
        for name in (history.name for history in histories.values()):
            features |= _features(name, chances.get(name, 0.0), halts[name], time)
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


def _features(name: str, chance: float, halts: list[Span], time: float) -> dict[str, float]:
    """Few and strong, since the learner must find its way among them from a hundred labels."""
    state, start, _ = next(
        (halt for halt in reversed(halts) if halt[1] <= time <= halt[2]), ("productive", time, time)
    )
    return {
        f"{name}.blame": round(chance, 3),
        f"{name}.failure": float(state == "failure"),
        f"{name}.standstill": round(math.log1p((time - start) / 10), 3),
    }
