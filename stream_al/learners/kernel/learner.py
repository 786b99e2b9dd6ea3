"""The learner: exact updates for each label, and now and then a new kernel."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from stream_al.arrays import Matrix, Snapshot, Vector
from stream_al.learners.base import Example, Learner, Rows, Scores
from stream_al.learners.kernel.eviction import survivors
from stream_al.learners.kernel.forgetting import Forgetting
from stream_al.learners.kernel.graph import MOST_LANDMARKS
from stream_al.learners.kernel.kernel import BIAS, Embeddings, Kernel
from stream_al.learners.kernel.posterior import Posterior
from stream_al.learners.kernel.prequential import PrequentialScores, probabilities
from stream_al.learners.kernel.training_set import TOLERATED_GAP, TrainingSet, contradiction, noise
from stream_al.learners.kernel.tuning import tune
from stream_al.learners.lookahead import Lookahead

# The kernel is tuned again when the labels have grown by this share. More would cost accuracy under drift.
GROWTH = 0.25
EVICTED = 0.1  # The share of a full model that goes at once.
# Added to each margin, so that among small margins the case far from all labels is preferred.
MARGIN_OFFSET = 0.2
CLEAR_MARGIN, CHECK_DISCOUNT = 0.5, 0.05
ROWS_PER_LABEL = 24  # A guess, on which only the speed depends.
BLOCK = 512  # Rows scored at a time, which bounds the memory that a call takes.


class KernelLearner(Learner):
    """Its state is the last tuning plus the labels since, which `restore` learns again."""

    takes_weights, most_seen = True, MOST_LANDMARKS

    def __init__(self, capacity: int, seed: int) -> None:
        self.examples = []
        self._capacity, self._seed = capacity, seed
        self._posterior: Posterior | None = None
        self._postponed: Rows | None = None  # The cases for a tuning that `forget` has postponed.
        self._prequential = PrequentialScores()
        self._lookahead = Lookahead[Embeddings]()
        self._tuning: Snapshot = {}
        self._until_tuning = 0  # Labels until the next tuning.

    def fit(self, examples: Sequence[Example], seen: Rows) -> None:
        self.examples = sorted(examples, key=lambda example: example.number)[-self._capacity :]
        self._posterior, self._prequential, self._postponed = None, PrequentialScores(), None
        self._tune(seen, Forgetting())

    def learn(self, example: Example, seen: Callable[[], Rows]) -> None:
        posterior = self._current()
        self.examples.append(example)
        self._until_tuning -= 1
        if posterior:
            self._add(posterior, example)
            if len(self.examples) > self._capacity:
                room = int(EVICTED * self._capacity)
                self.examples = survivors(posterior, self.examples, self._capacity - room)
                self._until_tuning = 0
        if self._until_tuning <= 0 or self._prequential.change:
            rows = seen()
            self._tune(rows, self._revised_forgetting(rows))

    def forget(self, number: int, seen: Callable[[], Rows]) -> None:
        kept = [example for example in self.examples if example.number != number]
        if len(kept) < len(self.examples):
            self.examples = sorted(kept, key=lambda example: example.number)
            self._prequential.forget(number)
            # The label also affected the kernel. One later tuning covers several removals.
            self._postponed = seen()

    def widen(self, blanks: Vector) -> None:
        self._current()
        self.examples = [replace(e, features=np.append(e.features, blanks)) for e in self.examples]
        self._until_tuning = min(self._until_tuning, 1 + len(self.examples) // 50)

    def expect(self, first: int, features: Matrix) -> None:
        self._lookahead.expect(first, features)

    def predict(self, rows: Rows, classes: int) -> Scores:
        posterior = self._current()
        if not posterior or not (count := len(rows)):
            return Scores(np.full((len(rows), classes), 1 / max(classes, 1)), np.zeros(len(rows)))
        if count > BLOCK:
            blocks = [self.predict(rows[start : start + BLOCK], classes) for start in range(0, count, BLOCK)]
            return Scores(
                np.vstack([b.probabilities for b in blocks]), np.hstack([b.utility for b in blocks])
            )
        embeddings = self._embed(posterior, int(rows.numbers[0]), rows.features)
        scores, uncertainty = posterior.judge(embeddings, rows.hints, classes)
        ordered = np.sort(scores, axis=1)
        margins = ordered[:, -1] - (ordered[:, -2] if classes > 1 else 0)
        utility = (-MARGIN_OFFSET - margins) / uncertainty
        if suspects := self._prequential.suspects:
            # A confident case of a suspect class best tells one wrong label from real drift.
            suspect = (scores.argmax(1)[:, None] == suspects).any(1)
            utility[suspect & (margins > CLEAR_MARGIN)] *= CHECK_DISCOUNT
        return Scores(self._probabilities(scores, posterior.possible(rows.hints, classes)), utility)

    def imagine(self, trials: Rows, targets: Rows, classes: int, weights: Vector) -> Matrix:
        posterior, labels = self._current(), np.eye(classes)
        if not posterior:
            return np.tile(labels[None, :, None], (len(trials), 1, len(targets), 1))
        tried = posterior.kernel.embed(trials.features)
        aims = tried if targets is trials else posterior.kernel.embed(targets.features)
        expected = posterior.scores(posterior.similarities(tried), trials.hints, classes)
        before = posterior.scores(posterior.similarities(aims), targets.hints, classes)
        covariance, variance = posterior.covariance(tried, aims)
        behind = (expected.max(1, keepdims=True) - expected) * posterior.possible(trials.hints, classes)
        spreads = variance[:, None] + noise(weights[:, None], behind)
        steps = (labels - expected[:, None]) / spreads[..., None]
        scores = before + covariance[:, None, :, None] * steps[:, :, None]
        return self._probabilities(
            scores, np.maximum(posterior.possible(targets.hints, classes), labels[:, None])
        )

    def similar(self, row: Rows, count: int) -> list[Example]:
        if not (posterior := self._current()):
            return []
        embedding = self._embed(posterior, int(row.numbers[0]), row.features)
        similarities = posterior.similarities(embedding)[0]
        closeness, nearest = similarities * posterior.freshness, []
        for _ in range(min(count, len(closeness))):  # Quicker than a sort, for the few that are wanted.
            nearest.append(self.examples[index := closeness.argmax()])
            closeness[index] = -np.inf
        return nearest

    def held_out(self) -> Matrix | None:
        if not (posterior := self._current()):
            return None
        training = posterior.training
        # The slack allows for wrong labels. These probabilities are for the true class, so they have none.
        possible = posterior.possible(training.hints, training.classes)
        return probabilities(posterior.left_out(), possible, self._prequential.sharpness, 0.0)

    def reweigh(self, examples: Sequence[Example], seen: Callable[[], Rows]) -> None:
        self.examples, self._postponed = list(examples), seen()

    def snapshot(self) -> dict[str, Snapshot]:
        self._current()
        since = [example.number for example in self.examples[len(self._tuning.get("numbers", ())) :]]
        return {"tuning": self._tuning, "since": {"numbers": since, "patience": self._until_tuning}}

    def restore(self, parts: Mapping[str, Snapshot], examples: Mapping[int, Example]) -> None:
        self._tuning = tuning = parts["tuning"]
        self._until_tuning = parts["since"]["patience"]
        self.examples, self._posterior, self._postponed = [], None, None
        self._prequential = PrequentialScores()
        if not tuning:
            return
        self.examples = [examples[number] for number in tuning["numbers"].tolist()]
        self._prequential = PrequentialScores(**tuning["record"])
        kernel, forgetting = Kernel.restore(tuning["kernel"]), Forgetting.restore(tuning["ageing"])
        embeddings = kernel.embed(_features(self.examples))
        self._lookahead.clear()
        self._posterior = Posterior(
            kernel, forgetting, embeddings, TrainingSet.of(self.examples), tuning["noise"]
        )
        for number in parts["since"]["numbers"]:
            self.examples.append(examples[number])
            self._add(self._posterior, examples[number])

    def _current(self) -> Posterior | None:
        if self._posterior and (seen := self._postponed) is not None:
            self._postponed = None
            self._tune(seen, self._posterior.forgetting)
        return self._posterior

    def _embed(self, posterior: Posterior, first: int, features: Matrix) -> Embeddings:
        """Rows are embedded ahead, but not far past the next tuning, which would embed them anew."""
        self._lookahead.ahead = min(ROWS_PER_LABEL * self._until_tuning, BLOCK // 2)
        return self._lookahead.apply(posterior.kernel.embed, first, features)

    def _add(self, posterior: Posterior, example: Example) -> None:
        label, added = example.label, TrainingSet.of([example])
        classes = max(label + 1, example.hint + 1, posterior.dual.shape[1])
        embedding = self._embed(posterior, example.number, example.features[None])
        similarities = posterior.similarities(embedding)
        scores = posterior.scores(similarities, added.hints, classes)
        possible = posterior.possible(added.hints, classes).ravel()
        self._prequential.note(example.number, scores[0], possible, label)
        behind = 0.0
        if possible[label] and max(row := scores[0].tolist()) - row[label] > TOLERATED_GAP:
            behind = contradiction(
                scores, added.labels, similarities - BIAS, posterior.training.labels
            ).item()
        posterior.add(embedding, similarities[0], added, noise(added.weights, behind).item())

    def _revised_forgetting(self, seen: Rows) -> Forgetting:
        training = TrainingSet.of(examples := sorted(self.examples, key=lambda example: example.number))
        forgetting, change = Forgetting(), self._prequential.change
        if (former := self._posterior) and len(seen) and np.ptp(seen.numbers):
            in_order = np.array_equal(former.training.numbers, training.numbers)
            embeddings = former.embeddings if in_order else former.kernel.embed(_features(examples))
            prior = former.prior(training.hints, training.classes)
            forgetting = former.forgetting.revised(
                former.kernel.between(embeddings, embeddings), training, prior, change
            )
        if change:
            self._prequential.settle(any(step.noticed == training.numbers[-1] for step in forgetting.breaks))
        return forgetting

    def _tune(self, seen: Rows, forgetting: Forgetting) -> None:
        if not self.examples:
            self._posterior, self._tuning, self._until_tuning = None, {}, 0
            self._prequential = PrequentialScores()
            return
        self.examples.sort(key=lambda example: example.number)
        features, training = _features(self.examples), TrainingSet.of(self.examples)
        random = np.random.default_rng([self._seed, len(features)])
        kernel, embeddings, variances = tune(features, training, seen.features, forgetting, random)
        self._lookahead.clear()
        self._posterior = Posterior(kernel, forgetting, embeddings, training, variances)
        # After a break the labels that count are few again, and the kernel must follow them closely.
        fresh = (
            int((training.numbers >= forgetting.breaks[-1].first).sum())
            if forgetting.breaks
            else len(features)
        )
        self._until_tuning = max(1 + int(GROWTH * fresh), len(features) // 50)
        self._tuning = {
            "numbers": training.numbers,
            "noise": variances,
            "kernel": kernel.snapshot(),
            "ageing": forgetting.snapshot(),
            "record": self._prequential.snapshot(),
        }

    def _probabilities(self, scores: Matrix, possible: Matrix) -> Matrix:
        return probabilities(scores, possible, self._prequential.sharpness, self._prequential.slack)


def _features(examples: Sequence[Example]) -> Matrix:
    return np.array([example.features for example in examples], np.float64)
