"""Scores rows by people's labels and by rules' labels together."""

from collections.abc import Mapping

import numpy as np

from stream_al.arrays import Matrix
from stream_al.engine.case import Case
from stream_al.engine.classes import Classes
from stream_al.engine.rule_pool import TRUSTED_LABELS, RulePool, TrustedLabel
from stream_al.learners.base import NO_HINT, Learner, Rows, Scores
from stream_al.learners.lookahead import Lookahead
from stream_al.learners.rules.calibration import unbiased

RULE_CONFIDENCE = 0.8  # The probability given to the rule's answer before the first label.
SCORED_AHEAD = 32  # Few, because each label from a person makes the rest stale.


class Scorer:
    """Joins a learner and a pool of rule labels."""

    def __init__(self, learner: Learner, rules: RulePool, classes: Classes) -> None:
        self._learner, self._rules, self._classes = learner, rules, classes
        # The learner's probabilities, which outlast a rule's label.
        self._by_people = Lookahead[Matrix](SCORED_AHEAD)
        self._learned: set[int] = set()

    def learned_classes(self) -> set[int]:
        """Those of people's labels."""
        self._learned = self._learned or {example.label for example in self._learner.examples}
        return self._learned

    def expect(self, first: int, features: Matrix) -> None:
        """As `Learner.expect`."""
        for part in (self._learner, self._rules, self._by_people):
            part.expect(first, features)

    def clear(self) -> None:
        """Call when the learner changes."""
        self._by_people.clear()
        self._learned = set()

    def joint_scores(self, rows: Rows, taught: set[int]) -> Scores:
        """For a pool that has labels. Only a taught class or a row's hint is possible."""
        probabilities = self._rules.judge(rows, self._learner_probabilities(rows))
        for label in set(range(len(self._classes.names))) - taught:
            probabilities[rows.hints != label, label] = 0
        probabilities /= probabilities.sum(1, keepdims=True)
        ordered = np.sort(probabilities, axis=1).round(8)
        return Scores(probabilities, ordered[:, :-1].max(1, initial=0) - ordered[:, -1])

    def without_labels(self, hint: int) -> list[float]:
        """The probabilities before any label."""
        count, merged = len(self._classes.names), self._classes.duplicates()
        spread = 1 if hint == NO_HINT else 1 - RULE_CONFIDENCE
        probabilities = [0.0 if label in merged else spread / (count - len(merged)) for label in range(count)]
        if hint != NO_HINT:
            probabilities[hint] += RULE_CONFIDENCE
        return probabilities

    def trust(self, row: Rows, label: int) -> None:
        """Tell the pool of a person's label. Call before the learner learns it."""
        earlier_prediction = self._learner_probabilities(row)[0].round(4).tolist()
        self._rules.set_trusted(int(row.numbers[0]), TrustedLabel(label, earlier_prediction))

    def recall_trusted_labels(self, cases: Mapping[int, Case]) -> None:
        """Collect the labels that people gave before the first rule label, each with what was predicted."""
        classes, self._rules.trusted_labels = len(self._classes.names), {}
        for example in self._learner.examples[-TRUSTED_LABELS:]:
            case = cases[example.number]
            rivals = max(classes - (case.suggestion is not None), 1)
            earlier_prediction = [(1 - case.confidence) / rivals] * classes
            if case.suggestion is not None:
                earlier_prediction[case.suggestion] = case.confidence
            self._rules.trusted_labels[case.number] = TrustedLabel(example.label, earlier_prediction)

    def _learner_probabilities(self, rows: Rows) -> Matrix:
        classes, first = len(self._classes.names), int(rows.numbers[0])
        if set(rows.hints.tolist()) != {NO_HINT}:
            return self._unbiased(rows)
        return self._by_people.apply(
            lambda features: self._unbiased(Rows.consecutive(features, first)), first, rows.features, classes
        )

    def _unbiased(self, rows: Rows) -> Matrix:
        classes, examples = len(self._classes.names), self._learner.examples
        if examples:
            probabilities = self._learner.predict(rows, classes).probabilities.astype(np.float64).round(8)
        else:
            probabilities = np.array(list(map(self.without_labels, rows.hints.tolist())))
        counts = np.bincount([example.label for example in examples], minlength=classes)
        return unbiased(probabilities, counts)
