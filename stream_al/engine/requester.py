"""Which cases the oracle is asked about, and when: by the coin, or at the end of a shift.

The question about a case that lasts waits until its length is known, since a long one is worth more.
"""

import math
from collections.abc import Callable
from typing import Any

from stream_al.arrays import Snapshot
from stream_al.config import DEFAULT_SHARE, StreamSettings
from stream_al.engine.case import Case
from stream_al.engine.message_builder import MakeContext
from stream_al.engine.model import Model
from stream_al.engine.predictor import Guess
from stream_al.engine.shift import Shift
from stream_al.learners.base import Example
from stream_al.messages import Output
from stream_al.selection import Coin
from stream_al.selection.base import Candidate, Flip

NOT_ASKED, SURELY_ASKED = Flip(False, 0.0), Flip(True, 1.0)
LEAST_WAIT = 1800.0  # Seconds for which a question waits for its case to end, however short cases are here.
Answerable = Callable[[str, float | None], bool]  # Takes a case's id and, if it lasts, its start.


class Requester:
    def __init__(self, stream: str, settings: StreamSettings, model: Model) -> None:
        store = model.predictor.store
        self.shift = None
        if settings.shift:
            self.shift = Shift(stream, settings, store)
            settings = settings.model_copy(update={"budget": settings.shares or (DEFAULT_SHARE,)})
        self.coin = Coin(settings, stream)
        self.estimate = model.evaluation
        self.requests = 0
        self.answerable: Answerable | None = None
        self.first_verdicts = True  # Whether a row's prediction is followed by the verdict that repeats it.
        self.undecided: Case | None = None  # The case whose question waits.
        self.due = math.inf  # The time at which it waits no longer.
        self._stream, self._settings = stream, settings
        self._predictor, self._store, self._messages = model.predictor, store, model.messages

    def decide(self, case: Case, guess: Guess, now: float | None, context: MakeContext) -> list[Output]:
        """Enter a new case. Its prediction comes first among the outputs."""
        probabilities = self._suggest(case, guess)
        request: list[Output] = []
        if self.shift:
            self.shift.join(now)
            if self._may_ask(case):
                self.coin.budget.count(None)
        if self.shift or case.lasts:
            case.draft = {"probabilities": probabilities, "context": context()}
            self._store.add(case)
            request = self._hold(case, guess, now) if case.lasts else []
        else:
            asked, case.chance = self._flip(case, guess.probabilities, guess.utility)
            self.estimate.count(case, asked)
            self._store.add(case)
            request = self._ask(case, probabilities, now, context()) if asked else []
            if not self.first_verdicts:
                return [self._messages.bare_prediction(case, probabilities, asked), *request]
        verdict = self._messages.verdict(case)
        prediction = self._messages.prediction(case, verdict, probabilities, context, asked=bool(request))
        outputs = [prediction, *request, verdict]
        return outputs + self.end_full_shift(now) if self.shift else outputs

    def guess_again(self, case: Case, guess: Guess | None) -> None:
        """Until it is decided whether to ask, a better guess becomes the suggestion that an answer tests."""
        if case.draft and guess and guess.label is not None and not case.human:
            case.draft |= {"probabilities": self._suggest(case, guess), "guess": guess[1:]}

    @property
    def shift_ends(self) -> float:
        """A shift waits for its last case, or that one would have no chance to be asked about."""
        if self.shift is None:
            return math.inf
        return max(self.shift.ends, self.due) if self.undecided else self.shift.ends

    def end_full_shift(self, now: float | None) -> list[Output]:
        return self.end_shift(now) if self.shift and self.shift.full and not self.undecided else []

    def settle(self, now: float | None) -> list[Output]:
        """Decide about the case whose question waits. Returns the request, if there is one."""
        case, due = self.undecided, self.due
        self.undecided, self.due = None, math.inf
        if case is None or case.draft is None:
            return []
        self._store.touch(case)
        seconds = max((now or 0) - (case.time or 0), 0) if case.duration is None else case.duration
        # Past the wait, the length that is known depends on when the next report happens to come.
        probabilities, _ = case.draft["guess"]
        counted, why = min(seconds, due - (case.time or 0)) if case.duration is None else seconds, None
        budget, draft, above = self.coin.budget, case.draft, self._settings.ask_above
        is_long = above is not None and seconds >= above and self._may_ask(case)
        if is_long:
            flip, why = SURELY_ASKED, {"kind": "long-stop", "seconds": round(seconds, 1)}
            if not self.shift:
                budget.count(case.time)
        elif self.shift:
            return []
        else:
            probabilities = probabilities + [0.0] * (len(self._predictor.classes.names) - len(probabilities))
            flip = self._flip(case, probabilities, self._predictor.utility(case), counted)
            if flip.asked:
                why = {"kind": "warm-up"} if budget.warming_up else self._predictor.why_ask(case, counted)
        (asked, case.chance), case.draft = flip, None
        self.estimate.count(case, asked)
        if case.human and asked:  # The label came while the question waited.
            self._store.answer_request(case)
            self._store.keep(case)
            if case.unaided:
                self.estimate.answer(case, case.unaided.label)
        elif asked:
            return self._ask(case, draft["probabilities"], now, _with_why(draft["context"], why))
        return []

    def drop_undecided(self) -> None:
        if case := self.undecided:
            case.draft, self.undecided, self.due = None, None, math.inf
            self._store.touch(case)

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
        cases = [case for case in self.shift.close() if case.draft]
        flips = self._pick(self.shift, cases)
        outputs: list[Output] = []
        for case in cases:
            asked, case.chance = flips.get(case.number, NOT_ASKED)
            self.estimate.count(case, asked)
            draft, case.draft = case.draft or {}, None
            self._store.touch(case)
            if asked:
                context = _with_why(draft["context"], {"kind": "shift"}) if case.lasts else draft["context"]
                outputs += self._ask(case, draft["probabilities"], now, context)
            outputs.append(self._messages.verdict(case))
        return outputs

    def note_answer(self, case: Case) -> None:
        """A request has had its first answer, which rewards the strategies that chose the case."""
        if self.shift and case.human:
            features = self._predictor.columns.pad(case.features)
            example = Example(case.number, features, case.human.label, hint=case.hint)
            self.shift.picker.answer(self._predictor.learner, example, case.human.label == case.suggestion)

    def snapshot(self) -> Snapshot:
        return {
            "requests": self.requests,
            "coin": self.coin.snapshot(),
            "estimate": self.estimate.snapshot(),
            "shift": self.shift.snapshot() if self.shift else None,
            "undecided": self.undecided and self.undecided.id,
        }

    def restore(self, snapshot: Snapshot) -> None:
        self.requests = snapshot["requests"]
        self.coin.restore(snapshot["coin"])
        self.estimate.restore(snapshot["estimate"])
        if self.shift:
            self.shift.restore(snapshot["shift"])
        if case := self._store.by_id.get(snapshot.get("undecided") or ""):
            self._await_end(case)

    def _suggest(self, case: Case, guess: Guess) -> dict[str, float]:
        if guess.label is None:
            return {}
        case.suggestion, case.confidence = guess.label, guess.probabilities[guess.label]
        return self._messages.named(guess.probabilities)

    def _may_ask(self, case: Case) -> bool:
        if self.answerable and not self.answerable(case.id, case.time if case.lasts else None):
            return False
        return not self._predictor.frozen

    def _flip(
        self, case: Case, probabilities: list[float], utility: float, seconds: float | None = None
    ) -> Flip:
        if not self._may_ask(case):
            return NOT_ASKED
        candidate = Candidate(
            case.id, case.number, case.time, case.features, case.hint, probabilities, utility, seconds
        )
        return self.coin.flip(candidate, self._predictor)

    def _hold(self, case: Case, guess: Guess, now: float | None) -> list[Output]:
        """Let a case's question wait, unless its length is known or can change nothing."""
        assert case.draft is not None
        case.draft["guess"] = guess[1:]
        self._await_end(case)
        settings, budget = self._settings, self.coin.budget
        warming_up = not self.shift and budget.cases < settings.warm_up and budget.allows(case.time)
        limited = any(each.period or each.amount < 1 for each in settings.budget)
        matters = settings.ask_above is not None or (
            self._predictor.values_length and limited and not self.shift
        )
        return [] if case.duration is None and matters and not warming_up else self.settle(now)

    def _await_end(self, case: Case) -> None:
        settings = self._settings
        longest = max(LEAST_WAIT, self.coin.sure_length) if settings.ask_above is None else settings.ask_above
        self.undecided, self.due = case, (case.time or 0) + longest + settings.wait + settings.merge_gap

    def _pick(self, shift: Shift, cases: list[Case]) -> dict[int, Flip]:
        if self._predictor.frozen:
            return {}
        budget, count = self.coin.budget, 0
        unlabelled = [case for case in cases if not case.human and self._may_ask(case)]
        while count < len(unlabelled) and budget.allows(None):
            budget.spend(None)
            count += 1
        if not count:
            return {}
        predictor = self._predictor
        flips = shift.picker.pick(
            predictor.learner, predictor.rows(unlabelled), len(predictor.classes.names), count
        )
        return {case.number: flip for case, flip in zip(unlabelled, flips, strict=True)}

    def _ask(
        self, case: Case, probabilities: dict[str, float], now: float | None, context: dict[str, Any] | None
    ) -> list[Output]:
        self.requests += 1
        expires = None if now is None else max(now, case.time or now) + self._settings.expiry
        pushed_out = self._store.open_request(case, expires)
        return [
            self._messages.request(case, probabilities, context),
            *map(self._messages.verdict, pushed_out),
        ]


def _with_why(context: dict[str, Any] | None, why: dict[str, Any] | None) -> dict[str, Any] | None:
    return None if context is None else context | {"why": why}
