"""The engine on a recording, whose labels play the oracle."""

import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import islice
from pathlib import Path

from stream_al.engine.engine import Engine
from stream_al.engine.storage.records import decode, encode
from stream_al.engine.storage.state_file import FILE_NAME, SavedStreams, merged, read_state, write_state
from stream_al.engines import SettingsOf, Streams
from stream_al.errors import IgnoreReason, Reason, RefusedError, StreamALError
from stream_al.inputs import Entry, Implied, InputCounts, Rejected
from stream_al.inputs.records import Interval
from stream_al.lines.model import as_line
from stream_al.messages import (
    Comparison,
    Estimate,
    Event,
    Label,
    LabelRequest,
    Notice,
    Output,
    Prediction,
    StateEvent,
    Status,
    Verdict,
)
from stream_al.names import same_name
from stream_al.offline.replay.class_scores import ClassScore, Outcomes, pool
from stream_al.offline.replay.hints import Observations, why_nothing_is_used
from stream_al.offline.replay.oracle import Delay, RecordedOracle, Teaching
from stream_al.offline.replay.scores import Score, Scores

log = logging.getLogger(__name__)

BATCH = 512
NAMED_REJECTIONS = 1000
ORACLE_RECORD = "replay"
NO_DELAY, NO_TEACHING = Delay(), Teaching()

OnPrediction = Callable[[Prediction, str | None], None]
OnVerdict = Callable[[Verdict], None]


@dataclass(slots=True, kw_only=True)
class ReplayReport:
    """The counts and the accuracy are of this run; the estimate is of all the state's cases."""

    cases: int = 0
    requests: int = 0
    labels: int = 0
    volunteered: int = 0  # Labels that the oracle gave unasked; `labels` includes them.
    records: int = 0  # Each is used, a repeat, ignored or rejected.
    used: int = 0
    repeats: int = 0
    ignored: dict[str, int] = field(default_factory=dict)  # By reason.
    rejected: int = 0
    unlabelled: int = 0  # Cases that the recording has no label for; the accuracy leaves them out.
    accuracy: float | None = None  # Of the predictions. A stop's is made at its start.
    estimate: Estimate  # Of the suggestions. A row's is its prediction, but a stop's is made at its end.
    comparison: Comparison | None = None  # Of lines: estimated, beside the guess that needs no labels.
    measured: Score | None = None  # The same figures, counted on this run's stops that have a label.
    per_class: list[ClassScore] = field(default_factory=list)
    cost: float | None = None  # Of this run's mistakes, if `cost` is set.
    saturated: bool = False
    starved_by: str | None = None  # These two are as in the status, of the first stream that has one.
    learner_failure: str | None = None
    seconds: float = 0.0


def replay(
    entries: Iterable[Entry | Rejected],
    settings_of: SettingsOf,
    *,
    label_delay: Delay = NO_DELAY,
    teaching: Teaching = NO_TEACHING,
    state: Path | None = None,
    on_prediction: OnPrediction | None = None,
    on_verdict: OnVerdict | None = None,
    on_status: Callable[[Status], None] | None = None,
    counts: InputCounts | None = None,
) -> ReplayReport:
    """Predict each case, then let the engine ask for its label. `on_prediction` gets the true label too.

    The file's reader adds what it ignores to `counts`.
    """
    streams = Streams(settings_of, explain=False, persistent=bool(state))
    run = _Replay(streams, label_delay, teaching, on_prediction, on_verdict, counts or InputCounts())
    run.warm_start, run.predict_only = bool(state), not (state or on_verdict or on_status)
    saved = run.restore(state) if state else {}
    started, remaining = time.perf_counter(), iter(entries)
    while batch := list(islice(remaining, BATCH)):
        run.play(batch)
    run.finish(goes_on=bool(state))
    report = run.report(time.perf_counter() - started)
    run.warn()
    if on_status:
        for engine in streams.engines.values():
            line = as_line(engine.model)
            on_status(replace(engine.status(), timestamp=line.end_time if line else engine.time))
    if state:
        run.save(state, saved)
    return report


