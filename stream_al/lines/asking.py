"""How much an answer about a stop would teach, and why it is asked, for the person who is asked."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from stream_al.engine.case_store import CaseStore
from stream_al.lines.causes.model import CauseModel
from stream_al.lines.classes import Causes
from stream_al.lines.stop import Stop, with_signal
from stream_al.names import split_cause

SURE = 0.8  # From this chance on, a question is only a spot check.
LONG = 3.0  # Times the mean length.
LEAST_DOUBT, NEW_SIGNAL_DOUBT = 0.01, 0.9
STEEPNESS = 1.5  # Above 1, so that the best questions come sooner.
COUNTED = 250  # The latest stops, which show how frequent a signal is.


def utility(stop: Stop, doubt: float, store: CaseStore[Stop], model: CauseModel) -> float:
    """An answer teaches about all stops with its signal, and each further one teaches less.

    So a frequent code that nobody has been asked about comes first (after Krempl 2015). Stops and answers
    count as shares of all, so that the utility does not shrink over the years.
    """
    if not stop.evidence:
        return doubt
    signal, latest = stop.evidence.signal, list(islice(reversed(store.recent.items), COUNTED))
    stops = max(len(list(with_signal(signal, latest))), 1) / len(latest)
    answers, pending = (
        len(model.by_signal.get(signal, ())),
        len(list(with_signal(signal, store.open.values()))),
    )
    asked = (1 + answers + pending) / (1 + len(model.examples) + len(store.open))
    doubt = doubt + LEAST_DOUBT if answers else max(doubt, NEW_SIGNAL_DOUBT)
    return float((doubt * stops / asked**1.5) ** STEEPNESS)


def why_ask(
    stop: Stop, seconds: float, recent: Sequence[Stop], model: CauseModel, classes: Causes
) -> dict[str, Any]:
    ranked = [(classes.names[label], chance) for label, chance in stop.likeliest or ()]
    if seconds > LONG * sum(each.duration or 0 for each in recent) / len(recent):
        return {"kind": "long-stop", "seconds": round(seconds, 1)}
    if not (ranked and stop.evidence) or (ranked[0][1] >= SURE and stop.support.like):
        return {"kind": "spot-check"}
    place, code = stop.evidence.signal[0], stop.evidence.code(stop.evidence.traced)
    if code and stop.evidence.signal not in model.by_signal:
        stops = len(list(with_signal(stop.evidence.signal, recent)))
        return {"kind": "new-code", "place": classes.spelled(place), "code": code, "stops": stops}
    place = split_cause(ranked[0][0])[0]
    if all(split_cause(example.label)[0] != place for example in model.examples):
        return {"kind": "new-place", "place": place}
    if len(ranked) > 1 and ranked[0][1] < SURE:
        return {"kind": "unsure", "between": [cause for cause, _ in ranked[:2]]}
    return {"kind": "spot-check"}
