"""The learner for rows, with what only rows have: states that last, and costs."""

from collections.abc import Mapping

from stream_al.arrays import Indices, Matrix, Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.case import Case
from stream_al.engine.case_store import CaseStore
from stream_al.engine.classes import Classes
from stream_al.engine.predictor import Guess, Predictor
from stream_al.engine.storage.records import Changes, section
from stream_al.learners import Learner
from stream_al.learners.base import Example, Rows, Scores
from stream_al.rows.costs import Costs
from stream_al.rows.persistence import StateTracker

LABELS_BEFORE_CHECK = 60


class RowPredictor(Predictor):
    def __init__(self, settings: StreamSettings, learner: Learner | None) -> None:
        super().__init__(settings, CaseStore(Case, settings.recent_cases), Classes(settings.classes), learner)
        self.tracker = StateTracker(self)
        self.costs = Costs(settings, self) if settings.cost else None

    @property
    def persistence(self) -> float:
        return self.tracker.persistence

    def expected_classes(self) -> set[int]:
        return super().expected_classes() | set(self.costs.costly if self.costs else ())

    def warnings(self) -> dict[str, str]:
        warnings, settings = super().warnings(), self._settings
        if self.costs and len(self.learner.examples) >= min(LABELS_BEFORE_CHECK, 0.9 * settings.max_labels):
            taught = self.taught_classes()
            for name in (name for name, _ in settings.cost if self.classes.find(name) not in taught):
                warnings[f"cost of {name}"] = (
                    f"{name!r} has a cost, but no label has named it yet: is it misspelt?"
                )
        return warnings

    def expect(self, features: Matrix) -> None:
        """These will probably be the next cases."""
        self._scorer.expect(self.store.recent.end, features)

    def guess_in_order(self, features: Matrix) -> list[Guess]:
        """Guesses for the next cases, in their order."""
        return self._guess(Rows.consecutive(features, self.store.recent.end), in_order=True)

    def changes(self) -> Changes:
        changes = super().changes() | (self.costs.changes() if self.costs else {})
        changes["persistence/position"] = self.tracker.position()
        if "learner" in changes:
            changes["persistence/learned"] = self.tracker.learned()
        return changes

    def restore(self, snapshots: Mapping[str, Snapshot]) -> bool:
        if as_saved := super().restore(snapshots):
            self.tracker.restore(section(snapshots, "persistence/"))
        if self.costs:
            self.costs.restore(snapshots)
        return as_saved

    def _in_context(self, rows: Rows, scores: Scores, *, in_order: bool) -> Scores:
        scores = self.tracker.follow(rows, scores) if in_order else self.tracker.preview(rows, scores)
        return self.costs.revise(rows, scores) if self.costs else scores

    def _choose(self, probabilities: Matrix) -> Indices:
        return self.costs.choose(probabilities) if self.costs else super()._choose(probabilities)

    def _learn_example(self, example: Example) -> None:
        self.tracker.judge(example)
        if self.costs:
            self.costs.note(example)
        super()._learn_example(example)
        if self.costs:
            self.costs.learn(example.label)
        self.tracker.restart()

    def _unlearn(self, case: Case, label: int) -> None:
        super()._unlearn(case, label)
        self.tracker.retract(label)
        if self.costs:
            self.costs.learn(label)

    def _renamed(self, merged: Mapping[int, int]) -> None:
        if merged:
            self.tracker.retract(*merged)
        if self.costs:
            self.costs.fit()
