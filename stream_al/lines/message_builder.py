"""What the messages about a stop have besides: its place and reason, its parts and the evidence."""

from dataclasses import asdict
from typing import Any, TypeVar

from stream_al.engine.case import Case, NewCase
from stream_al.engine.message_builder import SIMILAR_CASES, Doubt, MakeContext, MessageBuilder
from stream_al.engine.precedence import standing
from stream_al.engine.predictor import Guess
from stream_al.lines.causes.neighbours import doubted, similar
from stream_al.lines.parts import Stretch, parts_of
from stream_al.lines.periods import as_period
from stream_al.lines.predictor import StopPredictor
from stream_al.lines.stop import Stop, as_stop
from stream_al.lines.suspects import Suspects
from stream_al.messages import LabelRequest, Part, Prediction, Verdict
from stream_al.names import same_name, split_cause

Message = TypeVar("Message", Prediction, LabelRequest, Verdict)


class StopMessages(MessageBuilder):
    _predictor: StopPredictor

    def preview(self, case: NewCase, guess: Guess) -> Prediction:
        prediction = super().preview(case, guess)
        return _with_cause(prediction, prediction.label)

    def prediction(
        self,
        case: Case,
        verdict: Verdict,
        probabilities: dict[str, float],
        context: MakeContext,
        *,
        asked: bool,
    ) -> Prediction:
        prediction = super().prediction(case, verdict, probabilities, context, asked=asked)
        prediction.context = None if asked else context()
        return _with_cause(prediction, prediction.label)

    def request(
        self, case: Case, probabilities: dict[str, float], context: dict[str, Any] | None
    ) -> LabelRequest:
        request = super().request(case, probabilities, context)
        return _with_cause(request, request.suggestion)

    def verdict(self, case: Case) -> Verdict:
        stop, verdict, classes = as_stop(case), super().verdict(case), self._predictor.classes
        verdict.chain, verdict.query_probability = stop.chain, stop.chance
        verdict.periods = [as_period(*span) for span in stop.periods] if stop.periods else None
        verdict.pauses = [as_period(*span) for span in stop.pauses] if stop.pauses else None
        verdict.withdrawn = bool(stop.withdrawn)
        if stop.suspects:
            verdict.product = stop.suspects.product
            verdict.codes = {classes.current_name(place): code for place, code in (stop.codes or {}).items()}
            verdict.probabilities = {classes.names[each]: chance for each, chance in stop.likeliest or ()}
            verdict.baseline = stop.baseline and classes.current_name(stop.baseline)
        label = standing(stop.human, stop.rule, stop.predicted)[0]
        if (stop.parts or stop.human_parts) and label is not None:
            verdict.parts = self._parts(stop, label)
        return _with_cause(verdict, verdict.label)

    def hides_parts(self, case: Case) -> bool:
        # A stop that goes on may yet get a part with a cause of its own, unless a person has ruled that out.
        is_split = case.human_parts or (as_stop(case).parts and case.duration is not None)
        return bool(is_split) and not self.verdict(case).parts

    def _parts(self, stop: Stop, label: int) -> list[Part] | None:
        names = self._predictor.classes.names
        first = stop.likeliest[0][0] if stop.human and stop.likeliest else label
        guessed = [
            Stretch(offset, names[each], _code(suspects, names[each]))
            for offset, each, suspects in [(0.0, first, stop.suspects), *(stop.parts or ())]
        ]
        given = [(at, None if each is None else names[each]) for at, each in stop.human_parts or ()]
        return parts_of(guessed, stop.duration, names[label] if stop.human else None, given)

    @property
    def _by_signals(self) -> bool:
        """Whether stops are compared by their suspects' signals. Their features know no codes."""
        return bool(self._predictor.stops.causes.labelled_stops) and self._predictor.general_share < 0.5

    def _doubts(self) -> list[Doubt]:
        if not self._by_signals:
            return super()._doubts()
        found = sorted(doubted(self._predictor.stops.causes.labelled_stops), key=lambda each: -each[2])
        return [(stop.number, stop.label, usual, chance) for stop, usual, chance in found]

    def _similar(self, case: Case) -> list[tuple[Case, str]]:
        if not ((suspects := as_stop(case).suspects) and self._by_signals):
            return super()._similar(case)
        others = similar(self._predictor.stops.causes.labelled_stops, suspects, SIMILAR_CASES)
        return [(self._store.kept[other.number], other.label) for other in others]

    def _explained(self, case: Case, context: dict[str, Any]) -> dict[str, Any]:
        stop, stops, context = as_stop(case), self._predictor.stops, super()._explained(case, context)
        if stop.suspects:
            context |= stops.context(stops.causes.believe(stop.suspects))
            context["duration_seconds"] = stop.duration
            if stop.suggestion is not None and (parts := self._parts(stop, stop.suggestion)):
                context["parts"] = list(map(asdict, parts))
        return context | ({"chain": stop.chain} if stop.chain else {})


def _code(suspects: Suspects | None, label: str) -> str | None:
    """That of the likeliest suspect at the label's place."""
    place, items = split_cause(label)[0], suspects.items if suspects else ()
    return next((each.code or None for each in items if same_name(each.place, place)), None)


def _with_cause(message: Message, label: str | None) -> Message:
    if label is not None:
        message.place, message.reason = split_cause(label)
    return message