class _Replay:
    def __init__(
        self,
        streams: Streams,
        delay: Delay,
        teaching: Teaching,
        on_prediction: OnPrediction | None,
        on_verdict: OnVerdict | None,
        counts: InputCounts,
    ) -> None:
        self._streams = streams
        self._oracles: dict[str, RecordedOracle] = {}
        self._delay, self._teaching = delay, teaching
        self._on_prediction, self._on_verdict = on_prediction, on_verdict
        self._counts, self._seen = counts, Observations()
        self._report = ReplayReport(estimate=Estimate(accuracy=0.5, low=0.0, high=1.0))
        self._scores = Scores()
        self._outcomes = Outcomes()
        self._has_intervals = False
        self.warm_start = False  # The state will be used for real: it must hold no request that nobody saw.
        self.predict_only = False

    def play(self, batch: list[Entry | Rejected]) -> None:
        events: defaultdict[str, list[Event]] = defaultdict(list)
        for entry in batch:
            if isinstance(entry, Entry):
                events[entry.event.stream].append(entry.event)
        # Each engine sees its events ahead, to score them together, but is stepped in the file's order.
        results = {stream: self._observe(stream, its_events) for stream, its_events in events.items()}
        self._counts.records += len(batch)
        for entry in batch:
            if isinstance(entry, Rejected):
                self._reject(f"line {entry.line}", entry.reason)
            elif type(entry) is Implied:
                self._step_implied(entry, results[entry.event.stream])
            else:
                self._step(entry, results[entry.event.stream])

    def warn(self) -> None:
        """Say why a run that raised no error may not be what the user meant."""
        report, engines = self._report, self._streams.engines.values()
        for engine in engines:
            self._follow(self._oracle(engine.stream), engine.check_settings())
        if engines and all(engine.settings.lead and not _machines(engine) for engine in engines):
            log.warning(
                "--lead is set, but the file has no `machine` and `state` columns: it was read as a table"
            )
        warnings = [*self._seen.about_labels(report.cases, report.cases - report.unlabelled)]
        if engines and all(_machines(engine) for engine in engines):
            warnings += self._seen.about_places(name for engine in engines for name in _machines(engine))
        if any(engine.settings.ask_above is not None and not engine.settings.lead for engine in engines):
            warnings.append("--ask-above applies to a line's stops: feature rows have no length")
        warnings += (text for oracle in self._oracles.values() for text in oracle.stops.warnings())
        if not report.cases and any(engine.cases for engine in engines):
            warnings.append("the file had no case that is new to the saved state")
        stopless = (engine for engine in engines if not engine.cases and not engine.has_waiting_cases)
        warnings += filter(None, map(self._seen.why_no_stop, stopless))
        warnings += filter(None, (self._seen.never_produces(engine.stream) for engine in engines))
        if not report.cases and not report.used and not warnings:
            warnings.append(why_nothing_is_used(self._counts))
        for warning in warnings:
            log.warning("%s", warning)

    def finish(self, *, goes_on: bool) -> None:
        """If the state goes on, stops wait for the next file. But a log of intervals has told their ends."""
        for oracle in map(self._oracle, self._streams.engines):
            if not goes_on or self._has_intervals:
                self._follow(oracle, oracle.engine.on_idle(0 if goes_on else math.inf))
                if not goes_on:
                    oracle.finish()
                self._answer(oracle, everything=not goes_on)

    def report(self, seconds: float) -> ReplayReport:
        report = self._report
        report.seconds, counts = seconds, self._counts
        for engine in self._streams.engines.values():
            counts.unused += _take_unused(engine, at_end=not self.warm_start)
        report.records, report.used, report.repeats = counts.records, counts.used, counts.repeats
        report.ignored, report.rejected = counts.ignored, counts.rejected
        if judged := report.cases - report.unlabelled:
            right = (count for (_, guess, truth), count in self._outcomes.items() if same_name(guess, truth))
            report.accuracy = sum(right) / judged
        report.measured = self._scores.mean
        engines = (engine for engine in self._streams.engines.values() if engine.cases)
        if statuses := [engine.status(history=False) for engine in engines]:
            report.estimate = pool([(status.cases, status.estimate) for status in statuses])
            report.comparison = _pool_comparisons([(s.cases, s.comparison) for s in statuses if s.comparison])
            report.saturated = all(status.saturated for status in statuses)
            report.starved_by = next(filter(None, (s.starved_by for s in statuses)), None)
            report.learner_failure = next(filter(None, (s.learner_failure for s in statuses)), None)
            suggested = self._scores.outcomes
            suggested.update(
                {key: n for key, n in self._outcomes.items() if key[0] not in self._seen.lead_states}
            )
            report.per_class = suggested.scores(statuses)
            report.cost = self._outcomes.cost(lambda stream: self._streams.engines[stream].settings)
        return report

    def restore(self, folder: Path) -> SavedStreams:
        folder.mkdir(parents=True, exist_ok=True)
        saved = read_state(folder) if (folder / FILE_NAME).exists() else {}
        for stream, records in saved.items():
            self._streams.restore(stream, records)
            if ORACLE_RECORD in records:
                self._oracle(stream).restore(decode(ORACLE_RECORD, records[ORACLE_RECORD]))
        return saved

    def save(self, folder: Path, saved: SavedStreams) -> None:
        for stream in self._streams.engines:
            oracle = {ORACLE_RECORD: encode(self._oracle(stream).snapshot())}
            saved[stream] = merged(saved.get(stream, {}), {**self._streams.save(stream), **oracle})
        write_state(folder / FILE_NAME, saved)

    def _observe(self, stream: str, events: list[Event]) -> Iterator[Sequence[Output] | RefusedError]:
        try:
            return self._oracle(stream).engine.observe(events)
        except RefusedError as refusal:
            return iter([refusal] * len(events))

    def _oracle(self, stream: str) -> RecordedOracle:
        if stream not in self._oracles:
            self._oracles[stream] = RecordedOracle(self._streams.engine(stream), self._delay, self._teaching)
            if self.warm_start:
                self._oracles[stream].engine.ask_only(self._oracles[stream].can_answer)
            if self.predict_only:
                self._oracles[stream].engine.predict_only()
        return self._oracles[stream]

    def _step(self, entry: Entry, results: Iterator[Sequence[Output] | RefusedError]) -> None:
        line, event, label = entry
        oracle = self._oracles.get(event.stream)
        if oracle and isinstance(event, StateEvent):
            # Before the engine takes the report, which may make its stop a case at once.
            oracle.stops.note(event, label, line, stop := _stop_id(oracle.engine, event))
            if stop:
                oracle.stops.lists_downtimes |= isinstance(entry, Interval) and entry.is_stop
                self._seen.lead_states[event.stream][event.state] += 1
        elif oracle:
            oracle.next_row = label
        if isinstance(result := next(results), RefusedError):
            if result.reason is Reason.NO_LEAD:
                raise StreamALError(f"line {line}: {result}")
            if type(entry) is not Implied:
                machine = f", machine {event.machine!r}" if isinstance(event, StateEvent) else ""
                self._reject(f"line {line}{machine}", str(result))
            return
        assert oracle
        if label is not None:
            self._seen.note_label(label)
        if not isinstance(event, StateEvent):
            oracle.know(oracle.engine.latest_id, label)
        self._follow(oracle, result)
        if oracle.owes_labels:
            self._answer(oracle)

    def _step_implied(self, entry: Entry, results: Iterator[Sequence[Output] | RefusedError]) -> None:
        """It is no record of the file, so it is not counted."""
        self._has_intervals = True
        self._counts.records -= 1
        if oracle := self._oracles.get(entry.event.stream):
            self._counts.unused += _take_unused(oracle.engine)
            self._step(entry, results)
            _take_unused(oracle.engine)

    def _follow(self, oracle: RecordedOracle, outputs: Sequence[Output]) -> None:
        for output in outputs:
            if isinstance(output, Prediction):
                if output.timestamp is None:
                    self._check_time_is_not_needed(oracle.engine)
                elif oracle.engine.settings.lead:
                    oracle.know_stop(output.id, output.timestamp.timestamp())
                self._score(output, truth := oracle.truth(output.id))
                if truth and output.stream in self._seen.lead_states:
                    self._scores.expect(output, truth)
                if oracle.volunteers(output, truth):
                    self._report.volunteered += 1
                    oracle.ask(output.id)
            elif isinstance(output, LabelRequest):
                self._report.requests += 1
                # A stop without a label stays unanswered. A row may never expire, so it gets "can't tell".
                if oracle.truth(output.id) is not None or output.stream not in self._seen.lead_states:
                    oracle.ask(output.id)
            elif isinstance(output, Verdict):
                self._scores.take(output)
                oracle.follow(output)
                if self._on_verdict:
                    self._on_verdict(output)
            elif isinstance(output, Notice):
                log.warning("%s", output.text)

    def _check_time_is_not_needed(self, engine: Engine) -> None:
        if (self._delay.in_seconds or engine.settings.shift.ends) and engine.time is None:
            raise StreamALError("the rows have no timestamp: count --label-delay and --shift in cases")

    def _score(self, prediction: Prediction, truth: str | None) -> None:
        self._report.cases += 1
        if truth is None:
            self._report.unlabelled += 1
        else:
            self._outcomes[prediction.stream, prediction.label, truth] += 1
        if self._on_prediction:
            self._on_prediction(prediction, truth)

    def _answer(self, oracle: RecordedOracle, *, everything: bool = False) -> None:
        for label in oracle.due(everything=everything):
            self._report.labels += self._send(oracle, label) and label.label is not None
        for label in oracle.amendments():
            self._send(oracle, label)

    def _send(self, oracle: RecordedOracle, label: Label) -> bool:
        """Returns whether the engine took the label."""
        try:
            self._follow(oracle, oracle.engine.label(label))
        except RefusedError as refusal:
            self._reject(f"the label of case {label.id}", str(refusal))
            return False
        return True

    def _reject(self, place: str, reason: str) -> None:
        self._counts.rejected += 1
        if self._counts.rejected <= NAMED_REJECTIONS:
            log.warning("%s: %s", place, reason)
        elif self._counts.rejected == NAMED_REJECTIONS + 1:
            log.warning("further rejected rows are only counted")


def _pool_comparisons(lines: list[tuple[int, Comparison]]) -> Comparison | None:
    if not lines:
        return None
    names = [figure.name for figure in fields(Comparison)]
    return Comparison(**{name: pool([(n, getattr(its, name)) for n, its in lines]) for name in names})


def _machines(engine: Engine) -> list[str]:
    """Those that have reported."""
    return list(line.source.silences()) if (line := as_line(engine.model)) else []


def _take_unused(engine: Engine, *, at_end: bool = False) -> Counter[IgnoreReason]:
    return line.take_unused(at_end=at_end) if (line := as_line(engine.model)) else Counter()


def _stop_id(engine: Engine, event: StateEvent) -> str | None:
    return line.source.case_id(event) if (line := as_line(engine.model)) else None
