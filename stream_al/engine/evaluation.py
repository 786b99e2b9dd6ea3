"""All that a stream estimates about itself from the answers to its requests."""

from collections.abc import Callable
from typing import Any

from stream_al.arrays import Snapshot
from stream_al.engine.case import Case
from stream_al.engine.class_estimates import Confusion
from stream_al.engine.estimate import AccuracyEstimate
from stream_al.engine.predictor import Predictor
from stream_al.messages import ClassEstimate, Estimate

LEAST_RECALL = 1 / 3  # A class whose interval of recall reaches below this may be missed.


Add = Callable[[AccuracyEstimate, int, float, float, bool], None]


class Evaluation:
    """Every estimate rests on the same answers, so the figures can be compared."""

    def __init__(self, predictor: Predictor) -> None:
        self.accuracy = AccuracyEstimate()
        self._confusion = Confusion()
        # Kept, since a status is read far more often than it changes.
        self._figures: dict[str, Any] = {}
        self._version = -1, 0  # Of the model and its classes, when the figures were made.
        self._predictor = predictor

    def count(self, case: Case, asked: bool) -> None:
        """Note each case once, when its chance of being asked is final."""
        self.accuracy.count(case.number, confidence := case.chance_right, case.chance, asked)
        self._confusion.count(case, confidence)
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

    def figures(self) -> dict[str, Any]:
        """The fields of the status that are estimates."""
        version = self._predictor.version, len(self._predictor.classes.names)
        if self._figures and self._version == version:
            return self._figures
        self._version = version
        overall, recent = self.accuracy.overall(), self.accuracy.recent()
        classes = self._predictor.classes
        per_class = self._confusion.estimates(
            classes.names, classes.duplicates(), self.accuracy.unchecked_share
        )
        self._figures = {
            "estimate": overall,
            "recent_estimate": recent,
            "effective_sample_size": self.accuracy.effective_sample_size,
            "saturated": self.accuracy.saturated and self._finds_every_class(per_class),
            "per_class": per_class,
        }
        self._figures |= self._more_figures(overall, recent)
        return self._figures

    def snapshot(self) -> Snapshot:
        return self.accuracy.snapshot() | {"confusion": self._confusion.snapshot()}

    def restore(self, snapshot: Snapshot) -> None:
        self.accuracy.restore(snapshot)
        if "confusion" in snapshot:
            self._confusion.restore(snapshot["confusion"])
        else:
            self._confusion.first = self.accuracy.end

    def _finds_every_class(self, per_class: list[ClassEstimate]) -> bool:
        """Answers of one class only show that no other has been found yet."""
        expected = {self._predictor.classes.names[label] for label in self._predictor.expected_classes()}
        expected |= {each.label for each in per_class if each.answers}
        found = {each.label for each in per_class if each.answers and each.recall.low >= LEAST_RECALL}
        return len(found) > 1 and expected <= found

    def _more_figures(self, overall: Estimate, recent: Estimate) -> dict[str, Any]:
        return {}

    def _add(self, case: Case, label: int, add: Add) -> None:
        self._figures = {}
        add(self.accuracy, case.number, case.chance_right, case.chance, label == case.suggestion)
