"""Which cases the oracle is asked about, and when: at once by the coin, or at the end of a shift."""

from collections.abc import Callable
from typing import Any

from stream_al.arrays import Snapshot
from stream_al.config import DEFAULT_SHARE, StreamSettings
from stream_al.engine.case import Case
from stream_al.engine.case_store import CaseStore
from stream_al.engine.evaluation import Evaluation
from stream_al.engine.message_builder import MessageBuilder
from stream_al.engine.model import Guess, Model
from stream_al.engine.shift import Shift
from stream_al.learners.base import Example
from stream_al.messages import Output, Prediction
from stream_al.selection import Coin
from stream_al.selection.base import Candidate, Flip

NOT_ASKED = Flip(False, 0.0)
MakeContext = Callable[[], dict[str, Any] | None]


class Requester:
    def __init__(
        self, stream: str, settings: StreamSettings, model: Model, store: CaseStore, messages: MessageBuilder
    ) -> None:
        self.shift = None
        if settings.shift:
            self.shift = Shift(stream, settings, store)
            settings = settings.model_copy(update={"budget": settings.shares or (DEFAULT_SHARE,)})
        self.coin = Coin(settings, stream)
        self.estimate = Evaluation(model)
        self.requests = 0
        self._stream, self._expiry = stream, settings.expiry
        self._model, self._store, self._messages = model, store, messages

    def decide(self, case: Case, guess: Guess, now: float | None, context: MakeContext) -> list[Output]:
        """Enter a new case. Its prediction comes first among the outputs."""
        probabilities = {}
        if guess.label is not None:
            case.suggestion, case.confidence = guess.label, guess.probabilities[guess.label]
            probabilities = self._messages.named(guess.probabilities)
        asked = False
        if self.shift:
            self.shift.join(now)
            if not self._model.frozen:
                self.coin.budget.count(None)
            case.draft = {"probabilities": probabilities, "context": context()}
        else:
            candidate = Candidate(case.id, case.number, case.time, case.features, case.hint, *guess[1:])
            asked, case.chance = NOT_ASKED if self._model.frozen else self.coin.flip(candidate, self._model)
            self.estimate.count(case, asked)
        self._store.add(case)
        request = self._ask(case, probabilities, now, context()) if asked else ()
        verdict = self._messages.verdict(case)
        prediction = Prediction(
            stream=self._stream,
            id=case.id,
            timestamp=verdict.timestamp,
            label=verdict.suggestion,
            probabilities=probabilities,
            asked=asked,
        )
        if self.shift and self.shift.full:
            return [prediction, verdict, *self.end_shift(now)]
        return [prediction, *request, verdict]

    def expire(self, now: float | None) -> list[Output]:
        if now is None or now < self._store.next_expiry:
            return []
        return [self._messages.verdict(case) for case in self._store.expire(self._store.due(now))]

    def end_shift(self, now: float | None, *, last: bool = False) -> list[Output]:
        if not self.shift:
            return []
        if not (last or self.shift.crowded or self.coin.budget.allows(None)):
            self.shift.carry_over()  # No budget is left: these cases join the next shift.
            return []
        cases = self.shift.close()
        flips = self._pick(self.shift, cases)
        outputs: list[Output] = []
        for case in cases:
            asked, case.chance = flips.get(case.number, NOT_ASKED)
            self.estimate.count(case, asked)
            draft, case.draft = case.draft or {}, None
            self._store.touch(case)
            if asked:
                outputs += self._ask(case, draft["probabilities"], now, draft["context"])
                outputs.append(self._messages.verdict(case))
        return outputs

    def note_answer(self, case: Case) -> None:
        """A request has had its first answer, which rewards the strategies that chose the case."""
        if self.shift and case.human:
            features = self._model.columns.pad(case.features)
            example = Example(case.number, features, case.human.label, hint=case.hint)
            self.shift.picker.answer(self._model.learner, example, case.human.label == case.suggestion)

    def snapshot(self) -> Snapshot:
        return {
            "requests": self.requests,
            "coin": self.coin.snapshot(),
            "estimate": self.estimate.snapshot(),
            "shift": self.shift.snapshot() if self.shift else None,
        }

    def restore(self, snapshot: Snapshot) -> None:
        self.requests = snapshot["requests"]
        self.coin.restore(snapshot["coin"])
        self.estimate.restore(snapshot["estimate"])
        if self.shift:
            self.shift.restore(snapshot["shift"])

    def _pick(self, shift: Shift, cases: list[Case]) -> dict[int, Flip]:
        if self._model.frozen:
            return {}
        budget, unlabelled, count = self.coin.budget, [case for case in cases if not case.human], 0
        while count < len(unlabelled) and budget.allows(None):
            budget.spend(None)
            count += 1
        if not count:
            return {}
        model = self._model
        flips = shift.picker.pick(model.learner, model.rows(unlabelled), len(model.classes.names), count)
        return {case.number: flip for case, flip in zip(unlabelled, flips, strict=True)}

    def _ask(
        self, case: Case, probabilities: dict[str, float], now: float | None, context: dict[str, Any] | None
    ) -> list[Output]:
        self.requests += 1
        expires = None if now is None else max(now, case.time or now) + self._expiry
        pushed_out = self._store.open_request(case, expires)
        return [
            self._messages.request(case, probabilities, context),
            *map(self._messages.verdict, pushed_out),
        ]
