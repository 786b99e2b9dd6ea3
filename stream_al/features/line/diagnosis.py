"""From the machines' histories to a stop's features and suspect."""

import math

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.features.line.blame import blame
from stream_al.features.line.delays import Delays
from stream_al.features.line.history import STOPPED, History, Span
from stream_al.features.line.order import Order
from stream_al.features.line.rule import trace
from stream_al.features.line.stop import LOOK_BACK, Scene
from stream_al.messages import fold

HALTS = 3  # Of one machine, the latest that are weighed.


class Diagnosis:
    def __init__(self, settings: StreamSettings) -> None:
        self._wait = settings.wait
        self._lead = fold(settings.lead or "")
        self._listed = [fold(machine) for machine in settings.machines]
        self._order = Order()
        self._delays = Delays()

    def examine(
        self, histories: dict[str, History], time: float
    ) -> tuple[Scene, dict[str, float], str | None, list[tuple[str, str]] | None]:
        keys, end = list(histories), time + self._wait
        spans = {key: history.spans(time - LOOK_BACK, end) for key, history in histories.items()}
        halts = {key: [span for span in spans[key] if span[0] in STOPPED][-HALTS:] for key in keys}
        own = histories[self._lead].spans(time, time)
        halt = (
            next((s for s, start, _ in reversed(own) if s in STOPPED and start == time), "other"),
            time,
            end,
        )
        if not self._listed:
            earlier = [
                e - 1 for _, _, e in histories[self._lead].spans(time - 4 * LOOK_BACK, time - 0.001)[-2:-1]
            ]
            self._order.learn([[h.state_at(t) for h in histories.values()] for t in (end, *earlier)])
        order = [key for key in self._listed if key in histories] or [keys[i] for i in self._order.machines]
        names = [histories[key].name for key in order]
        scene = Scene(
            time,
            end,
            names,
            [spans[k] for k in order],
            [halts[k] for k in order],
            order.index(self._lead),
            halt,
        )
        chances = dict(zip(order, blame(scene, self._delays)))
        self._delays.learn(scene)
        features = {}
        for key, history in histories.items():
            features[f"{history.name}.blame"] = round(chances.get(key, 0.0), 3)
        chain = [(names[place], state) for place, state in trace(scene)]
        return scene, features, chain[-1][0], chain if self._listed else None

    def snapshot(self) -> Snapshot:
        return {"order": self._order.snapshot(), "delays": self._delays.snapshot()}

    def restore(self, snapshot: Snapshot) -> None:
        self._order.restore(snapshot["order"])
        self._delays.restore(snapshot["delays"])
