"""What one stream has learned from labels: its classes, its learner and the labels of rules."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from stream_al.arrays import Indices, Matrix, Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.case import Case, TrainingLabel
from stream_al.engine.case_rows import CaseRows
from stream_al.engine.case_store import CaseStore
from stream_al.engine.classes import Classes
from stream_al.engine.drift import DriftMonitor
from stream_al.engine.reliability import FEWEST_ANSWERS, HeldOut, Reliability
from stream_al.engine.renames import Renames
from stream_al.engine.rule_pool import CAPACITY, RulePool
from stream_al.engine.scorer import Scorer
from stream_al.engine.storage.records import Changes, section
from stream_al.learners import Learner, make_learner
from stream_al.learners.base import NO_HINT, Example, Rows, Scores
from stream_al.learners.columns import Columns
from stream_al.messages import Value

LEARNER_POWER = 3.5  # A learner is calibrated on all labels, the wrong ones too, which makes it unsure.
TRUST_STEP = 0.05  # A smaller change of a label's trust is not worth a new verdict.
CREDIT_STEP, LEAST_CREDIT = 0.2, 0.05  # New weights cost a tuning.


class Guess(NamedTuple):
    label: int | None  # None while there is nothing to go on.
    probabilities: list[float]
    utility: float


class Predictor(CaseRows):
    """Each kind of stream extends it. It is also the `SelectorContext` that selectors look at."""

    def __init__(
        self, settings: StreamSettings, store: CaseStore[Any], classes: Classes, learner: Learner | None
    ) -> None:
        super().__init__(store)
        self.learner = learner or make_learner(
            settings.learner, capacity=settings.max_labels, seed=settings.seed
        )
        self.rules = RulePool(self._features_of, settings.seed)
        self.learner.name_columns(lambda row: self.columns.decode(row))
        self.classes = classes
        self.renames = Renames(classes, store)
        self.monitor = DriftMonitor()
        self.trains_learner = True
        self.reliability = Reliability()
        self.frozen = False  # A frozen model learns nothing, and no labels are requested.
        self.version = 0  # Grows whenever earlier guesses no longer hold.
        self._settings = settings
        self._scorer = Scorer(self.learner, self.rules, self.classes)
        self._saved_version = -1
        self._taught: tuple[int, set[int]] = -1, set()

    @property
    def drift(self) -> float:
        return self.monitor.level

    @property
    def persistence(self) -> float:
        return 0.0

    @property
    def open_requests(self) -> int:
        return len(self.store.open)

    @property
    def values_length(self) -> bool:
        """Whether a long case is likelier to be asked about."""
        return False

    def utility(self, case: Case) -> float:
        """What an answer would teach about a case that lasts, on any scale."""
        return 1 - case.confidence

    def why_ask(self, case: Case, seconds: float) -> dict[str, Any] | None:
        """For the person who is asked."""
        return None

    def trust(self, case: Case) -> float:
        """The chance that the case's standing human label is right."""
        return 1.0 if case.trust is None else case.trust

    def is_doubtful(self, case: Case) -> bool:
        """Whether later labels may change its verdict, even after it has left memory."""
        return False

    def reconsider(self, cases: Sequence[Case]) -> list[Case]:
        """Judge doubtful old cases again. Returns those whose verdicts have changed."""
        return []

    @property
    def cross_check_key(self) -> object:
        """Changes whenever `cross_check` may. What is kept for longer would differ after a restore."""
        return self.version

    def cross_check(self) -> HeldOut | None:
        """What the other labels say of each person's label that the model holds."""
        if (probabilities := self.learner.held_out()) is None:
            return None
        padded = np.zeros((len(probabilities), len(self.classes.names)))
        padded[:, : probabilities.shape[1]] = probabilities
        cases = [self.store.kept[example.number] for example in self.learner.examples]
        return HeldOut(cases, padded, power=LEARNER_POWER)

    def rate_labellers(self) -> list[Case]:
        """Weigh people's labels anew. Returns the cases whose trust has changed."""
        if self.frozen or (held_out := self.cross_check()) is None or len(held_out.cases) < FEWEST_ANSWERS:
            return []
        changed = []
        for number, trust in self.reliability.fit(held_out).items():
            case = self.store.kept[number]
            if not case.dismissed and abs(trust - self.trust(case)) >= TRUST_STEP:
                case.trust = round(trust, 2)
                self.store.touch(case)
                changed.append(case)
        self._reweigh(changed)
        self.version += 1
        return changed

    def credit(self, labeller: str | None) -> float:
        """The square of this person's lead over guessing, relative to the best labeller's."""
        ratings = self.reliability.ratings.values()
        own, best = self.reliability.rating(labeller), max((each.low for each in ratings), default=0)
        if own.mean >= best:
            return 1.0
        chance = 1 / max(len(self._scorer.learned_classes()), 2)
        return round(max((max(own.mean - chance, 0) / max(best - chance, 1e-9)) ** 2, LEAST_CREDIT), 2)

    def warnings(self) -> dict[str, str]:
        """What can go wrong while a stream runs, by kind."""
        warnings, name = {}, self._settings.learner
        if self.learner.failure:
            warnings["failure"] = (
                f"the learner {name} keeps failing, with {len(self.learner.examples)} labels; "
                f"while it does, the classes' shares are the prediction. {self.learner.failure}"
            )
        if self.learner.row_failure:
            warnings["row failure"] = (
                f"the learner {name} fails on some rows: it does not learn from them, and the "
                f"classes' shares are their prediction. {self.learner.row_failure}"
            )
        return warnings

    def needed(self) -> set[int]:
        """The cases that must stay in the store, by number."""
        return {
            *(example.number for example in self.learner.examples),
            *self.rules.labels,
            *self.rules.trusted_labels,
        }

    def taught_classes(self) -> set[int]:
        return self._scorer.learned_classes() | self.rules.classes

    def expected_classes(self) -> set[int]:
        """Those that the stream should be able to find."""
        return self.taught_classes()

    def is_taught(self, label: int) -> bool:
        if self._taught[0] != self.version:
            self._taught = self.version, self.taught_classes()
        return label in self._taught[1]

    def class_names(self) -> list[str]:
        """The classes that the settings allow or, without such a list, those that labels have used."""
        if self.classes.allowed:
            return list(self.classes.allowed.values())
        return [self.classes.names[label] for label in sorted(self.taught_classes())]

    def admit(self, features: Mapping[str, Value]) -> list[str]:
        """Make room for new features. Returns the text features that can take no more categories."""
        width = len(self.columns.columns)
        full = self.columns.admit(features)
        self.learner.widen(self.columns.blanks(width))
        self.version += 1
        return full

    def guess_each(self, features: Matrix, hints: list[int]) -> list[Guess]:
        """Guesses for cases of which any one could be the next."""
        return self._guess(Rows(features, np.full(len(features), self.store.recent.end), np.array(hints)))

    def _guess(self, rows: Rows, *, in_order: bool = False) -> list[Guess]:
        if not self.learner.examples and not self.rules.labels:
            return [
                Guess(None if hint == NO_HINT else hint, self._scorer.without_labels(hint), 0.0)
                for hint in rows.hints.tolist()
            ]
        scores = self._in_context(rows, self.score(rows), in_order=in_order)
        # Rounded, so that messages are short and the last bits of a matrix product cannot show.
        probabilities = scores.probabilities.astype(np.float64).round(8)
        labels = self._choose(probabilities)
        each = zip(labels.tolist(), probabilities.tolist(), scores.utility.tolist(), strict=True)
        return list(map(tuple.__new__, repeat(Guess), each))  # Half the cost of calling the class.

    def _in_context(self, rows: Rows, scores: Scores, *, in_order: bool) -> Scores:
        """The scores, with what the stream knows besides each row's own features."""
        return scores

    def _choose(self, probabilities: Matrix) -> Indices:
        labels: Indices = probabilities.argmax(1)
        return labels

    def score(self, rows: Rows) -> Scores:
        """Each row on its own, whatever came before it."""
        if self.rules.labels:
            return self._scorer.joint_scores(rows, self.taught_classes())
        return self.learner.predict(rows, len(self.classes.names))

    def train(self, case: Case, trained: TrainingLabel | None) -> None:
        """Replace what the model knows of a case. People's labels go to the learner, rules' to their pool."""
        self.store.keep(case)
        self._forget(case)
        if trained and trained.trusted:
            self._learn(case, trained)
        elif trained and self._make_room(case):
            case.trained = trained
            self.rules.add(case.number, trained.label)
        self.version += 1

    def rename(self, old: str, new: str, *, undo: bool) -> list[Case]:
        """Returns the cases whose verdicts may have changed. Call `renames.check` first."""
        merged = self.classes.duplicates()
        changed = self.renames.undo() if undo else self.renames.apply(old, new)
        duplicates = self.classes.duplicates()
        for case in changed:
            if case.trained and self.rules.labels.get(case.number, case.trained.label) != case.trained.label:
                self.rules.remove(case.number)
                self.rules.add(case.number, case.trained.label)
        self.rules.merge_classes(duplicates)
        if undo and self.rules.labels:
            self.rules.set_trusted_classes({case.number: case.human.label for case in changed if case.human})
        self._scorer.clear()
        kept = (self.store.kept[example.number] for example in self.learner.examples)
        if examples := [self._example(case, case.trained) for case in kept if case.trained]:
            self.learner.fit(examples, self.seen())
        self._renamed(merged | duplicates)
        self.version += 1
        return changed

    def changes(self) -> Changes:
        changes: Changes = {"classes": {"names": self.classes.names, "renamed": self.classes.renamed}}
        changes |= self.rules.changes() | self.renames.changes()
        if self._saved_version != self.version:
            self._saved_version = self.version
            parts = self.learner.snapshot()
            changes["reliability"] = self.reliability.snapshot()
            changes["columns"] = {"columns": self.columns.columns}
            changes["learner"] = {"setup": self._setup, "parts": list(parts)}
            changes |= {f"learner/{name}": part for name, part in parts.items()}
        return changes

    def restore(self, snapshots: Mapping[str, Snapshot]) -> bool:
        """Returns whether the learner is as it was saved. If not, it has learned its labels anew."""
        self.columns = Columns(snapshots["columns"]["columns"])
        self.classes.restore(snapshots["classes"]["names"], snapshots["classes"].get("renamed", {}))
        self.renames.restore(snapshots)
        if "reliability" in snapshots:
            self.reliability.restore(snapshots["reliability"])
        duplicates = self.classes.duplicates()
        merged = self.store.merge_classes(duplicates)
        trained_cases = [(case, case.trained) for case in self.store.kept.values() if case.trained]
        examples = {
            case.number: self._example(case, trained)
            for case, trained in trained_cases
            if trained.trusted and self.trains_learner
        }
        self.rules.restore(
            snapshots,
            {case.number: trained.label for case, trained in trained_cases if not trained.trusted},
        )
        if merged:
            self.rules.merge_classes(duplicates)
        if snapshots["learner"]["setup"] == self._setup and not merged:
            parts = section(snapshots, "learner/")
            self.learner.restore({name: parts[name] for name in snapshots["learner"]["parts"]}, examples)
            return True
        if examples:
            self.learner.fit(list(examples.values()), self.seen())
        else:
            self.learner.widen(self.columns.blanks(0))
        return False

    @property
    def _setup(self) -> list[str | int]:
        """The settings under which a learner's snapshot holds. Under others, the labels are learned anew."""
        return [self._settings.learner, self._settings.max_labels, self._settings.seed]

    def _learn(self, case: Case, trained: TrainingLabel) -> None:
        """A person's label."""
        if self.rules.labels:
            self._scorer.trust(self.rows([case]), trained.label)
        case.trained = trained
        self._learn_example(self._example(case, trained))

    def _reweigh(self, changed: list[Case]) -> None:
        """The trust of these cases has changed. Only their labellers' credit reaches the learner.

        It lowers the weight of single outliers itself, as it learns each. Trust as their weight would cost
        a tuning after most labels, and accuracy where classes overlap.
        """
        if len(self.reliability.ratings) < 2:
            return
        kept, credit = (self.store.kept[each.number] for each in self.learner.examples), cache(self.credit)
        held = [
            (case, case.trained, credit(case.human.labeller)) for case in kept if case.trained and case.human
        ]
        if any(abs(new - trained.credit) >= CREDIT_STEP for _, trained, new in held):
            examples = []
            for case, trained, new in held:
                if new != trained.credit:
                    self.store.touch(case)
                case.trained = trained._replace(credit=new)
                examples.append(self._example(case, case.trained))
            self._scorer.clear()
            self.learner.reweigh(examples, self.seen)

    def _learn_example(self, example: Example) -> None:
        self._scorer.clear()
        self.learner.learn(example, partial(self.seen, self.learner.most_seen))

    def _unlearn(self, case: Case, label: int) -> None:
        """Undo `_learn`."""
        self._scorer.clear()
        self.learner.forget(case.number, self.seen)

    def _renamed(self, merged: Mapping[int, int]) -> None:
        """Classes have new names, and those in `merged` have become others, or themselves again."""

    def _forget(self, case: Case) -> None:
        trained, case.trained = case.trained, None
        if trained and trained.trusted:
            self._unlearn(case, trained.label)
        elif trained:
            self.rules.remove(case.number)
        if case.number in self.rules.trusted_labels:
            self.rules.set_trusted(case.number, None)

    def _make_room(self, case: Case) -> bool:
        """Ready the pool for this case's rule label. A full pool keeps those of the latest cases."""
        if not self.rules.labels:
            self._scorer.recall_trusted_labels(self.store.kept)
        if len(self.rules.labels) >= CAPACITY:
            oldest = self.store.kept[self.rules.oldest()]
            if oldest.number > case.number:
                return False
            self._forget(oldest)
            self.store.touch(oldest)
        return True
