"""How right a line's guesses really were, where the true causes are known."""

from dataclasses import dataclass
from typing import Self

from stream_al.messages import Prediction, Verdict
from stream_al.names import same_name, split_cause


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
    """Adds up the stops of a replay. Only a stop's first verdict counts, which follows its prediction."""

    def __init__(self) -> None:
        self._total, self._stops = Score(), 0
        self._truths: dict[tuple[str, str], str] = {}

    @property
    def mean(self) -> Score | None:
        return self._total / self._stops if self._stops else None

    def expect(self, prediction: Prediction, truth: str) -> None:
        self._truths[prediction.stream, prediction.id] = truth

    def take(self, verdict: Verdict) -> None:
        if truth := self._truths.pop((verdict.stream, verdict.id), None):
            self._total += Score.of(verdict.suggestion, verdict.baseline, truth)
            self._stops += 1


def _right(guess: str | None, truth: str) -> tuple[bool, bool]:
    """The whole cause, and its place."""
    return same_name(guess, truth), same_name(guess and split_cause(guess)[0], split_cause(truth)[0])
