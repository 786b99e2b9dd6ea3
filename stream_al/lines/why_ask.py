"""Why a stop is asked about, for the person who is asked."""

from collections.abc import Collection
from typing import Any

from stream_al.lines.causes.model import CauseModel
from stream_al.lines.classes import Causes
from stream_al.lines.stop import Stop
from stream_al.names import split_cause

SURE = 0.8  # From this chance on, a question is only a spot check.
LONG = 3.0  # Times the mean length.


def why_ask(
    stop: Stop, seconds: float, recent: Collection[Stop], model: CauseModel, classes: Causes
) -> dict[str, Any]:
    ranked = [(classes.names[label], chance) for label, chance in stop.likeliest or ()]
    if seconds > LONG * sum(each.duration or 0 for each in recent) / len(recent):
        return {"kind": "long-stop", "seconds": round(seconds, 1)}
    if not (ranked and stop.evidence) or (ranked[0][1] >= SURE and stop.support.like):
        return {"kind": "spot-check"}
    place, code = signal = stop.evidence.signal
    if code and all(example.evidence.signal != signal for example in model.examples):
        stops = sum(each.evidence.signal == signal for each in recent if each.evidence)
        return {"kind": "new-code", "place": classes.spelled(place), "code": code, "stops": stops}
    place = split_cause(ranked[0][0])[0]
    if all(split_cause(example.label)[0] != place for example in model.examples):
        return {"kind": "new-place", "place": place}
    if len(ranked) > 1 and ranked[0][1] < SURE:
        return {"kind": "unsure", "between": [cause for cause, _ in ranked[:2]]}
    return {"kind": "spot-check"}
