"""What an answer about a stop is worth, counted in the stops that it would set right."""

from typing import Any

from stream_al.lines.causes.model import Belief, CauseModel

HORIZON = 1000  # The stops to come that an answer helps.
# A code without a label is guessed to mean its place's usual reason. The guess is the best one, but it is
# right less often than its chance says, by this factor.
GUESSED_REASON = 0.4
FIRST_REASON = 0.15  # The share of a place's stops that its first reason will set right.
CONFUSED_PLACE = 0.2  # The share of the mistakes at a place that its first label will set right.
SURE = 0.8  # From this chance on, a question is only a spot check.


def utility(model: CauseModel, belief: Belief, seconds: float) -> tuple[float, dict[str, Any]]:
    """For a stop of this length. Also returns the main reason to ask."""
    counts, names, gives_reason = model.stop_counts, model.place_names, _gives_reason(model)
    new_code = new_place = 0.0
    for chance, suspect, _, (reasons, doubt) in belief.hypotheses:
        right = max((each for reason, each in reasons.items() if reason), default=1 - gives_reason)
        right *= 1 - doubt * (1 - GUESSED_REASON) * gives_reason
        of_signal, of_place = counts.share(suspect, by_signal=True), counts.share(suspect, by_signal=False)
        # The doubt is squared, since a second label seldom overturns the first.
        new_code += chance * doubt**2 * (1 - right) * of_signal
        if not right:
            new_code += chance * doubt * FIRST_REASON * of_place
        new_place += chance * names.doubt(suspect) * of_place

    _, suspect, _, (_, doubt) = belief.hypotheses[0]
    confused = CONFUSED_PLACE * HORIZON * counts.share(suspect, by_signal=False) / (1 + names.labels(suspect))
    likeliest = max(belief.causes, key=belief.causes.__getitem__)
    wrong = 1 - belief.causes[likeliest] * (1 if likeliest[1] else 1 - gives_reason * doubt)
    utilities = {
        "new-code": HORIZON * new_code,
        "new-place": HORIZON * new_place,
        "unsure": (1 + confused) * (1 - max(belief.places().values())),
        "long-stop": wrong * seconds / counts.mean_seconds,
    }
    return sum(utilities.values()), _why(model, max(utilities, key=utilities.__getitem__), belief, seconds)


def _why(model: CauseModel, kind: str, belief: Belief, seconds: float) -> dict[str, Any]:
    _, suspect, place, reasons = belief.hypotheses[0]
    if kind == "long-stop" and seconds > 2 * model.stop_counts.mean_seconds:
        return {"kind": kind, "seconds": round(seconds, 1)}
    if kind == "new-code" and suspect.code and reasons.doubt > 0.5:
        stops = model.stop_counts.stops(suspect)
        return {"kind": kind, "place": model.name(place), "code": suspect.code, "stops": stops}
    if kind in ("new-code", "new-place") and reasons.doubt > 0.5:
        return {"kind": "new-place", "place": model.name(place)}
    ranked = sorted(belief.causes, key=belief.causes.__getitem__, reverse=True)
    if len(ranked) > 1 and belief.causes[ranked[0]] < SURE:
        return {"kind": "unsure", "between": [model.name(*cause) for cause in ranked[:2]]}
    return {"kind": "spot-check"}


def _gives_reason(model: CauseModel) -> float:
    """Whether answers will name reasons. Half of them are enough to teach the codes."""
    return min(1.0, 2 * (1 - model.share_without_reason()))
