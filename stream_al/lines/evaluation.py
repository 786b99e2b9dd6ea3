"""For stops, also how often the place is right, and how often the guess that needs no labels would be."""

from collections.abc import Callable
from typing import Any

from stream_al.arrays import Snapshot
from stream_al.engine.case import Case
from stream_al.engine.estimate import AccuracyEstimate
from stream_al.engine.evaluation import Add, Evaluation
from stream_al.interning import interned
from stream_al.learners.base import NO_HINT
from stream_al.lines.predictor import StopPredictor
from stream_al.lines.stop import Agreement, Stop, as_stop
from stream_al.messages import Comparison, Estimate
from stream_al.names import fold, place_in, split_cause

COMPARED = Agreement._fields[1:]


class StopEvaluation(Evaluation):
    _predictor: StopPredictor

    def __init__(self, predictor: StopPredictor) -> None:
        super().__init__(predictor)
        self._compared: dict[str, AccuracyEstimate] = {}  # Empty until the first stop.

    def count(self, case: Case, asked: bool) -> None:
        stop = as_stop(case)
        if self._compared or self._baseline(stop) is not None:
            self._compared = self._compared or {name: AccuracyEstimate(stop.number) for name in COMPARED}
            stop.agreement = self._agreement(stop)
            for name, estimate in self._compared.items():
                estimate.count(stop.number, getattr(stop.agreement, name), stop.chance, asked)
        super().count(stop, asked)

    def snapshot(self) -> Snapshot:
        return super().snapshot() | {
            "compared": {name: each.snapshot() for name, each in self._compared.items()}
        }

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        for name, saved in snapshot.get("compared", {}).items():
            self._compared[name] = AccuracyEstimate()
            self._compared[name].restore(saved)

    def _more_figures(self, overall: Estimate, recent: Estimate) -> dict[str, Any]:
        return {
            "comparison": self._comparison(overall, AccuracyEstimate.overall),
            "recent_comparison": self._comparison(recent, AccuracyEstimate.recent),
        }

    def _comparison(self, cause: Estimate, span: Callable[[AccuracyEstimate], Estimate]) -> Comparison | None:
        others = {name: span(estimate) for name, estimate in self._compared.items()}
        return Comparison(cause=cause, **others) if others else None

    def _add(self, case: Case, label: int, add: Add) -> None:
        super()._add(case, label, add)
        stop = as_stop(case)
        if stop.agreement:  # A stop that an earlier release counted has none.
            answer, ours, baseline = (
                self._name(label),
                self._name(stop.suggestion),
                self._baseline(stop) or "",
            )
            agrees = (
                place_in(ours) == place_in(answer),
                fold(baseline) == fold(answer),
                place_in(baseline) == place_in(answer),
            )
            for name, chance, right in zip(COMPARED, stop.agreement[1:], agrees, strict=True):
                add(self._compared[name], stop.number, chance, stop.chance, right)

    def _agreement(self, stop: Stop) -> Agreement:
        """A guess without a reason agrees with an answer only if that has none either."""
        chances = {self._name(label): chance for label, chance in stop.likeliest or ()}
        ours, baseline = self._name(stop.suggestion), self._baseline(stop) or ""
        chances[ours] = stop.confidence
        alone = self._predictor.training.model.share_without_reason

        def of(guess: str) -> tuple[float, float]:
            if not guess:
                return 0.0, 0.0
            place = sum(chance for cause, chance in chances.items() if place_in(cause) == place_in(guess))
            cause = chances.get(guess, 0.0) if split_cause(guess)[1] else alone * place
            return round(min(max(cause, 0.01), 1), 3), round(min(max(place, 0.01), 1), 3)

        return Agreement(*map(interned, (*of(ours), *of(baseline))))

    def _name(self, label: int | None) -> str:
        return "" if label is None else self._predictor.classes.names[label]

    def _baseline(self, stop: Stop) -> str | None:
        if stop.baseline:
            return self._predictor.classes.current_name(stop.baseline)
        return None if stop.hint == NO_HINT else self._predictor.classes.names[stop.hint]
