"""Warnings about settings that have no effect, or do harm."""

from stream_al.config import StreamSettings
from stream_al.engine.predictor import Predictor
from stream_al.learners import Learner
from stream_al.selection import Coin

EVENTS_BEFORE_CHECK = 1000  # By then, every sender has had time to report.
EVENTS_BETWEEN_CHECKS = 50  # For what can change while a stream runs.


def learner_warnings(settings: StreamSettings, learner: Learner, coin: Coin) -> list[str]:
    if learner.takes_weights or not coin.weighted:
        return []
    return [
        f"the learner {settings.learner} cannot take weights, so it trains without them; "
        "the accuracy estimate is still weighted"
    ]


def budget_warnings(settings: StreamSettings, *, timed: bool) -> list[str]:
    """`timed` is whether any event has had a time."""
    rates = [budget.text for budget in settings.budget if budget.period]
    if not rates or "budget" not in settings.model_fields_set or (timed and not settings.shift):
        return []
    why = "with --shift, only a share such as 5% counts" if settings.shift else "the rows have no `timestamp`"
    return [f"the budget {rates[0]} does not apply: {why}"]


def running_warnings(predictor: Predictor, coin: Coin) -> dict[str, str]:
    """What can go wrong while a stream runs, by kind."""
    warnings = {}
    if rate := coin.budget.starved_by():
        warnings["starved"] = (
            f"the budget {rate} leaves nearly all cases unasked, because they come so fast: the model learns "
            "little, and its accuracy is hardly known. Raise the rate, or give only a share such as 5%"
        )
    return warnings | predictor.warnings()
