"""A line learns from the labelled stops of a sister line. They never count among its own stops."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from stream_al.arrays import Snapshot
from stream_al.engine.case import Answer, Case, TrainingLabel
from stream_al.errors import StreamALError
from stream_al.lines.evidence import Evidence
from stream_al.lines.model import LineModel
from stream_al.lines.stop import Stop, as_stop
from stream_al.names import fold, join_cause, split_cause

LEAST_TRUST = 0.5
PREFIX = "sister:"  # Of the ids of borrowed stops.


def lessons_of(sister: LineModel, name: str, machines: Mapping[str, str]) -> list[Snapshot]:
    """People's labels of its own stops, as plain JSON. `machines` gives its places other names."""
    predictor, classes = sister.predictor, sister.predictor.classes
    known = {fold(place): place for place in map(classes.current_name, predictor.training.places)}
    known |= {classes.place_of(each): split_cause(classes.names[each])[0] for each in classes.in_use()}
    if unknown := [old for old in machines if fold(old) not in known]:
        raise StreamALError(f"{name!r} has no place {unknown[0]!r}, only: {', '.join(known.values())}")
    new_names = {fold(old): new for old, new in machines.items()}

    def cause(label: str) -> str:
        place, reason = split_cause(classes.current_name(label))
        return join_cause(new_names.get(fold(place), place), reason)

    def moved(evidence: Evidence) -> Evidence:
        return replace(evidence, places=tuple(split_cause(cause(place))[0] for place in evidence.places))

    lessons = []
    for _, stop in sorted(predictor.stop_store.kept.items()):
        if stop.withdrawn:  # As is each borrowed stop. Passed on, its label could be learned twice.
            continue
        if stop.evidence and stop.human and stop.trained and predictor.trust(stop) >= LEAST_TRUST:
            parts = [part._replace(evidence=moved(part.evidence)) for part in stop.parts or ()]
            split = [
                (at, each if each is None else cause(classes.names[each]))
                for at, each in stop.human_parts or ()
            ]
            lessons.append(
                {
                    "id": stop.id,
                    "line": name,
                    "evidence": replace(stop, evidence=moved(stop.evidence), parts=parts).evidence_snapshot(),
                    "label": cause(classes.names[stop.human.label]),
                    "parts": split,
                    "given": stop.answered,
                }
            )
    return lessons


def borrowed(line: LineModel, sister: str) -> list[Stop]:
    """The stops whose labels it has from this sister."""
    stops = (stop for stop in line.predictor.stop_store.kept.values() if stop.id.startswith(PREFIX))
    return [stop for stop in stops if stop.number < 0 and stop.human and stop.human.labeller == sister]


def learn_from(line: LineModel, lessons: Sequence[Snapshot], *, is_first: bool) -> list[Stop]:
    """Returns the line's own stops whose verdicts change. Raises RefusedError before it learns anything.

    Lessons may come in several lots. The first removes what an earlier import of that sister has taught.
    """
    if not lessons:
        return []
    predictor, store = line.predictor, line.predictor.stop_store
    # Below 0 lie no numbers of its own, and the model lets the lowest go first.
    lowest = min([0, *store.kept]) - len(lessons)
    stops = [_stop_of(line, lesson, number) for number, lesson in enumerate(lessons, lowest)]
    former = {stop.number: stop for stop in (borrowed(line, lessons[0]["line"]) if is_first else ())}
    former |= {stop.number: store.kept[stop.number] for stop in stops if stop.number in store.kept}
    if former:
        for stop in former.values():
            stop.human = stop.human_parts = None
        predictor.train_many((stop, None) for stop in former.values())
    for stop in stops:
        store.kept[stop.number] = stop
        store.readmit(stop)
    # An import without the right map has brought in machines that this line does not have.
    predictor.training.forget(_places(former.values()) - _places(store.by_id.values()))
    if predictor.frozen:
        predictor.training.meet(sorted(_places(stops)))
        return []
    predictor.train_many([(stop, TrainingLabel(stop.human.label, 1.0, True)) for stop in stops if stop.human])
    return predictor.revise(stops[-1], [])


def _stop_of(line: LineModel, lesson: Snapshot, free_number: int) -> Stop:
    """One that was imported before keeps its number, by which other stops refer to it."""
    case_id, number = PREFIX + lesson["id"], line.predictor.classes.number
    known = line.predictor.stop_store.by_id.get(case_id)
    stop = line.stop_from(case_id, known.number if known else free_number, lesson["evidence"])
    stop.human, stop.answered = Answer(number(lesson["label"]), lesson["line"]), lesson["given"]
    stop.human_parts = [(at, None if each is None else number(each)) for at, each in lesson["parts"]] or None
    disown(stop)
    return stop


def _places(stops: Iterable[Stop]) -> set[str]:
    return {place for stop in stops for evidence in stop.all_evidence() for place in evidence.places}


def disown(case: Case) -> None:
    """No report shows this stop or its time, and no list of doubts."""
    stop = as_stop(case)
    stop.withdrawn, stop.dismissed, stop.periods = True, True, None
