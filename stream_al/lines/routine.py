"""Stops that need no judgement, which is the largest part of a stop's cost."""

from collections.abc import Sequence
from itertools import islice

from stream_al.lines.causes.explanation import SIMILAR
from stream_al.lines.causes.model import CauseModel, Example
from stream_al.lines.revision import is_clear
from stream_al.lines.stop import Likeliest, Stop, Support, with_signal

SHORT = 300.0  # Seconds. A longer stop has too many minutes to go unjudged.
SURE = 0.9  # The chance of the trace and of the earlier stops' cause, and the share of labels that agree.
LEAST_LABELS = 3  # For a signal without a code.
EARLIER, SEARCHED = 2, 100  # So many stops with the same signal must be among so many of the latest.
TURNS = 6  # One in so many stops is judged anyway, so that the chances follow the labels.


def as_routine(
    stop: Stop, recent: Sequence[Stop], model: CauseModel, names: Sequence[str]
) -> tuple[Likeliest, Support] | None:
    """The chances of the last stop with the same signal, if the labels and the latest such stops agree."""
    if not (stop.evidence and stop.number % TURNS and (agreed := _agreed(stop, model))):
        return None
    same = with_signal(signal := stop.evidence.signal, islice(reversed(recent), SEARCHED))
    earlier = [each.likeliest for each in islice(same, EARLIER) if each.likeliest]
    if sum(names[each[0][0]] == agreed[0].label and each[0][1] >= SURE for each in earlier) < EARLIER:
        return None
    labelled = list(dict.fromkeys(each.stop for each in agreed))
    facts = ("code",) if signal[1] else ("traced",)
    return earlier[0], Support(facts, len(labelled), tuple(labelled[:SIMILAR]))


def is_settled(stop: Stop, model: CauseModel, names: Sequence[str]) -> bool:
    """Whether a stop that has ended can wait for the next fit, as its length would add nothing."""
    if not (stop.likeliest and is_clear(stop) and (stop.duration or 0) < SHORT):
        return False
    cause = names[stop.likeliest[0][0]]
    return "code" in stop.support.facts or any(each.label == cause for each in _agreed(stop, model)[:1])


def _agreed(stop: Stop, model: CauseModel) -> list[Example]:
    """For a short stop with a sure trace: the labels of such stops, latest first, if nearly all agree."""
    evidence = stop.evidence
    if not evidence or stop.parts or (stop.duration or 0) >= SHORT or evidence.blame < SURE:
        return []
    examples = [each for each in model.by_signal.get(evidence.signal, ()) if each.evidence.blame >= SURE]
    agreed = [each for each in reversed(examples) if each.label == examples[-1].label]
    return (
        agreed if len(agreed) >= max(SURE * len(examples), 1 if evidence.signal[1] else LEAST_LABELS) else []
    )
