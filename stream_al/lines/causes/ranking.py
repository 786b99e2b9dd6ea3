"""Which suspect is the cause: a conditional logit model (McFadden 1974).

All places share the weights of the features, so a label about one conveyor teaches about the others.
Habits are small terms of their own, for a place, a signal, and a place with the lead's state or a product.
"""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.optimize import minimize

from stream_al.arrays import Vector
from stream_al.lines.causes.places import signal, site
from stream_al.lines.suspects import FEATURES, PRIOR_WEIGHTS, Suspects

# The prior standard deviations.
FEATURE_SPREADS = np.array([0.25 if name.startswith("traced") else 0.4 for name in FEATURES])
HABIT_SPREADS = (0.7, 1.0, 0.5, 0.4)
UNEXPLAINED = 0.002  # The chance of a label that fits no suspect, so that a wrong one does little harm.
STEPS = 12


def habits(suspects: Suspects) -> list[Hashable]:
    """For each suspect in turn, the keys of its terms."""
    keys: list[Hashable] = []
    for suspect in suspects.items:
        where = site(suspect)
        keys += where, signal(suspect), (where, 0, suspects.lead_state), (where, 1, suspects.product)
    return keys


class Ranking:
    def __init__(self) -> None:
        self._weights = PRIOR_WEIGHTS
        self._habits: dict[Hashable, float] = {}

    def chances(self, suspects: Suspects) -> list[float]:
        scores = suspects.features @ self._weights
        if terms := self._habits:
            scores += (
                np.array([terms.get(key, 0.0) for key in habits(suspects)]).reshape(len(scores), -1).sum(1)
            )
        odds = np.exp(scores - scores.max())
        chances: list[float] = (odds / odds.sum()).tolist()
        return chances

    @classmethod
    def fit(cls, stops: Sequence[tuple[Suspects, list[float]]]) -> "Ranking":
        """Each stop comes with how well each suspect fits its label."""
        ranking = cls()
        if not (stops := [stop for stop in stops if len(stop[1]) > 1]):
            return ranking
        numbers: dict[Hashable, int] = {}
        keys = [numbers.setdefault(key, len(numbers)) for suspects, _ in stops for key in habits(suspects)]
        terms = np.array(keys).reshape(-1, len(HABIT_SPREADS))
        spreads = np.zeros(len(numbers))
        spreads[terms] = HABIT_SPREADS
        features = np.concatenate([suspects.features for suspects, _ in stops]).astype(float)
        fits = np.array([fit for _, its_fits in stops for fit in its_fits]) + UNEXPLAINED
        stop = np.repeat(np.arange(len(stops)), [len(its_fits) for _, its_fits in stops])
        prior, scaled, shared = features @ PRIOR_WEIGHTS, features * FEATURE_SPREADS, len(FEATURES)

        def loss(change: Vector) -> tuple[float, Vector]:
            """`change` is from the prior, in standard deviations."""
            scores = prior + scaled @ change[:shared] + (spreads * change[shared:])[terms].sum(1)
            odds = np.exp(np.clip(scores, -200, 200))
            total, fitting = np.bincount(stop, odds), np.bincount(stop, odds * fits)
            slopes = odds * (1 / total[stop] - fits / fitting[stop])
            by_habit = np.bincount(terms.ravel(), slopes.repeat(terms.shape[1]), len(spreads)) * spreads
            value = np.log(total / fitting).sum() + change @ change / 2
            return value, np.concatenate([slopes @ scaled, by_habit]) + change

        start = np.zeros(shared + len(numbers))
        change = minimize(
            loss, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS, "ftol": 1e-4}
        ).x
        ranking._weights = PRIOR_WEIGHTS + FEATURE_SPREADS * change[:shared]
        ranking._habits = dict(zip(numbers, (spreads * change[shared:]).tolist(), strict=True))
        return ranking
