"""One stream: events and labels in; predictions, requests and verdicts out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple

from stream_al import limits
from stream_al.arrays import Matrix, Snapshot, Vector
from stream_al.config import StreamSettings
from stream_al.engine.case import Case
from stream_al.engine.casebook import Casebook
from stream_al.engine.clock import Clock
from stream_al.engine.estimate import AccuracyEstimate
from stream_al.engine.history import History
from stream_al.engine.model import Guess, Model
from stream_al.engine.reports import Reports
from stream_al.engine.saved import Changes, StateError
from stream_al.engine.teacher import Teacher
from stream_al.errors import Reason, RefusedError
from stream_al.features.line import Line, Restart, Stop
from stream_al.learners.base import NO_HINT
from stream_al.messages import (
    Event,
    FeatureEvent,
    Label,
    Milestone,
    Output,
    Prediction,
    StateEvent,
    Status,
    Value,
    moment,
)
from stream_al.selection import Coin
from stream_al.selection.base import Candidate, Flip

# Rows are scored ahead in batches. A label spoils the rest of a batch, so they start small and grow.
FEWEST_AHEAD, MOST_AHEAD = 16, 256


class Engine:
    """The same inputs in the same order give the same outputs, in any batches and across a restore."""

    def __init__(self, stream: str, settings: StreamSettings, *, explain: bool = True) -> None:
        """`explain` fills requests with what a person needs in order to answer; a replay can do without."""
        self.stream, self.settings = stream, settings
        self.book = Casebook(settings.recent_cases)
        self.model = Model(settings, self.book)
        self.coin = Coin(settings, stream)
        self.estimate = AccuracyEstimate()
        self.teacher = Teacher(self.model, self.book, self.coin, self.estimate)
        self.reports = Reports(stream, self.model, self.book)
        self.line = Line(stream, settings)
        self.clock = Clock()
        self.history = History()
        self.requests = 0
        self.earlier_cases = 0  # Before a reset or an import: their ids must not come again.
        self.notices: list[str] = []  # For the driver to show, and to clear.
        self._explain = explain
        self._archive: Changes = {}
        self._ahead = FEWEST_AHEAD
        self._cases_saved = False
        if self.coin.weighted and not self.model.learner.takes_weights:
            self.notices.append(
                f"the learner {settings.learner} cannot take weights, so it trains without "
                f"{settings.weights} weights; the accuracy estimate is still weighted"
            )

    @property
    def cases(self) -> int:
        return self.book.recent.end

    def observe(self, events: Sequence[Event]) -> Iterator[Sequence[Output] | RefusedError]:
        """Yields one result for each event. A label may be given between any two."""
        index = 0
        while index < len(events):
            event = events[index]
            try:
                if isinstance(event, StateEvent):
                    yield self._observe_state(event)
                    index += 1
                    continue
                rows, features = self._encode_run(event, events[index + 1 : index + MOST_AHEAD])
                for outputs in self._observe_rows(rows, features):
                    yield outputs
                    index += 1
            except RefusedError as refusal:
                yield refusal
                index += 1

    def close_waiting(self) -> Sequence[Output]:
        """No more state reports are coming for now: decide the stops that wait for some."""
        return self._follow_line(self.line.close())

    def label(self, label: Label) -> Sequence[Output]:
        """Learn a label at once. One that says nothing new gives no output. Raises RefusedError."""
        case = self.book.by_id.get(label.id)
        if case is None:
            raise RefusedError(Reason.UNKNOWN_CASE, f"the stream has no recent or asked case {label.id!r}")
        news = self.teacher.take(case, label)
        self._cases_saved = False
        self._retire()
        return [self.reports.verdict(case)] if news else []

    def freeze(self, frozen: bool) -> None:
        self.teacher.freeze(frozen)
        self._cases_saved = False

    def status(self) -> Status:
        classes = self.model.classes
        in_use = {classes.names[example.label] for example in self.model.learner.examples}
        now = None if self.clock.time is None else moment(self.clock.time)
        recent = self.estimate.recent()
        self.history.note(
            Milestone(timestamp=now, cases=self.cases, labels=self.teacher.labels, estimate=recent)
        )
        return Status(
            stream=self.stream,
            timestamp=now,
            cases=self.cases,
            requests=self.requests,
            labels=self.teacher.labels,
            open_requests=len(self.book.open),
            classes=list(classes.allowed.values()) or [name for name in classes.names if name in in_use],
            classes_fixed=bool(classes.allowed),
            estimate=self.estimate.overall(),
            recent_estimate=recent,
            effective_sample_size=self.estimate.effective_sample_size,
            budget_use=self.coin.budget.use(),
            drift=self.model.drift,
            saturated=self.estimate.saturated,
            frozen=self.teacher.frozen,
            doubted=self.reports.doubts(),
            history=list(self.history.milestones),
        )

    def changes(self) -> Changes:
        """What to store since the last call, so that `restore` can go on from here."""
        changes: Changes = {"time": {"clock": astuple(self.clock), "line": self.line.snapshot()}}
        if not self._cases_saved:
            changes["engine"] = {
                "cases": self.cases,
                "first_recent": self.book.recent.first,
                "earlier_cases": self.earlier_cases,
                "requests": self.requests,
                "teacher": self.teacher.snapshot(),
                "coin": self.coin.snapshot(),
                "estimate": self.estimate.snapshot(),
                "drift": self.model.monitor.snapshot(),
            }
            changes |= self.model.changes()
        changes |= self.book.changes() | self.history.changes() | self._archive
        self._archive, self._cases_saved = {}, True
        return changes

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        """Make a new engine go on where the saved one was."""
        try:
            saved = snapshots["engine"]
            self.earlier_cases, self.requests = saved["earlier_cases"], saved["requests"]
            self.coin.restore(saved["coin"])
            self.estimate.restore(saved["estimate"])
            self.model.monitor.restore(saved["drift"])
            self.book.restore(snapshots, saved["first_recent"])
            self.model.restore(snapshots)
            self.teacher.restore(saved["teacher"])
            self.history.restore(snapshots)
            self.clock = Clock(*snapshots["time"]["clock"])
            self.line.restore(snapshots["time"]["line"])
        except (LookupError, TypeError, ValueError) as error:
            raise StateError(
                f"the saved state of {self.stream!r} is incomplete or damaged: {error!r}"
            ) from error

    def _encode_run(self, row: FeatureEvent, later: Sequence[Event]) -> tuple[list[FeatureEvent], Matrix]:
        """This row and the next, up to one that would change the columns before its turn."""
        self._row_id(row)
        rows, vectors = [row], [self._encode(row.features)]
        for event in later:
            if isinstance(event, StateEvent) or (vector := self.model.columns.encode(event.features)) is None:
                break
            rows.append(event)
            vectors.append(vector)
        return rows, self.model.stack(vectors)

    def _encode(self, features: Mapping[str, Value]) -> Vector:
        while (vector := self.model.columns.encode(features)) is None:
            for name in self.model.admit(features):
                self.notices.append(
                    f"{name!r} has {limits.CATEGORIES} categories; further ones count as missing"
                )
        return vector

    def _observe_rows(self, rows: list[FeatureEvent], features: Matrix) -> Iterator[list[Output]]:
        guesses: list[Guess] = []
        version = self.model.version
        for index, row in enumerate(rows):
            case_id = self._row_id(row)
            if not guesses or version != self.model.version:
                self._ahead = (
                    min(2 * self._ahead, MOST_AHEAD) if version == self.model.version else FEWEST_AHEAD
                )
                guesses, version = (
                    self.model.guess(features[index : index + self._ahead])[::-1],
                    self.model.version,
                )
            time = row.timestamp.timestamp() if row.timestamp else None
            now = None if time is None else self.clock.follow(time)
            expired = self._expire()
            yield expired + self._decide(Case(case_id, self.cases, time, features[index]), guesses.pop(), now)

    def _row_id(self, row: FeatureEvent) -> str:
        case_id = row.id or f"#{self.earlier_cases + self.cases + 1}"
        if case_id in self.book.by_id:
            raise RefusedError(
                Reason.DUPLICATE_CASE, f"the stream already has a case with the id {case_id!r}"
            )
        return case_id

    def _observe_state(self, event: StateEvent) -> Sequence[Output]:
        if not self.settings.lead:
            raise RefusedError(
                Reason.NO_LEAD, "machine states need --lead, the machine whose stops are the cases"
            )
        news = self.line.observe(event)
        self.clock.time = self.line.time
        return self._follow_line(news) + self._expire() if news else self._expire()

    def _follow_line(self, news: Sequence[Stop | Restart]) -> list[Output]:
        outputs: list[Output] = []
        for item in news:
            known = self.book.by_id.get(item.id)
            if isinstance(item, Stop) and not known:
                features, hint = self.model.stack([self._encode(item.features)]), self._hint(item)
                time = item.timestamp.timestamp()
                case = Case(
                    item.id, self.cases, time, features[0], hint, duration=item.duration, chain=item.chain
                )
                outputs += self._decide(case, self.model.guess(features, hint)[0], time, item)
            elif isinstance(item, Restart) and known:
                known.duration = item.duration
                self.book.touch(known)
                outputs.append(self.reports.verdict(known))
        return outputs

    def _hint(self, stop: Stop) -> int:
        """The rule's suspect. Without the line's order, it waits for a sign that the classes are machines."""
        classes = self.model.classes
        for machine in self.settings.machines:
            classes.offer(machine)
        if stop.suspect and any(classes.find(machine) is not None for machine in self.line.machines):
            return NO_HINT if (hint := classes.offer(stop.suspect)) is None else hint
        return NO_HINT

    def _decide(self, case: Case, guess: Guess, now: float | None, stop: Stop | None = None) -> list[Output]:
        probabilities = {}
        if guess.label is not None:
            case.suggestion, case.confidence = guess.label, guess.probabilities[guess.label]
            probabilities = self.reports.named(guess.probabilities)
        candidate = Candidate(
            case.id, case.number, case.time, case.features, case.hint, guess.probabilities, guess.utility
        )
        asked, case.chance = (
            Flip(False, 0.0) if self.teacher.frozen else self.coin.flip(candidate, self.model)
        )
        self.estimate.count(case.number, case.confidence, case.chance, asked)
        self.model.monitor.count(case.number, case.confidence)
        self.book.add(case)
        self._cases_saved = False
        asking = self._ask(case, probabilities, now, stop) if asked else []
        verdict = self.reports.verdict(case)
        prediction = Prediction(
            stream=self.stream,
            id=case.id,
            timestamp=verdict.timestamp,
            label=verdict.suggestion,
            probabilities=probabilities,
            asked=asked,
        )
        return [prediction, *asking, verdict]

    def _ask(
        self, case: Case, probabilities: dict[str, float], now: float | None, stop: Stop | None
    ) -> list[Output]:
        self.requests += 1
        dropped = self.book.open_request(case, None if now is None else now + self.settings.expiry)
        self._retire()
        context = (stop.context() if stop else {}) if self._explain else None
        return [self.reports.request(case, probabilities, context), *map(self.reports.verdict, dropped)]

    def _expire(self) -> list[Output]:
        now = self.clock.time
        if now is None or now < self.book.next_expiry:
            return []
        return [self.reports.verdict(case) for case in self.book.expire(self.book.due(now))]

    def _retire(self) -> None:
        if self.book.full:
            needed = {example.number for example in self.model.learner.examples}
            self._archive |= self.reports.archive(self.book.retire(needed))
