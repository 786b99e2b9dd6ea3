"""Which stops are judged again after a label, and when a verdict has changed enough to be sent again."""

from stream_al.lines.classes import Causes
from stream_al.lines.stop import Likeliest, Stop

SURE = 0.85
CLEAR_TURNS = 5  # A stop whose cause is clear is judged again only at one in so many fits.
REVISED = 40  # After a label, so many doubtful stops are judged again, besides those with its code.
# A verdict is sent again if this share of its probability has moved. For a long stop, less is enough.
MOVED, LEAST_MOVED = 0.15, 0.02


def concerned(stops: list[Stop], taught: Stop, labels: list[int], classes: Causes) -> set[int]:
    """The numbers of those that a label bears on most. `labels` are what `taught` had and has."""
    signals = {each.signal for each in taught.all_evidence()}
    traced, codes = {place for place, _ in signals}, {code for _, code in signals if code}
    at_place = {each for label in labels for each in classes.at_place(classes.place_of(label))}
    answer = taught.trained and taught.trained.label
    withdrawn = [label for label in labels if label != answer]
    refuted = None if taught.predicted == answer else taught.predicted
    at_once, doubtful = [], []
    for stop in stops:
        assert stop.evidence
        label, chance = stop.likeliest[0] if stop.likeliest else (None, 0.0)
        place, code = stop.evidence.signal
        if label in withdrawn or any(part.evidence.signal in signals for part in stop.parts or ()):
            at_once.append(stop.number)
        elif code in codes:
            # A label that only confirms what was clear changes nothing.
            at_once += [] if chance >= SURE and label == answer else [stop.number]
        elif label == refuted or (chance < SURE and (place in traced or label in at_place)):
            doubtful.append((-(1 - chance) * (stop.duration or 0), stop.number))
    return {*at_once, *(number for _, number in sorted(doubtful)[:REVISED])}


def due_after_fit(stops: list[Stop], turn: int) -> set[int]:
    return {stop.number for stop in stops if not is_clear(stop) or (stop.number + turn) % CLEAR_TURNS == 0}


def is_clear(stop: Stop) -> bool:
    return bool(stop.likeliest and stop.likeliest[0][1] >= SURE and stop.support.like and not stop.parts)


def has_moved(before: Likeliest | None, after: Likeliest | None, enough: float) -> bool:
    if not (before and after):
        return before != after
    former, gained, lost = dict(before), 0.0, 0.0
    for label, chance in after:
        change = chance - former.pop(label, 0.0)
        gained, lost = gained + max(change, 0), lost - min(change, 0)
    return max(gained, lost + sum(former.values())) >= (
        enough if before[0][0] == after[0][0] else LEAST_MOVED
    )
