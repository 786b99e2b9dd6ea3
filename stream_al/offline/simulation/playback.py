"""The simulated line played against the wall clock, with an operator who takes a while to answer."""

import math
import time
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime

from pydantic import Field

from stream_al.config import Duration, Section
from stream_al.messages import Label, StateEvent, stop_id
from stream_al.offline.simulation.oracle import Oracle
from stream_al.offline.simulation.reports import LineSettings, simulate
from stream_al.offline.simulation.working_week import WorkingWeek

KNOWN_STOPS = 100_000
TAIL_SECONDS = 60  # Reports go on this long after the last stop, so that its evidence is whole.
LABELLER = "simulated"


class PlaybackSettings(Section):
    stops: int | None = Field(default=None, ge=1)
    """end after this many stops"""
    speed: float = Field(default=300, gt=0)
    """seconds on the line for each real second"""
    oracle_delay: Duration = 5
    """real time that the simulated operator takes to answer"""
    oracle_error: float = Field(default=0, ge=0, le=1)
    """the share of the simulated operator's answers that are wrong"""


def as_sent(event: StateEvent) -> dict[str, str]:
    """A report as a plant would write it."""
    timestamp = event.timestamp.isoformat(timespec="milliseconds")
    sent = {
        "stream": event.stream,
        "timestamp": timestamp,
        "machine": event.machine,
        "state": event.state or "",
    }
    return sent | {key: text for key, text in (("code", event.code), ("product", event.product)) if text}


def record(
    line: LineSettings, seed: int, start: datetime, stops: int | None, week: WorkingWeek | None = None
) -> Iterator[tuple[StateEvent, str | None]]:
    """The line's reports, with their root causes, until shortly after the last stop."""
    left, end = math.inf if stops is None else stops, math.inf
    reports = simulate(line, seed=seed, start=start)
    for event, cause in week.reports(reports) if week else reports:
        if (cause and not left) or event.timestamp.timestamp() > end:
            return
        yield event, cause
        if cause and not (left := left - 1):
            end = event.timestamp.timestamp() + TAIL_SECONDS


class Playback:
    def __init__(
        self,
        line: LineSettings,
        settings: PlaybackSettings,
        seed: int,
        start: datetime | None = None,
        past: float = 0,
        week: WorkingWeek | None = None,
    ) -> None:
        """The first `past` seconds are due at once, and so are the answers about them."""
        self.stops, self._past = 0, past
        self.causes: dict[str, str] = {}
        self._start, self._began = start or datetime.now(UTC).replace(microsecond=0), time.monotonic()
        self._settings, self._stream = settings, line.stream
        self._reports = record(line, seed, self._start, settings.stops, week)
        self._next = next(self._reports, None)
        self._oracle = Oracle(settings.oracle_error, seed, line.causes)
        self._questions: deque[tuple[float, str]] = deque()

    @property
    def running(self) -> bool:
        return self._next is not None

    @property
    def owes_answers(self) -> bool:
        return bool(self._questions)

    @property
    def caught_up(self) -> float:
        """The share of the past that has been played."""
        if not (self._next and self._past):
            return 1
        return min((self._next[0].timestamp - self._start).total_seconds() / self._past, 1)

    def reports(self, most: int = 1000) -> list[StateEvent]:
        """The reports that are due by now."""
        if self.caught_up < 1:
            self._began = time.monotonic()
        elapsed = self._past + (time.monotonic() - self._began) * self._settings.speed
        events: list[StateEvent] = []
        while (
            self._next
            and len(events) < most
            and (self._next[0].timestamp - self._start).total_seconds() <= elapsed
        ):
            (event, cause), self._next = self._next, next(self._reports, None)
            events.append(event)
            if cause:
                self.stops += 1
                self.causes[stop_id(event.stream, event.machine, event.timestamp)] = cause
                if len(self.causes) > KNOWN_STOPS:
                    del self.causes[next(iter(self.causes))]
        return events

    def ask(self, case_id: str) -> None:
        if case_id in self.causes:
            delay = self._settings.oracle_delay if self.caught_up == 1 else 0
            self._questions.append((time.monotonic() + delay, case_id))

    def answers(self) -> Iterator[Label]:
        """The answers that are due by now."""
        while self._questions and self._questions[0][0] <= time.monotonic():
            if cause := self.causes.get(case_id := self._questions.popleft()[1]):
                label = self._oracle.answer(case_id, cause)
                yield Label(stream=self._stream, id=case_id, label=label, labeller=LABELLER)
