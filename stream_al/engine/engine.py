"""One stream: events and labels in; predictions, requests and verdicts out."""

import math
from collections.abc import Iterator, Mapping, Sequence

from stream_al.arrays import Snapshot
from stream_al.cases.line import Line, Restart, Stop
from stream_al.config import StreamSettings
from stream_al.engine.accuracy_history import AccuracyHistory
from stream_al.engine.case import Case
from stream_al.engine.case_store import CaseStore
from stream_al.engine.clock import RowClock
from stream_al.engine.intake import MOST_AHEAD, Intake
from stream_al.engine.label_handler import LabelHandler
from stream_al.engine.message_builder import MessageBuilder
from stream_al.engine.model import Guess, Model
from stream_al.engine.requester import Context, Requester
from stream_al.engine.settings_warnings import EVENTS_BEFORE_CHECK, settings_warnings
from stream_al.errors import Reason, RefusedError
from stream_al.messages import Event, Label, Milestone, Output, StateEvent, Status, moment
from stream_al.storage.records import Changes, StateError, section


class Engine:
    """The same inputs in the same order give the same outputs, in any batches and across a restore."""

    def __init__(self, stream: str, settings: StreamSettings, *, explain: bool = True) -> None:
        """`explain` fills requests with what a person needs in order to answer; a replay can do without."""
        self.stream, self.settings = stream, settings
        self.notices: list[str] = []  # For the driver to show, and to clear.
        self.store = CaseStore(settings.recent_cases)
        self.model = Model(settings, self.store)
        self.messages = MessageBuilder(stream, self.model, self.store, settings.recent_cases)
        self.intake = Intake(self.model, self.store, self.notices)
        self.requester = Requester(stream, settings, self.model, self.store, self.messages)
        self.coin, self.estimate = self.requester.coin, self.requester.estimate
        self.label_handler = LabelHandler(self.model, self.store, self.coin, self.estimate)
        self.line = Line(stream, settings)
        self.clock = RowClock()
        self._history = AccuracyHistory()
        self._explain = explain
        self._row_context: Context = dict if explain else lambda: None
        self._archive: Changes = {}
        self._cases_saved = self._checked = False
        self._events = 0
        if self.coin.weighted and not self.model.learner.takes_weights:
            self.notices.append(
                f"the learner {settings.learner} cannot take weights, so it trains without them; "
                "the accuracy estimate is still weighted"
            )

    @property
    def cases(self) -> int:
        return self.store.recent.end

    @property
    def idle_timeout(self) -> float:
        """The seconds of silence after which `hear_silence` has something to do."""
        if self.line.waiting:
            return self.line.idle_timeout
        if self.requester.shift and self.clock.time is not None:
            return self.requester.shift.ends - self.clock.time
        return math.inf

    def observe(self, events: Sequence[Event]) -> Iterator[Sequence[Output] | RefusedError]:
        """Yields one result for each event. A label may be given between any two."""
        if self._events >= EVENTS_BEFORE_CHECK:
            self.check_settings()
        self._events += len(events)
        index = 0
        while index < len(events):
            event = events[index]
            try:
                if isinstance(event, StateEvent):
                    yield self._observe_state(event)
                    index += 1
                    continue
                for case, guess in self.intake.rows(event, events[index + 1 : index + MOST_AHEAD]):
                    now = None if case.time is None else self.clock.follow(case.time)
                    yield self._decide(case, guess, now, self._row_context)
                    index += 1
            except RefusedError as refusal:
                yield refusal
                index += 1

    def check_settings(self) -> None:
        """Once, when enough has been seen: add a notice for each setting that does not fit the events."""
        if self._events and not self._checked:
            self._checked = True
            self.notices += settings_warnings(
                self.settings, self.line.machines, timed=self.clock.time is not None
            )

    def on_idle(self, seconds: float = math.inf) -> Sequence[Output]:
        """No event has come for this long, or ever will: close waiting stops, and a shift that is over."""
        outputs = self._follow_line(self.line.close())
        if (shift := self.requester.shift) and seconds >= self.idle_timeout:
            now = self.clock.time if shift.ends == math.inf else shift.ends
            outputs += self._end_shift(now, last=seconds == math.inf)
        return outputs

    def label(self, label: Label, channel: int | None = None) -> Sequence[Output]:
        """Learn a label at once. One that says nothing new gives no output. Raises RefusedError.

        On one channel, the order of arrival says which label is the later; across channels, their times do.
        """
        case = self.store.by_id.get(label.id)
        if case is None:
            raise RefusedError(Reason.UNKNOWN_CASE, f"the stream has no recent or asked case {label.id!r}")
        request = case.request
        news = self.label_handler.take(case, label, channel)
        if case.request != request:
            self.requester.note_answer(case)
        self._note_change()
        return [self.messages.verdict(case)] if news else []

    def freeze(self, frozen: bool) -> None:
        """A frozen stream predicts, but neither asks nor learns."""
        self.requester.frozen = frozen
        self.label_handler.freeze(frozen)
        self._note_change()

    def status(self) -> Status:
        classes, labels = self.model.classes, self.label_handler.labels
        in_use = {classes.names[label] for label in self.model.taught_classes()}
        now = None if self.clock.time is None else moment(self.clock.time)
        recent = self.estimate.recent()
        self._history.note(Milestone(timestamp=now, cases=self.cases, labels=labels, estimate=recent))
        return Status(
            stream=self.stream,
            timestamp=now,
            cases=self.cases,
            requests=self.requester.requests,
            labels=labels,
            open_requests=len(self.store.open),
            classes=list(classes.allowed.values()) or [name for name in classes.names if name in in_use],
            classes_fixed=bool(classes.allowed),
            estimate=self.estimate.overall(),
            recent_estimate=recent,
            effective_sample_size=self.estimate.effective_sample_size,
            budget_use=self.coin.budget.use(),
            drift=self.model.drift,
            saturated=self.estimate.saturated,
            frozen=self.label_handler.frozen,
            doubted=self.messages.doubted_labels(),
            history=list(self._history.milestones),
        )

    def changes(self) -> Changes:
        """What to store since the last call, so that `restore` can go on from here."""
        changes: Changes = {"clock": {"time": self.clock.time, "jumping": self.clock.jumping}}
        changes |= {f"line/{name}": part for name, part in self.line.snapshot().items()}
        if not self._cases_saved:
            changes["engine"] = {
                "cases": self.cases,
                "first_recent": self.store.recent.first,
                "tidy_at": self.store.tidy_at,
                "earlier_cases": self.intake.earlier_cases,
                "asking": self.requester.snapshot(),
                "teacher": self.label_handler.snapshot(),
                "drift": self.model.monitor.snapshot(),
            }
            changes |= self.model.changes()
        changes |= self.store.changes() | self._history.changes() | self._archive
        self._archive, self._cases_saved = {}, True
        return changes

    def discard_changes(self) -> None:
        """For a driver that never saves: what waits to be stored would grow with every label."""
        self._archive.clear()
        self.store.discard_changes()

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        """Make a new engine go on where the saved one was."""
        try:
            saved = snapshots["engine"]
            self.intake.earlier_cases = saved["earlier_cases"]
            self.store.restore(snapshots, saved["first_recent"], saved["tidy_at"])
            self.model.restore(snapshots)
            self.model.monitor.restore(saved["drift"])
            self.requester.restore(saved["asking"])
            self.label_handler.restore(saved["teacher"])
            self.requester.frozen = self.label_handler.frozen
            self._history.restore(snapshots)
            self.clock = RowClock(snapshots["clock"]["time"], snapshots["clock"]["jumping"])
            self.line.restore(section(snapshots, "line/"))
        except (LookupError, TypeError, ValueError) as error:
            raise StateError(f"the saved state of {self.stream!r} is damaged: {error!r}") from error

    def _observe_state(self, event: StateEvent) -> Sequence[Output]:
        if not self.settings.lead:
            raise RefusedError(Reason.NO_LEAD, "machine states need --lead, the machine whose stops count")
        news = self.line.observe(event)
        now = self.clock.time = self.line.time
        if not news and not self.requester.shift and (now or 0) < self.store.next_expiry:
            return ()  # Most reports end here.
        outputs = self._follow_line(news)
        if (
            now is not None
            and (shift := self.requester.shift)
            and now >= shift.ends
            and not self.line.waiting
        ):
            outputs += self._end_shift(now)
        return outputs + self.requester.expire(now)

    def _follow_line(self, news: Sequence[Stop | Restart]) -> list[Output]:
        outputs: list[Output] = []
        for item in news:
            known = self.store.by_id.get(item.id)
            if isinstance(item, Stop) and not known:
                outputs += self._decide_stop(item)
            elif isinstance(item, Restart) and known:
                known.duration = item.duration
                self.store.touch(known)
                outputs.append(self.messages.verdict(known))
        return outputs

    def _decide_stop(self, stop: Stop) -> list[Output]:
        try:
            case, guess = self.intake.stop(stop, self.settings.machines, self.line.machines)
        except RefusedError as refusal:  # No one record is at fault, so there is none to refuse.
            self.notices.append(f"the stop {stop.id} is left out: {refusal}")
            return []
        now = min(stop.timestamp.timestamp(), self.line.time or math.inf)
        return self._decide(case, guess, now, stop.context if self._explain else lambda: None)

    def _decide(self, case: Case, guess: Guess, now: float | None, context: Context) -> list[Output]:
        outputs = self.requester.expire(now)
        if now is not None and (shift := self.requester.shift) and now >= shift.ends:
            outputs += self._end_shift(now)
        outputs += self.requester.decide(case, guess, now, context)
        self._note_change()
        return outputs

    def _end_shift(self, now: float | None, *, last: bool = False) -> list[Output]:
        outputs = self.requester.end_shift(now, last=last)
        self._note_change()
        return outputs

    def _note_change(self) -> None:
        self._cases_saved = False
        if self.store.full:
            self._archive |= self.messages.archive(self.store.retire(self.model.needed()))
