"""A recording's own labels, playing the oracle."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from stream_al.arrays import Snapshot
from stream_al.config import parse_duration
from stream_al.engine import Engine
from stream_al.messages import Label, LabelRequest

WAITING_STOPS = 10_000


@dataclass(frozen=True, slots=True)
class Delay:
    """How long an answer takes: a number of cases, or of seconds of event time."""

    amount: float = 0
    in_seconds: bool = False

    def __str__(self) -> str:
        return f"{self.amount:g}{'s' * self.in_seconds}"

    @classmethod
    def parse(cls, value: Any) -> "Delay":
        if isinstance(value, Delay):
            return value
        text = str(value).strip()
        return cls(int(text)) if text.isdecimal() else cls(parse_duration(text), in_seconds=True)


class RecordedOracle:
    """Knows every case's label, and hands over only those that were asked for."""

    def __init__(self, delay: Delay) -> None:
        self.delay = delay
        self._stops: defaultdict[str, dict[str, str]] = defaultdict(dict)  # Labels of stops not yet decided.
        self._answers: defaultdict[str, deque[tuple[int, float, str, str | None]]] = defaultdict(deque)

    def note_stop(self, stream: str, case_id: str, label: str) -> None:
        stops = self._stops[stream]
        stops[case_id] = label
        if len(stops) > WAITING_STOPS:  # Labels on events that opened no case.
            del stops[next(iter(stops))]

    def stop_label(self, stream: str, case_id: str) -> str | None:
        return self._stops[stream].pop(case_id, None)

    def ask(self, engine: Engine, request: LabelRequest, label: str | None) -> None:
        self._answers[engine.stream].append((engine.cases, engine.clock.time or 0.0, request.id, label))

    def due(self, engine: Engine, *, everything: bool = False) -> Iterator[Label]:
        answers = self._answers[engine.stream]
        while answers:
            cases, time, case_id, label = answers[0]
            waited = (engine.clock.time or 0.0) - time if self.delay.in_seconds else engine.cases - cases
            if waited < self.delay.amount and not everything:
                return
            answers.popleft()
            yield Label(stream=engine.stream, id=case_id, label=label)

    def snapshot(self, stream: str) -> Snapshot:
        return {"stops": self._stops[stream], "answers": list(self._answers[stream])}

    def restore(self, stream: str, snapshot: Snapshot) -> None:
        self._stops[stream] = snapshot["stops"]
        self._answers[stream] = deque(map(tuple, snapshot["answers"]))
