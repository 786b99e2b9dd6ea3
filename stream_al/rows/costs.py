"""What `--cost` changes: a costly class's probability, the label that is chosen, and what is asked."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from stream_al.arrays import Indices, Matrix, Snapshot, Vector
from stream_al.config import StreamSettings
from stream_al.engine.predictor import Predictor
from stream_al.engine.storage.records import Changes
from stream_al.learners.base import Example, Rows, Scores
from stream_al.rows.rare import RareDetector

FEWEST_CASES, SAMPLED_CASES = 10, 400
GROWTH = 0.15  # The detector is fitted again when the labels have grown by this share.
RARE_LABEL = 5  # A label of a costly class counts as this many towards that.
LASTING = 0.55  # From this persistence on, the detector only helps to choose what is asked.
SUSPICION, ODDNESS = 0.5, 0.3  # How much these raise the logarithm of a row's utility.


class Costs:
    """For feature rows. The classes whose miss costs more than 1 are looked for as one rare class."""

    def __init__(self, settings: StreamSettings, predictor: Predictor) -> None:
        self._costs, self._seed, self._predictor = dict(settings.cost), settings.seed, predictor
        self._detector: RareDetector | None = None
        self._views: dict[int, float] = {}  # For each label's case: the learner's view before the label.
        self._until_fit = 0
        self._saved = self._detector_saved = False
        self._add_classes()

    def revise(self, rows: Rows, scores: Scores) -> Scores:
        """The scores, with the costly classes' total probability from the detector.

        It judges each row alone. Where states last, the last label says more, so the detector gives way.
        """
        if not self._detector or not self._detector.mixture_weight:
            return scores
        costly, probabilities = self._vector() > 1, scores.probabilities.astype(np.float64).round(8)
        views, persistence = _total(probabilities, costly), self._predictor.persistence
        chances, oddness = self._detector.judge(rows.features, views)
        blend = chances + min(persistence / LASTING, 1) * (views - chances)
        for part, total in ((costly, blend), (~costly, 1 - blend)):
            within = probabilities[:, part] + 1e-12
            probabilities[:, part] = within * (total / _total(probabilities + 1e-12, part))[:, None]
        # The most suspect rows bring the labels that are scarce, and the oddest ones new kinds of them.
        interest = SUSPICION * np.log(np.minimum(chances, 0.5) + 1e-9) + ODDNESS * oddness
        own = np.minimum(scores.utility, 0) - 1e-9
        return Scores(probabilities, own * ((1 - 0.01 / own) * np.exp(-interest)) ** (1 - persistence))

    def choose(self, probabilities: Matrix) -> Indices:
        """The classes of least expected cost."""
        labels: Indices = (probabilities * self._vector()).argmax(1)
        return labels

    def note(self, example: Example) -> None:
        """Call before the learner learns a label, and `learn` after."""
        row, known = (
            Rows.consecutive(example.features[None], example.number),
            self._predictor.learner.examples,
        )
        self._views[example.number] = float(self._view(row)[0]) if known else 0.0

    def learn(self, label: int) -> None:
        """Also for a label that was taken back."""
        self._until_fit -= RARE_LABEL if self._vector()[label] > 1 else 1
        self._saved = False
        if self._until_fit <= 0:
            self.fit()

    def fit(self) -> None:
        examples, seen = self._predictor.learner.examples, self._predictor.seen()
        rare = np.isin([example.label for example in examples], self.costly)
        former, self._detector, self._detector_saved = self._detector, None, False
        self._saved = False
        self._views = {example.number: self._views.get(example.number, 0.0) for example in examples}
        if len(seen) < FEWEST_CASES or (~rare).sum() < 2 or not self.costly:
            return
        sample = seen[np.linspace(0, len(seen) - 1, min(len(seen), SAMPLED_CASES)).astype(np.int64)]
        others = sample[np.flatnonzero(~np.isin(sample.numbers, list(self._views)))]
        numbers = np.append(list(self._views), others.numbers)
        self._detector = RareDetector.fit(
            np.vstack([*(example.features for example in examples), others.features]),
            np.append(list(self._views.values()), self._view(others) if len(others) else []),
            rare=np.pad(rare, (0, len(others))),
            labelled=np.arange(len(numbers)) < len(examples),
            stream=np.isin(numbers, sample.numbers),
            former=former,
            random=np.random.default_rng([self._seed, int(seen.numbers[-1])]),
        )
        self._until_fit = 1 + int(GROWTH * len(examples))

    def changes(self) -> Changes:
        changes: Changes = {}
        if not self._saved:
            views = [[number, view] for number, view in self._views.items()]
            changes["costs"] = {"costly": self.costly, "views": views, "until_fit": self._until_fit}
        if not self._detector_saved:
            changes["costs/detector"] = self._detector.snapshot() if self._detector else None
        self._saved = self._detector_saved = True
        return changes

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        """Call once the learner is restored."""
        self._add_classes()
        if (saved := snapshots.get("costs")) and saved["costly"] == self.costly:
            self._views, self._until_fit = dict(saved["views"]), saved["until_fit"]
            if detector := snapshots.get("costs/detector"):
                self._detector = RareDetector.restore(detector)
        else:
            self.fit()

    @property
    def costly(self) -> list[int]:
        return [label for label, cost in enumerate(self._vector()) if cost > 1]

    def _add_classes(self) -> None:
        """So that an odd row can raise the alarm before the class has a label."""
        for name in self._costs:
            self._predictor.classes.add_if_possible(name)

    def _vector(self) -> Vector:
        """Each class's cost of a miss."""
        classes = self._predictor.classes
        vector = np.ones(len(classes.names))
        for name, cost in self._costs.items():
            if (label := classes.find(name)) is not None:
                vector[label] = cost
        return vector

    def _view(self, rows: Rows) -> Vector:
        return _total(
            self._predictor.score(rows).probabilities.astype(np.float64).round(8), self._vector() > 1
        )


def _total(probabilities: Matrix, classes: NDArray[np.bool_]) -> Vector:
    totals: Vector = (probabilities * classes).cumsum(1)[:, -1]  # Added in a fixed order.
    return totals
