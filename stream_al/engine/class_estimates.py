"""Each class's recall and precision, from the few cases that were asked about."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from stream_al.arrays import Matrix, Snapshot
from stream_al.engine.case import Case
from stream_al.engine.confidence_bands import HIGH_CHANCE, answer_worth, central_interval
from stream_al.engine.estimate import answer_weight
from stream_al.messages import ClassEstimate, Estimate

NULL = -1  # In place of a class, for a null prediction.
# The prior, in answers: the model's confidence counts as this many, and so do being right and being wrong.
TRUST, DOUBT = 2.0, 0.15

Sums = defaultdict[tuple[int, ...], list[float]]


class Confusion:
    """A weighted confusion matrix. A stratum is a predicted class, with a high or a low chance of asking."""

    def __init__(self, first: int = 0) -> None:
        self.first = first  # The number of the first case that it covers.
        self._strata: Sums = defaultdict(lambda: [0.0, 0.0])  # Cases, and their confidence.
        self._answers: Sums = defaultdict(
            lambda: [0.0, 0.0, 0.0]
        )  # By stratum and label: 1, weight, its square.

    def count(self, case: Case, confidence: float) -> None:
        sums = self._strata[_stratum(case)]
        sums[0] += 1
        sums[1] += confidence

    def add(self, case: Case, label: int, sign: int) -> None:
        """Note an answer to a request, or with the sign -1 take it back."""
        if case.number >= self.first:
            sums, weight = self._answers[key := (*_stratum(case), label)], answer_weight(case.chance)
            sums[:] = [value + sign * weight**power for power, value in enumerate(sums)]
            if not sums[0]:
                del self._answers[key]

    def estimates(
        self, names: Sequence[str], merged: Mapping[int, int], unchecked: float
    ) -> list[ClassEstimate]:
        """For each class that was predicted or answered. No answer speaks for the share `unchecked`.

        Classes are merged only here, so that a merge can be undone.
        """
        if not self._answers:
            return []
        strata, answers = np.zeros((2, len(names) + 1, 2)), np.zeros((3, len(names) + 1, 2, len(names)))
        for table, array in ((self._strata, strata), (self._answers, answers)):
            array[(slice(None), *np.array(list(table)).T)] = np.array(list(table.values())).T
        for old, new in merged.items():
            for array in (strata.swapaxes(0, 1), answers.swapaxes(0, 1), answers.T):
                array[new] += array[old]
                array[old] = 0
        hits, misses = _counts(strata[..., None], answers, unchecked)
        predicted, answered = strata[0, :-1].sum(1), answers[0].sum((0, 1))
        precisions, recalls = hits / np.maximum(predicted, 1), _recall(hits, misses)
        return [
            ClassEstimate(
                label=names[label],
                answers=round(answered[label]),
                recall=_estimate(*recalls[:, label].tolist()),
                precision=_estimate(*precisions[:, label].tolist()) if predicted[label] else None,
            )
            for label in np.flatnonzero(predicted + answered).tolist()
        ]

    def snapshot(self) -> Snapshot:
        tables = {"strata": self._strata, "answers": self._answers}
        rows = {
            name: [[*key, *sums] for key, sums in sorted(table.items())] for name, table in tables.items()
        }
        return {"first": self.first} | rows

    def restore(self, snapshot: Snapshot) -> None:
        self.first = snapshot["first"]
        self._strata.update((tuple(row[:2]), row[2:]) for row in snapshot["strata"])
        self._answers.update((tuple(row[:3]), row[3:]) for row in snapshot["answers"])


def _stratum(case: Case) -> tuple[int, int]:
    return NULL if case.suggestion is None else case.suggestion, 1 if case.chance >= HIGH_CHANCE else 0


def _counts(strata: Matrix, answers: Matrix, unchecked: float) -> tuple[Matrix, Matrix]:
    """The mean, low and high of each class's cases that were predicted right, and that were missed.

    In each stratum, the true classes have a Dirichlet posterior.
    """
    (cases, confidence), (known, weights, _) = strata, answers
    answered, weight, weight_squared = answers.sum(-1, keepdims=True)
    unknown = np.maximum(cases - answered, 0)
    own = np.eye(len(cases), known.shape[-1])[:, None]
    others = (1 - own) * (known.sum((0, 1)) + 0.5)  # Common classes are the likelier ones behind a mistake.
    others /= np.maximum(others.sum(-1, keepdims=True), 1e-9)
    right = confidence / np.maximum(cases, 1)
    prior = own * (TRUST * right + DOUBT) + others * (TRUST * (1 - right) + DOUBT)
    posterior = prior + np.maximum(weights, 0) * answer_worth(weight, weight_squared, unknown)
    size = posterior.sum(-1, keepdims=True)
    shares = posterior / size
    variances = shares * (1 - shares) * (size + unknown) / (size + 1) / np.maximum(unknown, 1)
    anything = (own + others) / 2
    shares += unchecked * (anything - shares)
    variances = (1 - unchecked) ** 2 * variances + unchecked**2 * anything * (1 - anything) / 2

    def count(part: Matrix) -> Matrix:
        room = (part * unknown).sum((0, 1))
        mean = (part * unknown * shares).sum((0, 1)) / np.maximum(room, 1)
        variance = (part * unknown**2 * variances).sum((0, 1)) / np.maximum(room, 1) ** 2
        low, high = room * central_interval(mean, variance).T
        # As in Jeffreys' interval, "none" and "all" stay possible until an answer speaks against them.
        low = np.where((part * (unknown > 0) * known).any((0, 1)), np.floor(low), 0)
        high = np.where((part * (unknown > 0) * (answered - known)).any((0, 1)), np.ceil(high), room)
        counts: Matrix = (part * known).sum((0, 1)) + np.array([room * mean, low, high])
        return counts

    return count(own), count(1 - own)


def _recall(hits: Matrix, misses: Matrix) -> Matrix:
    """The intervals of the two counts are joined as independent errors in the logarithm of their ratio."""
    (hit, hit_low, hit_high), (miss, miss_low, miss_high) = np.log(np.array([hits, misses]) + 1e-12)
    below, above = np.hypot(hit - hit_low, miss_high - miss), np.hypot(hit_high - hit, miss - miss_low)
    recall: Matrix = 1 / (1 + np.exp(miss - hit + np.array([0 * below, below, -above])))
    return recall.round(9)


def _estimate(mean: float, low: float, high: float) -> Estimate:
    return Estimate(accuracy=min(mean, 1), low=min(low, mean, 1), high=min(max(high, mean), 1))
