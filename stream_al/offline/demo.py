"""Simulated lines and their engines in one process, for people and a simulated operator to label."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from pydantic import Field

from stream_al.config import Duration
from stream_al.engine.engine import Engine
from stream_al.errors import RefusedError
from stream_al.lines.model import as_line
from stream_al.messages import Label, LabelRequest, Notice, Output, Prediction, Published, Rename, Verdict
from stream_al.metrics import Metrics, WorkCounts
from stream_al.offline.replay.scores import Score
from stream_al.offline.simulation import LineSettings
from stream_al.offline.simulation.playback import KNOWN_STOPS, Playback, PlaybackSettings

log = logging.getLogger(__name__)

WINDOW = 25  # The latest stops, over which the true accuracy is shown.
HOLD_SECONDS = 3  # The simulated operator leaves a case alone for this long after somebody has looked at it.
STATUS_SECONDS = 0.5
PAST_DAYS = 8


class DemoSettings(PlaybackSettings):
    speed: float = Field(default=600, gt=0)
    """seconds on the line for each real second"""
    oracle_delay: Duration = 3
    """real time that the simulated operator takes to answer"""
    oracle: bool = True
    """let a simulated operator answer the requests that nobody is looking at"""
    lines: int = Field(default=1, ge=1, le=9)
    """how many lines to run; with several, the second had a repair halfway through its past"""
    past: Duration | None = None
    """how long the lines have run already; default: 8d for several lines, and nothing for one"""

    @property
    def past_seconds(self) -> float:
        return PAST_DAYS * 86400 * (self.lines > 1) if self.past is None else self.past


@dataclass(slots=True, frozen=True)
class ScoredStop:
    """One stop, as predicted before anybody could be asked."""

    number: int
    prediction: Prediction
    score: Score


class DemoPlant:
    """The console's backend. The lines differ in their seeds, and so in their weak spots."""

    def __init__(
        self,
        engine_of: Callable[[str], Engine],
        line: LineSettings,
        settings: DemoSettings,
        publish: Callable[[Published, float], None],
    ) -> None:
        self.metrics = Metrics()
        self.lines: dict[str, Demo] = {}
        self.repair: tuple[str, datetime] | None = None  # Of which line, and when.
        past = timedelta(seconds=settings.past_seconds)
        start = datetime.now(UTC).replace(microsecond=0) - past
        for number in range(settings.lines):
            name = f"{line.stream.removesuffix('-1')}-{number + 1}" if settings.lines > 1 else line.stream
            engine, own = engine_of(name), line.model_copy(update={"stream": name})
            if number == 1 and line.plant and past and line.repair_after is None:
                # At the nearest midnight, so that its date is enough to compare at.
                moment = (start + past / 2 + timedelta(hours=12)).astimezone(engine.settings.timezone)
                self.repair = name, max(moment.replace(hour=0, minute=0, second=0), start)
                own = own.model_copy(update={"repair_after": (self.repair[1] - start).total_seconds()})
            playback = Playback(own, settings, engine.settings.seed + number, start, past.total_seconds())
            self.lines[name] = Demo(engine, playback, self.metrics, publish, oracle=settings.oracle)

    def catch_up(self) -> Iterator[float]:
        """Play the past. Yields the share that is done."""
        while (last := min(self.lines.values(), key=lambda line: line.caught_up)).caught_up < 1:
            last.step()
            yield last.caught_up

    def send(self, *labels: Label | Rename) -> None:
        self.lines[labels[0].stream].send(*labels)

    def hold(self, case_id: str) -> None:
        for line in self.lines.values():
            line.hold(case_id)


