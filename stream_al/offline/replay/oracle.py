"""A recording's own labels, playing the oracle."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from stream_al import limits
from stream_al.arrays import Snapshot
from stream_al.config import Commas, Section, parse_duration
from stream_al.engine.engine import Engine
from stream_al.messages import Label, LabelPart, Prediction, Verdict
from stream_al.names import fold, same_name
from stream_al.offline.replay.stop_labels import StopLabels
from stream_al.selection.hashed_random import HashedRandom

Trigger = Literal["error", "state-change", "time", "user"]
KNOWN_CASES = 2 * limits.SHIFT_CASES  # A case can be asked about until its shift ends.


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


class Teaching(Section):
    teach: Annotated[tuple[Trigger, ...], Commas] = ()
    """the oracle also volunteers labels, outside the budget: on error, state-change, time or user"""
    teach_every: int = Field(default=10, ge=1)
    """with --teach time, label every Nth case; with user, one in N at random"""


class RecordedOracle:
    """Knows the labels of one stream, and hands over only those that are asked for or triggered."""

    def __init__(self, engine: Engine, delay: Delay, teaching: Teaching) -> None:
        self.engine, self.delay, self._teaching = engine, delay, teaching
        self._random = HashedRandom(engine.settings.seed, engine.stream, "teacher")
        self.stops = StopLabels(engine.settings.wait)
        self.next_row: str | None = None  # The label of the row that the engine is about to take.
        self._known: dict[str, str | None] = {}
        self._parts: dict[str, list[LabelPart]] = {}  # Of the stops whose rows have split them.
        self._running: dict[str, Verdict | None] = {}  # The stops that go on, with their latest verdicts.
        self._ended: Verdict | None = None  # The latest. It may go on after a pause.
        self._amended: list[str] = []
        self._previous: str | None = None
        self._cases = engine.cases
        self._answers: deque[tuple[int, float, str, str | None]] = deque()

    def know(self, case_id: str, label: str | None) -> None:
        self._known.pop(case_id, None)
        self._known[case_id] = label
        if len(self._known) > 2 * KNOWN_CASES:
            self._known = dict(list(self._known.items())[KNOWN_CASES:])
            self._parts = {known: parts for known, parts in self._parts.items() if known in self._known}

    def know_stop(self, case_id: str, start: float) -> None:
        """Look up the label of a stop that has become a case."""
        if case_id not in self._known:
            found = self.stops.take(case_id, start)
            self.know(case_id, found.label if found else None)
        self._running.setdefault(case_id)

    def follow(self, verdict: Verdict) -> None:
        """Take every verdict. A stop's later labels are known only when it has ended."""
        ended = self._ended
        goes_on = ended and ended.id == verdict.id and verdict.pauses and verdict.pauses != ended.pauses
        if verdict.id in self._running or goes_on:
            self._running[verdict.id] = verdict
            if verdict.duration_seconds is not None:
                self._complete(verdict)

    def finish(self) -> None:
        """No row follows, so the stops that go on have all their labels."""
        for verdict in list(filter(None, self._running.values())):
            self._complete(verdict)

    def _complete(self, verdict: Verdict) -> None:
        del self._running[verdict.id]
        self._ended, former = verdict, self.truth(verdict.id)
        parts = self.stops.parts(verdict, former)
        if (label := next(filter(None, (part.label for part in parts)), None)) is None:
            return
        self.know(verdict.id, label)
        if len(parts) > 1 or (verdict.parts and self.stops.lists_downtimes):
            self._parts[verdict.id] = parts
        if verdict.source == "human":
            if verdict.id in self._parts or not same_name(former, label):
                self._amended.append(verdict.id)
        elif former is None and verdict.request:
            self.ask(verdict.id)

    @property
    def owes_labels(self) -> bool:
        return bool(self._answers or self._amended)

    def amendments(self) -> Iterator[Label]:
        """The answers that were given while their stops went on, again with all their parts."""
        while self._amended:
            yield self._label(case_id := self._amended.pop(0), self.truth(case_id))

    def _label(self, case_id: str, label: str | None) -> Label:
        parts = self._parts.get(case_id)
        label = self.truth(case_id) or label
        return Label(stream=self.engine.stream, id=case_id, label=label, parts=parts)

    def can_answer(self, case_id: str, start: float | None) -> bool:
        """`start` is None for a row."""
        if start is not None:
            if case_id not in self._known:
                self.know_stop(case_id, start)
        elif case_id not in self._known or not self.engine.knows(case_id):
            return self.next_row is not None
        return self.truth(case_id) is not None

    def truth(self, case_id: str) -> str | None:
        return self._known.get(case_id)

    def ask(self, case_id: str) -> None:
        self._answers.append((self.engine.cases, self._now, case_id, self.truth(case_id)))

    def volunteers(self, prediction: Prediction, truth: str | None) -> bool:
        """Machine teaching (Tegen 2021): whether a trigger makes the oracle label this case unasked.

        Call it for every prediction, in order.
        """
        self._cases += 1
        if truth is None or not self._teaching.teach:
            return False
        truth, every = fold(truth), self._teaching.teach_every
        fired = {
            "error": not same_name(prediction.label, truth),
            "state-change": truth != self._previous,
            "time": self._cases % every == 0,
            "user": self._random.uniform(prediction.id) < 1 / every,
        }
        self._previous = truth
        return not prediction.asked and any(fired[trigger] for trigger in self._teaching.teach)

    def due(self, *, everything: bool = False) -> Iterator[Label]:
        engine, delay = self.engine, self.delay
        while self._answers:
            cases, time, case_id, label = self._answers[0]
            waited = self._now - time if delay.in_seconds else engine.cases - cases
            if waited < delay.amount and not everything:
                return
            self._answers.popleft()
            yield self._label(case_id, label)

    @property
    def _now(self) -> float:
        return time.timestamp() if (time := self.engine.time) else 0.0

    def snapshot(self) -> Snapshot:
        """Only the labels that can still be needed: of undecided stops, and of the running shift."""
        labels = self._known | {case_id: found.label for case_id, found in self.stops.own.items()}
        latest = list(labels.items())[-KNOWN_CASES:]
        unsettled = {*self._running, *(answer[2] for answer in self._answers)}
        known = {
            case_id: label and str(label)
            for case_id, label in latest
            if case_id in unsettled or self.engine.may_ask(case_id)
        }
        return {
            "known": known,
            "running": list(self._running),
            "parts": {
                case_id: [(part.label, part.seconds) for part in parts]
                for case_id, parts in self._parts.items()
                if case_id in known
            },
            "previous": self._previous,
            "answers": list(self._answers),
            "stops": self.stops.snapshot(),
        }

    def restore(self, snapshot: Snapshot) -> None:
        self._known, self._previous = snapshot["known"], snapshot["previous"]
        self._answers = deque(map(tuple, snapshot["answers"]))
        self._running = dict.fromkeys(snapshot.get("running", ()))
        self._parts = {
            case_id: [LabelPart(label=label, seconds=seconds) for label, seconds in parts]
            for case_id, parts in snapshot.get("parts", {}).items()
        }
        if "stops" in snapshot:
            self.stops.restore(snapshot["stops"])
