"""What the messages about a stop have besides: its place and reason, its parts and the evidence."""

from dataclasses import asdict
from datetime import tzinfo
from typing import Any, TypeVar

from stream_al.engine.case import Case, NewCase
from stream_al.engine.message_builder import MakeContext, MessageBuilder
from stream_al.engine.precedence import standing
from stream_al.engine.predictor import Guess
from stream_al.lines.because import because, row_of
from stream_al.lines.evidence import Evidence
from stream_al.lines.parts import Stretch, parts_of
from stream_al.lines.periods import as_period
from stream_al.lines.predictor import StopPredictor
from stream_al.lines.stop import Likeliest, Stop, as_stop
from stream_al.messages import LabelRequest, Part, Prediction, Verdict
from stream_al.names import split_cause

SHOWN_CODE = 0.05  # The chance from which a place's code is shown.

Message = TypeVar("Message", Prediction, LabelRequest, Verdict)


class StopMessages(MessageBuilder):
    _predictor: StopPredictor

    def __init__(self, stream: str, predictor: StopPredictor, zone: tzinfo) -> None:
        super().__init__(stream, predictor)
        self._zone = zone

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
        verdict.chain, verdict.query_probability = None if stop.chain is None else [*stop.chain], stop.chance
        verdict.periods = [as_period(*span) for span in stop.periods] if stop.periods else None
        verdict.pauses = [as_period(*span) for span in stop.pauses] if stop.pauses else None
        verdict.withdrawn = bool(stop.withdrawn)
        if stop.evidence:
            verdict.product, verdict.probabilities = stop.evidence.product, self._named(stop.likeliest)
            verdict.codes = self._codes(stop.evidence, verdict.probabilities)
            verdict.because = because(stop, classes, self._predictor.stop_store.kept, self._zone)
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
        guessed = [self._stretch(0.0, first, stop.evidence, stop.likeliest)]
        for offset, evidence, likeliest in stop.parts or ():
            if likeliest:
                guessed.append(self._stretch(offset, likeliest[0][0], evidence, likeliest))
            elif code := self._code(evidence, guessed[-1].label):
                guessed.append(guessed[-1]._replace(offset=offset, code=code, goes_on=True))
        given = [(at, None if each is None else names[each]) for at, each in stop.human_parts or ()]
        return parts_of(guessed, stop.duration, names[label] if stop.human else None, given)

    def _stretch(
        self, offset: float, label: int, evidence: Evidence | None, likeliest: Likeliest | None
    ) -> Stretch:
        name = self._predictor.classes.names[label]
        return Stretch(
            offset, name, self._code(evidence, name) if evidence else None, False, self._named(likeliest)
        )

    def _named(self, likeliest: Likeliest | None) -> dict[str, float]:
        names = self._predictor.classes.names
        return {names[label]: chance for label, chance in likeliest or ()}

    def _code(self, evidence: Evidence, label: str) -> str | None:
        return evidence.code(row_of(evidence, label, self._predictor.classes)) or None

    def _codes(self, evidence: Evidence, probabilities: dict[str, float]) -> dict[str, str]:
        likely = (cause for cause, chance in probabilities.items() if chance > SHOWN_CODE and evidence.codes)
        places = dict.fromkeys(split_cause(cause)[0] for cause in likely)
        return {place: code for place in places if (code := self._code(evidence, place))}

    def _similar(self, case: Case) -> list[tuple[Case, str]]:
        if self._predictor.learner.is_users_own:
            return super()._similar(case)
        others = filter(None, map(self._store.kept.get, as_stop(case).support.similar))
        return [(other, self._predictor.classes.names[other.human.label]) for other in others if other.human]

    def _explained(self, case: Case, context: dict[str, Any]) -> dict[str, Any]:
        stop, context = as_stop(case), super()._explained(case, context)
        if stop.evidence:
            verdict, places, reasons = self.verdict(stop), dict[str, float](), dict[str, dict[str, float]]()
            for cause, chance in verdict.probabilities.items():
                place, reason = split_cause(cause)
                places[place] = round(places.get(place, 0.0) + chance, 4)
                reasons.setdefault(place, {}).update({reason: chance} if reason else {})
            context |= {
                "places": dict(sorted(places.items(), key=lambda item: -item[1])),
                "reasons": {
                    place: {
                        reason: round(chance / (places[place] or 1), 4) for reason, chance in each.items()
                    }
                    for place, each in reasons.items()
                },
                "codes": verdict.codes,
                "because": verdict.because and asdict(verdict.because),
                "duration_seconds": stop.duration,
            }
            if stop.suggestion is not None and (parts := self._parts(stop, stop.suggestion)):
                context["parts"] = list(map(asdict, parts))
        return context | ({"chain": [*stop.chain]} if stop.chain else {})


def _with_cause(message: Message, label: str | None) -> Message:
    if label is not None:
        message.place, message.reason = split_cause(label)
    return message
