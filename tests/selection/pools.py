"""Small pools to show to a strategy."""

import numpy as np

from stream_al.learners.base import Example, Rows, Scores
from stream_al.selection.pool.base import Pool
from stream_al.selection.pool.names import parse
from stream_al.selection.pool.space import Space


class Mirror:
    """A learner whose probabilities are a row's own features, unless it is given others."""

    def __init__(self, probabilities=None):
        self.examples = []
        self._probabilities = probabilities

    def fit(self, examples, seen):
        self.examples = list(examples)

    def predict(self, rows, classes):
        given = rows.features if self._probabilities is None else self._probabilities
        return Scores(np.broadcast_to(given, (len(rows), classes)), rows.features[:, 0])


def pool_of(unlabelled, labelled=(), labels=(), *, learner=None, classes=2, seed=0):
    """Unscaled, with the unlabelled cases first."""
    features = np.array([*unlabelled, *labelled], float).reshape(len(unlabelled) + len(labelled), -1)
    rows, places = Rows.timeless(features), np.arange(len(features))
    learner = learner or Mirror()
    known = places[len(unlabelled) :]
    learner.fit([Example(int(at), features[at], int(y)) for at, y in zip(known, labels, strict=True)], rows)
    return Pool(
        learner=learner,
        rows=rows,
        space=Space(features, scale=False),
        labelled=known,
        labels=np.array(labels, int),
        unlabelled=places[: len(unlabelled)],
        classes=classes,
        random=np.random.default_rng(seed),
    )


def scorer(name):
    return parse(name)[1][0]


def scores(name, pool):
    return scorer(name).score(pool)


def blobs(count, width=2, classes=3, seed=0):
    labels = np.arange(count) % classes
    features = np.random.default_rng(seed).normal(size=(count, width))
    features[:, 0] += 3 * labels
    return features, labels
