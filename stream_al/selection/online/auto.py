"""The default selector."""

import numpy as np

from stream_al.arrays import Vector
from stream_al.selection.base import Candidate, SelectorContext
from stream_al.selection.online.ranked import RankingSelector

DRIFT_BOOST = 7.0  # At drift level 1, the query score is multiplied by 1 + this, which spends the reserve.
# With this many requests open, the oracle is overloaded, so they are not expected to bring labels.
MAX_OPEN_REQUESTS = 64
COMPARED_CASES = 32
# Where states last, a long wait for a label costs more than a short one saves, so less is left to chance.
LASTING_STEEPNESS = 2.0
NEIGHBOUR = 2  # "Near" means nearer than all but this many of the compared cases.


class AutoSelector(RankingSelector):
    """Ranks by the learner's utility, asks more during drift, and avoids cases near open requests."""

    def query_score(self, candidate: Candidate, context: SelectorContext, share: float) -> float:
        steepness = 1 + LASTING_STEEPNESS * context.persistence
        query_score = self._score_by_rank(candidate.utility, candidate.id, share, steepness)
        if query_score > 1:  # Cases with lower scores are seldom asked about, so skip the distances.
            query_score *= _novelty(candidate.features, context)
        return query_score * (1 + DRIFT_BOOST * context.drift)


def _novelty(features: Vector, context: SelectorContext) -> float:
    """From 0 for a duplicate of an open request to 1 for a case that is near none (after Pham 2022)."""
    pending = context.pending().features
    if not 0 < len(pending) < MAX_OPEN_REQUESTS:
        return 1.0
    others = context.unasked(COMPARED_CASES).features
    if len(others) <= NEIGHBOUR:
        return 1.0
    gaps = np.fmax(np.abs(np.concatenate([pending, others]) - features), 0)  # A missing value is no gap.
    spreads = gaps.sum(axis=0)
    distances = (gaps / np.where(spreads > 0, spreads, 1)).sum(axis=1)
    nearest, radius = distances[: len(pending)].min(), np.sort(distances[len(pending) :])[NEIGHBOUR]
    return float(nearest / radius) ** 2 if nearest < radius else float(nearest > 0)
