"""From the machines' histories to a stop's features and suspect."""

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.features.line.history import History, Span
from stream_al.features.line.order import Order
from stream_al.features.line.stop import LOOK_BACK, Scene
from stream_al.messages import fold


class Diagnosis:
    def __init__(self, settings: StreamSettings) -> None:
        self._wait = settings.wait
        self._lead = fold(settings.lead or "")
        self._listed = [fold(machine) for machine in settings.machines]
        self._order = Order()

    def examine(
        self, histories: dict[str, History], time: float
    ) -> tuple[Scene, dict[str, float], str | None, list[tuple[str, str]] | None]:
        keys, end = list(histories), time + self._wait
        spans = {key: history.spans(time - LOOK_BACK, end) for key, history in histories.items()}
        states = {key: _state_at(spans[key], time + 2) for key in keys}
        self._order.learn(list(states.values()))
        order = [key for key in self._listed if key in histories] or [keys[i] for i in self._order.places()]
        names = [histories[key].name for key in order]
        scene = Scene(time, end, names, [spans[key] for key in order], order.index(self._lead))
        step = {"lack": -1, "tailback": 1}.get(states[self._lead], 0)
        path = [scene.lead]
        while step and 0 <= path[-1] + step < len(order) and states[order[path[-1]]] != "failure":
            path.append(path[-1] + step)
        features = {
            f"{histories[key].name}.{state}": float(states[key] == state)
            for key in keys
            for state in ("failure", "lack", "tailback")
        }
        chain = [(names[place], states[order[place]]) for place in path] if self._listed else None
        return scene, features, names[path[-1]], chain

    def snapshot(self) -> Snapshot:
        return self._order.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        self._order.restore(snapshot)


def _state_at(spans: list[Span], time: float) -> str:
    return next((state for state, start, _ in reversed(spans) if start <= time), "unknown")
