"""One stream: events and labels in; predictions, requests, verdicts and notices out."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.accuracy_history import PendingMilestone
from stream_al.engine.case import Case
from stream_al.engine.intake import MOST_AHEAD
from stream_al.engine.model import Guess
from stream_al.engine.new_case import CaseEnd, NewCase
from stream_al.engine.requester import Answerable
from stream_al.engine.settings_warnings import (
    EVENTS_BEFORE_CHECK,
    EVENTS_BETWEEN_CHECKS,
    budget_warnings,
    learner_warnings,
    running_warnings,
)
from stream_al.engine.state import EngineState
from stream_al.engine.storage.records import Changes
from stream_al.errors import IgnoreReason, Reason, RefusedError
from stream_al.learners import Learner
from stream_al.lines.lost_minutes import lost_minutes
from stream_al.messages import (
    Event,
    Label,
    Notice,
    Output,
    Prediction,
    StateEvent,
    Status,
    Verdict,
    moment,
)
from stream_al.rows.source import row_case, row_context

Input = Event | NewCase | CaseEnd  # A study reads a file's cases once, and gives them to many engines.


class Engine:
    """The same inputs in the same order give the same messages, in any batches and across a restore.

    Notices are for the log, and a restored engine may repeat them.
    """

    def __init__(
        self,
        stream: str,
        settings: StreamSettings,
        *,
        learner: Learner | None = None,
        explain: bool = True,
        persistent: bool = True,
    ) -> None:
        """`learner` takes the place of the one that the settings name.

        `explain` fills requests with what a person needs in order to answer; a replay can do without.
        An engine that is not `persistent` cannot be saved, and so need not hold what waits to be stored.
        """
        self.stream, self.settings = stream, settings
        self._explain = explain
        self._state = state = EngineState(stream, settings, learner, self._warn, persistent=persistent)
        self._notices: list[Notice] = []  # They leave with the next outputs.
        self._checked = False
        self._warned: set[str] = set()
        self._events = 0
        self._warn(*learner_warnings(settings, state.model.learner, state.requester.coin))

    # What a driver does.

    def observe(self, inputs: Sequence[Input]) -> Iterator[Sequence[Output] | RefusedError]:
        """Yields one result for each input. A label may be given between any two."""
        index = 0
        while index < len(inputs):
            try:
                if isinstance(first := inputs[index], StateEvent):
                    yield self._result(self._observe_state(first))
                    index += 1
                    continue
                if isinstance(first, CaseEnd) or (isinstance(first, NewCase) and first.suspects):
                    yield self._result(self._take_from_line([first]))
                    index += 1
                    continue
                cases = _leading_cases(inputs[index : index + MOST_AHEAD])
                for new, case, guess in self._state.intake.take(next(cases), cases):
                    now = None if case.time is None else self._state.clock.follow(case.time)
                    yield self._result(self._decide(new, case, guess, now))
                    index += 1
            except RefusedError as refusal:
                yield refusal
                index += 1

    def on_idle(self, seconds: float = math.inf) -> Sequence[Output]:
        """No event has come for this long, or ever will: decide waiting stops, and end a finished shift."""
        outputs = self._take_from_line(self._state.line.flush())
        if (time := self._state.clock.time or 0) + seconds >= self._state.requester.due:
            outputs += self._settle(time if seconds == math.inf else self._state.requester.due)
        if (shift := self._state.requester.shift) and seconds >= self._until_shift_ends:
            now = self._state.clock.time if shift.ends == math.inf else shift.ends
            outputs += self._end_shift(now, last=seconds == math.inf)
        return [*outputs, *self._take_notices()]

    def label(self, label: Label, partition: int | None = None) -> Sequence[Output]:
        """Learn a label at once. One that says nothing new gives no output. Raises RefusedError."""
        case = self._state.store.by_id.get(label.id)
        if case is None:
            raise RefusedError(Reason.UNKNOWN_CASE, f"the stream has no recent or asked case {label.id!r}")
        request, trained = case.request, case.trained
        is_new = self._state.labels.take(case, label, partition)
        if case.request != request:
            self._state.requester.note_answer(case)
        self._state.note_change()
        if self._state.history.is_due(labels := self._state.labels.count):
            estimate = self._state.requester.estimate.accuracy.recent_for_later()
            self._state.history.add(PendingMilestone(self.time, self.cases, labels, estimate))
        if not is_new:
            return []
        changed = case.trained != trained and any(each and each.trusted for each in (trained, case.trained))
        revised = self._state.model.revise(case, trained) if changed and case.suspects else []
        return list(
            map(self._state.messages.verdict, [case, *(each for each in revised if each is not case)])
        )

    def rename(self, old: str, new: str) -> list[Output]:
        """Rename a class, or merge it into another, with its labels. Raises RefusedError."""
        estimate, store = self._state.requester.estimate, self._state.store
        answers = [(case, case.human.label) for case in store.kept.values() if case.request and case.human]
        self._state.model.classes.check_rename(old, new)
        for case, label in answers:  # A prediction that was only misspelt was right.
            estimate.retract(case, label)
        changed = self._state.model.rename(old, new)
        duplicates = self._state.model.classes.duplicates()
        estimate.merge_classes(duplicates)
        for case, label in answers:
            estimate.answer(case, duplicates.get(label, label))
        self._state.note_change()
        return list(map(self._state.messages.verdict, sorted(changed, key=lambda case: case.number)))

    def take_back(self, archive_names: Sequence[str]) -> list[Output]:
        """Remove people's labels, given by their names in the archive. One corrected meanwhile stays."""
        outputs: list[Output] = []
        for name in archive_names:
            self._state.archive.pop(name, None)
            case = self._state.store.by_id.get(name.split("/", 2)[-1])
            if case and name in self._state.messages.archive([case]):
                outputs += self.label(Label(stream=self.stream, id=case.id, label=None))
        return outputs

    def freeze(self, frozen: bool) -> None:
        """A frozen stream predicts, but neither asks nor learns. Labels wait until it is unfrozen."""
        self._state.model.frozen = frozen
        self._state.labels.train_all()
        self._state.note_change()

    def ask_only(self, answerable: Answerable) -> None:
        """For a history that lacks some answers: those cases are not asked about, and spend no budget."""
        self._state.requester.answerable = answerable

    def take_unused(self, *, at_end: bool = False) -> Counter[IgnoreReason]:
        """How many machine states changed nothing since the last call, and why."""
        if at_end:
            self._state.line.count_untrusted()
        unused = self._state.line.unused
        counts, unused.counts = unused.counts, Counter()
        return counts

    def check_settings(self) -> list[Notice]:
        """The notices not yet given, with one for each setting that does not fit the events so far."""
        if self._events and not self._checked:
            self._checked = True
            self._warn(*self._state.line.settings_warnings())
            self._warn(*budget_warnings(self.settings, timed=self._state.clock.time is not None))
        self._check_running()
        return self._take_notices()

    # What a driver asks. None of this changes the engine.

    def predict(self, cases: Sequence[NewCase]) -> list[Prediction]:
        """What each case would be predicted as, if it came next."""
        guesses = self._state.intake.preview(list(cases)) if cases else []
        return list(map(self._state.messages.preview, cases, guesses))

    def status(self, *, history: bool = True) -> Status:
        """The `history` of the accuracy takes time to work out, so a caller may do without it."""
        requester = self._state.requester
        return Status(
            stream=self.stream,
            timestamp=self.time,
            cases=self.cases,
            requests=requester.requests,
            labels=self._state.labels.count,
            open_requests=len(self._state.store.open),
            classes=self._state.model.class_names(),
            classes_fixed=bool(self._state.model.classes.allowed),
            budget_use=requester.coin.budget.use(),
            drift=self._state.model.drift,
            frozen=self._state.model.frozen,
            doubted=self._state.messages.doubted_labels(),
            places=self._state.model.places(self._state.line.places()),
            renamed=dict(self._state.model.classes.renamed),
            history=self._state.history.milestones() if history else [],
            periods=self._state.periods.latest(),
            timezone=self.settings.timezone.key,
            roster=str(self.settings.named_shifts),
            starved_by=requester.coin.budget.starved_by(),
            learner_failure=self._state.model.learner.failure,
            **requester.estimate.figures(),
        )

    def verdicts(self) -> list[Verdict]:
        """Those of the cases that the stream still remembers, oldest first."""
        cases = sorted(self._state.store.by_id.values(), key=lambda case: case.number)
        return list(map(self._state.messages.verdict, cases))

    def lost_minutes(self) -> dict[tuple[str, str], float]:
        """By place and reason, over the last 24 hours of a line's time."""
        if (now := self._state.line.time) is None:
            return {}
        return lost_minutes(map(self._state.messages.verdict, reversed(self._state.store.recent.items)), now)

    @property
    def since(self) -> float:
        """The earliest event time that the stream has told of, as far as it remembers."""
        times = [self._state.periods.first, *(case.time for case in self._state.store.by_id.values())]
        return min((time for time in times if time is not None), default=math.inf)

    @property
    def cases(self) -> int:
        return self._state.store.recent.end

    @property
    def time(self) -> datetime | None:
        """The stream's own time, as its events tell it."""
        return None if self._state.clock.time is None else moment(self._state.clock.time)

    @property
    def end_time(self) -> datetime | None:
        """The stream's time if no event follows: a line then trusts its last report."""
        last = self._state.line.last_report
        return self.time if last is None else moment(last)

    @property
    def has_waiting_cases(self) -> bool:
        """Whether `on_idle` would give out a case, or the end of one."""
        return self._state.line.waiting

    @property
    def idle_timeout(self) -> float:
        """The seconds without an event after which `on_idle` has something to do."""
        if self._state.line.waiting:
            return self._state.line.idle_timeout
        return min(self._until_shift_ends, self._state.requester.due - (self._state.clock.time or 0))

    @property
    def _until_shift_ends(self) -> float:
        if self._state.requester.shift and self._state.clock.time is not None:
            return self._state.requester.shift_ends - self._state.clock.time
        return math.inf

    def silences(self) -> dict[str, float]:
        """For each machine that has reported, the seconds of the stream's time since it last did."""
        return self._state.line.silences()

    def knows(self, case_id: str) -> bool:
        """Whether this case can take a label."""
        return case_id in self._state.store.by_id

    def may_ask(self, case_id: str) -> bool:
        """Whether a request about this case could still come: it is yet to come, or its question waits."""
        case, shift = self._state.store.by_id.get(case_id), self._state.requester.shift
        if case is None or case is self._state.requester.undecided:
            return True
        return shift is not None and case.number >= shift.first

    def case_id(self, event: Event) -> str | None:
        """The id of the case made from the event just observed. A label in that row belongs to it."""
        return (
            self._state.line.case_id(event)
            if isinstance(event, StateEvent)
            else self._state.store.recent.items[-1].id
        )

    # Saved state.

    def changes(self) -> Changes:
        """What to store since the last call, so that `restore` can go on from here."""
        return self._state.changes()

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        """Make a new engine go on where the saved one was. Raises StateError."""
        self._state.restore(snapshots)

    def take_over(self, old: "Engine") -> list[Output]:
        """Replace a live engine, after a reset or an import."""
        return self._state.take_over(old._state)  # noqa: SLF001

    # From an event to its outputs.

    def _observe_state(self, event: StateEvent) -> Sequence[Output]:
        news = self._state.line.observe(event)
        self._state.periods.follow(event)
        now = self._state.clock.time = self._state.line.time
        shift = self._state.requester.shift
        due = self._state.requester.due
        if not news and not shift and (now or 0) < self._state.store.next_expiry and (now or 0) < due:
            return ()  # Most reports end here.
        outputs = self._take_from_line(news)
        if now is not None and now >= self._state.requester.due:
            outputs += self._settle(now)
        if now is not None and now >= self._state.requester.shift_ends and not self._state.line.waiting:
            outputs += self._end_shift(now)
        return outputs + self._state.requester.expire(now)

    def _take_from_line(self, news: Sequence[NewCase | CaseEnd]) -> list[Output]:
        outputs: list[Output] = []
        for item in news:
            known = self._state.store.by_id.get(item.id or "")
            if isinstance(item, NewCase) and not known:
                waiting = self._state.requester.undecided
                is_late = waiting and (item.time or 0) < (waiting.time or 0)  # It does not end that stop.
                outputs += self._settle(self._state.line.time if is_late else item.time)
                outputs += self._decide_stop(item)
            elif isinstance(item, CaseEnd) and known:
                known.duration = item.duration
                self._state.model.stops.split(known, item.phases)
                self._state.store.touch(known)
                self._state.note_change()
                if known is self._state.requester.undecided:
                    outputs += self._settle((known.time or 0) + item.duration)
                else:
                    outputs.append(self._state.messages.verdict(known))
        return outputs

    def _settle(self, now: float | None) -> list[Output]:
        """Decide about the stop whose question waits, if there is one."""
        if (case := self._state.requester.undecided) is None:
            return []
        request = self._state.requester.settle(now)
        outputs = [*request, self._state.messages.verdict(case), *self._state.requester.end_full_shift(now)]
        self._state.note_change()
        return outputs

    def _decide_stop(self, stop: NewCase) -> list[Output]:
        try:
            _, case, guess = next(self._state.intake.take(stop))
        except RefusedError as refusal:  # No single record is at fault, so there is none to refuse.
            self._warn(f"the stop {stop.id} is left out: {refusal}")
            return []
        case.periods = self._state.periods.take(stop.time or 0)
        outputs = self._decide(stop, case, guess, min(stop.time or 0, self._state.line.time or math.inf))
        for output in outputs if self._explain and stop.evidence else ():
            if isinstance(output, Prediction) and not output.asked and stop.evidence:
                output.context = stop.evidence.context()
        return outputs

    def _decide(self, new: NewCase, case: Case, guess: Guess, now: float | None) -> list[Output]:
        outputs = self._state.requester.expire(now)
        if now is not None and (shift := self._state.requester.shift) and now >= shift.ends:
            outputs += self._end_shift(now)
        context = (
            (new.evidence.context if new.evidence else partial(row_context, new))
            if self._explain
            else _no_context
        )
        outputs += self._state.requester.decide(case, guess, now, context)
        self._state.note_change()
        return outputs

    def _end_shift(self, now: float | None, *, last: bool = False) -> list[Output]:
        outputs = self._state.requester.end_shift(now, last=last)
        self._state.note_change()
        return outputs

    def _result(self, outputs: Sequence[Output]) -> Sequence[Output]:
        self._events += 1
        if not self._events % EVENTS_BETWEEN_CHECKS:
            self._check_running()
        if self._events == EVENTS_BEFORE_CHECK:
            return [*outputs, *self.check_settings()]
        return [*outputs, *self._take_notices()] if self._notices else outputs

    def _check_running(self) -> None:
        warnings = running_warnings(self.settings, self._state.model, self._state.requester.coin)
        self._warn(*(text for kind, text in warnings.items() if kind not in self._warned))
        self._warned.update(warnings)

    def _warn(self, *texts: str) -> None:
        self._notices += (Notice(stream=self.stream, text=text) for text in texts)

    def _take_notices(self) -> list[Notice]:
        notices, self._notices = self._notices, []
        return notices


def _leading_cases(inputs: Sequence[Input]) -> Iterator[NewCase]:
    """The rows up to the first input of a line. They are known ahead, so they can be scored together."""
    for item in inputs:
        if isinstance(item, StateEvent | CaseEnd) or (isinstance(item, NewCase) and item.suspects):
            return
        yield item if isinstance(item, NewCase) else row_case(item)


def _no_context() -> None:
    return None