class Demo:
    """One line. One thread calls `step`; others may call `send` and `hold`."""

    def __init__(
        self,
        engine: Engine,
        playback: Playback,
        metrics: Metrics,
        publish: Callable[[Published, float], None],
        *,
        oracle: bool,
    ) -> None:
        self.metrics, self._playback = metrics, playback
        self.latest = deque[ScoredStop](maxlen=WINDOW)
        self._total = Score()
        self.answers = Counter[str]()  # By "people" and "simulated".
        self._engine, self._oracle, self._publish = engine, oracle, publish
        self._verdicts: dict[str, Verdict] = {}
        self._held: dict[str, float] = {}
        self._lock = threading.Lock()
        self._show_status()

    @property
    def running(self) -> bool:
        return self._playback.running

    @property
    def caught_up(self) -> float:
        return self._playback.caught_up

    @property
    def score(self) -> Score:
        return self._total / self.status.cases

    @property
    def recent_score(self) -> Score:
        return sum((outcome.score for outcome in self.latest), Score()) / len(self.latest)

    def step(self) -> list[ScoredStop]:
        """Do what has become due. Returns the new stops."""
        with self._lock:
            events = self._playback.reports(most=100)
            results = [r for r in self._engine.observe(events) if not isinstance(r, RefusedError)]
            counts = WorkCounts(events=len(results))
            if not self._playback.running:
                results.append(self._engine.on_idle())
            outcomes = self._pass_on([output for result in results for output in result], counts)
            self._play_operator()
            news = self.caught_up == 1 and (outcomes or not self.running)
            if news or time.monotonic() - self._status_time > STATUS_SECONDS:
                self._show_status()
            return outcomes

    def send(self, *labels: Label | Rename) -> None:
        """A person's labels. Raises RefusedError."""
        with self._lock:
            for label in labels:
                if isinstance(label, Rename):
                    self._pass_on(self._engine.rename(label.rename, label.to, undo=label.undo), WorkCounts())
                else:
                    self._learn(label)
                    self.answers["people"] += not label.keep_answer
            self._show_status()

    def was_asked(self, case_id: str) -> bool:
        """The question may come later than the prediction, when the stop has ended."""
        with self._lock:
            return case_id in self._verdicts and self._verdicts[case_id].request is not None

    def hold(self, case_id: str) -> None:
        """Somebody is looking at this case."""
        with self._lock:
            self._held[case_id] = time.monotonic() + HOLD_SECONDS

    def _play_operator(self) -> None:
        self._held = {case_id: until for case_id, until in self._held.items() if until > time.monotonic()}
        for label in list(self._playback.answers()):
            verdict = self._verdicts.get(label.id)
            if verdict is None or verdict.request == "answered":
                continue
            if label.id in self._held:
                self._playback.ask(label.id)
                continue
            try:
                self._learn(label)
                self.answers["simulated"] += 1
            except RefusedError as refusal:
                self.metrics.dead_letters.labels(refusal.reason).inc()

    def _learn(self, label: Label) -> None:
        outputs, counts = self._engine.label(label), WorkCounts()
        # The line's clock runs ahead of the wall's, and the delay is measured on the line.
        counts.label(replace(label, timestamp=self._engine.time), outputs)
        self._pass_on(outputs, counts)

    def _pass_on(self, outputs: Iterable[Output], counts: WorkCounts) -> list[ScoredStop]:
        outcomes, predictions = [], {}
        for output in outputs:
            counts.output(output)
            if isinstance(output, Notice):
                log.warning("%s", output.text)
                continue
            self._publish(output, time.time())
            if isinstance(output, Prediction):
                predictions[output.id] = output
            elif isinstance(output, LabelRequest) and self._oracle:
                self._playback.ask(output.id)
            elif isinstance(output, Verdict):
                if prediction := predictions.pop(output.id, None):
                    outcomes.append(self._score(prediction, output.baseline))
                self._verdicts[output.id] = output
                if len(self._verdicts) > KNOWN_STOPS:
                    del self._verdicts[next(iter(self._verdicts))]
        self.metrics.count(self._engine.stream, counts)
        return outcomes

    def _score(self, prediction: Prediction, baseline: str | None) -> ScoredStop:
        score = Score.of(prediction.label, baseline, self._playback.causes.get(prediction.id, ""))
        self.latest.append(ScoredStop(self.latest[-1].number + 1 if self.latest else 1, prediction, score))
        self._total += score
        return self.latest[-1]

    def _show_status(self) -> None:
        self.status, self._status_time = self._engine.status(), time.monotonic()
        self._publish(self.status, time.time())
        if line := as_line(self._engine.model):
            self.metrics.show(self.status, line.source.silences())
            self.metrics.show_last_day(self._engine.stream, *line.last_day())
