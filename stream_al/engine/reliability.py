"""How often each labeller is right, from how their answers fit the other labels (Dawid and Skene 1979).

Most cases have one answer, so the model takes the place of the other raters: for each labelled case it gives
the class probabilities that follow from the other labels alone. docs/methods/estimate.md has the method.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, softmax

from stream_al.arrays import Mask, Matrix, Snapshot, Vector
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
PASSING = 0.95  # The share of right answers that pass a check.
LATEST_ANSWERS = 100  # Of each labeller, since people change.
UNRELIABLE_BELOW, UNRELIABLE_CHANCE, FEWEST_ANSWERS = 0.8, 0.85, 10
SHOWN_LABELLERS = 50


class Check(NamedTuple):
    """A test of an answer by evidence that the model's sureness has no part in. By default there is none."""

    passed: bool = True
    by_chance: float = 1.0  # The chance that a wrong answer passes.


class HeldOut(NamedTuple):
    """For each of these labelled cases, the class probabilities from the other labels alone."""

    cases: Sequence[Case]
    probabilities: Matrix  # What a row lacks to 1 is not explained.
    # Whether the model could have told each case's class from its rival without any label of that class.
    foreseeable: Sequence[bool] = ()
    power: float = 1.5  # The likeliest of the powers that undo the blur.
    checks: Sequence[Check] = ()  # Of each case's standing answer.


class Rating(NamedTuple):
    mean: float
    low: float
    high: float
    unreliable: bool
    checked: int = 0  # How many of the answers could have been found wrong.

    @classmethod
    def of(cls, belief: Vector, answers: int, checked: float) -> "Rating":
        ends = SHARES[np.searchsorted(belief.cumsum(), (0.05, 0.95))]
        unreliable = answers >= FEWEST_ANSWERS and belief[SHARES < UNRELIABLE_BELOW].sum() > UNRELIABLE_CHANCE
        mean, low, high = np.round([belief @ SHARES, *ends], 3).tolist()
        return cls(mean, min(low, mean), max(high, mean), bool(unreliable), round(checked))

    @property
    def is_known(self) -> bool:
        return self.unreliable or self.checked >= FEWEST_ANSWERS

    def estimate(self) -> Estimate | None:
        """Never narrower than Jeffreys' interval, which is for answers whose truth is known."""
        if not self.is_known:
            return None
        right, wrong = self.checked * self.mean, self.checked * (1 - self.mean)
        low, high = betaincinv(right + 0.5, wrong + 0.5, (0.05, 0.95)).round(3).tolist()
        return Estimate(accuracy=self.mean, low=min(low, self.low), high=max(high, self.high))


UNRATED = Rating.of(PRIOR, 0, 0)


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
        # People who read the verdicts pick the model's mistakes to correct. That must not count against them.
        rated = np.array([bool(cases[row].request) or not cases[row].marked for row in rows])
        if len(votes) > 1:
            ratings, _ = _rate(true, slip, sizes, rated)
            leads = max(each.low for each in ratings) - np.array([each.mean for each in ratings])
            excuse *= 1 - rated * np.repeat(np.interp(leads, (0, CLEAR_LEAD), (0, 1)), sizes)
        checks = [
            held_out.checks[row] if held_out.checks and answer == cases[row].human else Check()
            for each in votes.values()
            for row, answer in each
        ]
        # A tapped suggestion fits the model, whether it is right or not.
        own = labels != [cases[row].suggestion if cases[row].marked else None for row in rows]
        ratings, _ = _rate(true, slip, sizes, rated, excuse, checks, own)
        self.ratings = dict(zip(votes, ratings, strict=True))
        # Trust gives the benefit of the doubt, except to somebody who is known to be unreliable.
        excuse *= np.repeat([not each.unreliable for each in ratings], sizes)
        neutral = slip / (1 + slip)  # At this chance, right and wrong answers name the class equally often.
        _, trust = _rate(true + excuse * np.maximum(neutral - true, 0), slip, sizes, rated)
        judged = zip((vote for each in votes.values() for vote in each), trust.tolist(), strict=True)
        return {cases[row].number: chance for (row, answer), chance in judged if answer == cases[row].human}

    def labellers(self, cases: Iterable[Case]) -> list[Labeller]:
        """Those who gave these cases' answers, the busiest first. An unreliable one is never left out."""
        answers, names = Counter[str](), dict[str, str | None]()
        given = Counter(answer.labeller for case in cases if case.number >= 0 for answer in _answers(case))
        for name in sorted(given, key=lambda name: (-given[name], name or "")):  # A restore reorders cases.
            answers[key := fold(name or "")] += given[name]
            names.setdefault(key, name)
        return [
            Labeller(name=names[key], answers=count, reliability=its.estimate(), unreliable=its.unreliable)
            for rank, (key, count) in enumerate(answers.most_common())
            if (its := self.rating(key)).unreliable or rank < SHOWN_LABELLERS
        ]

    def snapshot(self) -> Snapshot:
        return {"ratings": dict(self.ratings)}

    def restore(self, snapshot: Snapshot) -> None:
        self.ratings = {name: Rating(*rating) for name, rating in snapshot["ratings"].items()}


def _rate(
    true: Matrix,
    slip: Vector,
    sizes: list[int],
    rated: Mask,
    excuse: Vector | float = 0.0,
    checks: Sequence[Check] = (),
    own: Mask | bool = True,
) -> tuple[list[Rating], Vector]:
    """Each labeller's rating and each answer's trust. `sizes` are the labellers' numbers of answers.

    A rating rests on the `rated` answers alone. As far as an answer has an `excuse`, its check judges it in
    the model's place. Only a person's `own` answers count as checked.
    """
    shares, firsts = SHARES[:, None, None], np.cumsum([0, *sizes[:-1]])
    # The chance of each answer and its being right, and of the answer at all: by share, power and answer.
    right = shares * true
    given = right + (1 - shares) * (1 - true) * slip
    passed, by_chance = np.array(checks or [Check()]).T
    passing = shares * np.maximum(by_chance, PASSING) + (1 - shares) * by_chance
    logs = (1 - excuse) * np.log(given) + excuse * np.log(np.where(passed, passing, 1 - passing))
    fits = np.add.reduceat(rated * logs, firsts, -1) + np.log(PRIOR)[:, None, None]
    checked = np.add.reduceat(rated * own * (1 - excuse * by_chance), firsts)
    odds = np.exp(fits - (best := fits.max(0)))
    evidence = odds.sum(0)
    beliefs = odds / evidence * softmax(POWER_PRIOR + (best + np.log(evidence)).sum(-1))[:, None]
    trust = (np.repeat(beliefs, sizes, -1) * right / given).sum((0, 1))
    return list(map(Rating.of, beliefs.sum(1).T, sizes, checked.tolist())), trust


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
