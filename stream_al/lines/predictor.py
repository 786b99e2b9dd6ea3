"""Joins the line's learner with the general one."""

from collections.abc import Mapping

import numpy as np

from stream_al.arrays import Matrix, Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.case import Case, TrainingLabel
from stream_al.engine.case_store import CaseStore
from stream_al.engine.classes import Classes
from stream_al.engine.predictor import Guess, Predictor, Worth
from stream_al.engine.storage.records import Changes
from stream_al.learners import Learner
from stream_al.learners.base import NO_HINT
from stream_al.lines.causes import Belief
from stream_al.lines.new_stop import Prior
from stream_al.lines.stop import Stop, as_stop
from stream_al.lines.stop_model import NumberOf, StopModel


class StopPredictor(Predictor):
    def __init__(self, settings: StreamSettings, learner: Learner | None) -> None:
        self.stop_store = store = CaseStore(Stop, settings.recent_cases)
        super().__init__(settings, store, Classes(settings.classes, causes=True), learner)
        self.stops = StopModel(settings, store, self.classes)

    @property
    def general_share(self) -> float:
        """The general learner's share in the prediction of a stop. The line's learner has the rest."""
        if self.learner.is_users_own:
            return 1.0
        # Labels of format 1 have no suspects, and a rule's labels are not fit for the line's learner.
        examples, labelled_stops = self.learner.examples, self.stops.causes.labelled_stops
        older = (
            len(examples) > 1.2 * len(labelled_stops)
            and not self.stop_store.kept[examples[0].number].suspects
        )
        return self.stops.general_share(knows_more=older or bool(self.rules.labels))

    @property
    def values_length(self) -> bool:
        return self._settings.selector == "auto" and self.general_share < 1

    def worth(self, case: Case, utility: float, seconds: float) -> Worth:
        by_length, why = self.stops.worth(as_stop(case), seconds)
        return Worth(by_length if self.values_length else utility, why)

    def warnings(self) -> dict[str, str]:
        costs = {"cost": "the setting cost applies to feature rows, not to a line's stops"}
        return super().warnings() | (costs if self._settings.cost else {})

    def needed(self) -> set[int]:
        return super().needed() | {stop.number for stop in self.stops.causes.labelled_stops}

    def taught_classes(self) -> set[int]:
        return super().taught_classes() | self.stops.taught()

    def guess_stop(self, features: Matrix, hint: int, belief: Belief, number_of: NumberOf) -> Guess:
        """`features` has one row."""
        share = self.general_share
        ours = self.stops.probabilities(belief, number_of) if share < 1 else None
        if ours is None:
            return self.guess_each(features, [hint])[0]
        if share:
            general = self.guess_each(features, [hint])[0].probabilities
            ours = [share * theirs + (1 - share) * mine for theirs, mine in zip(general, ours, strict=True)]
        probabilities = np.round(ours, 8)
        return Guess(int(probabilities.argmax()), probabilities.tolist(), 0.0)

    def hint(self, prior: Prior, number_of: NumberOf) -> int:
        """The class that the prior suggests, or NO_HINT."""
        for answer in prior.listed:
            number_of(answer)
        # Labels need not be machine names. So the prior is used only if one of its answers is a class.
        classes = self.classes
        answers = (number for number in map(classes.find, prior.probabilities) if number is not None)
        if not any(prior.listed or classes.allowed or self.is_taught(number) for number in answers):
            return NO_HINT
        # Before the first label we follow the rule, so that the verdict agrees with the chain it shows.
        hint = number_of(prior.likeliest if self.learner.examples else prior.by_rule)
        return NO_HINT if hint is None else hint

    def changes(self) -> Changes:
        changes = super().changes()
        if self.stops.causes.machines:
            changes |= {
                "causes": self.stops.snapshot(),
                "stop_counts": self.stops.causes.stop_counts.snapshot(),
            }
        return changes

    def restore(self, snapshots: Mapping[str, Snapshot]) -> bool:
        as_saved = super().restore(snapshots)
        if "causes" in snapshots:
            self.stops.restore(snapshots["causes"])
            self.stops.causes.stop_counts.restore(snapshots["stop_counts"])
        return as_saved

    def _learn(self, case: Case, trained: TrainingLabel) -> None:
        if (stop := as_stop(case)).suspects:
            if not self.learner.is_users_own and (self.learner.examples or self.rules.labels):
                general = self.score(self.rows([stop])).probabilities[0, trained.label]
                self.stops.compare(stop, trained.label, float(general))
            self.stops.learn(stop, trained.label)
        super()._learn(case, trained)

    def _unlearn(self, case: Case, label: int) -> None:
        self.stops.forget(as_stop(case))
        super()._unlearn(case, label)

    def _renamed(self, merged: Mapping[int, int]) -> None:
        self.stops.restore(self.stops.snapshot())
