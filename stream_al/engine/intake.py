"""Events into cases, each with the model's guess."""

from collections.abc import Iterator, Mapping, Sequence

from stream_al import limits
from stream_al.arrays import Vector
from stream_al.cases.line import Stop
from stream_al.engine.case import Case
from stream_al.engine.case_store import CaseStore
from stream_al.engine.model import Guess, Model
from stream_al.errors import Reason, RefusedError
from stream_al.learners.base import NO_HINT
from stream_al.messages import Event, FeatureEvent, StateEvent, Value

# Rows are scored ahead in batches. A label spoils the rest of a batch, so they start small and grow.
FEWEST_AHEAD, MOST_AHEAD = 16, 256


class Intake:
    def __init__(self, model: Model, store: CaseStore, notices: list[str]) -> None:
        self.earlier_cases = 0  # Before a reset or an import: their ids must not come again.
        self._model, self._store, self._notices = model, store, notices
        self._ahead = FEWEST_AHEAD

    def rows(self, first: FeatureEvent, later: Sequence[Event]) -> Iterator[tuple[Case, Guess]]:
        """This row and the next, up to one that would change the columns before its turn.

        Each case must be in the casebook before the next is taken.
        """
        model = self._model
        self._row_id(first)
        rows, vectors = [first], [self._encode(first.features)]
        for event in later:
            if isinstance(event, StateEvent) or (vector := model.columns.encode(event.features)) is None:
                break
            rows.append(event)
            vectors.append(vector)
        features, version = model.stack(vectors), model.version
        guesses: list[Guess] = []
        for index, row in enumerate(rows):
            case_id = self._row_id(row)
            if version != model.version:
                guesses, version, self._ahead = [], model.version, FEWEST_AHEAD
            if not guesses:
                guesses = model.guess(features[index : index + self._ahead])[::-1]
                self._ahead = min(2 * self._ahead, MOST_AHEAD)
            time = row.timestamp.timestamp() if row.timestamp else None
            yield Case(case_id, self._store.recent.end, time, features[index]), guesses.pop()

    def stop(self, stop: Stop, listed: Sequence[str], reporting: Sequence[str]) -> tuple[Case, Guess]:
        features = self._model.stack([self._encode(stop.features)])
        # Before any label, a verdict has only its chain to stand on, so it follows the rule.
        hint = self._hint(
            stop.most_blamed if self._model.learner.examples else stop.suspect, listed, reporting
        )
        case = Case(stop.id, self._store.recent.end, stop.timestamp.timestamp(), features[0], hint)
        case.duration, case.chain = stop.duration, stop.chain
        return case, self._model.guess(features, hint)[0]

    def _encode(self, features: Mapping[str, Value]) -> Vector:
        while (vector := self._model.columns.encode(features)) is None:
            for name in self._model.admit(features):
                self._notices.append(f"{name!r} has {limits.CATEGORIES} categories; more count as missing")
        return vector

    def _row_id(self, row: FeatureEvent) -> str:
        taken = self._store.by_id
        if row.id in taken:
            raise RefusedError(Reason.DUPLICATE_CASE, f"the stream already has a case {row.id!r}")
        while (case_id := row.id or f"#{self.earlier_cases + self._store.recent.end + 1}") in taken:
            self.earlier_cases += 1  # A producer has used the id that would be next.
        return case_id

    def _hint(self, suspect: str, listed: Sequence[str], reporting: Sequence[str]) -> int:
        """Unless the settings list the machines, the suspect waits for a sign that classes are machines."""
        classes = self._model.classes
        for machine in listed:
            classes.offer(machine)
        if any(classes.find(machine) is not None for machine in reporting):
            return NO_HINT if (hint := classes.offer(suspect)) is None else hint
        return NO_HINT
