"""Stops that need no judgement, which is the largest part of a stop's cost."""

from collections.abc import Sequence
from itertools import islice

from stream_al.lines.causes.explanation import SIMILAR
from stream_al.lines.causes.model import CauseModel
from stream_al.lines.evidence import BLAME
from stream_al.lines.stop import Likeliest, Stop, Support

SHORT = 300.0  # Seconds. A longer stop has too many minutes to go unjudged.
SURE = 0.9  # The chance of the trace, and of the earlier stops' cause.
EARLIER, SEARCHED = 2, 100  # So many stops with the same signal must be among so many of the latest.
TURNS = 6  # One in so many stops is judged anyway, so that the chances follow the labels.


def is_short(stop: Stop) -> bool:
    """So far, and in one part."""
    return (stop.duration or 0) < SHORT and not stop.parts


def as_routine(
    stop: Stop, recent: Sequence[Stop], model: CauseModel, names: Sequence[str]
) -> tuple[Likeliest, Support] | None:
    """The chances of the last stop with the same signal, if all labels and the latest such stops agree."""
    if not ((evidence := stop.evidence) and is_short(stop) and stop.number % TURNS):
        return None
    examples = model.by_signal.get(signal := evidence.signal, [])
    if len({each.label for each in examples}) != 1 or evidence.table.item(evidence.traced, BLAME) < SURE:
        return None
    latest = islice(reversed(recent), SEARCHED)
    same = (each.likeliest or () for each in latest if each.evidence and each.evidence.signal == signal)
    earlier = list(islice(same, EARLIER))
    if sum(names[c[0][0]] == examples[0].label and c[0][1] >= SURE for c in earlier if c) < EARLIER:
        return None
    labelled = list(dict.fromkeys(each.stop for each in reversed(examples)))
    facts = ("code",) if signal[1] else ("traced",)
    return earlier[0], Support(facts, len(labelled), tuple(labelled[:SIMILAR]))
