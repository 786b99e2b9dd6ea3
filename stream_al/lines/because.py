"""Why a stop is given its cause, as facts that a page can translate and as one English sentence."""

from collections.abc import Iterator, Mapping
from datetime import datetime, tzinfo

from stream_al.lines.classes import Causes
from stream_al.lines.evidence import BLAME, LENGTH, SPEED, Evidence
from stream_al.lines.stop import Stop
from stream_al.messages import Because, Fact, SimilarStop
from stream_al.names import fold, place_in

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
PHRASES = {
    "code": "had the code “{value}” at {place}",
    "length": "lasted {time}",
    "halt": "had {place} standing for {time}",
    "time": "began at {value}",
    "weekday": "came on a {day}",
    "date": "came within a day or two",
    "gap": "began {time} after the stop before",
    "product": "came while making {value}",
    "changeover": "changed the product to {value}",
    "speed": "came with {place} at {value}% of its speed",
    "order": "halted the machines in the same way",
    "traced": "was traced to {place}",
}


def because(stop: Stop, classes: Causes, kept: Mapping[int, Stop], zone: tzinfo) -> Because | None:
    if not stop.evidence or stop.likeliest is None:
        return None
    label = None if stop.predicted is None else classes.names[stop.predicted]
    others = filter(None, map(kept.get, stop.support.similar))
    similar = [
        SimilarStop(id=other.id, timestamp=other.timestamp, label=classes.names[other.human.label])
        for other in others
        if other.human
    ]
    row, like = row_of(stop.evidence, label, classes), stop.support.like if label else 0
    place = classes.current_name(stop.evidence.places[row])
    traced = classes.current_name(stop.evidence.places[stop.evidence.traced])
    about = stop.evidence, row, place, traced, zone
    facts = list(_facts(stop.support.facts, *about)) if like else []
    if not facts and label:
        is_traced = like or stop.evidence.table[row, BLAME] > 0.05
        facts = list(_facts(("traced", "code") if is_traced else (), *about))
    elif not facts:
        facts = list(_facts(("length",), *about))
    return Because(text=_sentence(label, facts, like), label=label, facts=facts, like=like, similar=similar)


def row_of(evidence: Evidence, label: str | None, classes: Causes) -> int:
    """That of the label's place if it is one of the line's, or else that of the traced place."""
    if not label or place_in(label) == fold(classes.current_name(evidence.places[evidence.traced])):
        return evidence.traced
    places = [fold(classes.current_name(each)) for each in evidence.places]
    return places.index(place_in(label)) if place_in(label) in places else evidence.traced


def _facts(
    kinds: tuple[str, ...], evidence: Evidence, row: int, place: str, traced: str, zone: tzinfo
) -> Iterator[Fact]:
    """A fact is left out where the stop has no value for it."""
    for kind in kinds:
        match kind:
            case "code" if code := evidence.code(row):
                yield Fact(kind=kind, place=place, value=code)
            case "length" if evidence.seconds is not None:
                yield Fact(kind=kind, value=round(evidence.seconds))
            case "halt" if "length" not in kinds and (seconds := evidence.table.item(row, LENGTH)):
                yield Fact(kind=kind, place=place, value=round(seconds))
            case "time":
                yield Fact(kind=kind, value=f"{datetime.fromtimestamp(evidence.start, zone):%H:%M}")
            case "weekday":
                yield Fact(kind=kind, value=datetime.fromtimestamp(evidence.start, zone).isoweekday())
            case "gap" if evidence.gap is not None:
                yield Fact(kind=kind, value=round(evidence.gap))
            case "product" if evidence.product:
                yield Fact(kind=kind, value=evidence.product)
            case "changeover" if evidence.next_product not in (None, evidence.product):
                yield Fact(kind=kind, value=evidence.next_product)
            case "speed" if speed := evidence.table.item(row, SPEED):
                yield Fact(kind=kind, place=place, value=round(100 * speed))
            case "traced":
                yield Fact(kind=kind, place=traced)
            case "order" if len(evidence.places) > 1:
                yield Fact(kind=kind)
            case "date":
                yield Fact(kind=kind)


def _sentence(label: str | None, facts: list[Fact], like: int) -> str:
    if not facts:
        return (
            f"It fits {label} best, but no single fact stands out."
            if label
            else "It is unlike any answered stop."
        )
    said = " and ".join(map(_phrase, facts))
    if label is None:
        return f"It {said}, and is unlike any answered stop."
    return f"It {said}, like {like} stop{'s' * (like > 1)} answered as {label}." if like else f"It {said}."


def _phrase(fact: Fact) -> str:
    number = fact.value if isinstance(fact.value, int) else 0
    time = (
        f"{number} s"
        if number < 90
        else f"{number / 60:.0f} min"
        if number < 7200
        else f"{number / 3600:.0f} h"
    )
    return PHRASES[fact.kind].format(
        place=fact.place, value=fact.value, time=time, day=WEEKDAYS[(number - 1) % 7]
    )
