"""Probabilistic active learning (Krempl 2015), with open requests as soft labels (Pham 2022)."""

import numpy as np

from stream_al.learners.scaling import Scaling
from stream_al.selection.base import Candidate, SelectorContext
from stream_al.selection.formulas import distance_quantile, pal_gain
from stream_al.selection.online.ranked import RankingSelector
from stream_al.selection.online.selector import knows_two_classes

WINDOW = 64  # Recent cases that give the scales, the bandwidth and the density; also the open requests used.


class PalSelector(RankingSelector):
    """Ranks cases by the expected gain in accuracy from labels near them, times the density there."""

    def query_score(self, candidate: Candidate, context: SelectorContext, share: float) -> float:
        return self._score_by_rank(density_weighted_gain(candidate, context), candidate.id, share)


def density_weighted_gain(candidate: Candidate, context: SelectorContext) -> float:
    recent = context.unasked(WINDOW).features
    if len(recent) < 2 or not knows_two_classes(context):
        return 0.0
    examples, classes = context.learner.examples, len(candidate.probabilities)
    places = np.array([example.features for example in examples])
    labels = np.eye(classes)[[example.label for example in examples]]
    if len(pending := context.pending()[-WINDOW:]):
        places = np.vstack([places, pending.features])
        labels = np.vstack([labels, context.learner.predict(pending, classes).probabilities])

    scaling = Scaling.of(recent)
    bandwidth = distance_quantile(scaling.apply(recent), 0.5) / 2 or 1.0
    gaps = scaling.apply(np.vstack([recent, places])) - scaling.apply(candidate.features)
    nearness = np.exp(-(gaps**2).sum(axis=1) / (2 * bandwidth**2))
    density, counts = nearness[: len(recent)].mean(), nearness[len(recent) :] @ labels
    return float(density * pal_gain(counts[None])[0])
