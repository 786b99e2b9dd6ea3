"""The default selector."""

import numpy as np

from stream_al.arrays import Snapshot, Vector
from stream_al.config import StreamSettings
from stream_al.selection.base import Candidate, SelectorContext
from stream_al.selection.online.ranked import RankingSelector

DRIFT_BOOST = 7.0  # At drift level 1, the query score is multiplied by 1 + this, which spends the reserve.
# With this many requests open, the oracle is overloaded, so they are not expected to bring labels.
MAX_OPEN_REQUESTS = 64
COMPARED_CASES = 32
# Where states last, a long wait for a label costs more than a short one saves, so less is left to chance.
LASTING_STEEPNESS = 2.0
NEIGHBOUR = 2  # "Near" means nearer than all but this many of the compared cases.
BY_LENGTH = 2.5  # An answer about a stop of mean length teaches 1 + this times as much as about a brief one.
MEMORY = 300  # Stops, over which their worth and their length are averaged.


class AutoSelector(RankingSelector):
    """Ranks by the learner's utility, asks more during drift, and avoids cases near open requests.

    A stop's chance is in proportion to its worth instead, as when auditors sample invoices by their value.
    """

    def __init__(self, settings: StreamSettings, stream: str) -> None:
        super().__init__(settings, stream)
        self._stops, self._means = 0, [0.0, 0.0, 0.0]

    def query_score(self, candidate: Candidate, context: SelectorContext, share: float) -> float:
        if candidate.seconds is not None:
            return self._score_by_worth(candidate, candidate.seconds, share)
        steepness = 1 + LASTING_STEEPNESS * context.persistence
        query_score = self._score_by_rank(candidate.utility, candidate.id, share, steepness)
        if query_score > 1:  # Cases with lower scores are seldom asked about, so skip the distances.
            query_score *= _novelty(candidate.features, context)
        return query_score * (1 + DRIFT_BOOST * context.drift)

    def snapshot(self) -> Snapshot:
        return super().snapshot() | {"means": [self._stops, self.mean_seconds, *self._means]}

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self._stops, self.mean_seconds, *self._means = snapshot.get("means", (0, 0.0, 0.0, 0.0, 0.0))

    def _score_by_worth(self, stop: Candidate, seconds: float, share: float) -> float:
        """Any answer teaches about the stops like it. That about a long stop also books its own minutes."""
        self._stops, most = min(self._stops + 1, MEMORY), 1 / max(share, 0.001)

        def moved(mean: float, value: float) -> float:
            """No stop takes more than one request, so a huge one counts only for that much."""
            return mean + (min(value, most * mean or value) - mean) / self._stops

        self.mean_seconds = moved(self.mean_seconds, seconds)
        length = seconds / (self.mean_seconds or 1)
        teaching = stop.utility * (1 + BY_LENGTH * length)
        own = (1 - max(stop.probabilities, default=0)) * length**2  # The variance that an answer removes.
        self._means = list(map(moved, self._means, (teaching, own, length**2)))
        mean_teaching, mean_own, mean_square = (each or 1e-9 for each in self._means)
        # If long stops stay in doubt, answers teach little about others. So we ask more by a stop's length.
        worth = max(1 - mean_own / mean_square, 0) * teaching / mean_teaching + own / mean_square
        return max(worth - self._settings.floor, 0)  # The coin adds the floor to every score.


def _novelty(features: Vector, context: SelectorContext) -> float:
    """From 0 for a duplicate of an open request to 1 for a case that is near none (after Pham 2022)."""
    if not 0 < context.open_requests < MAX_OPEN_REQUESTS:
        return 1.0
    pending, others = context.pending().features, context.unasked(COMPARED_CASES).features
    if len(others) <= NEIGHBOUR:
        return 1.0
    gaps = np.fmax(np.abs(np.concatenate([pending, others]) - features), 0)  # A missing value is no gap.
    spreads = gaps.sum(axis=0)
    distances = (gaps / np.where(spreads > 0, spreads, 1)).sum(axis=1)
    nearest, radius = distances[: len(pending)].min(), np.sort(distances[len(pending) :])[NEIGHBOUR]
    return float(nearest / radius) ** 2 if nearest < radius else float(nearest > 0)
