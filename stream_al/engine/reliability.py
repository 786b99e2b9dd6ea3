"""How often each labeller is right, from how their answers fit the other labels (Dawid and Skene 1979).

Most cases have one answer, so the model takes the place of the other raters: for each labelled case it gives
the class probabilities that follow from the other labels alone. docs/methods/estimate.md has the method.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from stream_al.arrays import Matrix, Snapshot, Vector
from stream_al.engine.case import Answer, Case
from stream_al.messages import Estimate, Labeller
from stream_al.names import fold

# The shares of right answers that a labeller may have. Most people are careful, but any share can occur.
SHARES = np.linspace(0.21, 0.99, 27)
PRIOR = 0.5 * softmax(SHARES / 0.04) + 0.5 * softmax(SHARES / 0.5)
# The model's probabilities may be too sure, or blurred by the wrong labels. So they are raised to a power.
POWERS = np.geomspace(0.4, 2.5, 5)
POWER_PRIOR = -0.5 * (np.log(POWERS) / 0.4) ** 2
SURPRISE = 0.03  # The share of the cases whose class the model cannot foresee, however sure it is.
# A miss says nothing of the person if the model's best class has up to the first chance, and counts in full
# from the second. It also counts in full for one who is this far behind a colleague.
UNSURE, SURE, CLEAR_LEAD = 0.6, 0.9, 0.15
FEWEST_OTHERS = 2  # The other labels of a class that the model needs to know it.
LATEST_ANSWERS = 100  # Of each labeller, since people change.
UNRELIABLE_BELOW, UNRELIABLE_CHANCE, FEWEST_ANSWERS = 0.8, 0.85, 10
SHOWN_LABELLERS = 50


class HeldOut(NamedTuple):
    """For each of these labelled cases, the class probabilities from the other labels alone."""

    cases: Sequence[Case]
    probabilities: Matrix  # What a row lacks to 1 is not explained.
    # Whether the model could have told each case's class from its rival without any label of that class.
    foreseeable: Sequence[bool] = ()
    power: float = 1.5  # The likeliest of the powers that undo the blur.


class Rating(NamedTuple):
    mean: float
    low: float
    high: float
    unreliable: bool

    @classmethod
    def of(cls, belief: Vector, answers: int) -> "Rating":
        mean, (low, high) = belief @ SHARES, SHARES[np.searchsorted(belief.cumsum(), (0.05, 0.95))]
        unreliable = answers >= FEWEST_ANSWERS and belief[SHARES < UNRELIABLE_BELOW].sum() > UNRELIABLE_CHANCE
        share = round(float(mean), 3)
        return cls(
            share, min(round(float(low), 3), share), max(round(float(high), 3), share), bool(unreliable)
        )


UNRATED = Rating.of(PRIOR, 0)


class Reliability:
    def __init__(self) -> None:
        self.ratings: dict[str, Rating] = {}  # By folded name.

    def rating(self, labeller: str | None) -> Rating:
        return self.ratings.get(fold(labeller or ""), UNRATED)

    def fit(self, held_out: HeldOut) -> dict[int, float]:
        """Rate the labellers. Returns the chance that each of their latest answers is right, by case."""
        cases, votes = held_out.cases, _votes(held_out.cases)
        rows, labels = np.array([(row, answer.label) for each in votes.values() for row, answer in each]).T
        counts = np.bincount(labels, minlength=held_out.probabilities.shape[1])
        chances, powers = held_out.probabilities[rows], held_out.power * POWERS[:, None]
        total = (chances ** powers[..., None]).sum(-1) + np.maximum(1 - chances.sum(1), 0) ** powers
        true = chances[np.arange(len(rows)), labels] ** powers / total
        true += SURPRISE * (counts[labels] / len(labels) - true)
        # A wrong answer names any other class, or else one that is often named.
        usual = counts[labels] / np.maximum(len(labels) - counts[chances.argmax(1)], counts[labels])
        slip = (1 / max(len(np.union1d(labels, chances.argmax(1))) - 1, 1) + usual) / 2
        sizes = [len(each) for each in votes.values()]
        # A weak model and a careless person look alike, unless a colleague's answers fit much better.
        excuse = np.interp(chances.max(1), (UNSURE, SURE), (1, 0))
        # Nor can the model speak against a class that it has hardly met.
        foreseeable = np.array(held_out.foreseeable or [False] * len(cases))[rows]
        excuse[(counts[labels] <= FEWEST_OTHERS) & ~foreseeable] = 1
        if len(votes) > 1:
            ratings, _ = _rate(true, slip, sizes)
            leads = max(each.low for each in ratings) - np.array([each.mean for each in ratings])
            excuse *= np.repeat(np.interp(leads, (0, CLEAR_LEAD), (1, 0)), sizes)
        # At this chance, a right and a wrong answer are equally likely to name the class.
        neutral = slip / (1 + slip)
        muted = true + excuse * (neutral - true)
        # A rating that counted the hits but not the misses would flatter. Trust gives the benefit of doubt.
        ratings, _ = _rate(muted, slip, sizes)
        _, trust = _rate(np.maximum(muted, true), slip, sizes)
        self.ratings = dict(zip(votes, ratings, strict=True))
        judged = zip((vote for each in votes.values() for vote in each), trust.tolist(), strict=True)
        return {cases[row].number: chance for (row, answer), chance in judged if answer == cases[row].human}

    def labellers(self, cases: Iterable[Case]) -> list[Labeller]:
        """Those who gave these cases' answers, the busiest first. An unreliable one is never left out."""
        answers, names = Counter[str](), dict[str, str | None]()
        given = Counter(answer.labeller for case in cases if case.number >= 0 for answer in _answers(case))
        for name, count in given.items():
            answers[key := fold(name or "")] += count
            names.setdefault(key, name)
        return [
            Labeller(
                name=names[key],
                answers=count,
                reliability=Estimate(accuracy=rating.mean, low=rating.low, high=rating.high),
                unreliable=rating.unreliable,
            )
            for rank, (key, count) in enumerate(answers.most_common())
            if (rating := self.rating(key)).unreliable or rank < SHOWN_LABELLERS
        ]

    def snapshot(self) -> Snapshot:
        return {"ratings": dict(self.ratings)}

    def restore(self, snapshot: Snapshot) -> None:
        self.ratings = {name: Rating(*rating) for name, rating in snapshot["ratings"].items()}


