"""A stream's auxiliary pool: the labels that rules have made, and how far people's labels confirm them.

They never reach the learner.
A forest learns what the rule says, and a calibration weighs that against the learner.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from stream_al.arrays import Indices, Matrix, Snapshot
from stream_al.engine.storage.records import Changes
from stream_al.learners.base import Rows
from stream_al.learners.lookahead import Lookahead
from stream_al.learners.rules.calibration import RuleCalibration, RuleEvidence
from stream_al.learners.rules.model import RuleModel
from stream_al.learners.rules.trees import RuleForest, tally

CAPACITY = 2_000
TRUSTED_LABELS = 300
TREES = 32
GROWTH = 0.5  # The forest is grown anew when this share of the pool is new,
FEWEST_NEW = 150  # and either this many labels are, or half of the pool.
RECALIBRATION = 0.1  # The calibration is fitted anew when this share of the people's labels is new.
NOISY_LEAF, LABELS_PER_LEAF_ROW = 4, 50


class TrustedLabel(NamedTuple):
    """A person's label."""

    label: int
    earlier_prediction: list[float]  # The learner's probabilities before it had the label.


class RulePool:
    """Cases are identified by their numbers. `features_of` gives their feature vectors."""

    def __init__(self, features_of: Callable[[Iterable[int]], Matrix], seed: int) -> None:
        self.labels: dict[int, int] = {}
        self.trusted_labels: dict[int, TrustedLabel] = {}  # The latest, in the order in which they came.
        self._features_of, self._seed = features_of, seed
        self._rule_model: RuleModel | None = None
        self._calibration = RuleCalibration.prior()
        self._votes: Indices = np.zeros((0, 0), np.int64)  # People's labels in each leaf.
        self._trusted_leaves: dict[int, Indices] = {}
        self._oldest = 0  # No label has a lower number.
        self._until_regrow = 0  # Labels until the next forest.
        self._until_calibration = 0  # People's labels until the next calibration.
        self._unsaved: Changes = {}
        self._lookahead = Lookahead[Indices]()

    @property
    def classes(self) -> set[int]:
        """Those that the rules' labels use."""
        return self._rule_model.used_classes if self._rule_model else set()

    def oldest(self) -> int:
        """The lowest number of a pool that has labels."""
        while self._oldest not in self.labels:
            self._oldest += 1
        return self._oldest

    def expect(self, first: int, features: Matrix) -> None:
        """As `Learner.expect`."""
        self._lookahead.expect(first, features)

    def add(self, number: int, label: int) -> None:
        self._oldest = min(self._oldest, number) if self.labels else number
        self.labels[number] = label
        self._until_regrow -= 1
        if self._until_regrow <= 0 or len(self.labels) == 1 or not self._rule_model:
            self._regrow()
        else:
            self._rule_model.add(number, self._leaves_of(self._rule_model, number), label)

    def remove(self, number: int) -> None:
        del self.labels[number]
        if self._rule_model:
            self._rule_model.remove(number)

    def set_trusted(self, number: int, trusted: TrustedLabel | None) -> None:
        """Take a person's label into account or, with None, out of it."""
        replaced = self.trusted_labels.pop(number, None)
        if trusted:
            self.trusted_labels[number] = trusted
        if len(self.trusted_labels) > TRUSTED_LABELS:
            del self.trusted_labels[next(iter(self.trusted_labels))]
        self._until_calibration -= 1
        if replaced or self._until_calibration <= 0:
            self._recalibrate()
        elif self._rule_model:
            if trusted:
                self._trusted_leaves[number] = self._leaves_of(self._rule_model, number)
            self._count_votes(self._rule_model)
            self._save_calibration()

    def merge_classes(self, into: Mapping[int, int]) -> None:
        for number, (label, earlier) in self.trusted_labels.items():
            targets = [into.get(each, each) for each in range(len(earlier))]
            merged = np.bincount(targets, earlier, minlength=len(earlier)).tolist()
            self.trusted_labels[number] = TrustedLabel(into.get(label, label), merged)
        self._recalibrate()

    def set_trusted_classes(self, labels: Mapping[int, int]) -> None:
        """For people's labels that have their former classes back, by case number."""
        for number in labels.keys() & self.trusted_labels.keys():
            self.trusted_labels[number] = self.trusted_labels[number]._replace(label=labels[number])
        self._recalibrate()

    def judge(self, rows: Rows, people: Matrix) -> Matrix:
        """Probabilities by rule and people together. `people` are the learner's, made `unbiased`."""
        assert self._rule_model, "only a pool with labels is asked"
        leaves = self._lookahead.apply(self._rule_model.forest.leaves, int(rows.numbers[0]), rows.features)
        return self._calibration.judge(self._evidence(self._rule_model, leaves, people))

    def changes(self) -> Changes:
        changes, self._unsaved = self._unsaved, {}
        return changes | {"rules/patience": {"labels": self._until_regrow}} if self._rule_model else changes

    def restore(self, snapshots: Mapping[str, Snapshot], labels: dict[int, int]) -> None:
        self.labels, self._oldest = labels, min(labels, default=0)
        if "rules/forest" not in snapshots:
            return
        saved = snapshots["rules/referee"]
        self._until_regrow, self._calibration = (
            snapshots["rules/patience"]["labels"],
            RuleCalibration(**saved["referee"]),
        )
        self._until_calibration = saved.get("patience", 0)
        self.trusted_labels = {number: TrustedLabel(*trusted) for number, trusted in saved["witnesses"]}
        self._rule_model = RuleModel(
            RuleForest(**snapshots["rules/forest"]), self._features_of(labels), labels
        )
        self._count_votes(self._rule_model)

    def _regrow(self) -> None:
        labels = dict(sorted(self.labels.items()))
        features, random = self._features_of(labels), np.random.default_rng([self._seed, max(labels)])
        leaf = min(1 + len(labels) // LABELS_PER_LEAF_ROW, NOISY_LEAF)
        forest = RuleForest.grown(features, np.array(list(labels.values())), TREES, leaf, random)
        self._rule_model = RuleModel(forest, features, labels)
        self._until_regrow = max(int(GROWTH * len(labels)), min(len(labels), FEWEST_NEW))
        self._lookahead.clear()
        self._trusted_leaves = {}
        self._unsaved["rules/forest"] = asdict(forest)
        self._recalibrate()

    def _recalibrate(self) -> None:
        if not (rule_model := self._rule_model):
            return
        leaves, labels = self._count_votes(rule_model)
        self._calibration = RuleCalibration.prior()
        if self.trusted_labels:
            views = [trusted.earlier_prediction for trusted in self.trusted_labels.values()]
            classes = max(rule_model.classes, *map(len, views))
            # An earlier prediction lacks the classes added since. Give each of them an even share.
            people = np.array([view + [1 / classes] * (classes - len(view)) for view in views])
            evidence = self._evidence(rule_model, leaves, people)
            evidence.votes[np.arange(len(labels)), labels] -= 1
            self._calibration = RuleCalibration.fitted(evidence, labels)
        self._until_calibration = int(RECALIBRATION * len(self.trusted_labels))
        self._save_calibration()

    def _save_calibration(self) -> None:
        self._unsaved["rules/referee"] = {
            "referee": asdict(self._calibration),
            "witnesses": list(self.trusted_labels.items()),
            "patience": self._until_calibration,
        }

    def _leaves_of(self, rule_model: RuleModel, number: int) -> Indices:
        """Those of a case that was just predicted are still known."""
        leaves = self._lookahead.apply(rule_model.forest.leaves, number, self._features_of([number]))
        return np.array(leaves[0])

    def _count_votes(self, rule_model: RuleModel) -> tuple[Indices, Indices]:
        """Returns the leaves and the labels of the cases that people labelled."""
        known, forest = self._trusted_leaves, rule_model.forest
        if new := [number for number in self.trusted_labels if number not in known]:
            known.update(zip(new, forest.leaves(self._features_of(new)), strict=True))
        self._trusted_leaves = {number: known[number] for number in self.trusted_labels}
        leaves = np.array(list(self._trusted_leaves.values()), np.int64).reshape(-1, len(forest.roots))
        labels = np.array([trusted.label for trusted in self.trusted_labels.values()], np.int64)
        self._votes = tally(
            leaves, labels[:, None], (len(rule_model.forest.columns), labels.max(initial=0) + 1)
        )
        return leaves, labels

    def _evidence(self, rule_model: RuleModel, leaves: Indices, people: Matrix) -> RuleEvidence:
        votes = np.zeros(people.shape)
        votes[:, : self._votes.shape[1]] = self._votes.take(leaves, 0).sum(1) / TREES
        return RuleEvidence(rule_model.predict(leaves, people.shape[1]), people, votes)
