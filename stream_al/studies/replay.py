"""The engine on a recording, whose labels play the oracle."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from stream_al.engine import Engine, SettingsOf, Streams
from stream_al.engine.saved import decode, encode
from stream_al.errors import Reason, RefusedError, StreamALError
from stream_al.inputs import Entry, Rejected
from stream_al.messages import Estimate, Event, LabelRequest, Output, Prediction, StateEvent, fold, stop_id
from stream_al.studies.oracle import Delay, RecordedOracle
from stream_al.studies.state_file import FILE_NAME, State, read_state, write_state

log = logging.getLogger(__name__)

BATCH = 512
ORACLE_RECORD = "replay"
NO_DELAY = Delay()

OnPrediction = Callable[[Prediction, str | None], None]


@dataclass(slots=True, kw_only=True)
class Report:
    """The counts and the accuracy are of this run; the estimate is of all the state's cases."""

    cases: int = 0
    requests: int = 0
    labels: int = 0
    rejected: int = 0
    unlabelled: int = 0  # Cases that the recording has no label for; the accuracy leaves them out.
    accuracy: float | None = None
    estimate: Estimate
    saturated: bool = False
    seconds: float = 0.0


def replay(
    entries: Iterable[Entry | Rejected],
    settings_of: SettingsOf,
    *,
    label_delay: Delay = NO_DELAY,
    state: Path | None = None,
    on_prediction: OnPrediction | None = None,
) -> Report:
    """Predict each case, then let the engine ask for its label. `on_prediction` gets the true label too."""
    run = _Replay(settings_of, label_delay, on_prediction)
    saved = run.restore(state) if state else {}
    started, remaining = time.perf_counter(), iter(entries)
    while batch := list(islice(remaining, BATCH)):
        run.play(batch)
    if not state:
        run.finish()
    report = run.report(time.perf_counter() - started)
    if state:
        run.save(state, saved)
    return report


class _Replay:
    def __init__(self, settings_of: SettingsOf, delay: Delay, on_prediction: OnPrediction | None) -> None:
        self._streams = Streams(settings_of, explain=False)
        self._oracle = RecordedOracle(delay)
        self._on_prediction = on_prediction
        self._report = Report(estimate=Estimate(accuracy=0.5, low=0.0, high=1.0))
        self._right = 0

    def play(self, batch: list[Entry | Rejected]) -> None:
        events: defaultdict[str, list[Event]] = defaultdict(list)
        for entry in batch:
            if isinstance(entry, Entry):
                events[entry.event.stream].append(entry.event)
        # Each engine sees its events ahead, to score them together, but is stepped in the file's order.
        results = {stream: self._observe(stream, its_events) for stream, its_events in events.items()}
        for entry in batch:
            if isinstance(entry, Rejected):
                self._reject(f"line {entry.line}", entry.reason)
            else:
                self._step(entry, next(results[entry.event.stream]))
        for engine in self._streams.engines.values():
            while engine.notices:
                log.warning("%s", engine.notices.pop(0))

    def finish(self) -> None:
        for engine in self._streams.engines.values():
            self._follow(engine, engine.close_waiting())
            self._answer(engine, everything=True)

    def report(self, seconds: float) -> Report:
        report = self._report
        report.seconds = seconds
        if judged := report.cases - report.unlabelled:
            report.accuracy = self._right / judged
        if engines := [engine for engine in self._streams.engines.values() if engine.cases]:
            report.estimate = _pool([(engine.cases, engine.estimate.overall()) for engine in engines])
            report.saturated = all(engine.estimate.saturated for engine in engines)
        return report

    def restore(self, folder: Path) -> State:
        folder.mkdir(parents=True, exist_ok=True)
        saved = read_state(folder) if (folder / FILE_NAME).exists() else {}
        for stream, records in saved.items():
            if ORACLE_RECORD in records:
                self._oracle.restore(stream, decode(ORACLE_RECORD, records[ORACLE_RECORD]))
            self._streams.restore(stream, records)
        return saved

    def save(self, folder: Path, saved: State) -> None:
        for stream in self._streams.engines:
            oracle = {ORACLE_RECORD: encode(self._oracle.snapshot(stream))}
            records = {**saved.get(stream, {}), **self._streams.save(stream), **oracle}
            saved[stream] = {name: record for name, record in records.items() if record is not None}
        write_state(folder / FILE_NAME, saved)

    def _observe(self, stream: str, events: list[Event]) -> Iterator[Sequence[Output] | RefusedError]:
        try:
            return self._streams.engine(stream).observe(events)
        except RefusedError as refusal:
            return iter([refusal] * len(events))

    def _step(self, entry: Entry, result: Sequence[Output] | RefusedError) -> None:
        if isinstance(result, RefusedError):
            if result.reason is Reason.NO_LEAD:
                raise StreamALError(f"line {entry.line}: {result}")
            self._reject(f"line {entry.line}", str(result))
            return
        event, engine = entry.event, self._streams.engines[entry.event.stream]
        if not isinstance(event, StateEvent):
            if self._oracle.delay.in_seconds and engine.clock.time is None:
                raise StreamALError("these rows have no timestamp: give --label-delay as a number of cases")
            self._follow(engine, result, entry.label)
        else:
            if entry.label is not None:
                self._oracle.note_stop(
                    event.stream, stop_id(event.stream, event.machine, event.timestamp), entry.label
                )
            self._follow(engine, result)
        self._answer(engine)

    def _follow(self, engine: Engine, outputs: Sequence[Output], row_label: str | None = None) -> None:
        truth = None
        for output in outputs:
            if isinstance(output, Prediction):
                truth = row_label or self._oracle.stop_label(engine.stream, output.id)
                self._score(output, truth)
            elif isinstance(output, LabelRequest):
                self._report.requests += 1
                self._oracle.ask(engine, output, truth)

    def _score(self, prediction: Prediction, truth: str | None) -> None:
        self._report.cases += 1
        if truth is None:
            self._report.unlabelled += 1
        elif prediction.label is not None:
            self._right += prediction.label == truth or fold(prediction.label) == fold(truth)
        if self._on_prediction:
            self._on_prediction(prediction, truth)

    def _answer(self, engine: Engine, *, everything: bool = False) -> None:
        for label in self._oracle.due(engine, everything=everything):
            try:
                engine.label(label)
                self._report.labels += label.label is not None
            except RefusedError as refusal:
                self._reject(f"the label of case {label.id}", str(refusal))

    def _reject(self, place: str, reason: str) -> None:
        self._report.rejected += 1
        log.warning("%s: %s", place, reason)


def _pool(estimates: list[tuple[int, Estimate]]) -> Estimate:
    """One estimate for several streams, whose errors are independent."""
    total = sum(cases for cases, _ in estimates)
    middle = sum(cases * estimate.accuracy for cases, estimate in estimates) / total
    below = math.hypot(*(cases * (estimate.accuracy - estimate.low) for cases, estimate in estimates)) / total
    above = (
        math.hypot(*(cases * (estimate.high - estimate.accuracy) for cases, estimate in estimates)) / total
    )
    return Estimate(accuracy=middle, low=max(0.0, middle - below), high=min(1.0, middle + above))
