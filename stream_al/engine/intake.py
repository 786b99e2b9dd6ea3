"""Gives new cases their ids, their feature vectors and the model's guess."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from stream_al import limits
from stream_al.arrays import Vector
from stream_al.engine.case import Case
from stream_al.engine.case_store import CaseStore
from stream_al.engine.model import Guess, Model
from stream_al.engine.new_case import NewCase, Prior
from stream_al.errors import Reason, RefusedError
from stream_al.interning import interned
from stream_al.learners.base import NO_HINT
from stream_al.learners.columns import stack
from stream_al.lines.stop_model import likeliest_of
from stream_al.lines.suspects import Suspects
from stream_al.messages import Value

# Cases are scored ahead in batches. A label makes the rest of a batch stale, so batches start small and grow.
FEWEST_AHEAD, MOST_AHEAD = 16, 256


class Intake:
    def __init__(self, model: Model, store: CaseStore, warn: Callable[[str], None]) -> None:
        self.earlier_cases = 0  # Before a reset or an import: their ids must not come again.
        self._model, self._store, self._warn = model, store, warn
        self._ahead = FEWEST_AHEAD

    def take(self, first: NewCase, later: Iterable[NewCase] = ()) -> Iterator[tuple[NewCase, Case, Guess]]:
        """The first case, and as many later ones as can be scored with it.

        The batch ends before a case that could add a column or a class.
        Each case must be in the store before the next is taken.
        """
        model = self._model
        self._case_id(first)
        batch, vectors = [first], [self._encode(first.features)]
        hint = self._hint(first.prior, model.classes.add_if_possible)
        if first.suspects:
            yield first, *self._take_stop(first, first.suspects, vectors[0], hint)
            return
        for new in () if first.prior else later:
            if new.prior or (vector := model.columns.encode(new.features)) is None:
                break
            batch.append(new)
            vectors.append(vector)
        features, version, changed = stack(vectors), model.version, 0
        model.expect(features)
        guesses: list[Guess] = []
        for index, new in enumerate(batch):
            case = Case(self._case_id(new), self._store.recent.end, new.time, features[index], hint)
            if version != model.version:
                # Where a rule labels every case, each guess is stale after one case.
                self._ahead = 1 if model.rules.labels and index - changed == 1 else FEWEST_AHEAD
                guesses, version, changed = [], model.version, index
            if not guesses:
                guesses = model.guess_in_order(features[index : index + self._ahead], hint)[::-1]
                self._ahead = min(2 * self._ahead, MOST_AHEAD)
            if new.evidence:
                case.chain = new.evidence.chain
            case.duration = new.duration
            yield new, case, guesses.pop()

    def preview(self, cases: list[NewCase]) -> list[Guess]:
        """The guess for each case if it came next. Nothing is changed, so unknown features are left out."""
        model = self._model
        features = stack([model.columns.encode_known(case.features) for case in cases])
        hints = [self._hint(case.prior, model.classes.find) for case in cases]
        if not any(case.suspects for case in cases):
            return model.guess_each(features, hints)
        return [
            model.guess_stop(row[None], hint, model.stops.causes.believe(case.suspects), model.classes.find)
            if case.suspects
            else model.guess_each(row[None], [hint])[0]
            for case, row, hint in zip(cases, features, hints, strict=True)
        ]

    def _take_stop(self, new: NewCase, suspects: Suspects, vector: Vector, hint: int) -> tuple[Case, Guess]:
        model, stops = self._model, self._model.stops
        case = Case(self._case_id(new), self._store.recent.end, new.time, vector, hint, duration=new.duration)
        if new.prior:
            stops.causes.meet([*new.prior.probabilities, *new.prior.listed])
        belief = stops.causes.believe(suspects)
        guess = model.guess_stop(vector[None], hint, belief, model.classes.add_guessed)
        case.suspects, case.codes = suspects, stops.codes(belief) or None
        case.baseline = model.classes.spelled(stops.causes.baseline(suspects))
        case.likeliest = None if guess.label is None else likeliest_of(enumerate(guess.probabilities))
        if new.evidence and new.evidence.chain is not None:
            case.chain = list(map(interned, new.evidence.chain))
        stops.split(case, new.phases)
        return case, guess

    def _encode(self, features: Mapping[str, Value]) -> Vector:
        while (vector := self._model.columns.encode(features)) is None:
            for name in self._model.admit(features):
                self._warn(f"{name!r} has {limits.CATEGORIES} categories; more count as missing")
        return vector

    def _case_id(self, new: NewCase) -> str:
        taken = self._store.by_id
        if new.id in taken:
            raise RefusedError(Reason.DUPLICATE_CASE, f"the stream already has a case {new.id!r}")
        while (case_id := new.id or f"#{self.earlier_cases + self._store.recent.end + 1}") in taken:
            self.earlier_cases += 1  # A producer has used the id that would be next.
        return case_id

    def _hint(self, prior: Prior | None, number_of: Callable[[str], int | None]) -> int:
        """The class that the prior suggests, or NO_HINT."""
        if prior is None:
            return NO_HINT
        for answer in prior.listed:
            number_of(answer)
        # Labels need not be machine names. So the prior is used only if one of its answers is a class.
        classes = self._model.classes
        answers = (number for number in map(classes.find, prior.probabilities) if number is not None)
        if not any(prior.listed or classes.allowed or self._model.is_taught(number) for number in answers):
            return NO_HINT
        # Before the first label we follow the rule, so that the verdict agrees with the chain it shows.
        hint = number_of(prior.likeliest if self._model.learner.examples else prior.by_rule)
        return NO_HINT if hint is None else hint
