"""A small stand-in for the engine: it shows cases to a coin."""

import numpy as np

from stream_al.config import StreamSettings
from stream_al.learners import make_learner
from stream_al.learners.base import NO_HINT, Example, Rows
from stream_al.selection import Coin
from stream_al.selection.base import Candidate

ORIGIN = np.zeros(2)


def rows(features, first=0):
    features = np.array(features, float).reshape(-1, 2)
    return Rows(features, first + np.arange(len(features)), np.full(len(features), NO_HINT))


class Stage:
    """A selector context whose learner knows two classes, one on each side of x = 0."""

    def __init__(self, labelled=(((-2, 0), 0), ((2, 0), 1), ((-2, 1), 0), ((2, 1), 1))):
        self.drift = self.persistence = 0.0
        self.recent = rows(np.random.default_rng(0).normal(0, 2, (40, 2)), first=100)
        self.open = rows([])
        self.learner = make_learner("kernel", capacity=100, seed=0)
        examples = [Example(n, np.array(x, float), label) for n, (x, label) in enumerate(labelled)]
        self.learner.fit(examples, self.recent)

    @property
    def open_requests(self):
        return len(self.open)

    def seen(self):
        return self.recent

    def unasked(self, count):
        return self.recent[-count:]

    def pending(self):
        return self.open


def coin(selector="auto", budget="5%", warm_up=0, stream="line", **settings):
    return Coin(StreamSettings(selector=selector, budget=budget, warm_up=warm_up, **settings), stream)


def case(number=0, time=None, features=ORIGIN, confidence=0.5, utility=None):
    utility = -confidence if utility is None else utility
    features = np.asarray(features, float)
    return Candidate(f"case-{number}", number, time, features, NO_HINT, [confidence, 1 - confidence], utility)


def cases(count, times=None, seed=0):
    """Cases whose confidence is uniform on [0.5, 1]."""
    rng = np.random.default_rng(seed)
    times = [None] * count if times is None else list(times)
    return [case(n, times[n], rng.normal(0, 2, 2), rng.uniform(0.5, 1)) for n in range(count)]


def flips(coin, cases, stage=None):
    """Two arrays: whether each case was asked about, and with what chance."""
    stage = stage or Stage()
    asked, chances = zip(*(coin.flip(case, stage) for case in cases), strict=True)
    return np.array(asked), np.array(chances)
