"""How right a line's guesses really were, where the true causes are known."""

from dataclasses import dataclass
from itertools import starmap
from typing import Self

from stream_al.messages import Prediction, Verdict
from stream_al.names import same_name, split_cause
from stream_al.offline.replay.class_scores import Outcomes


@dataclass(slots=True, frozen=True)
class Score:
    """The figures of a `Comparison`, counted and not estimated. The baseline is the label-free guess."""

    cause: float = 0.0
    place: float = 0.0
    baseline_cause: float = 0.0
    baseline_place: float = 0.0

    @classmethod
    def of(cls, suggestion: str | None, baseline: str | None, truth: str) -> Self:
        return cls(*_right(suggestion, truth), *_right(baseline, truth))

    def __add__(self, other: "Score") -> "Score":
        return Score(*(getattr(self, name) + getattr(other, name) for name in Score.__slots__))

    def __truediv__(self, stops: int) -> "Score":
        return Score(*(getattr(self, name) / max(stops, 1) for name in Score.__slots__))


class Scores:
    """Adds up the stops of a replay by their last verdicts, whose suggestions the estimate is about."""

    def __init__(self) -> None:
        # By stream and id: the suggestion, the baseline and the truth.
        self._stops: dict[tuple[str, str], tuple[str | None, str | None, str]] = {}

    @property
    def mean(self) -> Score | None:
        scores = starmap(Score.of, self._stops.values())
        return sum(scores, Score()) / len(self._stops) if self._stops else None

    @property
    def outcomes(self) -> Outcomes:
        return Outcomes((stream, guess, truth) for (stream, _), (guess, _, truth) in self._stops.items())

    def expect(self, prediction: Prediction, truth: str) -> None:
        self._stops[prediction.stream, prediction.id] = None, None, truth

    def take(self, verdict: Verdict) -> None:
        if known := self._stops.get(key := (verdict.stream, verdict.id)):
            self._stops[key] = verdict.suggestion, verdict.baseline, known[-1]


def _right(guess: str | None, truth: str) -> tuple[bool, bool]:
    """The whole cause, and its place."""
    return same_name(guess, truth), same_name(guess and split_cause(guess)[0], split_cause(truth)[0])