def _rate(true: Matrix, slip: Vector, sizes: list[int]) -> tuple[list[Rating], Vector]:
    """Each labeller's rating and each answer's trust. `sizes` are the labellers' numbers of answers."""
    # The chance of each answer and its being right, and of the answer at all: by share, power and answer.
    right = SHARES[:, None, None] * true
    given = right + (1 - SHARES[:, None, None]) * (1 - true) * slip
    fits = np.add.reduceat(np.log(given), np.cumsum([0, *sizes[:-1]]), -1) + np.log(PRIOR)[:, None, None]
    odds = np.exp(fits - (best := fits.max(0)))
    evidence = odds.sum(0)
    beliefs = odds / evidence * softmax(POWER_PRIOR + (best + np.log(evidence)).sum(-1))[:, None]
    trust = (np.repeat(beliefs, sizes, -1) * right / given).sum((0, 1))
    return list(map(Rating.of, beliefs.sum(1).T, sizes)), trust


def _answers(case: Case) -> list[Answer]:
    """An answer that somebody has overruled still tells of the one who gave it."""
    if not case.human:
        return []
    return [case.earlier, case.human] if case.earlier and case.earlier != case.human else [case.human]


def _votes(cases: Sequence[Case]) -> dict[str, list[tuple[int, Answer]]]:
    """Each labeller's latest answers, with the rows of their cases."""
    votes = defaultdict[str, list[tuple[int, Answer]]](list)
    for row, case in enumerate(cases):
        for answer in _answers(case):
            votes[fold(answer.labeller) if answer.labeller else ""].append((row, answer))
    return {name: each[-LATEST_ANSWERS:] for name, each in votes.items()}
