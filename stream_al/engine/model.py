"""What one stream has learned: hands each label to the parts that learn, and joins their guesses."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from stream_al.arrays import Matrix, Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.case import Case, TrainingLabel
from stream_al.engine.case_rows import CaseRows
from stream_al.engine.case_store import CaseStore
from stream_al.engine.classes import Classes
from stream_al.engine.drift import DriftMonitor
from stream_al.engine.rule_pool import CAPACITY, RulePool
from stream_al.engine.scorer import Scorer
from stream_al.engine.storage.records import Changes, section
from stream_al.learners import Learner, make_learner
from stream_al.learners.base import NO_HINT, Example, Rows, Scores
from stream_al.learners.columns import Columns
from stream_al.learners.kernel import KernelLearner
from stream_al.lines.causes import Belief
from stream_al.lines.stop_model import NumberOf, StopModel
from stream_al.messages import Value
from stream_al.rows.costs import Costs
from stream_al.rows.persistence import StateTracker


class Guess(NamedTuple):
    label: int | None  # None while there is nothing to go on.
    probabilities: list[float]
    utility: float


class Model(CaseRows):
    """Also the `SelectorContext` that selectors look at."""

    def __init__(self, settings: StreamSettings, store: CaseStore, learner: Learner | None) -> None:
        super().__init__(store)
        self.learner = learner or make_learner(
            settings.learner, capacity=settings.max_labels, seed=settings.seed
        )
        self.rules = RulePool(self._features_of, settings.seed)
        self.learner.name_columns(lambda row: self.columns.decode(row))
        self.tracker = StateTracker(self)
        self.classes = Classes(settings.classes, causes=bool(settings.lead))
        self.stops = StopModel(settings, store, self.classes)
        self.costs = Costs(settings, self) if settings.cost and not settings.lead else None
        self.monitor = DriftMonitor()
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
        return self.tracker.persistence

    def needed(self) -> set[int]:
        """The cases that must stay in the store, by number."""
        return {
            *(example.number for example in self.learner.examples),
            *(stop.number for stop in self.stops.causes.labelled_stops),
            *self.rules.labels,
            *self.rules.trusted_labels,
        }

    def taught_classes(self) -> set[int]:
        return self._scorer.learned_classes() | self.rules.classes | self.stops.taught()

    def expected_classes(self) -> set[int]:
        """Those that the stream should be able to find."""
        return self.taught_classes() | set(self.costs.costly if self.costs else ())

    def is_taught(self, label: int) -> bool:
        if self._taught[0] != self.version:
            self._taught = self.version, self.taught_classes()
        return label in self._taught[1]

    @property
    def general_share(self) -> float:
        """The general learner's share in the prediction of a stop. The line's learner has the rest."""
        if not isinstance(self.learner, KernelLearner):
            return 1.0
        # Labels of format 1 have no suspects, and a rule's labels are not fit for the line's learner.
        examples, labelled_stops = self.learner.examples, self.stops.causes.labelled_stops
        older = (
            len(examples) > 1.2 * len(labelled_stops) and not self._store.kept[examples[0].number].suspects
        )
        return self.stops.general_share(knows_more=older or bool(self.rules.labels))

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

    def expect(self, features: Matrix) -> None:
        """These will probably be the next cases."""
        self._scorer.expect(self._store.recent.end, features)

    def guess_in_order(self, features: Matrix, hint: int) -> list[Guess]:
        """Guesses for the next cases, in their order."""
        first, count = self._store.recent.end, len(features)
        return self._guess(
            Rows(features, np.arange(first, first + count), np.full(count, hint)), in_order=True
        )

    def guess_each(self, features: Matrix, hints: list[int]) -> list[Guess]:
        """Guesses for cases of which any one could be the next."""
        return self._guess(Rows(features, np.full(len(features), self._store.recent.end), np.array(hints)))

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

    def _guess(self, rows: Rows, *, in_order: bool = False) -> list[Guess]:
        if not self.learner.examples and not self.rules.labels:
            return [
                Guess(None if hint == NO_HINT else hint, self._scorer.without_labels(hint), 0.0)
                for hint in rows.hints.tolist()
            ]
        scores = self.score(rows)
        scores = self.tracker.follow(rows, scores) if in_order else self.tracker.preview(rows, scores)
        scores = self.costs.revise(rows, scores) if self.costs else scores
        # Rounded, so that messages are short and the last bits of a matrix product cannot show.
        probabilities = scores.probabilities.astype(np.float64).round(8)
        labels = self.costs.choose(probabilities) if self.costs else probabilities.argmax(1)
        return list(map(Guess, labels.tolist(), probabilities.tolist(), scores.utility.tolist()))

    def score(self, rows: Rows) -> Scores:
        """Each row on its own, whatever came before it."""
        if self.rules.labels:
            return self._scorer.joint_scores(rows, self.taught_classes())
        return self.learner.predict(rows, len(self.classes.names))

    def train(self, case: Case, trained: TrainingLabel | None) -> None:
        """Replace what the model knows of a case. People's labels go to the learner, rules' to their pool."""
        self._store.keep(case)
        self._forget(case)
        if trained and trained.trusted:
            if case.suspects:
                self._train_line(case, trained.label)
            if self.rules.labels:
                self._scorer.trust(self.rows([case]), trained.label)
            case.trained = trained
            self._learn(self._example(case, trained), is_row=not (case.suspects or case.chain))
        elif trained and self._make_room(case):
            case.trained = trained
            self.rules.add(case.number, trained.label)
        self.version += 1

    def revise(self, case: Case, former: TrainingLabel | None) -> list[Case]:
        """After a stop's label has changed: the stops whose verdicts change with it."""
        if self.general_share:
            return []
        labels = [each.label for each in (former, case.trained) if each]
        return self.stops.revise(case, labels)

    def places(self, known: list[str]) -> dict[str, list[str]]:
        """For a line, every place with its reasons."""
        return self.stops.places(known, self.taught_classes()) if known else {}

    def rename(self, old: str, new: str) -> list[Case]:
        """Returns the cases whose verdicts may have changed. Raises RefusedError."""
        before = self.classes.names.copy()
        self.classes.rename(old, new)
        duplicates = self.classes.duplicates()
        self._store.merge_classes(duplicates)
        for number in [number for number, label in self.rules.labels.items() if label in duplicates]:
            label = duplicates[self.rules.labels[number]]
            self.rules.remove(number)
            self.rules.add(number, label)
        self.rules.merge_classes(duplicates)
        self.stops.restore(self.stops.snapshot())
        self._scorer.clear()
        kept = (self._store.kept[example.number] for example in self.learner.examples)
        if examples := [self._example(case, case.trained) for case in kept if case.trained]:
            self.learner.fit(examples, self.seen())
        if duplicates:
            self.tracker.retract(*duplicates)
        if self.costs:
            self.costs.fit()
        self.version += 1
        respelled = (number for number, name in enumerate(before) if name != self.classes.names[number])
        renamed = {*duplicates.values(), *respelled}
        return [case for case in self._store.by_id.values() if renamed & case.labels()]

    def changes(self) -> Changes:
        changes: Changes = {"classes": {"names": self.classes.names, "renamed": self.classes.renamed}}
        changes |= self.rules.changes() | (self.costs.changes() if self.costs else {})
        changes["persistence/position"] = self.tracker.position()
        if self.stops.causes.machines:
            changes |= {
                "causes": self.stops.snapshot(),
                "stop_counts": self.stops.causes.stop_counts.snapshot(),
            }
        if self._saved_version != self.version:
            self._saved_version = self.version
            parts = self.learner.snapshot()
            changes["persistence/learned"] = self.tracker.learned()
            changes["columns"] = {"columns": self.columns.columns}
            changes["learner"] = {"setup": self._setup, "parts": list(parts)}
            changes |= {f"learner/{name}": part for name, part in parts.items()}
        return changes

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        self.columns = Columns(snapshots["columns"]["columns"])
        self.classes.restore(snapshots["classes"]["names"], snapshots["classes"].get("renamed", {}))
        duplicates = self.classes.duplicates()
        merged = self._store.merge_classes(duplicates)
        if "causes" in snapshots:
            self.stops.restore(snapshots["causes"])
            self.stops.causes.stop_counts.restore(snapshots["stop_counts"])
        trained_cases = [(case, case.trained) for case in self._store.kept.values() if case.trained]
        examples = {
            case.number: self._example(case, trained) for case, trained in trained_cases if trained.trusted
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
            self.tracker.restore(section(snapshots, "persistence/"))
        elif examples:
            self.learner.fit(list(examples.values()), self.seen())
        else:
            self.learner.widen(self.columns.blanks(0))
        if self.costs:
            self.costs.restore(snapshots)

    @property
    def _setup(self) -> list[str | int]:
        """The settings under which a learner's snapshot holds. Under others, the labels are learned anew."""
        return [self._settings.learner, self._settings.max_labels, self._settings.seed]

    def _learn(self, example: Example, *, is_row: bool) -> None:
        if is_row:
            self.tracker.judge(example)
        if self.costs:
            self.costs.note(example)
        self._scorer.clear()
        self.learner.learn(example, self.seen)
        if self.costs:
            self.costs.learn(example.label)
        if is_row:
            self.tracker.restart()

    def _train_line(self, case: Case, label: int) -> None:
        if isinstance(self.learner, KernelLearner) and (self.learner.examples or self.rules.labels):
            self.stops.compare(case, label, float(self.score(self.rows([case])).probabilities[0, label]))
        self.stops.learn(case, label)

    def _forget(self, case: Case) -> None:
        trained, case.trained = case.trained, None
        if trained and trained.trusted:
            self.stops.forget(case)
            self._scorer.clear()
            self.learner.forget(case.number, self.seen)
            self.tracker.retract(trained.label)
            if self.costs:
                self.costs.learn(trained.label)
        elif trained:
            self.rules.remove(case.number)
        if case.number in self.rules.trusted_labels:
            self.rules.set_trusted(case.number, None)

    def _make_room(self, case: Case) -> bool:
        """Ready the pool for this case's rule label. A full pool keeps those of the latest cases."""
        if not self.rules.labels:
            self._scorer.recall_trusted_labels(self._store.kept)
        if len(self.rules.labels) >= CAPACITY:
            oldest = self._store.kept[self.rules.oldest()]
            if oldest.number > case.number:
                return False
            self._forget(oldest)
            self._store.touch(oldest)
        return True
