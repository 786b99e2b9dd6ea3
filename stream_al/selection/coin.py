"""The importance-weighted coin (IWAL; Beygelzimer 2009, Bachhuber 2020), under hard budgets."""

from stream_al.arrays import Snapshot, Vector
from stream_al.config import StreamSettings
from stream_al.selection.base import Candidate, Flip, SelectorContext
from stream_al.selection.budgets import Budgets
from stream_al.selection.hashed_random import HashedRandom
from stream_al.selection.online import make_selector
from stream_al.selection.weights import density_ratio

SCORE_MEMORY = 200  # Cases over which a selector's mean probability is taken.


class Coin:
    """Decides for each case whether to ask. The selector scores the case; the budgets set the pace."""

    def __init__(self, settings: StreamSettings, stream: str) -> None:
        self.budget = Budgets(settings.budget, settings.warm_up)
        self._selector = make_selector(settings, stream)
        self._random = HashedRandom(settings.seed, stream, "coin")
        self._floor = settings.floor
        self._weights = self._selector.weights if settings.weights == "auto" else settings.weights
        self._mean_score = 0.0
        self._judged = 0

    @property
    def weighted(self) -> bool:
        """Whether `weight` can be other than 1."""
        return self._weights != "none"

    @property
    def sure_length(self) -> float:
        """A stop is sure to be asked about if it is as long as all those between two questions together.

        It is 0 where lengths do not count.
        """
        return self._selector.mean_seconds / share if (share := self.budget.share) else 0.0

    def flip(self, candidate: Candidate, context: SelectorContext) -> Flip:
        """Decide about one case. Call it once for every case, in order."""
        budget, time = self.budget, candidate.time
        budget.count(time)
        if budget.warming_up:
            asked = budget.allows(time)
            chance = float(asked)
        else:
            share, pace = budget.pace(time, context.persistence, saving=candidate.seconds is not None)
            sure = self.sure_length if candidate.seconds else 0  # Before this case counts in the mean.
            chance = self._chance(self._selector.query_score(candidate, context, share), pace)
            if pace and candidate.seconds and sure:
                chance = max(chance, min(candidate.seconds / sure, 1.0) ** 3)
            asked = self._random.uniform(candidate.id) < chance
            self._selector.observe(asked)
        if asked:
            budget.spend(time)
        return tuple.__new__(Flip, (asked, chance))  # Half the cost of calling the class.

    def _chance(self, query_score: float, pace: float) -> float:
        if self._selector.fills_budget:
            # As the pace nears 1, nearly every case is asked about, so the score matters less.
            floor = pace * pace if pace * pace > self._floor else self._floor
            chance = pace * (floor + (1 - floor) * query_score)
            return chance if chance < 1 else 1.0
        self._judged += 1
        self._mean_score += (query_score - self._mean_score) / min(self._judged, SCORE_MEMORY)
        query_score = max(query_score, self._floor * self._mean_score)
        if pace >= self._mean_score:
            return query_score if pace else 0.0
        return pace * query_score / self._mean_score

    def weight(self, features: Vector, chance: float, context: SelectorContext) -> float:
        """The training weight of a label that has just come. A volunteered label's `chance` is 0."""
        if self._weights == "density-ratio":
            return density_ratio(features, context.learner.examples, context.seen())
        if self._weights == "none" or chance == 0:
            return 1.0
        return self._selector.start_weight if chance == 1 else 1 / chance

    def snapshot(self) -> Snapshot:
        selector = {"state": self._selector.snapshot(), "mean": self._mean_score, "judged": self._judged}
        return {"budget": self.budget.snapshot(), "selectors": {self._selector.name: selector}}

    def restore(self, snapshot: Snapshot) -> None:
        """Undo `snapshot`. Under other settings the counts carry over, and another selector starts afresh."""
        self.budget.restore(snapshot["budget"])
        if saved := snapshot["selectors"].get(self._selector.name):
            self._selector.restore(saved["state"])
            self._mean_score, self._judged = saved["mean"], saved["judged"]
