"""The baseline, and uncertainty sampling."""

import math

import numpy as np

from stream_al.selection.base import Candidate, SelectorContext
from stream_al.selection.formulas import entropy
from stream_al.selection.online.selector import Selector, knows_two_classes

SIGMOID_SLOPE = 4.0
HYPERBOLIC_BEND = 0.1


class RandomSelector(Selector):
    """Every case alike."""

    fills_budget = True

    def query_score(self, candidate: Candidate, context: SelectorContext, share: float) -> float:
        return 1.0


class UncertaintySelector(Selector):
    """A bias function of the prediction's entropy, scaled to [0, 1] (Bachhuber 2020, algorithm 17)."""

    def query_score(self, candidate: Candidate, context: SelectorContext, share: float) -> float:
        uncertainty = 1.0
        if knows_two_classes(context):
            probabilities = np.array(candidate.probabilities)
            uncertainty = min(1.0, float(entropy(probabilities)) / math.log(len(probabilities)))
        if self._settings.bias == "hyperbolic":
            return HYPERBOLIC_BEND / (HYPERBOLIC_BEND + (1 - uncertainty))
        return 1 / (1 + math.exp(-SIGMOID_SLOPE * (uncertainty - 0.5)))
