"""Why a stop is given its cause, as facts that a page can translate and as one English sentence."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, tzinfo

from stream_al.lines.classes import Causes
from stream_al.lines.evidence import BLAME, LENGTH, SPEED, Evidence
from stream_al.lines.stop import Stop
from stream_al.messages import Because, Fact, SimilarStop
from stream_al.names import same_name, split_cause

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
    facts = list(_facts(stop.support.facts if like else (), stop.evidence, row, zone))
    if not facts and label:
        is_traced = like or stop.evidence.table[row, BLAME] > 0.05
        facts = list(_facts(("traced", "code") if is_traced else (), stop.evidence, row, zone))
    elif not facts:
        facts = list(_facts(("length",), stop.evidence, row, zone))
    facts = [replace(fact, place=fact.place and classes.current_name(fact.place)) for fact in facts]
    return Because(text=_sentence(label, facts, like), label=label, facts=facts, like=like, similar=similar)


def row_of(evidence: Evidence, label: str | None, classes: Causes) -> int:
    """That of the label's place if it is one of the line's, or else that of the traced place."""
    place = split_cause(label)[0] if label else None
    for row in (evidence.traced, *range(len(evidence.places))):
        if same_name(classes.current_name(evidence.places[row]), place):
            return row
    return evidence.traced


def _facts(kinds: tuple[str, ...], evidence: Evidence, row: int, zone: tzinfo) -> Iterator[Fact]:
    """A fact is left out where the stop has no value for it."""
    place, time = evidence.places[row], datetime.fromtimestamp(evidence.start, zone)
    for kind in kinds:
        match kind:
            case "code" if code := evidence.code(row):
                yield Fact(kind=kind, place=place, value=code)
            case "length" if evidence.seconds is not None:
                yield Fact(kind=kind, value=round(evidence.seconds))
            case "halt" if "length" not in kinds and (seconds := evidence.table.item(row, LENGTH)):
                yield Fact(kind=kind, place=place, value=round(seconds))
            case "time":
                yield Fact(kind=kind, value=f"{time:%H:%M}")
            case "weekday":
                yield Fact(kind=kind, value=time.isoweekday())
            case "gap" if evidence.gap is not None:
                yield Fact(kind=kind, value=round(evidence.gap))
            case "product" if evidence.product:
                yield Fact(kind=kind, value=evidence.product)
            case "changeover" if evidence.next_product not in (None, evidence.product):
                yield Fact(kind=kind, value=evidence.next_product)
            case "speed" if speed := evidence.table.item(row, SPEED):
                yield Fact(kind=kind, place=place, value=round(100 * speed))
            case "traced":
                yield Fact(kind=kind, place=evidence.signal[0])
            case "date" | "order" if kind == "date" or len(evidence.places) > 1:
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
