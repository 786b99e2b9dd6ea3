"""A production line: each stop of the lead is one case."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.case import NO_FEATURES, Case, NewCase, TrainingLabel
from stream_al.engine.intake import Intake
from stream_al.engine.model import Arrival, Cutoff, Ending, Input, Model, News, Warn
from stream_al.engine.predictor import Guess
from stream_al.engine.storage.records import section
from stream_al.errors import IgnoreReason, RefusedError
from stream_al.interning import interned
from stream_al.learners import Learner
from stream_al.learners.base import NO_HINT
from stream_al.learners.columns import stack
from stream_al.lines.causes.model import ORDINARY
from stream_al.lines.evaluation import StopEvaluation
from stream_al.lines.last_day import WINDOW, LastDay
from stream_al.lines.message_builder import StopMessages
from stream_al.lines.new_stop import NewStop, StopEnd
from stream_al.lines.parts import split
from stream_al.lines.predictor import StopPredictor
from stream_al.lines.source import LineSource
from stream_al.lines.stop import Stop, as_stop
from stream_al.messages import Prediction, StateEvent, moment
from stream_al.names import spelling


class LineModel:
    def __init__(self, stream: str, settings: StreamSettings, learner: Learner | None, warn: Warn) -> None:
        self.source = LineSource(stream, settings, warn)
        self.predictor = StopPredictor(settings, learner)
        self.messages = StopMessages(stream, self.predictor, settings.timezone)
        self.evaluation = StopEvaluation(self.predictor)
        self._intake = Intake(self.predictor, warn)
        self._store, self._settings, self._warn = self.predictor.stop_store, settings, warn
        self._last_day = LastDay(settings, self.predictor.classes, self.messages.verdict)
        self._places: tuple[str, ...] = ()  # Those of the latest stop.
        self._doubled_at = -math.inf  # When the running stop is twice as long as when it was last judged.

    @property
    def time(self) -> float | None:
        return self.source.time

    @property
    def is_blank(self) -> bool:
        return not (self._store.recent.end or self.source.silences() or "machine/0" in self.source.snapshot())

    @property
    def idle_timeout(self) -> float:
        return self.source.idle_timeout if self.source.waiting else math.inf

    @property
    def silence_timeout(self) -> float:
        return self.source.silence_timeout

    @staticmethod
    def takes(item: Input) -> bool:
        return isinstance(item, StateEvent | NewStop | StopEnd)

    def observe(self, inputs: Sequence[Input], first: int) -> Iterator[Iterable[News]]:
        for index in range(first, len(inputs)):
            if isinstance(item := inputs[index], StateEvent):
                stops = self.source.observe(item)
                yield self._news(stops) if stops or (self.source.time or 0) >= self._doubled_at else ()
            elif isinstance(item, NewStop | StopEnd):
                yield self._news([item])
            else:
                return

    def flush(self, seconds: float, /) -> Iterable[News]:
        return self._news(self.source.flush(seconds))

    def predict(self, cases: Sequence[NewCase]) -> list[Prediction]:
        return [self.messages.preview(case, self._preview(case)) for case in cases]

    def revise(self, case: Case, former: TrainingLabel | None) -> list[Case]:
        return [
            *self.predictor.revise(as_stop(case), [each.label for each in (former, case.trained) if each])
        ]

    def rename(self, old: str, new: str, *, undo: bool) -> None:
        self.source.rename(old, " ".join(spelling(new).split()), undo=undo)

    def status(self) -> dict[str, Any]:
        places = self.predictor.places(known) if (known := self.source.places()) else {}
        settings = self._settings
        return self.source.status() | {
            "places": places,
            "schedule": list(settings.schedule),
            "breaks": list(settings.breaks),
            "planned_reasons": list(settings.planned_reasons),
            "categories": {name: list(reasons) for name, reasons in settings.categories.items()},
        }

    def warnings(self) -> list[str]:
        return self.source.settings_warnings()

    def snapshot(self) -> dict[str, Snapshot]:
        parts = self.source.snapshot().items()
        line = {name if name == "periods" else f"line/{name}": part for name, part in parts}
        return line | self._last_day.snapshot()

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        if parts := section(snapshots, "line/"):
            self.source.restore(parts | {"periods": snapshots.get("periods", {})})
        self._last_day.restore(snapshots)

    def take_over(self, live: Model) -> None:
        if isinstance(live, LineModel) and live.time is not None:
            self.restore(live.snapshot())  # The live stream knows better what the machines are doing now.
        else:
            self.source.interrupt()

    # What drivers ask of a line.

    @property
    def since(self) -> float | None:
        """Where the lead's first period began."""
        return self.source.since

    @property
    def end_time(self) -> datetime | None:
        """The line's time if no event follows: it then trusts its last report."""
        last = self.source.last_report
        return None if last is None else moment(last)

    def last_day(self) -> tuple[dict[tuple[str, str], float], float | None]:
        """The lost minutes by place and reason, and the availability, over the line's last 24 hours."""
        recent, taught = self._store.recent.items, self.predictor.taught_classes()
        return self._last_day.figures(recent, self.source.latest_spans(), self.time or 0, taught)

    def take_unused(self, *, at_end: bool = False) -> Counter[IgnoreReason]:
        """How many machine states changed nothing since the last call, and why."""
        if at_end:
            self.source.count_untrusted()
        counts, self.source.unused.counts = self.source.unused.counts, Counter()
        return counts

    def stop_from(self, case_id: str, number: int, saved: Snapshot) -> Stop:
        """One that this line has not seen, from its `evidence_snapshot`."""
        stop = Stop(case_id, number, saved["start"], duration=saved.get("seconds"))
        stop.restore_evidence(saved)
        stop.features = self._intake.encode(self.predictor.features(stop.all_evidence()[0]))
        return stop

    def _news(self, stops: Sequence[NewStop | StopEnd]) -> Iterator[News]:
        for item in stops:
            known = self._store.by_id.get(item.id or "")
            if isinstance(item, NewStop) and not known:
                yield from self._begin(item)
            elif isinstance(item, StopEnd) and known:
                yield from self._correct(known, item)
        yield from self._judge_running()

    def _judge_running(self) -> Iterator[News]:
        """A stop that goes on for days is no ordinary fault, and must not be booked as one meanwhile."""
        self._doubled_at, latest = math.inf, self._store.recent.items
        if not latest or (stop := latest[-1]).duration is not None or stop.withdrawn:
            return
        before, start = stop.lasted, stop.time or 0
        while (self.time or 0) >= (doubled_at := start + 2 * (stop.lasted or ORDINARY)):
            stop.lasted = doubled_at - start
        self._doubled_at = doubled_at
        if stop.lasted != before:
            self._store.touch(stop)
            judged = stop.likeliest, stop.support
            self.predictor.judge(stop)
            if judged != (stop.likeliest, stop.support):
                yield Ending(stop)

    def _correct(self, stop: Stop, end: StopEnd) -> Iterator[News]:
        before = stop.time, stop.duration, stop.pauses, stop.periods, stop.withdrawn
        stop.time = stop.time if end.start is None else end.start
        stop.duration, stop.pauses, stop.withdrawn = (
            end.duration,
            [*end.pauses] or None,
            end.withdrawn or None,
        )
        stop.periods = stop.periods if end.periods is None else end.periods or None
        if end.examined:
            self._meet(end.examined)
            self._take_evidence(stop, end.examined)
        if end.examined or before != (stop.time, stop.duration, stop.pauses, stop.periods, stop.withdrawn):
            # If only the periods before it have changed, the news holds nothing else of the stop.
            is_new = end.examined or end.course or stop.duration != before[1]
            yield Ending(stop, end.withdrawn, self._judge_again(stop, end) if is_new else None)

    def _begin(self, new: NewStop) -> Iterator[News]:
        start, latest = new.time or 0, self._store.recent.items
        is_late = latest and start < (latest[-1].time or 0)  # It does not end that stop.
        yield Cutoff(self.time if is_late else start)
        try:
            stop, guess = self._judge(new)
        except RefusedError as refusal:  # No single record is at fault, so there is none to refuse.
            self._warn(f"the stop {new.id} is left out: {refusal}")
            self.source.disown(start)
            return
        stop.periods, stop.pauses = new.periods or None, [*new.pauses] or None
        if len(latest) >= self._settings.recent_cases and (latest[0].time or 0) > start - WINDOW:
            self._last_day.let_go(latest, start)
        yield Arrival(
            stop, guess, min(start, self.time or math.inf), new.context.context if new.context else dict
        )

    def _judge(self, new: NewStop) -> tuple[Stop, Guess]:
        predictor, classes, evidence = self.predictor, self.predictor.classes, new.evidence
        stop_id, vector = (
            self._intake.case_id(new),
            self._intake.encode(predictor.features(evidence, new.features)),
        )
        self._meet(new)
        hint = predictor.hint(new.prior, classes.add_if_possible)
        vector = vector if predictor.trains_learner else NO_FEATURES
        stop = Stop(stop_id, self._store.recent.end, new.time, vector, hint, duration=new.duration)
        self._take_evidence(stop, new)
        predictor.judge_at_start(stop)
        return stop, predictor.guess(stop.likeliest)

    def _meet(self, new: NewStop) -> None:
        if (places := new.evidence.places) != self._places:
            self._places = places
            self.predictor.training.meet(places)
            for place in (*new.prior.listed, *places):
                self.predictor.classes.add_if_possible(place)

    def _take_evidence(self, stop: Stop, new: NewStop) -> None:
        stop.evidence, stop.parts = new.evidence, split(new.evidence, new.phases)
        unlabelled = self.predictor.training.model.without_labels(new.evidence)
        stop.baseline = self.predictor.classes.spelled(max(unlabelled, key=unlabelled.__getitem__))
        if new.context and new.context.chain is not None:
            stop.chain = interned(tuple(new.context.chain))

    def _judge_again(self, stop: Stop, end: StopEnd) -> Guess | None:
        """With all that is known at its end."""
        if not stop.evidence:
            return None
        predictor = self.predictor
        stop.evidence = stop.evidence.ended(stop.duration, end.course)
        stop.parts = split(stop.evidence, end.phases)
        predictor.training.meet(place for each in stop.all_evidence()[1:] for place in each.places)
        if predictor.trains_learner and not stop.trained:
            stop.features = predictor.columns.encode_known(predictor.features(stop.evidence))
        if stop.trained:  # The model must have its new evidence, as a restored one would.
            predictor.training.update(anew=True)
        (predictor.judge if end.examined else predictor.judge_at_end)(stop)
        if stop.trained:
            predictor.training.note_end(stop)
        return predictor.guess(stop.likeliest)

    def _preview(self, case: NewCase) -> Guess:
        predictor = self.predictor
        if not isinstance(case, NewStop) or not set(case.evidence.places) <= set(predictor.training.places):
            return predictor.guess_each(stack([predictor.columns.encode_known(case.features)]), [NO_HINT])[0]
        features = predictor.columns.encode_known(predictor.features(case.evidence, case.features))
        hint = predictor.hint(case.prior, predictor.classes.find)
        stop = Stop("", self._store.recent.end, case.time, features, hint, evidence=case.evidence)
        return predictor.preview(stop)


def as_line(model: Model) -> LineModel | None:
    return model if isinstance(model, LineModel) else None
