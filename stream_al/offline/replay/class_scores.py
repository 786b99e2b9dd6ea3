"""A replay's recall and precision for each class: counted from the file's labels, and as estimated."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from stream_al import limits
from stream_al.engines import SettingsOf
from stream_al.messages import Estimate, Status
from stream_al.names import fold

LITTLE_KNOWN = 0.5  # An interval this wide comes from unchecked cases, whose errors need not cancel out.


@dataclass(frozen=True, slots=True, kw_only=True)
class ClassScore:
    label: str
    cases: int  # Of this run, with this label in the file.
    recall: float
    precision: float | None
    estimated_recall: Estimate | None
    estimated_precision: Estimate | None


class Outcomes(Counter[tuple[str, str | None, str]]):
    """The labelled cases, counted by stream, predicted label and true label."""

    def cost(self, settings_of: SettingsOf) -> float | None:
        """Of all mistakes, if any stream has costs."""
        costs = {stream: {fold(name): n for name, n in settings_of(stream).cost} for stream, _, _ in self}
        if not any(costs.values()):
            return None
        return sum(
            count * costs[stream].get(fold(truth), 1.0)
            for (stream, guess, truth), count in self.items()
            if fold(guess or "") != fold(truth)
        )

    def scores(self, statuses: Sequence[Status]) -> list[ClassScore]:
        """The commonest classes first."""
        names: dict[str, str] = {}
        cases, hits, predicted = Counter[str](), Counter[str](), Counter[str]()
        by_truth, by_guess = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for (stream, guess, truth), count in self.items():
            guess, key = fold(guess or ""), fold(truth)
            names.setdefault(key, truth)
            cases[key] += count
            predicted[guess] += count
            hits[key] += count * (guess == key)
            by_truth[stream, key] += count
            by_guess[stream, guess] += count
        estimates = [
            (status.stream, fold(each.label), each) for status in statuses for each in status.per_class
        ]
        scores = []
        for key, count in cases.most_common(limits.CLASSES):
            own = [(stream, each) for stream, label, each in estimates if label == key]
            recalls = [(by_truth[stream, key], each.recall) for stream, each in own]
            precisions = [(by_guess[stream, key], each.precision) for stream, each in own if each.precision]
            scores.append(
                ClassScore(
                    label=names[key],
                    cases=count,
                    recall=hits[key] / count,
                    precision=hits[key] / predicted[key] if predicted[key] else None,
                    estimated_recall=pool(recalls) if any(n for n, _ in recalls) else None,
                    estimated_precision=pool(precisions) if any(n for n, _ in precisions) else None,
                )
            )
        return scores


def pool(estimates: Sequence[tuple[int, Estimate]]) -> Estimate:
    """One estimate for several streams, each with its number of cases."""
    total = sum(cases for cases, _ in estimates)
    middle = sum(cases * estimate.accuracy for cases, estimate in estimates) / total

    def error(end: str) -> float:
        parts = [(n * abs(getattr(e, end) - e.accuracy), e.high - e.low > LITTLE_KNOWN) for n, e in estimates]
        independent = (part for part, wide in parts if not wide)
        return math.hypot(sum(part for part, wide in parts if wide), *independent) / total

    return Estimate(
        accuracy=middle, low=max(0.0, middle - error("low")), high=min(1.0, middle + error("high"))
    )
