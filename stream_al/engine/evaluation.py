"""All that a stream estimates about itself from the answers to its requests."""

from collections.abc import Callable, Mapping
from typing import Any

from stream_al.arrays import Snapshot
from stream_al.engine.case import Agreement, Case
from stream_al.engine.class_estimates import Confusion
from stream_al.engine.estimate import AccuracyEstimate
from stream_al.engine.model import Model
from stream_al.interning import interned
from stream_al.learners.base import NO_HINT
from stream_al.messages import ClassEstimate, Comparison, Estimate
from stream_al.names import fold, split_cause

# For stops, these are estimated too. The baseline is the guess that needs no labels.
COMPARED = Agreement._fields[1:]
LEAST_RECALL = 1 / 3  # A class whose interval of recall reaches below this may be missed.


class Evaluation:
    """Every estimate rests on the same answers, so the figures can be compared."""

    def __init__(self, model: Model) -> None:
        self.accuracy = AccuracyEstimate()
        self._compared: dict[str, AccuracyEstimate] = {}  # Empty until the first stop.
        self._confusion = Confusion()
        # Kept, since a line's status is read far more often than it changes.
        self._figures: dict[str, Any] = {}
        self._version = -1  # Of the model, when the figures were made.
        self._model = model

    def count(self, case: Case, asked: bool) -> None:
        """Note each case once, when its chance of being asked is final."""
        if self._compared or self._baseline(case) is not None:
            self._compared = self._compared or {name: AccuracyEstimate(case.number) for name in COMPARED}
            case.agreement = self._agreement(case)
            for name, estimate in self._compared.items():
                estimate.count(case.number, getattr(case.agreement, name), case.chance, asked)
        self.accuracy.count(case.number, case.chance_right, case.chance, asked)
        self._confusion.count(case)
        if self._figures:
            self._figures = {}

    def answer(self, case: Case, label: int) -> None:
        """Note a person's answer to a request, however late."""
        self._confusion.add(case, label, 1)
        self._add(case, label, AccuracyEstimate.answer)

    def retract(self, case: Case, label: int) -> None:
        """Undo `answer`."""
        self._confusion.add(case, label, -1)
        self._add(case, label, AccuracyEstimate.retract)

    def merge_classes(self, into: Mapping[int, int]) -> None:
        """Call it when classes are renamed or merged."""
        self._confusion.merge_classes(into)
        self._figures = {}

    def figures(self) -> dict[str, Any]:
        """The fields of the status that are estimates."""
        if self._figures and self._version == self._model.version:
            return self._figures
        self._version = self._model.version
        overall, recent = self.accuracy.overall(), self.accuracy.recent()
        per_class = self._confusion.estimates(self._model.classes.names, self.accuracy.unchecked_share)
        self._figures = {
            "estimate": overall,
            "recent_estimate": recent,
            "effective_sample_size": self.accuracy.effective_sample_size,
            "saturated": self.accuracy.saturated and self._finds_every_class(per_class),
            "per_class": per_class,
            "comparison": self._comparison(overall, AccuracyEstimate.overall),
            "recent_comparison": self._comparison(recent, AccuracyEstimate.recent),
        }
        return self._figures

    def snapshot(self) -> Snapshot:
        compared = {name: estimate.snapshot() for name, estimate in self._compared.items()}
        return self.accuracy.snapshot() | {"compared": compared, "confusion": self._confusion.snapshot()}

    def restore(self, snapshot: Snapshot) -> None:
        self.accuracy.restore(snapshot)
        if "confusion" in snapshot:
            self._confusion.restore(snapshot["confusion"])
        else:
            self._confusion.first = self.accuracy.end
        for name, saved in snapshot.get("compared", {}).items():
            self._compared[name] = AccuracyEstimate()
            self._compared[name].restore(saved)

    def _finds_every_class(self, per_class: list[ClassEstimate]) -> bool:
        """Answers of one class only show that no other has been found yet."""
        expected = {self._model.classes.names[label] for label in self._model.expected_classes()}
        expected |= {each.label for each in per_class if each.answers}
        found = {each.label for each in per_class if each.answers and each.recall.low >= LEAST_RECALL}
        return len(found) > 1 and expected <= found

    def _comparison(self, cause: Estimate, span: Callable[[AccuracyEstimate], Estimate]) -> Comparison | None:
        others = {name: span(estimate) for name, estimate in self._compared.items()}
        return Comparison(cause=cause, **others) if others else None

    def _add(
        self, case: Case, label: int, add: Callable[[AccuracyEstimate, int, float, float, bool], None]
    ) -> None:
        self._figures = {}
        add(self.accuracy, case.number, case.chance_right, case.chance, label == case.suggestion)
        if case.agreement:  # A case that an earlier release counted has none.
            answer, ours, baseline = (
                self._name(label),
                self._name(case.suggestion),
                self._baseline(case) or "",
            )
            agrees = (
                _place(ours) == _place(answer),
                fold(baseline) == fold(answer),
                _place(baseline) == _place(answer),
            )
            for name, chance, right in zip(COMPARED, case.agreement[1:], agrees, strict=True):
                add(self._compared[name], case.number, chance, case.chance, right)

    def _agreement(self, case: Case) -> Agreement:
        """A guess without a reason agrees with an answer only if that has none either."""
        chances = {self._name(label): chance for label, chance in case.likeliest or ()}
        ours, baseline = self._name(case.suggestion), self._baseline(case) or ""
        chances[ours] = case.confidence
        alone = self._model.stops.causes.share_without_reason()

        def of(guess: str) -> tuple[float, float]:
            if not guess:
                return 0.0, 0.0
            place = sum(chance for cause, chance in chances.items() if _place(cause) == _place(guess))
            cause = chances.get(guess, 0.0) if split_cause(guess)[1] else alone * place
            return round(min(max(cause, 0.01), 1), 3), round(min(max(place, 0.01), 1), 3)

        return Agreement(*map(interned, (*of(ours), *of(baseline))))

    def _name(self, label: int | None) -> str:
        return "" if label is None else self._model.classes.names[label]

    def _baseline(self, case: Case) -> str | None:
        if case.baseline:
            return self._model.classes.current_name(case.baseline)
        return None if case.hint == NO_HINT else self._model.classes.names[case.hint]


def _place(cause: str) -> str:
    return fold(split_cause(cause)[0])
