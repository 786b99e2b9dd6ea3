"""Expected error reduction against a pool of reference cases (Bachhuber 2020, algorithms 18 and 19).

The sign is the opposite of the printed one, which prefers the cases that leave the most uncertainty.
"""

import math
from statistics import fmean

import numpy as np

from stream_al.learners.base import Learner, Rows
from stream_al.selection.base import Candidate, SelectorContext
from stream_al.selection.formulas import expected_error
from stream_al.selection.online.selector import Selector, knows_two_classes

GAUGES = 10  # The number of reference cases, which the thesis calls the gauge pool.
SLOPE = 4.0
LEAST_SPREAD = 1e-9  # Below this, expected errors differ by rounding alone.
LEAST_PROBABILITY = 0.05
ROUNDS = 10
TOLERANCE = 0.01


class EerSelector(Selector):
    """Prefers a case whose label would leave less entropy than those of the latest unasked cases."""

    def query_score(self, candidate: Candidate, context: SelectorContext, share: float) -> float:
        gauges = context.unasked(GAUGES)
        if len(gauges) < GAUGES or not knows_two_classes(context):
            return 0.5
        pool = Rows(
            np.vstack([gauges.features, candidate.features]),
            np.append(gauges.numbers, candidate.number),
            np.append(gauges.hints, candidate.hint),
        )
        return self._judge_last(pool, context.learner, len(candidate.probabilities))

    def _judge_last(self, pool: Rows, learner: Learner, classes: int) -> float:
        return _probability(pool, learner, classes, weight=1.0)


class WeightedEerSelector(EerSelector):
    """The same, with each possible label at the weight 1/p that it would get, found by iteration."""

    weights = "inverse-probability"
    start_weight = 2.0

    def _judge_last(self, pool: Rows, learner: Learner, classes: int) -> float:
        weight = fmean(example.weight for example in learner.examples)
        for _ in range(ROUNDS):
            probability = max(LEAST_PROBABILITY, _probability(pool, learner, classes, weight))
            if abs(1 / probability - weight) <= TOLERANCE or not learner.takes_weights:
                break
            weight = 1 / probability
        return probability


def _probability(pool: Rows, learner: Learner, classes: int, weight: float) -> float:
    imagined = learner.imagine(pool, pool, classes, np.full(len(pool), weight))
    errors = expected_error(learner.predict(pool, classes).probabilities, imagined, np.arange(len(pool)))
    spread = errors.std()
    if spread < LEAST_SPREAD:
        return 0.5
    return 1 / (1 + math.exp(SLOPE * (errors[-1] - errors.mean()) / spread))
