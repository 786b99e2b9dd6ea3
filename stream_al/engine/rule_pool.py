"""A stream's auxiliary pool: the labels that rules have made, and how far people's labels bear them out.

They never reach the learner. A forest imitates the rule, and a referee weighs it against the learner.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from stream_al.arrays import Indices, Matrix, Snapshot
from stream_al.engine.saved import Changes
from stream_al.noisy_labels.imitator import Imitator
from stream_al.noisy_labels.referee import Evidence, Referee
from stream_al.noisy_labels.trees import Forest, tally

CAPACITY = 2_000
WITNESSES = 300
TREES = 32
GROWTH = 0.25  # The forest is grown anew when this share of the pool is new.
NOISY_LEAF, LABELS_PER_LEAF_ROW = 4, 50


class Witness(NamedTuple):
    """A person's label."""

    label: int
    foreseen: list[float]  # The learner's view of the case before it had the label.


class RulePool:
    """Cases go by their numbers. `features_of` gives their rows."""

    def __init__(self, features_of: Callable[[Iterable[int]], Matrix], seed: int) -> None:
        self.labels: dict[int, int] = {}
        self.witnesses: dict[int, Witness] = {}  # The latest, in the order in which they came.
        self._features_of, self._seed = features_of, seed
        self._imitator: Imitator | None = None
        self._referee = Referee.untaught()
        self._votes: Indices = np.zeros((0, 0), np.int64)  # The witnesses' labels in each leaf.
        self._patience = 0  # Labels until the next forest.
        self._unsaved: Changes = {}

    def add(self, number: int, label: int) -> None:
        self.labels[number] = label
        self._patience -= 1
        if self._patience <= 0 or len(self.labels) == 1 or not self._imitator:
            self._regrow()
        else:
            self._imitator.add(number, self._leaves(self._imitator, [number])[0], label)

    def remove(self, number: int) -> None:
        del self.labels[number]
        if self._imitator:
            self._imitator.remove(number)

    def hear(self, number: int, witness: Witness | None) -> None:
        """Take a person's label into account or, with None, out of it."""
        self.witnesses.pop(number, None)
        if witness:
            self.witnesses[number] = witness
        if len(self.witnesses) > WITNESSES:
            del self.witnesses[next(iter(self.witnesses))]
        self._retrial()

    def judge(self, features: Matrix, people: Matrix) -> Matrix:
        """Probabilities by rule and people together. `people` are the learner's, made `unbiased`."""
        assert self._imitator, "only a pool with labels is asked"
        leaves = self._imitator.forest.leaves(features)
        return self._referee.judge(self._evidence(self._imitator, leaves, people))

    def changes(self) -> Changes:
        changes, self._unsaved = self._unsaved, {}
        return changes | {"rules/patience": {"labels": self._patience}} if self._imitator else changes

    def restore(self, snapshots: Mapping[str, Snapshot], labels: dict[int, int]) -> None:
        self.labels = labels
        if "rules/forest" not in snapshots:
            return
        saved = snapshots["rules/referee"]
        self._patience, self._referee = snapshots["rules/patience"]["labels"], Referee(**saved["referee"])
        self.witnesses = {number: Witness(*witness) for number, witness in saved["witnesses"]}
        self._imitator = Imitator(Forest(**snapshots["rules/forest"]), self._features_of(labels), labels)
        self._count_votes(self._imitator)

    def _regrow(self) -> None:
        labels = dict(sorted(self.labels.items()))
        features, random = self._features_of(labels), np.random.default_rng([self._seed, max(labels)])
        leaf = min(1 + len(labels) // LABELS_PER_LEAF_ROW, NOISY_LEAF)
        forest = Forest.grown(features, np.array(list(labels.values())), TREES, leaf, random)
        self._imitator, self._patience = Imitator(forest, features, labels), int(GROWTH * len(labels))
        self._unsaved["rules/forest"] = asdict(forest)
        self._retrial()

    def _retrial(self) -> None:
        if not (imitator := self._imitator):
            return
        leaves, labels = self._count_votes(imitator)
        self._referee = Referee.untaught()
        if self.witnesses:
            views = [witness.foreseen for witness in self.witnesses.values()]
            classes = max(imitator.classes, *map(len, views))
            # Of a class that came later, the learner had no label.
            people = np.array([view + [1 / classes] * (classes - len(view)) for view in views])
            evidence = self._evidence(imitator, leaves, people)
            evidence.votes[np.arange(len(labels)), labels] -= 1
            self._referee = Referee.taught(evidence, labels)
        self._unsaved["rules/referee"] = {
            "referee": asdict(self._referee),
            "witnesses": list(self.witnesses.items()),
        }

    def _count_votes(self, imitator: Imitator) -> tuple[Indices, Indices]:
        """Returns the witnesses' leaves and labels."""
        leaves = self._leaves(imitator, self.witnesses)
        labels = np.array([witness.label for witness in self.witnesses.values()], np.int64)
        self._votes = tally(
            leaves, labels[:, None], (len(imitator.forest.columns), labels.max(initial=0) + 1)
        )
        return leaves, labels

    def _leaves(self, imitator: Imitator, numbers: Iterable[int]) -> Indices:
        return imitator.forest.leaves(self._features_of(numbers))

    def _evidence(self, imitator: Imitator, leaves: Indices, people: Matrix) -> Evidence:
        votes = np.zeros(people.shape)
        votes[:, : self._votes.shape[1]] = self._votes[leaves].sum(1) / TREES
        return Evidence(imitator.predict(leaves, people.shape[1]), people, votes)
