"""The default selector."""

import numpy as np

from stream_al.arrays import Vector
from stream_al.selection.base import Candidate, SelectorContext
from stream_al.selection.online.ranked import RankingSelector

DRIFT_LEAN = 7.0  # Under sure drift, keenness is this much greater again, which draws on the reserve.
HEEDED_REQUESTS = 64  # With this many open, the oracle is swamped, and an open request promises no label.
COMPARED_CASES = 32
NEIGHBOUR = 2  # "Near" is nearer than all but this many of the compared cases.


class AutoSelector(RankingSelector):
    """Follows the learner's own utility, leans towards drift, and avoids what is being asked already."""

    def query_score(self, candidate: Candidate, context: SelectorContext, share: float) -> float:
        query_score = self._score_by_rank(candidate.utility, candidate.id, share)
        if query_score > 1:  # The other cases are seldom asked, and not worth the distances.
            query_score *= _novelty(candidate.features, context)
        return query_score * (1 + DRIFT_LEAN * context.drift)


def _novelty(features: Vector, context: SelectorContext) -> float:
    """From 0 for the twin of an open request to 1 for a case that is near none (after Pham 2022)."""
    pending = context.pending().features
    if not 0 < len(pending) < HEEDED_REQUESTS:
        return 1.0
    others = context.unasked(COMPARED_CASES).features
    if len(others) <= NEIGHBOUR:
        return 1.0
    gaps = np.fmax(np.abs(np.concatenate([pending, others]) - features), 0)  # A missing value is no gap.
    spreads = gaps.sum(axis=0)
    distances = (gaps / np.where(spreads > 0, spreads, 1)).sum(axis=1)
    nearest, radius = distances[: len(pending)].min(), np.sort(distances[len(pending) :])[NEIGHBOUR]
    return float(nearest / radius) ** 2 if nearest < radius else float(nearest > 0)
