"""One stream: events and labels in; predictions, requests, verdicts and notices out."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.accuracy_history import PendingMilestone
from stream_al.engine.case import Case, NewCase
from stream_al.engine.label_handler import check_parts
from stream_al.engine.model import Arrival, Cutoff, Input, Model, News
from stream_al.engine.past_cases import Fetch
from stream_al.engine.requester import Answerable
from stream_al.engine.settings_warnings import (
    EVENTS_BEFORE_CHECK,
    EVENTS_BETWEEN_CHECKS,
    budget_warnings,
    learner_warnings,
    running_warnings,
)
from stream_al.engine.state import EngineState
from stream_al.engine.storage.records import Changes, StateError
from stream_al.errors import Reason, RefusedError
from stream_al.learners import Learner
from stream_al.messages import (
    DoubtedLabel,
    Label,
    Notice,
    Output,
    Prediction,
    Status,
    Verdict,
    moment,
)

# Names the kind of model for the first input, for saved records, or for a stream that has neither yet.
ChooseModel = Callable[[StreamSettings, Input | Mapping[str, Snapshot] | None], type[Model]]


class Engine:
    """The same inputs in the same order give the same messages, in any batches and across a restore.

    Notices are for the log, and a restored engine may repeat them.
    """

    def __init__(
        self,
        stream: str,
        settings: StreamSettings,
        choose_model: ChooseModel,
        *,
        learner: Learner | None = None,
        explain: bool = True,
        persistent: bool = True,
        fetch: Fetch | None = None,
    ) -> None:
        """`learner` takes the place of the one that the settings name.

        `explain` fills requests with what a person needs in order to answer; a replay can do without.
        An engine that is not `persistent` cannot be saved, and so need not hold what waits to be stored.
        With `fetch`, which reads a saved record back, it need not hold its old stops.
        """
        self.stream, self.settings = stream, settings
        self._choose_model, self._learner = choose_model, learner
        self._explain, self._persistent, self._fetch = explain, persistent, fetch
        self._state = state = self._start(None)
        self._notices: list[Notice] = []  # They leave with the next outputs.
        self._checked, self._monitored = False, True
        self._warned: set[str] = set()
        self._events = 0
        self._warn(*learner_warnings(settings, state.predictor.learner, state.requester.coin))

    # What a driver does.

    def observe(self, inputs: Sequence[Input]) -> Iterator[Sequence[Output] | RefusedError]:
        """Yields one result for each input. A label may be given between any two."""
        index = 0
        while index < len(inputs):
            try:
                if not self.model.takes(inputs[index]):
                    self._change_kind(inputs[index])
                for news in self.model.observe(inputs, index):
                    outputs = self._advance(self._take(news) if news else [])
                    self._events += 1
                    if not self._events % EVENTS_BETWEEN_CHECKS:
                        self._check_running()
                    if self._notices or self._events == EVENTS_BEFORE_CHECK:
                        is_due = self._events == EVENTS_BEFORE_CHECK
                        outputs += self.check_settings() if is_due else self._take_notices()
                    yield outputs
                    index += 1
            except RefusedError as refusal:
                yield refusal
                index += 1

    def on_idle(self, seconds: float = math.inf) -> Sequence[Output]:
        """No event has come for this long, or ever will: decide what waits, and end a finished shift."""
        outputs = self._take(self.model.flush(seconds))
        if (time := self.model.time or 0) + seconds >= self._state.requester.due:
            outputs += self._settle(time if seconds == math.inf else self._state.requester.due)
        if (shift := self._state.requester.shift) and seconds >= self._until_shift_ends:
            now = self.model.time if shift.ends == math.inf else shift.ends
            outputs += self._end_shift(now, last=seconds == math.inf)
        return [*outputs, *self._take_notices()]

    def label(self, label: Label, partition: int | None = None, *, strict: bool = False) -> Sequence[Output]:
        """Learn a label at once. One that says nothing new gives no output. Raises RefusedError."""
        self._state.recall(label.id)
        case = self._state.store.by_id.get(label.id)
        if case is None:
            raise RefusedError(Reason.UNKNOWN_CASE, f"the stream does not know the case {label.id!r}")
        if strict:
            check_parts(case, label)
        request, trained, parts, trust = case.request, case.trained, case.human_parts, case.trust
        is_new = self._state.labels.take(case, label, partition)
        if case.request != request:
            self._state.requester.note_answer(case)
        self._state.note_change()
        if self._monitored and self._state.history.is_due(labels := self._state.labels.count):
            estimate = self._state.requester.estimate.accuracy.recent_for_later()
            self._state.history.add(PendingMilestone(self.time, self.cases, labels, estimate))
        if not is_new:
            return []
        changed = case.trained != trained and any(each and each.trusted for each in (trained, case.trained))
        others = self._state.labels.rate_labellers() if changed and (self._monitored or case.lasts) else []
        if changed or (case.human_parts, case.trust) != (parts, trust):
            others += self.model.revise(case, trained)
        if changed:
            others += self._state.past.review()
        return list(
            map(self._state.messages.verdict, {each.number: each for each in (case, *others)}.values())
        )

    def rename(self, old: str, new: str, *, undo: bool = False) -> list[Output]:
        """Rename a class, or merge it into another, with its labels; or undo that. Raises RefusedError."""
        estimate, predictor = self._state.requester.estimate, self._state.predictor
        predictor.renames.check(old, new, undo=undo)
        for case_id in predictor.renames.latest_ids() if undo else ():
            self._state.recall(case_id)
        answered = [case for case in self._state.store.kept.values() if case.request]
        for case in answered:  # A prediction that was only misspelt was right.
            if case.unaided:
                estimate.retract(case, case.unaided.label)
        changed = {case.number: case for case in predictor.rename(old, new, undo=undo)}
        self.model.rename(old, new, undo=undo)
        for case in answered:
            if case.unaided:
                estimate.answer(case, case.unaided.label)
        self._state.note_change()
        return [self._state.messages.verdict(changed[number]) for number in sorted(changed)]

    def take_back(self, archive_names: Sequence[str]) -> list[Output]:
        """Remove people's labels, given by their names in the archive. One corrected meanwhile stays."""
        outputs: list[Output] = []
        for name in archive_names:
            was_archived = self._state.recall(case_id := name.split("/", 2)[-1]) == name
            self._state.archive[name] = None
            case = self._state.store.by_id.get(case_id)
            if case and (was_archived or name in self._state.messages.archive([case])):
                outputs += self.label(Label(stream=self.stream, id=case.id, label=None))
        return outputs

    def withdraw(self, case_ids: Sequence[str], mark: Callable[[Case], None]) -> None:
        """These were never this stream's cases. `mark` notes that in each, and their requests expire."""
        store = self._state.store
        for case_id in case_ids:
            self._state.recall(case_id)
            if case := store.by_id.get(case_id):
                mark(case)
                store.touch(case)
                store.expire([case] if case.request == "open" else [])
                self._state.note_change()

    def announce(self, changed: Sequence[Case]) -> list[Output]:
        """A driver has taught the model directly, which has changed these cases."""
        self._state.note_change()
        return list(map(self._state.messages.verdict, changed))

    def freeze(self, frozen: bool) -> None:
        """A frozen stream predicts, but neither asks nor learns. Labels wait until it is unfrozen."""
        self._state.predictor.frozen = frozen
        self._state.labels.train_all()
        self._state.note_change()

    def ask_only(self, answerable: Answerable) -> None:
        """For a history that lacks some answers: those cases are not asked about, and spend no budget."""
        self._state.requester.answerable = answerable

    def predict_only(self) -> None:
        """For a driver with one labeller that reads no row's verdict, and no `history` or `labellers`."""
        self._monitored = self._state.requester.first_verdicts = False

    def check_settings(self) -> list[Notice]:
        """The notices not yet given, with one for each setting that does not fit the events so far."""
        if self._events and not self._checked:
            self._checked = True
            self._warn(*self.model.warnings())
            self._warn(*budget_warnings(self.settings, timed=self.model.time is not None))
        self._check_running()
        return self._take_notices()

    # What a driver asks. None of this changes the engine.

    def predict(self, cases: Sequence[NewCase]) -> list[Prediction]:
        """What each case would be predicted as, if it came next."""
        return self.model.predict(cases) if cases else []

    def status(self, *, history: bool = True, doubted: list[DoubtedLabel] | None = None) -> Status:
        """Two parts take time to work out: a caller may do without the accuracy's `history`, and may give
        back the `doubted` labels of an earlier status if no label has changed since.
        """
        requester = self._state.requester
        return Status(
            stream=self.stream,
            timestamp=self.time,
            cases=self.cases,
            requests=requester.requests,
            labels=self._state.labels.count,
            open_requests=len(self._state.store.open),
            classes=self._state.predictor.class_names(),
            classes_fixed=bool(self._state.predictor.classes.allowed),
            budget_use=requester.coin.budget.use(),
            drift=self._state.predictor.drift,
            frozen=self._state.predictor.frozen,
            doubted=self._state.messages.doubted_labels() if doubted is None else doubted,
            renamed=dict(self._state.predictor.classes.renamed),
            labellers=self._state.predictor.reliability.labellers(self._state.store.kept.values()),
            renames=self._state.predictor.renames.undoable(),
            marked_answers=sum(
                bool(case.request and case.human and not case.unaided)
                for case in self._state.store.kept.values()
            ),
            history=self._state.history.known() if history else [],
            timezone=self.settings.timezone.key,
            roster=str(self.settings.named_shifts),
            starved_by=requester.coin.budget.starved_by(),
            learner_failure=self._state.predictor.learner.failure,
            **requester.estimate.figures(),
            **self.model.status(),
        )

    def verdicts(self) -> list[Verdict]:
        """Those of the cases that the stream still remembers, oldest first."""
        cases = sorted([*self._state.past, *self._state.store.by_id.values()], key=lambda case: case.number)
        return list(map(self._state.messages.verdict, cases))

    @property
    def model(self) -> Model:
        """Drivers ask it what only its kind of stream knows."""
        return self._state.model

    @property
    def first_time(self) -> float | None:
        """That of the earliest case that the stream remembers. Those below 0 are another stream's."""
        own = (case for case in self._state.store.by_id.values() if case.number >= 0)
        return min((case.time for case in own if case.time is not None), default=None)

    @property
    def latest_id(self) -> str:
        return self._state.store.recent.items[-1].id

    @property
    def cases(self) -> int:
        return self._state.store.recent.end

    @property
    def time(self) -> datetime | None:
        """The stream's own time, as its events tell it."""
        return None if self.model.time is None else moment(self.model.time)

    @property
    def has_waiting_cases(self) -> bool:
        """Whether `on_idle` would give out a case, or the end of one."""
        return self.model.idle_timeout < math.inf

    @property
    def idle_timeout(self) -> float:
        """The seconds without an event after which `on_idle` has something to do."""
        if (timeout := self.model.idle_timeout) < math.inf:
            return timeout
        until_due = self._state.requester.due - (self.model.time or 0)
        return min(self._until_shift_ends, until_due, self.model.silence_timeout)

    @property
    def _until_shift_ends(self) -> float:
        if self._state.requester.shift and self.model.time is not None:
            return self._state.requester.shift_ends - self.model.time
        return math.inf

    def knows(self, case_id: str) -> bool:
        """Whether this case can take a label."""
        return case_id in self._state.store.by_id or case_id in self._state.past

    def may_ask(self, case_id: str) -> bool:
        """Whether a request about this case could still come: it is yet to come, or its question waits."""
        case, shift = self._state.store.by_id.get(case_id), self._state.requester.shift
        if case is None or case is self._state.requester.undecided:
            return True
        return shift is not None and case.number >= shift.first

    # Saved state.

    def changes(self) -> Changes:
        """What to store since the last call, so that `restore` can go on from here."""
        return self._state.changes()

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        """Make a new engine go on where the saved one was. Raises StateError."""
        try:
            self._state = self._start(snapshots)
            self._state.restore(snapshots)
        except (LookupError, TypeError, ValueError) as error:
            raise StateError(f"the saved state of {self.stream!r} is damaged: {error!r}") from error

    def take_over(self, old: "Engine") -> list[Output]:
        """Replace a live engine, after a reset or an import."""
        return self._state.take_over(old._state)  # noqa: SLF001

    def _start(self, first: Input | Mapping[str, Snapshot] | None) -> EngineState:
        model = self._choose_model(self.settings, first)(
            self.stream, self.settings, self._learner, self._warn
        )
        return EngineState(self.stream, self.settings, model, persistent=self._persistent, fetch=self._fetch)

    def _change_kind(self, first: Input) -> None:
        """The same settings can serve streams of several kinds, so a stream's first event decides."""
        if not self.model.is_blank:
            raise RefusedError(
                Reason.OTHER_KIND,
                f"the stream {self.stream!r} has had events of another kind: "
                "give machine states and feature rows different stream names",
            )
        blank, self._state = self._state, self._start(first)
        self._state.take_over(blank)
        self._state.predictor.frozen = blank.predictor.frozen
        self._state.requester.answerable = blank.requester.answerable
        self._state.requester.first_verdicts = self._monitored

    # From an event to its outputs.

    def _take(self, news: Iterable[News]) -> list[Output]:
        requester = self._state.requester
        outputs: list[Output] = []
        for item in news:
            if isinstance(item, Arrival):
                case, guess, now, context = item
                if now is not None:
                    outputs += requester.expire(now)
                    if requester.shift and now >= requester.shift.ends:
                        outputs += self._end_shift(now)
                outputs += requester.decide(case, guess, now, context if self._explain else _no_context)
                self._state.note_change()
            elif isinstance(item, Cutoff):
                outputs += self._settle(item.now)
            else:
                requester.guess_again(item.case, item.guess)
                outputs += self._end(item.case, withdrawn=item.withdrawn)
        return outputs

    def _advance(self, outputs: list[Output]) -> list[Output]:
        """Add what falls due with the stream's time."""
        requester, now = self._state.requester, self._state.model.time
        if now is None or (
            not requester.shift and now < requester.due and now < self._state.store.next_expiry
        ):
            return outputs  # Most events end here.
        if now >= requester.due:
            outputs += self._settle(now)
        if now >= requester.shift_ends and not self.has_waiting_cases:
            outputs += self._end_shift(now)
        return outputs + requester.expire(now)

    def _end(self, case: Case, *, withdrawn: bool) -> list[Output]:
        if withdrawn:
            case.draft = None
            self._state.store.expire([case] if case.request == "open" else [])
        self._state.store.touch(case)
        self._state.note_change()
        if case is self._state.requester.undecided and case.duration is not None:
            return self._settle((case.time or 0) + case.duration)
        return [self._state.messages.verdict(case)]

    def _settle(self, now: float | None) -> list[Output]:
        """Decide about the case whose question waits, if there is one."""
        if (case := self._state.requester.undecided) is None:
            return []
        request = self._state.requester.settle(now)
        outputs = [*request, self._state.messages.verdict(case), *self._state.requester.end_full_shift(now)]
        self._state.note_change()
        return outputs

    def _end_shift(self, now: float | None, *, last: bool = False) -> list[Output]:
        outputs = self._state.requester.end_shift(now, last=last)
        self._state.note_change()
        return outputs

    def _check_running(self) -> None:
        warnings = running_warnings(self._state.predictor, self._state.requester.coin)
        self._warn(*(text for kind, text in warnings.items() if kind not in self._warned))
        self._warned.update(warnings)

    def _warn(self, *texts: str) -> None:
        self._notices += (Notice(stream=self.stream, text=text) for text in texts)

    def _take_notices(self) -> list[Notice]:
        notices, self._notices = self._notices, []
        return notices


def _no_context() -> None:
    return None
