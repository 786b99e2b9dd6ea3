"""One strategy on one random split of the cases into a pool and a test set."""

from dataclasses import dataclass

import numpy as np

from stream_al.offline.studies.dataset import Dataset
from stream_al.offline.studies.trials import Curve, MakeLearner, accuracy
from stream_al.selection.pool.loop import PoolLoop
from stream_al.selection.pool.space import Space
from stream_al.selection.pool.strategy import Strategy

MEASUREMENTS = 50  # At most, along one curve.


@dataclass(frozen=True, kw_only=True)
class PoolProtocol:
    """All counts are of cases. The start labels are part of the pool."""

    pool: int
    test: int
    start: int
    questions: int
    batch: int = 1
    scale: bool = True  # Whether strategies measure distances on standardised features.

    def split(self, data: Dataset, seed: int) -> tuple[Dataset, Dataset]:
        """The pool, which begins with one case of each class as far as `start` allows, and the test set."""
        order = np.random.default_rng(seed).permutation(len(data))
        firsts = np.sort(np.unique(data.labels[order], return_index=True)[1])[: self.start]
        order = np.concatenate([order[firsts], np.delete(order, firsts)])
        return data[order[: self.pool]], data[order[self.pool : self.pool + self.test]]

    def steps(self) -> list[int]:
        """The numbers of labels at which accuracy is measured."""
        stride = self.batch * -(-self.questions // (self.batch * MEASUREMENTS))
        return [*range(self.start, self.start + self.questions, stride), self.start + self.questions]


def pool_trial(data: Dataset, protocol: PoolProtocol, make: MakeLearner, strategy: str, seed: int) -> Curve:
    """With one seed, every strategy meets the same split, start labels and learner."""
    pool, test = protocol.split(data, seed)
    learner = make(seed=seed)
    loop = PoolLoop(
        pool.rows,
        learner,
        Strategy(strategy, protocol.questions),
        np.random.default_rng([seed, 1]),
        Space(pool.rows.features, scale=protocol.scale),
    )
    places, spent = list(range(protocol.start)), 0
    labels, accuracies = [], []
    for step in protocol.steps():
        while places and spent < step:
            if spent:
                places = loop.ask(min(protocol.batch, step - spent), data.classes)
            for place in places:
                loop.tell(place, int(pool.labels[place]), data.classes)
            spent += len(places)
        labels.append(spent)
        accuracies.append(accuracy(learner, test))
    return Curve(np.array(protocol.steps()), np.array(labels), np.array(accuracies))
